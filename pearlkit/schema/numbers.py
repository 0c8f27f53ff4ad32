"""Numbers as people spell them. A cell's reading depends on no other cell."""

import functools
import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.schema.columns import Numeric
from pearlkit.terminal import note

PLAIN = r"^[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_TWO_READINGS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_LEDGER_NEGATIVE = re.compile(r"^\((.+)\)$|^(.+)-$")  # (5) and 5-
_TO_ASCII = str.maketrans("−－．，０１２３４５６７８９", "--.,0123456789")
# For each decimal mark, a number whose thousands are marked: 1,234,567.8 or India's 12,34,567.8.
_GROUPED = {
    mark: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}([{other}'’ \xa0\u2009\u202f])(\d{{3}}\1|\d\d(?=,)\1)*\d{{3}}"
        rf"([{mark}]\d*)?"
    )
    for mark, other in (".,", ",.")
}


def read_plain(cells: pa.Array) -> np.ndarray:
    """The numbers in a program's notation, such as -1.5e3, and NaN for every other cell."""
    plain = pc.if_else(pc.match_substring_regex(cells, PLAIN), cells, None)
    return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def read_numbers(cells: pa.Array, column: Numeric, separator: str) -> np.ndarray:
    """Each cell's number, or NaN if it is blank, not a finite number, or ambiguous.

    >>> cells = pa.array(["1.5", "1,5", "1,234.5", "1,234", "inf"])
    >>> read_numbers(cells, Numeric("cost", 0, 5000), ",").tolist()
    [1.5, 1.5, 1234.5, nan, nan]
    """
    numbers = read_plain(cells)
    again = np.isnan(numbers) & np.asarray(pc.not_equal(cells, ""))
    if separator == ";" or column.decimal == ",":
        again |= np.asarray(pc.match_substring_regex(cells, _TWO_READINGS))
    numbers[again] = [_read(cell, column, separator) for cell in cells.filter(again).to_pylist()]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def format_numbers(numbers: np.ndarray, column: Numeric) -> pa.Array:
    """The nearest numbers that the column allows, as text.

    >>> format_numbers(np.array([1 / 3, 2.0, 99.0]), Numeric("cost", 0, 50)).to_pylist()
    ['0.33333', '2', '50']
    """
    span = column.max - column.min
    # A float32 in [0, 1] resolves a millionth of the range; further digits would be noise.
    digits = 0 if column.integer or not span else min(6 - math.floor(math.log10(span)), 300)
    rounded = np.round(numbers, digits).clip(float(column.min), float(column.max))
    rounded += 0.0  # Turns -0 into 0.
    return pc.cast(pa.array(rounded.astype(np.int64) if column.integer else rounded), pa.string())


def _read(cell: str, column: Numeric, separator: str) -> float:
    cell = _LEDGER_NEGATIVE.sub(r"-\1\2", cell.translate(_TO_ASCII))
    if re.match(_TWO_READINGS, cell):
        number = _settle(cell, column, separator)
        if math.isnan(number) and column.other is None:
            _explain_once(column.name)
        return number
    for mark, grouped in _GROUPED.items():
        if match := grouped.fullmatch(cell):
            return float(cell.replace(match[1], "").replace(mark, "."))
    cell = cell.replace(",", ".")
    return float(cell) if re.match(PLAIN, cell) else math.nan


def _settle(cell: str, column: Numeric, separator: str) -> float:
    """Choose between 1.234 and 1234 by what is public: the schema and the file's separator."""
    mark = cell[-4]
    fraction, thousands = float(cell.replace(mark, ".")), float(cell.replace(mark, ""))
    if column.decimal:
        return fraction if mark == column.decimal else thousands
    if separator == ";":  # Spreadsheets choose it where the comma is the decimal mark.
        if not column.integer:
            return fraction
        if not fraction.is_integer():
            return thousands
    elif mark == ".":
        return fraction
    elif column.integer:
        return thousands
    elif separator == ",":
        return math.nan
    inside = [number for number in (fraction, thousands) if column.min <= number <= column.max]
    return inside[0] if len(inside) == 1 else math.nan


@functools.cache
def _explain_once(name: str) -> None:
    note(
        f"Column {name!r} has numbers such as 1,000 or 1.000, where the mark may be decimal or may "
        'group thousands. Their rows are set aside. To keep them, add "decimal": "." or '
        '"decimal": "," to that column in the schema.'
    )
