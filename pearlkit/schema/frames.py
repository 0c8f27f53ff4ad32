"""Rows as a DataFrame with the types that its schema implies.

The private frame's own types are not used: one blank makes a column of integers a column of floats.
"""

import re

import numpy as np
import pandas as pd

from pearlkit.schema.columns import Categorical, Column
from pearlkit.schema.rows import Rows
from pearlkit.schema.schema import Schema


def typed_frame(schema: Schema, rows: Rows) -> pd.DataFrame:
    """Numbers, booleans or text, with a missing value for each blank.

    >>> schema = Schema((Categorical("grade", ("1", "2")), Categorical("zip", ("007",), True)))
    >>> frame = typed_frame(schema, [np.array([1, 0]), np.array([0, 1])])
    >>> frame.grade.tolist(), frame.zip.dropna().tolist()
    ([2, 1], ['007'])
    """
    return pd.DataFrame(dict(zip(schema.names, map(_typed, schema.columns, rows), strict=True)))


def _typed(column: Column, values: np.ndarray) -> pd.Series:
    whole = "Int64" if column.nullable else "int64"
    if not isinstance(column, Categorical):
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
