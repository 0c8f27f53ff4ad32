"""Calling a config's own experiment function, and taking what it returns."""

import inspect
import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from pearlkit.errors import UserError
from pearlkit.store.formats import Document

_FORM = "Write it as `def experiment(config, workdir)`, and return a dict of results."


def check(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function).bind("config", "workdir")
    except (TypeError, ValueError) as error:
        raise UserError(f"The config's experiment cannot be called: {error}. {_FORM}") from error


def run(
    function: Callable[..., Any], config: Mapping[str, Any], folder: Path
) -> tuple[Document, str]:
    """Its results as JSON, and its summary. Its exceptions pass, so that their tracebacks show."""
    try:
        return _taken(function(ConfigDict(config).lock(), folder))
    except Exception:
        # With nothing to resume, the folder may as well take the mended code.
        if [path.name for path in folder.glob("[!.]*")] == ["config.json"]:
            (folder / "config.json").unlink()
        raise


def _taken(returned: Any) -> tuple[Document, str]:
    match returned:
        case (Mapping() as results, str() as summary):
            return _document(results), summary
        case Mapping():
            document = _document(returned)
            return document, json.dumps(document, indent=2, ensure_ascii=False)
    raise UserError(f"The config's experiment returned {type(returned).__name__}. {_FORM}")


def _document(results: Mapping[str, Any]) -> Document:
    if taken := sorted({"format", "version"} & set(results)):
        raise UserError(f"results.json keeps the name {taken[0]!r} for itself. Rename that result.")
    return _json(results, "results")


def _json(value: Any, where: str) -> Any:
    """JSON has no NaN and no infinity, so those become null."""
    if hasattr(value, "__array__"):
        value = np.asarray(value).tolist()
    value = value._asdict() if hasattr(value, "_asdict") else value
    match value:
        case Mapping():
            return {str(name): _json(own, f"{where}[{name!r}]") for name, own in value.items()}
        case list() | tuple():
            return [_json(each, where) for each in value]
        case float():
            return value if math.isfinite(value) else None
        case None | int() | str():
            return value
    raise UserError(
        f"The experiment's {where} is a {type(value).__name__}, which JSON cannot hold. Return "
        "numbers, text, arrays, lists and dicts, and save anything else in the workdir."
    )
