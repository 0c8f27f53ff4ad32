"""Private files, as streams for the curator. Nothing else in a release reads a row.

Each kind of data says how its batches become `pearl.Record`s, each record on its own, and learns
its classes through the curator.
"""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import pearl
from pearlkit.errors import UserError
from pearlkit.io.images import ImageSet
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables import Table, open_table
from pearlkit.schema import Encoding, match_header, read_schema
from pearlkit.synthesis.domains import Domain, ImageDomain, TableDomain
from pearlkit.terminal import note, track

_IMAGES_AT_ONCE = 2048


class Classes(NamedTuple):
    """What follows once the classes are known. All but the curator is public."""

    curator: pearl.Curator  # Over `pearl.Record`s.
    domain: Domain
    counts: np.ndarray  # Noised, one for each class.
    rows: float  # Noised: how many records belong to these classes.


@dataclasses.dataclass(frozen=True)
class PrivateImages:
    images: ImageSet

    @property
    def labelled(self) -> bool:
        return "label" in self.images.attributes

    @property
    def needs_threshold(self) -> bool:
        """No one has declared the labels, so a rare one could name a person."""
        return self.labelled

    def batches(self) -> Iterator[np.ndarray]:
        """Row numbers: a query that needs no pixels then reads none."""
        size = len(self.images)
        for start in track(range(0, max(size, 1), _IMAGES_AT_ONCE), "Reading images"):
            yield np.arange(start, min(start + _IMAGES_AT_ONCE, size))

    def classes(self, curator: pearl.Curator, rows: float, share: float, delta: float) -> Classes:
        counts: dict[str, float] = {}
        if self.labelled:
            counts = curator.view(self._labels).count_keys("class counts", share, delta)
            if not counts:
                raise UserError(
                    "No class has enough images to be named at this budget. Use more images for "
                    "each class, or a larger --epsilon, and a new output folder. What was spent "
                    "on counting adds to the next run's cost."
                )
            rows = sum(counts.values())
            if dropped := len({str(label) for label in self._labels(slice(None))} - set(counts)):
                note(f"Classes left out, as too rare to be named at this budget: {dropped}.")
        index = {name: i for i, name in enumerate(counts)}

        def records(rows: np.ndarray) -> pearl.Record:
            labels = np.zeros(len(rows), np.int32)
            if self.labelled:
                labels[:] = [index.get(str(label), -1) for label in self._labels(rows)]
            kept = labels >= 0
            return pearl.Record(self.images.read(rows[kept]) / np.float32(255), labels[kept])

        domain = ImageDomain(self.images.shape, tuple(counts))
        return Classes(curator.view(records), domain, np.array([*counts.values()] or [rows]), rows)

    def _labels(self, rows: np.ndarray | slice) -> list[int | str]:
        return self.images.attributes["label"][rows].tolist()


@dataclasses.dataclass(frozen=True)
class PrivateTable:
    table: Table
    encoding: Encoding

    needs_threshold = False  # The schema declares every value.

    def batches(self) -> Iterator[pearl.Record]:
        yield self._encode(self.table.empty())
        yield from map(self._encode, track(self.table.batches(), "Reading rows"))

    def classes(self, curator: pearl.Curator, rows: float, share: float, delta: float) -> Classes:
        counts = np.array([rows])
        if self.encoding.num_classes > 1:
            query = pearl.auxiliary.class_counts_query(self.encoding.num_classes)
            counts = curator.measure(query, share).total.ravel()
        return Classes(curator, TableDomain(self.encoding), counts, rows)

    def tell_operator(self) -> None:
        """Say what does not fit the schema. The counts are exact, so only the terminal has them."""
        clipped, set_aside = Counter[str](), Counter[str]()
        for frame in track(self.table.batches(), "Checking rows"):
            encoded = self.encoding.encode(frame)
            clipped, set_aside = clipped + encoded.clipped, set_aside + encoded.set_aside
        for name, count in clipped.items():
            note(f"Column {name!r}: {count:,} numbers were moved to the nearest that is allowed.")
        for name, count in set_aside.items():
            note(
                f"Column {name!r}: {count:,} cells do not fit the schema; their rows are left out."
            )

    def _encode(self, frame: pd.DataFrame) -> pearl.Record:
        encoded = self.encoding.encode(frame)
        return pearl.Record(encoded.x, encoded.labels)


PrivateData = PrivateImages | PrivateTable


def open_private(source: str, schema_path: Path | None) -> PrivateData:
    if is_image_source(source):
        if schema_path is not None:
            raise UserError(f"{source} is read as images, which take no schema. Name a table file.")
        return PrivateImages(open_images(source))
    if not Path(source).exists():
        raise UserError(f"{source} does not exist. Name a table file or a source of images.")
    if schema_path is None:
        raise UserError(
            "A table needs --schema FILE, which lists each column's values or bounds from public "
            'knowledge: {"columns": {"age": {"min": 0, "max": 100}, "sex": {"values": ["F", "M"]}}}'
        )
    schema = read_schema(schema_path)
    table = open_table(Path(source), schema.names)
    schema = match_header(schema, table.header)
    if Encoding(schema).width == 0:  # The only column is the target: model it like any other.
        schema = dataclasses.replace(schema, target=None, positive=None)
    private = PrivateTable(table, Encoding(schema))
    private.tell_operator()
    return private
