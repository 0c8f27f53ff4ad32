"""`pearlkit sample`: more records from a release, at no cost in privacy."""

import tempfile
from pathlib import Path

import numpy as np

from pearlkit.store.failures import writing
from pearlkit.store.files import PARTIAL, nearest_folder, require_new
from pearlkit.synthesis.model import Conditions, Model
from pearlkit.synthesis.public_files import load_model
from pearlkit.synthesis.sample_size import check_room

_WORTH_A_TRIAL = 20  # A sample must be this many times the trial, which then adds little time.


def sample(
    release: Path,
    rows: int,
    out: Path,
    seed: int | None = None,
    label: str | None = None,
    where: Conditions = (),
) -> None:
    """Write records from a release's folder, or its public/ alone: any, or those that are named."""
    require_new(out)
    model = load_model(release)
    check_sample(model, rows, out, out.name)
    model.write_sample(out, rows, np.random.default_rng(seed), label, where)


def check_sample(model: Model, rows: int, out: Path, name: str) -> None:
    """Refuse more records than the limit, or than the disk of `out` holds in a file so named."""
    model.size.check_limit(rows)
    if rows > _WORTH_A_TRIAL * model.size.trial:
        check_room(rows, _row_bytes(model, model.size.trial, out, name), out)


def _row_bytes(model: Model, rows: int, out: Path, name: str) -> float:
    """From a trial, since only that tells how long the cells are and how well they compress."""
    place = nearest_folder(out)
    with writing(out, place), tempfile.TemporaryDirectory(PARTIAL, ".", place) as folder:
        path = Path(folder, name)
        model.write_sample(path, rows, np.random.default_rng(0))
        return sum(f.stat().st_size for f in (path.iterdir() if path.is_dir() else [path])) / rows
