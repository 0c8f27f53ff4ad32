"""Whose each row of a table is. An owner is a person or, on a deeper level, a row of the parent."""

from typing import NamedTuple

import numpy as np


class Owned(NamedTuple):
    """One data set's rows of a table, with all their owners, even those who have none."""

    rows: np.ndarray  # (n,) Of the pooled table.
    owner: np.ndarray  # (n,) From 0 to m − 1.
    person: np.ndarray  # (m,) Of each owner.

    @classmethod
    def by_person(cls, rows: np.ndarray, person: np.ndarray) -> "Owned":
        """For a lone table, which knows only of people who have rows."""
        people, owner = np.unique(person, return_inverse=True)
        return cls(rows, owner, np.arange(len(people)))

    @classmethod
    def by_parent(cls, rows: np.ndarray, owner: np.ndarray, person: np.ndarray) -> "Owned":
        """An `owner` of −1 marks an orphan, and a `person` of −1 a row that owns nothing."""
        return cls(rows[owner >= 0], owner[owner >= 0], person).of(person >= 0)

    @property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=len(self.person))

    @property
    def follows(self) -> np.ndarray:
        """The places of the rows that have the owner of the row before them."""
        return np.flatnonzero(np.diff(self.owner) == 0) + 1

    def of(self, owners: np.ndarray) -> "Owned":
        """Only the owners of a mask.

        >>> Owned(np.arange(3), np.array([0, 2, 2]), np.arange(3)).of(np.arange(3) > 0).lengths
        array([0, 2])
        """
        kept = owners[self.owner]
        return Owned(self.rows[kept], (owners.cumsum() - 1)[self.owner[kept]], self.person[owners])

    def sampled(self, size: int, rng: np.random.Generator) -> "Owned":
        return self.of(rng.permutation(len(self.person)) < size)

    def shuffled(self, rng: np.random.Generator) -> "Owned":
        """Each owner has as many rows as before, but anyone's."""
        return self._replace(rows=rng.permutation(self.rows))

    def in_order(self, times: np.ndarray | None, rng: np.random.Generator) -> "Owned":
        """Owner after owner. Ties fall at random, so that the order of a file decides nothing."""
        keys = [rng.random(len(self.rows)), *([] if times is None else [times[self.rows]])]
        order = np.lexsort([*keys, self.owner])
        return Owned(self.rows[order], self.owner[order], self.person)
