"""Dates that are spread over columns for the year, the month and perhaps the day."""

from collections.abc import Iterator

import numpy as np

from pearlkit.table import Categorical, Numeric, Table, Values
from pearlkit.table.amounts import TableAmounts
from pearlkit.table.calendar import date_of
from pearlkit.table.headings import date_part

# Each part's bounds, and what its greatest value must reach where no heading names it.
_PARTS = {"year": (1000, 2500, 1900), "month": (1, 12, 12), "day": (1, 31, 28)}
_NEAREST = 2  # Parts that no heading names must stand so near their year.


def split_dates(table: Table, real: slice) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    """The names of each date's columns, and its days since 1970, or NaN where it has none.

    A wrong guess does no harm, since a fact about it must still hold in the real rows.
    """
    amounts, places = TableAmounts(table), {name: j for j, name in enumerate(table.columns)}
    small = [name for name, values in table.columns.items() if _may_be_a_part(values)]
    free = {part: [n for n in small if _fits(amounts[n][real], n, part)] for part in _PARTS}
    taken: set[str] = set()
    # Years whose headings say so choose first.
    for year in sorted(free["year"], key=lambda name: date_part(name) is None):
        names = [year]
        for part in ("month", "day"):
            able = [name for name in free[part] if name not in taken and name not in names]
            if (partner := _partner(year, part, able, places)) is None:
                break
            names.append(partner)
        if len(names) > 1:
            taken.update(names)
            day = amounts[names[2]] if len(names) == 3 else np.ones(1)
            yield tuple(names), date_of(amounts[year], amounts[names[1]], day)


def _may_be_a_part(values: Values) -> bool:
    column = values.column
    if isinstance(column, Numeric):
        return not (column.date or column.duration)
    return isinstance(column, Categorical) and len(column.categories) < 200


def _fits(amounts: np.ndarray, name: str, part: str) -> bool:
    (low, high, top), known = _PARTS[part], amounts[~np.isnan(amounts)]
    inside = known[(low <= known) & (known <= high)]
    if len(inside) <= 0.98 * len(known) or (inside % 1).any():
        return False
    said = date_part(name)
    return said[0] == part if said else bool(inside.max() >= top)


def _partner(year: str, part: str, able: list[str], places: dict[str, int]) -> str | None:
    """The one whose heading matches the year's or, failing that, a close neighbour."""
    said = date_part(year)
    matching = [name for name in able if said and date_part(name) == (part, said[1])]
    near = [
        name
        for name in able
        if abs(places[name] - places[year]) <= _NEAREST and not (said and date_part(name))
    ]
    # Of two as near, the one after the year.
    return min(matching or near, key=lambda n: abs(places[n] - places[year] - 0.1), default=None)
