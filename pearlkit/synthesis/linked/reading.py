"""Reading private tables and linking their rows. No budget is spent, and all errors are here.

Every rule below looks at one person's rows alone.
"""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pearlkit.errors import UserError, listed, naming
from pearlkit.io.tables.raw import RawTable
from pearlkit.synthesis.linked.private import Linked, PrivateLinked
from pearlkit.synthesis.linked.structure import Role, keys_of
from pearlkit.synthesis.tables.private import Batch
from pearlkit.synthesis.tables.reading import read_rows, with_roles
from pearlkit.table import Categorical, Identifier, Numeric, Schema, Undeclared
from pearlkit.table.cells import Cells, gather, joined_cells
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People, number_people, person_keys, tell_of_blanks
from pearlkit.table.rules import Formula
from pearlkit.table.table import joined
from pearlkit.terminal import note

_Keys = Mapping[str, Cells]


def public_names(raw: RawTable, schema: Schema) -> list[str]:
    """The columns that a table is known to have. Records that name their own keep them private."""
    return [c.name for c in schema.columns if not (raw.keyed and isinstance(c, Undeclared))]


def check_keys(
    raws: Sequence[RawTable], keys: Sequence[Sequence[str]], roles: Sequence[Role]
) -> None:
    """Rows that lack the unit are someone's only if their key is one person's.

    This reads all rows. If it skipped those that are left out, their lines would go to others.
    """
    unit = roles[0].key
    for role, own in zip(roles, keys, strict=True):
        if role.parent and unit not in own:
            link = unit if unit in keys[role.parent] else roles[role.parent].key
            columns = gather(raws[role.parent]).records()
            key, owner = (number_people(columns[name], False) for name in (role.key, link))
            if pd.Series(owner[key >= 0]).groupby(key[key >= 0]).nunique().gt(1).any():
                raise UserError(
                    f"In {roles[role.parent].name!r}, one {role.key!r} goes with several values of "
                    f"{link!r}, so it does not say whose a row of {role.name!r} is. Add the column "
                    f"{unit!r} to that table."
                )


def read_linked(
    raws: Sequence[RawTable],
    schemas: Sequence[Schema],
    roles: Sequence[Role],
    people: People,
    conventions: Conventions,
    target: str | None = None,
    hidden: Sequence[str] = (),
) -> PrivateLinked:
    """A lone table holds histories. Of several, the first has a row for each person."""
    is_lone, unit = len(raws) == 1, roles[0].key
    public = list(map(public_names, raws, schemas))
    if not is_lone and hidden:
        raise UserError("--hide is for one table. Leave it out, or release that table alone.")
    if not (is_lone or target is None or any(target in own for own in public)):
        raise UserError(
            f"The target {target!r} is not a column of {listed(r.name for r in roles)}."
        )
    tables: list[Linked] = []
    keys: list[_Keys] = []
    for i, (raw, schema, role) in enumerate(zip(raws, schemas, roles, strict=True)):
        with naming(None if is_lone else role.name):
            own_target = target if is_lone or target in public[i] else None
            names = keys_of(roles, i, public[i])
            schema = _with_keys(with_roles(schema, own_target, names, hidden), names, role.order)
            table, cells = read_rows(raw, schema, conventions, own_target, hidden, names)
            if role.parent is None:
                owner = person = _people(cells[unit], people, is_lone)
            else:
                owner = _owners(role, unit, cells, keys[role.parent], roles[role.parent].name)
                person = np.append(tables[role.parent].person, -1)[owner]
        kept = owner >= 0
        named = (*table.named, *filter(None, [role.order]))
        batch = _joined(table.kept) if kept.all() else _joined(table.kept).take(kept)
        table = dataclasses.replace(table, kept=[batch], named=named)
        tables.append(Linked(table, owner[kept], person[kept]))
        keys.append({name: own.take(kept) for name, own in cells.items()})
        if role.parent and unit not in cells:  # So that a yet deeper table can use it.
            keys[-1] = {**keys[-1], unit: keys[role.parent][unit].take(owner[kept])}
    return PrivateLinked(roles, tables, int(tables[0].person.max(initial=-1)) + 1)


def _with_keys(schema: Schema, keys: Sequence[str], order: str | None) -> Schema:
    if order is not None:
        is_computed = any(isinstance(r, Formula) and r.column == order for r in schema.rules)
        if is_computed or not isinstance(schema[order], Categorical | Numeric | Undeclared):
            raise UserError(f"The order {order!r} needs values of its own. Change its schema.")
    columns = tuple(Identifier(c.name) if c.name in keys else c for c in schema.columns)
    return dataclasses.replace(schema, columns=columns)


def _people(cells: Cells, people: People, is_lone: bool) -> np.ndarray:
    """Each row's person, as a number from 0 up with none left out, or −1."""
    person = number_people(cells, people.blank_is_person)
    tell_of_blanks(str(people.unit), person)
    if not is_lone:
        repeated = pd.Series(person).duplicated().to_numpy() & (person >= 0)
        if repeated.any():
            note(f"{repeated.sum():,} rows repeat an earlier {people.unit!r}, and are left out.")
        person = np.where(repeated, -1, person)
    person[person >= 0] = pd.factorize(person[person >= 0])[0]
    return person


def _owners(role: Role, unit: str, own: _Keys, above: _Keys, parent: str) -> np.ndarray:
    """Each row's first row in the parent that has its key, and its unit if it has one; or −1."""
    theirs, ours, blank = 0, 0, False
    for name in dict.fromkeys([role.key, *([unit] if unit in own else [])]):
        spelled = np.concatenate([person_keys(above[name]), person_keys(own[name])])
        numbers, known = pd.factorize(spelled)
        first, second = np.split(numbers, [len(above[name].distinct)])
        theirs = theirs * len(known) + above[name].spread(first)
        ours = ours * len(known) + own[name].spread(second)
        blank = blank | own[name].spread((known == "")[second])
    distinct, firsts = np.unique(theirs, return_index=True)
    found = np.where(blank, -1, pd.Index(distinct).get_indexer(ours))
    if orphans := int((found < 0).sum()):
        note(
            f"{orphans:,} of {len(found):,} rows of {role.name!r} have no row in {parent!r}, and "
            "are left out."
        )
    return np.append(firsts, -1)[found]


def _joined(batches: Sequence[Batch]) -> Batch:
    first = batches[0]
    undeclared = {
        n: joined_cells([each.undeclared[n] for each in batches]) for n in first.undeclared
    }
    keys = (
        None
        if first.keys is None
        else joined_cells([b.keys for b in batches if b.keys is not None])
    )
    return Batch(joined(each.declared for each in batches), undeclared, keys)
