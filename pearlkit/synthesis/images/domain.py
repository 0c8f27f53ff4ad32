"""What is public about a set of images: their shape and their classes."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple, Self

import numpy as np

import pearl
from pearl.privacy.journal import Entry
from pearlkit.errors import UserError
from pearlkit.io.images.writing import write_npz
from pearlkit.store.formats import Document
from pearlkit.synthesis.conditional import labels_of, public_of_labels
from pearlkit.synthesis.sample_size import Size


class Images(NamedTuple):
    """uint8 images of shape (n, height, width, channels), and their labels if they have any."""

    images: np.ndarray
    labels: np.ndarray | None


@dataclasses.dataclass(frozen=True)
class ImageDomain:
    shape: tuple[int, int, int]
    classes: tuple[str, ...]  # Declared, or released by the curator. Empty without labels.

    @property
    def width(self) -> int:
        return math.prod(self.shape)

    @property
    def size(self) -> Size:
        return Size.of_images(self.shape)

    def taken_as_public(self, entries: Sequence[Entry]) -> list[str]:
        counted = any(entry.name == "channels" for entry in entries)
        shape = "height and width" if counted else "height, width and channels"
        return [f"The images' {shape}.", *public_of_labels("images", self.classes, entries)]

    def claims(self, entries: Sequence[Entry]) -> Document:
        return {"taken_as_public": self.taken_as_public(entries), "records": "images"}

    def decode(self, batches: Iterable[pearl.Record]) -> Images:
        decoded = [(_pixels(x), labels) for x, labels in batches]
        images, labels = map(np.concatenate, zip(*decoded, strict=True))
        return Images(images, labels_of(self.classes, labels))

    def write(
        self, file: BinaryIO, path: Path, labels: np.ndarray, batches: Iterable[pearl.Record]
    ) -> None:
        if path.suffix.lower() != self.size.suffix:
            raise UserError(f"Cannot write images as {path.name!r}. End the name in .npz.")
        pixels = (_pixels(batch.x) for batch in batches)
        write_npz(file, (len(labels), *self.shape), pixels, labels_of(self.classes, labels))

    def to_json(self) -> Document:
        return {"kind": "images", "shape": self.shape, "classes": self.classes}

    @classmethod
    def from_json(cls, document: Document) -> Self:
        return cls(tuple(document["shape"]), tuple(document["classes"]))


def _pixels(x: np.ndarray) -> np.ndarray:
    return np.rint(255 * x).astype(np.uint8)
