"""A fitted mixture with its schema, and its stored form."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pearl.tables import sampling
from pearl.tables.axes import Axis
from pearlkit.errors import UserError
from pearlkit.schema import Numeric
from pearlkit.schema.rows import Rows
from pearlkit.store import formats
from pearlkit.store.files import whole_file
from pearlkit.synthesis.domains import TableDomain, class_index
from pearlkit.terminal import track


@dataclasses.dataclass(frozen=True)
class TableModel:
    domain: TableDomain
    fitted: sampling.Fitted

    def sample(
        self, rows: int, rng: np.random.Generator, label: str | None = None
    ) -> Iterator[Rows]:
        """Blocks of rows, all with one value of the target if it is named."""
        schema, fitted = self.domain.schema, self.fitted
        if label is not None:
            cell = class_index(self.domain.classes, label)
            fitted = fitted.given(schema.names.index(str(schema.target)), cell)
        for block in sampling.sample(fitted, rows, rng):
            yield [
                np.floor(values) if isinstance(column, Numeric) and column.integer else values
                for column, values in zip(schema.columns, block, strict=True)
            ]

    def write_sample(
        self, path: Path, rows: int, rng: np.random.Generator, label: str | None = None
    ) -> None:
        blocks = track(self.sample(rows, rng, label), "Sampling", -(-rows // sampling.BLOCK))
        with whole_file(path) as file:
            self.domain.write_rows(file, path, blocks)

    def save(self, path: Path) -> None:
        document = {"method": "mixture", "domain": self.domain.to_json()}
        formats.write_arrays(path, "generator", document, formats.flatten(self.fitted))

    @classmethod
    def from_stored(
        cls, path: Path, domain: TableDomain, arrays: dict[str, np.ndarray]
    ) -> "TableModel":
        columns = range(len(domain.schema.columns))
        try:
            axes = [Axis(*(arrays[f"axes/{j}/{name}"] for name in Axis._fields)) for j in columns]
            chances = [arrays[f"chances/{j}"] for j in columns]
            return cls(domain, sampling.Fitted(axes, chances, arrays["weights"]))
        except KeyError as error:
            raise UserError(f"{path} lacks the array {error}. Restore a copy.") from error
