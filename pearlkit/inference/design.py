"""A formula with its constants, which turns any table into the rows of a generalised linear model.

A Cox model becomes a Poisson model with a constant hazard in each of a few spans of time. Unlike
the partial likelihood, that is a sum over people, so one person's part in it can be clipped.
"""

import ast
import dataclasses
import functools
import math
import re
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy

from pearlkit.errors import UserError
from pearlkit.inference.factors import Constants, Factors, Levels
from pearlkit.inference.formula import Formula, parse, tree
from pearlkit.table import Table

INTERCEPT = "Intercept"
MOST_TERMS = 60
_FEWEST_ROWS = 20
_SPANS = 5
_COUNTS_MEAN = 5  # Whole numbers from 0 with a larger mean, such as ages, are measurements.


class Rows(NamedTuple):
    """Those of a table that lack no value. For survival, one for each span that a row reaches."""

    x: np.ndarray  # (n, p), centred and scaled.
    y: np.ndarray
    offset: np.ndarray
    person: np.ndarray  # Ascending. Without people, the table's row.


class Observed(NamedTuple):
    """As an ordinary fit takes them, for all of a table's rows."""

    names: list[str]
    x: np.ndarray
    y: np.ndarray
    time: np.ndarray

    @property
    def complete(self) -> np.ndarray:
        return np.isfinite(self.x).all(1) & np.isfinite(self.y) & np.isfinite(self.time)


