"""Private tables of histories, as one batch for the curator, and the views of it that are asked.

Each view rewrites every person's rows, in all tables, on their own and by that person's own coins.
"""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

import pearl
from pearl.histories.frame import one_each
from pearl.histories.lengths import Lengths, classes_of
from pearl.histories.measuring import Rows
from pearlkit.synthesis.linked.history import Parent, Shape
from pearlkit.synthesis.linked.joining import with_owners
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.arrays import to_arrays
from pearlkit.synthesis.tables.private import Batch, PrivateTable
from pearlkit.table import Categorical, Numeric, Schema, Table, Values
from pearlkit.table.amounts import amounts_of, named_numbers

_PIECE = 100_000  # Rows.
Counted = Mapping[int, tuple[Numeric, Lengths]]  # By a table's index: its column in its parent.


class Linked(NamedTuple):
    """One table's rows. Each has an owner.

    Attributes:
        table: With one batch.
        owner: Each row's, as a row of the parent, or else as its person.
        person: Each row's, as a number from 0 up.
    """

    table: PrivateTable
    owner: np.ndarray
    person: np.ndarray


@dataclasses.dataclass(frozen=True)
class PrivateLinked:
    roles: Sequence[Role]
    tables: Sequence[Linked]
    people: int  # Exact, so only views read it.

    @property
    def needs_threshold(self) -> bool:
        return True  # The gaps between rows are never declared.

    def batches(self) -> Iterator["PrivateLinked"]:
        """A person may have any number of rows here, so only the views below are ever asked."""
        return iter([self])

    def zeros(self, batch: "PrivateLinked") -> np.ndarray:
        return np.zeros((batch.people, 1), np.int8)

    def length_classes(self, curator: pearl.Curator, index: int) -> pearl.Curator:
        """For one owner of each person, the class of its number of rows in that table."""

        def classes(data: PrivateLinked) -> np.ndarray:
            lengths, parent = data._lengths(index), data.roles[index].parent
            some = slice(None) if parent is None else _one_each(data.tables[parent].person)
            return classes_of(lengths[some])[:, None]

        return curator.view(classes)

    def one_row(self, curator: pearl.Curator, index: int, counted: Counted) -> pearl.Curator:
        """A random row of each person who has any in that table, as a `Batch`."""
        return curator.view(
            lambda data: data._rows(index, _one_each(data.tables[index].person), counted), keep=True
        )

    def histories(
        self,
        curator: pearl.Curator,
        index: int,
        shape: Shape,
        parent: Parent | None,
        counted: Counted,
        share: float,
    ) -> pearl.Curator:
        """All rows of each person, with that probability, as `Histories`."""
        return curator.view(
            lambda data: data._histories(index, shape, parent, counted, share), keep=True
        )

    def analysed(
        self, curator: pearl.Curator, places: dict[str, int], schemas: Sequence[Schema]
    ) -> pearl.Curator:
        """Rows with those columns, their own or their owners', as tables of whole people."""

        def tables(data: PrivateLinked) -> list[Table]:
            def column(index: int, name: str) -> Values:
                table = data.tables[index].table
                return table.column(table.kept[0], schemas[index][name])

            table = with_owners(self.roles, places, [own.owner for own in data.tables], column)
            order = np.argsort(person := np.asarray(table.person), kind="stable")
            cuts = np.searchsorted(person[order], person[order[_PIECE::_PIECE]])
            return list(map(table.take, np.split(order, cuts)))

        return curator.view(tables, keep=True)

    def with_needed(self, names: Sequence[str]) -> "PrivateLinked":
        tables = []
        for own in self.tables:
            held = names if len(self.tables) == 1 else {*names} & {*own.table.public_names}
            tables.append(own._replace(table=own.table.with_needed(sorted(held))))
        return dataclasses.replace(self, tables=tables)

    def _lengths(self, index: int) -> np.ndarray:
        parent = self.roles[index].parent
        owners = self.people if parent is None else len(self.tables[parent].owner)
        return np.bincount(self.tables[index].owner, minlength=owners)

    def _rows(self, index: int, rows: np.ndarray, counted: Counted) -> Batch:
        """With a further column for each table that this one owns."""
        batch = self.tables[index].table.kept[0].take(rows)
        more = [
            Values.of(column, numbers=lengths.classes(self._lengths(child)[rows]))
            for child, (column, lengths) in counted.items()
            if self.roles[child].parent == index
        ]
        # A record's private key may have such a column's name, and must not stand in for it.
        added = {values.name for values in more}
        undeclared = {name: own for name, own in batch.undeclared.items() if name not in added}
        return Batch(batch.declared.replaced(*more), undeclared, batch.keys)

    def _typed(self, index: int, rows: np.ndarray, schema: Schema, counted: Counted) -> Table:
        return self.tables[index].table.typed(self._rows(index, rows, counted), schema)

    def _histories(
        self, index: int, shape: Shape, parent: Parent | None, counted: Counted, share: float
    ) -> "Histories":
        rng, (_, owner, person) = np.random.default_rng(), self.tables[index]
        rows = np.flatnonzero((rng.random(self.people) < share)[person])
        table = self._typed(index, rows, shape.domain.schema, counted)
        order = shape.role.order
        places = _places(table[order]) if order else rng.spawn(1)[0].random(len(rows))
        # The sort is stable, so ties keep the order of the file. A row with no place is left out.
        kept = np.lexsort((places, owner[rows]))
        kept = kept[~np.isnan(places[kept])]
        table, rows = table.take(kept), rows[kept]
        owners, first, lengths = np.unique(owner[rows], return_index=True, return_counts=True)
        above = None
        if parent is not None and shape.role.parent is not None:
            above = self._typed(shape.role.parent, owners, parent.layout.schema, counted)
        people = np.unique(person[rows[first]], return_inverse=True)[1]
        return Histories(
            table, to_arrays(shape.domain.layout.encode(table)), above, lengths, people
        )


