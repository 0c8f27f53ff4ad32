"""One amount is a sum or a product of others, in all rows or within a category."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from pearlkit.evaluation.facts.conditions import Condition, rows_in, within
from pearlkit.evaluation.facts.fact import EXCEPTIONS, Fact, allowance, always
from pearlkit.evaluation.facts.regression import roundings, sparse_fit
from pearlkit.evaluation.facts.variables import DURATION, NUMBER, Variable
from pearlkit.table.amounts import per_amount

_FITTED, _CHECKED = 400, 5000  # Rows.
_INPUTS, _NEAREST = 4000, 8  # In a wide table, inputs are looked for among neighbours alone.
_TARGETS = 800  # Over all the scopes.
_FEWEST_VALUES = 5  # With fewer, combinations say it better.

Rows = np.ndarray | slice


class Term(NamedTuple):
    """A variable, with the step from one of its real amounts to the next."""

    variable: Variable
    step: float
    is_whole: bool
    usual: float  # Its commonest amount.

    @classmethod
    def of(cls, variable: Variable, mining: slice) -> Self:
        amounts = variable.amounts[mining][:_CHECKED]
        distinct, counts = np.unique(amounts[~np.isnan(amounts)], return_counts=True)
        unit = per_amount(variable.values.column)
        usual = distinct[counts.argmax()] if len(distinct) else np.nan
        for digits in range(7):
            steps = distinct * unit * 10**digits
            dust = 1e-3 + 1e-7 * abs(steps) * bool(digits)  # Of float32.
            if (abs(steps - np.round(steps)) < dust).sum() >= 0.98 * len(steps):
                return cls(variable, 10.0**-digits / unit, not digits, usual)
        # Nobody is to be blamed for writing fewer digits than a float has.
        return cls(variable, 2e-4 * float(np.median(abs(distinct - usual))), False, usual)

    def slack(self, rows: Rows) -> np.ndarray | float:
        """How far rounding may have moved its amounts. Whole ones are taken to be exact."""
        return 0.0 if self.is_whole else self.step / 2 + 1e-5 * abs(self.variable.amounts[rows])


class Formula(NamedTuple):
    """constant + Σ weight × input or, for a product, constant × Π input^weight."""

    inputs: tuple[Term, ...]
    weights: tuple[float, ...]
    constant: float
    is_product: bool

    def computed(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Its amounts, and how far the inputs' rounding may have moved them."""
        parts = [
            (term.variable.amounts[rows], weight, term.slack(rows))
            for term, weight in zip(self.inputs, self.weights, strict=True)
        ]
        with np.errstate(all="ignore"):
            if self.is_product:
                found = self.constant * np.prod([x**w for x, w, _ in parts], axis=0)
                error = abs(found) * sum(np.nan_to_num(abs(w * s / x)) for x, w, s in parts)
            else:
                found = self.constant + np.sum([w * x for x, w, _ in parts], axis=0)
                error = sum(abs(w) * s for _, w, s in parts) + np.zeros_like(found)
        return np.where(np.isfinite(found), found, np.nan), error

    @property
    def free(self) -> int:
        """How many numbers it has to spell out."""
        return sum(abs(w) != 1 for w in self.weights) + (self.constant != self.is_product)

    @property
    def text(self) -> str:
        """A date comes first, and what is taken away or divides comes last."""
        weighted = sorted(
            zip(self.inputs, self.weights, strict=True),
            key=lambda each: (each[1] < 0, each[0].variable.scale in (NUMBER, DURATION)),
        )
        terms = [(term.variable.title, weight) for term, weight in weighted]
        if self.is_product:
            factors = "".join(
                f" {'×' if w > 0 else '/'} {title}{'' if abs(w) == 1 else f'^{abs(w):g}'}"
                for title, w in terms
            )
            return f"{self.constant:.9g}{factors}".removeprefix("1 × ")
        signed = [(w, _scaled(title, abs(w))) for title, w in terms]
        if self.constant:
            signed.append((self.constant, f"{abs(self.constant):.9g}"))
        signed.sort(key=lambda each: each[0] < 0)
        return " ".join(f"{'+' if w > 0 else '−'} {text}" for w, text in signed).removeprefix("+ ")


@dataclasses.dataclass(frozen=True, eq=False)
class Equation(Fact):
    kind = "equation"
    target: Term
    formula: Formula
    scope: Condition | None

    def broken(self) -> np.ndarray:
        off = _misses(self.target, self.formula, slice(None))[0]
        return off if self.scope is None else off & self.scope.mask()

    def clause(self, exact: bool) -> str:
        title = self.target.variable.title
        return within(self.scope, f"{title} {always(exact)} equals {self.formula.text}")

    def expected(self, row: int) -> str:
        variable, step = self.target.variable, self.target.step
        amount = self.formula.computed(slice(row, row + 1))[0][0]
        number = amount * per_amount(variable.values.column)
        if self.target.is_whole:
            return variable.number_text(np.round(number))
        return variable.number_text(np.round(number, int(np.ceil(-np.log10(step or 1e-9) - 1e-6))))


