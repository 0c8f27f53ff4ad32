"""How many rows an owner has: in classes that widen, with a smooth tail where they are too few."""

from typing import NamedTuple

import numpy as np
import scipy

from pearl.marginals import Marginal
from pearl.queries import Measurement
from pearl.tables import balancing

# Class k holds the lengths from EDGES[k] to under EDGES[k + 1]. The last one holds all the rest.
EDGES = np.unique(np.rint([*range(9), *9 * 2 ** np.arange(0, 13, 1 / 3)])).astype(int)
HISTOGRAM = Marginal("rows of each owner", (0,), (tuple(range(len(EDGES) - 1)),))
_FITTED = 9  # The classes before the tail that shape it.
_CLIFF = 20  # A class so many σ high that next to nothing follows.
_LEAST_BEND = 0.15  # Of the log-density, over log-lengths. Without one, a tail could hold all rows.


class Lengths(NamedTuple):
    """All of it follows from noised answers.

    Attributes:
        counts: The likely number of owners in each class.
        last: The class from which on they are so few that they count as one.
    """

    counts: np.ndarray
    last: int

    @classmethod
    def of(cls, measured: Measurement, may_be_empty: bool) -> "Lengths":
        """From an answer to `HISTOGRAM`."""
        z = measured.total / measured.sigma
        z[0] = z[0] if may_be_empty else 0
        plain = (z > 4) | (z == z.max())
        # A long, thin slope shows in neighbouring classes together.
        plain |= (z > 2.5) & (np.roll(z, 1) > 2.5) & (np.roll(z, 2) > 2.5)
        last = max(int(np.flatnonzero(plain)[-1]), 1)
        counts = np.where(z > 1.5, z, 0)
        counts[last:] = _tail(z, last) + 1e-9 * (np.arange(last, len(z)) == last)
        return cls(counts * measured.sigma, last)

    @property
    def mean(self) -> float:
        return float(self.counts @ (EDGES[:-1] + EDGES[1:] - 1) / 2 / self.counts.sum())

    def classes(self, lengths: np.ndarray) -> np.ndarray:
        """Up to `last`."""
        return np.minimum(classes_of(lengths), self.last)

    def draw_classes(self, owners: int, rng: np.random.Generator) -> np.ndarray:
        shares = np.append(self.counts[: self.last], self.counts[self.last :].sum())
        return balancing.allot(shares[None], np.zeros(owners, int), rng)

    def draw(self, classes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A length from each of those classes."""
        classes, long = classes.copy(), classes >= self.last
        tail = self.counts[None, self.last :]
        classes[long] = self.last + balancing.allot(tail, np.zeros(long.sum(), int), rng)
        return rng.integers(EDGES[classes], EDGES[classes + 1])


def classes_of(lengths: np.ndarray) -> np.ndarray:
    """
    >>> classes_of(np.array([0, 8, 9, 10, 11, 10**9])).tolist()
    [0, 8, 9, 9, 10, 46]
    """
    return np.searchsorted(EDGES[1:-1], lengths, side="right")


def _tail(z: np.ndarray, last: int) -> np.ndarray:
    """The classes from `last` on, by a log-normal curve through the noised counts around it."""
    first = max(last - _FITTED, 1)
    lows, highs = np.log(EDGES[first:-1] - 0.5), np.log(EDGES[first + 1 :] - 0.5)
    x, y = (lows + highs) / 2 - lows[last - first], z[first:]
    # The farther before the tail, the less a class says of it.
    errors = np.hypot(1, 0.03 * y * np.maximum(last - np.arange(first, len(z)), 0))

    def curve(terms: np.ndarray) -> np.ndarray:
        return (highs - lows) * np.exp(np.polyval(terms, x).clip(-60, 30))

    start = [-1, -1, np.log(max(z[last], 1) / (highs - lows)[last - first])]
    limits = -np.inf, [-_LEAST_BEND, 0, np.inf]
    fit = scipy.optimize.least_squares(lambda own: (curve(own) - y) / errors, start, bounds=limits)
    tail = curve(fit.x)[last - first :]
    tail[0] = max(z[last], 0) if abs(tail[0] - z[last]) > 2 else tail[0]
    # A curve is no match for a cliff, as when everyone has the same number of rows.
    after = z[last + 1 : last + 4].sum()
    if tail[1:4].sum() > after + 3.5 or (z[last] > _CLIFF and after < 5):
        tail[1:] = 0
    return tail
