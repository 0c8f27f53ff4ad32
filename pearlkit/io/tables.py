"""The one reader of tables. Cells are text; only a schema gives them a type."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.errors import UserError
from pearlkit.io.dialect import NO_SEPARATOR, find_dialect
from pearlkit.io.header import TOP_ROWS, Header, Layout, Row, distinct, find_header
from pearlkit.io.json_lines import json_keys, json_records
from pearlkit.io.limits import check_columns
from pearlkit.io.parquet import is_parquet, parquet_batches, parquet_names
from pearlkit.io.records import fit_width, read_records
from pearlkit.io.text import read_lines
from pearlkit.io.values import MALFORMED, spell, spell_all
from pearlkit.io.workbooks import choose_sheet, is_zip, sheet_rows
from pearlkit.terminal import note

Records = Generator[list[str] | None, None, None]  # None for one of the wrong width.
_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}
_AUTOMATIC = Layout()


@dataclass(frozen=True)
class Table:
    """A table whose header has been read. Make one with `open_table` or `frame_table`.

    Attributes:
        headings: As the source has them, with any repeats and blanks.
        dialect: How it is read, in words for the operator.
        columns: From a size and `keep_blank` to batches, with an array for each heading.
        separator: A text file's, which says how to read 1,234.
    """

    headings: tuple[str, ...]
    dialect: str
    columns: Callable[[int, bool], Iterator[list[pa.Array]]]
    separator: str = ","

    @property
    def header(self) -> tuple[str, ...]:
        """The columns' names, which are all different."""
        return distinct(self.headings)

    def empty(self) -> pd.DataFrame:
        """A batch of no rows, for a reader that needs one even from a header alone."""
        return pd.DataFrame({name: [] for name in self.header}, dtype=str)

    def arrays(self, size: int, keep_blank: bool = False) -> Iterator[list[pa.Array]]:
        """Stream the rows from the first, up to `size` at a time, as trimmed text.

        Rows of only blanks are spreadsheets' padding, unless `keep_blank` makes them rows.
        """
        if size < 1:
            raise ValueError(f"A batch needs at least one row, not {size}.")
        for columns in self.columns(size, keep_blank):
            yield list(map(_cleaned, itertools.compress(columns, self.headings)))

    def batches(self, size: int = 8192, keep_blank: bool = False) -> Iterator[pd.DataFrame]:
        """`arrays` as frames of `str`, with the separator in `attrs["separator"]`."""
        for columns in self.arrays(size, keep_blank):
            frame = pa.table(columns, names=self.header).to_pandas()
            frame.attrs["separator"] = self.separator
            yield frame


def open_table(path: Path, columns: Sequence[str] = (), layout: Layout = _AUTOMATIC) -> Table:
    """Read the header of a CSV, TSV, JSON Lines, xlsx or Parquet file, whatever its name ends in.

    `columns` are names known from a schema or a flag. They settle the separator and the header.
    """
    if path.exists() and not path.is_file():
        raise UserError(f"{path} is a folder or a pipe. Give a table file.")
    if is_parquet(path):
        names = tuple(name.strip() for name in parquet_names(path))
        table = Table(names, "Parquet", lambda size, _: parquet_batches(path, size))
    elif is_zip(path):
        table = _open_sheet(path, columns, layout)
    elif keys := json_keys(path, columns):
        table = _of_records(tuple(keys), "JSON Lines", lambda _: json_records(path, keys))
    else:
        table = _open_text(path, columns, layout)
    return _checked(table, path)


def frame_table(frame: pd.DataFrame) -> Table:
    """A DataFrame's rows. Its index and its stored categories are not public, and go unread."""
    if not isinstance(frame, pd.DataFrame):
        raise UserError(f"Expected a pandas DataFrame, not {type(frame).__name__}.")

    def columns(size: int, _: bool) -> Iterator[list[pa.Array]]:
        for start in range(0, len(frame), size):
            yield [spell_all(cells) for _, cells in frame.iloc[start : start + size].items()]

    return _checked(Table(tuple(map(spell, frame.columns)), "a DataFrame", columns), "the frame")


def _checked(table: Table, where: object) -> Table:
    check_columns(where, len(table.headings))
    if not any(table.headings):
        raise UserError(f"No column of {where} has a name. Give a table with a header.")
    if unnamed := [str(i + 1) for i, name in enumerate(table.headings) if not name]:
        note(f"Left out of {where}, for want of a name: column {', '.join(unnamed)}.")
    return table


def _open_text(path: Path, known: Sequence[str], layout: Layout) -> Table:
    separator, header = find_dialect(path, known, layout)

    def records(keep_blank: bool) -> Records:
        with closing(read_lines(path)) as lines:
            yield from read_records(lines, separator, len(header.headings), header.skip, keep_blank)

    between = f"separated by {_NAMES.get(separator, repr(separator))}"
    dialect = f"text, {'in one column' if separator == NO_SEPARATOR else between}, {_where(header)}"
    headings = tuple(_cleaned(pa.array(header.headings, pa.string())).to_pylist())
    return _of_records(headings, dialect, records, separator)


def _open_sheet(path: Path, known: Sequence[str], layout: Layout) -> Table:
    sheet = choose_sheet(path, layout.sheet)
    with closing(sheet_rows(path, sheet)) as rows:
        top = list(itertools.islice(rows, TOP_ROWS))
    widest = max((j + 1 for cells in top for j, cell in enumerate(cells) if cell), default=0)
    padded = ([*cells, *[""] * widest][:widest] for cells in top)
    filled = [Row(cells, i, i) for i, cells in enumerate(padded, 1) if any(cells)]
    if layout.header_row == 0 and filled:  # One row's stray cell must not add a column.
        ends = sorted(max(j + 1 for j, cell in enumerate(row.cells) if cell) for row in filled)
        filled = [row._replace(cells=row.cells[: ends[len(ends) * 9 // 10]]) for row in filled]
    header = find_header(path, filled, known, layout.header_row)
    width = len(header.headings)

    def records(keep_blank: bool) -> Records:
        with closing(sheet_rows(path, sheet)) as rows:
            for cells in filter(any, itertools.islice(rows, header.skip, None)):
                yield fit_width(cells + [""] * (width - len(cells)), width)

    return _of_records(header.headings, f"the sheet {sheet!r}, {_where(header)}", records)


def _of_records(
    headings: tuple[str, ...],
    dialect: str,
    records: Callable[[bool], Records],
    separator: str = ",",
) -> Table:
    return Table(headings, dialect, functools.partial(_columns, records, len(headings)), separator)


def _columns(
    records: Callable[[bool], Records], width: int, size: int, keep_blank: bool
) -> Iterator[list[pa.Array]]:
    malformed = [MALFORMED] * width
    with closing(records(keep_blank)) as stream:
        while rows := [cells or malformed for cells in itertools.islice(stream, size)]:
            yield [pa.array(cells, pa.large_string()) for cells in zip(*rows, strict=True)]


def _cleaned(cells: pa.Array) -> pa.Array:
    """Trimmed, and without the apostrophe that keeps a spreadsheet from running a cell."""
    cells = pc.utf8_trim_whitespace(pc.ascii_rtrim(cells.cast(pa.large_string()), "\0"))
    if pc.any(pc.starts_with(cells, "'")).as_py():
        return pc.replace_substring_regex(cells, r"^'([=+\-@])", r"\1")
    return cells


def _where(header: Header) -> str:
    return f"with its header in row {header.row}" if header.row else "with no header"