def equations(
    variables: Sequence[Variable], scopes: Sequence[Condition], mining: slice
) -> Iterator[Fact]:
    terms = [Term.of(each, mining) for each in variables if each.scale][:_TARGETS]
    targets = [j for j, term in enumerate(terms) if _varies(term.variable, mining)]
    if not targets:
        return
    settled: list[set[Variable]] = []  # What holds everywhere holds in each scope.
    for scope in (None, *scopes[: _TARGETS // len(targets) - 1]):
        rows = rows_in(scope, mining)[:_CHECKED]
        amounts = np.array([term.variable.amounts[rows] for term in terms]).T
        found: list[tuple[Term, Formula]] = []
        for j in targets:
            if not any(terms[j].variable in each for each in settled):
                found += _explaining(terms, j, amounts, rows, scope)
        said: list[set[Variable]] = []
        # Of the ways to write one equation, the plainest.
        for target, formula in sorted(found, key=lambda each: _awkwardness(each[1])):
            own = tuple(term.variable for term in (target, *formula.inputs))
            if set(own) in said:
                continue
            if (allowed := _allowed(target, formula, rows_in(scope, mining))) >= 0:
                said.append(set(own))
                own += (scope.variable,) if scope else ()
                yield Equation(own, allowed, target, formula, scope)
        settled = settled if scope else said


def _scaled(title: str, weight: float) -> str:
    """
    >>> [_scaled("x", weight) for weight in (1, 0.2, 1 / 60)]
    ['x', '0.2 × x', 'x / 60']
    """
    if len(f"{weight:.9g}") > 6 and abs(1 / weight - round(1 / weight)) < 1e-9 < 1 - weight:
        return f"{title} / {1 / weight:.0f}"
    return title if weight == 1 else f"{weight:.9g} × {title}"


def _varies(variable: Variable, mining: slice) -> bool:
    amounts = variable.amounts[mining][:_CHECKED]
    return len(np.unique(amounts[~np.isnan(amounts)])) >= _FEWEST_VALUES


def _explaining(
    terms: Sequence[Term], j: int, amounts: np.ndarray, rows: np.ndarray, scope: Condition | None
) -> Iterator[tuple[Term, Formula]]:
    """A sum and a product for term `j`, if they fit. The `amounts` are those of the `rows`."""
    target, width = terms[j], min(max(_INPUTS // len(terms), _NEAREST), len(terms))
    start = min(max(j - width // 2, 0), len(terms) - width)
    near = [
        i
        for i in range(start, start + width)
        if not terms[i].variable.overlaps(target.variable)
        and not (scope and scope.variable.overlaps(terms[i].variable))
    ]
    # Where the target is nearly always 0, only the other rows have anything to say.
    some = np.flatnonzero(abs(amounts[:, j] - target.usual) > 0)[:_FITTED]
    y, x = amounts[some, j], amounts[some][:, near]
    if not near or (distinct := len(np.unique(y))) < _FEWEST_VALUES - 1:
        return
    fits = {False: sparse_fit(y, x)}
    if target.variable.scale in (NUMBER, DURATION):
        # A product is a sum of logarithms.
        able = (x != 0) & [terms[i].variable.scale in (NUMBER, DURATION) for i in near]
        logs = np.log(abs(x), where=able, out=np.full(x.shape, np.nan))
        fits[True] = sparse_fit(np.log(abs(y[y != 0])), logs[y != 0])
    for is_product, fit in fits.items():
        if fit:
            inputs = tuple(terms[near[i]] for i in fit.inputs)
            forms = _forms(target, inputs, fit.weights, is_product, rows[some])
            for formula in itertools.islice(forms, 1):
                # Some line goes through any few points, however often they repeat.
                if distinct >= _FEWEST_VALUES * (formula.free - 0.5):
                    yield target, formula


def _forms(
    target: Term, inputs: tuple[Term, ...], fitted: np.ndarray, is_product: bool, rows: np.ndarray
) -> Iterator[Formula]:
    """Those with round numbers that fit the rows, from the plainest on."""
    y = target.variable.amounts[rows]
    for weights in [np.round(fitted)] if is_product else roundings(fitted):
        used = tuple(itertools.compress(inputs, weights))
        bare = Formula(used, tuple(weights[weights != 0].tolist()), float(is_product), is_product)
        if not used or abs(weights).max() > (3 if is_product else np.inf):
            continue
        found, error = bare.computed(rows)
        with np.errstate(all="ignore"):
            rests = y / found if is_product else y - found
        if not (known := np.isfinite(rests)).any():
            continue
        middle = np.median(rests[known], keepdims=True)
        if not is_product and np.median((abs(rests - middle) - error)[known]) > target.step:
            continue
        for (constant,) in roundings(middle):
            formula = bare._replace(constant=float(constant))
            off, judged = _misses(target, formula, rows)
            if off.sum() <= 2 * EXCEPTIONS * judged.sum():
                yield formula


def _misses(target: Term, formula: Formula, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Which rows break the equation, and which have all its amounts."""
    found, error = formula.computed(rows)
    gaps = abs(target.variable.amounts[rows] - found)
    return gaps > _tolerance(target, rows) + error, ~np.isnan(gaps)


def _tolerance(target: Term, rows: Rows) -> np.ndarray | float:
    return 0.5001 * target.step if target.is_whole else target.slack(rows)


def _allowed(target: Term, formula: Formula, rows: np.ndarray) -> float:
    """How many exceptions the equation may have, or −1 if it has more."""
    off, judged = _misses(target, formula, rows)
    rows = rows[judged]
    found, error = formula.computed(rows)
    others = np.roll(rows, 1)
    by_chance = abs(target.variable.amounts[others] - found) > _tolerance(target, others) + error
    allowed = allowance(len(rows), by_chance.sum())
    return allowed if off.sum() <= allowed else -1


def _awkwardness(formula: Formula) -> tuple[int, int, bool]:
    return formula.free, sum(w < 0 for w in formula.weights), formula.is_product
