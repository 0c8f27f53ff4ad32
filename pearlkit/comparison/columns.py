"""The columns of several tables, pooled and typed together, blind to the table that a row is in."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.errors import UserError, listed
from pearlkit.io.tables import Table
from pearlkit.io.values import MALFORMED
from pearlkit.schema import Numeric
from pearlkit.schema.cells import loose_key, quantities
from pearlkit.schema.dates import read_date, spell_dates
from pearlkit.schema.kinds import NUMBERS, Kind, kinds_of
from pearlkit.schema.names import names_a_code
from pearlkit.schema.notation import Conventions, decimal_mark, plain_marks
from pearlkit.terminal import note, track


@dataclasses.dataclass(frozen=True)
class Column:
    """Each of N cells is a number or a word. A blank is the word ""."""

    name: str
    numbers: np.ndarray  # NaN for a word. Dates are in seconds.
    codes: np.ndarray  # Indices into `words`, and −1 for a number.
    words: np.ndarray  # From the commonest down.
    dated: bool = False

    def take(self, rows: np.ndarray) -> "Column":
        return dataclasses.replace(self, numbers=self.numbers[rows], codes=self.codes[rows])

    def spell(self, number: float) -> str:
        if self.dated:
            return spell_dates(np.array([number]), "%Y-%m-%d")[0].as_py()
        return f"{number:,.0f}" if 1e3 <= abs(number) < 1e12 else f"{number:.4g}"

    def cell(self, row: int) -> str:
        code = self.codes[row]
        return self.spell(self.numbers[row]) if code < 0 else self.words[code]


class Pooled(NamedTuple):
    columns: list[Column]
    sources: np.ndarray  # (N,) The table of each row.
    people: np.ndarray | None  # (N,) With a unit, a number for each row's person.
    left_out: list[Column]  # The unit, identifiers and free text, which differ by their nature.


class _Cells(NamedTuple):
    """One table's column."""

    distinct: pa.Array
    indices: np.ndarray
    kinds: np.ndarray  # Of the distinct cells.
    counts: np.ndarray  # Of all cells, by kind.


def pool(tables: Mapping[str, Table], unit: str | None, conventions: Conventions) -> Pooled:
    """The tables are named by their keys. Their columns may stand in any order."""
    _check_headers(tables, unit)
    read = [_read(name, table) for name, table in tables.items()]
    notations = [
        (table.separator, {mark for each in own.values() for mark in plain_marks(each.counts)})
        for table, own in zip(tables.values(), read, strict=True)
    ]
    columns, left_out, people = [], [], None
    for name in track(read[0], "Typing columns"):
        parts = [own[name] for own in read]
        if name == unit:
            left_out.append(_typed(name, parts, [np.full(len(p.distinct), np.nan) for p in parts]))
            people = _people(left_out[-1])
            continue
        counts = np.sum([part.counts for part in parts], axis=0)
        numbers = [
            _numbers(name, part, counts, *notation, conventions)
            for part, notation in zip(parts, notations, strict=True)
        ]
        column = dataclasses.replace(_typed(name, parts, numbers), dated=_is_dated(counts))
        if _is_identifier(column, parts):
            left_out.append(column)
        else:
            columns.append(column)
    if not columns:
        raise UserError("Every column holds identifiers or free text, so nothing can be compared.")
    sizes = [len(next(iter(own.values())).indices) for own in read]
    return Pooled(columns, np.repeat(np.arange(len(sizes)), sizes), people, left_out)


def _check_headers(tables: Mapping[str, Table], unit: str | None) -> None:
    names = dict.fromkeys(name for table in tables.values() for name in table.header)
    lacks = [
        f"{source} lacks {listed(missing, most=50)}"
        for source, table in tables.items()
        if (missing := [name for name in names if name not in table.header])
    ]
    if lacks:
        raise UserError(f"The columns differ: {'; '.join(lacks)}. Rename or remove those.")
    if unit is not None and unit not in names:
        raise UserError(f"The unit {unit!r} is not a column. There are {listed(names)}.")


