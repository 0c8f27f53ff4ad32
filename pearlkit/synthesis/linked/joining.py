"""A table's rows beside the columns of their owners, as a regression takes them."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.synthesis.linked.structure import Role
from pearlkit.table import Table, Values


def homes(
    roles: Sequence[Role], columns: Sequence[Collection[str]], names: Sequence[str]
) -> dict[str, int]:
    """Each name's table. The first table that has them all, with those above it, gives the rows."""
    for index in range(len(roles)):
        line = list(_upwards(roles, index))
        found = {name: i for i in reversed(line) for name in names if name in columns[i]}
        if len(found) == len(names):
            return found
    raise UserError(
        f"No table has all of {listed(names)}, in itself or in the tables above it. A formula "
        "cannot join two tables that only share a parent."
    )


def with_owners(
    roles: Sequence[Role],
    places: dict[str, int],
    owners: Sequence[np.ndarray | None],
    column: Callable[[int, str], Values],
) -> Table:
    """Those columns for each row of the deepest of their tables. `person` is the topmost owner.

    Args:
        roles: Of all the tables.
        places: From `homes`.
        owners: For each table, each row's row in its parent or, in a lone table, its person.
        column: From a table's index and a name.
    """
    deepest, found = max(places.values()), []
    rows = np.arange(len(column(deepest, max(places, key=places.__getitem__))))
    for index in _upwards(roles, deepest):
        found += [column(index, name).take(rows) for name in places if places[name] == index]
        rows = rows if (owner := owners[index]) is None else owner[rows]
    return Table.of(found, rows)


def _upwards(roles: Sequence[Role], index: int | None) -> Iterator[int]:
    while index is not None:
        yield index
        index = roles[index].parent
