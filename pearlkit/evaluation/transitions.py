"""How a column's value in one row goes with its value in the owner's next row."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pearlkit.evaluation import relations
from pearlkit.evaluation.owners import Owned
from pearlkit.evaluation.result import FRESH, JUDGED, REAL, SHUFFLED

_MOST_STEPS = 10  # A longer history weighs as this many, or a few people would decide all.
_PLAIN = 12  # Standard deviations, of a sum of squares whose tail may be that of χ² with 1 degree.


class Steps(NamedTuple):
    """Each two rows of the pooled table of which one follows the other."""

    before: np.ndarray
    after: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, ordered: Owned) -> "Steps":
        later = ordered.follows
        weights = np.minimum(1, _MOST_STEPS / (ordered.lengths[ordered.owner[later]] - 1))
        return cls(ordered.rows[later - 1], ordered.rows[later], weights)

    @property
    def effective_size(self) -> float:
        return float(self.weights.sum() ** 2 / np.square(self.weights).sum())

    def joint(self, codes: np.ndarray, size: int) -> np.ndarray:
        """(size, size) The share of the steps from each bin to each."""
        pairs = codes[self.before] * size + codes[self.after]
        return weighted_shares(pairs, self.weights, size**2).reshape(size, size)


def weighted_shares(codes: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes, weights, size) / (weights.sum() or 1)


def dependence(joint: np.ndarray) -> np.ndarray:
    """What unrelated rows would not have.

    >>> dependence(np.eye(2) / 2).tolist()
    [[0.25, -0.25], [-0.25, 0.25]]
    """
    return joint - np.outer(joint.sum(1), joint.sum(0))


def share_kept(
    joints: Sequence[Mapping[str, np.ndarray]], steps: Mapping[str, Steps]
) -> float | None:
    """Of all columns' dependence. It is None if the real rows have none that chance might not."""
    own = {
        name: np.concatenate([dependence(column[name]).ravel() for column in joints])
        for name in (REAL, *JUDGED)
    }
    mean, variance = np.sum([_chance(column[REAL]) for column in joints], 0)
    noise = 1 / steps[REAL].effective_size + 1 / steps[FRESH].effective_size
    if np.square(own[REAL] - own[SHUFFLED]).sum() <= noise * (mean + _PLAIN * variance**0.5):
        return None
    return relations.share_kept(*own.values())


def _chance(joint: np.ndarray) -> tuple[float, float]:
    """For n unrelated pairs, the mean and the variance of n times their squared dependence."""
    first, second = (np.diag(p) - np.outer(p, p) for p in (joint.sum(1), joint.sum(0)))
    return first.trace() * second.trace(), 2 * np.square(first).sum() * np.square(second).sum()
