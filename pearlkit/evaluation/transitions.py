"""How a column's value in one row goes with its value in the owner's next row."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from pearlkit.evaluation import relations
from pearlkit.evaluation.owners import Owned
from pearlkit.evaluation.result import FRESH, JUDGED, REAL, SHUFFLED
from pearlkit.table import Values
from pearlkit.table.bins import binned, quantile_edges

_MOST_STEPS = 10  # A longer history weighs as this many, or a few people would decide all.
_ALPHA = 1e-5
_QUARTERS, _CATEGORIES = 4, 8  # Few bins, in which a relation stands out from chance sooner.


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


def share_kept(columns: Sequence[Values], steps: Mapping[str, Steps]) -> float | None:
    """Of all columns' dependence. It is None if the real rows have none that chance might not."""
    coded = [binned(own, quantile_edges(own, _QUARTERS), _CATEGORIES) for own in columns]
    joints = {n: [steps[n].joint(codes, len(bins)) for codes, bins in coded] for n in steps}
    mean, variance = sum(map(_chance, joints[REAL]), np.zeros(2))
    if variance < 1e-12:
        return None
    own = {
        name: np.concatenate([dependence(joint).ravel() for joint in joints[name]])
        for name in (REAL, *JUDGED)
    }
    noise = 1 / steps[REAL].effective_size + 1 / steps[FRESH].effective_size
    # By chance, the sum of squares is nearly the scaled χ² that has that mean and variance.
    usual = noise * chi2.isf(_ALPHA, 2 * mean**2 / variance, scale=variance / (2 * mean))
    is_plain = np.square(own[REAL] - own[SHUFFLED]).sum() > usual
    return relations.share_kept(*own.values()) if is_plain else None


def _chance(joint: np.ndarray) -> np.ndarray:
    """For n unrelated pairs, the mean and the variance of n times their squared dependence."""
    first, second = (np.diag(p) - np.outer(p, p) for p in (joint.sum(1), joint.sum(0)))
    variance = 2 * np.square(first).sum() * np.square(second).sum()
    return np.array([first.trace() * second.trace(), variance])
