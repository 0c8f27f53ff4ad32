"""What to keep and what to hide, checked and split for training, choosing and auditing."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.hiding.attributes import (
    FEWEST_ROWS,
    Attribute,
    Comparison,
    as_codes,
    attribute_of,
    comparisons_of,
)
from pearlkit.hiding.inputs import ImageInputs, Inputs, TableInputs, as_text
from pearlkit.hiding.predictor import Labelled
from pearlkit.io.data import Data
from pearlkit.io.images import ImageSet
from pearlkit.settings import require
from pearlkit.terminal import note

_TARGET_BINS, _SENSITIVE_BINS = 8, 10
_SPLIT = (0.65, 0.8)  # Where training rows end, and where validation rows do.
_MOST_ROWS = (130_000, 30_000, 100_000)  # In each split.
_MOST_VALUES = (4 * 10**8, 10**8)  # Held in memory, of training and validation inputs.
_FEWEST_PEOPLE = 2  # On each side of a comparison, in each split.


@dataclasses.dataclass(frozen=True)
class Options:
    """docs/hide.md explains each."""

    max_leak: float = 0.52
    fairness: Literal["parity", "equalised-odds"] = "parity"
    cells: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        reason = "an AUC from 0.51 to 1; a smaller leak cannot be told from sampling noise"
        require(0.51 <= self.max_leak <= 1, "max-leak", self.max_leak, reason)
        known = self.fairness in ("parity", "equalised-odds")
        require(known, "fairness", self.fairness, "parity or equalised-odds")
        require(self.cells is None or 2 <= self.cells <= 256, "cells", self.cells, "from 2 to 256")
        require(0 <= self.seed < 2**32, "seed", self.seed, "from 0 to 2³² − 1")

    def to_json(self) -> dict[str, object]:
        """Under `Hider`'s names."""
        named = {name: getattr(self, name) for name in ("max_leak", "fairness", "cells")}
        return named | {"random_state": self.seed}


class Problem(NamedTuple):
    inputs: Inputs
    target: Attribute
    comparisons: list[Comparison]
    limits: list[str]  # In words, what is neither hidden nor audited.
    train: Labelled
    validation: Labelled
    audit: Labelled  # One row for each person. Only the audit may read it.


@dataclasses.dataclass(frozen=True)
class _Unread:
    """Images that are read a slice at a time, so that the audit can use more than memory holds."""

    images: ImageSet
    rows: np.ndarray
    ndim = 4

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: slice) -> np.ndarray:
        return self.images.read(self.rows[some])


def problem_of(
    data: Data,
    target: pd.Series,
    sensitive: pd.DataFrame,
    unit: pd.Series | None,
    options: Options,
) -> Problem:
    """`data` holds the encoder's inputs alone. All arguments have the same rows."""
    for name, column in sensitive.items():
        if as_text(column).equals(as_text(target)):
            raise UserError(
                f"The target {target.name!r} is the sensitive column {name!r}, so it cannot be "
                "both kept and hidden. Name two different columns."
            )
    rows = np.flatnonzero(as_text(target) != "")  # A row without a target can teach nothing.
    goal = _target(target.iloc[rows])
    hidden = [attribute_of(column.iloc[rows], _SENSITIVE_BINS) for _, column in sensitive.items()]
    strata = {"": np.ones(len(rows), bool)}
    if options.fairness == "equalised-odds":
        strata = {f"{goal.name} = {name}": goal.codes == i for i, name in enumerate(goal.groups)}
    coded = filter(None, (as_codes(column.iloc[rows]) for _, column in sensitive.items()))
    finer = [each._replace(name=f"{each.name} (exactly)") for each in coded]
    comparisons, skipped = comparisons_of(hidden, strata, finer)
    limits = _limits(hidden, skipped, len(target) - len(rows), unit is not None)
    sides = np.column_stack([comparison.sides for comparison in comparisons])

    people = np.arange(len(rows)) if unit is None else _people(unit.iloc[rows])
    splits = split_by_person(people, np.random.default_rng(options.seed))
    splits = _capped(splits, data)
    fewest = np.min([(sides[part] == side).sum(0) for part in splits for side in (0, 1)], axis=0)
    if fewest.min() < _FEWEST_PEOPLE:
        raise UserError(
            f"The group {comparisons[fewest.argmin()].name} is too small to audit: its rows belong "
            "to too few people to be split in three. Add people, or merge it with another group."
        )
    if isinstance(data, ImageSet):
        inputs: Inputs = ImageInputs(data.shape)
        splits[2].sort()  # The audit streams them, and a file is read fastest in order.
        xs = [*(data.read(rows[part]) for part in splits[:2]), _Unread(data, rows[splits[2]])]
    else:
        inputs = TableInputs.learn(data.iloc[rows[splits[0]]])
        xs = [inputs.encode(data.iloc[rows[part]]) for part in splits]
    train, validation, audit = (
        Labelled(x, goal.codes[part], sides[part]) for x, part in zip(xs, splits, strict=True)
    )
    return Problem(inputs, goal, comparisons, limits, train, validation, audit)


