"""Rows of text as one array for each column, and back."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearl.tables.bins import label_indices
from pearlkit.io.values import MALFORMED
from pearlkit.schema.cells import read_cells
from pearlkit.schema.columns import Categorical, Column, Identifier, Numeric
from pearlkit.schema.dates import spell_dates
from pearlkit.schema.numbers import PLAIN
from pearlkit.schema.schema import Schema, match_header

# In the schema's order: indices into a column's `levels`, or numbers. Among numbers, NaN is the
# column's first label, which is the blank if it has one, and `label_values` gives the others.
Rows = list[np.ndarray]

WRONG_WIDTH = "(wrong number of fields)"


class Parsed(NamedTuple):
    """The rows that were kept. The counts are exact, so they are for the operator alone."""

    rows: Rows
    kept: np.ndarray
    clipped: Counter[str]  # By column, the kept cells that were moved to an allowed number.
    set_aside: Counter[str]  # By column, the cells that cost their row.


def read_rows(schema: Schema, frame: pd.DataFrame) -> Parsed:
    match_header(schema, list(frame.columns))
    arrays = {str(name): _text(cells) for name, cells in frame.items()}
    return read_arrays(schema, arrays, frame.attrs.get("separator", ","))


def read_arrays(schema: Schema, arrays: Mapping[str, pa.Array], separator: str) -> Parsed:
    """Read each row on its own. Clip its numbers; set it aside if a cell cannot be read."""
    cells = {c.name: read_cells(arrays[c.name], c, separator) for c in schema.columns}
    malformed = np.asarray(pc.equal(next(iter(arrays.values())), MALFORMED))
    kept = ~np.any([malformed, *(each.unreadable for each in cells.values())], axis=0)
    clipped = {name: int(each.clipped[kept].sum()) for name, each in cells.items()}
    set_aside = {name: int(each.unreadable[~malformed].sum()) for name, each in cells.items()}
    set_aside[WRONG_WIDTH] = int(malformed.sum())
    rows = [each.values[kept] for each in cells.values()]
    return Parsed(rows, kept, +Counter(clipped), +Counter(set_aside))  # + drops the zeros.


def count_invalid(schema: Schema, frame: pd.DataFrame) -> int:
    """The number of cells outside the schema. It checks output, so it forgives no odd spelling."""
    invalid = 0
    for column in match_header(schema, list(frame.columns)).columns:
        if isinstance(column, Categorical | Numeric):
            cells = _text(frame[column.name], trim=False)
            read = read_cells(cells, column, ",")
            again = spell_column(column, np.where(read.unreadable, 0, read.values))
            same = np.asarray(pc.equal(again, cells))
            if isinstance(column, Numeric):  # 1.50 is as good as 1.5.
                same = same | np.asarray(pc.match_substring_regex(cells, PLAIN))
            invalid += int((read.unreadable | read.clipped | ~same).sum())
    return invalid


def joined(blocks: Iterable[Rows]) -> Rows:
    return list(map(np.concatenate, zip(*blocks, strict=True)))


def write_rows(schema: Schema, rows: Rows) -> pd.DataFrame:
    """The rows as `str` cells.

    >>> schema = Schema((Numeric("age", 0, 99, integer=True, nullable=True),))
    >>> write_rows(schema, [np.array([41.0, np.nan])]).age.tolist()
    ['41', '']
    """
    return pa.table(list(map(spell_column, schema.columns, rows)), names=schema.names).to_pandas()


def spell_column(column: Column, values: np.ndarray) -> pa.Array:
    if isinstance(column, Categorical):
        return pa.array(column.levels).take(values)
    if isinstance(column, Identifier):
        digits = pc.utf8_lpad(pa.array(values).cast(pa.string()), 7, "0")
        return pc.binary_join_element_wise("SYN-", digits, "")
    if not isinstance(column, Numeric):
        return pa.repeat("", len(values))
    labels = label_indices(values)
    numbers = np.where(labels < 0, values, 0) + 0.0  # Turns −0 into 0.
    if column.date:
        cells = spell_dates(numbers * column.step, column.date)
    else:
        cells = pa.array(numbers.astype(np.int64) if column.integer else numbers).cast(pa.string())
    if column.pattern != "#":
        before, after = column.pattern.split("#")
        cells = pc.binary_join_element_wise(before, cells, after, "")
    if (labels < 0).all():
        return cells
    return pc.if_else(labels < 0, cells, pa.array(column.labels or [""]).take(labels.clip(0)))


def _text(series: pd.Series, trim: bool = True) -> pa.Array:
    cells = pa.chunked_array(pa.array(series.astype("string"), pa.large_string()))
    cells = cells.combine_chunks().fill_null("")
    return pc.utf8_trim_whitespace(cells) if trim else cells
