"""Values or ranges of two variables that never go together, though by chance they often would."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.stats import rankdata

from pearlkit.evaluation.facts.conditions import Condition, Relation, unpacked, within
from pearlkit.evaluation.facts.fact import EXCEPTIONS, FEWEST, SURPRISE, Fact, always, never
from pearlkit.evaluation.facts.variables import Variable
from pearlkit.table import Values
from pearlkit.table.bins import commonest, quantile_edges

_LEVELS = 32  # Of numbers, and as many of categories.
_PAIRS, _MOST = 2000, 20_000  # Of variables, and of the facts from all of them.
_SKETCHED = 1000  # Rows.
_MANY, _VAST = 0.01, 0.1  # Shares of all rows.
_RARER = 100  # Chance would give a combination so many times its real rows, or it is merely rare.
_THIN = 0.25  # Real rows thin out where they have less than this share of what chance would give.
_CORE = 0.6  # Of a range's rows, so many are clear of its margin.


@dataclasses.dataclass(frozen=True, eq=False)
class Combination(Fact):
    """No row meets both conditions."""

    kind = "combination"
    given: Condition
    barred: Condition
    by_chance: float  # The share of the rows that would meet both, if the two were independent.

    @property
    def least_share(self) -> float:
        """Real data has thousands of small gaps by accident. One matters if many rows fill it."""
        return 0.0 if self.by_chance >= _MANY else _MANY

    def broken(self) -> np.ndarray:
        return unpacked(self.given.bits & self.barred.bits, self.given.variable)

    def clause(self, exact: bool) -> str:
        how = always if self.barred.relation == "is not" else never
        title = self.barred.variable.title
        return within(self.given, f"{title} is {how(exact)} {self.barred.value}")


class _Axis(NamedTuple):
    """A variable in a few levels, and the conditions that are sets of them."""

    levels: np.ndarray  # Of the mining rows. The last level is for unknown cells.
    conditions: list[Condition]
    members: np.ndarray  # (conditions, levels)
    # Conditions that nest, such as all the upper bounds, stand together. Where each group starts:
    starts: np.ndarray

    @classmethod
    def of(cls, variable: Variable, mining: slice) -> Self:
        levels, bins, size = _levels(variable, mining)
        places, groups = np.arange(size), []
        # The rows of each level's least and greatest cell.
        order = np.lexsort([variable.codes[mining], levels])
        first, after = (np.searchsorted(levels[order], places, side) for side in ("left", "right"))
        least, most = order[first.clip(max=len(order) - 1)], order[after - 1]

        def group(relation: Relation, rows: np.ndarray, own: Sequence[int], sets: list) -> None:
            conditions = [Condition(variable, relation, int(rows[i])) for i in own]
            groups.append(list(zip(conditions, sets, strict=True)))

        single = (after > first) & (variable.codes[least] == variable.codes[most])
        for i in np.flatnonzero(single[:-1]).tolist():
            group("is", least, [i], [places == i])
            if (after > first)[:-1].sum() > 2:
                group("is not", least, [i], [(places != i) & (places < size - 1)])
        if bins > 2:
            lower, upper = range(bins - 1), range(1, bins)
            group("at most", most, lower, [places <= i for i in lower])
            group("at least", least, upper, [(places >= i) & (places < bins) for i in upper])
        pairs = [pair for own in groups for pair in own]
        members = np.array([own for _, own in pairs], float).reshape(len(pairs), size)
        starts = np.cumsum([0, *map(len, groups)])[:-1]
        return cls(levels, [condition for condition, _ in pairs], members, starts)

    def core(self, i: int, rows: np.ndarray, seen: np.ndarray, by_chance: np.ndarray) -> int | None:
        """Condition `i`, less a margin if it is a range towards which the real rows thin out.

        Rows just inside such a range are unlikely, and not impossible. For each condition, the
        arrays have its rows, and the real and expected rows that also meet the other variable's.
        """
        if not self.conditions[i].is_range:
            return i
        group = np.searchsorted(self.starts, i, "right")
        nested = np.arange(self.starts[group - 1], (*self.starts, len(rows))[group])
        nested = nested[np.argsort(rows[nested], kind="stable")]
        wider = nested[by_chance[nested] >= by_chance[i] + FEWEST][:1]
        if (seen[wider] - seen[i] >= _THIN * (by_chance[wider] - by_chance[i])).all():
            return i
        inner = nested[rows[nested] <= _CORE * rows[i]]
        return int(inner[-1]) if len(inner) else None

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Which rows of `scores` are the highest of their group, column by column."""
        sizes = np.diff(self.starts, append=len(scores))
        return scores == np.maximum.reduceat(scores, self.starts).repeat(sizes, axis=0)


