"""HDF5 files of `images` and, optionally, `labels` and attributes. Pixels stay on disk until read.

HDF5 decompresses a whole chunk to give any part of it. 3dshapes.h5 has gzip chunks of shape
(15000, 4, 4, 1), so one image costs 768 chunks, or 184 MB, and so do its 14,999 neighbours
together. A read therefore visits each chunk that it needs once, and holds one at a time.
"""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pearlkit.datasets.shapes import FACTORS, factor_levels
from pearlkit.errors import UserError, import_extra
from pearlkit.io.images.attributes import is_wanted, of_arrays
from pearlkit.io.images.checks import as_labels, image_shape, pixel_gain, require_images, to_uint8
from pearlkit.io.images.image_set import Attributes, ImageSet, as_rows
from pearlkit.terminal import track

_BAND_VALUES = 2**17  # A file without chunks is read in bands of about this many values.
_LONG_READ_VALUES = 2**29  # A read that passes over more than this shows a progress bar.


def open_hdf5(path: Path) -> ImageSet:
    """Check a file and read its labels. Pixels that are not uint8 are scanned for their range."""
    with _opened(path) as file:
        require_images(list(file), str(path))
        images = _array(file, "images", path)
        shape, size = image_shape(images.shape, str(path)), len(images)
        classes = _classes(file, size, shape, path)
        gain = pixel_gain(images, str(path), _every_chunk(images))

    def read(indices: np.ndarray) -> np.ndarray:
        rows = as_rows(indices, size)
        with _opened(path) as file:
            return _gather(file["images"], rows, gain).reshape(-1, *shape)

    if classes.keys() == FACTORS.keys():
        return ImageSet(f"3D Shapes ({path.name})", shape, size, classes, read)
    attributes = Attributes(classes.get("label"), lambda: _attributes(path, size))
    return ImageSet(path.name, shape, size, attributes, read)


def read_embeddings(path: Path) -> tuple[np.ndarray, dict[str, np.ndarray]] | None:
    """The array `embeddings` and its attributes, if the file has that and no `images`."""
    with _opened(path) as file:
        if "images" in file or "embeddings" not in file:
            return None
        x = np.asarray(_array(file, "embeddings", path)[()])
        size = len(np.atleast_1d(x))
        return x, _classes(file, size, x.shape[1:], path) | _attributes(path, size)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    h5py = import_extra("h5py", "hdf5")
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        raise UserError(
            f"{path} could not be read as HDF5 ({error}). If no other program is writing it, "
            "it is truncated or damaged: copy or download it again."
        ) from error


def _array(file: Any, name: str, path: Path) -> Any:
    if getattr(file[name], "shape", None) is None:
        raise UserError(f"{name!r} in {path} is not an array. Store it as one HDF5 dataset.")
    return file[name]


def _attributes(path: Path, size: int) -> dict[str, np.ndarray]:
    """From the datasets in all its groups."""
    arrays = {}

    def keep(name: str, item: Any) -> None:
        if (shape := getattr(item, "shape", None)) and is_wanted(name, shape, size):
            arrays[name] = item[()]

    with _opened(path) as file:
        file.visititems(keep)
    return of_arrays(arrays, size, str(path))


def _classes(file: Any, size: int, shape: tuple[int, ...], path: Path) -> dict[str, np.ndarray]:
    if "labels" not in file:
        return {}
    labels = np.asarray(_array(file, "labels", path)[()])
    if labels.dtype.hasobject and all(isinstance(label, bytes) for label in labels.flat):
        labels = labels.astype(bytes)  # Strings of varying length.
    if shape == (64, 64, 3) and labels.shape == (size, len(FACTORS)) and labels.dtype.kind in "iuf":
        return factor_levels(labels, str(path))
    return {"label": as_labels(labels, size, str(path))}


def _chunk_shape(images: Any) -> tuple[int, ...]:
    return images.chunks or (max(1, _BAND_VALUES // math.prod(images.shape[1:])), *images.shape[1:])


def _tiles(images: Any) -> list[tuple[slice, ...]]:
    """The parts into which chunks cut each image."""
    axes = zip(images.shape[1:], _chunk_shape(images)[1:], strict=True)
    cuts = ([slice(i, i + step) for i in range(0, length, step)] for length, step in axes)
    return list(itertools.product(*cuts))


def _bands(images: Any, rows: np.ndarray, description: str) -> Iterable[np.ndarray]:
    """Positions in `rows`, grouped by the chunks that hold them, each group in the file's order."""
    depth, order = _chunk_shape(images)[0], np.argsort(rows)
    bands = np.split(order, np.flatnonzero(np.diff(rows[order] // depth)) + 1) if rows.size else []
    long = len(bands) * depth * math.prod(images.shape[1:]) > _LONG_READ_VALUES
    return track(bands, description) if long else bands


def _every_chunk(images: Any) -> Iterator[tuple[slice, np.ndarray]]:
    tiles = _tiles(images)
    for band in _bands(images, np.arange(len(images)), "Checking pixels"):
        rows = slice(band[0], band[-1] + 1)
        for tile in tiles:
            yield rows, images[rows, *tile]


def _gather(images: Any, rows: np.ndarray, gain: int) -> np.ndarray:
    result, tiles = np.empty((len(rows), *images.shape[1:]), np.uint8), _tiles(images)
    for band in _bands(images, rows, "Reading images"):
        first, last = rows[band[[0, -1]]].tolist()
        offsets = rows[band] - first
        # A slice of one chunk is a plain copy. HDF5 is far slower at picking or joining parts.
        for tile in tiles:
            result[:, *tile][band] = to_uint8(images[first : last + 1, *tile][offsets], gain)
    return result
