"""One amount never exceeds another, in all rows or within a category."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from pearlkit.evaluation.facts.conditions import Condition, rows_in, within
from pearlkit.evaluation.facts.fact import EXCEPTIONS, Fact, allowance, never
from pearlkit.evaluation.facts.variables import DURATION, NUMBER, Variable

_SCREENED = 256  # Rows.
_COMPARISONS = 100_000  # Pairs of amounts, over all the scopes.
_MOST = 600  # Pairs that are looked at in all their rows, for each scale.
_DUST = 1e-9  # In days, it is far less than a second.


@dataclasses.dataclass(frozen=True, eq=False)
class Order(Fact):
    kind = "order"
    scope: Condition | None

    def broken(self) -> np.ndarray:
        low, high = (each.amounts for each in self.variables[:2])
        above = low > high + _DUST
        return above if self.scope is None else above & self.scope.mask()

    def clause(self, exact: bool) -> str:
        low, high = self.variables[:2]
        above = "greater" if low.scale in (NUMBER, DURATION) else "later"
        return within(self.scope, f"{low.title} is {never(exact)} {above} than {high.title}")


def orders(
    variables: Sequence[Variable], scopes: Sequence[Condition], mining: slice
) -> Iterator[Fact]:
    for scale in sorted({each.scale for each in variables if each.scale}):
        if len(alike := [each for each in variables if each.scale == scale]) > 1:
            yield from _orders(alike, scopes[: _COMPARISONS // len(alike) ** 2], mining)


def _orders(
    variables: Sequence[Variable], scopes: Sequence[Condition], mining: slice
) -> Iterator[Order]:
    settled, left = np.eye(len(variables), dtype=bool), _MOST
    for scope in (None, *scopes):
        rows = rows_in(scope, mining)
        sample = np.stack([each.amounts[rows[:_SCREENED]] for each in variables])
        for i, j in np.argwhere(_plausible(sample) & ~settled)[:left]:
            pair, left = (variables[i], variables[j]), left - 1
            if pair[0].overlaps(pair[1]) or (scope and any(map(scope.variable.overlaps, pair))):
                continue
            if (allowed := _allowed(*(each.amounts[rows] for each in pair))) >= 0:
                yield Order((*pair, scope.variable) if scope else pair, allowed, scope)
                settled[i, j] |= scope is None  # What holds everywhere holds in each scope.


def _plausible(sample: np.ndarray) -> np.ndarray:
    """From (q, n) amounts, the pairs whose order few rows break, and other rows' cells would."""
    shifted = np.roll(sample, 1, axis=1)
    broken, by_chance = (
        np.stack([np.count_nonzero(own > others + _DUST, axis=1) for own in sample])
        for others in (sample, shifted)
    )
    return (broken <= 2 * EXCEPTIONS * sample.shape[1]) & (by_chance > 5 * broken + 1)


def _allowed(low: np.ndarray, high: np.ndarray) -> float:
    """How many exceptions the order may have, or −1 if it has more."""
    known = ~np.isnan(low + high)
    low, high = low[known], high[known] + _DUST
    by_chance = np.searchsorted(np.sort(high), np.sort(low)).sum() / max(len(low), 1)
    allowed = allowance(len(low), by_chance)
    return allowed if np.count_nonzero(low > high) <= allowed else -1
