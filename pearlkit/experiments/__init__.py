"""The papers' experiments, on public data. A config's `experiment` field names one."""

import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pearlkit.devices import all_devices, own_folder
from pearlkit.experiments.runs import stored_form
from pearlkit.settings import from_config, require
from pearlkit.store.files import fingerprint, require_outside
from pearlkit.store.folders import claim, require_same
from pearlkit.store.formats import flatten, write_json

_MODULES = {
    "deep_kernels": "pearlkit.experiments.deep_kernels",
    "deep_kernels_study": "pearlkit.experiments.kernel_study",
    "pearl": "pearlkit.experiments.reconstruction",
    "pearl_images_study": "pearlkit.experiments.image_study",
    "pearl_table_study": "pearlkit.experiments.table_study",
}


def run(config: Mapping[str, Any], workdir: Path, skip_finished: bool = False) -> str:
    """Run or resume the experiment in `workdir`, and return its summary.

    An experiment is a module with `Settings`, `load(settings)`, which finds every mistake in the
    data before anything is written, and `run(settings, data, workdir)`.
    """
    fields = dict(config)
    name = fields.pop("experiment", None)
    require(name in _MODULES, "The config's experiment", name, f"one of {', '.join(_MODULES)}")
    experiment = importlib.import_module(_MODULES[name])
    settings = from_config(experiment.Settings, fields)
    stored = {
        "experiment": name,
        **stored_form(settings),
        "fingerprints": _fingerprints(fields, workdir),
    }
    with own_folder(workdir) as folder:
        if skip_finished and (folder / "results.json").exists():
            require_same(folder, stored, folder / "config.json")
            return "This run has finished."
        data = experiment.load(settings)
        with claim(folder, stored, "config.json", last_output="results.json"), all_devices():
            results, summary = experiment.run(settings, data, folder)
            write_json(folder / "results.json", "results", results)
    return summary


def _fingerprints(config: Mapping[str, Any], workdir: Path) -> dict[str, str]:
    """Of each source under a field named "data", so that no run resumes on other data."""
    sources = {
        name: value
        for name, value in flatten(config).items()
        if "data" in name.split("/") and value and isinstance(value, str)
    }
    for source in sources.values():
        require_outside(workdir, source)
    return {name: fingerprint(source) for name, source in sources.items()}
