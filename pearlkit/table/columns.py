"""The kinds of column, and their form in a schema file."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from pearlkit.errors import UserError, suggest
from pearlkit.table.dates import (
    DAY,
    ISO_DAY,
    ISO_SECOND,
    has_year,
    is_spelling,
    read_dates,
    spell_dates,
    step_of,
)
from pearlkit.table.zones import is_zone

# A made-up identifier is a sample's tag times SERIALS, plus a serial number. It has 15 digits,
# which a float and a spreadsheet hold exactly.
TAGS, SERIALS = range(10**5, 10**6 - 1), 10**9
_FORMS = 'Write {"values": ["a", "b"]} for categories, or {"min": 0, "max": 100} for numbers.'


@dataclass(frozen=True)
class Categorical:
    """A column that holds one of `values`, or a blank if it is nullable."""

    name: str
    values: tuple[str, ...]
    nullable: bool = False
    other: str | None = None  # The category of any other cell. Else its row is left out.

    def __post_init__(self) -> None:
        if self.other is not None and self.other not in self.categories:
            raise _error(self.name, f'has {self.other!r} as "other". Name one of its "values".')
        if not self.categories:
            raise _error(self.name, 'has no "values". List at least one.')
        for value, count in Counter(category.strip() for category in self.categories).items():
            if count > 1:
                raise _error(self.name, f"lists {value!r} {count} times. List it once.")

    @property
    def categories(self) -> tuple[str, ...]:
        """The values, then the blank if it is allowed."""
        return (*self.values, "") if self.nullable else self.values

    def to_json(self) -> dict[str, Any]:
        return _given(values=list(self.values), nullable=self.nullable, other=self.other)


@dataclass(frozen=True)
class Numeric:
    """A column of numbers, dates or durations from `min` to `max`, and of its `categories`."""

    name: str
    min: float
    max: float
    integer: bool = False
    nullable: bool = False
    decimal: str | None = None  # The decimal mark of the input, if it is declared.
    words: tuple[str, ...] = ()  # Such as "?" or "NA".
    other: str | None = None  # The cell that an unreadable one counts as. Else its row is left out.
    digits: int | None = None  # The most decimals that are written.
    pattern: str = "#"  # What stands around a number, such as "$#".
    date: str | None = None  # Its spelling. The numbers are then `step`s since 1970.
    duration: bool = False  # The numbers are seconds.
    multiple: int = 1  # Of every number: in `step`s, or with `digits` in units of the last one.
    zone: str | None = None  # Such as "Europe/Paris". The numbers are then on its clocks.

    def __post_init__(self) -> None:
        for key, bound in (("min", self.min), ("max", self.max)):
            if isinstance(bound, bool) or not isinstance(bound, int | float):
                raise _error(self.name, f'has {bound!r} as "{key}". Write a number, unquoted.')
            # Beyond 2⁵³ a float skips whole numbers. NaN fails the comparison too.
            limit = 2**53 if self.integer else 1e300
            if not abs(bound) <= limit:
                raise _error(self.name, f'has {bound} as "{key}". Keep it within ±{limit:.0e}.')
            if self.integer and bound != math.floor(bound):
                raise _error(self.name, f'is "integer" but has {bound} as "{key}". Round it.')
        if self.min > self.max:
            raise _error(self.name, f'has "min" {self.min} above "max" {self.max}. Swap them.')
        if self.date and self.duration:
            raise _error(self.name, 'has both "date" and "duration". Keep one.')
        if self.decimal not in (None, ".", ","):
            raise _error(self.name, f'has {self.decimal!r} as "decimal". Write "." or ",".')
        if self.digits not in (None, *range(16)):
            raise _error(self.name, f'has {self.digits!r} as "digits". Write 0 to 15, unquoted.')
        if not (isinstance(self.pattern, str) and self.pattern.count("#") == 1):
            raise _error(self.name, f'has {self.pattern!r} as "pattern". Write, say, "$#" or "#%".')
        self._check_multiple()
        if self.zone is not None and not is_zone(self.zone):
            raise _error(self.name, f'has {self.zone!r} as "zone". Write, say, "Europe/Paris".')
        if self.zone and not (self.date and has_year(self.date) and self.step < DAY):
            raise _error(self.name, 'has a "zone" but no "date" with a time of day. Remove it.')

    @property
    def categories(self) -> tuple[str, ...]:
        """The cells that are allowed and are not numbers."""
        return ("", *self.words) if self.nullable else self.words

    @property
    def step(self) -> int:
        """For dates, the seconds in one of its units."""
        return step_of(self.date) if self.date else 1

    @property
    def spacing(self) -> float:
        """From one number that it can hold to the next, or 0 if it can hold any."""
        if self.integer:
            return self.multiple
        return 0 if self.digits is None else self.multiple / 10**self.digits

    def to_json(self) -> dict[str, Any]:
        spec: dict[str, Any] = {"min": self.min, "max": self.max, "integer": self.integer}
        if self.duration:
            spec["duration"] = True
        if self.date:
            iso = ISO_DAY if self.step == DAY else ISO_SECOND
            low, high = spell_dates(self.step * np.array([self.min, self.max]), iso).to_pylist()
            spec = {"date": self.date, "min": low, "max": high}
        pattern, words = None if self.pattern == "#" else self.pattern, list(self.words) or None
        spec |= _given(nullable=self.nullable, words=words, other=self.other)
        spec |= _given(multiple=None if self.multiple == 1 else self.multiple, zone=self.zone)
        return spec | _given(decimal=self.decimal, digits=self.digits, pattern=pattern)

    def _check_multiple(self) -> None:
        if type(self.multiple) is not int or not 1 <= self.multiple <= 2**53:
            raise _error(self.name, f'has {self.multiple!r} as "multiple". Write 1, 2 or more.')
        if self.multiple == 1:
            return
        if not self.spacing:
            raise _error(self.name, 'has a "multiple". Add "integer": true, or its "digits".')
        if any(abs(math.remainder(end / self.spacing, 1)) > 1e-6 for end in (self.min, self.max)):
            raise _error(self.name, 'has a "min" or a "max" that is no "multiple". Round it.')


@dataclass(frozen=True)
class Identifier:
    """A column that is never measured. Each synthetic row gets a new, made-up value."""

    name: str
    blank: float = 0.0  # The share of synthetic rows that get none.
    categories: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        if type(self.blank) not in (int, float) or not 0 <= self.blank <= 1:
            raise _error(self.name, f'has {self.blank!r} as "blank". Write a share from 0 to 1.')

    def to_json(self) -> dict[str, Any]:
        return _given(kind="identifier", blank=self.blank or None)


@dataclass(frozen=True)
class Text:
    """A column that is never measured, and is blank in every synthetic row."""

    name: str
    categories: ClassVar[tuple[str, ...]] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": "text"}


@dataclass(frozen=True)
class Undeclared:
    """A column whose description must be learned through the curator."""

    name: str
    categories: ClassVar[tuple[str, ...]] = ()

    def to_json(self) -> dict[str, Any]:
        return {"kind": "learn"}


Column = Categorical | Numeric | Identifier | Text | Undeclared
_KINDS: dict[str, type[Identifier | Text | Undeclared]] = {
    "identifier": Identifier,
    "text": Text,
    "learn": Undeclared,
}


def column_from_json(name: str, spec: Any) -> Column:
    """The column that one entry of a schema file describes.

    >>> column_from_json("grade", {"values": [1, 2, None]})
    Categorical(name='grade', values=('1', '2'), nullable=True, other=None)
    """
    if not isinstance(spec, dict):
        raise _error(name, f"is described by {spec!r}. {_FORMS}")
    style_keys = ("decimal", "digits", "pattern", "date", "multiple", "zone")
    numeric_keys = ("min", "max", "integer", "words", "duration", *style_keys)
    shared_keys = ("nullable", "other", "kind", "public", "description")
    if spec.get("kind") == "identifier" and spec.keys() <= {"kind", "description", "blank"}:
        return Identifier(name, spec.get("blank", 0.0))
    check_keys(spec, ("values", *numeric_keys, *shared_keys), f"Column {name!r}")
    if "kind" in spec:
        if spec["kind"] not in list(_KINDS) or spec.keys() - {"kind", "description"}:
            raise _error(name, f'must have "kind" alone, as one of: {", ".join(_KINDS)}.')
        return _KINDS[spec["kind"]](name)
    if "public" in spec and not _flag(name, spec, "public"):
        raise _error(
            name,
            'has "public": false, since a draft copies real values, and a schema is published. If '
            'they are public knowledge, write "public": true. If not, delete the column\'s entry, '
            "and it is learned privately.",
        )
    other = value_from_json(spec["other"]) if "other" in spec else None
    if "values" in spec:
        if mixed := [key for key in numeric_keys if key in spec]:
            raise _error(name, f'has both "values" and "{mixed[0]}". {_FORMS}')
        return Categorical(name, *_listed(name, spec, "values"), other)
    if missing := [key for key in ("min", "max") if key not in spec]:
        raise _error(name, f'has neither "values" nor "{missing[0]}". {_FORMS}')
    words, nullable = _listed(name, spec, "words")
    low, high = _date_bounds(name, spec) if "date" in spec else (spec["min"], spec["max"])
    integer = _flag(name, spec, "integer") or "date" in spec
    style = {key: spec[key] for key in style_keys if key in spec}
    style["duration"] = _flag(name, spec, "duration")
    return Numeric(name, low, high, integer, nullable, words=words, other=other, **style)


def check_keys(spec: dict[str, Any], known: Collection[str], owner: str) -> None:
    """Refuse an unknown key: a misspelt "nullable" would quietly cost every row with a blank."""
    for key in spec:
        if key not in known:
            raise UserError(
                f"{owner} has the unknown key {key!r}.{suggest(key, known)} "
                f"Use only: {', '.join(known)}."
            )


def value_from_json(value: Any) -> str:
    """A category as a cell spells it: JSON's 1, true and null are "1", "true" and blank."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)


