"""Run folders for experiments. A study keeps one for each run, so it resumes run by run."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pearlkit.errors import UserError
from pearlkit.experiments.own_code import describe
from pearlkit.io.images.attribute_tables import tables_beside
from pearlkit.store.files import fingerprint, require_outside
from pearlkit.store.folders import claim
from pearlkit.store.formats import Document, flatten, read_json, write_json
from pearlkit.terminal import note


def as_config(value: Any) -> Any:
    """Settings as nested dicts. Unlike `dataclasses.asdict`, it leaves a Flax module whole."""
    if dataclasses.is_dataclass(value) and not callable(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {name: as_config(own) for name, own in value.items()}
    return tuple(map(as_config, value)) if isinstance(value, tuple | list) else value


def stored_form(settings: Any) -> Document:
    """As strict JSON. Infinity becomes the text "Infinity", and code is described."""

    def text(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return str(value) if isinstance(value, Path) else describe(value)

    return json.loads(json.dumps(as_config(settings), default=text), parse_constant=str)


def fingerprints(config: Mapping[str, Any], workdir: Path) -> dict[str, str]:
    """Of each source under a field "data" or "attributes", so that no run resumes on other data."""
    sources = {
        name: str(value)
        for name, value in flatten(config).items()
        if {"data", "attributes"} & set(name.split("/")) and isinstance(value, str | Path) and value
    }
    for name, source in list(sources.items()):
        require_outside(workdir, source)
        if Path(source).is_dir():
            sources |= {f"{name}/{path.name}": str(path) for path in tables_beside(Path(source))}
    return {name: fingerprint(source) for name, source in sources.items()}


def once(settings: Any, folder: Path, work: Callable[[], Document]) -> Document:
    """The results in `folder`, from `work` unless an earlier start finished it."""
    path = folder / "results.json"
    if not path.exists():
        note(f"{folder.parent.name}/{folder.name}")
        with claim(folder, stored_form(settings), "config.json", last_output=path.name):
            write_json(path, "results", work())
    return read_json(path, "results")


def slug(name: str) -> str:
    return re.sub(r"\W+", "-", name)


def require_source(source: str, flag: str) -> None:
    if not (Path(source).exists() or source.startswith("tfds:")):
        raise UserError(
            f"There is no data at {source}. The top of the config says what it needs and "
            f"where that is published. Then pass --config.{flag}=PATH."
        )
