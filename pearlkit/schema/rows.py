"""Rows of text as one array for each column, and back."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.io.tables import MALFORMED
from pearlkit.schema.cells import read_cells
from pearlkit.schema.columns import Categorical, Column
from pearlkit.schema.schema import Schema, match_header

# In the schema's order: indices into a column's `levels`, or numbers with NaN for a blank.
Rows = list[np.ndarray]

_WRONG_WIDTH = "(wrong number of fields)"


class Parsed(NamedTuple):
    """The rows that were kept. The counts are exact, so they are for the operator alone."""

    rows: Rows
    clipped: Counter[str]  # By column, the kept cells that were moved to an allowed number.
    set_aside: Counter[str]  # By column, the cells that cost their row.


def read_rows(schema: Schema, frame: pd.DataFrame) -> Parsed:
    """Read each row on its own. Clip its numbers; set it aside if a cell cannot be read."""
    match_header(schema, list(frame.columns))
    separator = frame.attrs.get("separator", ",")
    cells = {c.name: read_cells(frame[c.name], c, separator) for c in schema.columns}
    malformed = frame.iloc[:, 0].isin([MALFORMED]).to_numpy()
    keep = ~np.any([each.unreadable for each in cells.values()], axis=0)
    clipped = {name: int(each.clipped[keep].sum()) for name, each in cells.items()}
    set_aside = {name: int(each.unreadable[~malformed].sum()) for name, each in cells.items()}
    set_aside[_WRONG_WIDTH] = int(malformed.sum())
    rows = [each.values[keep] for each in cells.values()]
    return Parsed(rows, +Counter(clipped), +Counter(set_aside))  # + drops the zeros.


def joined(blocks: Iterable[Rows]) -> Rows:
    return list(map(np.concatenate, zip(*blocks, strict=True)))


def write_rows(schema: Schema, rows: Rows) -> pd.DataFrame:
    """The rows as `str` cells.

    >>> from pearlkit.schema import Numeric
    >>> schema = Schema((Numeric("age", 0, 99, integer=True, nullable=True),))
    >>> write_rows(schema, [np.array([41.0, np.nan])]).age.tolist()
    ['41', '']
    """
    return pa.table(list(map(_spelled, schema.columns, rows)), names=schema.names).to_pandas()


def _spelled(column: Column, values: np.ndarray) -> pa.Array:
    if isinstance(column, Categorical):
        return pa.array(column.levels).take(values)
    blank = np.isnan(values)
    numbers = np.nan_to_num(values).astype(np.int64) if column.integer else values + 0.0
    return pc.cast(pa.array(numbers, mask=blank), pa.string()).fill_null("")
