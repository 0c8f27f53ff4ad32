"""A private table, as a stream for the curator."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import pearl
from pearlkit.io.tables.stored import Form
from pearlkit.synthesis.tables.forms import thresholds
from pearlkit.table import Column, Schema, Table, Values
from pearlkit.table.cells import Cells, taken
from pearlkit.table.notation import Conventions
from pearlkit.table.parse import bounded, parse_column, with_conventions
from pearlkit.terminal import note


class Batch(NamedTuple):
    """Some rows."""

    declared: Table  # It has every column, but no cell of one that is undeclared.
    undeclared: dict[str, Cells]
    keys: Cells | None = None  # Of records that name their own columns.

    def take(self, rows: np.ndarray) -> "Batch":
        keys = None if self.keys is None else self.keys.take(rows)
        return Batch(self.declared.take(rows), taken(self.undeclared, rows), keys)


@dataclasses.dataclass(frozen=True)
class PrivateTable:
    """Its file is read once, and kept: 4 bytes for a category and 8 for a number."""

    schema: Schema  # As it was declared. If the table is `keyed`, its undeclared names are private.
    kept: list[Batch]
    target: str | None = None  # The column on whose relations the budget is spent.
    headings: tuple[str, ...] = ()  # The file's own, which may repeat.
    separator: str = ","
    conventions: Conventions = dataclasses.field(default_factory=Conventions)
    keyed: bool = False
    named: tuple[str, ...] = ()  # The columns that a schema or a flag names.
    hidden: tuple[str, ...] = ()  # What the synthetic target must not give away.
    form: Form | None = None  # These three are the `RawTable`'s.
    orders: tuple[pa.Array | None, ...] = ()
    categorical: frozenset[str] = frozenset()
    added: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()  # By an analysis, so they are not taken for identifiers.

    @classmethod
    def of(cls, table: Table) -> "PrivateTable":
        """From a table that is all declared, with one row for each person."""
        return cls(table.schema, [Batch(table, {})], table.schema.target)

    @property
    def needs_threshold(self) -> bool:
        return self.keyed or any(thresholds(self.schema))

    @property
    def public_names(self) -> Sequence[str]:
        return self.named if self.keyed else self.schema.names

    def batches(self) -> Iterator[Batch]:
        """Each row is another person. Rows of histories reach a curator through their own views."""
        return iter(self.kept)

    def undeclared(self, curator: pearl.Curator) -> pearl.Curator:
        """As `Cells` by their columns' names."""
        return curator.view(lambda batch: batch.undeclared)

    def keys(self, curator: pearl.Curator) -> pearl.Curator:
        return curator.view(lambda batch: batch.keys)

    def tables(self, curator: pearl.Curator, schema: Schema) -> pearl.Curator:
        return curator.view(lambda batch: self.typed(batch, schema), keep=True)

    def typed(self, batch: Batch, schema: Schema) -> Table:
        """Each row on its own, by a schema that describes every column."""
        return Table.of(
            bounded(self.column(batch, c)) if c.name in batch.undeclared else batch.declared[c.name]
            for c in schema.columns
        )

    def column(self, batch: Batch, column: Column) -> Values:
        """Its numbers may lie beyond bounds that were learned."""
        if column.name not in batch.undeclared:
            return batch.declared[column.name]
        cells = with_conventions(batch.undeclared[column.name], column, self.conventions)
        return parse_column(cells, column)

    def analysed(
        self, curator: pearl.Curator, names: Collection[str], schemas: Sequence[Schema]
    ) -> pearl.Curator:
        """Those columns, as a list of one table."""
        columns = [schemas[0][name] for name in names]
        return curator.view(lambda own: [Table.of(self.column(own, c) for c in columns)], keep=True)

    def with_needed(self, names: Sequence[str]) -> "PrivateTable":
        return dataclasses.replace(self, named=(*self.named, *names), needed=tuple(names))

    def zeros(self, batch: Batch) -> np.ndarray:
        """An (n, 1) code for each person, to count them."""
        return np.zeros((len(batch.declared), 1), np.int8)

    def with_added(self, columns: Sequence[Column]) -> "PrivateTable":
        """With further declared columns, which the curator's batches have and no output does."""
        names = tuple(column.name for column in columns)
        own = (column for column in self.schema.columns if column.name not in names)
        schema = dataclasses.replace(self.schema, columns=(*own, *columns))
        return dataclasses.replace(self, schema=schema, named=(*self.named, *names), added=names)

    def with_keys(self, keys: Sequence[str]) -> "PrivateTable":
        """With just the columns that the curator has released, in that order."""
        if others := [name for name in self.schema.names if name not in keys]:
            note(f"{len(others):,} keys are left out, as too few people hold them to be published.")
        schema = dataclasses.replace(self.schema, columns=tuple(self.schema[key] for key in keys))
        return dataclasses.replace(self, schema=schema, headings=())
