"""Fitting a chain of histories to clipped marginals. It never sees a real row.

An error in one row feeds into the next, so the fit alternates: it simulates whole histories, and
moves each column's factors a part of the way to what the measurements ask in those histories.
Clipping weighs long histories less. The same clipping of the simulated ones shows by how much in
each count, and that is undone.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories.drawing import Conditional, Drawn, Generator, simulate
from pearl.histories.frame import Frame, Owners
from pearl.histories.terms import Placed, column_of, place
from pearl.marginals import Marginal, counts_by_person
from pearl.queries import Measurement
from pearl.tables import balancing
from pearl.tables.chain import Link, Term, folded, reordered
from pearl.tables.shrinkage import empty_counts, likely_counts

_STEP = 30.0  # The most that one update multiplies a factor by.
_KNOTS, _DIRECT = 400, 0.7
_MOST_LOG = 8.0  # Of a factor. Two noised terms that disagree would drive each other without end.
_MODEL_ERROR = 0.05  # In the simulated count of some parents.
_HISTOGRAM_ERROR = 0.3  # Of a column's histogram, which is of people, as a guess at that of rows.
_FEW_ROWS = 30.0  # A count of so many simulated rows half trusts its own share of clipping.
_DAMPINGS = (1, 1, 0.7, 0.7, 0.5, 0.5, 0.4, 0.4, 0.3, 0.3, 0.25, 0.2, 0.15, 0.1)


class _Target(NamedTuple):
    """What a measurement says of the real rows, in the marginal's shape."""

    marginal: Marginal
    counts: np.ndarray
    variances: np.ndarray


class Fit:
    """The factors so far. Measurements may be added between its rounds."""

    def __init__(self, frame: Frame, rules: Sequence[Term] = ()) -> None:
        self._frame, self._terms = frame, dict[str, _Factors]()
        self._own = {j: np.ones(frame.levels(j)) for j in frame.drawn}
        self._clock = np.zeros((2, 0))
        time = [frame.timing.column] if frame.timing else []
        ruled = (reordered([*frame.lasting, *time, *frame.varying], rule) for rule in rules)
        self._rules = [rule for rule in ruled if rule.marginal.columns[-1] in frame.drawn]

    def generator(self) -> Generator:
        return Generator(list(map(self._link, self._frame.drawn)), self._clock)

    def simulate(self, owners: Owners, rng: np.random.Generator) -> Drawn:
        return simulate(self._frame, self.generator(), owners, rng)

    def improve(
        self, measured: Sequence[Measurement], drawn: Drawn, weight: float, damping: float
    ) -> None:
        """One round. `weight` is the number of real rows that each row of `drawn` stands for."""
        person = drawn.owners.person[drawn.owners.of_rows]
        targets = {m.query.name: _unclipped(m, drawn.codes, person, weight) for m in measured}
        for name, target in targets.items():
            if name not in self._terms and column_of(self._frame, target.marginal) is not None:
                self._terms[name] = _Factors(place(self._frame, target.marginal), target)
        for j in self._frame.drawn:
            if self._frame.levels(j) > 1:
                self._improve_link(j, targets, drawn, weight, damping)
        if self._frame.timing and self._frame.timing.is_elastic:
            clock = _clock(self._frame, targets.values(), drawn.times[0], weight)
            self._clock = (
                self._clock + damping * (clock - self._clock) if self._clock.size else clock
            )

    def _link(self, j: int) -> Link:
        sizes = self._frame.axes[j].sizes
        base = (sizes + 1e-4 * sizes.mean()) * self._own[j].take(np.arange(len(sizes)), mode="clip")
        terms = [each.term() for each in self._terms.values() if each.placed.column == j]
        rules = [rule for rule in self._rules if rule.marginal.columns[-1] == j]
        return Link(j, base[None] / base.sum(), terms + rules)

    def _improve_link(
        self, j: int, targets: Mapping[str, _Target], drawn: Drawn, weight: float, damping: float
    ) -> None:
        frame, rows = self._frame, np.flatnonzero(drawn.codes[:, j] >= 0)
        if not len(rows):
            return
        conditional = Conditional(self._link(j), frame.levels(j))
        kinds = conditional.kinds(drawn.codes, rows)
        room = drawn.rooms[j][drawn.owners.of_rows] if j in drawn.rooms else None
        odds = conditional.probabilities(kinds, room)
        before = weight * odds.sum(0) + 1e-9
        own = [
            (targets[name], each) for name, each in self._terms.items() if each.placed.column == j
        ]
        for (target, factors), kind in zip(own, kinds[1:], strict=False):
            members = balancing.members(kind[:, None], len(factors.placed.places)).T
            members.data = 1 / np.einsum("nk->n", odds)  # In place of normalising the odds.
            logs = factors.update(target, weight * (members @ odds), weight, damping)
            odds *= factors.placed.spread(logs).clip(1 / _STEP**2, _STEP**2).take(kind, axis=0)
            odds += 1e-20  # Denormal numbers are slow.
        expected = (1 / np.einsum("nk->n", odds)) @ odds * weight + 1e-9
        likely = _likely_levels(frame, j, targets.values(), float(expected.sum()))
        # Terms that disagree can undo each other's moves, so the error before them counts too.
        ratios = likely / expected * (likely / before) ** _DIRECT
        self._own[j] *= ratios.clip(1 / _STEP, _STEP) ** damping


