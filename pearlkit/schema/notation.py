"""Settling how a file spells its numbers, from how many of its cells are of each kind."""

import dataclasses
from collections.abc import Collection

import numpy as np

from pearlkit.errors import UserError
from pearlkit.schema.kinds import Kind


@dataclasses.dataclass(frozen=True)
class Conventions:
    """What the operator says of a file's cells, where they are ambiguous."""

    decimal: str | None = None
    day_first: bool | None = None


def plain_marks(kinds: np.ndarray) -> set[str]:
    """The decimal marks that a column's cells leave no doubt about."""
    return {mark for mark, kind in ((".", Kind.POINT), (",", Kind.COMMA)) if kinds[kind]}


def decimal_mark(name: str, kinds: np.ndarray, file_marks: Collection[str], separator: str) -> str:
    if plain_marks(kinds):
        return "." if kinds[Kind.POINT] >= kinds[Kind.COMMA] else ","
    if len(file_marks) == 1:
        return next(iter(file_marks))
    wholes = kinds[Kind.WHOLE] > 0  # 950 beside 1,234 says that its comma marks thousands.
    if separator != ";" and (not kinds[Kind.COMMA_3] or (wholes and separator == ",")):
        return "."
    if not kinds[[Kind.POINT_3, Kind.COMMA_3]].any():
        return ","
    raise UserError(
        f"Column {name!r} has numbers such as 1,234 or 1.234, where the mark may be decimal or may "
        "group thousands. Say --decimal point or --decimal comma."
    )
