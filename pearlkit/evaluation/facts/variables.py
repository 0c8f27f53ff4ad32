"""What facts are about: a table's columns, the dates that several spell, and the parts of dates."""

import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from pearlkit.evaluation.facts.split_dates import split_dates
from pearlkit.table import Categorical, Numeric, Table, Values
from pearlkit.table.amounts import WEEKDAYS, amounts_of, per_amount
from pearlkit.table.calendar import CALENDAR
from pearlkit.table.dates import DAY, ISO_DAY, MONTHS, has_year
from pearlkit.table.format import shown
from pearlkit.table.infer.categories import OTHER

NUMBER, DATE, MOMENT, CLOCK, DURATION = "number", "date", "moment", "clock", "duration"
_SPARSE, _ROUNDING = 200, 1e-4
_LONGEST = 60  # Characters of a value in a sentence.


@dataclasses.dataclass(frozen=True, eq=False)
class Variable:
    """The cells of all the rows, real or not. One that is unknown neither keeps nor breaks a fact.

    Attributes:
        title: What a sentence calls it.
        columns: Those that it is read from.
        scale: Amounts of one scale can be compared. Without one, it takes no part in arithmetic.
        is_column: Whether it is a column as it stands.
        real: The real rows, of a column.
    """

    title: str
    columns: tuple[str, ...]
    values: Values
    scale: str | None
    is_column: bool = False
    real: slice = dataclasses.field(default_factory=lambda: slice(0))

    @functools.cached_property
    def amounts(self) -> np.ndarray:
        """Dates and durations count in days. The clip keeps squares finite."""
        return amounts_of(self.values).clip(-1e100, 1e100)

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """A fraction matches a real one, though its file may have kept fewer digits."""
        column, numbers = self.values.column, self.values.numbers
        if not isinstance(column, Numeric) or column.integer or self.scale != NUMBER:
            return numbers
        numbers = numbers.clip(-1e38, 1e38).astype(np.float32).astype(float)
        known = np.unique(numbers[self.real][self.values.is_number[self.real]])
        if not len(known):
            return numbers
        # Among many real numbers, any number would be near one.
        known = known if len(known) <= _SPARSE else known[[0, -1]]
        nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, numbers)]
        return np.where(abs(numbers - nearest) <= _ROUNDING * abs(nearest), nearest, numbers)

    @functools.cached_property
    def codes(self) -> np.ndarray:
        """Equal for equal cells, and −1 for an unknown one. The categories come first."""
        known, codes = self.values.is_number, self.values.codes.copy()
        ranks = np.unique(self.numbers[known], return_inverse=True)[1]
        codes[known] = len(self.values.column.categories) + ranks
        return codes

    def overlaps(self, other: "Variable") -> bool:
        return not set(self.columns).isdisjoint(other.columns)

    def number_text(self, number: float) -> str:
        column = self.values.column
        if self.scale == NUMBER and number % 1:
            number = float(f"{number:.7g}")
        return shown(number, column, exactly=True)

    def cell_text(self, row: int) -> str:
        if (code := self.values.codes[row]) < 0:
            return self.number_text(self.values.numbers[row])
        text = self.values.column.categories[code]
        return repr(text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…") if text else "blank"


def variables_of(table: Table, real: slice) -> list[Variable]:
    """The `real` rows say which columns spell a date together."""
    splits = list(split_dates(table, real))
    # Only as part of their date do a month and a day add up to anything.
    inner = {name for names, _ in splits for name in names[1:]}
    found = []
    for name, values in table.columns.items():
        scale = None if name in inner else _scale(values)
        found.append(Variable(repr(name), (name,), _without_unnamed(values), scale, True, real))
        if scale in (DATE, MOMENT):
            found += _parts(found[-1])
    for names, days in splits:
        title = f"the date ({', '.join(map(repr, names))})"
        found.append(Variable(title, names, _dates(days), DATE))
        if len(names) == 3:
            found.append(_weekday(found[-1]))
    return found


def _scale(values: Values) -> str | None:
    column = values.column
    if not isinstance(column, Numeric):
        return None
    if not column.date:
        return DURATION if column.duration else NUMBER
    if not has_year(column.date):
        return CLOCK
    return MOMENT if (values.numbers % per_amount(column) > 0).any() else DATE


def _without_unnamed(values: Values) -> Values:
    """A release's "(other)" says that it may not name the value, which is no false claim."""
    if OTHER not in values.column.categories:
        return values
    return Values(values.column, np.where(values.holds(OTHER), -1, values.codes), values.numbers)


def _parts(date: Variable) -> Iterator[Variable]:
    def counted(part: str, title: str, scale: str | None = None) -> Variable:
        values = Values.of(Numeric("", 0, 9999, integer=True), None, CALENDAR[part](date.amounts))
        return Variable(f"the {title} of {date.title}", date.columns, values, scale)

    yield counted("year", "year", NUMBER)
    yield _named(date, "month", MONTHS, CALENDAR["month"](date.amounts) - 1)
    yield counted("day", "day of the month")
    yield _weekday(date)
    if date.scale == MOMENT:
        yield counted("hour", "hour")
        days = np.floor(date.amounts + 0.1 / DAY)  # Midnight may have been rounded down.
        yield Variable(f"the date of {date.title}", date.columns, _dates(days), DATE)


def _weekday(date: Variable) -> Variable:
    return _named(date, "weekday", WEEKDAYS, CALENDAR["weekday"](date.amounts))


def _named(date: Variable, part: str, names: tuple[str, ...], places: np.ndarray) -> Variable:
    values = Values.of(Categorical("", names), np.nan_to_num(places, nan=-1))
    return Variable(f"the {part} of {date.title}", date.columns, values, None)


def _dates(days: np.ndarray) -> Values:
    return Values.of(Numeric("", 0, 0, integer=True, date=ISO_DAY), None, days)
