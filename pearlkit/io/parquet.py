"""Parquet files as columns of text. Stored dictionaries and statistics are not public: unused."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pearlkit.errors import UserError
from pearlkit.io.limits import check_unpacked
from pearlkit.io.text import decode
from pearlkit.io.values import MALFORMED, spell


def is_parquet(path: Path) -> bool:
    """Whether the file starts and ends as Parquet does. A CSV header may start that way too."""
    try:
        with path.open("rb") as file:
            start = file.read(4)
            file.seek(-4, os.SEEK_END)
            return start == file.read(4) == b"PAR1"
    except OSError:
        return False  # The text reader says what is wrong.


def parquet_names(path: Path) -> list[str]:
    """The stored columns, without the row numbers that pandas adds."""
    with _open(path) as file:
        return [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]


def parquet_batches(path: Path, size: int) -> Iterator[list[pa.Array]]:
    """Stream the columns of `parquet_names`, up to `size` rows at a time. A null is blank."""
    with _open(path) as file:
        for batch in file.iter_batches(size, columns=parquet_names(path)):
            yield [_as_text(column).fill_null("") for column in batch.columns]


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            cells = file.metadata.num_rows * file.metadata.num_columns  # Repeats take no bytes.
            unpacked = max(sum(group.total_byte_size for group in groups), cells)
            check_unpacked(path, unpacked, path.stat().st_size)
            yield file
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path} is a damaged Parquet file ({error}). Export it again.") from error


def _as_text(column: pa.Array) -> pa.Array:
    """A whole number reads alike as an integer and as a float, which one null makes of it."""
    if pa.types.is_floating(column.type):
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        integers = pc.cast(pc.if_else(whole, column, None), pa.int64(), safe=False)
        return pc.coalesce(pc.cast(integers, pa.string()), pc.cast(column, pa.string()))
    if pa.types.is_timestamp(column.type):  # Arrow's own spelling has nine zeros at the end.
        return pc.replace_substring_regex(
            pc.cast(column, pa.string()), r" 00:00:00(\.0+)?$|\.0+$", ""
        )
    try:
        text = pc.cast(column, pa.string())
        text.validate(full=True)
        return text
    except pa.ArrowNotImplementedError:  # Lists and structs.
        cells = list(map(_nested, column))
    except pa.ArrowInvalid:  # Some cell is not UTF-8. The others read as they would without it.
        cells = [decode(cell or b"") for cell in pc.cast(column, pa.binary()).to_pylist()]
    return pa.array(cells, pa.string())


def _nested(cell: pa.Scalar) -> str:
    try:
        return spell(cell.as_py())
    except (ValueError, OverflowError):  # Such as a date after the year 9999.
        return MALFORMED
