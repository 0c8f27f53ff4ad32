"""A private table, as a stream for the curator."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pearl
from pearlkit.errors import UserError, listed, suggest
from pearlkit.io.tables import Table
from pearlkit.schema import Encoding, Identifier, Schema, Text, Undeclared
from pearlkit.schema.cells import read_cells
from pearlkit.schema.enforcing import check_rules
from pearlkit.schema.names import names_a_person
from pearlkit.schema.notation import Conventions
from pearlkit.schema.rows import WRONG_WIDTH, Rows, read_arrays
from pearlkit.synthesis.domains import Classes, TableDomain
from pearlkit.synthesis.people import rank_rows
from pearlkit.terminal import note, track

_CELLS_AT_ONCE = 2**19


class Batch(NamedTuple):
    """Some rows. A declared column is parsed, and an undeclared one is a dictionary of text."""

    columns: list[Any]
    ranks: np.ndarray | None = None  # With a unit, from `rank_rows`.
    sizes: np.ndarray | None = None

    def capped(self, most: int) -> list[Any]:
        """The columns, with at most that many rows of each person."""
        if self.ranks is None:
            return self.columns
        return [_take(cells, self.ranks < most) for cells in self.columns]


@dataclasses.dataclass(frozen=True)
class PrivateTable:
    """Its file is read once, and kept: 4 bytes for a category and 8 for a number."""

    schema: Schema  # As it was declared.
    kept: list[Batch]
    target: str | None = None  # The column on whose relations the budget is spent.
    unit: str | None = None  # The column that names each row's person.
    headings: tuple[str, ...] = ()  # The file's own, which may repeat.
    separator: str = ","
    conventions: Conventions = dataclasses.field(default_factory=Conventions)

    @classmethod
    def read(
        cls,
        table: Table,
        schema: Schema,
        target: str | None,
        unit: str | None,
        conventions: Conventions,
    ) -> "PrivateTable":
        """`schema` has the table's columns in their order."""
        schema = _with_roles(schema, target, unit)
        check_rules(schema)
        note(f"Taken as public: the table is {table.dialect}.")
        note(f"Its header is published: {listed(table.header, most=200)}.")
        kept, ids = _read_batches(table, schema, unit)
        if unit is None:
            _warn_of_repeats(schema, kept)
        else:
            people = pa.chunked_array(ids).combine_chunks().dictionary_encode().indices.to_numpy()
            ends = np.cumsum([len(each) for each in ids])[:-1]
            ranks, sizes = (np.split(a, ends) for a in rank_rows(people, np.random.default_rng()))
            kept = list(map(Batch, (batch.columns for batch in kept), ranks, sizes))
        headings = tuple(filter(None, table.headings))
        return cls(schema, kept, target, unit, headings, table.separator, conventions)

    def batches(self) -> Iterator[Batch]:
        """A person may have any number of rows here, so only the views below are ever asked."""
        return iter(self.kept)

    def people(self, curator: pearl.Curator) -> pearl.Curator:
        """One row of each person, as an array for each column."""
        return curator.view(lambda batch: batch.capped(1), keep=True)

    def sizes(self, curator: pearl.Curator) -> pearl.Curator:
        """Each person's number of rows."""
        return curator.view(lambda batch: batch.sizes[batch.ranks == 0])

    def rows(self, curator: pearl.Curator, schema: Schema, cap: int) -> pearl.Curator:
        """`Rows` of a schema that describes every column, with at most `cap` of each person."""

        def parsed(batch: Batch) -> Rows:
            return [
                cells
                if isinstance(cells, np.ndarray)
                else read_cells(cells, column, self.separator).values
                for column, cells in zip(schema.columns, batch.capped(cap), strict=True)
            ]

        return curator.view(parsed, keep=True, most=cap)

    def zeros(self, batch: Batch) -> np.ndarray:
        """An (n, 1) code for each person, to count them."""
        people = len(batch.columns[0]) if batch.ranks is None else (batch.ranks == 0).sum()
        return np.zeros((people, 1), np.int8)

    # The rest is for PEARL as published, which needs a whole schema.

    needs_threshold = False

    def classes(self, curator: pearl.Curator, rows: float, share: float, delta: float) -> Classes:
        encoding, counts = Encoding(self.schema), np.array([rows])
        curator = self.people(curator).view(lambda batch: pearl.Record(*encoding.vectors(batch)))
        if encoding.num_classes > 1:
            query = pearl.auxiliary.class_counts_query(encoding.num_classes)
            counts = curator.measure(query, share).total.ravel()
        return Classes(curator, TableDomain(self.schema), counts, rows)


