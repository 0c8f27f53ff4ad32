"""Bugs that an audit must catch. Each lasts for one `with` block."""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import numpy as np

from pearl.marginals import Marginal, counts_by_person
from pearl.privacy.curator import Curator
from pearl.privacy.noise import ExactNoise
from pearl.privacy.sums import GRID
from pearlkit.synthesis.measuring import Start
from pearlkit.synthesis.tables.counts import PrivateCounts
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.votes import AGAINST, Poll

_ADD_GAUSSIAN, _NOISY_CHOICE = ExactNoise.add_gaussian, ExactNoise.choose
_CHOOSE, _COUNT, _MEASURE = Curator._choose, Poll.count, TableMethod.measure


def halved_noise() -> AbstractContextManager:
    def add(self: ExactNoise, name: str, values: np.ndarray, scale: float) -> np.ndarray:
        return _ADD_GAUSSIAN(self, name, values, scale / 2)

    def choose(self: ExactNoise, name: str, scores: Sequence[int], scale: float) -> int:
        return _NOISY_CHOICE(self, name, scores, scale / 2)

    return mock.patch.multiple(ExactNoise, add_gaussian=add, choose=choose)


def tripled_scores() -> AbstractContextManager:
    """Twice would not be too much for scores that a person moves in one direction only."""

    def choose(self: Curator, name: str, scores: Callable[[], list[int]], share: float) -> int:
        return _CHOOSE(self, name, lambda: [3 * score for score in scores()], share)

    return mock.patch.object(Curator, "_choose", choose)


def unclipped_histories() -> AbstractContextManager:
    """Each row is clipped as if it were a person."""

    def by_row(marginal: Marginal, rows: np.ndarray, person: np.ndarray) -> Any:
        return counts_by_person(marginal, rows, np.arange(len(rows)))

    return mock.patch("pearl.privacy.sums.counts_by_person", by_row)


def unclipped_scores() -> AbstractContextManager:
    """Each row's score in an analysis is clipped as if it were a person's."""
    return mock.patch("pearlkit.inference.likelihood.by_person", lambda vectors, _: vectors)


def trusted_bounds() -> AbstractContextManager:
    """The curator takes a query's bound on trust."""

    def unclipped(vectors: np.ndarray, bound: float, grid: int = GRID) -> np.ndarray:
        return np.trunc(np.nan_to_num(vectors.astype(float)) * grid / bound)

    return mock.patch("pearl.privacy.sums.to_grid", unclipped)


def no_thresholds() -> AbstractContextManager:
    """Every key that two rows hold is shown, with no threshold."""
    return mock.patch("pearl.privacy.curator.special", ndtri=lambda _: 100.0)


def rules_without_exceptions() -> AbstractContextManager:
    """A relation is given up if any row at all breaks it."""

    def count(self: Poll, name: str, index: int, effort: float = 1.0) -> tuple[float, float, float]:
        agreeing, against, sigma = _COUNT(self, name, index, effort)
        cast = (self.ballots[index](batch) for batch in self.curator._batches())
        return agreeing, self.rows if any(AGAINST in own for own in cast) else against, sigma

    return mock.patch.object(Poll, "count", count)


def exact_count() -> AbstractContextManager:
    def measure(self: TableMethod, curator: Curator, start: Start) -> MeasuredTable:
        found, rows = _MEASURE(self, curator, start), sum(len(b.declared) for b in self.data.kept)
        return dataclasses.replace(found, answers=found.answers._replace(rows=rows))

    return mock.patch.object(TableMethod, "measure", measure)


def categories_without_noise() -> AbstractContextManager:
    def common(self: PrivateCounts, *_: Any) -> dict[str, int]:
        batches = self.curator._batches()
        return collections.Counter(name for cells in batches for name in cells.spread(cells.names))

    return mock.patch.object(PrivateCounts, "common", common)
