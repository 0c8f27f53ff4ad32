"""Private files, as streams for the curator. Nothing else in a release reads a row."""

from pathlib import Path

from pearlkit.errors import UserError
from pearlkit.io.sources import is_image_source
from pearlkit.io.tables import open_table
from pearlkit.schema import read_schema
from pearlkit.synthesis.private_images import PrivateImages, open_private_images
from pearlkit.synthesis.private_table import PrivateTable

PrivateData = PrivateImages | PrivateTable


def open_private(
    source: str,
    schema_path: Path | None,
    size: int | None = None,
    labels: tuple[str, ...] = (),
    target: str | None = None,
) -> PrivateData:
    if is_image_source(source):
        if schema_path is not None or target is not None:
            raise UserError(
                f"{source} is read as images, which take no schema or target. Name a table file."
            )
        return open_private_images(source, size, labels)
    if not Path(source).exists():
        raise UserError(f"{source} does not exist. Name a table file or a source of images.")
    if size or labels:
        raise UserError(f"{source} is read as a table, and --size and --labels are for images.")
    if schema_path is None:
        raise UserError(
            "A table needs --schema FILE, which lists each column's values or bounds from public "
            'knowledge: {"columns": {"age": {"min": 0, "max": 100}, "sex": {"values": ["F", "M"]}}}'
        )
    schema = read_schema(schema_path)
    return PrivateTable.read(open_table(Path(source), schema.names), schema, target)
