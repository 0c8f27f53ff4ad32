"""The curator's book. It holds noised answers and their costs, and never noise or a seed."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np


class Entry(NamedTuple):
    name: str
    kind: Literal["sum", "keys", "choice"]
    mu: float
    delta: float  # Spent on a threshold; 0 for the other kinds.
    sensitivity: float  # In the answer's own units.
    neighbours: str
    private: bool  # False if the noise was keyed.
    values: np.ndarray  # The noised sum, the noised counts, or the chosen index.
    keys: tuple[str, ...] = ()  # What those counts are counts of.


class Journal(Protocol):
    """One journal belongs to one data set, and to one process at a time."""

    def entries(self) -> Sequence[Entry]:
        """Everything recorded so far, in order."""

    def record(self, entry: Entry) -> None:
        """Return only once the entry is kept."""


class MemoryJournal:
    """A journal that ends with the process."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def entries(self) -> Sequence[Entry]:
        return tuple(self._entries)

    def record(self, entry: Entry) -> None:
        self._entries.append(entry)
