"""Embeddings as an array in memory, or as one that stays in its file."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.images.checks import as_labels


class Mapped(NamedTuple):
    """Embeddings that stay in their file, to be read a few rows at a time."""

    array: Callable[[], np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array().shape

    def rows(self, some: np.ndarray) -> np.ndarray:
        return widened(self.array()[some])


class Embeddings(NamedTuple):
    """(n, width) float32 embeddings, and their labels if they have any."""

    embeddings: np.ndarray
    labels: np.ndarray | None


@dataclasses.dataclass(frozen=True)
class EmbeddingSet:
    """Embeddings that are read on demand, as float32."""

    name: str
    size: int
    width: int
    labels: np.ndarray | None
    read: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def of(
        cls, name: str, array: Callable[[], np.ndarray], labels: np.ndarray | None
    ) -> "EmbeddingSet":
        shape, dtype = array().shape, array().dtype
        if len(shape) != 2 or 0 in shape or dtype.kind not in "fiub":
            raise UserError(
                f"The embeddings in {name} have the shape {shape} and the type {dtype}. Store a "
                "matrix of numbers, with a row for each record."
            )

        def read(rows: np.ndarray) -> np.ndarray:
            with np.errstate(over="ignore"):
                return array()[rows].astype(np.float32)

        labels = None if labels is None else as_labels(labels, shape[0], name, "embedding")
        return cls(name, *shape, labels, read)  # type: ignore[call-arg,arg-type]

    def __len__(self) -> int:
        return self.size

    def take(self, rows: np.ndarray) -> "EmbeddingSet":
        labels = None if self.labels is None else self.labels[rows]
        return EmbeddingSet(self.name, len(rows), self.width, labels, lambda i: self.read(rows[i]))

    def finite(self) -> "EmbeddingSet":
        """Without the rows that hold a NaN or an infinity."""
        parts = np.array_split(np.arange(self.size), self.size // 4096 + 1)
        return self.take(np.concatenate([p[np.isfinite(self.read(p)).all(1)] for p in parts]))


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32) if x.dtype == np.float16 else x
