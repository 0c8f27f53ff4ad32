"""Conditions on one variable, such as "is 'Widowed'" or "is at most 14"."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Literal

import numpy as np

from pearlkit.evaluation.facts.variables import CLOCK, DATE, MOMENT, Variable

Relation = Literal["is", "is not", "at most", "at least"]
_FEW_NUMBERS = 12  # A column of so few numbers may be one of categories.
_FEWEST_ROWS, _LEAST_SHARE = 15, 0.005  # Of a scope.


@dataclasses.dataclass(frozen=True, eq=False)
class Condition:
    """It compares each cell of the variable with that of one real `row`."""

    variable: Variable
    relation: Relation
    row: int

    @functools.cached_property
    def bits(self) -> np.ndarray:
        """Thousands of these are kept, so they are packed."""
        if self.is_range:
            numbers = self.variable.numbers
            compare = np.less_equal if self.relation == "at most" else np.greater_equal
            return np.packbits(compare(numbers, numbers[self.row]))
        codes = self.variable.codes
        same = codes == codes[self.row]
        return np.packbits(same if self.relation == "is" else ~same & (codes >= 0))

    @property
    def is_range(self) -> bool:
        return self.relation in ("at most", "at least")

    @property
    def value(self) -> str:
        """What follows "is", or "is not"."""
        cell = self.variable.cell_text(self.row)
        if not self.is_range:
            return cell
        if self.variable.scale in (DATE, MOMENT, CLOCK):
            return f"{cell} or {'earlier' if self.relation == 'at most' else 'later'}"
        return f"{cell} or {'less' if self.relation == 'at most' else 'more'}"

    @property
    def text(self) -> str:
        return f"{self.variable.title} is {'not ' * (self.relation == 'is not')}{self.value}"

    def mask(self) -> np.ndarray:
        return unpacked(self.bits, self.variable)


def unpacked(bits: np.ndarray, variable: Variable) -> np.ndarray:
    return np.unpackbits(bits, count=len(variable.values)).view(bool)


def scopes(variables: Sequence[Variable], mining: slice) -> list[Condition]:
    """The categories within which a fact may hold: first those of the columns that have few."""
    found = []
    for variable in (each for each in variables if each.is_column):
        codes, rows, counts = np.unique(
            variable.codes[mining], return_index=True, return_counts=True
        )
        words = codes < len(variable.values.column.categories)
        able = (codes >= 0) & (words | ((~words).sum() <= _FEW_NUMBERS))
        able &= counts >= max(_FEWEST_ROWS, _LEAST_SHARE * counts.sum())
        for i in np.flatnonzero(able & (counts < counts.sum())):
            rank = (len(codes) + 2 * (not words[i])) / counts[i] ** 0.5
            found.append((rank, Condition(variable, "is", int(rows[i]))))
    return [scope for _, scope in sorted(found, key=lambda each: each[0])]


def rows_in(scope: Condition | None, mining: slice) -> np.ndarray:
    return np.arange(mining.stop) if scope is None else np.flatnonzero(scope.mask()[mining])


def within(scope: Condition | None, clause: str) -> str:
    return clause if scope is None else f"where {scope.text}, {clause}"
