"""Measuring histories: choose the worst-fitted marginals, measure them clipped, refit, repeat.

The argument of `pearl.tables.measuring` holds here too: every query's arguments, its bound among
them, follow from earlier answers and from simulated rows. Two views see the rows. `_coded` rewrites
each person's rows on their own, and `_one_row` keeps at most one of them, by that person's coins.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories.candidates import candidates, essential
from pearl.histories.drawing import Drawn
from pearl.histories.fitting import Fit
from pearl.histories.frame import Frame, Owners, one_each
from pearl.histories.plan import Plan
from pearl.histories.terms import column_of
from pearl.marginals import Clipped, Marginal, counts_by_person
from pearl.marginals import count as tally
from pearl.privacy.curator import Curator, JournalError
from pearl.privacy.journal import Entry
from pearl.privacy.noise import discrete_scale
from pearl.privacy.sums import GRID
from pearl.queries import Measurement
from pearl.tables.chain import Term

_SPENT = 1e-9  # A smaller share is what rounding has left.
_BOUNDS = 2 ** np.arange(0, 12, 0.25)
_MOST_ROUNDS = 150


class Rows(NamedTuple):
    """A curator's batch: some people's owners, and all their rows in order, owner after owner."""

    owners: Owners
    arrays: Sequence[np.ndarray]


def measure_histories(
    curator: Curator,
    frame: Frame,
    owners: Owners,
    weight: float,
    rules: Sequence[Term],
    plan: Plan,
    rng: np.random.Generator,
    target: int | None = None,
) -> Iterator[Measurement]:
    """Spend what is left of the budget, on clipped marginals.

    Args:
        curator: Its batches are `Rows`.
        frame: What is public about the table.
        owners: Simulated ones, each with rows.
        weight: The real owners that each of those stands for.
        rules: What the chain is known to obey.
        plan: How the budget is split.
        rng: It has no part in the noise.
        target: The column whose relations matter most.
    """
    first, sizes = essential(frame), np.bincount(owners.person, owners.lengths)
    people = weight * np.count_nonzero(sizes)
    signal = people * (sizes.sum() / np.count_nonzero(sizes)) ** 0.25 / curator.sigma(curator.left)
    width = len(frame.drawn) + min(len(frame.parents), len(frame.drawn)) / 2
    rounds = min(
        math.ceil(plan.rounds_per_column * width * min(signal / 1e4, 4) ** 0.5), _MOST_ROUNDS
    )
    share = curator.left / (sum(part for _, part in first) + rounds / (1 - plan.choice_share))

    # A resumed run takes its answers as they are, since a fit may round otherwise on its machine.
    recalled = curator.recall()
    measured = [_recalled(entry, frame) for entry in recalled if entry.kind != "choice"]
    yield from measured
    done = sum(entry.kind == "choice" for entry in recalled)
    if not first or curator.left < _SPENT:
        return
    coded, fit = curator.view(lambda rows: _coded(frame, rows), keep=True), Fit(frame, rules)

    def measure(marginal: Marginal, drawn: Drawn, number: int, share: float) -> Measurement:
        sides = zip(marginal.columns, marginal.shape, strict=True)
        name = " × ".join(_side(frame.variables[j].name, size) for j, size in sides)
        marginal = dataclasses.replace(marginal, name=f"marginal {number}: {name}")
        bound = _bound(marginal, drawn, curator.sigma(share) / weight, plan.clipping_cost)
        measured.append(coded.measure(Clipped(marginal, bound), min(share, curator.left)))
        return measured[-1]

    drawn = fit.simulate(owners, rng)
    for number, (marginal, part) in list(enumerate(first, 1))[len(measured) :]:
        yield measure(marginal, drawn, number, part * share)
    if curator.left < _SPENT:
        return
    typical = max(1.5 * sizes.sum() / np.count_nonzero(sizes), 1.0)
    single = coded.view(
        lambda batch: _one_row(batch[0], batch[1], typical, np.random.default_rng()), keep=True
    )
    rounds = max(rounds, done + 1)  # A resumed run may have simulated other owners.
    choice_share = plan.choice_share * curator.left / (rounds - done)
    share = (1 - plan.choice_share) * curator.left / (rounds - done)
    guesses: list[tuple[Marginal, np.ndarray, float]] = []
    for i in range(done, rounds):
        if i % math.ceil(rounds / plan.refits) == 0 or not guesses:
            for damping in (0.9, 0.6):
                fit.improve(measured, drawn, weight, damping)
                drawn = fit.simulate(owners, rng)
            units = float(np.median([each.total.sum() / each.query.bound for each in measured]))
            marginals = [each.query.marginal for each in measured]
            shown = candidates(frame, marginals, max(units / curator.sigma(share), 16), target, rng)
            guesses, mass, scatter = _guesses(shown, drawn, weight, typical, rng)
            tolerance = plan.tolerance * curator.sigma(share) * mass / max(units, mass / 2)
        if not guesses:
            return
        index = single.choose_marginal(f"choice {i + 1}", guesses, tolerance, choice_share, scatter)
        chosen = guesses[index][0]
        yield measure(chosen, drawn, len(first) + i + 1, share)
        # Until the next fit, the guesses for what was just measured are stale.
        near = _related(frame, chosen)
        last = column_of(frame, chosen) or 0
        guesses = [own for own in guesses if last < frame.gap or column_of(frame, own[0]) != last]
        guesses = [
            own for own in guesses if len(_related(frame, own[0]) & near) < min(2, len(near))
        ]


def _coded(frame: Frame, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    return frame.codes(*rows), rows.owners.person[rows.owners.of_rows]


def _one_row(
    codes: np.ndarray, person: np.ndarray, typical: float, rng: np.random.Generator
) -> np.ndarray:
    """A random row of each person, or none: surely one from `typical` rows on."""
    rows = one_each(person, rng)
    kept = rng.spawn(1)[0].random(len(rows)) * typical < np.bincount(person)[person[rows]]
    return np.asfortranarray(codes[rows[kept]])


def _guesses(
    shown: Sequence[tuple[Marginal, float]],
    drawn: Drawn,
    weight: float,
    typical: float,
    rng: np.random.Generator,
) -> tuple[list[tuple[Marginal, np.ndarray, float]], float, float]:
    """The counts that `_one_row` would give; their total; and how they scatter, in their roots."""
    person = drawn.owners.person[drawn.owners.of_rows]
    chances = 1 / np.maximum(np.bincount(person)[person], typical)
    rows = np.asfortranarray(drawn.codes[rng.random(len(person)) < chances * typical])
    mass = weight * float(chances.sum())
    scale = mass / max(len(rows), 1)
    counts = tally([marginal for marginal, _ in shown], rows)
    guesses = [(each, scale * own, worth) for (each, worth), own in zip(shown, counts, strict=True)]
    return guesses, mass, math.sqrt(1 + 2 * scale)


def _related(frame: Frame, marginal: Marginal) -> set[int]:
    """Its variables, in which all that tell of a column's past count as one."""
    pasts = {k: past for past in frame.pasts.values() for k in past}
    steps = {k: j for j, past in frame.pasts.items() for k in past[2:]}
    own = {pasts[k].previous if k in pasts else k for k in marginal.columns}
    return own | {steps[k] for k in marginal.columns if k in steps}