class Histories(NamedTuple):
    """Some people's rows in one table, in their order, owner after owner."""

    table: Table
    arrays: list[np.ndarray]  # Of its modelled columns.
    above: Table | None  # The owners' own rows.
    lengths: np.ndarray
    person: np.ndarray  # Of each owner.

    def rows(self, shape: Shape, parent: Parent | None) -> Rows:
        return Rows(shape.owners(parent, self.above, self.lengths, self.person), self.arrays)

    def one_gap(self, column: int) -> list[np.ndarray]:
        """For each person who has any, a random one of the gaps between rows of one owner."""
        later = np.setdiff1d(np.arange(self.lengths.sum()), self._starts)
        rows = later[_one_each(self.person[self._owner[later]])]
        return [self.arrays[column][rows] - self.arrays[column][rows - 1]]

    def one_span(self, column: int) -> list[np.ndarray]:
        """For each person, the distance from first to last in a random one of their histories."""
        some, times = _one_each(self.person), self.arrays[column]
        return [times[(self._starts + self.lengths - 1)[some]] - times[self._starts[some]]]

    def changes(self, column: int) -> np.ndarray:
        """For each person with a history of several rows, whether that column ever changes."""
        values = self.arrays[column]
        first = values[self._starts[self._owner]]
        differs = (values != first) & ((values == values) | (first == first))  # NaN is a word.
        return self._votes(self.lengths[self._owner] > 1, differs)

    def exceeds(self, column: str, bound: str, sign: int) -> np.ndarray:
        """For each person with a row to judge, whether any is beyond its owner's column."""
        assert self.above is not None
        excess = sign * (
            amounts_of(self.table[column]) - amounts_of(self.above[bound])[self._owner]
        )
        return self._votes(~np.isnan(excess), excess > 0)

    @property
    def _owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def _starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    def _votes(self, judged: np.ndarray, against: np.ndarray) -> np.ndarray:
        """(people, 1): 1 if any judged row is against, 0 if none is, and −1 if none is judged."""
        person = self.person[self._owner]
        some, broken = (np.bincount(person, own) > 0 for own in (judged, judged & against))
        return np.where(some, broken, -1)[:, None]


def _one_each(person: np.ndarray) -> np.ndarray:
    return one_each(person, np.random.default_rng())


def _places(values: Values) -> np.ndarray:
    """What a column sorts by: its numbers, those that its categories name, or their list."""
    if not isinstance(values.column, Categorical):
        return values.numbers if isinstance(values.column, Numeric) else np.zeros(len(values))
    is_named = not np.isnan(named_numbers(values.column)).all()
    return np.nan_to_num(amounts_of(values), nan=np.inf) if is_named else values.codes * 1.0
