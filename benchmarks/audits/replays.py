"""The exact answers to the same adaptive queries, on a table and on its neighbour.

A release is run on the table, and again with one more person while it is fed the first run's
answers. If only the curator reads rows, both then ask the same queries and publish the same.
"""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias
from unittest import mock

import jax
import numpy as np
import pandas as pd
from scipy import stats

import pearl
from pearl.histories.plan import Plan as HistoryPlan
from pearl.privacy.journal import Entry
from pearl.tables.measurements import Plan
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.tables.frames import frame_table
from pearlkit.synthesis import recipes
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.opening import Options, open_private
from pearlkit.synthesis.statement import statement
from pearlkit.table.people import People

BUDGET = Budget(300.0, 1e-5)  # Large, so that a small table is asked the questions of a large one.
# The marginals are few, to save time. The columns get little, so that no search runs out of budget.
_PLAN = Plan(columns_share=0.02, rounds_per_column=0.1, refits=1, interim_sweeps=1)
_HISTORY_PLAN = HistoryPlan(rounds_per_column=0.4, refits=1)

Data: TypeAlias = pd.DataFrame | dict[str, pd.DataFrame] | ImageSet | EmbeddingSet


class LeakError(AssertionError):
    """Two runs that got the same answers differ."""


class Call(NamedTuple):
    """Of the sampler. For a choice, `exact` holds the scores."""

    exact: np.ndarray
    scale: float
    answer: Any


class Pair(NamedTuple):
    entry: Entry
    without: np.ndarray
    present: np.ndarray
    scale: float


class Run(NamedTuple):
    entries: dict[str, Entry]
    calls: dict[str, Call]
    claims: dict[str, Any]
    published: list[Any]


@dataclasses.dataclass
class _Tape:
    """A sampler that keeps what it was asked. With `earlier`, it answers as in that run.

    Its own noise is seeded, since it only decides which queries are audited.
    """

    earlier: Run | None
    calls: dict[str, Call] = dataclasses.field(default_factory=dict)
    private = True

    def add_gaussian(self, name: str, values: np.ndarray, scale: float) -> np.ndarray:
        if not self.earlier:
            return self._keep(name, values, scale, _seeded().add_gaussian(name, values, scale))
        without, _, answer = _same_call(self.earlier, name, values.size, scale)
        if values.size == without.size:
            return self._keep(name, values, scale, answer)
        # One more key, which only the person makes common. It gets noise that is as rare as the
        # booked δ, and must still not be shown.
        own = int(np.argmax([*(values[:-1] != without), True]))
        self._keep(name, np.delete(values, own), scale, answer)
        lucky = values[own] + int(stats.norm.isf(self.earlier.entries[name].delta) * scale)
        return np.insert(answer, own, lucky)

    def choose(self, name: str, scores: Sequence[int], scale: float) -> int:
        if not self.earlier:
            return self._keep(name, scores, scale, _seeded().choose(name, scores, scale))
        answer = _same_call(self.earlier, name, len(scores), scale).answer
        return self._keep(name, scores, scale, answer)

    def _keep(self, name: str, exact: Any, scale: float, answer: Any) -> Any:
        self.calls[name] = Call(np.ravel(exact), scale, answer)
        return answer


def run(
    data: Data, declared: dict[str, Any], earlier: Run | None = None, analyses: tuple[str, ...] = ()
) -> Run:
    """All of a release but its generator, with few marginals. Linked tables have the unit `id`."""
    tape, journal, seeded = _Tape(earlier), pearl.MemoryJournal(), np.random.default_rng
    if isinstance(data, dict):
        source: Any
        source, people = {name: frame_table(own) for name, own in data.items()}, People("id")
    else:
        source = frame_table(data) if isinstance(data, pd.DataFrame) else data
        people = People(per_row=True)
    recipe = dataclasses.replace(recipes.TABLES, plan=_PLAN, histories=_HISTORY_PLAN)
    with mock.patch.object(recipes, "TABLES", recipe):
        method: Any = open_private(
            source, Options(declared or None, people=people, analyses=analyses)
        ).method
    # Each person's coins are their own, and are held fixed so that the two runs can be compared.
    with mock.patch("numpy.random.default_rng", lambda seed=0: seeded(seed)):
        measured = measure(method, BUDGET, journal, tape)
    entries = journal.entries()
    claims, (document, arrays) = statement(BUDGET, measured, entries), measured.stored()
    published = [
        json.dumps([claims, document]),
        {n: np.ravel(a).tobytes() for n, a in arrays.items()},
    ]
    published += [entry.keys for entry in entries]
    return Run({entry.name: entry for entry in entries}, tape.calls, claims, published)


def replay(
    first: Run, data: Data, declared: dict[str, Any], analyses: tuple[str, ...] = ()
) -> list[Pair]:
    """For each query of the first run, with `data` as the neighbour of its table."""
    second = run(data, declared, first, analyses)
    if second.published != first.published:
        raise LeakError("The runs publish different things.")
    return [
        Pair(first.entries[name], call.exact, second.calls[name].exact, call.scale)
        for name, call in first.calls.items()
    ]


def _same_call(earlier: Run, name: str, size: int, scale: float) -> Call:
    call = earlier.calls.get(name)
    if call and call.scale == scale:
        more = size - len(call.exact)
        if more == 0 or (more == 1 and earlier.entries[name].kind == "keys"):
            return call
    raise LeakError(f"The runs do not both ask {name!r} in the same way.")


def _seeded() -> pearl.KeyedNoise:
    return pearl.KeyedNoise(jax.random.key(0))
