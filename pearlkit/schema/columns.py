"""The kinds of column, and their form in a schema file."""

import json
import math
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pearlkit.errors import UserError, suggest

_FORMS = 'Write {"values": ["a", "b"]} for categories, or {"min": 0, "max": 100} for numbers.'


@dataclass(frozen=True)
class Categorical:
    """A column that holds one of `values`, or a blank if it is nullable."""

    name: str
    values: tuple[str, ...]
    nullable: bool = False

    def __post_init__(self) -> None:
        if not self.levels:
            raise _error(self.name, 'has no "values". List at least one.')
        for value, count in Counter(level.strip() for level in self.levels).items():
            if count > 1:
                raise _error(self.name, f"lists {value!r} {count} times. List it once.")

    @property
    def levels(self) -> tuple[str, ...]:
        """Every cell that is allowed: the values, then the blank."""
        return (*self.values, "") if self.nullable else self.values

    def to_json(self) -> dict[str, Any]:
        return {"values": list(self.values), "nullable": self.nullable}


@dataclass(frozen=True)
class Numeric:
    """A column that holds a number from `min` to `max`, or a blank if it is nullable."""

    name: str
    min: float
    max: float
    integer: bool = False
    nullable: bool = False
    decimal: str | None = None  # The decimal mark of the input, if it is declared.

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
        if self.decimal not in (None, ".", ","):
            raise _error(self.name, f'has {self.decimal!r} as "decimal". Write "." or ",".')

    def to_json(self) -> dict[str, Any]:
        spec: dict[str, Any] = {"min": self.min, "max": self.max}
        spec |= {"integer": self.integer, "nullable": self.nullable}
        return spec | ({"decimal": self.decimal} if self.decimal else {})


Column = Categorical | Numeric


def column_from_json(name: str, spec: Any) -> Column:
    """The column that one entry of a schema file describes.

    >>> column_from_json("grade", {"values": [1, 2, None]})
    Categorical(name='grade', values=('1', '2'), nullable=True)
    """
    if not isinstance(spec, dict):
        raise _error(name, f"is described by {spec!r}. {_FORMS}")
    numeric_keys = ("min", "max", "integer", "decimal")
    check_keys(spec, ("values", *numeric_keys, "nullable", "description"), f"Column {name!r}")
    if "values" in spec:
        if mixed := [key for key in numeric_keys if key in spec]:
            raise _error(name, f'has both "values" and "{mixed[0]}". {_FORMS}')
        return _categorical(name, spec)
    if missing := [key for key in ("min", "max") if key not in spec]:
        raise _error(name, f'has neither "values" nor "{missing[0]}". {_FORMS}')
    integer, nullable = _flag(name, spec, "integer"), _flag(name, spec, "nullable")
    return Numeric(name, spec["min"], spec["max"], integer, nullable, spec.get("decimal"))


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


def _categorical(name: str, spec: dict[str, Any]) -> Categorical:
    listed = spec["values"]
    if not isinstance(listed, list) or any(isinstance(value, list | dict) for value in listed):
        raise _error(name, 'has "values" that are not a plain list. Write them as ["a", "b"].')
    values = tuple(value for value in map(value_from_json, listed) if value.strip())
    return Categorical(name, values, _flag(name, spec, "nullable") or len(values) < len(listed))


def _flag(name: str, spec: dict[str, Any], key: str) -> bool:
    flag = spec.get(key, False)
    if not isinstance(flag, bool):
        raise _error(name, f'has {flag!r} as "{key}". Write true or false, unquoted.')
    return flag


def _error(name: str, problem: str) -> UserError:
    return UserError(f"Column {name!r} {problem}")
