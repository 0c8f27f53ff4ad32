"""`pearlkit replicates`: tables that show any statistic's uncertainty, at no cost in privacy."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError
from pearlkit.store.files import whole_folder
from pearlkit.synthesis.concluding import people_table
from pearlkit.synthesis.linked.measured import MeasuredLinked
from pearlkit.synthesis.public_files import Release
from pearlkit.synthesis.sample_size import check_room
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.replicates import replicate_models
from pearlkit.table import Table
from pearlkit.table.table import joined
from pearlkit.terminal import track

_README = """\
Each replicate-*.csv repeats the whole release, with its generator in the place of the population.
They may be published. To get an interval for any statistic:

1. Compute it in the release's own synthetic table. Call that s.
2. Compute it in each of the {count} replicates. Call their mean m, and their variance v.
3. The estimate is 2 * s - m.
4. Its standard error is sqrt(v * (1 + 1 / {count}) + (m - s)^2).
5. Use Student's t with {freedom} degrees of freedom.

Do not pool the tables, and do not use Rubin's rules. The interval holds only for statistics that
rest on relations which were measured: see the release's accuracy.html.
"""


def replicate_tables(
    release: Release, count: int, rng: np.random.Generator
) -> tuple[TableDomain, Iterator[Table]]:
    if (flat := people_table(release)) is None or release.privacy.get("hidden"):
        raise UserError(
            "Replicates need a table with one row for each person, in which nothing was hidden. "
            "For a regression, declare it with --analysis and use `pearlkit infer`."
        )
    measured, domain = release.measured, flat[0].domain
    if isinstance(measured, MeasuredLinked):
        domain = domain.without({*domain.schema.names} - {*measured.schemas[0].names})
    models = track(itertools.islice(replicate_models(*flat, rng), count), "Replicating", count)
    return domain, (joined(m.sample(release.rows, rng)).select(domain.schema.names) for m in models)


def write_replicates(folder: Path, count: int, out: Path, seed: int | None = None) -> None:
    release = Release.read(folder)
    domain, tables = replicate_tables(release, count, np.random.default_rng(seed))
    check_room(count * release.rows, domain.size.row_bytes, out)
    with whole_folder(out) as staged:
        (staged / "README.txt").write_text(_README.format(count=count, freedom=count - 1))
        for number, table in enumerate(tables, 1):
            with (staged / f"replicate-{number:03}.csv").open("wb") as file:
                domain.append_rows(file, table, header=True)
