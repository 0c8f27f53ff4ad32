"""Joining the tables of one data set by their keys, by the rules that synthesis has."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.io.tables.batches import Batch
from pearlkit.io.tables.raw import RawTable
from pearlkit.table.cells import Cells, gather
from pearlkit.table.people import key_numbers, number_people, person_keys

_NEARLY_ALL = 0.99  # A real key may have a few flaws.


class Loaded(NamedTuple):
    """A table that has been read, once for all its uses."""

    raw: RawTable
    columns: dict[str, Cells]

    @classmethod
    def of(cls, raw: RawTable) -> "Loaded":
        columns = gather(raw).records()
        rows = len(columns[raw.header[0]])

        def batches(size: int) -> Iterator[Batch]:
            for start in range(0, max(rows, 1), size):
                some = slice(start, start + size)
                cells = {
                    name: own.distinct.take(own.indices[some]) for name, own in columns.items()
                }
                yield Batch(cells, np.ones(min(size, rows - start), bool))

        return cls(dataclasses.replace(raw, batches=batches), columns)

    @property
    def size(self) -> int:
        return len(self.columns[self.raw.header[0]])


class Link(NamedTuple):
    """How a table hangs from an earlier one. The people's has no parent. Its key is the unit."""

    parent: str | None
    key: str
    order: str | None = None


class Joined(NamedTuple):
    owner: np.ndarray  # Each row's row in the parent, or −1 for an orphan.
    person: np.ndarray  # −1 for a row that is nobody's.


def join(
    tables: Mapping[str, Loaded], links: Mapping[str, Link], blank_is_person: bool
) -> dict[str, Joined]:
    """`links` starts with the people's table, in which a repeated unit keeps its first row."""
    (first, (_, unit, _)), *others = links.items()
    person = number_people(tables[first].columns[unit], blank_is_person)
    person = np.where(pd.Index(person).duplicated(), -1, person)
    found = {first: Joined(np.arange(len(person)), person)}
    for name, (parent, key, _) in others:
        own, above = tables[name].columns, tables[parent or first].columns
        keys = [each for each in dict.fromkeys([key, unit]) if each in own and each in above]
        people = np.append(found[parent or first].person, -1)
        theirs, ours = _numbered([above[k] for k in keys], [own[k] for k in keys])
        theirs = np.where(people[:-1] < 0, -1, theirs)
        distinct, firsts = np.unique(theirs, return_index=True)
        owner = np.append(firsts, -1)[np.where(ours < 0, -1, pd.Index(distinct).get_indexer(ours))]
        found[name] = Joined(owner, people[owner])
    return found


def _numbered(above: list[Cells], own: list[Cells]) -> list[np.ndarray]:
    """For each of two tables, a number for each row's keys, and −1 if one of them is blank."""
    numbers = np.zeros(len(above[0]) + len(own[0]), np.int64)
    for pair in zip(above, own, strict=True):
        keys = key_numbers(np.concatenate(list(map(person_keys, pair))))
        parts = map(Cells.spread, pair, np.split(keys, [len(pair[0].distinct)]))
        new = np.concatenate(list(parts))
        numbers = np.where((numbers < 0) | (new < 0), -1, numbers * len(keys) + new)
    return np.split(numbers, [len(above[0])])


def people_table(tables: Mapping[str, Loaded], unit: str) -> str:
    """The one whose unit never repeats. Of several, such as deaths too, that with most people."""
    named = {n: _distinct(own.columns[unit]) for n, own in tables.items() if unit in own.columns}
    if not named:
        raise UserError(f"The unit {unit!r} is not a column of any real table.")
    single = [name for name in named if _is_key(tables[name].columns[unit])]
    if not single:
        raise UserError(
            f"The unit {unit!r} repeats in every real table that has it. Add a table with one row "
            "for each person, or evaluate each table alone."
        )
    return max(single, key=named.__getitem__)


def shared_keys(tables: Mapping[str, Loaded]) -> dict[str, set[str]]:
    """Each table's columns that look like keys: another table's rows name its own by them."""
    found: dict[str, set[str]] = {name: set() for name in tables}
    for (parent, above), (child, own) in itertools.permutations(tables.items(), 2):
        for name in above.columns.keys() & own.columns.keys():
            theirs, ours = above.columns[name], own.columns[name]
            if _is_key(theirs) and not _is_key(ours):
                known = pd.Index(person_keys(ours)).isin(person_keys(theirs))
                if known.mean() > 0.5:
                    found[parent].add(name)
                    found[child].add(name)
    return found


def _distinct(cells: Cells) -> int:
    return int(key_numbers(person_keys(cells)).max(initial=-1)) + 1


def _is_key(cells: Cells) -> bool:
    return _distinct(cells) >= _NEARLY_ALL * cells.counts[person_keys(cells) != ""].sum()
