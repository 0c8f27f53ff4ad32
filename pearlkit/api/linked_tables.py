"""The linked tables that a caller hands to `evaluate`, and how they hang together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pearlkit.api.data import path_of
from pearlkit.errors import UserError, listed, naming, suggest
from pearlkit.evaluation.linking import Link, Loaded, people_table
from pearlkit.io.images.files import SUFFIXES, UNREAD_SUFFIXES
from pearlkit.io.images.idx import holds_idx
from pearlkit.io.tables.folders import table_files
from pearlkit.io.tree import walk
from pearlkit.synthesis.linked.structure import roles_of, table_names
from pearlkit.terminal import note

_IMAGES = tuple(SUFFIXES | UNREAD_SUFFIXES)


def named_tables(data: Any, surely: bool = False) -> dict[str, Any] | None:
    """The tables of a dict or of a folder, unopened. It is None for anything else.

    Images often come with a table, so a folder that has any is theirs, unless it `surely` is not.
    """
    if isinstance(data, Mapping):
        if not data:
            raise UserError("The dict of tables is empty. Give each table by its name.")
        return {str(name): own for name, own in data.items()}
    if not ((path := path_of(data)) and (folder := Path(path)).is_dir()):
        return None
    if not (files := table_files(folder)) or (not surely and _holds_images(folder)):
        return None
    return dict(zip(table_names(list(map(str, files))), files, strict=True))


def _holds_images(folder: Path) -> bool:
    try:
        return holds_idx(folder) or any(each.lower().endswith(_IMAGES) for each in walk(folder))
    except OSError:
        return True  # The reader of images says what is wrong.


def matching(data: Any, names: Sequence[str], where: str) -> dict[str, Any]:
    """The tables of `data` that have the real ones' `names`."""
    if (tables := named_tables(data, surely=True)) is None:
        raise UserError(
            f"The real data has the tables {listed(names)}. Give the {where} data as a folder with "
            "a file for each, or as a dict."
        )
    if missing := [name for name in names if name not in tables]:
        raise UserError(
            f"The {where} data lacks {listed(missing)}: it has {listed(tables)}. Name each table "
            "as the real one is named."
        )
    if others := [name for name in tables if name not in names]:
        note(f"Left out of the {where} data, for want of a real table: {listed(others)}.")
    return {name: tables[name] for name in names}


def parents_first(
    tables: Mapping[str, Loaded], declared: Mapping[str, Mapping[str, Any]], unit: str
) -> list[str]:
    """An order for the files of a folder, which have none."""
    undeclared = {name: own for name, own in tables.items() if not declared[name]}
    placed = [people_table(undeclared, unit)]
    for parent in placed:  # It grows.
        below = (name for name in tables if declared[name].get("parent", placed[0]) == parent)
        placed += [name for name in below if name not in placed]
    return placed + [name for name in tables if name not in placed]


def links_of(
    tables: Mapping[str, Loaded],
    declared: Mapping[str, Mapping[str, Any]],
    unit: str,
    order: str | None,
) -> dict[str, Link]:
    """Of the first table, and of each other that has the unit or a declared parent."""
    first, *others = tables
    names = [first, *(n for n in others if unit in tables[n].columns or "parent" in declared[n])]
    holders = {name for name in others if order in tables[name].columns}
    if holders and holders.isdisjoint(names):
        order = None  # It is a column, but only of tables that are judged by themselves.
    headers = {name: tables[name].raw.header for name in names}
    roles = roles_of(headers, [declared[name] for name in names], unit, order)
    return {
        role.name: Link(None, unit)
        if role.parent is None
        else Link(names[role.parent], role.key, role.order)
        for role in roles
    }


def check_keys(tables: Mapping[str, Loaded], links: Mapping[str, Link], where: str) -> None:
    for name, (parent, key, _) in links.items():
        for table in (name, parent or name):
            if key not in (header := tables[table].raw.header):
                with naming(table):
                    raise UserError(
                        f"The {where} table lacks the key {key!r}, so its rows cannot be joined."
                        f"{suggest(key, header) or ' Add that column.'}"
                    )
