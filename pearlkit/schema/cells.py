"""Reads one column's cells against its description, each cell on its own."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.numbers import read_numbers, read_plain
from pearlkit.schema.schema import Schema, match_header


class Cells(NamedTuple):
    values: np.ndarray  # Indices into the levels, or numbers inside the bounds with NaN for blank.
    unreadable: np.ndarray
    clipped: np.ndarray


def read_cells(series: pd.Series, column: Column, separator: str) -> Cells:
    """What each cell stands for. `separator` is that of the file which the cells came from."""
    cells = pc.utf8_trim_whitespace(_text(series))
    if isinstance(column, Categorical):
        codes = _codes(cells, column)
        return Cells(codes, codes < 0, np.zeros(len(codes), bool))
    numbers = read_numbers(cells, column, separator)
    allowed, absent = _nearest(numbers, column), np.isnan(numbers)
    return Cells(allowed, absent & ~_allowed_blank(cells, column), ~absent & (allowed != numbers))


def count_invalid(schema: Schema, frame: pd.DataFrame) -> int:
    """The number of cells outside the schema. It checks output, so it forgives no spelling."""
    columns = match_header(schema, list(frame.columns)).columns
    return sum(int((~_is_valid(_text(frame[column.name]), column)).sum()) for column in columns)


def _is_valid(cells: pa.Array, column: Column) -> np.ndarray:
    if isinstance(column, Categorical):
        return np.asarray(pc.is_in(cells, pa.array(column.levels)))
    numbers = read_plain(cells)
    return (_nearest(numbers, column) == numbers) | _allowed_blank(cells, column)


def _text(series: pd.Series) -> pa.Array:
    cells = pa.array(series.astype("string"), pa.large_string()).fill_null("")
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def _nearest(numbers: np.ndarray, column: Numeric) -> np.ndarray:
    inside = numbers.clip(float(column.min), float(column.max))
    return np.round(inside) if column.integer else inside


def _allowed_blank(cells: pa.Array, column: Numeric) -> np.ndarray:
    return np.asarray(pc.equal(cells, "")) & column.nullable


def _codes(cells: pa.Array, column: Categorical) -> np.ndarray:
    """Each cell's index into the column's levels, or -1."""
    exact = {level.strip(): code for code, level in enumerate(column.levels)}
    distinct = cells.dictionary_encode()
    spellings = distinct.dictionary.to_pylist()
    loose = {} if exact.keys() >= set(spellings) else _loose_codes(column)
    codes = [exact[cell] if cell in exact else loose.get(_loose(cell), -1) for cell in spellings]
    return np.array(codes, np.int32)[distinct.indices.to_numpy()]


def _loose_codes(column: Categorical) -> dict[str, int]:
    keys = [_loose(level) for level in column.levels]
    counts = Counter(keys)
    return {key: code for code, key in enumerate(keys) if counts[key] == 1}


def _loose(cell: str) -> str:
    """What is left of a category whichever program saved it: 39.0 is 39, and TRUE is true."""
    cell = unicodedata.normalize("NFC", " ".join(cell.split()))
    if cell.lower() in ("true", "false"):
        return cell.lower()
    if match := re.fullmatch(r"(-?\d+)[.,](\d+)", cell):
        # Three zeros could mark thousands.
        return match[1] if match[2] in ("0", "00") else f"{match[1]}.{match[2]}"
    return cell
