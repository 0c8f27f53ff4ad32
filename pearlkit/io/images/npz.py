"""NumPy archives of `images` and, optionally, `labels` and attributes. Pickles are never used."""

import contextlib
import functools
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.arrays import MEMORY_BYTES, StoredArray, mapper, open_stored
from pearlkit.io.images.attributes import is_wanted, of_arrays
from pearlkit.io.images.checks import as_labels, image_shape, require_images, require_labels_named
from pearlkit.io.images.image_set import Attributes, ImageSet
from pearlkit.terminal import note

# What zipfile and NumPy raise, depending on which byte is wrong.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    SyntaxError,
    struct.error,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


def open_npz(path: Path) -> ImageSet:
    """Check an archive. Its images are held in memory if they are few, and mapped if not."""
    where, labels = str(path), None
    with _reading(path), zipfile.ZipFile(path) as archive:
        names = _names(archive)
        require_images(names, where)
        with archive.open("images.npy") as member:
            stored = _stored(path, member)
            image_shape(stored.shape, where)  # The labels cannot be counted against a wrong shape.
            size = stored.shape[0]
            if "labels" in names:
                labels = as_labels(_member(archive, "labels"), size, where)
            attributes = Attributes(labels, lambda: read_attributes(path, size))
            return open_stored(path.name, stored, attributes)


def read_attributes(path: Path, size: int) -> dict[str, np.ndarray]:
    """What an archive holds for each of its `size` records, besides `labels`."""
    arrays = {}
    with _reading(path), zipfile.ZipFile(path) as archive:
        for name in _names(archive):
            with archive.open(f"{name}.npy") as member:
                shape, _, dtype = _header(member)
            if is_wanted(name, shape, size) and dtype.hasobject:
                note(f"{name!r} in {path} is skipped, as it is pickled. Store {name}.astype(str).")
            elif is_wanted(name, shape, size):
                arrays[name] = _member(archive, name)
    return of_arrays(arrays, size, str(path))


def read_members(path: Path) -> dict[str, np.ndarray]:
    """All the arrays of an archive."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        return {name: _member(archive, name) for name in _names(archive)}


def open_embeddings(path: Path) -> EmbeddingSet:
    """An archive's `embeddings`, mapped if they are large, and its `labels`."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        names = _names(archive)
        require_labels_named(names, str(path))
        labels = _member(archive, "labels") if "labels" in names else None
        array = map_embeddings(path) or functools.cache(lambda: _member(archive, "embeddings"))
        return EmbeddingSet.of(str(path), array, labels)


def read_npy(path: Path) -> np.ndarray:
    with _reading(path), path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def map_embeddings(path: Path) -> Callable[[], np.ndarray] | None:
    """What maps an .npy file, or an archive's `embeddings`, if that is a large matrix."""
    with _reading(path), contextlib.ExitStack() as stack:
        if path.suffix.lower() == ".npy":
            member: IO[bytes] = stack.enter_context(path.open("rb"))
        else:
            archive = stack.enter_context(zipfile.ZipFile(path))
            member = stack.enter_context(archive.open("embeddings.npy"))
        stored = _stored(path, member)
        return mapper(stored) if len(stored.shape) == 2 and stored.nbytes > MEMORY_BYTES else None


def _header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(member) == (1, 0):
        return np.lib.format.read_array_header_1_0(member)
    return np.lib.format.read_array_header_2_0(member)


def _stored(path: Path, member: IO[bytes]) -> StoredArray:
    """Read a member's header, and none of its values."""
    shape, fortran, dtype = _header(member)
    if dtype.hasobject:
        raise _pickled(path)
    return StoredArray(path, member, shape, dtype, "F" if fortran else "C")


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
            raise _pickled(path) from error
        raise UserError(
            f"{path} is damaged, or is not NumPy's ({error}). "
            "Copy it again, or write it with numpy.savez."
        ) from error


def _pickled(path: Path) -> UserError:
    return UserError(
        f"{path} holds Python objects, which are not safe to load. Store the images as one "
        "numeric array, all of one size, and the labels as integers or labels.astype(str)."
    )


def _member(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
        if file.read(1):  # The checksum is only compared at the member's end.
            raise zipfile.BadZipFile(f"{name} is longer than its header says")
    return array
