"""Marginals: counts of rows by the groups into which a few of their columns fall."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse


@dataclasses.dataclass(frozen=True)
class Marginal:
    """A query that adds 1 to one count of a contingency table, for a row of integer codes.

    It is the inverse Fourier transform of the characteristic function at all the frequencies that
    involve only its columns, and it has the same norm, 1. Unlike a `Query` it is data and not code,
    so the curator can count it exactly, and thousands of them in one pass.

    Attributes:
        name: Its entry in the journal.
        columns: Indices into a row.
        groups: For each of them, the group of each code. A row with any other code adds nothing.

    >>> marginal = Marginal("age by sex", columns=(0, 1), groups=((0, 0, 1), (0, 1)))
    >>> count([marginal], np.array([[0, 1], [1, 1], [2, 0], [7, 0]]))[0].tolist()
    [[0, 2], [1, 0]]
    """

    name: str
    columns: tuple[int, ...]
    groups: tuple[tuple[int, ...], ...]

    bound = 1.0

    def __post_init__(self) -> None:
        valid = all(groups and min(groups) >= 0 for groups in self.groups)
        if not (valid and len(self.columns) == len(self.groups) > 0):
            raise ValueError("A marginal needs columns, each with groups that are 0 or more.")

    @functools.cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(max(groups) + 1 for groups in self.groups)


def count(marginals: Sequence[Marginal], rows: np.ndarray) -> list[np.ndarray]:
    """Each marginal's int64 table, from (n, d) codes, with no noise."""

    @functools.cache
    def grouped(column: int, groups: tuple[int, ...]) -> np.ndarray:
        """Unknown codes go to one more group, which is cut off below."""
        lookup = np.array([*groups, max(groups) + 1], np.min_scalar_type(max(groups) + 1))
        codes = rows[:, column].astype(np.int64)
        return lookup[np.where((codes >= 0) & (codes < len(groups)), codes, -1)]

    def table(marginal: Marginal) -> np.ndarray:
        places, shape = np.zeros(len(rows), np.int64), [size + 1 for size in marginal.shape]
        for column, groups, size in zip(marginal.columns, marginal.groups, shape, strict=True):
            places *= size
            places += grouped(column, groups)
        counts = np.bincount(places, minlength=math.prod(shape)).reshape(shape)
        return counts[(slice(-1),) * len(shape)]

    return [table(marginal) for marginal in marginals]


class Clipped(NamedTuple):
    """A marginal of rows, in which each person's own table is scaled down to a norm of `bound`.

    Rows that spread over many counts have a norm far below their number, so this keeps much more
    of a long history than a cap on its rows would, for the same noise.

    Attributes:
        marginal: What is counted.
        bound: The greatest Euclidean norm of one person's counts.
    """

    marginal: Marginal
    bound: float

    @property
    def name(self) -> str:
        """Its entry in the journal."""
        return self.marginal.name


def counts_by_person(
    marginal: Marginal, rows: np.ndarray, person: np.ndarray
) -> scipy.sparse.csr_array:
    """(people, the marginal's counts in a line) int64, from (n, d) codes and each row's person."""
    places, known = np.zeros(len(rows), np.int64), np.ones(len(rows), bool)
    for column, groups, size in zip(marginal.columns, marginal.groups, marginal.shape, strict=True):
        codes = rows[:, column]
        known &= (codes >= 0) & (codes < len(groups))
        places = places * size + np.array(groups).take(codes, mode="clip")
    shape = int(person.max(initial=0)) + 1, math.prod(marginal.shape)
    entries = np.ones(known.sum(), np.int64), (person[known], places[known])
    return scipy.sparse.coo_array(entries, shape).tocsr()