class _Factors:
    """One term's, as a logarithm for each measured count, and which counts are possible at all."""

    def __init__(self, placed: Placed, target: _Target) -> None:
        self.placed, self._logs, self._possible = (
            placed,
            np.zeros(placed.shape),
            np.ones(placed.shape),
        )
        # Zeros are settled once. If they came and went, the simulated histories would swing.
        if placed.blends and placed.shape[0] > 1:
            counts, variances = map(placed.as_matrix, target[1:])
            rows, columns = (counts.sum(side).clip(1e-9) for side in (1, 0))
            self._possible -= empty_counts(counts, variances, np.outer(rows, columns) / rows.sum())

    def term(self) -> Term:
        factors = self.placed.spread(self._logs) * self._possible.ravel()[self.placed.places]
        return Term(self.placed.term, factors.reshape(self.placed.term.shape).astype(np.float32))

    def update(
        self, target: _Target, totals: np.ndarray, weight: float, damping: float
    ) -> np.ndarray:
        """Move a part of the way from the simulated `totals`, and return the whole way."""
        placed, possible = self.placed, self._possible
        counts, variances = map(placed.as_matrix, target[1:])
        expected = np.bincount(placed.places.ravel(), totals.ravel(), counts.size)
        expected = _rescaled(expected.reshape(placed.shape) + 1e-9, counts, variances, weight)
        # What the model would expect without this term is the guess that the counts correct.
        guess = expected * np.exp(-self._logs) * possible + 1e-9
        guess *= expected.sum(1, keepdims=True) / guess.sum(1, keepdims=True)
        ratios = likely_counts(counts, variances, guess, trust=0.0) / expected
        # A count that is empty by its very meaning, as a step is in a first row, has no ratio.
        logs = np.log(np.where(possible * expected > 1e-6, ratios, 1).clip(1 / _STEP, _STEP))
        logs = (self._logs + logs).clip(-_MOST_LOG, _MOST_LOG) - self._logs
        self._logs += damping * logs
        return logs


def fit(
    frame: Frame,
    measured: Sequence[Measurement],
    owners: Owners,
    weight: float,
    rules: Sequence[Term],
    rng: np.random.Generator,
    rounds: int = len(_DAMPINGS),
) -> Generator:
    """A generator of histories.

    `owners` are simulated. Each has rows, and stands for `weight` of those who were measured.
    """
    state = Fit(frame, rules)
    for damping in _DAMPINGS[:rounds]:
        state.improve(measured, state.simulate(owners, rng), weight, damping)
    return state.generator()


def _clock(
    frame: Frame, targets: Iterable[_Target], times: np.ndarray, weight: float
) -> np.ndarray:
    """The quantiles of simulated times, and those that they should have."""
    assert frame.timing is not None
    axis, shares = frame.axes[frame.timing.column], np.linspace(0, 1, _KNOTS)
    likely = _likely_levels(frame, frame.timing.column, targets, weight * len(times))
    counts = (axis.counts * (likely / (axis.sizes + 1e-9))[axis.levels])[: len(axis.edges) - 1]
    wanted = np.interp(
        shares.clip(1e-5, 1 - 1e-5) * counts.sum(), np.append(0, counts.cumsum()), axis.edges
    )
    return np.array([np.quantile(times, shares), wanted])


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


def _likely_levels(frame: Frame, j: int, targets: Iterable[_Target], rows: float) -> np.ndarray:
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
