"""The rows of one sheet of an Excel workbook, as text."""

import re
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pearlkit.errors import UserError, listed, suggest
from pearlkit.io.header import TOP_ROWS
from pearlkit.io.limits import check_unpacked
from pearlkit.io.values import spell


def is_zip(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PK\x03\x04"
    except OSError:
        return False  # The text reader says what is wrong.


def choose_sheet(path: Path, wanted: str | None) -> str:
    """The sheet that is named, or else the only visible one with two rows or more."""
    with _opened(path) as book:
        names = [sheet.title for sheet in book.worksheets]
        tables = [sheet.title for sheet in book.worksheets if _holds_a_table(sheet)]
    if wanted is not None and wanted not in names:
        hint = suggest(wanted, names) or f" It has {listed(names)}."
        raise UserError(f"{path} has no sheet named {wanted!r}.{hint}")
    if wanted is None and len(tables) > 1:
        raise UserError(f"{path} has the sheets {listed(tables)}. Name one with --sheet.")
    return wanted or (tables or names)[0]


def sheet_rows(path: Path, name: str) -> Generator[list[str], None, None]:
    """Every row from the first, empty ones too. A formula gives its stored result."""
    with _opened(path) as book:
        for row in book[name].iter_rows():
            yield list(map(_text, row))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import openpyxl  # Slow to import, and most tables are not workbooks.

    try:
        with path.open("rb") as file:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            check_unpacked(path, unpacked, path.stat().st_size)
            with warnings.catch_warnings(action="ignore"):  # Of styles and charts that it drops.
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs store a wrong size.
            yield book
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise UserError(
            f"{path} is a zip archive but not a readable .xlsx workbook ({error}). "
            "Save the sheet as CSV, or unpack the archive, and give that file."
        ) from error


def _holds_a_table(sheet: Any) -> bool:
    top = sheet.iter_rows(max_row=TOP_ROWS, values_only=True)
    filled = sum(any(cell is not None for cell in row) for row in top)
    return filled > 1 and sheet.sheet_state == "visible"


def _text(cell: Any) -> str:
    """A code that the sheet shows with leading zeros keeps them."""
    text = spell(cell.value)
    if text.isdigit() and re.fullmatch("00+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text
