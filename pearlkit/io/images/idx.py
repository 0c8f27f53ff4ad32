"""Folders of IDX files, as MNIST, Fashion-MNIST and their relatives are published."""

import contextlib
import gzip
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.images.arrays import StoredArray, open_stored, read_whole
from pearlkit.io.images.checks import as_labels, image_shape
from pearlkit.io.images.image_set import ImageSet, NoSuchSplit

_SPLITS = {"train": "train", "test": "t10k|test"}
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_GZIP = b"\x1f\x8b"


def holds_idx(folder: Path) -> bool:
    """Whether any file in the folder is named as an IDX file of images or labels."""
    return bool(_named(folder, "|".join(_SPLITS.values()), "images|labels"))


def open_idx(folder: Path, split: str) -> ImageSet:
    """Check one split. Its images are held in memory if they are few, and mapped if not."""
    images_path, labels_path = _find(folder, split, "images"), _find(folder, split, "labels")
    with _opened(labels_path) as stored:
        labels = read_whole(stored)
    with _opened(images_path) as stored:
        image_shape(stored.shape, str(images_path))  # Or the labels would be blamed for its shape.
        if labels.shape != stored.shape[:1]:
            raise UserError(
                f"{labels_path} has shape {labels.shape}, but {images_path.name} has "
                f"{stored.shape[0]} images. Take both files from the same data set and split."
            )
        attributes = {"label": as_labels(labels, len(labels), str(labels_path))}
        return open_stored(folder.resolve().name, stored, attributes)


def _named(folder: Path, split: str, kind: str) -> list[Path]:
    pattern = rf"([^.].*[-_])?({split})[-_.]({kind})[-_.]idx\d[-_.]ubyte(\.gz)?"
    return sorted(
        path
        for path in folder.iterdir()
        if re.fullmatch(pattern, path.name, re.I) and path.is_file()
    )


def _find(folder: Path, split: str, kind: str) -> Path:
    paths = _named(folder, _SPLITS[split], kind)
    if not paths:
        prefix, rank = "train" if split == "train" else "t10k", 3 if kind == "images" else 1
        raise (NoSuchSplit if kind == "images" else UserError)(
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


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[StoredArray]:
    try:
        with path.open("rb") as file:
            # Go by the contents, since browsers unpack a download and leave its name as it was.
            packed = file.peek(2).startswith(_GZIP)
            yield _stored(path, cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is truncated or damaged ({error}). Download it again.") from error


def _stored(path: Path, file: IO[bytes]) -> StoredArray:
    """Read an IDX file's header: two zeros, a type, a rank and the big-endian sizes."""
    magic = file.read(4)
    if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in _TYPES:
        raise UserError(f"{path} is not an IDX file: it lacks the header. Download it again.")
    dtype, rank = np.dtype(_TYPES[magic[2]]), magic[3]
    sizes = file.read(4 * rank)
    if len(sizes) < 4 * rank:
        raise UserError(f"{path} is truncated within its header. Download it again.")
    return StoredArray(path, file, struct.unpack(f">{rank}I", sizes), dtype)
