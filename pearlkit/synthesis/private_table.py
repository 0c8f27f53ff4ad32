"""A private table, as a stream for the curator."""

import dataclasses
from collections import Counter
from collections.abc import Iterator

import numpy as np

import pearl
from pearlkit.errors import UserError, listed, suggest
from pearlkit.io.frames import FrameTable
from pearlkit.io.tables import Table
from pearlkit.schema import Encoding, Schema, match_header
from pearlkit.schema.rows import Rows, read_rows
from pearlkit.synthesis.domains import Classes, TableDomain
from pearlkit.terminal import note, track

_BATCH = 2**15


@dataclasses.dataclass(frozen=True)
class PrivateTable:
    """Its rows are parsed once, and kept: 4 bytes for a category and 8 for a number."""

    schema: Schema
    rows: list[Rows]
    target: str | None = None  # The column on whose relations the budget is spent.

    needs_threshold = False  # The schema declares every class.

    @classmethod
    def read(
        cls, table: Table | FrameTable, schema: Schema, target: str | None = None
    ) -> "PrivateTable":
        schema = match_header(schema, table.header)
        if target is not None and target != schema.target:
            if target not in schema.names:
                hint = suggest(target, schema.names) or f" There are {listed(schema.names)}."
                raise UserError(f"The target {target!r} is not a column.{hint}")
            schema = dataclasses.replace(schema, target=target, positive=None)
        rows, clipped, set_aside = (
            [read_rows(schema, table.empty()).rows],
            Counter[str](),
            Counter[str](),
        )
        for frame in track(table.batches(_BATCH), "Reading rows"):
            parsed = read_rows(schema, frame)
            rows.append(parsed.rows)
            clipped, set_aside = clipped + parsed.clipped, set_aside + parsed.set_aside
        _tell_operator(sum(len(batch[0]) for batch in rows), clipped, set_aside)
        return cls(schema, rows, target)

    def batches(self) -> Iterator[Rows]:
        return iter(self.rows)

    def zeros(self, batch: Rows) -> np.ndarray:
        """An (n, 1) code for each record, to count them."""
        return np.zeros((len(batch[0]), 1), np.int8)

    @property
    def encoding(self) -> Encoding:
        """For PEARL as published. A target that is the only column is modelled like any other."""
        alone = len(self.schema.columns) == 1
        return Encoding(Schema(self.schema.columns) if alone else self.schema)

    def classes(self, curator: pearl.Curator, rows: float, share: float, delta: float) -> Classes:
        encoding, counts = self.encoding, np.array([rows])
        curator = curator.view(lambda batch: pearl.Record(*encoding.vectors(batch)))
        if encoding.num_classes > 1:
            query = pearl.auxiliary.class_counts_query(encoding.num_classes)
            counts = curator.measure(query, share).total.ravel()
        return Classes(curator, TableDomain(encoding), counts, rows)


def _tell_operator(kept: int, clipped: Counter[str], set_aside: Counter[str]) -> None:
    """Say what does not fit the schema. The counts are exact, so only the terminal has them."""
    for name, count in clipped.items():
        note(f"Column {name!r}: {count:,} numbers were moved to the nearest that is allowed.")
    for name, count in set_aside.items():
        note(f"Column {name!r}: {count:,} cells do not fit the schema; their rows are left out.")
    if set_aside and (worst := set_aside.most_common(1)[0])[1] > kept:
        note(
            f"Warning: most rows are left out because of column {worst[0]!r}. Stop now, and check "
            "how the schema describes it."
        )