def _listed(name: str, spec: dict[str, Any], key: str) -> tuple[tuple[str, ...], bool]:
    """The cells under `key` that are not blank, and whether the column is nullable."""
    listed = spec.get(key, [])
    if not isinstance(listed, list) or any(isinstance(value, list | dict) for value in listed):
        raise _error(name, f'has "{key}" that are not a plain list. Write them as ["a", "b"].')
    values = tuple(value for value in map(value_from_json, listed) if value.strip())
    return values, _flag(name, spec, "nullable") or len(values) < len(listed)


def _date_bounds(name: str, spec: dict[str, Any]) -> tuple[int, int]:
    if not is_spelling(spec["date"]):
        raise _error(name, f'has {spec["date"]!r} as "date", which is not read. Try "%d/%m/%Y".')
    cells = [str(spec[key]) for key in ("min", "max")]
    bounds = read_dates(pa.array(cells), spec["date"] if has_year(spec["date"]) else ISO_DAY)
    if np.isnan(bounds).any() or not all(re.match(r"\d{4}", cell) for cell in cells):
        raise _error(name, 'needs "min" and "max" as dates of the form "2024-12-31".')
    low, high = bounds // step_of(spec["date"])
    return int(low), int(high)


def _given(**entries: Any) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value is not None}


def _flag(name: str, spec: dict[str, Any], key: str) -> bool:
    flag = spec.get(key, False)
    if not isinstance(flag, bool):
        raise _error(name, f'has {flag!r} as "{key}". Write true or false, unquoted.')
    return flag


def _error(name: str, problem: str) -> UserError:
    return UserError(f"Column {name!r} {problem}")
