"""Histories from a chain: what lasts, then the times, and then the rows, one after the other.

Times that were summed from gaps would drift. So a history first gets its span, which its gaps are
fitted into. It is then placed whole, by its middle, within the bounds that its owner sets.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories.frame import Frame, Memory, Owners, Timing, lanes
from pearl.tables import balancing
from pearl.tables.chain import Chain, Dependency, Link, folded, parent_kinds
from pearl.tables.fitting import unfolded
from pearl.tables.sampling import Arrays, values_of, within_levels

_NEARLY_ZERO, _ROUNDED_TO_ZERO = 1e-12, 1e-7
_REDRAWS, _MOST_STRETCH = 12, 4.0
_BALANCED, _BATCHES = 4000, 8  # So many rows at once are worth balancing, in so many batches.


class Generator(NamedTuple):
    """A fitted chain of histories.

    Attributes:
        links: In the order in which they are drawn.
        clock: (2, knots) A rising map of the times, which gives their spikes and slow spells. It
            may have no knots.
    """

    links: Sequence[Link]
    clock: np.ndarray


class Drawn(NamedTuple):
    """Simulated rows, owner after owner.

    Attributes:
        codes: (n, variables).
        times: (2, n) with a timing: before the clock's map, and after it.
        rooms: For the span and the middle, (owners, levels): the share of each that was open.
    """

    owners: Owners
    codes: np.ndarray
    times: np.ndarray
    rooms: dict[int, np.ndarray]


class Conditional:
    """A link, ready to be evaluated many times."""

    def __init__(self, link: Link, levels: int, balances: bool = False) -> None:
        self.link, self._balances = link, balances
        tables = [folded(link.base, levels)] + [
            factors.reshape(-1, factors.shape[-1])[:, marginal.groups[-1][:levels]]
            for marginal, factors in link.terms
        ]
        self._starts = np.cumsum([0, *map(len, tables)])
        self._logs = np.log(np.vstack(tables).clip(_NEARLY_ZERO), dtype=np.float32)
        self._parents = {j for term in link.terms for j in term.marginal.columns[:-1]}

    def kinds(self, codes: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
        """For the base and then for each term, which of its parents' groups each row has."""
        known = {j: codes[:, j].take(rows) for j in self._parents}
        terms = (parent_kinds(term.marginal, known, len(rows)) for term in self.link.terms)
        return [np.zeros(len(rows), np.int32), *terms]

    def probabilities(self, kinds: list[np.ndarray], room: np.ndarray | None = None) -> np.ndarray:
        places = np.stack(kinds, axis=1) + self._starts[:-1]
        logs = balancing.members(places, self._starts[-1]) @ self._logs
        if room is not None:
            logs += np.log(room.clip(_NEARLY_ZERO**3), dtype=np.float32)
        odds = np.exp((logs - logs.max(1, keepdims=True)).clip(-60))  # Denormal numbers are slow.
        return odds / odds.sum(1, keepdims=True)

    def draw(
        self,
        codes: np.ndarray,
        rows: np.ndarray,
        rng: np.random.Generator,
        room: np.ndarray | None = None,
    ) -> np.ndarray:
        kinds = self.kinds(codes, rows)
        odds = self.probabilities(kinds, room)
        odds *= odds > _ROUNDED_TO_ZERO
        if len(rows) < _BALANCED or not self._balances:
            drawn = balancing.independently(odds, rng)
        else:
            drawn = balancing.balanced(odds, kinds, _BATCHES, rng)
        return unfolded(drawn, odds.shape[1], self.link.base, kinds[0], rng)


def simulate(
    frame: Frame,
    generator: Generator,
    owners: Owners,
    rng: np.random.Generator,
    balances: bool = False,
) -> Drawn:
    """Each of the `owners` must have a row. Balancing lessens the scatter, in twice the time."""
    by_column = {
        link.column: Conditional(link, frame.levels(link.column), balances)
        for link in generator.links
    }
    codes, turns = frame.blank(owners), list(lanes(owners))
    for j in frame.lasting:
        codes[:, j] = by_column[j].draw(codes, owners.starts, rng)[owners.of_rows]

    times, rooms = np.zeros((2, 0)), {}
    if frame.timing:
        low, high = frame.limits(owners)
        widest = np.where(owners.lengths > 1, high - low, 0)
        spans, rooms[frame.span] = _within(
            frame, by_column[frame.span], codes, owners, 0 * low, widest, rng
        )
        gaps = _gaps(frame, by_column[frame.gap], codes, owners, spans, turns, rng)
        offsets, spans = _stretched(frame.timing, owners, gaps, spans, widest)
        codes[:, frame.span] = frame.timing.spans.levels_of(spans)[owners.of_rows]
        ends = low + spans / 2, high - spans / 2
        middles, rooms[frame.middle] = _within(
            frame, by_column[frame.middle], codes, owners, *ends, rng
        )
        firsts = frame.timing.floored(middles - spans / 2).clip(low, high - spans)
        times = np.tile(firsts[owners.of_rows] + offsets, (2, 1))
        if generator.clock.size:
            mapped = frame.timing.floored(np.interp(times[0], *generator.clock))
            times[1] = mapped.clip(low[owners.of_rows], high[owners.of_rows])
        frame.set_times(codes, owners, times[1])
    memory = Memory(frame, codes, [j for j in frame.pasts if j != frame.gap])
    for rows, before, position in turns:
        memory.recall(rows, before, position)
        for j in frame.varying:
            codes[rows, j] = by_column[j].draw(codes, rows, rng)
    frame.set_steps(codes)
    return Drawn(owners, codes, times, rooms)


