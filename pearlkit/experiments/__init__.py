"""The papers' experiments, on public data. A config's `experiment` field names one."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pearlkit.experiments.runs import stored_form
from pearlkit.settings import from_config, require
from pearlkit.store.folders import claim
from pearlkit.store.formats import write_json

_MODULES = {
    "deep_kernels": "pearlkit.experiments.deep_kernels",
    "deep_kernels_study": "pearlkit.experiments.study",
    "pearl": "pearlkit.experiments.reconstruction",
    "pearl_images_study": "pearlkit.experiments.image_study",
    "pearl_table_study": "pearlkit.experiments.table_study",
}


def run(config: Mapping[str, Any], workdir: Path) -> str:
    """Run or resume the experiment in `workdir`, and return its summary.

    An experiment is a module with `Settings`, `load(settings)`, which finds every mistake in the
    data before anything is written, and `run(settings, data, workdir)`.
    """
    fields = dict(config)
    name = fields.pop("experiment", None)
    require(name in _MODULES, "The config's experiment", name, f"one of {', '.join(_MODULES)}")
    experiment = importlib.import_module(_MODULES[name])
    settings = from_config(experiment.Settings, fields)
    data = experiment.load(settings)
    stored = {"experiment": name, **stored_form(settings)}
    with claim(workdir, stored, "config.json", last_output="results.json"):
        results, summary = experiment.run(settings, data, workdir)
        write_json(workdir / "results.json", "results", results)
    return summary
