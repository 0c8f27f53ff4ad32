"""From lines to records, such that a broken record leaves its neighbours as they are.

Over a whole file, `csv.reader` lets one unclosed quote swallow every row up to the next quote.
Here each record gets a reader of its own, and takes more than one line only if those lines form
one valid CSV record as wide as the header. Otherwise reading resumes at the very next line.
"""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator

from pearlkit.io.limits import LONGEST_RECORD, too_long
from pearlkit.terminal import note

csv.field_size_limit(2**31 - 1)  # A cell cut short would have its inner lines read as rows.


def read_records(
    lines: Iterator[str], separator: str, width: int, skip: int = 0, keep_blank: bool = False
) -> Iterator[list[str] | None]:
    r"""Yield `width` cells for each record after line `skip`, or None if it has another number.

    Empty lines are passed over, and so are lines of bare separators unless `keep_blank`.

    >>> list(read_records(iter(['1,"a\n', '2,b\n', '3\n']), ",", 2))
    [['1', '"a'], ['2', 'b'], None]
    """
    lines = itertools.islice(lines, skip, None)
    ahead: deque[str] = deque()
    number, padding = skip, f" \t\n\x1a{separator}"  # DOS ends a file with \x1a.
    if keep_blank:
        padding = padding.replace(separator, "")
    doubtful: list[str] = []
    while line := ahead.popleft() if ahead else next(lines, ""):
        number += 1
        if not line.strip(padding):
            continue
        cells = split_line(line, separator)
        if cells is None:
            cells, used = split_record(_look_ahead(line, ahead, lines, width), separator, width)
            taken = [ahead.popleft() for _ in range(used - 1)]
            if taken and min(line.count(separator), taken[-1].count(separator)) >= width - 1:
                doubtful.append(f"{number} to {number + len(taken)}")
            number += len(taken)
        yield fit_width(cells, width)
    if doubtful:
        # One long cell and two stray quotes can be the same bytes. Splitting would let one
        # person's cell add rows to a valid file, so the standard wins and the operator is told.
        more = f" (and {len(doubtful) - 1:,} more such runs)" if doubtful[1:] else ""
        note(
            f"Lines {doubtful[0]}{more} are joined by a quoted cell and were read as one row. "
            "If they are separate rows, the guarantee does not hold for them: remove the stray "
            "quotes and run again."
        )


def split_line(line: str, separator: str) -> list[str] | None:
    """The cells of one line, or None if its quotes are not valid on their own."""
    if '"' not in line:
        return _split(line, separator)
    return _parse([line], separator)[0]


def split_record(
    lines: Iterable[str], separator: str, width: int | None = None
) -> tuple[list[str], int]:
    """The cells of the record that starts `lines`, and how many lines it takes."""
    exact, padded, alone = itertools.tee(lines, 3)
    after_quote = re.compile(f'" +(?={re.escape(separator)}|$)')
    for attempt in (exact, (after_quote.sub('"', line) for line in padded)):
        cells, used = _parse(attempt, separator)
        if cells is not None and (used == 1 or width is None or fit_width(cells, width)):
            return cells, used
    return _split(next(alone), separator), 1  # Its quotes are just characters.


def _split(line: str, separator: str) -> list[str]:
    """Several spaces are one separator, as in a table that is aligned by them."""
    return line.split() if separator == " " else line.removesuffix("\n").split(separator)


def _parse(lines: Iterable[str], separator: str) -> tuple[list[str] | None, int]:
    lines = (line.strip(" \n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1


def _look_ahead(line: str, ahead: deque[str], lines: Iterator[str], width: int) -> Iterator[str]:
    """Yield `line` and the lines after it, and keep those in `ahead` to be read again."""
    yield line
    closed, length = 0, len(line)
    for index in itertools.count():
        if index == len(ahead):
            if not (following := next(lines, "")):
                return
            ahead.append(following)
        if (length := length + len(ahead[index])) > LONGEST_RECORD:
            raise too_long(f"The row that starts {line[:40]!r}")
        yield ahead[index]
        closed += '"' in ahead[index].replace('""', "")
        if closed > width:  # More cells have ended than a record has.
            return


def fit_width(cells: list[str], width: int) -> list[str] | None:
    """The cells without trailing separators, if there are then `width` of them."""
    if len(cells) == width:
        return cells
    if len(cells) < width or any(cell.strip() for cell in cells[width:]):
        return None
    return cells[:width]
