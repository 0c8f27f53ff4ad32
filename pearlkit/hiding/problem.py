"""What to keep and what to hide, checked and split for training, choosing and auditing."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from pearlkit.errors import UserError
from pearlkit.hiding.attributes import (
    FEWEST_ROWS,
    Attribute,
    Comparison,
    as_codes,
    attribute_of,
    check_mostly_hidden,
    comparisons_of,
)
from pearlkit.hiding.inputs import ImageInputs, Inputs, TableInputs
from pearlkit.hiding.predictor import Labelled
from pearlkit.io.images.image_set import ImageSet
from pearlkit.settings import require
from pearlkit.table import Table, Values
from pearlkit.table.bins import by_quantile
from pearlkit.terminal import note

_TARGET_BINS, _SENSITIVE_BINS = 8, 10
_SPLIT = (0.6, 0.72, 0.9)  # Where the rows for training, validation and the audit end.
_MOST_ROWS = (130_000, 30_000, 100_000, 100_000)  # In each split.
_MOST_VALUES = (4 * 10**8, 10**8)  # Held in memory, of training and validation inputs.
_MOST_FEATURES = 4096
_FEWEST_PEOPLE = 2  # On each side of a comparison, in training and in the audit.


@dataclasses.dataclass(frozen=True)
class Options:
    """docs/hide.md explains each."""

    max_leak: float = 0.52
    fairness: Literal["parity", "equalised-odds"] = "parity"
    cells: int | None = None  # The most clusters.
    seed: int = 0
    features: int | None = None  # Their width. With it, or with no target, they are continuous.

    @classmethod
    def given(cls, has_target: bool, **given: Any) -> "Options":
        """From a user's settings, in which None stands for the default."""
        own = {name: value for name, value in given.items() if value is not None}
        options = cls(**(own if has_target else {"max_leak": 0.55, **own}))
        if options.cells is not None and (options.features is not None or not has_target):
            raise UserError(
                "--cells counts the clusters that serve a target. There are none with --features, "
                "or with no target. Leave it out."
            )
        if options.fairness != "parity" and not has_target:
            raise UserError("Equalised odds hides the groups within a target's classes. Name one.")
        return options

    def __post_init__(self) -> None:
        reason = "an AUC from 0.51 to 1; a smaller leak cannot be told from sampling noise"
        require(0.51 <= self.max_leak <= 1, "max-leak", self.max_leak, reason)
        known = self.fairness in ("parity", "equalised-odds")
        require(known, "fairness", self.fairness, "parity or equalised-odds")
        require(self.cells is None or 2 <= self.cells <= 256, "cells", self.cells, "from 2 to 256")
        require(0 <= self.seed < 2**32, "seed", self.seed, "from 0 to 2³² − 1")
        fits = self.features is None or 1 <= self.features <= _MOST_FEATURES
        require(fits, "features", self.features, f"from 1 to {_MOST_FEATURES}")

    def to_json(self) -> dict[str, object]:
        """Under `Hider`'s names."""
        named = {name: getattr(self, name) for name in ("max_leak", "fairness", "cells")}
        named |= {} if self.features is None else {"features": self.features}
        return named | {"random_state": self.seed}


