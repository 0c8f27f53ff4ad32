"""The counts from which a private table's columns are inferred. The curator gives each of them."""

import dataclasses

import numpy as np

import pearl
from pearlkit.errors import UserError
from pearlkit.table import Schema, Undeclared
from pearlkit.table.counts import FEWEST_PEOPLE, Histogram, Judge
from pearlkit.table.infer.categories import PART

_SEARCHES = 2  # The most thresholded questions about one column, apart from a shared one.
_THIN = 300  # A signal so weak that the columns need all the usual effort.
_KEPT, _LEAST = 0.1, 1e-6  # Shares: that inference leaves unspent, and that a question gets.


class TooSmallError(UserError):
    """By its noised count, a table is too small for any column to be learned."""


@dataclasses.dataclass(frozen=True)
class PrivateCounts:
    """`Counts` of one column.

    Attributes:
        curator: Its batches are the column's `Cells`, with one for each person.
        size: Their noised number.
        share: The column's part of the budget. A question says how much of that it takes.
        delta: For each of its own thresholded questions.
        spare_delta: For those that are asked `among` a few columns.
        effort: Scales the shares that are asked for as parts of all that is left.
    """

    curator: pearl.Curator
    name: str
    title: str
    size: float
    share: float
    delta: float
    spare_delta: float
    effort: float = 1.0
    exact = False

    def sigma(self, part: float) -> float:
        return self.curator.sigma(min(part * self.share, 1))

    def part_of(self, share: float) -> float:
        return share * self.effort * self.curator.left / self.share

    def histogram(self, what: str, classify: Judge, size: int, part: float) -> Histogram:
        marginal = pearl.Marginal(f"{self.title}, {what}", (0,), (tuple(range(size)),))
        classes = self.curator.view(
            lambda cells: cells.spread(classify(cells).astype(int))[:, None]
        )
        return Histogram(*classes.measure(marginal, self._share(part))[1:])

    def common(self, what: str, key: Judge, part: float, among: int = 0) -> dict[str, float]:
        delta = self.spare_delta / among if among else self.delta
        counts = self._keys(key).count_keys(f"{self.title}, {what}", self._share(part), delta)
        ranked = sorted(counts.items(), key=lambda item: -item[1])
        return {key: count for key, count in ranked if count >= FEWEST_PEOPLE}

    def distinct(self, what: str, key: Judge, part: float) -> float:
        if self.has_passed(what):
            return 0.0
        return self._keys(key).count_distinct(f"{self.title}, {what}", self._share(part))

    def has_passed(self, what: str) -> bool:
        return self.curator.has_passed(f"{self.title}, {what}")

    def _keys(self, key: Judge) -> pearl.Curator:
        return self.curator.view(lambda cells: cells.spread(key(cells)))

    def _share(self, part: float) -> float:
        """In a small table, many second looks could together take all of the budget."""
        return min(part * self.share, max(0.9 * (self.curator.left - _KEPT), _LEAST))


def private_counts(
    curator: pearl.Curator, schema: Schema, people: float, delta: float, effort: float = 1.0
) -> dict[str, PrivateCounts]:
    """For each undeclared column. What they do not need of the budget stays with the curator.

    Args:
        curator: Its batches hold one row for each person, as `Cells` by their columns' names.
        people: Their noised number.
        effort: Below 1, the columns are learned less closely, to leave more for their relations.
    """
    unknown = {j: c.name for j, c in enumerate(schema.columns) if isinstance(c, Undeclared)}
    # The smaller the table, the more of its budget a value needs to pass a threshold.
    signal = people / curator.sigma(curator.left) / len(schema.columns) ** 0.5
    effort = 1.0 if signal < _THIN else effort
    share = (
        effort * curator.left * float(np.clip(4 * signal**-0.35, 0.1, 0.5)) / len(schema.columns)
    )
    if unknown and people < 6 * curator.sigma(share * PART):
        raise TooSmallError(
            f"With about {people:,.0f} people, this table is too small for this budget: even a "
            "value that all of them hold could not be shown. Declare its columns with --schema, "
            "or use fewer columns, more rows or a larger --epsilon, and a new output folder. Only "
            "the first counts were spent."
        )
    return {
        name: PrivateCounts(
            curator.view(lambda columns, name=name: columns[name]),  # type: ignore[misc]
            name,
            f"column {j + 1} ({name})",
            people,
            share,
            delta / 2 / (_SEARCHES * len(unknown)),
            delta / 2,
            effort,
        )
        for j, name in unknown.items()
    }
