"""Several tables as one, typed together and blind to the table that a row is in."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.io.tables.raw import RawTable
from pearlkit.table.cells import Cells, gather
from pearlkit.table.columns import Categorical, Numeric
from pearlkit.table.exact import typed
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People, key_numbers, person_keys, tell_of_blanks, with_blanks
from pearlkit.table.repeats import check_no_one_repeats
from pearlkit.table.table import Table, joined


class NothingToCompare(UserError):
    """A table has too few rows, or no column of values."""


class Pooled(NamedTuple):
    table: Table
    sources: np.ndarray  # (N,) The table of each row.
    places: np.ndarray  # (N,) Where it stands among that table's records, from 0.
    # The unit, identifiers and free text, which differ by their nature. Equal cells have equal
    # numbers, and a blank has −1.
    left_out: dict[str, np.ndarray]


def pool(
    raws: Mapping[str, RawTable],
    people: People,
    conventions: Conventions,
    made_up: Collection[str] = (),
    needed: Collection[str] = (),
    ignored: Collection[str] = (),
) -> Pooled:
    """The tables are named by their keys. Their columns may stand in any order.

    Args:
        made_up: The synthetic tables. They may lack the unit, and each row without one is a person.
        needed: Columns that are never left out.
        ignored: Columns, other than the unit, that are not compared and that a table may lack.
    """
    first = next(iter(raws.values())).header
    raws = {source: raw.respelled(first) for source, raw in raws.items()}
    names, unit = _shared_header(raws, people.unit, made_up, ignored), people.unit
    read = [_records(source, raw, names) for source, raw in raws.items()]
    for columns in read if people.is_unsaid else ():
        check_no_one_repeats(columns)
    names = [name for name in names if name not in ignored]
    read = [{name: own[name] for name in names} for own in read]
    table = joined(typed(read, conventions, unit, needed))
    compared = [c.name for c in table.schema.columns if isinstance(c, Categorical | Numeric)]
    if not compared:
        raise NothingToCompare(
            "Every column holds identifiers or free text, so nothing can be compared."
        )
    left_out = {n: _numbered([own[n] for own in read]) for n in names if n not in compared}
    sizes = [len(own[names[0]]) for own in read]
    sources = np.repeat(np.arange(len(sizes)), sizes)
    places = np.concatenate([np.arange(size) for size in sizes])
    if unit is None:
        return Pooled(table.select(compared), sources, places, left_out)
    alone = np.array([people.blank_is_person or source in made_up for source in raws])[sources]
    person = with_blanks(left_out[unit], alone)
    tell_of_blanks(unit, person)
    kept = person >= 0
    if np.bincount(sources[kept], minlength=len(sizes)).min() < 2:
        raise NothingToCompare(f"A table has fewer than two rows whose {unit!r} is not blank.")
    table = dataclasses.replace(table.select(compared), person=person).take(kept)
    return Pooled(table, sources[kept], places[kept], {n: v[kept] for n, v in left_out.items()})


def _shared_header(
    raws: Mapping[str, RawTable],
    unit: str | None,
    made_up: Collection[str],
    ignored: Collection[str],
) -> list[str]:
    names = list(dict.fromkeys(name for raw in raws.values() for name in raw.header))
    lacks = []
    for source, raw in raws.items():
        held = {*raw.header, unit} if source in made_up else set(raw.header)
        missing = [name for name in names if name not in held and name not in ignored]
        # Records that name their own columns leave out those that are blank.
        if missing and not all(each.keyed for each in raws.values()):
            lacks.append(f"{source} lacks {listed(missing, most=50)}")
    if lacks:
        raise UserError(f"The columns differ: {'; '.join(lacks)}. Rename or remove those.")
    if unit is not None and unit not in names:
        raise UserError(f"The unit {unit!r} is not a column. There are {listed(names)}.")
    return names


def _records(source: str, raw: RawTable, names: list[str]) -> dict[str, Cells]:
    columns = gather(raw).records()
    if (size := len(columns[raw.header[0]])) < 2:
        raise UserError(f"{source} has fewer than two rows, so it cannot be compared.")
    blank = Cells.blank(size)
    return {name: columns.get(name, blank) for name in names}


def _numbered(sources: list[Cells]) -> np.ndarray:
    keys = list(map(person_keys, sources))
    numbers = np.split(key_numbers(np.concatenate(keys)), np.cumsum(list(map(len, keys)))[:-1])
    return np.concatenate(list(map(Cells.spread, sources, numbers)))
