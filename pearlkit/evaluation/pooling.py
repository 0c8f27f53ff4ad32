"""The real table, the synthetic one and any held-out one, typed together."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator

from pearlkit.io.tables.batches import Batch
from pearlkit.io.tables.raw import RawTable
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.table.pooling import Pooled, pool

_SYNTHETIC = "the synthetic table"


def pooled_tables(
    real: RawTable,
    made: RawTable,
    fresh: RawTable | None,
    people: People,
    conventions: Conventions,
    needed: Iterable[str | None],
    keys: Collection[str] = (),
) -> Pooled:
    """The `needed` columns are never taken for identifiers, and the `keys` are not compared."""
    names = (*made.header, *filter(None, [people.unit]))
    tables = {"the real table": _with_columns(real, names), _SYNTHETIC: made}
    if fresh is not None:
        tables["the held-out table"] = _with_columns(fresh, names)
    # An evaluation publishes nothing and claims no level, so repeated people need not stop it.
    people = dataclasses.replace(people, per_row=people.unit is None)
    return pool(tables, people, conventions, [_SYNTHETIC], list(filter(None, needed)), keys)


def _with_columns(table: RawTable, names: tuple[str, ...]) -> RawTable:
    """Of records that name their own columns, a release has only those that many people hold."""
    if not table.keyed:
        return table
    kept = tuple(name for name in table.header if name in names)

    def batches(size: int) -> Iterator[Batch]:
        for batch in table.batches(size):
            yield batch._replace(columns={name: batch.columns[name] for name in kept})

    return dataclasses.replace(table, headings=kept, batches=batches)
