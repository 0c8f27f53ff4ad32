"""Run folders for experiments. A study keeps one for each run, so it resumes run by run."""

import dataclasses
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pearlkit.errors import UserError
from pearlkit.store.folders import claim
from pearlkit.store.formats import Document, read_json, write_json
from pearlkit.terminal import note


def stored_form(settings: Any) -> Document:
    """A dataclass as strict JSON, which has no infinity: that becomes the text "Infinity"."""
    return json.loads(json.dumps(dataclasses.asdict(settings)), parse_constant=str)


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
