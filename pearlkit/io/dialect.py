"""Finds a text table's header and separator. They are public, so no record has a say in them."""

import itertools
import re
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from pearlkit.errors import UserError, suggest
from pearlkit.io.records import split_record
from pearlkit.io.text import read_lines

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # In a file of one column, a comma is part of the cell.
_MAX_HEADER_LINE = 200
_DECLARATION = re.compile(r'"?sep=([^"\n])"?[,;\s]*', re.IGNORECASE)


class Dialect(NamedTuple):
    separator: str
    names: tuple[str, ...]  # Blank where a column has no name.
    skip: int  # The lines before the first record.


def find_dialect(path: Path, columns: Collection[str]) -> Dialect:
    """The header is the first line that names all `columns`, or else the one that names most."""
    with closing(read_lines(path)) as lines:
        head = list(itertools.islice(lines, _MAX_HEADER_LINE))
    known = {name.casefold() for name in columns}

    def score(dialect: Dialect) -> int:
        return len(known.intersection(name.casefold() for name in dialect.names))

    best = None
    for readings in _readings(head):
        dialect = max(readings, key=lambda reading: (score(reading), len(reading.names)))
        if best is None or score(dialect) > score(best):
            best = dialect
        if score(best) == len(known):
            break
    if best is None:
        raise UserError(f"{path} is empty. Give a table with a header line and rows.")
    if not score(best):
        _check_unknown_header(path, best.names, columns)
    return best


def _readings(head: list[str]) -> Iterator[list[Dialect]]:
    """For each line that could be the header, how it reads under each separator."""
    declared = ""
    for index, line in enumerate(head):
        if match := _DECLARATION.fullmatch(line):
            declared = match[1]
        elif line.strip(f'{_SEPARATORS}{declared}" \n'):
            yield [_reading(head, index, each, bool(declared)) for each in declared or _SEPARATORS]


def _reading(head: list[str], index: int, separator: str, declared: bool) -> Dialect:
    cells, used = split_record(head[index:], separator)
    names = [cell.strip() for cell in cells]
    if len(names) == 1 and not declared:
        separator = _NO_SEPARATOR
    while names and not names[-1]:
        names.pop()
    return Dialect(separator, tuple(names), index + used)


def _check_unknown_header(path: Path, names: tuple[str, ...], columns: Collection[str]) -> None:
    """Refuse a first line that holds no known name, unless it can still be a header."""
    if re.search(r"[\x00-\x08]", "".join(names)):
        raise UserError(f"{path} is not text, or is damaged. Save the table as CSV or Parquet.")
    if columns:
        wanted = next(iter(columns))
        raise UserError(
            f"{path} has no header that names the column {wanted!r}.{suggest(wanted, names)} "
            "Check the name, or add a first line with the columns' names, separated by commas, "
            "semicolons, tabs or pipes."
        )
    if all(re.fullmatch(r"[-+\d.,]*", name) for name in names):
        raise UserError(
            f"{path} has no header: its first line holds only numbers. "
            "Add a first line with the columns' names."
        )
