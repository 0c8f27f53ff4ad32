"""The two stored formats: JSON documents, and safetensors arrays with a JSON document inside.

Each document names its kind and that kind's version. To change a kind, raise its version here and
upgrade older documents where they are read: what a release stored must open in every later one.
"""

import contextlib
import json
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors
import safetensors.numpy

from pearlkit.errors import UserError
from pearlkit.store.files import new_file, whole_file

Tree = TypeVar("Tree")
Document = dict[str, Any]

VERSIONS = {
    "accuracy": 1,
    "audit": 2,
    "checkpoint": 1,
    "comparison": 1,
    "config": 1,
    "encoder": 3,
    "evaluation": 1,
    "generator": 4,
    "journal-entry": 1,
    "ledger": 1,
    "measurements": 4,
    "privacy": 1,
    "results": 1,
}


def write_json(path: Path, kind: str, document: Document, *, new: bool = False) -> None:
    with new_file(path) if new else whole_file(path) as file:
        file.write(f"{_stamp(kind, document, indent=2)}\n".encode())


def read_json(path: Path, kind: str) -> Document:
    return _check(path, kind, path.read_bytes())


def write_arrays(path: Path, kind: str, document: Document, arrays: Mapping[str, Any]) -> None:
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = _stamp(kind, document)
    metadata = {"pearlkit": text, "crc32": _checksum(text, tensors)}
    with whole_file(path) as file:
        file.write(safetensors.numpy.save(tensors, metadata))


def read_arrays(path: Path, kind: str) -> tuple[Document, dict[str, np.ndarray]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            document = _check(path, kind, metadata.get("pearlkit", ""))
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise _damaged(path, kind) from error
    if metadata.get("crc32") != _checksum(metadata["pearlkit"], arrays):
        raise _damaged(path, kind)
    return document, arrays


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """In this block, a missing or ill-formed field means that the file is damaged."""
    try:
        yield
    except UserError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise _damaged(path, kind) from error


def flatten(tree: Any) -> dict[str, Any]:
    """A pytree's arrays by their paths.

    >>> flatten({"params": {"bias": 1.0}})
    {'params/bias': 1.0}
    """
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): leaf for path, leaf in leaves}


def unflatten(path: Path, arrays: Mapping[str, np.ndarray], like: Tree) -> Tree:
    """The pytree of the form `like` that `flatten` turned into the `arrays` read from `path`."""
    wanted = {name: leaf.shape for name, leaf in flatten(like).items()}
    if wanted != {name: array.shape for name, array in arrays.items()}:
        raise UserError(f"{path} holds arrays of another form than it should. Restore a copy.")
    return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in wanted])


def _stamp(kind: str, document: Document, indent: int | None = None) -> str:
    stamped = {"format": f"pearlkit-{kind}", "version": VERSIONS[kind], **document}
    return json.dumps(stamped, indent=indent, allow_nan=False)


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> str:
    """Safetensors has none, and a changed byte of an array would pass for a number."""
    total = zlib.crc32(text.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return f"{total:08x}"


def _check(path: Path, kind: str, text: str | bytes) -> Document:
    try:
        document = dict(json.loads(text))
        name, version = document.pop("format"), int(document.pop("version"))
    except (ValueError, KeyError, TypeError) as error:
        raise _damaged(path, kind) from error
    if name != f"pearlkit-{kind}":
        raise _damaged(path, kind)
    if version > VERSIONS[kind]:
        raise UserError(f"{path} was written by a newer pearlkit (version {version}). Upgrade it.")
    return document


def _damaged(path: Path, kind: str) -> UserError:
    return UserError(f"{path} is damaged, or is not pearlkit's {kind} file. Restore a copy.")