def _bound(marginal: Marginal, drawn: Drawn, sigma: float, clipping_cost: float) -> float:
    """The one with the least error from the noise and from clipping together, in simulated rows."""
    counts = counts_by_person(marginal, drawn.codes, drawn.owners.person[drawn.owners.of_rows])
    rows, norms = counts.sum(1) + 1e-9, np.sqrt(counts.power(2).sum(1) + 1e-9)
    kept = np.minimum(1, _BOUNDS[:, None] / norms) @ rows
    noise = 0.4 * sigma * _BOUNDS * np.count_nonzero(counts.sum(0)) / kept
    return float(_BOUNDS[np.argmin(noise + clipping_cost * (1 - kept / rows.sum()))])


def _side(name: str, size: int) -> str:
    return f"{name} ({size})"


def _recalled(entry: Entry, frame: Frame) -> Measurement:
    """A marginal of a resumed run. Its name says which variables it counts, in how many groups."""
    rest, groups = entry.name.partition(": ")[2] + " × ", {}
    for j, (name, groupings, _) in enumerate(frame.variables):
        for own in groupings:
            if rest.startswith(side := _side(name, max(own) + 1) + " × "):
                rest, groups[j] = rest.removeprefix(side), own
                break
    if rest or not entry.name.startswith("marginal "):
        raise JournalError(f"The journal has a query that this run would not ask: {entry.name!r}.")
    query = Clipped(Marginal(entry.name, tuple(groups), tuple(groups.values())), entry.sensitivity)
    sigma = discrete_scale(GRID, entry.mu) * query.bound / GRID
    return Measurement(query, entry.values.copy(), sigma)
