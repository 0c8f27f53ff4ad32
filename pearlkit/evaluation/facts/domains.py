"""What one variable can hold: its range, its values, and the days that the calendar has."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np

from pearlkit.evaluation.facts.fact import EXCEPTIONS, Fact, always, never
from pearlkit.evaluation.facts.variables import DATE, Variable
from pearlkit.table.headings import says_identifier

_FEW_NUMBERS = 20  # So few whole numbers are counts or codes, and have nothing between them.
_TAIL = 0.001
_NAMED, _STRANGERS = 8, 3  # A sentence names so many real values, or so many others.
_MANY_KEYS = 100


@dataclasses.dataclass(frozen=True, eq=False)
class Range(Fact):
    kind = "range"
    low: float
    high: float

    def broken(self) -> np.ndarray:
        numbers = self.variables[0].numbers
        return (numbers < self.low) | (numbers > self.high)

    def clause(self, exact: bool) -> str:
        (variable,) = self.variables
        low, high = map(variable.number_text, (self.low, self.high))
        span = low if low == high else f"between {low} and {high}"
        return f"{variable.title} is {always(exact)} {span}"

    def completed(self, real: slice) -> Self:
        low, high = _bounds(self.variables[0].numbers[real])
        return dataclasses.replace(self, low=low, high=high)


@dataclasses.dataclass(frozen=True, eq=False)
class Known(Fact):
    """Each cell is one that the `rows` have. Unless `of_numbers`, any number will do."""

    kind = "values"
    rows: slice
    of_numbers: bool

    def broken(self) -> np.ndarray:
        codes = self._codes
        return (codes >= 0) & ~np.isin(codes, codes[self.rows], kind="table")

    def clause(self, exact: bool) -> str:
        (variable,) = self.variables
        strangers, own = map(self._holders, (self.broken(), self._codes[self.rows] >= 0))
        if len(strangers) <= _STRANGERS:
            return f"{variable.title} is {never(exact)} {_any(map(variable.cell_text, strangers))}"
        texts = list(map(variable.cell_text, own[:_NAMED]))
        if len(own) > _NAMED:
            texts = [f"one of {len(own):,} known values"]
        if not self.of_numbers and variable.values.is_number[self.rows].any():
            texts.insert(0, "a number")
        return f"{variable.title} is {always(exact)} {_any(texts)}"

    def completed(self, real: slice) -> Self:
        return dataclasses.replace(self, rows=real)

    @property
    def _codes(self) -> np.ndarray:
        return self.variables[0].codes if self.of_numbers else self.variables[0].values.codes

    def _holders(self, mask: np.ndarray) -> list[int]:
        """A row for each value."""
        rows = np.flatnonzero(mask)
        return rows[np.unique(self._codes[rows], return_index=True)[1]].tolist()


@dataclasses.dataclass(frozen=True, eq=False)
class ValidDate(Fact):
    """Of a date, and then of its year, its month and its day."""

    kind = "calendar"

    def broken(self) -> np.ndarray:
        date, *parts = self.variables
        return np.isnan(date.amounts) & ~np.isnan(sum(part.amounts for part in parts))

    def clause(self, exact: bool) -> str:
        return f"{self.variables[0].title} is {always(exact)} a day that the calendar has"


def domains(variables: Sequence[Variable], mining: slice) -> Iterator[Fact]:
    allowed = EXCEPTIONS * mining.stop
    columns = {each.columns[0]: each for each in variables if each.is_column}
    for variable in variables:
        distinct = np.unique(variable.numbers[mining][variable.values.is_number[mining]])
        words = np.unique(variable.values.codes[mining])
        # New people have new keys, and so may a synthetic table.
        if says_identifier(variable.columns[0]) and len(distinct) + len(words) > _MANY_KEYS:
            continue
        if len(distinct):
            # About two fresh rows lie beyond the extremes of a sample, however small it is.
            yield Range((variable,), max(allowed, 3), *_bounds(variable.numbers[mining]))
        are_few = 0 < len(distinct) <= _FEW_NUMBERS and not (distinct % 1).any()
        if (variable.codes[mining] >= 0).any():
            yield Known((variable,), allowed, mining, are_few or not len(distinct))
        if len(variable.columns) == 3 and variable.scale == DATE:
            yield ValidDate((variable, *map(columns.__getitem__, variable.columns)), allowed)


def _any(texts: Iterable[str]) -> str:
    *others, last = texts
    return f"{', '.join(others)} or {last}" if others else last


def _bounds(numbers: np.ndarray) -> tuple[float, float]:
    """The extremes, but for strays: one slip of the pen must not excuse a thousand like it.

    >>> _bounds(np.append(np.arange(5000.0), [-1, 99_999]))
    (0.0, 4999.0)
    """
    numbers = numbers[~np.isnan(numbers)]
    low = np.quantile(numbers, _TAIL, method="lower")
    high = np.quantile(numbers, 1 - _TAIL, method="higher")
    least = max(2 * low - high, 0) if low >= 0 else 2 * low - high
    kept = numbers[(least <= numbers) & (numbers <= 2 * high - low)]
    return float(kept.min()), float(kept.max())