@dataclasses.dataclass(frozen=True)
class Design:
    formula: Formula
    family: str
    constants: Constants
    names: list[str]
    centres: list[float]  # These two end with the outcome's. They only condition the arithmetic.
    scales: list[float]
    cuts: list[float]  # For survival: where each span starts, and then the usual length of one.

    @classmethod
    def of(cls, formula: Formula, table: Table) -> Self:
        """With constants from that table, which must not be private if they are published."""
        # A level that only incomplete rows have would get a term on which nothing bears.
        is_complete = observed(Factors(formula, table, {}, learns=True)).complete
        table = table.take(is_complete) if is_complete.sum() >= _FEWEST_ROWS else table
        factors = Factors(formula, table, {}, learns=True)
        family, own = _family(factors), observed(factors)
        if (rows := own.complete).sum() < _FEWEST_ROWS or not np.ptp(own.y[rows]):
            raise UserError(
                f"Too few rows have every value of {formula.text!r}, or its outcome never varies."
            )
        both = np.column_stack([own.x, own.y])[rows]
        is_flag = np.isin(both, (0, 1)).all(0)
        scales = np.where(is_flag | (np.ptp(both, 0) == 0), 1, 2 * both.std(0))
        centres = both.mean(0) * (INTERCEPT in own.names) * (np.ptp(both, 0) > 0)
        centres[-1], scales[-1] = (centres[-1], both[:, -1].std()) if family == "linear" else (0, 1)
        cuts = _cuts(own.time[rows], own.y[rows]) if family == "cox" else []
        numbers = centres.tolist(), scales.tolist(), cuts
        formula = dataclasses.replace(formula, family=family)
        return cls(formula, family, factors.constants, own.names, *numbers)

    @property
    def size(self) -> int:
        """Of its coefficients, with those of the spans."""
        return len(self.names) + max(len(self.cuts) - 2, 0)

    @property
    def shown(self) -> list[str]:
        return self.names[self.family == "cox" :]

    @functools.cached_property
    def unscaling(self) -> np.ndarray:
        """(shown, size) From the coefficients of `rows` to those of the table's own units."""
        centres, scales = np.array(self.centres[:-1]), np.array(self.scales[:-1])
        matrix = np.diag(1 / scales)
        matrix[0] -= centres / scales
        matrix = np.pad(self.scales[-1] * matrix, [(0, 0), (0, self.size - len(matrix))])
        return matrix[self.family == "cox" :]

    @property
    def remarks(self) -> list[str]:
        """What a reader needs to know of its constants."""
        found = []
        for key, values in self.constants.items():
            kind, _, name = key.partition(" of ")
            if kind == "events" and values and self.family != "poisson":
                found.append(f"The event is that {name} is {values[1]!r}, and not {values[0]!r}.")
            elif kind == "levels":
                named = " ".join(self.names)
                if len(base := [v for v in values if f".{v}]" not in named]) == 1:
                    found.append(f"Each level of {name} is compared with {base[0]!r}.")
            elif key.startswith("bs("):
                found.append(f"{key} is a cubic spline with the knots and ends {values}.")
            elif key.startswith(("center(", "scale(")):
                unit = f", in units of {values[1]:g}" * key.startswith("scale(")
                found.append(f"{key} is measured from {values[0]:g}{unit}.")
        return found

    def unscaled(self, coefficients: np.ndarray) -> np.ndarray:
        found = self.unscaling @ coefficients
        found[0] += self.centres[-1]
        return found

    def observed(self, table: Table) -> Observed:
        return observed(Factors(self.formula, table, self.constants))

    def rows(self, table: Table) -> Rows:
        """Each row on its own. No value raises an error. Any people must be in ascending order."""
        own = self.observed(table)
        kept = np.flatnonzero(own.complete)
        x = (own.x[kept] - self.centres[:-1]) / self.scales[:-1]
        y = (own.y[kept] - self.centres[-1]) / self.scales[-1]
        person = kept if table.person is None else table.person[kept]
        if self.family != "cox":
            return Rows(x, y, np.zeros(len(y)), person)
        *firsts, length = self.cuts
        time, starts = own.time[kept].clip(firsts[0] + length / 100), np.array([*firsts, np.inf])
        row, span = np.nonzero(time[:, None] > starts[:-1])
        exposure = np.minimum(time[row], starts[span + 1]) - starts[span]
        x = np.column_stack([x[row], span[:, None] == np.arange(1, len(firsts))])
        offset = scipy.special.xlogy(1, exposure / length)
        return Rows(x, y[row] * (time[row] <= starts[span + 1]), offset, person[row])

    def to_json(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self)} | {
            "formula": self.formula.text
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        formula: Any = parse(document["formula"], (), document["family"])
        return cls(**document | {"formula": formula})


def _family(factors: Factors) -> str:
    if factors.formula.family or factors.formula.is_survival:
        return factors.formula.family or "cox"
    if factors.events(outcome := tree(factors.formula.outcome)) is not None:
        return "logit"
    known = (y := _quantity(factors, outcome))[~np.isnan(y)]
    is_count = len(known) and known.min() == 0 and not (known % 1).any()
    return "poisson" if is_count and known.mean() < _COUNTS_MEAN else "linear"


def observed(factors: Factors) -> Observed:
    family = _family(factors)
    outcome, time = tree(factors.formula.outcome), np.zeros(len(factors.table))
    if family == "cox":
        if not (isinstance(outcome, ast.Call) and len(outcome.args) == 2 and not outcome.keywords):
            raise UserError("Surv takes a time and an event, as in Surv(days, died).")
        time, outcome = factors.numbers(outcome.args[0]), outcome.args[1]
    if family in ("logit", "cox"):
        if (y := factors.events(outcome)) is None:
            name = factors.formula.spelled(ast.unparse(outcome))
            raise UserError(f"{name} must have two values. Compare it, as in I({name} == …).")
    else:
        y = _quantity(factors, outcome)
        y = np.where(y < 0, np.nan, y) if family == "poisson" else y
    return Observed(*_matrix(factors), y, time)


def _quantity(factors: Factors, outcome: ast.expr) -> np.ndarray:
    """Two words count as 0 and 1."""
    is_words = isinstance(factors.of(ast.unparse(outcome)), Levels)
    events = factors.events(outcome) if is_words else None
    return factors.numbers(outcome) if events is None else events


def _matrix(factors: Factors) -> tuple[list[str], np.ndarray]:
    """formulaic codes the levels and multiplies the factors. It gets none of the user's text."""
    import formulaic  # Slow to import.

    formula, rows = factors.formula, len(factors.table)
    own = [factors.of(factor) for factor in formula.factors]
    places = [[formula.factors.index(factor) for factor in term] for term in formula.terms]
    widths = [len(f.names) - 1 if isinstance(f, Levels) else math.prod(f.shape[1:]) for f in own]
    if sum(math.prod(widths[i] for i in term) for term in places) > MOST_TERMS:
        raise UserError(f"{formula.text!r} has over {MOST_TERMS} coefficients. Use fewer terms.")
    frame, is_known = pd.DataFrame(index=range(rows)), np.ones(rows, bool)
    splines: dict[str, np.ndarray] = {}
    for i, each in enumerate(own):
        if isinstance(each, Levels):
            frame[f"f{i}"] = pd.Categorical.from_codes(each.codes.clip(0), range(len(each.names)))
            is_known &= each.codes >= 0
        else:
            (frame if each.ndim == 1 else splines)[f"f{i}"] = each
    terms = [":".join(f"f{i}" for i in term) for term in places if term]
    text = " + ".join([str(int([] in places or formula.is_survival)), *terms])
    with np.errstate(all="ignore"):
        matrix = formulaic.model_matrix(
            text, frame, context=splines, output="numpy", na_action="ignore"
        )

    def named(match: re.Match[str]) -> str:
        each, label = own[int(match[1])], formula.label(formula.factors[int(match[1])])
        if match[3] is None:
            return label
        level = each.names[int(match[3])] if isinstance(each, Levels) else match[3]
        return f"{label}[{match[2]}{level}]"

    names = [
        re.sub(r"f(\d+)(?:\[((?:T\.)?)(\d+)])?", named, n) for n in matrix.model_spec.column_names
    ]
    return names, np.where(is_known[:, None], np.asarray(matrix, float), np.nan)


def _cuts(times: np.ndarray, events: np.ndarray) -> list[float]:
    """Spans with about as many events each. Time before the first events tells Cox nothing."""
    if not (times.max() > (first := np.quantile(times[events > 0], 0.002))):
        raise UserError("The times of Surv do not vary.")
    starts = np.unique(np.quantile(times[events > 0], np.arange(1, _SPANS) / _SPANS))
    starts = starts[(starts > first) & (starts < times.max())]
    length = np.append(starts, times.max())[0] - first
    return [float(first - length / 100), *starts.tolist(), float(length)]