class Problem(NamedTuple):
    inputs: Inputs
    target: Attribute | None
    comparisons: list[Comparison]
    limits: list[str]  # In words, what is neither hidden nor audited.
    train: Labelled
    validation: Labelled
    audit: Labelled  # One row for each person. Only the audit may read it.
    reserve: Labelled  # Likewise, for the audit of a stricter encoder if the first one fails.

    @property
    def classes(self) -> tuple[str, ...]:
        """With no target, all rows are of one class."""
        return ("",) if self.target is None else self.target.groups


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
    data: Sequence[Values] | ImageSet,
    target: Values | None,
    sensitive: Sequence[Values],
    person: np.ndarray | None,
    options: Options,
    unnamed: int = 0,
) -> Problem:
    """`data` holds the encoder's inputs alone. All have the same rows. A person of −1 is none."""
    if isinstance(data, ImageSet) and (target is None or options.features is not None):
        raise UserError(
            "General-purpose features are made from a table or from embeddings, not from pixels. "
            "Embed the images first, or name a target and leave out --features."
        )
    none = np.zeros(len(sensitive[0]), bool)
    blank = none if target is None else target.holds("") | target.is_unknown  # It teaches nothing.
    nobodys = none if person is None else person < 0
    rows = np.flatnonzero(~(blank | nobodys))
    goal = None if target is None else _target(target.take(rows))
    codes = np.zeros(len(rows), int) if goal is None else goal.codes
    sensitive = [values.take(rows) for values in sensitive]
    hidden = [attribute_of(values, _SENSITIVE_BINS) for values in sensitive]
    for attribute, values in zip(hidden, sensitive, strict=True):
        check_mostly_hidden(attribute, values)
    strata = {"": np.ones(len(rows), bool)}
    if goal is not None and options.fairness == "equalised-odds":
        strata = {f"{goal.name} = {name}": goal.codes == i for i, name in enumerate(goal.groups)}
    coded = filter(None, map(as_codes, sensitive))
    finer = [each._replace(name=f"{each.name} (exactly)") for each in coded]
    comparisons, skipped = comparisons_of(hidden, strata, finer)
    left_out = {"target": int(blank.sum()), "unit": int((nobodys & ~blank).sum())}
    limits = _limits(hidden, skipped, left_out, person is not None)
    sides = np.column_stack([comparison.sides for comparison in comparisons])

    people = (
        np.arange(len(rows)) if person is None else np.unique(person[rows], return_inverse=True)[1]
    )
    splits = _capped(split_by_person(people, np.random.default_rng(options.seed)), data, len(rows))
    fewest = np.min([(sides[splits[i]] == side).sum(0) for i in (0, 2) for side in (0, 1)], axis=0)
    if fewest.min() < _FEWEST_PEOPLE:
        raise UserError(
            f"The group {comparisons[fewest.argmin()].name} is too small to audit: its rows belong "
            "to too few people to be split. Add people, or merge it with another group."
        )
    inputs: Inputs
    if isinstance(data, ImageSet):
        inputs = ImageInputs(data.shape)
        splits[2:] = map(np.sort, splits[2:])  # They are streamed, and fastest in order.
        xs = [data.read(rows[part]) for part in splits[:2]]
        xs += [_Unread(data, rows[part]) for part in splits[2:]]  # type: ignore[misc]
    else:
        inputs = TableInputs.learn([values.take(rows[splits[0]]) for values in data], unnamed)
        xs = [inputs.encode(Table.of(data).take(rows[part])) for part in splits]
    parts = (Labelled(x, codes[part], sides[part]) for x, part in zip(xs, splits, strict=True))
    return Problem(inputs, goal, comparisons, limits, *parts)


def split_by_person(people: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Shuffled rows for training, validation, the audit and its reserve, with no person in two.

    The last two get one row of each of their people, since intervals need independent rows.
    """
    rows, count = rng.permutation(len(people)), people.max() + 1
    part = np.digitize(rng.permutation(count) / count, _SPLIT)[people[rows]]
    train, validation, *audits = (rows[part == i] for i in range(4))
    firsts = (own[np.sort(np.unique(people[own], return_index=True)[1])] for own in audits)
    return [train, validation, *firsts]


def _capped(
    splits: list[np.ndarray], data: Sequence[Values] | ImageSet, rows: int
) -> list[np.ndarray]:
    size = math.prod(data.shape) if isinstance(data, ImageSet) else 4 * max(len(data), 1)
    most = np.minimum(_MOST_ROWS, [*(values // size for values in _MOST_VALUES), *_MOST_ROWS[2:]])
    if len(splits[0]) > most[0]:
        note(f"Training on {most[0]:,} of the {rows:,} rows, chosen at random.")
    return [part[:limit] for part, limit in zip(splits, most, strict=True)]


def _target(values: Values) -> Attribute:
    if (count := len(by_quantile(values).names)) < 2:
        raise UserError(
            f"The target {values.name!r} has {'only one value' if count else 'no value'}. Without "
            "more than one class, there is nothing to keep. Name a column that varies."
        )
    target = as_codes(values)
    if target is None or np.bincount(target.codes).min() < FEWEST_ROWS or target.pooled:
        target = attribute_of(values, _TARGET_BINS)
    classes = np.bincount(target.codes)[: -1 if target.pooled else None]
    if (classes >= FEWEST_ROWS).sum() < 2:
        raise UserError(
            f"The target {values.name!r} needs two values with {FEWEST_ROWS} rows each. "
            "Add rows, or name a column of classes or of numbers."
        )
    return target


def _limits(
    hidden: list[Attribute], skipped: list[str], left_out: dict[str, int], by_person: bool
) -> list[str]:
    def some(names: Sequence[str]) -> str:
        rest = f"; and {len(names) - 5:,} more" if len(names) > 5 else ""
        return "; ".join(names[:5]) + rest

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
    blanks = (f"{n:,} rows with a blank {role} were left out." for role, n in left_out.items() if n)
    return [*limits, *blanks]
