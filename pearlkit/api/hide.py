"""`pearlkit hide` and `transform`: from a file to a folder, and from that folder to features."""

import dataclasses
from pathlib import Path

import pandas as pd

from pearlkit.errors import UserError
from pearlkit.hiding.fitting import fit
from pearlkit.hiding.problem import Options
from pearlkit.hiding.sources import Labels, column_of, features, gathered, typed_problem
from pearlkit.io.data import open_inputs, open_source
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.writing import table_suffix, write_table
from pearlkit.reports.hiding import audit_page
from pearlkit.store import encoders
from pearlkit.store.curves import write_curves
from pearlkit.store.files import fingerprint, new_file, require_new
from pearlkit.store.formats import Document
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People


def hide(
    source: str,
    target: str | None,
    sensitive: str,
    people: People,
    options: Options,
    out: Path,
    layout: Layout,
    conventions: Conventions,
) -> Document:
    """Fit and audit an encoder in `out`, and return the audit. `sensitive` is comma-separated."""
    known = list(filter(None, [target, *sensitive.split(","), people.unit]))
    inputs, columns, unnamed = gathered(*open_source(source, known, layout))
    names = [sensitive] if sensitive in columns else [n.strip() for n in sensitive.split(",")]
    names = list(dict.fromkeys(names))
    labels = Labels(
        None if target is None else (target, column_of(columns, target)),
        [(each, column_of(columns, each)) for each in names],
        None if people.unit is None else column_of(columns, people.unit),
    )
    problem = typed_problem(inputs, labels, people, conventions, options, unnamed)

    config: Document = {"data": fingerprint(source), "target": target, "sensitive": names}
    config |= dataclasses.asdict(people) | dataclasses.asdict(conventions)
    config |= options.to_json()
    with encoders.claim_folder(out, config):
        try:
            encoder, audit = fit(problem, options)
        except UserError:
            (out / encoders.CONFIG).unlink()  # So that the folder takes another --max-leak.
            raise
        name = inputs.name if isinstance(inputs, ImageSet) else Path(source).name
        saved = encoders.Saved(encoder, {"data": name} | audit.to_json(), config)
        write_curves(out, audit.training)
        audit_page(saved.audit).save(out)
        encoders.write(out, saved)
    return saved.audit


def transform(
    folder: Path, source: str, out: Path, layout: Layout, conventions: Conventions
) -> None:
    encoder, suffix = encoders.read(folder).encoder, table_suffix(out)
    require_new(out)
    names = encoder.inputs.names
    batches = features(encoder, open_inputs(source, names, layout), conventions)
    frames = (pd.DataFrame(each, columns=encoder.feature_names) for each in batches)
    with new_file(out) as file:
        write_table(file, frames, suffix)
