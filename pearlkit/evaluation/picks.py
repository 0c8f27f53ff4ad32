"""Tables that pick their cells from pooled columns, so that a shuffled one is like any other."""

from collections.abc import Mapping

import numpy as np

from pearlkit.comparison.columns import Column

Tables = Mapping[str, np.ndarray]  # Each is (n, d): for every cell, the pooled row that it is from.


def taken(columns: list[Column], *tables: np.ndarray) -> list[Column]:
    return list(map(Column.take, columns, np.concatenate(tables).T))