def sample(
    frame: Frame,
    generator: Generator,
    dependencies: Sequence[Dependency],
    owners: Owners,
    rng: np.random.Generator,
    valid: Callable[[Arrays, np.ndarray], np.ndarray],
) -> tuple[Arrays, np.ndarray]:
    """The rows as an array for each column, and each row's owner.

    `valid` says which rows, of which owners, obey the rules. The others are drawn again a few
    times, and then left out.
    """
    _, codes, (_, times), _ = simulate(frame, generator, owners, rng, balances=True)
    chain, owner = Chain(frame.axes[: frame.gap], np.ones(1), (), dependencies), owners.of_rows
    given = {frame.timing.column: times} if frame.timing else {}
    for j in frame.lasting:
        given[j] = within_levels(frame.axes[j], codes[owners.starts, j].astype(int), rng)[owner]

    def values(rows: np.ndarray) -> Arrays:
        levels = {j: codes[rows, j].astype(int) for j in frame.varying}
        return values_of(chain, levels, rng, {j: own[rows] for j, own in given.items()})

    arrays = values(np.arange(len(owner)))
    wrong = np.flatnonzero(~valid(arrays, owner))
    varying = [
        Conditional(k, frame.levels(k.column)) for k in generator.links if k.column in frame.varying
    ]
    for attempt in range(_REDRAWS):
        if len(wrong):
            for each in varying if attempt > 2 else ():
                codes[wrong, each.link.column] = each.draw(codes, wrong, rng)
            for array, new in zip(arrays, again := values(wrong), strict=True):
                array[wrong] = new
            wrong = wrong[~valid(again, owner[wrong])]
    return [np.delete(array, wrong) for array in arrays], np.delete(owner, wrong)


def _within(
    frame: Frame,
    conditional: Conditional,
    codes: np.ndarray,
    owners: Owners,
    low: np.ndarray,
    high: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """A number for each owner between its bounds, and the share of each level that lies there."""
    assert frame.timing is not None
    j, high = conditional.link.column, high + frame.timing.step
    axis = frame.axes[j]
    edges = axis.edges[np.searchsorted(axis.levels, np.arange(axis.ordered + 1))]
    overlap = np.minimum(high[:, None], edges[1:]) - np.maximum(low[:, None], edges[:-1])
    is_open = (low[:, None] < edges[1:]) & ((overlap > 0) | (low[:, None] >= edges[:-1]))
    room = np.zeros((len(low), frame.levels(j)), np.float32)
    room[:, : axis.ordered] = is_open * (overlap.clip(0) / np.diff(edges).clip(1e-300) + 1e-6)
    levels = conditional.draw(codes, owners.starts, rng, room).clip(max=axis.ordered - 1)
    codes[:, j] = levels[owners.of_rows]
    numbers = within_levels(axis, levels, rng)
    first, last = np.maximum(low, edges[levels]), np.minimum(high, edges[levels + 1])
    inside = first + rng.random(len(low)) * (last - first)
    return np.where((first <= numbers) & (numbers < last), numbers, inside), room


def _gaps(
    frame: Frame,
    gap: Conditional,
    codes: np.ndarray,
    owners: Owners,
    spans: np.ndarray,
    turns: Sequence[tuple[np.ndarray, np.ndarray, int]],
    rng: np.random.Generator,
) -> np.ndarray:
    """Each row's gap, given the pace at which the rest of its history would fill its span."""
    assert frame.timing is not None
    memory, places, owner = Memory(frame, codes, [frame.gap]), owners.positions, owners.of_rows
    gaps, elapsed, spans = np.zeros(len(codes)), np.zeros(len(codes)), frame.timing.floored(spans)
    codes[:, frame.gap] = -1
    for rows, before, position in turns[1:]:
        memory.recall(rows, before, position)
        span, length = spans[owner[rows]], owners.lengths[owner[rows]]
        # A lane does not know those before it, and supposes that they kept the pace.
        passed = np.where(before == rows - 1, elapsed[before], span * (places[rows] - 1) / length)
        codes[rows, frame.pace] = frame.timing.gaps.levels_of(
            (span - passed) / (length - places[rows])
        )
        codes[rows, frame.gap] = levels = gap.draw(codes, rows, rng)
        gaps[rows] = frame.timing.floored(within_levels(frame.timing.gaps, levels, rng))
        elapsed[rows] = passed + gaps[rows]
    return gaps


def _stretched(
    timing: Timing, owners: Owners, gaps: np.ndarray, spans: np.ndarray, widest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's distance from its history's first, and the spans that those come to.

    Gaps of no step or of one stay, since they mean the same day or the next. The others are
    stretched towards the span. A history that is still too long for its owner is squeezed.
    """
    owner, last = owners.of_rows, owners.starts + owners.lengths - 1

    def summed(gaps: np.ndarray) -> np.ndarray:
        sums = gaps.cumsum()
        return sums - sums[owners.starts][owner]

    least, rest = summed(np.minimum(gaps, timing.step)), summed((gaps - timing.step).clip(0))
    stretch = ((timing.floored(spans) - least[last]) / rest[last].clip(1e-300)).clip(
        0, _MOST_STRETCH
    )
    offsets = least + rest * stretch[owner]
    offsets = timing.floored(offsets * (widest / offsets[last].clip(1e-300)).clip(max=1)[owner])
    return offsets, offsets[last]
