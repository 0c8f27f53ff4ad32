"""A few whole histories, to be looked at."""

from collections.abc import Sequence

import numpy as np

from pearlkit.evaluation.owners import Owned
from pearlkit.evaluation.result import Example, Examples
from pearlkit.table import Numeric, Values
from pearlkit.table.bins import by_quantile

_BINS = 8
_RANKS = np.array([0.2, 0.4, 0.6, 0.8, 0.92])


def examples(
    columns: Sequence[Values], times: np.ndarray | None, sides: dict[str, Owned]
) -> Examples:
    """The `sides` are in order. Each gives histories from short to long, of the same ranks."""
    scales = {values.name: _scale(values) for values in columns}

    def example(rows: np.ndarray) -> Example:
        since = np.arange(len(rows)) if times is None else times[rows] - times[rows[0]]
        return Example(since, {name: heights[rows] for name, (heights, _) in scales.items()})

    shown = {name: list(map(example, _chosen(own))) for name, own in sides.items()}
    return Examples({name: levels for name, (_, levels) in scales.items()}, shown)


def _chosen(ordered: Owned) -> list[np.ndarray]:
    lengths = ordered.lengths
    able = np.flatnonzero(lengths >= np.clip(lengths.max(initial=0), 1, 2))
    ranked = able[np.argsort(lengths[able], kind="stable")]
    places = np.unique((_RANKS * len(able)).astype(int))[: len(able)]
    return [ordered.rows[ordered.owner == owner] for owner in ranked[places]]


def _scale(values: Values) -> tuple[np.ndarray, list[str]]:
    """Plain numbers of many values stand for themselves. All else is put in named bins."""
    column = values.column
    is_plain = isinstance(column, Numeric) and not (column.date or column.duration)
    if is_plain and values.is_number.mean() > 0.5 and len(np.unique(values.numbers)) > _BINS:
        return values.numbers.clip(-1e300, 1e300), []
    return by_quantile(values, _BINS)