def combinations(variables: Sequence[Variable], mining: slice) -> list[Combination]:
    pairs = _pairs(variables, mining)
    axes = {each: _Axis.of(each, mining) for each in set(itertools.chain(*pairs))}
    most = _MOST // max(len(pairs), 1) * 10  # Few pairs have any.
    found = [fact for a, b in pairs for fact in itertools.islice(_empty(axes[a], axes[b]), most)]
    return sorted(found, key=lambda fact: -fact.allowed)[:_MOST]


def _levels(variable: Variable, mining: slice) -> tuple[np.ndarray, int, int]:
    """Bins of numbers, common categories, the other categories, and unknown cells.

    With them come the number of bins and that of all levels.
    """
    values = Values(variable.values.column, variable.values.codes[mining], variable.numbers[mining])
    edges, common = quantile_edges(values, _LEVELS), commonest(values)[:_LEVELS]
    places = np.full(len(values.column.categories) + 1, len(common))
    places[common], places[-1] = np.arange(len(common)), len(common) + 1
    bins = np.searchsorted(edges[1:], values.numbers, "right")
    levels = np.where(values.is_number, bins, len(edges) + places[values.codes])
    return levels, len(edges), len(edges) + len(common) + 2


def _pairs(variables: Sequence[Variable], mining: slice) -> list[tuple[Variable, Variable]]:
    """All of them or, in a wide table, those that depend most on each other."""
    i, j = np.triu_indices(len(variables), 1)
    if len(i) > _PAIRS:
        codes = np.stack([each.codes[mining][:_SKETCHED] for each in variables])
        # Ranks show a trend, and a hash shows that categories go together in no order.
        sketch = np.concatenate([rankdata(codes, axis=1), np.sin(1000.0 * codes)])
        sketch -= sketch.mean(1, keepdims=True)
        sketch = (sketch / np.linalg.norm(sketch, axis=1, keepdims=True).clip(1e-9)).astype("f4")
        strengths = abs(sketch @ sketch.T).reshape(2, len(codes), 2, -1).max((0, 2))
        strongest = np.sort(np.argsort(-strengths[i, j])[:_PAIRS])
        i, j = i[strongest], j[strongest]
    pairs = ((variables[a], variables[b]) for a, b in zip(i.tolist(), j.tolist(), strict=True))
    return [(a, b) for a, b in pairs if not a.overlaps(b)]


def _empty(a: _Axis, b: _Axis) -> Iterator[Combination]:
    """The combinations that real rows avoid, from the one that chance would fill most."""
    if not (a.conditions and b.conditions):
        return
    shape = a.members.shape[1], b.members.shape[1]
    counts = np.bincount(a.levels * shape[1] + b.levels, minlength=shape[0] * shape[1])
    counts = counts.reshape(shape).astype(float)
    counts[-1], counts[:, -1] = 0, 0
    rows, columns = a.members @ counts.sum(1), b.members @ counts.sum(0)
    seen = a.members @ counts @ b.members.T
    by_chance = np.outer(rows, columns) / max(counts.sum(), 1)
    surprise = np.where(by_chance >= _VAST * len(a.levels), SURPRISE, _RARER)
    allowed = np.minimum(EXCEPTIONS * np.minimum.outer(rows, columns), by_chance / surprise)
    if not (able := (by_chance >= FEWEST) & (seen <= allowed)).any():
        return
    scores = np.where(able, by_chance - _RARER * seen, -np.inf)
    found = np.argwhere(able & a.best(scores) & b.best(scores.T).T)
    for row, column in found[np.argsort(-by_chance[*found.T], kind="stable")]:
        i = a.core(row, rows, seen[:, column], by_chance[:, column])
        j = b.core(column, columns, seen[row], by_chance[row])
        if i is None or j is None or not able[i, j]:
            continue
        # "Where this is so, that never is" reads best with a value first, and the rarer one.
        sides = (a.conditions[i], rows[i]), (b.conditions[j], columns[j])
        (given, _), (barred, _) = sorted(
            sides, key=lambda side: (side[0].relation == "is not", side[0].is_range, side[1])
        )
        share = by_chance[i, j] / len(a.levels)
        yield Combination((given.variable, barred.variable), allowed[i, j], given, barred, share)
