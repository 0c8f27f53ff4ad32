"""Rows as a DataFrame with the types that its schema implies.

The private frame's own types are not used: one blank makes a column of integers a column of floats.
"""

import re

import numpy as np
import pandas as pd

from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.rows import Rows, spell_column
from pearlkit.schema.schema import Schema


def typed_frame(schema: Schema, rows: Rows) -> pd.DataFrame:
    """Numbers, dates, booleans or text, with a missing value for each blank.

    >>> schema = Schema((Categorical("grade", ("1", "2")), Categorical("zip", ("007",), True)))
    >>> frame = typed_frame(schema, [np.array([1, 0]), np.array([0, 1])])
    >>> frame.grade.tolist(), frame.zip.dropna().tolist()
    ([2, 1], ['007'])
    """
    return pd.DataFrame(dict(zip(schema.names, map(_typed, schema.columns, rows), strict=True)))


def _typed(column: Column, values: np.ndarray) -> pd.Series:
    if not isinstance(column, Categorical | Numeric) or (
        isinstance(column, Numeric)
        and (column.words or column.pattern != "#" or _is_text(column.date))
    ):
        cells = spell_column(column, values).to_pandas()
        return cells.where(cells != "")
    whole = "Int64" if column.nullable else "int64"
    if isinstance(column, Numeric):
        if column.date:
            return pd.Series(pd.to_datetime(values * column.step, unit="s"))
        return pd.Series(values).astype(whole if column.integer else "float64")
    blank, names = [None] * column.nullable, column.values
    if names and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names):
        levels = pd.Series([*map(int, names), *blank], dtype=whole)
    elif names and all(name.lower() in ("true", "false") for name in names):
        flags = [name.lower() == "true" for name in names]
        levels = pd.Series([*flags, *blank], dtype="boolean" if column.nullable else "bool")
    else:
        levels = pd.Series([*names, *blank])
    return levels.take(values).reset_index(drop=True)


def _is_text(spelling: str | None) -> bool:
    """Whether dates came as text, and not as pandas spells its own."""
    return spelling not in (None, "%Y-%m-%d", "%Y-%m-%d %H:%M:%S")
