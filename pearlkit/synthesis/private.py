"""Private files, as streams for the curator. Nothing else in a release reads a row."""

import dataclasses
from pathlib import Path

from pearlkit.errors import UserError, naming
from pearlkit.io.header import Layout
from pearlkit.io.sources import is_image_source
from pearlkit.io.tables import open_table
from pearlkit.schema.notation import Conventions
from pearlkit.schema.schema import Schema, declared_names, read_spec
from pearlkit.synthesis.private_images import PrivateImages, open_private_images
from pearlkit.synthesis.private_table import PrivateTable

PrivateData = PrivateImages | PrivateTable


@dataclasses.dataclass(frozen=True)
class TableOptions:
    schema: Path | None = None
    target: str | None = None
    unit: str | None = None
    layout: Layout = dataclasses.field(default_factory=Layout)
    conventions: Conventions = dataclasses.field(default_factory=Conventions)


def open_private(
    source: str, options: TableOptions, size: int | None = None, labels: tuple[str, ...] = ()
) -> PrivateData:
    if is_image_source(source):
        if options != TableOptions():
            raise UserError(
                f"{source} is read as images, which take no schema, target, unit or other flag for "
                "tables. Name a table file."
            )
        return open_private_images(source, size, labels)
    if not Path(source).exists():
        raise UserError(f"{source} does not exist. Name a table file or a source of images.")
    if size or labels:
        raise UserError(f"{source} is read as a table, and --size and --labels are for images.")
    return open_private_table(Path(source), options)


def open_private_table(path: Path, options: TableOptions) -> PrivateTable:
    spec = {} if options.schema is None else read_spec(options.schema)
    with naming(options.schema):
        known = declared_names(spec)
    if options.layout.header_row != 0:
        known += [name for name in (options.unit, options.target) if name is not None]
    table = open_table(path, known, options.layout)
    with naming(options.schema):
        schema = Schema.from_json(spec, table.header)
    return PrivateTable.read(table, schema, options.target, options.unit, options.conventions)
