"""The adaptive survey of a table: choose the worst-fitted marginal, measure it, refit, repeat.

Why the adaptive choices are accounted for validly:

1. The rows are reached only by `choose_marginal` and `measure`. Their arguments (the candidates,
   the guesses, the groups, the shares) are functions of earlier noised answers and of randomness
   that does not depend on the rows.
2. With those answers fixed, a choice is an exponential mechanism and a measurement a Gaussian
   mechanism, each with a sensitivity that holds for any arguments. Each is booked at its μ.
3. Under Gaussian differential privacy μ² adds up even if the queries, their number and their costs
   depend on earlier answers, as long as the sum stays under a limit that was fixed in advance
   (Smith and Thakurta 2022). The curator enforces that limit.

So a mistake here can cost accuracy but not privacy, except in `_levels`. That view sees the rows,
and must rewrite each on its own.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from pearl import fit
from pearl.marginals import Marginal
from pearl.privacy.curator import Curator
from pearl.queries import Measurement
from pearl.tables.axes import Axis
from pearl.tables.critic import Critic, guess
from pearl.tables.histograms import Histograms
from pearl.tables.mixture import Mixture, optimizer
from pearl.tables.tiles import Vocabulary, pack

_MOST_ROUNDS, _MOST_REFITS = 300, 100


@dataclasses.dataclass(frozen=True)
class Plan:
    """The survey's settings, and those of the small mixture that it refits as it goes."""

    columns_share: float = 0.25  # Of the budget, for the histograms of single columns.
    choice_share: float = 0.06  # Of each round's.
    rounds_per_column: float = 4.0  # With a signal of 10,000: see `rounds`.
    tolerance: float = 0.5  # The error in a cell that the critic overlooks, in the round's σ.
    off_target: float = 0.12  # The weight of a marginal without the target, if there is one.
    components: int = 128
    refit_steps: int = 12
    learning_rate: float = 0.15
    independence: float = 1.2  # See `mixture`.
    smoothness: float = 20.0

    def rounds(self, columns: int, signal: float) -> int:
        """`signal` is the number of rows, over the noise on a count that had the whole budget."""
        each = self.rounds_per_column * min(math.sqrt(signal / 10_000), 1.5)
        return min(math.ceil(each * columns), _MOST_ROUNDS, 2 * columns * (columns - 1))

    def mixture(self, axes: Sequence[Axis], components: int, clarity: float) -> Mixture:
        """`clarity` is the number of rows over a marginal's σ.

        A price that grows with it drops the relations that move a count by less than a few σ.
        """
        return Mixture(axes, components, self.independence * min(clarity, 3000), self.smoothness)


class TableSurvey(NamedTuple):
    """All that was measured of a table. It is safe to publish."""

    columns: list[Histograms]
    joint: list[Measurement]  # Marginals of the axes' levels.

    @property
    def axes(self) -> list[Axis]:
        return [column.axis for column in self.columns]

    @property
    def measurements(self) -> list[Measurement]:
        return [each for column in self.columns for each in column.measurements] + self.joint

    @property
    def frame(self) -> dict[str, Any]:
        """What gives the measurements their meaning, as a tree of arrays."""
        marginals = {
            query.name: {
                "columns": np.array(query.columns),
                "groups": [*map(np.array, query.groups)],
            }
            for query, _, _ in self.measurements
        }
        return {"axes": self.axes, "marginals": marginals}

    def packed(self, vocabulary: Vocabulary, rows: float, tiles: int = 0) -> Measurement:
        """What a mixture is fitted to: the joint marginals, and each column's levels."""
        levels = []
        for j, (axis, histograms) in enumerate(self.columns):
            marginal = Marginal("", (j,), (tuple(range(len(axis.sizes))),))
            sigmas = histograms[-1].sigma * np.sqrt(np.bincount(axis.levels))
            levels.append((marginal, axis.sizes, sigmas))
        return pack([*levels, *self.joint], vocabulary, rows, tiles)


