"""How tables hang together. It is public: it follows from their names, the flags and the schema."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pearlkit.errors import UserError, listed, suggest

LONE = "synthetic"  # The name of a table that comes alone.
_LINKS = ("parent", "key", "order")
_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst")
_FORM = 'Write {"tables": {"NAME": {"columns": {…}}, …}}, with the names of the files.'


class Role(NamedTuple):
    """A table's place among the others.

    Attributes:
        parent: The index of the earlier table whose rows own this one's. The first has none.
        key: The column that both have, which names each row's owner. The first table's is the unit.
        order: The column that orders each owner's rows.
    """

    name: str
    parent: int | None
    key: str
    order: str | None = None

    def to_json(self, names: Sequence[str]) -> dict[str, Any]:
        """As a schema has it."""
        links = {} if self.parent is None else {"parent": names[self.parent], "key": self.key}
        return links | ({"order": self.order} if self.order else {})


def table_names(paths: Sequence[str]) -> list[str]:
    """
    >>> table_names(["in/patients.csv.gz", "labs.v2.parquet"])
    ['patients', 'labs.v2']
    """
    files = (Path(p).with_suffix("") if Path(p).suffix.lower() in _PACKED else p for p in paths)
    return checked_names([Path(file).stem for file in files])


def checked_names(names: Sequence[Any]) -> list[str]:
    """Each becomes the name of a file."""
    for i, name in enumerate(names):
        if not (isinstance(name, str) and re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name)):
            raise UserError(f"{name!r} cannot name a table's file. Give it a plain name.")
        if name.casefold() in map(str.casefold, names[:i]):
            raise UserError(f"Two tables are named {name!r}. Give each its own name.")
    return list(names)


def split_spec(spec: Any, names: Sequence[str]) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """For each of several tables, its own schema's JSON and what is declared of its place."""
    tables = spec.get("tables", {}) if isinstance(spec, Mapping) else None
    if not isinstance(tables, Mapping) or spec.keys() - {"tables", "description"}:
        raise UserError(f"A schema of several tables describes each by its name. {_FORM}")
    for name, own in tables.items():
        if name not in names:
            hint = suggest(name, names) or f" There are {listed(names)}."
            raise UserError(f"The schema describes a table {name!r}, which was not given.{hint}")
        if not isinstance(own, Mapping):
            raise UserError(f"The table {name!r} is described by {own!r}. {_FORM}")
    return [
        ({k: v for k, v in own.items() if k not in _LINKS}, {k: own[k] for k in _LINKS if k in own})
        for own in (tables.get(name, {}) for name in names)
    ]


def roles_of(
    headers: Mapping[str, Sequence[str]],
    links: Sequence[Mapping[str, Any]],
    unit: str,
    order: str | None,
    keyed: Collection[str] = (),
) -> list[Role]:
    """`order` applies to each table of histories that has such a column.

    The header of a `keyed` table is private, so it may stop the run but must decide nothing.
    """
    names, roles = list(headers), []
    for i, ((name, header), link) in enumerate(zip(headers.items(), links, strict=True)):
        if i == 0 and link:
            raise UserError(
                f"{name!r} is the first table, of people. It takes no {next(iter(link))!r}."
            )
        parent = link.get("parent", names[0])
        if i and parent not in names[:i]:
            raise UserError(
                f"The parent of {name!r} must be a table before it, and {parent!r} is not."
            )
        is_deep = parent != names[0]
        if is_deep == (link.get("key", unit) == unit):
            raise UserError(
                f'{name!r} needs a "key": the column that names a row of {parent!r}.'
                if is_deep
                else f'{name!r} is linked by the unit. Remove its "key", or add a "parent".'
            )
        has_histories = i > 0 or len(names) == 1
        if order is not None and i and name in keyed and "order" not in link:
            raise UserError(
                f"The keys of {name!r} are private, so pearlkit may not look whether it has "
                f'{order!r}. In a schema, give that table its "order", or null.'
            )
        own = link.get("order", order if has_histories and order in header else None)
        role = Role(name, names.index(parent) if i else None, link.get("key", unit), own)
        for table, column, what in (
            (name, role.key, "key"),
            (parent, role.key, "key"),
            (name, own, "order"),
        ):
            if column is not None and column not in headers[table]:
                where = "The table" if len(names) == 1 else f"The table {table!r}"
                hint = suggest(str(column), headers[table]) or f" It has {listed(headers[table])}."
                called = "unit" if column == unit else what
                raise UserError(f"{where} lacks the {called} {column!r}: it is not a column.{hint}")
        if own in (unit, role.key):
            raise UserError(f"Column {own!r} cannot be both a key and the order. Name two.")
        roles.append(role)
    if order is not None and not any(role.order == order for role in roles):
        columns = {
            column for header in list(headers.values())[len(names) > 1 :] for column in header
        }
        raise UserError(
            f"--order {order!r} is not a column of a table in which people have several rows."
            f"{suggest(order, columns)}"
        )
    return roles


def keys_of(roles: Sequence[Role], index: int, public: Collection[str]) -> list[str]:
    """The columns of a table that join it to others. It is known to have the `public` ones."""
    keys = [roles[index].key, *(role.key for role in roles if role.parent == index)]
    place = roles[index].parent
    while place is not None:
        keys += [roles[place].key] if roles[place].key in public else []
        place = roles[place].parent
    return list(dict.fromkeys(keys))
