"""The papers' experiments, on public data. A config's `experiment` field names one, or is one."""

import dataclasses
import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from ml_collections import ConfigDict

from pearlkit.devices import all_devices, own_folder
from pearlkit.experiments import own_experiment
from pearlkit.experiments.runs import fingerprints, stored_form
from pearlkit.settings import from_config, require
from pearlkit.store.folders import claim, require_same
from pearlkit.store.formats import write_json

_MODULES = {
    "deep_kernels": "pearlkit.experiments.deep_kernels",
    "deep_kernels_study": "pearlkit.experiments.kernel_study",
    "pearl": "pearlkit.experiments.reconstruction",
    "pearl_images_study": "pearlkit.experiments.image_study",
    "pearl_table_study": "pearlkit.experiments.table_study",
}


def run(config: Mapping[str, Any], workdir: Path, skip_finished: bool = False) -> str:
    """Run or resume the config's experiment, and return its summary.

    One of ours is a module with `Settings`, `load(settings)`, which finds every mistake in the
    data before anything is written, and `run(settings, data, workdir)`. A config's own is a
    function of the config and the folder.

    Args:
        config: The experiment, and its fields.
        workdir: A new folder, or that of an unfinished run with the same config.
        skip_finished: Whether a finished run with the same config is no error.
    """
    fields = _as_dict(config)
    chosen, settings = fields.pop("experiment", None), fields
    if callable(chosen):
        own_experiment.check(chosen)
    else:
        settings = from_config(_module(chosen).Settings, fields)
    stored = stored_form({"experiment": chosen}) | stored_form(settings)
    stored["fingerprints"] = fingerprints(fields, workdir)
    with own_folder(workdir) as folder:
        if skip_finished and (folder / "results.json").exists():
            require_same(folder, stored, folder / "config.json")
            return "This run has finished."
        if callable(chosen):
            work = functools.partial(own_experiment.run, chosen, fields)
        else:
            work = functools.partial(_module(chosen).run, settings, _module(chosen).load(settings))
        with claim(folder, stored, "config.json", last_output="results.json"), all_devices():
            results, summary = work(folder)
            write_json(folder / "results.json", "results", results)
    return summary


def load(name: str, config: Mapping[str, Any] | ConfigDict) -> tuple[Any, Any]:
    """The settings and the data of one of our experiments, for use in your own.

    Args:
        name: The experiment's, such as "deep_kernels" or "pearl".
        config: Its fields. Any others are ignored.
    """
    module = _module(name)
    known = {field.name for field in dataclasses.fields(module.Settings)}
    fields = {field: value for field, value in _as_dict(config).items() if field in known}
    settings = from_config(module.Settings, fields)
    return settings, module.load(settings)


def _as_dict(config: Mapping[str, Any] | ConfigDict) -> dict[str, Any]:
    return dict(config.to_dict() if isinstance(config, ConfigDict) else config)


def _module(name: Any) -> ModuleType:
    known = isinstance(name, str) and name in _MODULES
    require(known, "The config's experiment", name, f"a function, or one of {', '.join(_MODULES)}")
    return importlib.import_module(_MODULES[name])
