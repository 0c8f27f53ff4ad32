"""The one writer of tables."""

import csv
import gzip
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pearlkit.errors import UserError
from pearlkit.io.tables.header import distinct

_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
# A spreadsheet runs a cell that starts so, unless it is a number or only signs.
_FORMULA, _HARMLESS = r"^[=+\-@\t\r]", r"^[-+]([$€£]?[0-9.,]+([eE][-+]?[0-9]+)?%?|[-+]*)$"
# A spreadsheet may split at any of these, whatever our separator is. The csv module quotes a cell
# that holds a character of its line ending, so it is given them all as that.
_SPLITS = ",;\t\r\n"
_ROWS_AT_ONCE = 4096


def table_suffix(path: Path) -> str:
    """The suffix to hand to `write_table` for a file of this name.

    >>> table_suffix(Path("rows.v2.CSV.gz"))
    '.csv.gz'
    """
    for suffix in _SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise _unknown_suffix(path.name)


def write_table(
    file: BinaryIO,
    batches: Iterable[pd.DataFrame | pa.Table],
    suffix: str = ".csv",
    header: bool = True,
) -> None:
    """Stream a table to a file.

    Args:
        file: It is left open.
        batches: Of the same columns and types, which Parquet keeps. In text, a null is blank.
        suffix: From `table_suffix`.
        header: False continues a text file.
    """
    if suffix.lower() not in _SUFFIXES:
        raise _unknown_suffix(suffix)
    suffix, tables = suffix.lower(), map(_as_arrow, batches)
    if suffix == ".parquet":
        _write_parquet(file, tables)
        return
    chunks = _chunks(tables, "\t" if suffix.startswith(".tsv") else ",", header)
    if suffix.endswith(".gz"):
        # By default gzip records the file's name and the time, which a release must not hold.
        with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
            packed.writelines(chunks)
    else:
        file.writelines(chunks)


def _unknown_suffix(name: str) -> UserError:
    return UserError(
        f"Cannot write a table as {name!r}. End the file's name in one of {', '.join(_SUFFIXES)}."
    )


def _as_arrow(batch: pd.DataFrame | pa.Table) -> pa.Table:
    if isinstance(batch, pa.Table):
        return batch
    return pa.table([pa.array(cells) for _, cells in batch.items()], list(batch.columns))


def _chunks(tables: Iterable[pa.Table], separator: str, header: bool) -> Iterator[bytes]:
    for number, table in enumerate(tables):
        if header and number == 0:
            yield _lines([[name] for name in _texts(pa.array(table.column_names))], separator)
        for batch in table.to_batches(_ROWS_AT_ONCE):
            yield _lines(list(map(_texts, batch.columns)), separator)


def _texts(cells: pa.Array) -> list[str]:
    """With an apostrophe before each that a spreadsheet would run."""
    if pa.types.is_floating(cells.type):  # NumPy keeps the point of 1.0, and Arrow does not.
        spelled = cells.to_numpy(zero_copy_only=False).astype(str)
        cells = pc.if_else(cells.is_valid(), spelled, "")
    cells = cells.cast(pa.string()).fill_null("")
    formula = pc.match_substring_regex(cells, _FORMULA)
    if pc.any(formula).as_py():
        formula = pc.and_not(formula, pc.match_substring_regex(cells, _HARMLESS))
        cells = pc.if_else(formula, pc.binary_join_element_wise("'", cells, ""), cells)
    return cells.to_numpy(zero_copy_only=False).tolist()


def _lines(columns: list[list[str]], separator: str) -> bytes:
    written: list[str] = []
    target = SimpleNamespace(write=written.append)
    writer = csv.writer(target, delimiter=separator, lineterminator=_SPLITS)
    writer.writerows(zip(*columns, strict=True))
    bare = separator * (len(columns) - 1)  # It would pass for an empty row.
    lines = (line.removesuffix(_SPLITS) for line in written)
    return "".join(f'""{line}\n' if line == bare else f"{line}\n" for line in lines).encode()


def _write_parquet(file: BinaryIO, tables: Iterator[pa.Table]) -> None:
    first = next(tables, pa.table({}))
    names = distinct(first.column_names)
    schema = first.rename_columns(list(names)).schema
    with pq.ParquetWriter(file, schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table.rename_columns(list(names)).cast(schema))
