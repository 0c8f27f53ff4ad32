"""Synthetic histories, beside held-out real ones and real rows shuffled among their owners."""

from collections.abc import Mapping, Sequence

import numpy as np

from pearlkit.evaluation import judging, transitions
from pearlkit.evaluation.examples import examples
from pearlkit.evaluation.owners import Owned
from pearlkit.evaluation.result import (
    FRESH,
    JUDGED,
    REAL,
    SHUFFLED,
    SYNTHETIC,
    Distribution,
    Histories,
    Succession,
)
from pearlkit.evaluation.transitions import Steps, weighted_shares
from pearlkit.table import Categorical, Numeric, Values
from pearlkit.table.amounts import amounts_of
from pearlkit.table.bins import binned, by_quantile, quantile_edges, shares

_LENGTHS = np.array([0, 1, 2, 3, 4, 5, 7, 10, 15, 25, 50, 100, 250, 1000])  # Each bin's least.
_MOST_OWNERS, _FEWEST_STEPS, _BINS = 50_000, 20, 8
# Distances, beyond those of held-out people. Chance is allowed `_CHANCE` / √people more.
_MOST_LENGTHS, _MOST_STEPS, _CHANCE = 0.1, 0.25, 1.5
_MOST_RATIO, _ERRORS = 2, 5  # Of the mean lengths; and their difference, in standard errors.


def judge_histories(
    columns: Mapping[str, Values],
    order: str | None,
    sides: Sequence[Owned],
    rng: np.random.Generator,
    parent: str | None = None,
    orphans: int = 0,
) -> Histories:
    """`sides` are the real rows, the synthetic ones and any held-out ones, in that order.

    With no `columns`, only the lengths are judged. `parent` is None if the owners are people.
    """
    judged = _with_baselines(sides, rng)
    lengths = _lengths(judged)
    means = {REAL: _mean_length(sides[0]), SYNTHETIC: _mean_length(sides[1])}
    means |= dict.fromkeys((FRESH, SHUFFLED), _mean_length(judged[FRESH]))
    succession = _succession(columns, order, judged, rng) if columns else None
    faults = _length_faults(lengths, means, judged, sides[1], parent)
    if succession:
        faults += _step_faults(succession, judged[FRESH])
    return Histories(faults, parent, orphans, means, lengths, succession)


def _with_baselines(sides: Sequence[Owned], rng: np.random.Generator) -> dict[str, Owned]:
    real, made, *rest = sides
    if rest and len(rest[0].person):
        fresh = rest[0]
    else:
        aside = judging.set_aside(real.person, rng)
        real, fresh = real.of(~aside), real.of(aside)
    # Equally many owners of each, or the fewest would look the worst by chance alone.
    size = min(len(made.person) or _MOST_OWNERS, len(fresh.person), _MOST_OWNERS)
    real, made = real.sampled(2 * _MOST_OWNERS, rng), made.sampled(size, rng)
    fresh = fresh.sampled(size, rng)
    return {REAL: real, SYNTHETIC: made, FRESH: fresh, SHUFFLED: fresh.shuffled(rng)}


def _mean_length(own: Owned) -> float:
    return len(own.rows) / max(len(own.person), 1)


def _lengths(judged: Mapping[str, Owned]) -> Distribution:
    codes = {n: np.searchsorted(_LENGTHS, own.lengths, "right") - 1 for n, own in judged.items()}
    seen = np.concatenate(list(codes.values()))
    used = slice(seen.min(), seen.max() + 1)
    names = [
        str(low) if low == high else f"{low} to {high}"
        for low, high in zip(_LENGTHS[:-1], _LENGTHS[1:] - 1, strict=True)
    ]
    names.append(f"{_LENGTHS[-1]} or more")
    return _compared(names[used], {n: shares(own, len(names))[used] for n, own in codes.items()})


def _compared(bins: list[str], own: dict[str, np.ndarray]) -> Distribution:
    # As 1 − overlap, the total variation distance is 1 from a data set that has nothing.
    overlaps = {name: float(np.minimum(own[REAL], own[name]).sum()) for name in JUDGED}
    return Distribution(bins, own, {name: max(1 - each, 0.0) for name, each in overlaps.items()})


