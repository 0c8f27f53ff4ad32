"""`pearlkit evaluate`: real and synthetic files in, a page and its JSON out."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pearlkit.comparison.columns import pool
from pearlkit.errors import UserError, naming
from pearlkit.evaluation.images import evaluate_images
from pearlkit.evaluation.tables import evaluate_table
from pearlkit.io.header import Layout
from pearlkit.io.images import ImageSet
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables import Table, open_table
from pearlkit.reports.evaluation import write_report
from pearlkit.schema.notation import Conventions
from pearlkit.schema.schema import Schema, declared_names, read_spec
from pearlkit.store.files import whole_folder
from pearlkit.store.formats import Document, write_json


def evaluate(
    sources: tuple[str, str, str | None],
    out: Path,
    schema_file: Path | None,
    target: str | None,
    unit: str | None,
    layout: Layout,
    conventions: Conventions,
) -> Document:
    """`sources` are the real records, the synthetic ones and any held-out ones."""
    if is_image_source(sources[0]):
        if schema_file or target or unit:
            raise UserError(
                "Images take no --schema, --target or --unit. Their label is predicted."
            )
        sets = [None if source is None else open_images(source) for source in sources]
        return write_evaluation(out, sets[0], sets[1], sets[2], None, None, conventions)
    spec = {} if schema_file is None else read_spec(schema_file)
    with naming(schema_file):
        known = [*declared_names(spec), *filter(None, (target, unit))]
    real = open_table(Path(sources[0]), known, layout)
    with naming(schema_file):
        schema = Schema.from_json(spec, real.header)
    made = open_table(Path(sources[1]), real.header)  # The layout is that of the real files.
    fresh = None if sources[2] is None else open_table(Path(sources[2]), real.header, layout)
    target = target or schema.target
    return write_evaluation(out, real, made, fresh, target, unit, conventions, schema.not_features)


def write_evaluation(
    out: Path,
    real: Table | ImageSet | None,
    made: Table | ImageSet | None,
    fresh: Table | ImageSet | None,
    target: str | None,
    unit: str | None,
    conventions: Conventions,
    ignored: tuple[str, ...] = (),
) -> Document:
    rng = np.random.default_rng(0)  # The same files get the same verdict.
    with whole_folder(out) as folder:
        match real, made, fresh:
            case ImageSet(), ImageSet(), ImageSet() | None:
                evaluation = evaluate_images(real, made, fresh, rng)
            case Table(), Table(), Table() | None:
                tables = {"the real table": real, "the synthetic table": _with_unit(made, unit)}
                tables |= {} if fresh is None else {"the held-out table": fresh}
                evaluation = evaluate_table(pool(tables, unit, conventions), target, ignored, rng)
            case _:
                raise UserError("Give tables alone, or images alone.")
        write_json(folder / "evaluation.json", "evaluation", evaluation.findings)
        write_report(folder, evaluation)
    return evaluation.findings


def _with_unit(table: Table, unit: str | None) -> Table:
    """Many tools leave that column out. A blank one makes each row a person."""
    if unit is None or unit in table.header:
        return table

    def columns(size: int, keep_blank: bool) -> Iterator[list[pa.Array]]:
        for arrays in table.columns(size, keep_blank):
            yield [*arrays, pa.repeat("", len(arrays[0]))]

    return dataclasses.replace(table, headings=(*table.headings, unit), columns=columns)
