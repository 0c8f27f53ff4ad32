"""All that is known about a row when it is drawn, as one vector of integer codes.

Its first variables are the levels of the row's own columns. Then come its place in the history,
how each column stood in the rows before, and the owner's columns.
"""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pearl.tables.axes import Axis, Groups

MOST_LEVELS = 128  # Of a column that its terms tell apart. The last stands for all later ones.
_FEW_NUMBERS = 4
_ELASTIC = 10
_LANE = 64  # A longer history is drawn in lanes of this many rows, side by side.
_MEMORY = 8  # The rows over which a running mean reaches back.
_PLACES = np.array([1, 2, 3, 5, 9, 17])
_LENGTHS = np.array([2, 3, 4, 5, 7, 9, 13, 17, 25, 49, 97, 257])
_MOVES = np.array([-0.35, -0.15, 0, 0.15, 0.35])  # In ranks.
_FIRST, _SAME, _OTHER = 0, 1, 2  # Steps. A move among numbers is one of six further ones.


class Timing(NamedTuple):
    """A column of numbers that orders each history.

    Attributes:
        column: Its index.
        gaps: The axis of the distance from one row to the next.
        spans: That of the distance from a history's first row to its last.
        step: Of which all its numbers are multiples, or 0.
    """

    column: int
    gaps: Axis
    spans: Axis
    step: float

    @property
    def is_elastic(self) -> bool:
        """Whether gaps are so many steps that stretching the clock a little does them no harm."""
        counts = self.gaps.counts[1:]
        median = self.gaps.edges[1 + np.searchsorted(counts.cumsum(), counts.sum() / 2)]
        return bool(median >= _ELASTIC * self.step)

    def floored(self, numbers: np.ndarray) -> np.ndarray:
        return np.floor(numbers / self.step + 1e-9) * self.step if self.step else numbers


class Owners(NamedTuple):
    """Those whom the rows belong to. Each array has one entry for each.

    Attributes:
        levels: (m, parents) of their columns.
        lengths: How many rows they have.
        person: A number from 0 up. Owners such as invoices may share one.
        low, high: The bounds that their columns set on the order, or infinities.
    """

    levels: np.ndarray
    lengths: np.ndarray
    person: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def of_rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def starts(self) -> np.ndarray:
        return self.lengths.cumsum() - self.lengths

    @property
    def positions(self) -> np.ndarray:
        return np.arange(self.lengths.sum()) - np.repeat(self.starts, self.lengths)

    def take(self, some: np.ndarray) -> "Owners":
        return Owners(*(each[some] for each in self))


class Variable(NamedTuple):
    name: str
    groupings: list[Groups]  # From the coarsest to the finest.
    ranks: np.ndarray | None = None  # Of a number's codes, with NaN for those of words.


class Past(NamedTuple):
    """The variables that relate a column to the rows before. In a first row, all are 0."""

    previous: int
    usual: int  # A running mean of numbers, or the first row's category.
    step: int  # From the previous level to this row's.
    drift: int  # Likewise from the usual one.


