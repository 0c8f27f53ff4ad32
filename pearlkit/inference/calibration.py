"""Weights from 0 to 2 that bring synthetic rows' scores to the real rows' total, which is 0.

This is calibration with the logit distance (Deville and Särndal 1992). A total that is known
poorly is met only loosely.
"""

import numpy as np
import scipy

_STIFFNESS = 0.02  # No row is moved far for a total that would need extreme weights.


def weights(scores: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """From (n, p) scores and (p + 1,) slopes, of which the last is a constant's."""
    return 2 * scipy.special.expit(scores @ slopes[:-1] + slopes[-1])


def slopes(scores: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """`doubt` is the covariance of the error in the total, over the number of people."""
    x = np.column_stack([scores, np.ones(len(scores))])
    second = x.T @ x / len(x)
    ridge = np.pad(doubt, (0, 1)) / 40 + _STIFFNESS**2 * second + 1e-12 * np.eye(len(second))

    def loss(own: np.ndarray) -> float:
        return 2 * np.logaddexp(0, x @ own).mean() - own[-1] + own @ ridge @ own / 2

    found = np.zeros(len(second))
    for _ in range(12):
        w = weights(scores, found)
        gradient = w @ x / len(x) - np.eye(len(found))[-1] + ridge @ found
        step = np.linalg.solve((x.T * (w * (1 - w / 2))) @ x / len(x) + ridge, gradient)
        if gradient @ step < 1e-9:
            break
        found = min((found - size * step for size in (1, 0.3, 0.1, 0)), key=loss)
    return found
