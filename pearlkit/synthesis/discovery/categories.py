"""Learning a column of categories, or that it holds identifiers or free text."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pearlkit.schema import Categorical, Column, Identifier, Text
from pearlkit.schema.cells import category_key
from pearlkit.schema.kinds import NUMBERS, Kind
from pearlkit.schema.names import names_a_code
from pearlkit.synthesis.discovery.probe import Probe

OTHER = "(other)"
PART = 0.7


class Values(NamedTuple):
    counts: dict[str, float]
    sigma: float

    def rest(self, people: float) -> float:
        """The share of people whose value is not shown, or 0 if noise could explain it."""
        rest = people - sum(self.counts.values())
        return (
            min(rest / people, 1) if rest > 2.5 * self.sigma * (len(self.counts) + 1) ** 0.5 else 0
        )


def common_values(probe: Probe, what: str = "values", part: float = PART) -> Values:
    return Values(probe.common(what, _keys, part), probe.sigma(part))


def merged(first: Values, second: Values) -> Values:
    """A value that either search has shown, with the count that has less noise."""
    worse, better = sorted((first, second), key=lambda values: -values.sigma)
    return Values(worse.counts | better.counts, better.sigma)


def describe(probe: Probe, kinds: np.ndarray, values: Values) -> tuple[Column, float]:
    """The column, and the share of people whose value it cannot name."""
    shown = sorted(filter(None, values.counts))
    nullable, rest = "" in values.counts or kinds[Kind.BLANK] > 0, values.rest(probe.people)
    digits, words = kinds[[*NUMBERS, Kind.CODE]].sum(), kinds[[Kind.WORD, Kind.PROSE]].sum()
    if not shown:
        # In a small table even a common code stays under the threshold.
        unique = names_a_code(probe.name) or probe.people > 100 * values.sigma
        return (Identifier if unique and digits > words else Text)(probe.name), 0.0
    if kinds[Kind.PROSE] > rest * probe.people / 2 > 0:
        other, nullable = "", True
    elif rest > (0.05 if kinds[NUMBERS].sum() == kinds[Kind.ZERO :].sum() else 0):
        other, shown = OTHER, [*(value for value in shown if value != OTHER), OTHER]
    else:  # Too few for a level of their own, which would also put a word among numeric codes.
        other = max(values.counts, key=values.counts.__getitem__)
    return Categorical(probe.name, tuple(shown), bool(nullable), other), rest


def _keys(cells: pa.Array) -> list[str]:
    return list(map(category_key, cells.to_pylist()))
