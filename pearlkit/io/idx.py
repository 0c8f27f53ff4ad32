"""Folders of IDX files, as MNIST, Fashion-MNIST and their relatives are published."""

import gzip
import math
import re
import struct
import zlib
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.image_checks import as_labels, image_shape, pixel_gain, to_uint8
from pearlkit.io.images import ImageSet, in_memory

_SPLITS = {"train": "train", "test": "(t10k|test)"}
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP = b"\x1f\x8b"


def open_idx(folder: Path, split: str) -> ImageSet:
    """Check one split's images and labels, and hold them in memory."""
    images_path, labels_path = _find(folder, split, "images"), _find(folder, split, "labels")
    stored, where = _read(images_path), str(images_path)
    shape = image_shape(stored.shape, where)
    images = to_uint8(stored, pixel_gain(stored, where)).reshape(-1, *shape)
    labels = _read(labels_path)
    if labels.shape != (len(images),):
        raise UserError(
            f"{labels_path} has shape {labels.shape}, but {images_path.name} has {len(images)} "
            "images. Take both files from the same data set and split."
        )
    attributes = {"label": as_labels(labels, len(images), str(labels_path))}
    return in_memory(folder.resolve().name, images, attributes)


def _find(folder: Path, split: str, kind: str) -> Path:
    pattern = rf"([^.].*[-_])?{_SPLITS[split]}[-_.]{kind}[-_.]idx\d[-_.]ubyte(\.gz)?"
    paths = sorted(
        path
        for path in folder.iterdir()
        if re.fullmatch(pattern, path.name, re.I) and path.is_file()
    )
    if not paths:
        prefix, rank = "train" if split == "train" else "t10k", 3 if kind == "images" else 1
        raise UserError(
            f"{folder} has no {split} {kind}: there is no {prefix}-{kind}-idx{rank}-ubyte in it, "
            "with or without .gz. Name the folder that holds the IDX files, or an .npz or .h5 file."
        )
    # A file beside its own .gz is usual. Files of two data sets are not.
    if len({re.sub(r"\.gz$|[-_.]", "", path.name.lower()) for path in paths}) > 1:
        raise UserError(
            f"{folder} has several files of {split} {kind}: {', '.join(p.name for p in paths)}. "
            "Keep one data set in each folder."
        )
    return paths[0]


def _read(path: Path) -> np.ndarray:
    """The array in an IDX file: two zeros, a type, a rank, the big-endian sizes, the values."""
    data = _contents(path)
    if len(data) < 4 or data[:2] != b"\0\0" or data[2] not in _TYPES:
        raise UserError(f"{path} is not an IDX file: it lacks the header. Download it again.")
    dtype, rank = np.dtype(_TYPES[data[2]]), data[3]
    start = 4 + 4 * rank
    if len(data) < start:
        raise UserError(f"{path} is truncated within its header. Download it again.")
    shape = struct.unpack_from(f">{rank}I", data, 4)
    expected = start + math.prod(shape) * dtype.itemsize
    if len(data) != expected:
        raise UserError(
            f"{path} is {'truncated' if len(data) < expected else 'too long'}: its header promises "
            f"{expected:,} bytes and it has {len(data):,}. Download it again."
        )
    return np.frombuffer(data, dtype, offset=start).reshape(shape)


def _contents(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        # Go by the contents, since browsers unpack a download and leave its name as it was.
        return gzip.decompress(data) if data.startswith(_GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is truncated or damaged ({error}). Download it again.") from error
