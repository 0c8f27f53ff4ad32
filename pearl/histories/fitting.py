"""Fitting a chain of histories to clipped marginals. It never sees a real row.

An error in one row feeds into the next, so the fit alternates: it simulates whole histories, and
moves each column's factors a part of the way to what the measurements ask in those histories.
Clipping weighs long histories less. The same clipping of the simulated ones shows by how much in
each count, and that is undone.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories.drawing import Conditional, Drawn, simulate
from pearl.histories.frame import Frame, Owners
from pearl.marginals import Marginal, counts_by_person
from pearl.queries import Measurement
from pearl.tables import balancing
from pearl.tables.chain import Link, Term, folded, reordered
from pearl.tables.shrinkage import empty_counts, likely_counts

_STEP = 30.0  # The most that one update multiplies a factor by.
_MODEL_ERROR = 0.05  # In the simulated count of some parents.
_HISTOGRAM_ERROR = 0.3  # Of a column's histogram, which is of people, as a guess at that of rows.
_FEW_ROWS = 30.0  # A count of so many simulated rows half trusts its own share of clipping.
_DAMPINGS = (1, 1, 0.7, 0.7, 0.5, 0.5, 0.4, 0.4, 0.3, 0.3, 0.25, 0.2, 0.15, 0.1)


class _Placed(NamedTuple):
    """A measured marginal, as a term of the column that is drawn last in it.

    A step is a function of two levels, so its term has a factor for each pair of those, and many
    of them are tied to one count.
    """

    term: Marginal
    places: np.ndarray  # (the term's parents, levels): the count that each stands for.
    order: tuple[int, ...]  # Of the marginal's sides: the parents, and then the column's own.
    shape: tuple[int, int]  # The counts as a matrix, with a row for each group of parents.
    is_tied: bool


class _Target(NamedTuple):
    """What a measurement says of the real rows, in the marginal's shape."""

    marginal: Marginal
    counts: np.ndarray
    variances: np.ndarray


class Fit:
    """The factors so far. Measurements may be added between its rounds."""

    def __init__(self, frame: Frame, rules: Sequence[Term] = ()) -> None:
        self._frame, self._placed = frame, dict[str, tuple[int, _Placed]]()
        self._factors, self._possible = dict[str, np.ndarray](), dict[str, np.ndarray]()
        self._own = {j: np.ones(frame.levels(j)) for j in frame.drawn}
        time = [frame.timing.column] if frame.timing else []
        ruled = (reordered([*frame.lasting, *time, *frame.varying], rule) for rule in rules)
        self._rules = [rule for rule in ruled if rule.marginal.columns[-1] in frame.drawn]

    def links(self) -> list[Link]:
        return list(map(self._link, self._frame.drawn))

    def simulate(self, owners: Owners, rng: np.random.Generator) -> Drawn:
        return simulate(self._frame, self.links(), owners, rng)

    def improve(
        self, measured: Sequence[Measurement], drawn: Drawn, weight: float, damping: float
    ) -> None:
        """One round. `weight` is the number of real rows that each row of `drawn` stands for."""
        person = drawn.owners.person[drawn.owners.of_rows]
        targets = [_unclipped(each, drawn.codes, person, weight) for each in measured]
        for marginal, _, _ in targets:
            if marginal.name not in self._placed:
                self._placed[marginal.name] = _, placed = _place(self._frame, marginal)
                self._factors[marginal.name] = np.ones(placed.shape)
                self._possible[marginal.name] = np.ones(placed.shape)
        for j in self._frame.drawn:
            if self._frame.levels(j) > 1:
                self._improve_link(j, targets, drawn, weight, damping)

    def _link(self, j: int) -> Link:
        sizes = self._frame.axes[j].sizes
        base = (sizes + 1e-4 * sizes.sum() / len(sizes)) * self._own[j].take(
            np.arange(len(sizes)), mode="clip"
        )
        terms = []
        for name, (column, placed) in self._placed.items():
            if column == j:
                factors = (self._factors[name] * self._possible[name]).ravel()[placed.places]
                terms.append(Term(placed.term, factors.reshape(placed.term.shape).astype("f4")))
        rules = [rule for rule in self._rules if rule.marginal.columns[-1] == j]
        return Link(j, base[None] / base.sum(), terms + rules)

    def _improve_link(
        self, j: int, targets: Sequence[_Target], drawn: Drawn, weight: float, damping: float
    ) -> None:
        frame, rows = self._frame, np.flatnonzero(drawn.codes[:, j] >= 0)
        if not len(rows):
            return
        conditional = Conditional(self._link(j), frame.levels(j))
        kinds = conditional.kinds(drawn.codes, rows)
        room = drawn.room[drawn.owners.of_rows] if j == frame.middle else None
        odds = conditional.probabilities(kinds, room)
        by_name = {target.marginal.name: target for target in targets}
        names = [name for name, (column, _) in self._placed.items() if column == j]
        for name, own in zip(names, kinds[1:], strict=False):
            placed = self._placed[name][1]
            members = balancing.members(own[:, None], len(placed.places)).T
            members.data = 1 / np.einsum("nk->n", odds)  # In place of normalising the odds.
            totals = weight * (members @ odds).ravel()
            expected = np.bincount(placed.places.ravel(), totals, math.prod(placed.shape))
            counts, variances = (
                a.transpose(placed.order).reshape(placed.shape) for a in by_name[name][1:]
            )
            expected = _rescaled(expected.reshape(placed.shape) + 1e-9, counts, variances, weight)
            ratios = self._ratios(name, counts, variances, expected)
            self._factors[name] *= ratios**damping
            odds *= ratios.ravel().astype(np.float32)[placed.places][own]
        expected = (1 / np.einsum("nk->n", odds)) @ odds * weight + 1e-9
        likely = _likely_levels(frame, j, targets, float(expected.sum()))
        self._own[j] *= (likely / expected).clip(1 / _STEP, _STEP) ** damping

    def _ratios(
        self, name: str, counts: np.ndarray, variances: np.ndarray, expected: np.ndarray
    ) -> np.ndarray:
        possible = self._possible[name]
        # What the model would expect without this term is the guess that the counts correct.
        guess = expected / self._factors[name] * possible + 1e-9
        guess *= expected.sum(1, keepdims=True) / guess.sum(1, keepdims=True)
        likely = likely_counts(counts, variances, guess, trust=0.0)
        if not self._placed[name][1].is_tied and len(counts) > 1:
            independent = np.outer(expected.sum(1), expected.sum(0)) / expected.sum()
            self._possible[name] = 1.0 - empty_counts(counts, variances, independent)
        # A count that is empty by its very meaning, as a step is in a first row, has no ratio.
        return np.where(possible * expected > 1e-6, likely / expected, 1).clip(1 / _STEP, _STEP)


