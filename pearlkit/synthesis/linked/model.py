"""Generators of people with histories: in one table, or in several that their keys link."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pearl.tables import Chain
from pearlkit.errors import UserError
from pearlkit.store import formats
from pearlkit.store.files import whole_folder
from pearlkit.synthesis.linked import stored
from pearlkit.synthesis.linked.history import History, Parent, Shape
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.model import Conditions
from pearlkit.synthesis.sample_size import Size
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.finishing import first_identifier, numbered
from pearlkit.synthesis.tables.model import TableModel, restored, too_rare, with_stored_hiding
from pearlkit.synthesis.tables.where import Wanted
from pearlkit.table import Table, Values
from pearlkit.table.table import joined
from pearlkit.terminal import track

_ROWS_AT_ONCE = 200_000


@dataclasses.dataclass(frozen=True)
class LoneModel(TableModel):
    """One table in which people have several rows. Its `chain` has only the axes."""

    history: History = dataclasses.field(kw_only=True)

    @classmethod
    def of(cls, history: History) -> "LoneModel":
        chain = Chain(history.shape.as_parent.axes, np.ones(1), ())
        return cls(history.shape.domain, chain, history=history)

    @property
    def unit(self) -> str:
        return self.history.shape.role.key

    def stored(self) -> tuple[formats.Document, dict[str, Any]]:
        document = {"method": "histories"} | stored.history_json(self.history)
        return document, stored.history_arrays(self.history)

    def _drawn(
        self, rows: int, rng: np.random.Generator, wanted: Sequence[Wanted]
    ) -> Iterator[Table]:
        lengths = self.history.shape.lengths
        while rows > 0:
            people = int(min(rows, _ROWS_AT_ONCE) / lengths.mean) + 1
            drawn = lengths.draw(lengths.draw_classes(people, rng), rng).clip(1)
            table, owner = self.history.rows(None, None, drawn, rng)
            if not len(table) and drawn.sum() > 1000:
                raise too_rare(wanted)
            rows -= max(len(table), 1)
            if len(table):
                yield dataclasses.replace(table, person=owner)


@dataclasses.dataclass(frozen=True)
class LinkedModel:
    """A table of people, and the tables of their rows. A sample's `rows` count the people."""

    first: Role
    people: TableModel
    histories: Sequence[History]

    @property
    def roles(self) -> list[Role]:
        return [self.first, *(each.shape.role for each in self.histories)]

    @property
    def size(self) -> Size:
        cells = sum(
            len(d.schema.names) * n for d, n in zip(self._shown, self.rows_each, strict=True)
        )
        return Size.of_table(int(cells) + 1)._replace(noun="people", suffix="", trial=1000)

    def parent(self, index: int) -> Parent:
        if index:
            return self.histories[index - 1].shape.as_parent
        return Parent(self.people.domain.layout, self.people.chain.axes)

    def owners(self, index: int, people: int, rng: np.random.Generator) -> tuple[Table, np.ndarray]:
        """That table's rows for so many people, and each row's person."""
        tables, persons, done = [], [], 0
        for block in self.sample(people, rng):
            place, rows = index, np.arange(len(block[index]))
            while (owner := block[place].person) is not None:
                place, rows = self.roles[place].parent or 0, owner[rows]
            tables.append(block[index])
            persons.append(done + rows)
            done += len(block[0])
        return joined(tables), np.concatenate(persons)

    def sample(
        self, rows: int, rng: np.random.Generator, label: str | None = None, where: Conditions = ()
    ) -> Iterator[list[Table]]:
        """For each block of people, its rows in every table. Conditions are on the first table."""
        blocks = self.people.sample(rows, rng, label, where)
        return self._with_rows(blocks, rng)

    def in_memory(
        self, rows: int, rng: np.random.Generator, label: str | None = None, where: Conditions = ()
    ) -> dict[str, Any]:
        self.size.check_memory(rows)
        tables = map(joined, zip(*self.sample(rows, rng, label, where), strict=True))
        return {
            role.name: domain.frame(table.select(domain.schema.names))
            for role, domain, table in zip(self.roles, self._shown, tables, strict=True)
        }

    def write_sample(
        self,
        path: Path,
        rows: int,
        rng: np.random.Generator,
        label: str | None = None,
        where: Conditions = (),
    ) -> None:
        """`path` is a new folder, which gets a CSV file for each table."""
        if path.suffix.lower() in (".csv", ".tsv", ".gz", ".parquet"):
            raise UserError(f"This release has several tables. Name a folder, and not {path.name}.")
        blocks = self.sample(rows, rng, label, where)
        with whole_folder(path) as folder, contextlib.ExitStack() as stack:
            files = [stack.enter_context((folder / f"{r.name}.csv").open("wb")) for r in self.roles]
            for number, tables in enumerate(track(blocks, "Sampling")):
                for file, domain, table in zip(files, self._shown, tables, strict=True):
                    domain.append_rows(file, table.select(domain.schema.names), header=not number)

    def save(self, path: Path) -> None:
        document, people = self.people.stored()
        document |= {
            "method": "linked",
            "first": self.first._asdict(),
            "tables": [stored.history_json(each) for each in self.histories],
        }
        arrays = [people, *map(stored.history_arrays, self.histories)]
        formats.write_arrays(path, "generator", document, stored.nested(arrays))

    @property
    def _shown(self) -> list[TableDomain]:
        return shown_domains(self.people.domain, [each.shape for each in self.histories])

    @property
    def rows_each(self) -> list[float]:
        """For one person, in each table."""
        rows = [1.0]
        for each in self.histories:
            rows.append(rows[each.shape.role.parent or 0] * each.shape.lengths.mean)
        return rows

    def _with_rows(
        self, blocks: Iterator[Table], rng: np.random.Generator
    ) -> Iterator[list[Table]]:
        size = int(_ROWS_AT_ONCE / max(self.rows_each)) + 1
        before = [first_identifier(each.shape.lengths.counts, rng) for each in self.histories]
        for block in blocks:
            for start in range(0, len(block), size):
                tables = [block.take(np.arange(start, min(start + size, len(block))))]
                for i, history in enumerate(self.histories):
                    tables.append(self._rows(history, tables, before[i], rng))
                    before[i] += len(tables[-1])
                yield tables

    def _rows(
        self, history: History, tables: list[Table], before: int, rng: np.random.Generator
    ) -> Table:
        shape, place = history.shape, history.shape.role.parent or 0
        above = tables[place]
        lengths = shape.lengths.draw(above[shape.counted].numbers.astype(int), rng)
        table, owner = history.rows(self.parent(place), above, lengths, rng)
        table, role, rows = numbered(table, before, rng), shape.role, owner
        # Each key that it has of a table above it is copied down. `person` holds a row's owner.
        while role.parent is not None:
            if role.key in table.columns:
                numbers = tables[role.parent][role.key].numbers[rows]
                table = table.replaced(Values.of(table[role.key].column, numbers=numbers))
            owners, role = tables[role.parent].person, self.roles[role.parent]
            rows = rows if owners is None else owners[rows]
        return dataclasses.replace(table, person=owner)


def shown_domains(people: TableDomain | None, shapes: Sequence[Shape]) -> list[TableDomain]:
    """Each table's, without the columns that count other tables' rows."""
    domains = [*([people] if people else []), *(shape.domain for shape in shapes)]
    return [
        domain.without([shape.counted for shape in shapes if shape.role.parent == i])
        for i, domain in enumerate(domains)
    ]


def load(
    path: Path, document: formats.Document, arrays: dict[str, np.ndarray]
) -> LinkedModel | TableModel:
    if document["method"] == "histories":
        model = LoneModel.of(stored.read_history(document, arrays))
        return with_stored_hiding(model, path, document)
    first, *others = stored.unnested(arrays, 1 + len(document["tables"]))
    people = restored(document, first)
    histories = list(map(stored.read_history, document["tables"], others))
    return LinkedModel(Role(**document["first"]), people, histories)
