"""Learning how a column spells its numbers or its dates."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.errors import UserError
from pearlkit.schema import Numeric
from pearlkit.schema.cells import without_symbols
from pearlkit.schema.dates import is_day_first, read_date
from pearlkit.schema.kinds import SYMBOLS, Kind, kinds_of
from pearlkit.schema.notation import decimal_mark, plain_marks
from pearlkit.synthesis.discovery.probe import Probe, plain_counts

_MOST_DIGITS = 7
_DAY_AND_MONTH = re.compile(r"%-?[dm][-/.]%-?[dm]")
_AGAIN = "Run the same command again with that flag: it resumes, and spends nothing twice."


def number_style(
    probe: Probe, kinds: np.ndarray, file_marks: Collection[str], separator: str, given: str | None
) -> Numeric:
    """A column of numbers with no bounds yet. `given` is the operator's decimal mark."""
    pattern = "#"
    if kinds[Kind.AMOUNT]:
        pattern = next(filter(None, probe.common("symbols", _patterns, 0.2)), "#")
        bare = probe.histogram("bare kinds", lambda c: kinds_of(without_symbols(c)), len(Kind), 0.1)
        kinds = plain_counts(bare)
    try:
        given = None if plain_marks(kinds) else given  # It settles only what the cells leave open.
        mark = given or decimal_mark(probe.name, kinds, file_marks, separator)
    except UserError as error:
        raise UserError(f"{error} {_AGAIN}") from error
    fractions = [Kind.POINT, Kind.COMMA, Kind.POINT_3 if mark == "." else Kind.COMMA_3]
    digits: int | None = 0
    if kinds[fractions].any():
        counts = probe.histogram("decimals", lambda c: _decimals(c, mark), _MOST_DIGITS + 1, 0.1)
        digits = int(np.flatnonzero(plain_counts(counts)).max(initial=0))
    integer = digits == 0
    digits = None if digits in (0, _MOST_DIGITS) else digits
    return Numeric(probe.name, -1e15, 1e15, integer, decimal=mark, digits=digits, pattern=pattern)


def date_style(probe: Probe, day_first: bool | None) -> Numeric | None:
    """A column of dates with no bounds yet, unless no spelling is common enough to be shown."""
    shown = [key for key in probe.common("spellings", _date_spellings, 0.35) if key]
    if not shown:
        return None
    sure = [key for key in shown if _DAY_AND_MONTH.match(key)]
    spelling = shown[0].removeprefix("?")
    if _DAY_AND_MONTH.match(spelling):
        if day_first is None and not sure and "." not in spelling[:4]:
            raise UserError(
                f"Column {probe.name!r} has dates such as 01/02/2024, and too few of them show "
                f"whether the day comes first. Say --dates day-first or month-first. {_AGAIN}"
            )
        if day_first is None or sure:
            day_first = is_day_first((sure or [spelling])[0])
        spelling = _in_order(spelling, day_first)
        shown = [_in_order(key.removeprefix("?"), day_first) for key in shown]
    for field in "dmHI":  # 12 looks alike with and without padding, so 1 decides.
        if any(f"%-{field}" in key for key in shown):
            spelling = spelling.replace(f"%{field}", f"%-{field}")
    return Numeric(probe.name, -(2**40), 2**40, integer=True, date=spelling)


def _patterns(cells: pa.Array) -> list[str]:
    shapes = (
        re.fullmatch(rf"[-(]?([{SYMBOLS}]\s?)?[-\d.,\s]*\d(\s?[{SYMBOLS}])?\)?", c)
        for c in cells.to_pylist()
    )
    return [f"{m[1] or ''}#{m[2] or ''}" if m and (m[1] or m[2]) else "" for m in shapes]


def _decimals(cells: pa.Array, mark: str) -> np.ndarray:
    found = pc.extract_regex(cells, rf"[{mark}](?P<digits>\d*[1-9])|(?P<exponent>[eE]-\d)")
    digits, exponent = (pc.utf8_length(pc.struct_field(found, i)).fill_null(0) for i in (0, 1))
    return np.minimum(np.asarray(digits) + _MOST_DIGITS * np.asarray(exponent), _MOST_DIGITS)


def _date_spellings(cells: pa.Array) -> list[str]:
    """One that reads both ways is spelled day first, after a question mark."""

    def spelling(cell: str) -> str:
        found = list(
            dict.fromkeys(d.spelling for first in (True, False) if (d := read_date(cell, first)))
        )
        return "?" * (len(found) > 1) + "".join(found[:1])

    return list(map(spelling, cells.to_pylist()))


def _in_order(spelling: str, day_first: bool) -> str:
    fields = r"\1d\2m" if day_first else r"\1m\2d"
    return re.sub(r"^(%-?)[dm]([-/.]%-?)[dm]", fields, spelling)
