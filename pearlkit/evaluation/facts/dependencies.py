"""One variable determines another: a functional dependency."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from pearlkit.evaluation.facts.fact import EXCEPTIONS, Fact, allowance
from pearlkit.evaluation.facts.variables import Variable

_SCREENED = 500  # Pairs of rows.
_MOST = 150  # Pairs of variables that are looked at in all their rows.
_PURE = 0.9  # Of the rows with one value, so many must agree, or the value is left out.
_COVERED = 0.8  # Of the rows whose value repeats, so many must have a value that is not left out.
_REPEATED = 0.25  # Of the rows, so many must have the value of an earlier one.


@dataclasses.dataclass(frozen=True, eq=False)
class Dependency(Fact):
    """`models` has a real row for each code of the source, or −1 where nothing is claimed."""

    kind = "dependency"
    models: np.ndarray
    is_whole: bool = False  # Whether no value of the source is left out.

    def broken(self) -> np.ndarray:
        source, target = (each.codes for each in self.variables)
        models = self.models[source]
        return (models >= 0) & (target >= 0) & (target != target[models])

    def clause(self, exact: bool) -> str:
        source, target = self.variables
        how = "" if exact and self.is_whole else "nearly always "
        return f"{source.title} {how}determines {target.title}"

    def completed(self, real: slice) -> Self:
        source, target = self.variables
        models = _models(source, target, real)
        known = (source.codes[real] >= 0) & (target.codes[real] >= 0)
        is_whole = bool((models[source.codes[real][known]] >= 0).all())
        return dataclasses.replace(self, models=models, is_whole=is_whole)

    def expected(self, row: int) -> str:
        source, target = self.variables
        return target.cell_text(self.models[source.codes[row]])


def dependencies(variables: Sequence[Variable], mining: slice) -> Iterator[Fact]:
    twins = {each: _twins(each.codes[mining]) for each in variables}
    if not (sources := [each for each in variables if twins[each].size]):
        return
    codes, ranked = np.stack([each.codes[mining] for each in variables]), []
    for source in sources:
        first, second = (codes[:, rows] for rows in twins[source])
        differ, by_chance = (
            ((first != other) & (first >= 0) & (other >= 0)).mean(1)
            for other in (second, np.roll(second, 1, axis=1))
        )
        plausible = (differ <= 5 * EXCEPTIONS) & (by_chance > 5 * differ)
        for j in np.flatnonzero(plausible).tolist():
            if not source.overlaps(variables[j]):
                ranked.append((differ[j] - by_chance[j], source, variables[j]))
    for _, source, target in sorted(ranked, key=lambda each: each[0])[:_MOST]:
        models = _models(source, target, mining)
        if (allowed := _allowed(source.codes[mining], target.codes[mining], models)) >= 0:
            yield Dependency((source, target), allowed, models)


def _twins(codes: np.ndarray) -> np.ndarray:
    """(2, m) Pairs of rows that have one value, or none if values seldom repeat.

    >>> _twins(np.array([7, 3, 7, 3, 5])).tolist()
    [[0, 1], [2, 3]]
    """
    order = np.argsort(codes, kind="stable")
    places = np.flatnonzero((np.diff(codes[order]) == 0) & (codes[order[1:]] >= 0))
    if len(places) < _REPEATED * (codes >= 0).sum():
        places = places[:0]
    places = places[np.argsort(order[places])[:_SCREENED]]  # The rows are in a random order.
    return np.stack([order[places], order[places + 1]])


def _models(source: Variable, target: Variable, real: slice) -> np.ndarray:
    rows = np.flatnonzero((source.codes[real] >= 0) & (target.codes[real] >= 0))
    keys = source.codes[rows].astype(np.int64) << 32 | target.codes[rows]
    pairs, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    pure = counts >= _PURE * np.bincount(source.codes[rows])[pairs >> 32]
    models = np.full(source.codes.max() + 2, -1)  # The last is for an unknown cell.
    models[pairs[pure] >> 32] = rows[firsts[pure]]
    return models


def _allowed(source: np.ndarray, target: np.ndarray, models: np.ndarray) -> float:
    """How many exceptions the dependency may have, or −1 if it has more."""
    # A value that occurs once agrees with itself, which shows nothing.
    repeated = (source >= 0) & (target >= 0) & (np.bincount(source + 1)[source + 1] > 1)
    rows = np.flatnonzero(repeated & (models[source] >= 0))
    if len(rows) <= _COVERED * repeated.sum():
        return -1
    said = target[models[source[rows]]]
    by_chance = (1 - np.bincount(target[rows])[said] / len(rows)).sum()
    allowed = allowance(len(rows), by_chance)
    return allowed if np.count_nonzero(target[rows] != said) <= allowed else -1
