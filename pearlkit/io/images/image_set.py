"""The one type that every source of images is opened as."""

import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError


class NoSuchSplit(UserError):
    """The source lacks the split that was asked for."""


class Attributes(Mapping[str, np.ndarray]):
    """The images' classes as "label", and other attributes, which are read when first asked for.

    A release asks for "label" alone. It therefore never reads the others, and none of them can
    take that name.

    Args:
        labels: The classes, or None.
        others: Reads the other attributes.
    """

    def __init__(
        self, labels: np.ndarray | None, others: Callable[[], Mapping[str, np.ndarray]]
    ) -> None:
        self._labels = {} if labels is None else {"label": labels}
        self._others = functools.cache(others)

    def __getitem__(self, name: str) -> np.ndarray:
        return (self._labels if name == "label" else self._others())[name]

    def __iter__(self) -> Iterator[str]:
        return iter([*self._labels, *self._others()])

    def __len__(self) -> int:
        return len(self._labels) + len(self._others())


@dataclass(frozen=True)
class ImageFiles:
    """The files of a folder. Each is grey or colour on its own, so the set can be read as either.

    Attributes:
        folder: The source, or the folder of its split.
        colour: Whether each file is in colour.
        read: From a number of channels and indices, to images.
    """

    folder: Path
    colour: np.ndarray
    read: Callable[[int, np.ndarray], np.ndarray]

    def take(self, rows: np.ndarray) -> "ImageFiles":
        return ImageFiles(self.folder, self.colour[rows], lambda c, i: self.read(c, rows[i]))


@dataclass(frozen=True)
class ImageSet:
    """Images of one size, which are read on demand, and what is known about each.

    Attributes:
        name: What to call the set when speaking to people.
        shape: Height, width and channels (1 or 3).
        size: The number of images.
        attributes: Arrays of shape (size,). A labelled set has "label", and 3D Shapes has its six
            factors. In any others, a missing number is NaN and missing text is "".
        read: From n indices, in any order and with any repeats, to uint8 (n, *shape).
        files: Of a folder whose channels are not settled. Those in `shape` are then the
            majority's, which one file can tip, so they are not public.
    """

    name: str
    shape: tuple[int, int, int]
    size: int
    attributes: Mapping[str, np.ndarray]
    read: Callable[[np.ndarray], np.ndarray]
    files: ImageFiles | None = None

    def __len__(self) -> int:
        return self.size

    def take(self, rows: np.ndarray) -> "ImageSet":
        known = self.attributes
        attributes = Attributes(
            known["label"][rows] if "label" in known else None,
            lambda: {name: known[name][rows] for name in known if name != "label"},
        )
        files = self.files.take(rows) if self.files else None
        return ImageSet(
            self.name, self.shape, len(rows), attributes, lambda i: self.read(rows[i]), files
        )


def in_memory(name: str, images: np.ndarray, attributes: Mapping[str, np.ndarray]) -> ImageSet:
    """Wrap uint8 `images` of shape (n, height, width, channels)."""
    size, height, width, channels = images.shape

    def read(indices: np.ndarray) -> np.ndarray:
        return images[as_rows(indices, size)]

    return ImageSet(name, (height, width, channels), size, attributes, read)


def as_rows(indices: np.ndarray, size: int) -> np.ndarray:
    """Check indices into `size` images, so that every source treats them alike.

    >>> as_rows(np.array([2, 0, -1]), size=5)
    array([2, 0, 4])
    """
    rows = np.asarray(indices)
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise IndexError(f"Indices must be a vector of integers, not {rows.dtype} {rows.shape}.")
    if rows.size and not -size <= int(rows.min()) <= int(rows.max()) < size:
        raise IndexError(f"Indices from {rows.min()} to {rows.max()} do not fit {size} images.")
    return rows.astype(np.int64) % size