def split_by_person(people: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Shuffled rows for training, validation and the audit, with no person in two of them.

    The audit gets one row of each of its people, since its intervals need independent rows.
    """
    rows, count = rng.permutation(len(people)), people.max() + 1
    part = np.digitize(rng.permutation(count) / count, _SPLIT)[people[rows]]
    train, validation, audit = (rows[part == i] for i in range(3))
    return [train, validation, audit[np.sort(np.unique(people[audit], return_index=True)[1])]]


def _capped(splits: list[np.ndarray], data: Data) -> list[np.ndarray]:
    size = math.prod(data.shape) if isinstance(data, ImageSet) else 4 * max(data.shape[1], 1)
    most = np.minimum(_MOST_ROWS, [*(values // size for values in _MOST_VALUES), _MOST_ROWS[2]])
    if len(splits[0]) > most[0]:
        note(f"Training on {most[0]:,} of the {len(data):,} rows, chosen at random.")
    return [part[:limit] for part, limit in zip(splits, most, strict=True)]


def _target(column: pd.Series) -> Attribute:
    if (values := as_text(column).nunique()) < 2:
        raise UserError(
            f"The target {column.name!r} has {('no value', 'only one value')[values]}, so there "
            "is nothing to keep. Name a column that varies."
        )
    target = as_codes(column)
    if target is None or np.bincount(target.codes).min() < FEWEST_ROWS or target.pooled:
        target = attribute_of(column, _TARGET_BINS)
    classes = np.bincount(target.codes)[: -1 if target.pooled else None]
    if (classes >= FEWEST_ROWS).sum() < 2:
        raise UserError(
            f"The target {column.name!r} needs two values with {FEWEST_ROWS} rows each. "
            "Add rows, or name a column of classes or of numbers."
        )
    return target


def _people(unit: pd.Series) -> np.ndarray:
    names = as_text(unit)
    if blank := (names == "").sum():
        raise UserError(f"{blank:,} rows have a blank {unit.name!r}. Name each row's person.")
    return names.factorize()[0]


def _limits(hidden: list[Attribute], skipped: list[str], blank: int, by_person: bool) -> list[str]:
    def some(names: Sequence[str]) -> str:
        return "; ".join(names[:5]) + f"; and {len(names) - 5:,} more" * (len(names) > 5)

    limits = [
        f"{each.name} is hidden by ranges. Differences within a range are not audited."
        for each in hidden
        if each.binned
    ]
    limits += [
        f"These values of {each.name} are hidden only as one pooled group: {some(each.pooled)}."
        for each in hidden
        if each.pooled
    ]
    if skipped:
        limits.append(f"Too small to hide or to audit: {some(skipped)}.")
    if len(hidden) > 2:
        limits.append("Attributes are hidden alone and in pairs, not in larger combinations.")
    if by_person:
        limits.append("The audit is of one row. Several rows of one person together may tell more.")
    if blank:
        limits.append(f"{blank:,} rows with a blank target were left out.")
    return limits
