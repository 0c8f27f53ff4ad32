"""What a sampled column needs before it is written."""

import dataclasses
import zlib

import numpy as np

from pearlkit.table import Identifier, Numeric, Table, Values
from pearlkit.table.columns import SERIALS, TAGS


def rounded(values: Values) -> Values:
    """To the digits that the column has, and to its `multiple`.

    >>> minutes = Numeric("wait", 0, 600, integer=True, multiple=60)
    >>> rounded(Values.of(minutes, numbers=[59.9, 60, 659])).numbers.tolist()
    [0.0, 60.0, 600.0]
    """
    column, numbers = values.column, values.numbers
    if not isinstance(column, Numeric) or not column.spacing:
        return values
    if column.integer:  # Down, since a bin of whole numbers reaches up to the next one.
        numbers = np.floor(numbers / column.multiple) * column.multiple
    else:
        with np.errstate(over="ignore"):
            near = np.round(numbers / column.spacing) * column.spacing
            numbers = np.where(abs(numbers) < 2**53, np.round(near, column.digits or 0), numbers)
    return dataclasses.replace(values, numbers=numbers.clip(column.min, column.max))


def first_identifier(noised: np.ndarray, rng: np.random.Generator) -> int:
    """Where a sample's identifiers start, so that those of two samples never join.

    It also follows from some `noised` answers, since two releases may be sampled with one seed.
    """
    return SERIALS * TAGS[(zlib.crc32(noised.tobytes()) + int(rng.integers(2**32))) % len(TAGS)]


def with_people(block: Table, unit: str, before: int) -> tuple[Table, int]:
    """With an identifier for each of its people, and the last of those."""
    numbers = before + 1.0 + np.unique(np.asarray(block.person), return_inverse=True)[1]
    return block.replaced(Values.of(block[unit].column, numbers=numbers)), int(numbers.max())


def numbered(block: Table, before: int, rng: np.random.Generator) -> Table:
    """With identifiers that go on from those of the rows `before`, and their share of blanks."""

    def made_up(column: Identifier) -> Values:
        numbers = before + 1.0 + np.arange(len(block))
        if column.blank:
            numbers[rng.random(len(block)) < column.blank] = np.nan
        return Values.of(column, numbers=numbers)

    return block.replaced(*(made_up(c) for c in block.schema.columns if isinstance(c, Identifier)))
