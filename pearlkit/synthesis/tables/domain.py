"""What is public about a table: its schema, headings and types, and so how to write its rows."""

import dataclasses
import functools
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, BinaryIO, Self

import pyarrow as pa

from pearlkit.io.tables.stored import Form, StoredType
from pearlkit.io.tables.writing import table_suffix, write_table
from pearlkit.store.formats import Document
from pearlkit.synthesis.sample_size import Size
from pearlkit.synthesis.tables.dated import Dated
from pearlkit.synthesis.tables.layout import Layout
from pearlkit.table import Column, Identifier, Schema, Table
from pearlkit.table.format import spell
from pearlkit.table.returning import as_arrow, as_frame

_TEXT = "The file's header and dialect."
_TYPED = (
    "The names and stored types of the columns, whether they have value labels, and the stored "
    "order of the categories that this release names."
)
_MOST_ROWS = 2**31 - 1  # In a file, whose types are chosen before its rows are counted.
_WITHOUT_VIEWS = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}  # For Parquet.
DECLARED = "All that the schema declared: its values, bounds and rules."


@dataclasses.dataclass(frozen=True)
class TableDomain:
    schema: Schema
    headings: tuple[str, ...] = ()  # What is written above the columns, if not their names.
    form: Form | None = None  # Of a typed source, from `released_form`.
    dates: tuple[Dated, ...] = ()

    @functools.cached_property
    def layout(self) -> Layout:
        return Layout(self.schema, self.dates)

    @property
    def classes(self) -> tuple[str, ...]:
        """The target's values, if it is categorical."""
        return tuple(label.categories) if (label := self.schema.categorical_target) else ()

    @property
    def header(self) -> str:
        """What was taken as public of its source."""
        return _TYPED if self.form else _TEXT

    @property
    def size(self) -> Size:
        return Size.of_table(len(self.schema.names))

    def frame(self, table: Table) -> Any:
        """The rows as the kind of frame that the source was, and for a file as a DataFrame."""
        return as_frame(table, self._form, self._headings)

    def write_rows(self, file: BinaryIO, path: Path, blocks: Iterable[Table]) -> None:
        suffix = table_suffix(path)
        write_table(file, map(self._typed if suffix == ".parquet" else self._text, blocks), suffix)

    def append_rows(self, file: BinaryIO, table: Table, header: bool) -> None:
        """As CSV."""
        write_table(file, [self._text(table)], header=header)

    def without(self, names: Collection[str]) -> Self:
        """For writing linked rows. Its headings and its form never had those columns."""
        columns = tuple(column for column in self.schema.columns if column.name not in names)
        form = self.form
        if form:  # Keys must be equal in all tables, and narrow types would number them otherwise.
            types = map(_widened_key, columns, form.types)
            form = dataclasses.replace(form, types=tuple(types))
        return dataclasses.replace(self, schema=Schema(columns), form=form, dates=())

    def to_json(self) -> Document:
        document: Document = {
            "kind": "table",
            "schema": self.schema.to_json(),
            "headings": self.headings,
        }
        if self.dates:
            document["dates"] = [each.to_json() for each in self.dates]
        return document | {"form": self.form.to_json()} if self.form else document

    @classmethod
    def from_json(cls, document: Document) -> Self:
        form = Form.from_json(document["form"]) if "form" in document else None
        dates = tuple(map(Dated.from_json, document.get("dates", ())))
        headings = tuple(document.get("headings", ()))
        return cls(Schema.from_json(document["schema"]), headings, form, dates)

    @property
    def _form(self) -> Form:
        return self.form or Form(tuple(StoredType() for _ in self.schema.names))

    @property
    def _headings(self) -> list[str]:
        return list(self.headings or self.schema.names)

    def _typed(self, table: Table) -> pa.Table:
        types = (
            dataclasses.replace(each, values=_WITHOUT_VIEWS.get(each.values, each.values))
            for each in self._form.types
        )
        return as_arrow(table, Form(tuple(types)), self._headings, _MOST_ROWS)

    def _text(self, table: Table) -> pa.Table:
        return pa.table(list(map(spell, table.columns.values())), self._headings)


def _widened_key(column: Column, stored: StoredType) -> StoredType:
    if isinstance(column, Identifier) and stored.values in (pa.int32(), pa.uint32()):
        return dataclasses.replace(stored, values=pa.int64())
    return stored
