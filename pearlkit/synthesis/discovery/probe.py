"""The two questions that discovery asks about a column."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

import pearl

_FEWEST_PEOPLE = 5  # At a large ε the curator's own threshold is lower than anyone expects.
_PLAIN = 3.5  # Noise reaches this many σ once in 4000 cells.


@dataclasses.dataclass(frozen=True)
class Probe:
    """Asks about one column. A function that it is given must judge each cell on its own.

    Attributes:
        curator: Its batches are the column's dictionary arrays, with one cell for each person.
        people: Their noised number.
        share: The column's part of the budget. A question says how much of that it takes.
        delta: For each thresholded question.
    """

    curator: pearl.Curator
    name: str
    title: str
    people: float
    share: float
    delta: float

    def histogram(
        self, what: str, classify: Callable[[pa.Array], np.ndarray], size: int, part: float
    ) -> pearl.Measurement:
        """How many cells fall into each of `size` classes that are fixed in advance."""
        marginal = pearl.Marginal(f"{self.title}, {what}", (0,), (tuple(range(size)),))
        classes = self.curator.view(lambda cells: _each(classify, cells, int)[:, None])
        return classes.measure(marginal, part * self.share)

    def common(
        self, what: str, key: Callable[[pa.Array], Sequence[str]], part: float
    ) -> dict[str, float]:
        """The keys that many people hold, with their noised counts, from the commonest down."""
        keys = self.curator.view(lambda cells: _each(key, cells, object))
        counts = keys.count_keys(f"{self.title}, {what}", part * self.share, self.delta)
        ranked = sorted(counts.items(), key=lambda item: -item[1])
        return {key: count for key, count in ranked if count >= _FEWEST_PEOPLE}

    def sigma(self, part: float) -> float:
        return self.curator.sigma(part * self.share)


def plain_counts(histogram: pearl.Measurement, sigmas: float = _PLAIN) -> np.ndarray:
    """The counts that stand out from the noise, and the largest. The others are 0."""
    counts = histogram.total.clip(0)
    return np.where((counts > sigmas * histogram.sigma) | (counts == counts.max()), counts, 0)


def _each(judge: Callable, cells: pa.DictionaryArray, dtype: type) -> np.ndarray:
    return np.array(judge(cells.dictionary), dtype)[cells.indices.to_numpy()]
