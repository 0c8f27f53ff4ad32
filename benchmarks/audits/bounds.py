"""From how often an attack says "present", with the person and without, to a least privacy loss."""

import math

import numpy as np
from scipy import stats

ALPHA = 1e-5  # The chance that one bound is too high.


def least_mu(without: np.ndarray, present: np.ndarray, alpha: float = ALPHA) -> float:
    false, true = _rates(without, present, alpha)
    return max(stats.norm.ppf(true) - stats.norm.ppf(false), 0.0)


def least_epsilon(
    without: np.ndarray, present: np.ndarray, delta: float, alpha: float = ALPHA
) -> float:
    false, true = _rates(without, present, alpha)
    return math.log(max((true - delta) / false, 1.0))


def _rates(without: np.ndarray, present: np.ndarray, alpha: float) -> tuple[float, float]:
    """The most false alarms and the fewest detections that Clopper and Pearson allow."""
    false, true = (
        stats.binomtest(int(np.sum(said)), len(said)).proportion_ci(1 - alpha)
        for said in (without, present)
    )
    return false.high, true.low