def measure_jointly(
    key: jax.Array,
    curator: Curator,
    columns: dict[str, Histograms],
    rows: float,
    rounds: int,
    plan: Plan,
    target: int | None = None,
) -> Iterator[Measurement]:
    """Spend what is left of the budget, on one marginal in each round.

    Args:
        curator: Its batches hold one array for each column, as for `measure_columns`.
        rows: Their noised number.
        target: The column whose relations matter most.
    """
    if not rounds:
        return
    survey, names = TableSurvey(list(columns.values()), []), list(columns)
    axes, share = survey.axes, curator.left / rounds
    measuring = (1 - plan.choice_share) * share
    sigma = curator.sigma(measuring)
    tolerance = plan.tolerance * sigma
    curator = curator.view(lambda batch: _levels(axes, batch), keep=True)
    critic = Critic(axes, target, np.random.default_rng(jax.random.key_data(key).tolist()))
    scout = _Scout(key, plan.mixture(axes, plan.components, rows / sigma), plan, rows)
    period = math.ceil(rounds / _MOST_REFITS)
    for i in range(rounds):
        if i % period == 0:
            chances, counts = scout.refit(survey)
        # Until the next refit, the guesses for columns that were just measured are stale.
        stale = {j for each in survey.joint[i - i % period :] for j in each.query.columns}
        shown = critic.candidates()
        shown = [each for each in shown if not (stale - {target}) & set(each.columns)] or shown
        if not shown:
            return
        candidates = [
            (
                each,
                guess(each, scout.vocabulary, chances, counts),
                1.0 if target is None or target in each.columns else plan.off_target,
            )
            for each in shown
        ]
        index = curator.choose_marginal(f"choice {i + 1}", candidates, tolerance, share - measuring)
        chosen = shown[index]
        sides = (
            f"{names[j]} ({size})" for j, size in zip(chosen.columns, chosen.shape, strict=True)
        )
        chosen = dataclasses.replace(chosen, name=f"marginal {i + 1}: {' × '.join(sides)}")
        survey.joint.append(curator.measure(chosen, measuring))
        critic.saw(chosen, rounds - i)
        yield survey.joint[-1]


class _Scout:
    """A small mixture that follows the measurements as they come."""

    def __init__(self, key: jax.Array, mixture: Mixture, plan: Plan, rows: float) -> None:
        self.vocabulary, adam = Vocabulary.of(mixture.axes), optimizer(plan.learning_rate)

        @jax.jit
        def refit(state: fit.State, packed: Measurement) -> tuple[fit.State, jax.Array, jax.Array]:
            def step(state: fit.State, _: None) -> tuple[fit.State, fit.Info]:
                return fit.step(
                    key,
                    state,
                    [packed],
                    1.0,
                    generator=mixture,
                    optimizer=adam,
                    prior=mixture.prior,
                )

            state, _ = jax.lax.scan(step, state, length=plan.refit_steps)
            chances, weights = mixture.chances(state.variables["params"])
            return state, packed.query.group_chances(chances), rows * weights

        self._state = jax.jit(lambda key: fit.init(key, generator=mixture, optimizer=adam))(key)
        self._refit, self._rows = refit, rows

    def refit(self, survey: TableSurvey) -> tuple[np.ndarray, np.ndarray]:
        """The (groups, K) chances and the (K,) rows of each component."""
        packed = survey.packed(self.vocabulary, self._rows, tiles=512)
        self._state, chances, counts = self._refit(self._state, packed)
        return np.asarray(chances), np.asarray(counts)


def _levels(axes: Sequence[Axis], batch: Sequence[np.ndarray]) -> np.ndarray:
    """(n, d) levels, stored column by column, which is how they are counted."""
    levels = [axis.levels_of(values) for axis, values in zip(axes, batch, strict=True)]
    return np.array(levels, np.int16).T
