"""Finds a text table's separator and header, from its top lines. Both count as public."""

import itertools
import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pearlkit.io.header import TOP_ROWS, Header, Layout, Row, find_header, names_known, usual_width
from pearlkit.io.records import split_record
from pearlkit.io.text import read_lines

NO_SEPARATOR = "\x1f"  # In a file of one column, a comma is part of the cell.
_SEPARATORS = "\t;|,"  # In a tie the first wins: a comma is the likeliest to stand inside a cell.
_DECLARATION = re.compile(r'"?sep=([^"\n])"?[,;\s]*', re.IGNORECASE)


def find_dialect(path: Path, known: Sequence[str], layout: Layout) -> tuple[str, Header]:
    """The separator under which a row has most `known` names, or else most rows are alike."""
    with closing(read_lines(path)) as lines:
        head = list(itertools.islice(lines, TOP_ROWS))
    given = layout.separator
    for index, line in enumerate(head[:3]):
        if match := _DECLARATION.fullmatch(line):
            given, head[index] = given or match[1], "\n"
    readings = {each: _rows(head, each) for each in given or (*_SEPARATORS, " ", NO_SEPARATOR)}

    def merit(separator: str) -> tuple[int, float]:
        rows = readings[separator]
        named = max((names_known(row, known) for row in rows), default=0)
        return named, _regularity(rows, separator)

    separator = max(readings, key=merit)
    return separator, find_header(path, readings[separator], known, layout.header_row)


def _regularity(rows: list[Row], separator: str) -> float:
    """How well the rows form a table. One column ranks below any that is mostly regular."""
    width = usual_width(rows)
    if separator == NO_SEPARATOR:
        return 0.5
    if width < 2:
        return 0
    alike = [row for row in rows if len(row.cells) == width]
    share = len(alike) / len(rows)
    if separator == " ":  # Names and sentences have spaces too.
        return 0.51 * (share > 0.95 and width > 3)
    # One name above numbers with decimal commas is one column, not a title above two.
    numbers = all(re.fullmatch(r"-?[\d.]+(,\d+)+", ",".join(row.cells)) for row in alike)
    if separator == "," and width == 2 and numbers and len(rows[0].cells) == 1:
        return 0
    return share + min(width, 9) / 20


def _rows(head: list[str], separator: str) -> list[Row]:
    rows, index = [], 0
    while index < len(head):
        cells, used = split_record(head[index:], separator)
        if head[index].strip(f'{_SEPARATORS}{separator}" \n'):
            rows.append(Row([cell.strip() for cell in cells], index + 1, index + used))
        index += used
    return rows
