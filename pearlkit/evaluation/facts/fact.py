"""What all kinds of fact share."""

import abc
import dataclasses
from typing import ClassVar

import numpy as np

from pearlkit.evaluation.facts.variables import Variable

EXCEPTIONS = 0.02  # Of the rows that a fact is about, so many may break it.
SURPRISE = 25  # Chance must break a fact so many times more often than real rows do,
FEWEST = 5  # and in so many rows.


@dataclasses.dataclass(frozen=True, eq=False)
class Fact(abc.ABC):
    """A claim about each row. Of the rows that it was mined on, `allowed` may break it."""

    kind: ClassVar[str]
    variables: tuple[Variable, ...]
    allowed: float

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.variables for name in each.columns))

    @property
    def least_share(self) -> float:
        """It counts only against a table in which at least this share of the rows break it."""
        return 0.0

    @abc.abstractmethod
    def broken(self) -> np.ndarray:
        """A mask of all the rows."""

    @abc.abstractmethod
    def clause(self, exact: bool) -> str:
        """The fact in plain words. It is `exact` if no real row breaks it."""

    def completed(self, real: slice) -> "Fact":
        """Once it is confirmed, with what all the real rows add to it."""
        return self

    def expected(self, row: int) -> str | None:
        """What the row should have instead, if the fact says."""
        return None


def allowance(rows: float, by_chance: float) -> float:
    """How many of `rows` may break a fact. It is −1 if independent columns would keep it anyway.

    >>> allowance(1000, 250), allowance(1000, 900), allowance(1000, 2)
    (10.0, 20.0, -1)
    """
    return min(EXCEPTIONS * rows, by_chance / SURPRISE) if by_chance >= FEWEST else -1


def always(exact: bool) -> str:
    return "always" if exact else "nearly always"


def never(exact: bool) -> str:
    return "never" if exact else "almost never"
