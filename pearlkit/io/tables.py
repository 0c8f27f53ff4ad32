"""The one reader and writer of tables. Cells are text; only a schema gives them a type."""

import gzip
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pearlkit.errors import UserError
from pearlkit.io.dialect import Dialect, find_dialect
from pearlkit.io.parquet import is_parquet, parquet_batches, parquet_names
from pearlkit.io.records import read_records
from pearlkit.io.text import read_lines
from pearlkit.terminal import note

# Fills a row that has the wrong number of fields, so that it keeps its place and can be counted.
MALFORMED = "\ufffd(malformed row)"

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


@dataclass(frozen=True)
class Table:
    """A table file whose header has been read. Make one with `open_table`."""

    header: tuple[str, ...]
    path: Path
    dialect: Dialect | None  # None for Parquet.

    def empty(self) -> pd.DataFrame:
        """A batch of no rows, for a reader that needs one even from a header alone."""
        return pd.DataFrame({name: [] for name in self.header}, dtype=str)

    def batches(self, size: int = 8192, keep_blank: bool = False) -> Iterator[pd.DataFrame]:
        """Stream the rows from the first, up to `size` at a time. Every cell is a `str`.

        `attrs["separator"]` holds a text file's separator, which says how to read 1,234.
        Lines of bare separators are spreadsheets' padding, unless `keep_blank` makes them rows.
        """
        if size < 1:
            raise ValueError(f"A batch needs at least one row, not {size}.")
        if self.dialect is None:
            batches = parquet_batches(self.path, size)
        else:
            batches = _text_batches(self.path, self.dialect, size, keep_blank)
        for columns in batches:
            frame = pa.table(columns, names=self.header).to_pandas()
            if self.dialect is not None:
                frame.attrs["separator"] = self.dialect.separator
            yield frame


def open_table(path: Path, columns: Collection[str] = ()) -> Table:
    """Read the header of a CSV, TSV or Parquet file, whatever its name ends in.

    `columns` are names known from a schema. They settle the separator and which line is the
    header; without them it is the first line that is not empty.
    """
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a folder or a pipe. Give a CSV or Parquet file.")
    if is_parquet(path):
        dialect, header = None, tuple(name.strip() for name in parquet_names(path))
    else:
        dialect = find_dialect(path, columns)
        header = tuple(name for name in dialect.names if name)
        if unnamed := [str(i + 1) for i, name in enumerate(dialect.names) if not name]:
            note(f"Left out of {path}, for want of a name: column {', '.join(unnamed)}.")
    for name, count in Counter(header).items():
        if count > 1:
            raise UserError(f"{path} has {count} columns named {name!r}. Give each its own name.")
    return Table(header, path, dialect)


def table_suffix(path: Path) -> str:
    """The suffix to hand to `write_table` for a file of this name.

    >>> table_suffix(Path("rows.v2.CSV.gz"))
    '.csv.gz'
    """
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise _unknown_suffix(path.name)


def write_table(file: BinaryIO, batches: Iterable[pd.DataFrame], suffix: str = ".csv") -> None:
    """Stream frames of `str` cells, all with the same columns, to `file`, and leave it open."""
    if suffix.lower() not in _SUFFIXES:
        raise _unknown_suffix(suffix)
    suffix = suffix.lower()
    if suffix == ".parquet":
        _write_parquet(file, batches)
        return
    separator = "\t" if suffix.startswith(".tsv") else ","
    chunks = (_format(frame, separator, header=i == 0) for i, frame in enumerate(batches))
    if suffix.endswith(".gz"):
        # By default gzip records the file's name and the time, which a release must not hold.
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
            packed.writelines(chunks)
    else:
        file.writelines(chunks)


def _text_batches(
    path: Path, dialect: Dialect, size: int, keep_blank: bool
) -> Iterator[list[pa.Array]]:
    malformed = [MALFORMED] * len(dialect.names)
    with closing(read_lines(path)) as lines:
        records = read_records(
            lines, dialect.separator, len(dialect.names), dialect.skip, keep_blank
        )
        while rows := [cells or malformed for cells in itertools.islice(records, size)]:
            yield [
                pc.utf8_trim_whitespace(pa.array(cells, pa.string()))
                for name, cells in zip(dialect.names, zip(*rows, strict=True), strict=True)
                if name
            ]


def _unknown_suffix(name: str) -> UserError:
    return UserError(
        f"Cannot write a table as {name!r}. End the file's name in one of {', '.join(_SUFFIXES)}."
    )


def _format(frame: pd.DataFrame, separator: str, header: bool) -> bytes:
    columns = [pa.array(cells, pa.large_string()) for _, cells in frame.items()]
    if header:
        names = (pa.array([name], pa.large_string()) for name in frame.columns)
        columns = [pa.chunked_array(pair) for pair in zip(names, columns, strict=True)]
    nothing, quote, between = (pa.scalar(text, pa.large_string()) for text in ("", '"', separator))

    def quoted(cells: pa.Array) -> pa.Array:
        special = pc.match_substring_regex(cells, f'["\r\n{separator}]')
        if not pc.any(special).as_py():
            return cells
        doubled = pc.replace_substring(cells, '"', '""')
        return pc.if_else(
            special, pc.binary_join_element_wise(quote, doubled, quote, nothing), cells
        )

    lines = pc.binary_join_element_wise(*map(quoted, columns), between).to_pylist()
    bare = separator * (len(columns) - 1)  # It would be skipped as an empty row.
    return "".join(f'""{line}\n' if line == bare else f"{line}\n" for line in lines).encode()


def _write_parquet(file: BinaryIO, batches: Iterable[pd.DataFrame]) -> None:
    frames = iter(batches)
    first = next(frames, pd.DataFrame())
    schema = pa.schema([(name, pa.string()) for name in first.columns])
    with pq.ParquetWriter(file, schema) as writer:
        for frame in itertools.chain([first], frames):
            writer.write_table(pa.Table.from_pandas(frame, schema, preserve_index=False))