def _read(source: str, table: Table) -> dict[str, _Cells]:
    batches, malformed = [], 0
    for arrays in track(table.arrays(8192, keep_blank=len(table.header) == 1), "Reading rows"):
        whole = pc.not_equal(arrays[0], MALFORMED)
        malformed += whole.false_count
        batches.append([cells.filter(whole).dictionary_encode() for cells in arrays])
    if malformed:
        note(f"{malformed:,} rows of {source} have the wrong number of fields, and are left out.")
    if sum(len(batch[0]) for batch in batches) < 2:
        raise UserError(f"{source} has fewer than two rows, so it cannot be compared.")
    columns = {}
    for name, chunks in zip(table.header, zip(*batches, strict=True), strict=True):
        cells = pa.chunked_array(chunks).unify_dictionaries().combine_chunks()
        kinds, indices = kinds_of(cells.dictionary), cells.indices.to_numpy()
        counts = np.bincount(kinds[indices], minlength=len(Kind))
        columns[name] = _Cells(cells.dictionary, indices, kinds, counts)
    return columns


def _is_dated(counts: np.ndarray) -> bool:
    return bool(counts[Kind.DATE] > counts[[*NUMBERS, Kind.CODE]].sum())


def _numbers(
    name: str, part: _Cells, counts: np.ndarray, separator: str, marks: set[str], given: Conventions
) -> np.ndarray:
    """For each distinct cell. `counts` are pooled, and the notation is this table's own."""
    if _is_dated(counts):
        orders = (bool(given.day_first), not given.day_first)  # A tie goes to the first.
        readings = [_seconds(part.distinct.to_pylist(), first) for first in orders]
        known = [np.isfinite(each).sum() for each in readings]
        tied = known[0] == known[1] and not np.array_equal(readings[0], readings[1], equal_nan=True)
        if tied and given.day_first is None:
            raise UserError(
                f"Column {name!r} has dates such as 01/02/2024, and none shows whether the day "
                "comes first. Say --dates day-first or month-first."
            )
        return readings[int(np.argmax(known))]
    if counts[[Kind.CODE, Kind.PROSE]].sum() >= 0.005 * counts[NUMBERS].sum():
        return np.full(len(part.distinct), np.nan)
    settled = None if plain_marks(part.counts) else given.decimal
    mark = settled or decimal_mark(name, part.counts, marks, separator)
    style = Numeric(name, -1e300, 1e300, decimal=mark, pattern="$#" if counts[Kind.AMOUNT] else "#")
    return quantities(part.distinct, style, separator)


def _seconds(cells: list[str], day_first: bool) -> np.ndarray:
    return np.array([date.seconds if (date := read_date(c, day_first)) else np.nan for c in cells])


def _typed(name: str, parts: Sequence[_Cells], numbers: Sequence[np.ndarray]) -> Column:
    starts = np.cumsum([0, *(len(part.distinct) for part in parts)])
    rows = np.concatenate([part.indices + at for part, at in zip(parts, starts, strict=False)])
    values, cells = np.concatenate(numbers), pa.concat_arrays([part.distinct for part in parts])
    keys = np.full(len(values), None)
    keys[np.isnan(values)] = list(map(loose_key, cells.filter(np.isnan(values)).to_pylist()))
    codes, words = pd.factorize(keys, sort=True)  # Sorted, so that the first table sets no order.
    codes = codes[rows]
    order = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(words)), kind="stable")
    return Column(name, values[rows], np.append(np.argsort(order), -1)[codes], words[order])


def _people(column: Column) -> np.ndarray:
    """A row with a blank unit is a person of its own."""
    blank = (column.words == "")[column.codes]
    return np.where(blank, len(column.words) + np.arange(len(blank)), column.codes)


def _is_identifier(column: Column, parts: Sequence[_Cells]) -> bool:
    filled = sum(len(part.indices) - part.counts[Kind.BLANK] for part in parts)
    unique = sum(len(part.distinct) for part in parts) > max(0.9 * filled, 20)
    return unique and (np.isnan(column.numbers).all() or names_a_code(column.name))
