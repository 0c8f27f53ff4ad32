"""`pearlkit sample`: more records from a release, at no cost in privacy."""

from pathlib import Path

import numpy as np

from pearlkit.store.files import require_new
from pearlkit.synthesis.public_files import load_model


def sample(
    release: Path, rows: int, out: Path, seed: int | None = None, label: str | None = None
) -> None:
    """Write records from a release's folder, or its public/ alone, of all classes or one."""
    model = load_model(release)
    require_new(out)
    model.write_sample(out, rows, np.random.default_rng(seed), label)
