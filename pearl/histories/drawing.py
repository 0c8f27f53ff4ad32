"""Histories from a chain: what lasts, then the times, and then the rows, one after the other.

Times that were summed from gaps would drift. So the gaps only give a history its shape, and it is
then placed whole, by its middle, within the bounds that its owner sets.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories.frame import Frame, Memory, Owners, lanes
from pearl.tables import balancing
from pearl.tables.chain import Chain, Dependency, Link, folded, parent_kinds
from pearl.tables.fitting import unfolded
from pearl.tables.sampling import Arrays, values_of, within_levels

_NEARLY_ZERO, _ROUNDED_TO_ZERO = 1e-12, 1e-7
_REDRAWS = 12
_BALANCED, _BATCHES = 4000, 8  # So many rows at once are worth balancing, in so many batches.


class Drawn(NamedTuple):
    """Simulated rows, owner after owner.

    Attributes:
        codes: (n, variables).
        times: (n,) with a timing.
        room: (owners, levels) with a timing: the share of each level that the middle could take.
    """

    owners: Owners
    codes: np.ndarray
    times: np.ndarray
    room: np.ndarray


class Conditional:
    """A link, ready to be evaluated many times."""

    def __init__(self, link: Link, levels: int) -> None:
        self.link = link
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
        if len(rows) < _BALANCED:
            drawn = balancing.independently(odds, rng)
        else:
            drawn = balancing.balanced(odds, kinds, _BATCHES, rng)
        return unfolded(drawn, odds.shape[1], self.link.base, kinds[0], rng)


def simulate(
    frame: Frame, links: Sequence[Link], owners: Owners, rng: np.random.Generator
) -> Drawn:
    """Each of the `owners` must have a row."""
    by_column = {link.column: Conditional(link, frame.levels(link.column)) for link in links}
    codes, turns = frame.blank(owners), list(lanes(owners))
    for j in frame.lasting:
        codes[:, j] = by_column[j].draw(codes, owners.starts, rng)[owners.of_rows]

    def fill(columns: list[int], first: int) -> None:
        memory = Memory(frame, codes, [j for j in columns if j in frame.pasts])
        for rows, before, position in turns[first:]:
            memory.recall(rows, before, position)
            for j in columns:
                codes[rows, j] = by_column[j].draw(codes, rows, rng)

    times = room = np.zeros(0)
    if frame.timing:
        codes[:, frame.gap] = -1
        fill([frame.gap], first=1)
        times, room = _placed(frame, by_column[frame.middle], codes, owners, rng)
        frame.set_times(codes, owners, times)
    fill(frame.varying, first=0)
    frame.set_steps(codes)
    return Drawn(owners, codes, times, room)


def sample(
    frame: Frame,
    links: Sequence[Link],
    dependencies: Sequence[Dependency],
    owners: Owners,
    rng: np.random.Generator,
    valid: Callable[[Arrays, np.ndarray], np.ndarray],
) -> tuple[Arrays, np.ndarray]:
    """The rows as an array for each column, and each row's owner.

    `valid` says which rows, of which owners, obey the rules. The others are drawn again a few
    times, and then left out.
    """
    _, codes, times, _ = simulate(frame, links, owners, rng)
    chain, owner = Chain(frame.axes[: frame.gap], np.ones(1), (), dependencies), owners.of_rows
    given = {frame.timing.column: times} if frame.timing else {}
    for j in frame.lasting:
        given[j] = within_levels(frame.axes[j], codes[owners.starts, j].astype(int), rng)[owner]

    def values(rows: np.ndarray) -> Arrays:
        levels = {j: codes[rows, j].astype(int) for j in frame.varying}
        return values_of(chain, levels, rng, {j: own[rows] for j, own in given.items()})

    arrays = values(np.arange(len(owner)))
    wrong = np.flatnonzero(~valid(arrays, owner))
    varying = [Conditional(k, frame.levels(k.column)) for k in links if k.column in frame.varying]
    for attempt in range(_REDRAWS):
        if len(wrong):
            for each in varying if attempt > 2 else ():
                codes[wrong, each.link.column] = each.draw(codes, wrong, rng)
            for array, new in zip(arrays, again := values(wrong), strict=True):
                array[wrong] = new
            wrong = wrong[~valid(again, owner[wrong])]
    return [np.delete(array, wrong) for array in arrays], np.delete(owner, wrong)


def _placed(
    frame: Frame, middle: Conditional, codes: np.ndarray, owners: Owners, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's time, and the room that each history had."""
    assert frame.timing is not None
    axis, step, owner = frame.axes[frame.middle], frame.timing.step, owners.of_rows

    def floored(numbers: np.ndarray) -> np.ndarray:
        return np.floor(numbers / step + 1e-9) * step if step else numbers

    levels = codes[:, frame.gap].astype(int)
    sums = (floored(within_levels(frame.timing.gaps, levels.clip(0), rng)) * (levels >= 0)).cumsum()
    offsets = sums - sums[owners.starts][owner]
    spans = offsets[owners.starts + owners.lengths - 1]
    held = np.flatnonzero(axis.counts[: len(axis.edges) - 1] > 0)
    least, most = axis.edges[held[0]], np.nextafter(axis.edges[held[-1] + 1] - step, -np.inf)
    high = floored(owners.high.clip(axis.edges[0], most))
    low = np.minimum(-floored(-np.maximum(owners.low, least)), high)
    # A history that is too long for its owner is squeezed.
    squeeze = (high - low) * rng.uniform(0.7, 1, len(spans)) / np.maximum(spans, 1e-300)
    offsets = floored(offsets * np.where(spans > high - low, squeeze, 1)[owner])
    spans = offsets[owners.starts + owners.lengths - 1]
    codes[:, frame.span] = frame.span_codes(spans)[owner]

    edges = axis.edges[np.searchsorted(axis.levels, np.arange(axis.ordered + 1))]
    first, last = (low + spans / 2)[:, None], (high - spans / 2 + step)[:, None]
    overlap = np.minimum(last, edges[1:]) - np.maximum(first, edges[:-1])
    room = np.zeros((len(spans), frame.levels(frame.middle)), np.float32)
    room[:, : axis.ordered] = np.where(overlap >= 0, overlap / np.diff(edges) + 1e-6, 0)
    chosen = middle.draw(codes, owners.starts, rng, room).clip(max=axis.ordered - 1)
    middles = within_levels(axis, chosen, rng)
    ends = np.maximum(first[:, 0], edges[chosen]), np.minimum(last[:, 0], edges[chosen + 1])
    inside = ends[0] + rng.random(len(spans)) * (ends[1] - ends[0])
    middles = np.where((ends[0] <= middles) & (middles <= ends[1]), middles, inside)
    return floored(middles - spans / 2).clip(low, high - spans)[owner] + offsets, room
