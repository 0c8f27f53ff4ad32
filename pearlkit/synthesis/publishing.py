"""From a fitted release to the folder public/. Nothing here can reach a row."""

import dataclasses
import secrets
import shutil
from pathlib import Path

import numpy as np

from pearlkit.devices import all_devices
from pearlkit.store.files import fingerprint, move
from pearlkit.store.folders import claim
from pearlkit.synthesis.public_files import MEASUREMENTS, Release, public_folder
from pearlkit.synthesis.sampling import check_sample

CONFIG = "confidential/config.json"


def stage(release: Release, out: Path, rows: int | None) -> Path:
    """Fill a folder for `publish`, and return its synthetic file or, for several tables, itself."""
    staged, seed, rows = out / "confidential/staged", secrets.randbits(128), rows or release.rows
    shutil.rmtree(staged, ignore_errors=True)
    staged.mkdir()
    synthetic = staged / f"synthetic{release.model.size.suffix}"
    release.model.write_sample(synthetic, rows, np.random.default_rng(seed))
    if synthetic.is_dir():
        for table in synthetic.iterdir():
            move(table, staged / table.name)
        synthetic.rmdir()
        synthetic = staged
    release.write(staged, rows, seed)
    return synthetic


def publish(synthetic: Path, out: Path) -> Path:
    staged = synthetic if synthetic.is_dir() else synthetic.parent
    move(staged, out / "public")
    return out / "public" / synthetic.relative_to(staged)


def refit(folder: Path, out: Path, rows: int | None = None) -> Path:
    """`pearlkit refit`: a new generator from a release's measurements, under the same guarantee."""
    release = Release.read(folder)
    check_sample(release.model, rows or release.rows, out, "a" + release.model.size.suffix)
    config = {
        "refit of": fingerprint(str(public_folder(folder) / MEASUREMENTS)),
        # Another recipe's checkpoint must not be resumed.
        "recipe": dataclasses.asdict(release.measured.recipe),
    }
    with claim(out, config, CONFIG, last_output="public"), all_devices():
        (fitting := out / "confidential/fit").mkdir(exist_ok=True)
        model, _ = release.measured.fit(fitting)
        return publish(stage(release._replace(model=model), out, rows), out)
