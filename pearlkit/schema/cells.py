"""Reads one column's cells against its description, each cell on its own."""

import dataclasses
import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pearl.tables.bins import label_values
from pearlkit.errors import UserError
from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.dates import is_day_first, read_date
from pearlkit.schema.kinds import SYMBOLS
from pearlkit.schema.numbers import read_numbers


class Cells(NamedTuple):
    values: np.ndarray  # Indices into the levels, or numbers inside the bounds and labels' values.
    unreadable: np.ndarray
    clipped: np.ndarray


def read_cells(cells: pa.Array, column: Column, separator: str) -> Cells:
    """What each trimmed cell stands for. `separator` is that of the file which they came from."""
    distinct = cells if pa.types.is_dictionary(cells.type) else cells.dictionary_encode()
    spellings, nothing = distinct.dictionary, np.zeros(len(distinct.dictionary), bool)
    if isinstance(column, Categorical):
        codes = _codes(spellings, column)
        read = Cells(codes, codes < 0, nothing)
    elif isinstance(column, Numeric):
        read = _numbers(spellings, column, separator)
    else:
        read = Cells(nothing.astype(np.int8), nothing, nothing)
    return Cells(*(each[distinct.indices.to_numpy()] for each in read))


def check_other(column: Column) -> None:
    if isinstance(column, Numeric) and column.other is not None:
        strict = dataclasses.replace(column, other=None)
        if _numbers(pa.array([column.other]), strict, ",").unreadable[0]:
            raise UserError(
                f'Column {column.name!r} has {column.other!r} as "other". Name a number or a date, '
                'one of its "words", or the blank if it is "nullable".'
            )


def quantities(cells: pa.Array, column: Numeric, separator: str) -> np.ndarray:
    """Each cell's number, or its date in the column's steps, or NaN. The bounds play no part."""
    if column.date:
        dates = (read_date(cell, is_day_first(column.date)) for cell in cells.to_pylist())
        return np.array([date.seconds if date else np.nan for date in dates]) // column.step
    return read_numbers(
        cells if column.pattern == "#" else without_symbols(cells), column, separator
    )


def without_symbols(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, rf"[\s\x{{a0}}]*[{SYMBOLS}]\s*", "")


def nearest(numbers: np.ndarray, column: Numeric) -> np.ndarray:
    inside = numbers.clip(float(column.min), float(column.max))
    return np.round(inside) if column.integer else inside


def category_key(cell: str) -> str:
    """One spelling of a category whichever program saved it: 39.0 is 39, and spaces are plain."""
    cell = unicodedata.normalize("NFC", " ".join(cell.split()))
    if match := re.fullmatch(r"(-?\d+)[.,](\d+)", cell):
        # Three zeros could mark thousands.
        return match[1] if match[2] in ("0", "00") else f"{match[1]}.{match[2]}"
    return cell


def _numbers(cells: pa.Array, column: Numeric, separator: str) -> Cells:
    numbers = quantities(cells, column, separator)
    values, absent = nearest(numbers, column), np.isnan(numbers)
    clipped = ~absent & (values != numbers)
    labels = pc.index_in(cells, pa.array(column.labels, cells.type)).fill_null(-1).to_numpy()
    values[labels >= 0] = label_values(labels[labels >= 0])
    unreadable = absent & (labels < 0)
    if column.other is not None and unreadable.any():
        other = pa.array([column.other], cells.type)
        values[unreadable] = _numbers(other, dataclasses.replace(column, other=None), ",").values[0]
        unreadable[:] = False
    return Cells(values, unreadable, clipped & (labels < 0))


def _codes(cells: pa.Array, column: Categorical) -> np.ndarray:
    """Each cell's index into the column's levels, or -1."""
    exact = {level.strip(): code for code, level in enumerate(column.levels)}
    spellings = cells.to_pylist()
    other = -1 if column.other is None else exact[column.other.strip()]
    loose = {} if exact.keys() >= set(spellings) else _loose_codes(column)
    codes = [
        exact[cell] if cell in exact else loose.get(loose_key(cell), other) for cell in spellings
    ]
    return np.array(codes, np.int32)


def _loose_codes(column: Categorical) -> dict[str, int]:
    keys = [loose_key(level) for level in column.levels]
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if counts[key] == 1}


def loose_key(cell: str) -> str:
    """TRUE is true as well."""
    key = category_key(cell)
    return key.lower() if key.lower() in ("true", "false") else key