def _succession(
    columns: Mapping[str, Values],
    order: str | None,
    judged: Mapping[str, Owned],
    rng: np.random.Generator,
) -> Succession | None:
    times, is_measured = (None, False) if order is None else _times(columns[order])
    ordered = {name: own.in_order(times, rng) for name, own in judged.items()}
    steps = {name: Steps.of(own) for name, own in ordered.items()}
    if min(len(steps[name].weights) for name in (REAL, FRESH)) < _FEWEST_STEPS:
        return None
    found = {}
    for name, values in columns.items():
        codes, bins = by_quantile(values, _BINS)
        found[name] = _compared(bins, {n: own.joint(codes, len(bins)) for n, own in steps.items()})
    telling = _telling(found, order)
    clock = times if is_measured else None
    shown = {name: ordered[name] for name in (REAL, SYNTHETIC)}
    column = None if order is None else columns[order].column
    return Succession(
        order=order,
        in_days=isinstance(column, Numeric) and bool(column.date or column.duration),
        columns=found,
        distance={n: float(np.mean([own.distance[n] for own in found.values()])) for n in JUDGED},
        # Sorting relates even shuffled rows in their order, which its gaps judge instead.
        kept=transitions.share_kept([own for n, own in columns.items() if n != order], steps),
        gaps=None if clock is None else _gaps(clock, steps),
        telling=telling,
        examples=examples([columns[name] for name in telling[:3]], clock, shown),
    )


def _times(order: Values) -> tuple[np.ndarray, bool]:
    """What rows sort by, and whether its differences mean anything. Text goes by the alphabet."""
    amounts = amounts_of(order).clip(-1e290, 1e290)
    if isinstance(order.column, Categorical) and np.isnan(amounts).all():
        return np.append(np.argsort(np.argsort(order.column.categories)), np.nan)[
            order.codes
        ], False
    return amounts, True


def _gaps(times: np.ndarray, steps: Mapping[str, Steps]) -> Distribution | None:
    gaps = {name: (times[own.after] - times[own.before]).round(9) for name, own in steps.items()}
    known = {name: ~np.isnan(own) for name, own in gaps.items()}
    if not known[REAL].any():
        return None
    parts = [own[known[name]] for name, own in gaps.items()]
    values = Values.of(Numeric("gap", 0, 1e300), numbers=np.concatenate(parts))
    codes, bins = binned(values, quantile_edges(values, 10))
    split = np.split(codes, np.cumsum(list(map(len, parts)))[:-1])
    found = {
        name: weighted_shares(own, steps[name].weights[known[name]], len(bins))
        for name, own in zip(gaps, split, strict=True)
    }
    return _compared(bins, found)


def _telling(columns: Mapping[str, Distribution], order: str | None) -> list[str]:
    """The columns worth a picture: those that depend most on the row before, then the worst."""
    names = [name for name in columns if name != order] or list(columns)
    strongest = sorted(
        names, key=lambda n: -abs(transitions.dependence(columns[n].shares[REAL])).sum()
    )
    worst = sorted(names, key=lambda name: -_excess(columns[name].distance))
    return list(dict.fromkeys([*strongest[:2], *worst[:2]]))


def _excess(distance: Mapping[str, float]) -> float:
    return distance[SYNTHETIC] - distance[FRESH]


def _allowance(people: np.ndarray) -> float:
    return _CHANCE / max(len(np.unique(people)), 1) ** 0.5


def _length_faults(
    lengths: Distribution,
    means: Mapping[str, float],
    judged: Mapping[str, Owned],
    made: Owned,
    parent: str | None,
) -> list[str]:
    owners = "people" if parent is None else f"the rows of {parent!r}"
    if (excess := _excess(lengths.distance)) > _MOST_LENGTHS + _allowance(judged[FRESH].person):
        return [f"It gives {excess:.0%} of {owners} a wrong number of rows."]
    # A table in which few have rows could be lost whole, and still be at a small distance.
    low, high = sorted((means[REAL], means[SYNTHETIC]))
    error = sum(own.lengths.var() / max(len(own.person), 1) for own in (judged[REAL], made)) ** 0.5
    if high > _MOST_RATIO * low and high - low > _ERRORS * error:
        return [
            f"It gives {owners} {means[SYNTHETIC]:.3g} rows on average, against {means[REAL]:.3g} "
            "in the real data."
        ]
    return []


def _step_faults(found: Succession, fresh: Owned) -> list[str]:
    chance, faults = _allowance(fresh.person[fresh.lengths > 1]), []
    most = _MOST_STEPS + chance
    if found.kept is not None and found.kept < judging.LEAST_KEPT:
        what = "each row follows from the last" if found.order else "a history's rows are alike"
        faults.append(f"It keeps {max(found.kept, 0):.0%} of how {what}.")
    elif (excess := _excess(found.distance)) > most:
        faults.append(f"It misplaces {excess:.0%} of the transitions from one row to another.")
    if found.gaps and found.kept is None:  # Then only the gaps can tell it from shuffled rows.
        shuffled = found.gaps.distance[SHUFFLED] - found.gaps.distance[FRESH]
        most = np.clip(judging.LEAST_KEPT * shuffled, _MOST_LENGTHS + chance, most)
    if found.gaps and (excess := _excess(found.gaps.distance)) > most:
        faults.append(f"It misplaces {excess:.0%} of the gaps in {found.order!r}.")
    return faults
