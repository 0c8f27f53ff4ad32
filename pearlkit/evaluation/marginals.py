"""How far a synthetic table's marginals are from a real one's."""

import itertools
import math

import numpy as np
from scipy import stats

from pearlkit.schema import Column, Numeric, Schema
from pearlkit.schema.rows import Rows

BINS = 32


def binned(column: Column, values: np.ndarray, bins: int = BINS) -> np.ndarray:
    """A category's index, or one of `bins` equal bins over the bounds, or `bins` for a blank."""
    if not isinstance(column, Numeric):
        return values
    share = (values - column.min) / (column.max - column.min or 1)
    return np.nan_to_num(np.floor(share * bins).clip(0, bins - 1), nan=bins).astype(int)


def mean_tvd(schema: Schema, real: Rows, synthetic: Rows, order: int, bins: int = BINS) -> float:
    """The mean total variation distance over all marginals of `order` binned columns.

    >>> from pearlkit.schema import Categorical
    >>> schema = Schema((Categorical("a", ("x", "y")),))
    >>> mean_tvd(schema, [np.array([0, 0, 1, 1])], [np.array([0, 1, 1, 1])], order=1)
    0.25
    """
    pooled = [
        np.unique(binned(column, np.concatenate(pair), bins), return_inverse=True)[1]
        for column, *pair in zip(schema.columns, real, synthetic, strict=True)
    ]
    n, m = len(real[0]), len(synthetic[0])
    signs, distances = np.repeat([1 / n, -1 / m], [n, m]), []
    for codes in itertools.combinations(pooled, min(order, len(pooled))):
        shape = [each.max() + 1 for each in codes]
        cells = np.ravel_multi_index(codes, shape)
        if math.prod(shape) > 10 * len(cells):  # Count only the cells that hold a row.
            cells = np.unique(cells, return_inverse=True)[1]
        distances.append(abs(np.bincount(cells, signs)).sum() / 2)
    return float(np.mean(distances))


def mean_ks(schema: Schema, real: Rows, synthetic: Rows) -> float:
    """The mean Kolmogorov–Smirnov distance over the columns of numbers, without their blanks."""
    distances = [
        stats.ks_2samp(x, y, method="asymp", nan_policy="omit").statistic
        for column, x, y in zip(schema.columns, real, synthetic, strict=True)
        if isinstance(column, Numeric)
    ]
    return float(np.mean(distances)) if distances else 0.0
