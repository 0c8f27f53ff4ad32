"""Pooled columns as vectors for a kernel, and as bins for a picture."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from pearlkit.comparison.columns import Column

_MOST_WORDS, _BUCKETS = 24, 8


def encode(columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
    """(N, d) vectors, in which no column outweighs another, and the (d,) column of each axis."""
    parts = [_axes(column) for column in columns]
    owners = np.repeat(np.arange(len(parts)), list(map(len, parts)))
    return np.column_stack([axis for axes in parts for axis in axes]), owners


def _axes(column: Column) -> list[np.ndarray]:
    codes, known, axes = column.codes, column.codes < 0, []
    if known.any():
        # Ranks among the distinct values too, which spread out a thin tail beside many zeros.
        ranks = [stats.rankdata(column.numbers[known], how) for how in ("average", "dense")]
        axes.append(np.full(len(codes), 1.0, np.float32))
        axes[0][known] = (ranks[0] - 0.5) / len(ranks[0]) + (ranks[1] - 0.5) / ranks[1].max()
    if len(column.words) == 2 and not known.any():
        return [(codes == 1).astype(np.float32)]
    # Rare words share a few axes, so that a difference among them is dimmed but not lost.
    codes = np.where(codes < _MOST_WORDS, codes, _MOST_WORDS + codes % _BUCKETS)
    size = min(len(column.words), _MOST_WORDS + _BUCKETS)
    return axes + [np.float32(0.5**0.5) * (codes == code) for code in range(size)]


def binned(column: Column, most: int = 12) -> tuple[np.ndarray, list[str]]:
    """Each cell's bin, and their names: numbers by quantile, then the commonest words."""
    known, codes, names = column.codes < 0, np.zeros(len(column.codes), int), []
    if known.any():
        edges = _lower_edges(column.numbers[known], most)
        codes[known] = np.searchsorted(edges, column.numbers[known], "right") - 1
        tops = np.full(len(edges), -np.inf)
        np.maximum.at(tops, codes[known], column.numbers[known])
        ends = zip(map(column.spell, edges), map(column.spell, tops), strict=True)
        names = [low if low == high else f"{low} to {high}" for low, high in ends]
    shown = len(column.words) if len(column.words) <= most else most - 1
    codes[~known] = len(names) + np.minimum(column.codes[~known], shown)
    words = [word or "(blank)" for word in column.words[:shown]]
    return codes, names + words + ["(all others)"] * (shown < len(column.words))


def shares(codes: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes, minlength=size) / max(len(codes), 1)


def _lower_edges(numbers: np.ndarray, most: int) -> np.ndarray:
    """A value that fills a bin gets one of its own, and the rest share the others."""
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= most:
        return values
    heavy = counts > len(numbers) / most
    shares = np.linspace(
        0, 1, max(most // 3, round(most * counts[~heavy].sum() / len(numbers))), False
    )
    cuts = np.quantile(values[~heavy], shares, weights=counts[~heavy], method="inverted_cdf")
    return np.unique([*cuts, *values[heavy], *values[1:][heavy[:-1]]])