def _with_roles(schema: Schema, target: str | None, unit: str | None) -> Schema:
    for role, name in (("target", target), ("unit", unit)):
        if name is not None and name not in schema.names:
            hint = suggest(name, schema.names) or f" There are {listed(schema.names)}."
            raise UserError(f"The {role} {name!r} is not a column.{hint}")
    if unit is not None:
        if unit in (target, schema.target):
            raise UserError(f"Column {unit!r} cannot be both the unit and the target. Name two.")
        columns = tuple(Identifier(unit) if c.name == unit else c for c in schema.columns)
        schema = dataclasses.replace(schema, columns=columns)
    if target in (None, schema.target):
        return schema
    return dataclasses.replace(schema, target=target, positive=None)


def _read_batches(
    table: Table, schema: Schema, unit: str | None
) -> tuple[list[Batch], list[pa.Array]]:
    """The rows that fit what is declared, and their units."""
    # Text is read without fail, and at no cost.
    skipped = tuple(Text(c.name) if isinstance(c, Undeclared) else c for c in schema.columns)
    declared, width = Schema(skipped), len(schema.columns)
    batches, ids, clipped, set_aside = [], [], Counter[str](), Counter[str]()
    nothing = [pa.array([], pa.large_string())] * width
    stream = track(table.arrays(max(_CELLS_AT_ONCE // width, 1024)), "Reading rows")
    for arrays in itertools.chain([nothing], stream):
        if unit is not None:
            named = np.asarray(pc.not_equal(arrays[schema.names.index(unit)], ""))
            set_aside += Counter({unit: int((~named).sum())})
            arrays = [cells.filter(named) for cells in arrays]
        text = dict(zip(schema.names, arrays, strict=True))
        parsed = read_arrays(declared, text, table.separator)
        columns = [
            text[c.name].filter(parsed.kept).dictionary_encode()
            if isinstance(c, Undeclared)
            else own
            for c, own in zip(schema.columns, parsed.rows, strict=True)
        ]
        batches.append(Batch(columns))
        ids += [] if unit is None else [text[unit].filter(parsed.kept)]
        clipped, set_aside = clipped + parsed.clipped, set_aside + parsed.set_aside
    _tell_operator(sum(len(batch.columns[0]) for batch in batches), clipped, set_aside, unit)
    return batches, ids


def _take(cells: Any, rows: np.ndarray) -> Any:
    return cells[rows] if isinstance(cells, np.ndarray) else cells.filter(rows)


def _tell_operator(
    kept: int, clipped: Counter[str], set_aside: Counter[str], unit: str | None
) -> None:
    """Say what does not fit the schema. The counts are exact, so only the terminal has them."""
    for name, count in clipped.items():
        note(f"Column {name!r}: {count:,} numbers were moved to the nearest that is allowed.")
    for name, count in set_aside.items():
        fault = "are blank, and name no person" if name == unit else "do not fit the schema"
        if name == WRONG_WIDTH:
            note(f"{count:,} rows have the wrong number of fields, and are left out.")
        else:
            note(f"Column {name!r}: {count:,} cells {fault}; their rows are left out.")
    if sum(set_aside.values()) > kept:
        cause, _ = set_aside.most_common(1)[0]
        note(f"Warning: most rows are left out. The main cause is {cause!r}.")


def _warn_of_repeats(schema: Schema, batches: list[Batch]) -> None:
    """This looks at the rows, so only the terminal hears of it, and nothing follows from it."""
    for j, column in enumerate(schema.columns):
        if isinstance(column, Undeclared):
            cells = pa.chunked_array(
                [batch.columns[j].dictionary_decode() for batch in batches[:9]]
            )
            cells = cells.filter(pc.not_equal(cells, ""))
            if names_a_person(column.name, cells.unique().to_pylist(), len(cells)):
                note(
                    f"Warning: column {column.name!r} looks like an identifier that repeats. If it "
                    "names a person, give it as --unit, or people with several rows are "
                    "protected less."
                )
