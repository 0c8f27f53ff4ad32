"""`pearlkit hide` and `transform`: from a file to a folder, and from that folder to features."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.hiding.encoder import ENCODER, Encoder
from pearlkit.hiding.fitting import fit
from pearlkit.hiding.inputs import TableInputs
from pearlkit.hiding.problem import Options, problem_of
from pearlkit.io.data import Data, column_of, frames_of, open_source
from pearlkit.io.header import Layout
from pearlkit.io.images import ImageSet
from pearlkit.io.tables import Table
from pearlkit.io.writing import table_suffix, write_table
from pearlkit.reports.hiding import write_report
from pearlkit.store.curves import write_curves
from pearlkit.store.files import fingerprint, require_new, whole_file
from pearlkit.store.folders import claim
from pearlkit.store.formats import Document, write_json
from pearlkit.terminal import track

CONFIG, AUDIT = "config.json", "audit.json"
_BATCH = 4096


def hide(
    source: str,
    target: str,
    sensitive: str,
    unit: str | None,
    options: Options,
    out: Path,
    layout: Layout,
) -> Document:
    """Fit and audit an encoder in `out`, and return the audit. `sensitive` is comma-separated."""
    inputs, labels = open_source(
        source, [target, *sensitive.split(","), *filter(None, [unit])], layout
    )
    name = inputs.name if isinstance(inputs, ImageSet) else Path(source).name
    if isinstance(inputs, Table):
        frames = list(frames_of(inputs))
        inputs = labels = pd.concat(frames, ignore_index=True)
        inputs.attrs = frames[-1].attrs
    names = [sensitive] if sensitive in labels else [n.strip() for n in sensitive.split(",")]
    names = list(dict.fromkeys(names))
    used = [column_of(labels, each).name for each in (target, *names, unit) if each is not None]

    if isinstance(inputs, pd.DataFrame):
        inputs = inputs.drop(columns=used, errors="ignore")
    people = None if unit is None else labels[unit]
    problem = problem_of(inputs, labels[target], labels[names], people, options)

    config: Document = {
        "data": fingerprint(source),
        "target": target,
        "sensitive": names,
        "unit": unit,
    }
    with claim_folder(out, config | options.to_json()):
        encoder, audit = fit(problem, options)
        audit = {"data": name} | audit
        write_curves(out, audit["training"])
        write_folder(out, encoder, audit)
    return audit


def transform(folder: Path, source: str, out: Path, layout: Layout) -> None:
    encoder, suffix = Encoder.load(finished_folder(folder) / ENCODER), table_suffix(out)
    require_new(out)
    names = encoder.inputs.names if isinstance(encoder.inputs, TableInputs) else []
    inputs = open_source(source, names, layout).inputs
    rows = frames_of(inputs) if isinstance(inputs, Table) else batches(inputs)
    frames = (
        pd.DataFrame(features.astype(str), columns=encoder.feature_names)
        for features in map(encoder.transform, rows)
    )
    with whole_file(out) as file:
        write_table(file, frames, suffix)


def batches(data: Data) -> Iterator[pd.DataFrame | np.ndarray]:
    for start in track(range(0, max(len(data), 1), _BATCH), "Encoding"):
        rows = np.arange(start, min(start + _BATCH, len(data)))
        yield data.read(rows) if isinstance(data, ImageSet) else data.take(rows, axis=0)


def claim_folder(folder: Path, config: Document) -> contextlib.AbstractContextManager[None]:
    return claim(folder, config, CONFIG, last_output=AUDIT)


def write_folder(
    folder: Path, encoder: Encoder, audit: Document, publishable: bool = False
) -> None:
    encoder.save(folder / ENCODER)
    write_report(folder, audit, publishable)
    write_json(folder / AUDIT, "audit", audit)


def finished_folder(folder: Path) -> Path:
    """What `hide` wrote, or the encoder within a release."""
    for each in (folder, folder / "encoder", folder / "public/encoder"):
        if (each / ENCODER).exists() and (each / AUDIT).exists():
            return each
    raise UserError(f"{folder} holds no encoder. Name the folder that `hide` wrote.")
