"""Finding the few columns of which another is a linear function, despite blanks and exceptions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_MOST_INPUTS = 24
_KEPT = 0.96  # Of the rows. The others may be exceptions.
_LEAST_GAIN = 0.03  # Of what is still unexplained.
_CLOSE, _EXACT = 0.2, 1e-9  # Residuals, in the target's standard deviations.
_FEWEST_ROWS = 12


class Fit(NamedTuple):
    inputs: list[int]
    weights: np.ndarray


def sparse_fit(y: np.ndarray, x: np.ndarray) -> Fit | None:
    """Forward selection among the columns of the (n, q) `x`, if it comes close. NaN is a blank.

    >>> x = np.random.default_rng(0).normal(size=(200, 9))
    >>> fit = sparse_fit(x[:, 2] - 3 * x[:, 7] + 1, x)
    >>> fit.inputs, fit.weights.round(6).tolist()
    ([2, 7], [1.0, -3.0])
    """
    if len(y) < _FEWEST_ROWS or not (spread := y.std()):
        return None
    blank = np.isnan(x)
    counts = (~blank).sum(0).clip(1)
    z = np.where(blank, 0, x - np.nansum(x, 0) / counts)
    scales = np.sqrt(np.square(z).sum(0) / counts).clip(1e-100)
    y, z = (y - y.mean()) / spread, z / scales
    inputs: list[int] = []
    rows, rest, residuals = np.arange(len(y)), z, y
    while len(inputs) < min(_MOST_INPUTS, len(rows) // 4) and abs(residuals).max() > _EXACT:
        gains = _gains(residuals, rest[rows])
        if gains[best := int(gains.argmax())] < max(_LEAST_GAIN, 8 / len(rows)):
            break
        if (known := ~blank[rows, best]).sum() < _FEWEST_ROWS:
            break
        inputs, rows, new = [*inputs, best], rows[known], rest[:, best]
        rest = rest - np.outer(new, new @ rest / (new @ new))
        weights, residuals = _trimmed(y[rows], z[:, inputs][rows])
    if not inputs or (error := _typical(residuals)) > _CLOSE:
        return None
    # An early choice may only have stood in for later ones.
    if not (inputs := sorted(np.array(inputs)[abs(weights) > max(error / 2, _EXACT)].tolist())):
        return None
    rows = np.flatnonzero(~blank[:, inputs].any(1))
    weights, _ = _trimmed(y[rows], z[:, inputs][rows])
    return Fit(inputs, weights * spread / scales[inputs])


def roundings(numbers: np.ndarray) -> Iterator[np.ndarray]:
    """The numbers as a person might have chosen them, from the plainest on.

    >>> [each.tolist() for each in roundings(np.array([0.2501]))][:4]
    [[0.0], [0.3], [0.25], [0.25]]
    """
    yield np.round(numbers)
    for digits in (1, 2):
        yield _significant(numbers, digits)
    small = (abs(numbers) < 1) & (numbers != 0)  # Such as minutes, in days.
    yield np.where(small, 1 / np.round(1 / np.where(small, numbers, 1)), np.round(numbers))
    for digits in (3, 4, 6, 9):
        yield _significant(numbers, digits)


def _significant(numbers: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{number:.{digits}g}") for number in numbers])


def _gains(residuals: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """Each column's squared correlation with the residuals, of which the worst are clipped."""
    # Once most rows fit exactly, the others may still be explained by a term that is seldom there.
    if (bound := _typical(residuals)) > _EXACT:
        residuals = residuals.clip(-bound, bound)
    residuals = residuals - residuals.mean()
    norms = np.einsum("ij,ij->j", rest, rest)
    gains = np.square(residuals @ rest) / (norms * (residuals @ residuals)).clip(1e-200)
    return np.where(norms > 1e-12, gains, 0)


def _trimmed(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of least squares without the rows that fit worst, and all rows' residuals."""
    design, kept = np.column_stack([x, np.ones(len(y))]), np.ones(len(y), bool)
    for _ in range(3):
        weights = np.linalg.lstsq(design[kept], y[kept])[0]
        residuals = y - design @ weights
        kept = abs(residuals) <= max(2 * _typical(residuals), _EXACT)
        if kept.all():
            break
    return weights[:-1], residuals


def _typical(residuals: np.ndarray) -> float:
    place = int(_KEPT * (len(residuals) - 1))
    return float(np.partition(abs(residuals), place)[place])
