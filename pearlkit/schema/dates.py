"""Dates and times as people spell them. A cell's reading depends on no other cell.

A spelling is a `strftime` format, in which %-d, %-m, %-H and %-I have no leading zero. Months have
English names. A time zone is kept as text and not applied: a time is what its own clock showed.
"""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)
_UNLIKE_FIELDS = 1_069_767_930  # 2003-11-25 13:45:30
_MONTHS = "January February March April May June July August September October November December"
_NAMES = {
    "%B": _MONTHS.split(),
    "%b": [name[:3] for name in _MONTHS.split()],
    "%^b": [name[:3].upper() for name in _MONTHS.split()],
}
_MONTH_OF = {name.lower(): i + 1 for names in _NAMES.values() for i, name in enumerate(names)}
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?P<H>\d\d?):(?P<M>\d\d)(:(?P<S>\d\d)(?P<f>[.,]\d{1,9})?)?( ?(?P<p>[AaPp][Mm]))?"
    r"(Z| ?UTC| ?[-+]\d\d(:?\d\d)?)?"
)
_FORMS = [
    re.compile(rf"{date}((T|,? +){_TIME})?", re.ASCII)
    for date in (
        r"(?P<y>\d{4})(?P<s>[-/.])(?P<m>\d\d?)(?P=s)(?P<d>\d\d?)",
        r"(?P<y>(19|20)\d\d)(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<y>(19|20)\d\d)-(?P<m>\d\d)",
        rf"(?P<first>\d\d?)(?P<s>[-/.])(?P<second>\d\d?)(?P=s){_YEAR}",
        rf"(?P<d>\d\d?)\.?[-/ ]?(?P<name>[A-Za-z]{{3,9}})[.,]?[-/ ]?{_YEAR}",
        rf"(?P<name>[A-Za-z]{{3,9}})\.? +(?P<d>\d\d?),? +{_YEAR}",
    )
] + [re.compile(_TIME, re.ASCII)]
_FIELD = re.compile(r"(%[-^]?[A-Za-z])")
_NUMBERS = ("%Y", "%y", "%m", "%d", "%H", "%I", "%M", "%S", "%-m", "%-d", "%-H", "%-I")


class Date(NamedTuple):
    seconds: float  # Since 1970.
    spelling: str


def read_date(cell: str, day_first: bool) -> Date | None:
    """A cell in any usual spelling. `day_first` says how to read 01/02/2024.

    >>> read_date("2/13/1970 1:05 PM", day_first=False)
    Date(seconds=3762300.0, spelling='%-m/%d/%Y %-I:%M %p')
    >>> read_date("2/13/1970", day_first=True) is None
    True
    """
    match = next(filter(None, (form.fullmatch(cell) for form in _FORMS)), None)
    if match is None:
        return None
    names = {"first": "d", "second": "m"} if day_first else {"first": "m", "second": "d"}
    groups = {name: text for name, text in match.groupdict().items() if text and name != "s"}
    parts = {names.get(name, name): text for name, text in groups.items()}
    try:
        moment = _moment(parts)
    except (ValueError, KeyError):
        return None
    for name in sorted(groups, key=match.start, reverse=True):
        field = _field(names.get(name, name), groups[name], "p" in parts)
        cell = cell[: match.start(name)] + field + cell[match.end(name) :]
    return Date((moment - _EPOCH).total_seconds(), cell)


def step_of(spelling: str) -> int:
    """The seconds that a column in this spelling counts in."""
    return 1 if "%S" in spelling else 60 if "%M" in spelling else DAY


def is_day_first(spelling: str) -> bool:
    return spelling.startswith(("%d", "%-d"))


def is_spelling(spelling: object) -> bool:
    """Whether a date that is written so is read back as the same.

    >>> is_spelling("%d/%m/%y"), is_spelling("%y/%m/%d")
    (True, False)
    """
    if not (isinstance(spelling, str) and (fields := _FIELD.findall(spelling))):
        return False
    if not set(fields) <= {*_NUMBERS, *_NAMES, "%p"}:
        return False
    cell = spell_dates(np.array([_UNLIKE_FIELDS]), spelling)
    date = read_date(cell[0].as_py(), is_day_first(spelling))
    return date is not None and spell_dates(np.array([date.seconds]), spelling).equals(cell)


def spell_dates(seconds: np.ndarray, spelling: str) -> pa.Array:
    """
    >>> spell_dates(np.array([3762300]), "%-d %b %y, %I:%M %p").to_pylist()
    ['13 Feb 70, 01:05 PM']
    """
    moments = pa.array(seconds.astype(np.int64), pa.timestamp("s"))
    year, month, hour = (np.asarray(part(moments)) for part in (pc.year, pc.month, pc.hour))
    numbers = {"Y": year, "y": year % 100, "m": month, "H": hour, "I": (hour + 11) % 12 + 1}
    numbers |= {"d": pc.day(moments), "M": pc.minute(moments), "S": pc.second(moments)}

    def piece(text: str) -> pa.Array | str:
        if text in _NUMBERS:
            width = 1 if "-" in text else 4 if text == "%Y" else 2
            return pc.utf8_lpad(pa.array(numbers[text[-1]]).cast(pa.string()), width, "0")
        if text in _NAMES:
            return pa.array(_NAMES[text]).take(month - 1)
        return pa.array(["AM", "PM"]).take(hour // 12) if text == "%p" else text

    return pc.binary_join_element_wise(*map(piece, _FIELD.split(spelling)), "")


def _moment(parts: dict[str, str]) -> datetime.datetime:
    year, hour = int(parts.get("y", 1970)), int(parts.get("H", 0))
    if len(parts.get("y", "")) == 2:
        year += 2000 if year < 69 else 1900  # As POSIX has it.
    if "p" in parts:
        hour = hour % 12 + 12 * (parts["p"].upper() == "PM")
    month = _MONTH_OF[parts["name"].lower()] if "name" in parts else int(parts.get("m", 1))
    day, minute, second = int(parts.get("d", 1)), int(parts.get("M", 0)), int(parts.get("S", 0))
    return datetime.datetime(year, month, day, hour, minute, second)


def _field(name: str, text: str, twelve_hours: bool) -> str:
    if name == "name":
        return "%B" if len(text) > 3 else "%^b" if text.isupper() else "%b"
    if name == "f":
        return text[0] + "0" * (len(text) - 1)
    if name == "y":
        return "%Y" if len(text) == 4 else "%y"
    return "%" + "-" * (len(text) == 1) + ("I" if name == "H" and twelve_hours else name)