def fit(
    frame: Frame,
    measured: Sequence[Measurement],
    owners: Owners,
    weight: float,
    rules: Sequence[Term],
    rng: np.random.Generator,
    rounds: int = len(_DAMPINGS),
) -> list[Link]:
    """The links of a chain of histories, in the order in which they are drawn.

    `owners` are simulated. Each has rows, and stands for `weight` of those who were measured.
    """
    state = Fit(frame, rules)
    for damping in _DAMPINGS[:rounds]:
        state.improve(measured, state.simulate(owners, rng), weight, damping)
    return state.links()


def column_of(frame: Frame, marginal: Marginal) -> int:
    """The one that is drawn last."""
    sources = {step: j for j, past in frame.pasts.items() for step in (past.step, past.drift)}
    columns = (sources.get(j, j) for j in marginal.columns)
    return max((j for j in columns if j in frame.drawn), key=frame.drawn.index)


def _place(frame: Frame, marginal: Marginal) -> tuple[int, _Placed]:
    j, sides = column_of(frame, marginal), range(len(marginal.columns))
    past, levels = frame.pasts.get(j), frame.levels(j)
    before = {past.step: past.previous, past.drift: past.usual} if past else {}
    own = [side for side in sides if marginal.columns[side] in (j, *before)]
    parents = [side for side in sides if side not in own]
    columns, groups = (
        [each[side] for side in parents] for each in (marginal.columns, marginal.groups)
    )
    places = np.zeros((1, levels), int)
    for side in own:
        grouping = np.array(marginal.groups[side])
        if marginal.columns[side] == j:
            places = places * marginal.shape[side] + grouping[:levels]
        else:
            places = places * marginal.shape[side] + grouping[frame.steps[j]]
            columns, groups = (
                [*columns, before[marginal.columns[side]]],
                [*groups, tuple(range(levels + 1))],
            )
    shape = math.prod(marginal.shape[s] for s in parents), math.prod(marginal.shape[s] for s in own)
    places = (np.arange(shape[0])[:, None, None] * shape[1] + places).reshape(-1, levels)
    every = np.minimum(np.arange(len(frame.axes[j].sizes)), levels - 1)
    term = Marginal("", (*columns, j), (*groups, tuple(every.tolist())))
    return j, _Placed(term, places, (*parents, *own), shape, len(columns) > len(parents))


def _unclipped(each: Measurement, codes: np.ndarray, person: np.ndarray, weight: float) -> _Target:
    marginal, bound = each.query
    counts = counts_by_person(marginal, codes, person)
    scales = np.minimum(1, bound / np.sqrt(counts.power(2).sum(1) + 1e-9))
    plain, clipped = counts.sum(0), scales @ counts
    overall = (plain.sum() + 1e-9) / (clipped.sum() + 1e-9)
    ratios = ((plain + _FEW_ROWS) / (clipped + _FEW_ROWS / overall)).reshape(marginal.shape)
    # The simulated rows scatter, too.
    variances = np.square(each.sigma * ratios) + weight * each.total.clip(0) * ratios
    return _Target(marginal, each.total * ratios, variances)


def _rescaled(
    expected: np.ndarray, counts: np.ndarray, variances: np.ndarray, weight: float
) -> np.ndarray:
    """A marginal's totals over the parents disagree with the simulated ones. Both count."""
    simulated, measured = expected.sum(1), counts.sum(1).clip(0)
    doubt = weight * simulated + (_MODEL_ERROR * simulated) ** 2
    both = simulated + (measured - simulated) * doubt / (doubt + variances.sum(1))
    return expected * (both / simulated)[:, None] + 1e-9


def _likely_levels(frame: Frame, j: int, targets: Sequence[_Target], rows: float) -> np.ndarray:
    """A column's counts, by least squares from its side of every marginal that it is in."""
    prior = folded(frame.axes[j].sizes, frame.levels(j)) + 1e-9
    prior *= rows / prior.sum()
    doubts = np.square(_HISTOGRAM_ERROR * prior) + 1e-3
    precision, evidence = np.diag(1 / doubts), prior / doubts
    for marginal, *tables in targets:
        if j in marginal.columns and (j == frame.gap or frame.gap != column_of(frame, marginal)):
            side = marginal.columns.index(j)
            others = tuple(i for i in range(len(marginal.columns)) if i != side)
            counts, variances = (table.sum(others) for table in tables)
            counts = counts * rows / max(counts.sum(), rows / 2)
            groups = np.array(marginal.groups[side][: len(prior)])
            precision += (groups[:, None] == groups) / variances[groups]
            evidence += (counts / variances)[groups]
    likely = np.maximum(np.linalg.solve(precision, evidence), 0.02 * prior)
    return likely * rows / likely.sum()
