"""Any source as the deep-kernel experiment takes it: a network's inputs, and attributes."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError, listed, suggest
from pearlkit.io.data import as_array_data, holds_embeddings, open_source
from pearlkit.io.images import hdf5, npz
from pearlkit.io.images.attribute_tables import as_attribute, text_columns
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.images.resizing import resized
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.reading import open_table
from pearlkit.table import Categorical, Numeric, Table
from pearlkit.table.cells import Cells, gather
from pearlkit.table.exact import typed
from pearlkit.table.notation import Conventions
from pearlkit.table.table import Values
from pearlkit.table.vectors import kernel_axes, vectors
from pearlkit.terminal import note

Read = Callable[[np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Records:
    """Images, embeddings or a table's rows, and what is known about each."""

    name: str
    inputs: ImageSet | np.ndarray | Table
    attributes: Mapping[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.inputs)

    def reader(self, train: np.ndarray, left_out: Collection[str]) -> Read:
        """From rows to uint8 images or to vectors, whose scales only the `train` rows decide."""
        if isinstance(self.inputs, ImageSet):
            return self.inputs.read
        if isinstance(self.inputs, Table):
            return _table_reader(self.inputs, train, left_out)
        return _standardised(self.inputs, train)


def open_records(source: str, attribute_file: str, image_size: int) -> Records:
    """`attribute_file`, if any, is a table with a row for each record, in the same order."""
    records = _opened(source, image_size or None)
    if not attribute_file:
        return records
    if Path(source).is_dir():
        raise UserError(
            f"A folder's attributes are matched by file name. Move {attribute_file} into "
            f"{source}, and leave `attributes` empty."
        )
    columns = {n: as_attribute(own) for n, own in text_columns(Path(attribute_file)).items()}
    if (rows := len(next(iter(columns.values())))) != len(records):
        raise UserError(
            f"{attribute_file} has {rows:,} rows, and {source} has {len(records):,}. Give a header "
            "and then a row for each record, in the same order."
        )
    return dataclasses.replace(records, attributes={**records.attributes, **columns})


def attribute_of(attributes: Mapping[str, np.ndarray], name: str, source: str) -> np.ndarray:
    """By its name or its path, so that Male and attributes/Male are the same."""
    if name in attributes:
        return attributes[name]
    alike = [own for own in attributes if own.endswith(f"/{name}") or name.endswith(f"/{own}")]
    if len(alike) == 1:
        return attributes[alike[0]]
    has = f"It has: {listed(attributes, 60, show=str)}."
    raise UserError(
        f"{source} has no attribute {name!r}.{suggest(name, alike or attributes)} "
        + (has if attributes else "It has none: docs/own_data.md says where to put them.")
    )


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype.kind == "U" else ~np.isfinite(values)


def read_embeddings(source: str) -> tuple[np.ndarray, dict[str, np.ndarray]] | None:
    """The array of an .npy file, or `embeddings` of an .npz or HDF5 file, and its attributes."""
    path = Path(source)
    if path.suffix.lower() in (".h5", ".hdf5") and path.is_file():
        return hdf5.read_embeddings(path)
    if not holds_embeddings(source):
        return None
    if path.suffix.lower() == ".npy":
        return npz.read_npy(path), {}
    x, beside = open_source(source, (), Layout())
    if not isinstance(x, np.ndarray):
        raise UserError(f"'embeddings' in {source} must have two axes. Name images 'images'.")
    labels = {"label": np.array(beside["labels"].tolist())} if "labels" in beside else {}
    return x, labels | npz.read_attributes(path, len(x))


def _opened(source: str, size: int | None) -> Records:
    name = Path(source).name
    if found := read_embeddings(source):
        x = as_array_data(found[0], source)
        if isinstance(x, np.ndarray) and x.dtype.kind not in "biuf":
            raise UserError(f"The embeddings in {source} have type {x.dtype}. Store numbers.")
        return Records(name, resized(x, size) if size and isinstance(x, ImageSet) else x, found[1])
    if is_image_source(source):
        images = open_images(source, size=size)
        return Records(images.name, images, images.attributes)
    if not Path(source).is_file():
        raise UserError(
            f"There is no data at {source!r}.{suggest(source, ['shapes-lookalike'])} Pass "
            "--config.data= a table, an .npy, .npz or HDF5 file, a folder of images or tfds:NAME."
        )
    cells = gather(open_table(Path(source))).records()
    (table,) = typed([cells], Conventions())
    return Records(name, table, {n: _as_attribute(table[n], own) for n, own in cells.items()})


def _as_attribute(values: Values, cells: Cells) -> np.ndarray:
    """As the file spells it, unless that is text for a number, such as $5 or a date."""
    spelled = as_attribute(cells.spread(cells.names))
    is_number = isinstance(values.column, Numeric) and spelled.dtype.kind == "U"
    return values.numbers if is_number else spelled


def _table_reader(table: Table, train: np.ndarray, left_out: Collection[str]) -> Read:
    columns = [column for column in table.schema.columns if column.name not in left_out]
    used = [column.name for column in columns if isinstance(column, Categorical | Numeric)]
    if not used:
        raise UserError(
            "Besides the target and the sensitive attribute, no column holds numbers or values "
            "that repeat. Add columns that predict the target, or take some out of `ignore`."
        )
    if unused := [column.name for column in columns if column.name not in used]:
        note(f"Not used, as identifiers or free text: {listed(unused)}.")
    axes = kernel_axes(table.select(used).take(train))
    return lambda rows: vectors(table.take(rows), axes)


def _standardised(x: np.ndarray, train: np.ndarray) -> Read:
    """An entry that is not finite counts as its column's mean."""
    known = np.ma.masked_invalid(x[train].astype(float))
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)

    def read(rows: np.ndarray) -> np.ndarray:
        scores = (x[rows] - centre) / np.where(spread > 0, spread, 1)
        return np.where(np.isfinite(scores), scores, 0).astype(np.float32)

    return read
