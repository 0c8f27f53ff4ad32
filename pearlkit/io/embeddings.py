"""Embeddings as an array in memory, or as one that stays in its file."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Mapped(NamedTuple):
    """Embeddings that stay in their file, to be read a few rows at a time."""

    array: Callable[[], np.ndarray]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array().shape

    def rows(self, some: np.ndarray) -> np.ndarray:
        return widened(self.array()[some])


def widened(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32) if x.dtype == np.float16 else x
