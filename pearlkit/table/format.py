"""A table as text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.table.columns import SERIALS, Column, Numeric
from pearlkit.table.dates import DAY, ISO_DAY, ISO_SECOND, has_year, spell_dates
from pearlkit.table.durations import spell_durations
from pearlkit.table.table import Table, Values
from pearlkit.table.zones import spell_in_zone


def text_frame(table: Table) -> pd.DataFrame:
    """The rows as `str` cells.

    >>> age = Numeric("age", 0, 99, integer=True, nullable=True)
    >>> text_frame(Table.of([Values.of(age, [-1, 0], [41, np.nan])])).age.tolist()
    ['41', '']
    """
    return pa.table({name: spell(values) for name, values in table.columns.items()}).to_pandas()


def spell(values: Values) -> pa.Array:
    """An unknown cell is blank. An identifier's number makes up a new one."""
    categories = pa.array([*values.column.categories, ""], pa.string())
    cells = categories.take(values.codes % len(categories))
    if not (known := values.is_number).any():
        return cells
    return pc.if_else(
        known, spell_numbers(np.where(known, values.numbers, 0), values.column), cells
    )


def spell_numbers(numbers: np.ndarray, column: Column) -> pa.Array:
    numbers = numbers + 0.0  # Turns −0 into 0.
    if not isinstance(column, Numeric):
        tags, serials = (
            pa.array(n).cast(pa.string()) for n in divmod(numbers.astype(np.int64), SERIALS)
        )
        return pc.binary_join_element_wise("SYN", tags, pc.utf8_lpad(serials, 7, "0"), "-")
    if column.date and column.zone:
        return spell_in_zone(numbers * column.step, column.date, column.zone)
    if column.date:
        return spell_dates(numbers * column.step, column.date)
    if column.duration:
        return spell_durations(numbers)
    cells = pa.array(numbers.astype(np.int64) if column.integer else numbers).cast(pa.string())
    before, after = column.pattern.split("#")
    return pc.binary_join_element_wise(before, cells, after, "") if before or after else cells


def shown(number: float, column: Column, exactly: bool = False) -> str:
    """One number for a reader, in a few digits unless `exactly`.

    >>> [shown(number, Numeric("x", 0, 1)) for number in (1 / 3, 1984, 123456.7)]
    ['0.3333', '1984', '123,457']
    """
    if isinstance(column, Numeric) and column.date:
        seconds = np.array([number * column.step])
        spelling = ISO_SECOND if exactly and seconds[0] % DAY else ISO_DAY
        return spell_dates(seconds, spelling if has_year(column.date) else "%H:%M:%S")[0].as_py()
    if isinstance(column, Numeric) and column.duration:
        return spell_durations(np.array([number]))[0].as_py()
    if exactly:
        return f"{number + 0.0:.15g}"
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number + 0.0:.4g}"


def shown_cell(values: Values, row: int) -> str:
    if np.isnan(values.numbers[row]):
        return (*values.column.categories, "")[values.codes[row]]
    return shown(values.numbers[row], values.column)
