"""What kind of thing a cell is, judged from that cell alone."""

import enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pearlkit.schema.dates import read_date


class Kind(enum.IntEnum):
    BLANK = 0
    ZERO = 1
    WHOLE = 2
    POINT = 3  # 1.5, or 1,234,567: the decimal mark is a point.
    COMMA = 4  # 1,5, or 1.234.567.
    POINT_3 = 5  # 1.234, which has two readings.
    COMMA_3 = 6
    AMOUNT = 7  # $5 or 5%.
    DATE = 8
    CODE = 9  # 007, V57 or an address of e-mail.
    WORD = 10
    PROSE = 11


NUMBERS = [Kind.ZERO, Kind.WHOLE, Kind.POINT, Kind.COMMA, Kind.POINT_3, Kind.COMMA_3, Kind.AMOUNT]
SYMBOLS = "$€£¥%"
_GAP = "['’ \u00a0\u2009\u202f]"


def _signed(digits: str) -> str:
    return rf"[-+−]?({digits})|\(({digits})\)|({digits})-"


def _marked(decimal: str, thousands: str) -> str:
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}(({thousands}|{_GAP})\d{{2,3}})*({thousands}|{_GAP})\d{{3}}"
    return _signed(
        rf"({whole})?{decimal}\d+([eE][-+]?\d+)?|[1-9]\d{{0,2}}({thousands}\d{{2,3}})+{thousands}\d{{3}}"
    )


_PATTERNS = {  # The first that fits counts.
    Kind.BLANK: "",
    Kind.ZERO: r"-?0([.,]0+)?",
    Kind.POINT_3: _signed(r"[1-9]\d{0,2}\.\d{3}"),
    Kind.COMMA_3: _signed(r"[1-9]\d{0,2},\d{3}"),
    # A float holds 15 digits, so a longer number is a code.
    Kind.WHOLE: _signed(rf"[1-9]\d{{0,14}}([.,]00?)?|[1-9]\d{{0,2}}({_GAP}\d{{3}})+"),
    Kind.POINT: _marked(r"\.", ",") + r"|-?\d[eE][-+]\d+",
    Kind.COMMA: _marked(",", r"\."),
    Kind.AMOUNT: rf"[-(]?[{SYMBOLS}]\s?-?\d[\d.,]*\)?|-?\d[\d.,\s]*[\s\x{{a0}}]?[{SYMBOLS}]",
    # <0.1, 5+ and a spreadsheet's #DIV/0! stand among numbers, as NA does.
    Kind.WORD: r"[<>≤≥~=]+\s?[\d.,]+|\d+\+|#DIV/0!",
    Kind.CODE: r"\S*[\d@]\S*|[-+()\d ]{7,}",
    Kind.PROSE: r"(?s)(\S+\s+){5}.*|.{60}.*",
}
_MAY_BE_DATE = r"^((19|20)\d{6}|[\w ,.]{1,12}[-/.: ][-\w ,./:+]*\d[\w ]*|\d\d?[A-Za-z]{3}\d+)$"


def kinds_of(cells: pa.Array) -> np.ndarray:
    """
    >>> cells = pa.array(["1,5", "1,234", "007", "31/12/24", "n/a"])
    >>> [Kind(kind).name for kind in kinds_of(cells)]
    ['COMMA', 'COMMA_3', 'CODE', 'DATE', 'WORD']
    """
    fits = [np.asarray(pc.match_substring_regex(cells, f"^({p})$")) for p in _PATTERNS.values()]
    kinds = np.select(fits, list(_PATTERNS), Kind.WORD).astype(np.int8)
    doubtful = np.asarray(pc.match_substring_regex(cells, _MAY_BE_DATE))
    rows = np.flatnonzero(doubtful & ((kinds == Kind.WHOLE) | (kinds >= Kind.CODE)))
    dated = [bool(read_date(c, True) or read_date(c, False)) for c in cells.take(rows).to_pylist()]
    kinds[rows[np.array(dated, bool)]] = Kind.DATE
    return kinds