@dataclasses.dataclass(frozen=True)
class Frame:
    """What is public about a table of histories.

    Attributes:
        columns: The axes of its own columns, by their names.
        parents: Those of its owners' columns.
        linked: The columns that no other determines.
        lasting: Those among them that stay the same within a history.
        is_ordered: Whether the rows' order means something. If not, they are shuffled.
        timing: If numbers give that order.
    """

    columns: Mapping[str, Axis]
    parents: Mapping[str, Axis]
    linked: Sequence[int]
    lasting: Sequence[int] = ()
    is_ordered: bool = False
    timing: Timing | None = None

    # The variables that follow the columns. `gap` is drawn, and `waited` is what later ones see.
    gap = property(lambda self: len(self.columns))
    middle = property(lambda self: self.gap + 1)
    span = property(lambda self: self.gap + 2)
    waited = property(lambda self: self.gap + 3)
    pace = property(lambda self: self.gap + 4)
    length = property(lambda self: self.gap + 5)
    position = property(lambda self: self.gap + 6)
    remaining = property(lambda self: self.gap + 7)

    @functools.cached_property
    def axes(self) -> list[Axis]:
        """Of the columns and then, with a timing, of the gap, the history's middle and its span."""
        own = list(self.columns.values())
        timing = self.timing
        return own + ([timing.gaps, own[timing.column], timing.spans] if timing else [])

    @functools.cached_property
    def varying(self) -> list[int]:
        """In the order of drawing: kinds of row, and then amounts, the finest first."""
        fixed = {*self.lasting, self.timing.column if self.timing else None}

        def place(j: int) -> tuple[bool, int]:
            is_amount = self.axes[j].ordered > _FEW_NUMBERS
            return is_amount, self.levels(j) * (-1 if is_amount else 1)

        return sorted((j for j in self.linked if j not in fixed), key=place)

    @functools.cached_property
    def drawn(self) -> list[int]:
        return [
            *self.lasting,
            *([self.span, self.gap, self.middle] if self.timing else []),
            *self.varying,
        ]

    @functools.cached_property
    def pasts(self) -> dict[int, Past]:
        moving = [j for j in self.varying if self.levels(j) > 1] + [self.gap] * bool(self.timing)
        return {
            j: Past(*range(self.remaining + 1 + 4 * i, self.remaining + 5 + 4 * i))
            for i, j in enumerate(moving)
        }

    @property
    def of_owner(self) -> range:
        first = self.remaining + 1 + 4 * len(self.pasts)
        return range(first, first + len(self.parents))

    @functools.cached_property
    def variables(self) -> list[Variable]:
        found = [_variable(name, axis) for name, axis in self.columns.items()]
        names = "the gap", "the history's middle", "the history's span"
        found += map(_variable, names, self.axes[self.gap :])
        found += [] if self.timing else [Variable(name, []) for name in names]
        found += [
            _or_none("the gap before", found[self.gap]),
            found[self.gap]._replace(name="the pace that is left"),
            _scale("the number of rows", len(_LENGTHS) + 1, (4, 2, 1)),
            Variable("the rows before", [(0, 1, 1, 1, 1, 1, 1), tuple(range(7))]),
            Variable("the rows after", [(0, 1, 1, 1, 1, 1, 1), tuple(range(7))]),
        ]
        for j in self.pasts:
            name, moves = found[j].name, list[Groups]([(0, 1, 2)])
            if self.axes[j].ordered > 2:
                moves = [(0, 1, 2, 2, 2, 3, 3, 2, 2), tuple(range(9))]
            found += [_or_none(f"the {role} {name}", found[j]) for role in ("previous", "usual")]
            found += [Variable(f"the {role} of {name}", moves) for role in ("step", "drift")]
        owner = self.parents.items()
        return found + [_variable(f"the owner's {name}", axis) for name, axis in owner]

    @functools.cached_property
    def steps(self) -> dict[int, np.ndarray]:
        """For each column with a past, the step from each earlier code to each level."""
        return {j: _step_table(self.axes[j], self.levels(j)) for j in self.pasts}

    def levels(self, column: int) -> int:
        return min(len(self.axes[column].sizes), MOST_LEVELS)

    def blank(self, owners: Owners) -> np.ndarray:
        """(n, variables) with the codes that the owners settle."""
        owner, position = owners.of_rows, owners.positions
        codes = np.zeros((len(owner), len(self.variables)), np.int16, order="F")
        codes[:, self.of_owner] = owners.levels[owner]
        codes[:, self.length] = np.searchsorted(_LENGTHS, owners.lengths, "right")[owner]
        codes[:, self.position] = np.searchsorted(_PLACES, position, "right")
        after = owners.lengths[owner] - 1 - position
        codes[:, self.remaining] = np.searchsorted(_PLACES, after, "right")
        return codes

    def codes(self, owners: Owners, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Of rows that stand in their order, owner after owner. Each owner's depend on it alone."""
        codes = self.blank(owners)
        for j, values in enumerate(arrays):
            codes[:, j] = self.axes[j].levels_of(values)
        if self.timing:
            self.set_times(codes, owners, arrays[self.timing.column])
        memory = Memory(self, codes, list(self.pasts))
        for rows, before, position in lanes(owners):
            memory.recall(rows, before, position)
        self.set_steps(codes)
        return codes

    def set_times(self, codes: np.ndarray, owners: Owners, times: np.ndarray) -> None:
        assert self.timing is not None
        axis, owner = self.axes[self.timing.column], owners.of_rows
        first, last = (times[end[owner]] for end in _ends(owners))
        gaps = self.timing.gaps.levels_of(np.diff(times, prepend=0))
        codes[:, self.gap] = np.where(owners.positions > 0, gaps, -1)
        codes[:, self.waited] = codes[:, self.gap] + 1
        codes[:, self.timing.column] = axis.levels_of(times)
        codes[:, self.middle] = axis.levels_of((first + last) / 2)
        codes[:, self.span] = self.timing.spans.levels_of(last - first)
        paces = (last - np.roll(times, 1)) / (owners.lengths[owner] - owners.positions)
        codes[:, self.pace] = np.where(owners.positions > 0, self.timing.gaps.levels_of(paces), -1)

    def limits(self, owners: Owners) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last time that each history may have."""
        assert self.timing is not None
        axis, floored = self.axes[self.middle], self.timing.floored
        held = np.flatnonzero(axis.counts[: len(axis.edges) - 1] > 0)
        least, most = axis.edges[held[0]], np.nextafter(axis.edges[held[-1] + 1], -np.inf)
        high = floored(owners.high.clip(axis.edges[0], most - self.timing.step / 2))
        return np.minimum(-floored(-np.maximum(owners.low, least)), high), high

    def set_steps(self, codes: np.ndarray) -> None:
        for j, past in self.pasts.items():
            now = np.minimum(codes[:, j], self.levels(j) - 1)
            for step, before in ((past.step, past.previous), (past.drift, past.usual)):
                codes[:, step] = np.where(now < 0, -1, self.steps[j][codes[:, before], now])


class Memory:
    """Fills in how some columns stood in earlier rows, lane by lane."""

    def __init__(self, frame: Frame, codes: np.ndarray, columns: Sequence[int]) -> None:
        self._frame, self._codes = frame, codes
        self._means = {j: np.full(len(codes), np.nan, np.float32) for j in columns}

    def recall(self, rows: np.ndarray, before: np.ndarray, position: int) -> None:
        frame, codes = self._frame, self._codes
        for j, means in self._means.items() if position else ():
            past, level = frame.pasts[j], np.minimum(codes[before, j], frame.levels(j) - 1)
            codes[rows, past.previous] = level + 1
            usual = np.where(codes[before, past.usual] > 0, codes[before, past.usual], level + 1)
            if ordered := frame.axes[j].ordered:
                old, new = means[before], np.where((level >= 0) & (level < ordered), level, np.nan)
                moved = old + (new - old) / min(position, _MEMORY)
                means[rows] = mean = np.where(np.isnan(moved), np.fmax(old, new), moved)
                usual = np.where(np.isnan(mean), usual, np.rint(mean) + 1)
            codes[rows, past.usual] = usual


def lanes(owners: Owners) -> Iterator[tuple[np.ndarray, np.ndarray, int]]:
    """Rows that can be drawn at once, the rows that they follow, and their least position.

    Each lane after the first starts from that one's last row, so there are at most twice `_LANE`.
    """
    position = owners.positions
    turn = np.where(position < _LANE, position, _LANE + position % _LANE).astype(np.uint8)
    order = np.argsort(turn, kind="stable")
    for i, rows in enumerate(np.split(order, np.bincount(turn).cumsum()[:-1])):
        yield rows, rows - position[rows] + _LANE - 1 if i == _LANE else rows - 1, i


def one_each(person: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random row of each person: the one whose own coin is least."""
    coins, least = rng.random(len(person)), np.full(person.max(initial=-1) + 1, np.inf)
    np.minimum.at(least, person, coins)
    rows = np.flatnonzero(coins == least[person])
    return np.sort(rows[np.unique(person[rows], return_index=True)[1]])  # Coins could tie.


def _ends(owners: Owners) -> tuple[np.ndarray, np.ndarray]:
    return owners.starts, owners.starts + owners.lengths - 1


def _variable(name: str, axis: Axis) -> Variable:
    sizes = (3, 6, 12, 32) if axis.ordered else (4, 12, 32, MOST_LEVELS)
    groupings = [own for own in dict.fromkeys(map(axis.groups, sizes)) if max(own)]
    return Variable(name, groupings, _ranks(axis) if axis.ordered else None)


def _ranks(axis: Axis) -> np.ndarray:
    sizes = axis.sizes + 1e-6
    ranks = (sizes.cumsum() - sizes / 2) / sizes[: axis.ordered].sum()
    return np.where(np.arange(len(sizes)) < axis.ordered, ranks, np.nan)


def _or_none(name: str, variable: Variable) -> Variable:
    """With a first code for there being no such row."""
    groupings = [(0, *(group + 1 for group in own[:MOST_LEVELS])) for own in variable.groupings]
    return Variable(
        name, groupings, None if variable.ranks is None else np.append(np.nan, variable.ranks)
    )


def _scale(name: str, size: int, widths: Sequence[int]) -> Variable:
    """The first code stays alone, and the others are grouped by each of the widths."""
    groupings = [tuple(-(-code // width) for code in range(size)) for width in widths]
    return Variable(name, groupings, np.arange(size, dtype=float))


def _step_table(axis: Axis, levels: int) -> np.ndarray:
    table = np.full((levels, levels), _OTHER)
    if (ordered := axis.ordered) > 2:
        ranks = _ranks(axis)[:ordered]
        table[:ordered, :ordered] = _OTHER + 1 + np.searchsorted(_MOVES, ranks - ranks[:, None])
    np.fill_diagonal(table, _SAME)
    if len(axis.sizes) > levels:  # The last stands for many.
        table[-1, -1] = _OTHER
    return np.vstack([np.full(levels, _FIRST), table])
