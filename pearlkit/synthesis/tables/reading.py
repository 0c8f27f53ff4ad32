"""Reading a private table against what is declared. No budget is spent, and all errors are here."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pearlkit.errors import UserError, listed, suggest
from pearlkit.io.tables import batches as raw_batches
from pearlkit.io.tables.raw import RawTable
from pearlkit.synthesis.tables.private import Batch, PrivateTable
from pearlkit.table import Categorical, Numeric, Schema, Table, Undeclared
from pearlkit.table.cells import Cells, cells_of, joined_cells, read_batches, taken
from pearlkit.table.enforcing import check_rules
from pearlkit.table.notation import Conventions
from pearlkit.table.parse import bounded, check_settled, parse, with_conventions
from pearlkit.table.people import People
from pearlkit.table.repeats import COMPARED, check_no_one_repeats
from pearlkit.table.table import joined
from pearlkit.terminal import note


@dataclasses.dataclass
class _Misfits:
    """Cells, by column. The counts are exact, so only the terminal has them."""

    clipped: Counter[str] = dataclasses.field(default_factory=Counter)
    unknown: Counter[str] = dataclasses.field(default_factory=Counter)


def read_private(
    raw: RawTable,
    schema: Schema,
    people: People,
    conventions: Conventions,
    target: str | None = None,
    hidden: Sequence[str] = (),
) -> PrivateTable:
    """A table in which each row is another person. `schema` has its columns in their order."""
    schema = with_roles(schema, target, (), hidden)
    table, cells = read_rows(
        raw, schema, conventions, target, hidden, () if people.per_row else None
    )
    if not people.per_row:
        check_no_one_repeats(cells, _top(table.kept))
    return table


def read_rows(
    raw: RawTable,
    schema: Schema,
    conventions: Conventions,
    target: str | None,
    hidden: Sequence[str],
    wanted: Sequence[str] | None,
) -> tuple[PrivateTable, dict[str, Cells]]:
    """The table, and the cells of the `wanted` columns, or of all that its schema leaves open."""
    check_rules(schema)
    note(f"Taken as public: the table is {raw.dialect}.")
    if not raw.keyed:
        note(f"Its header is published: {listed(raw.header, most=200)}.")
    misfits = _Misfits()
    read = [_read(each, schema, raw.separator, conventions, misfits) for each in read_batches(raw)]
    batches = [batch for batch, _ in read]
    _tell_operator(sum(len(batch.declared) for batch in batches), misfits)
    names = read[0][1] if wanted is None else wanted
    cells = {name: joined_cells([unmeasured[name] for _, unmeasured in read]) for name in names}
    reading = raw.headings, raw.separator, conventions, raw.keyed, (*_named(schema), *hidden)
    stored = raw.form, raw.orders, raw.categorical
    return PrivateTable(schema, batches, target, *reading, tuple(hidden), *stored), cells


def with_roles(
    schema: Schema, target: str | None, keys: Sequence[str], hidden: Sequence[str]
) -> Schema:
    """`keys` are the columns that name people, or rows of other tables."""
    for role, name in [("The target", target), *(("--hide's", name) for name in hidden)]:
        if name is not None and name not in schema.names:
            hint = suggest(name, schema.names) or f" There are {listed(schema.names)}."
            raise UserError(f"{role} {name!r} is not a column.{hint}")
    if hidden and not (target or schema.target):
        raise UserError("--hide needs --target: the column that models are to predict fairly.")
    for name in {*hidden} & {target or schema.target, *keys}:
        raise UserError(f"Column {name!r} is the target or the unit. Hide another.")
    for name in {*keys} & {target, schema.target}:
        raise UserError(f"Column {name!r} cannot be both the unit and the target. Name two.")
    if target in (None, schema.target):
        return schema
    return dataclasses.replace(schema, target=target, positive=None)


def _named(schema: Schema) -> list[str]:
    declared = [column.name for column in schema.columns if not isinstance(column, Undeclared)]
    ruled = [name for rule in schema.rules for name in rule.columns]
    return [*declared, *ruled, *schema.not_features, *filter(None, [schema.target])]


def _read(
    raw: raw_batches.Batch, schema: Schema, separator: str, given: Conventions, misfits: _Misfits
) -> tuple[Batch, dict[str, Cells]]:
    """The rows that fit what is declared, and the cells of theirs that it does not describe."""
    columns = cells_of(raw, separator).records()
    described = [c for c in schema.columns if isinstance(c, Categorical | Numeric)]
    for column in described:
        columns[column.name] = with_conventions(columns[column.name], column, given)
        check_settled(columns[column.name], column)
    table = parse(columns, schema)
    unknown = {column.name: table[column.name].is_unknown for column in described}
    fits = ~np.any([np.zeros(len(table), bool), *unknown.values()], axis=0)
    misfits.unknown.update({name: int(own.sum()) for name, own in unknown.items()})
    table = table.take(fits)
    for column in (each for each in described if isinstance(each, Numeric)):
        values, inside = table[column.name], bounded(table[column.name])
        moved = abs(inside.numbers - values.numbers) >= (1 if column.date else 1e-300)
        misfits.clipped[column.name] += int(moved.sum())
        table = table.replaced(inside)
    others = taken({name: own for name, own in columns.items() if name not in unknown}, fits)
    undeclared = {c.name: others[c.name] for c in schema.columns if isinstance(c, Undeclared)}
    keys = None if raw.keys is None else Cells.of(raw.keys.filter(raw.is_record)).take(fits)
    return Batch(table, undeclared, keys), others


def _top(batches: list[Batch]) -> Table:
    enough = np.searchsorted(np.cumsum([len(batch.declared) for batch in batches]), COMPARED)
    return joined(batch.declared for batch in batches[: enough + 1])


def _tell_operator(kept: int, misfits: _Misfits) -> None:
    for name, count in (+misfits.clipped).items():  # + drops the zeros.
        note(f"Column {name!r}: {count:,} numbers were moved to the nearest that is allowed.")
    for name, count in (+misfits.unknown).items():
        note(f"Column {name!r}: {count:,} cells do not fit the schema; their rows are left out.")
    if misfits.unknown.total() > kept:
        cause, _ = misfits.unknown.most_common(1)[0]
        note(f"Warning: most rows are left out. The main cause is {cause!r}.")
