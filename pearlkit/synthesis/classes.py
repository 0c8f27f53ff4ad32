"""The classes of private images or embeddings, which the curator counts or discovers."""

import dataclasses
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

import pearl
from pearlkit.errors import UserError, listed
from pearlkit.terminal import note, track

_VALUES_AT_ONCE = 2**21


class Classes(NamedTuple):
    """What follows once the classes are known. All but the curator is public."""

    curator: pearl.Curator  # Over `pearl.Record`s.
    names: tuple[str, ...]
    counts: np.ndarray  # Noised, one for each class.
    rows: float  # Noised: how many records belong to these classes.


@dataclasses.dataclass(frozen=True)
class PrivateLabels:
    """A curator's batches are row numbers, so a query that needs no values reads none."""

    noun: str  # What the records are.
    size: int
    labels: np.ndarray | None
    declared: tuple[str, ...] = ()  # If they are public. Other records are left out.

    @property
    def needs_threshold(self) -> bool:
        """No one has declared the labels, so a rare one could name a person."""
        return self.labels is not None and not self.declared

    def batches(self, width: int) -> Iterator[np.ndarray]:
        declared = set(self.declared)
        # Whole blocks of the curator's sums, so that none but the last is padded.
        step = 256 * max(_VALUES_AT_ONCE // width // 256, 1)
        for start in track(range(0, max(self.size, 1), step), f"Reading {self.noun}"):
            rows = np.arange(start, min(start + step, self.size))
            yield rows[[name in declared for name in self._names(rows)]] if declared else rows

    def classes(
        self,
        curator: pearl.Curator,
        read: Callable[[np.ndarray], np.ndarray],
        rows: float,
        share: float,
        delta: float,
    ) -> Classes:
        counts: dict[str, float] = {}
        if self.needs_threshold:
            counts = self._common(curator, share, delta)
        elif self.declared:
            counts = self._declared(curator, share)
        total, index = sum(counts.values()) or rows, {name: i for i, name in enumerate(counts)}

        def records(rows: np.ndarray) -> pearl.Record:
            labels = np.zeros(len(rows), np.int32)
            if self.labels is not None:
                labels[:] = [index.get(label, -1) for label in self._names(rows)]
            return pearl.Record(read(rows[labels >= 0]), labels[labels >= 0])

        sizes = np.array([*counts.values()] or [total])
        return Classes(curator.view(records), tuple(counts), sizes, total)

    def check(self, source: str) -> None:
        """Compare the labels with those declared. This is exact, so only the terminal has it."""
        if not self.declared:
            return
        if self.labels is None:
            raise UserError(f"The {self.noun} in {source} have no labels. Leave out --labels.")
        held = Counter(self._names(slice(None)))
        if others := sorted(set(held) - set(self.declared)):
            count = f"{sum(held[name] for name in others):,} {self.noun}"
            note(f"Left out {count} whose labels are not in --labels: {listed(others)}.")
        if absent := [name for name in self.declared if name not in held]:
            one = self.noun.removesuffix("s")
            note(f"Warning: no {one} is labelled {listed(absent)}. Those samples will be noise.")

    def _common(self, curator: pearl.Curator, share: float, delta: float) -> dict[str, float]:
        counts = curator.view(self._names).count_keys("class counts", share, delta)
        if not counts:
            raise UserError(
                f"No class has enough {self.noun} to be named at this budget. Declare public "
                f"labels with --labels, or use more {self.noun} or a larger --epsilon, and a new "
                "output folder. What was spent on counting adds to the next run's cost."
            )
        if dropped := sorted(set(self._names(slice(None))) - set(counts)):
            note(f"Classes left out, as too rare to be named at this budget: {listed(dropped)}.")
        return counts

    def _declared(self, curator: pearl.Curator, share: float) -> dict[str, float]:
        index = {name: i for i, name in enumerate(self.declared)}

        def labels(rows: np.ndarray) -> pearl.Record:
            return pearl.Record(None, np.array([index[n] for n in self._names(rows)], np.int32))

        query = pearl.auxiliary.class_counts_query(len(index))
        counts = curator.view(labels).measure(query, share).total.ravel()
        return dict(zip(index, np.maximum(counts, 1).tolist(), strict=True))

    def _names(self, rows: np.ndarray | slice) -> list[str]:
        assert self.labels is not None
        return list(map(composed, self.labels[rows].tolist()))


def composed(label: object) -> str:
    """As text in Unicode's composed form, which is how a keyboard types a declared one."""
    return unicodedata.normalize("NFC", str(label))
