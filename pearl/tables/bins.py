"""A column of numbers, cut into cells where its mass is.

Cells are half-open, [edges[i], edges[i + 1]). A point mass is a cell that holds one number only.
"""

import math
from typing import NamedTuple

import numpy as np

_EVERY_INTEGER = 128  # Up to this many, each has a cell from the start.
_EQUAL_CELLS = 16
_SMALLEST = 1e-6  # The first logarithmic edge, as a share of the range.


class Range(NamedTuple):
    """What is public about a column of numbers. NaN stands for a blank."""

    low: float
    high: float
    integer: bool = False
    nullable: bool = False

    @property
    def enumerable(self) -> bool:
        return self.low == self.high or (self.integer and self.high - self.low < _EVERY_INTEGER)

    def after(self, numbers: np.ndarray) -> np.ndarray:
        """The next number that the column can hold."""
        return numbers + 1 if self.integer else np.nextafter(numbers, np.inf)


def first_edges(span: Range, atoms: np.ndarray) -> np.ndarray:
    """Equal steps, doubling steps away from zero for a heavy tail, and a cell for each atom.

    >>> first_edges(Range(1, 3, integer=True), np.array([])).tolist()
    [1.0, 2.0, 3.0, 4.0]
    """
    if span.enumerable:
        return _edges(span, np.arange(span.low, span.high + 1))
    equal = np.linspace(span.low, span.high, _EQUAL_CELLS + 1)[:-1]
    step = equal[1] - equal[0]
    doubling = step * 0.5 ** np.arange(1, -math.log2(_SMALLEST * _EQUAL_CELLS))
    zero = min(max(0.0, span.low), span.high)
    near_zero = [zero + doubling, zero - doubling, [zero]] if abs(zero) < step else []
    return _edges(span, np.concatenate([equal, *near_zero, atoms, span.after(atoms)]))


def refine(span: Range, edges: np.ndarray, counts: np.ndarray, each: float) -> np.ndarray:
    """The edges, and more that cut every cell into equal parts of about `each` rows.

    >>> refine(Range(0, 7, integer=True), np.array([0.0, 4, 8]), np.array([10, 40]), 20).tolist()
    [0.0, 4.0, 6.0, 8.0]
    """
    parts = np.maximum(np.rint(counts[: len(edges) - 1] / each), 1).astype(int)
    cuts = map(np.linspace, edges[:-1], edges[1:], parts + 1)
    return _edges(span, np.concatenate(list(cuts)))


def locate(edges: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Each number's cell. One beyond the edges gets the nearest, and a blank one more."""
    cells = np.searchsorted(edges[1:-1], numbers, side="right")
    return np.where(np.isnan(numbers), len(edges) - 1, cells)


def draw(edges: np.ndarray, cells: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A number from each of the cells, or NaN from the one past the last.

    A point mass comes back exactly. Other numbers keep the digits that resolve a thousandth of
    their cell, since further ones would be noise. For a column of integers, round down.

    >>> draw(np.array([0, 0.1, np.nextafter(0.1, 1)]), np.arange(3), np.full(3, 1 / 3)).tolist()
    [0.0333, 0.1, nan]
    """
    lows, tops = np.append(edges[:-1], np.nan), np.append(np.nextafter(edges[1:], -np.inf), np.nan)
    with np.errstate(all="ignore"):
        digits = np.nan_to_num(3 - np.ceil(np.log10(tops - lows))).clip(0, 22)
        low, top, scale = lows[cells], tops[cells], (10.0**digits)[cells]
        numbers = low + uniform * (top - low)
        down, up = np.floor(numbers * scale) / scale, np.ceil(numbers * scale) / scale
    return np.select(
        [(low <= down) & (down <= top), (low <= up) & (up <= top)], [down, up], numbers
    )


def _edges(span: Range, cuts: np.ndarray) -> np.ndarray:
    cuts = np.ceil(cuts) if span.integer else cuts
    inside = cuts[(span.low < cuts) & (cuts <= span.high)]
    return np.unique([span.low, *inside, span.after(np.float64(span.high))]) + 0.0
