"""Each query of a release, against the μ that it booked.

A replay gives two neighbouring exact answers for each query. Their distance, over the scale of the
noise, is the loss that a perfect sampler would have. It must not exceed what was booked. The real
sampler then noises the two many times, and an attack on those draws must show no more than that.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from audits import neighbours, replays
from audits.bounds import least_mu
from audits.replays import Pair
from pearl.privacy.noise import ExactNoise

# The draws that an attack needs grow as 1 / μ², and it is blind again where it never errs. So each
# pair is stretched or shrunk to this loss, at its own scale, and the bound is converted back.
_CLEAREST_MU = 1.5
_ROUNDING = 1e-9
_PARTICULARS = (
    (r"^table \d+: ", ""),
    (r"^(gaps|spans), column .*", r"\1, grid"),
    (r"^column \d+ \(.*\)", "column"),
    (r"^date of .*?, (?=spread|distance|anchor|formula)", "date, "),
    (r"^date of .*, votes", "split date, votes"),
    (r"^lookup of .*", "lookup"),
    (r"^marginal .*", "marginal"),
    (r" \d+", ""),
)


class Audited(NamedTuple):
    rules: list[dict[str, object]]  # Those that the release learned.
    pairs: list[Pair]


def audit_table(columns: Sequence[str] = ()) -> Audited:
    """By default with all the columns. It raises a `LeakError` if the two releases differ."""
    without, present = neighbours.neighbours()
    names = ["id", *columns] if columns else list(without)
    declared = {"columns": {n: own for n, own in neighbours.DECLARED.items() if n in names}}
    first = replays.run(without[names], declared)
    return Audited(first.claims["learned_rules"], replays.replay(first, present[names], declared))


def audit_linked() -> Audited:
    """Its rules are the traits of histories that were learned."""
    without, present = neighbours.linked_neighbours()
    first = replays.run(without, neighbours.LINKS, analyses=neighbours.ANALYSES)
    traits = [*first.claims["owners_bounds"], {"lasting": first.claims["lasting"]}]
    return Audited(traits, replays.replay(first, present, neighbours.LINKS, neighbours.ANALYSES))


def audit_vectors(kind: str) -> list[Pair]:
    """Of images or of embeddings."""
    without, present = neighbours.vector_neighbours(kind)
    return replays.replay(replays.run(without, {}), present, {})


def kind_of(pair: Pair) -> str:
    """The query's name, without its columns and its number."""
    name = pair.entry.name
    for pattern, replacement in _PARTICULARS:
        name = re.sub(pattern, replacement, name)
    return name


def one_of_each_kind(pairs: Sequence[Pair]) -> dict[str, Pair]:
    """Of the queries that the person moves, those that come nearest to their booking."""
    ranked = sorted(pairs, key=lambda pair: exact_mu(pair) / pair.entry.mu)
    return {kind_of(pair): pair for pair in ranked if exact_mu(pair) > 0}


def over_their_booking(pairs: Sequence[Pair]) -> list[Pair]:
    return [pair for pair in pairs if exact_mu(pair) > pair.entry.mu * (1 + _ROUNDING)]


def exact_mu(pair: Pair) -> float:
    """The loss with a perfect sampler. For a choice, it is that with the least lucky scores."""
    step = pair.present - pair.without
    if pair.entry.kind == "choice":
        return _choice_mu(np.ptp(step) / pair.scale)
    return float(np.linalg.norm(step) / pair.scale)


def sampled_mu(pair: Pair, draws: int) -> float:
    """A lower bound on the loss with the real sampler, for a query that the person moves."""
    attack = _attack_choice if pair.entry.kind == "choice" else _attack_sum
    return attack(pair, draws)


def _attack_sum(pair: Pair, draws: int) -> float:
    """By the likelihood ratio, on the counts that differ."""
    moved, stretch = pair.present != pair.without, _CLEAREST_MU / exact_mu(pair)
    without = pair.without[moved]
    step = np.trunc(stretch * (pair.present[moved] - without))
    noised = (
        ExactNoise().add_gaussian("", np.tile(exact, (draws, 1)), pair.scale)
        for exact in (without, without + step.astype(np.int64))
    )
    return least_mu(*((each - without - step / 2) @ step > 0 for each in noised)) / stretch


def _attack_choice(pair: Pair, draws: int) -> float:
    """On the two candidates that the person moves furthest apart.

    Real scores differ by so much that every draw gives the same. An offset, which costs no privacy,
    brings these two to where the person decides which is ahead.
    """
    step = pair.present - pair.without
    stretch = _choice_epsilon(_CLEAREST_MU) * pair.scale / np.ptp(step)
    rival, lead = int(pair.without[step.argmin()]), int(stretch * np.ptp(step) / 2)
    said = (
        np.array([ExactNoise().choose("", [rival, score], pair.scale) for _ in range(draws)]) == 1
        for score in (rival - lead, rival + lead)
    )
    return _choice_mu(_choice_epsilon(least_mu(*said)) / stretch)


def _choice_mu(epsilon: float) -> float:
    """Of randomised response at ε / 2. It shares no code with the accountant."""
    return float(2 * special.ndtri(special.expit(epsilon / 2)))


def _choice_epsilon(mu: float) -> float:
    return float(2 * special.logit(special.ndtr(mu / 2)))
