"""What a source knows of each record, as vectors with names. It is alike in every format."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from pearlkit.errors import UserError
from pearlkit.terminal import note

MATRIX, MATRIX_NAMES = "attributes", "attribute_names"


def is_wanted(name: str, shape: tuple[int, ...], size: int) -> bool:
    """Whether a stored array may hold attributes of `size` records, so that no other is read."""
    if name in ("images", "embeddings", "labels"):
        return False
    return name in (MATRIX, MATRIX_NAMES) or shape in ((size,), (size, 1))


def of_arrays(arrays: Mapping[str, np.ndarray], size: int, where: str) -> dict[str, np.ndarray]:
    """Each vector, each field of a structured one, and each column of the matrix `attributes`.

    >>> arrays = {"attributes": np.eye(2, dtype=int), "attribute_names": np.array(["a", "b"])}
    >>> of_arrays(arrays | {"meta/age": np.array([[30], [40]])}, 2, "set.h5")
    {'a': array([1, 0]), 'b': array([0, 1]), 'age': array([30, 40])}
    """
    found: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.dtype.names:
            found |= {f"{name}/{field}": array[field] for field in array.dtype.names}
        elif name == MATRIX and array.shape[:1] != (size,):  # It may describe classes, say.
            note(f"{MATRIX!r} in {where} is skipped: it has no row for each of {size:,} records.")
        elif name == MATRIX and array.ndim == 2:
            names = _column_names(array.shape[1], arrays.get(MATRIX_NAMES), where)
            found |= {f"{name}/{own}": column for own, column in zip(names, array.T, strict=True)}
        elif name != MATRIX_NAMES:
            found[name] = array
    vectors = {n: _plain(a).ravel() for n, a in found.items() if a.shape in ((size,), (size, 1))}
    return shortened({name: own for name, own in vectors.items() if own.dtype.kind in "biufU"})


def shortened(attributes: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Paths as their last parts, where those differ. None becomes "label", which is released.

    >>> list(shortened(dict.fromkeys(["attributes/Male", "a/x", "b/x", "a/label", "label"])))
    ['Male', 'a/x', 'b/x', 'a/label', './label']
    """
    last = {path: path.rpartition("/")[2] for path in attributes}
    counts = Counter([*last.values(), "label"])
    names = {path: name if counts[name] == 1 else path for path, name in last.items()}
    return {"./label" if name == "label" else name: attributes[p] for p, name in names.items()}


def _column_names(width: int, names: np.ndarray | None, where: str) -> list[str]:
    if names is None:
        return [f"attribute_{i}" for i in range(width)]
    text = _plain(names).astype(str).ravel().tolist()
    if not len(text) == len(set(text)) == width:
        raise UserError(
            f"{MATRIX_NAMES!r} in {where} has {len(set(text))} different names for {width} columns "
            f"of {MATRIX!r}. Store one name for each column."
        )
    return text


def _plain(array: np.ndarray) -> np.ndarray:
    """With text as Unicode, and numbers in a form that pandas and Arrow take."""
    if array.dtype.hasobject and all(isinstance(each, bytes) for each in array.flat):
        array = array.astype(bytes)  # HDF5's strings of varying length.
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    native = array.dtype.newbyteorder("=")
    return array.astype(np.float32 if native == np.float16 else native, copy=False)
