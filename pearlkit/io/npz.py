"""NumPy archives that hold `images` and, optionally, `labels`. Pickles are never used."""

import contextlib
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.image_checks import as_labels, image_shape, pixel_gain, require_images, to_uint8
from pearlkit.io.images import ImageSet, in_memory

# What zipfile and NumPy raise, depending on which byte is wrong.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def open_npz(path: Path) -> ImageSet:
    """Check an archive and hold it in memory."""
    where, arrays = str(path), _load(path)
    stored = arrays["images"]
    shape = image_shape(stored.shape, where)
    labels = (
        {"label": as_labels(arrays["labels"], len(stored), where)} if "labels" in arrays else {}
    )
    images = to_uint8(stored, pixel_gain(stored, where))
    return in_memory(path.name, images.reshape(-1, *shape), labels)


def write_npz(file: BinaryIO, images: np.ndarray, labels: np.ndarray | None) -> None:
    """Write `images` and any `labels` so that `open_npz`, or a plain `numpy.load`, reads them."""
    arrays: dict[str, Any] = {"images": _plain(images)}
    if labels is not None:
        arrays["labels"] = _plain(labels)
    np.savez_compressed(file, **arrays)


def _plain(values: np.ndarray) -> np.ndarray:
    """`values` in a type that NumPy stores without pickling. Strings from pandas need this."""
    array = np.asarray(values)
    if array.dtype.hasobject:
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise TypeError("Only numbers and strings can be stored without pickling.")
    return array


def read_members(path: Path) -> dict[str, np.ndarray]:
    """All the arrays of an archive."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        return {name: _member(archive, name) for name in _names(archive)}


def read_npy(path: Path) -> np.ndarray:
    with _reading(path), path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _load(path: Path) -> dict[str, np.ndarray]:
    with _reading(path), zipfile.ZipFile(path) as archive:
        names = _names(archive)
        require_images(names, str(path))
        return {name: _member(archive, name) for name in ("images", "labels") if name in names}


def _names(archive: zipfile.ZipFile) -> list[str]:
    return [name[:-4] for name in archive.namelist() if name.endswith(".npy")]


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (UserError, FileNotFoundError):
        raise
    except _DAMAGE as error:
        if "allow_pickle" in str(error):
            raise UserError(
                f"{path} holds Python objects, which are not safe to load. Store the images as one "
                "numeric array, all of one size, and the labels as integers or labels.astype(str)."
            ) from error
        raise UserError(
            f"{path} is damaged, or is not NumPy's ({error}). "
            "Copy it again, or write it with numpy.savez."
        ) from error


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # The checksum is only compared at the member's end.
            raise zipfile.BadZipFile(f"{name} is longer than its header says")
    return array
