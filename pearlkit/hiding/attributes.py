"""Attributes as groups of rows, and the comparisons between groups that must come out blind."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.hiding.inputs import as_text, decimal_mark, read_column

FEWEST_ROWS = 50  # In a group. A fifth of them reach the audit.
_MOST_LEVELS = 20  # A numeric column with more values than this is a quantity.
_MOST_GROUPS = 50
_ROWS_FOR_A_BIN = 500
_RARE = "(rare values)"


class Attribute(NamedTuple):
    name: str
    groups: tuple[str, ...]
    codes: np.ndarray  # (n,) indices into `groups`.
    pooled: tuple[str, ...] = ()  # The values that share the last group.
    binned: bool = False


class Comparison(NamedTuple):
    """One group against the rest of its attribute, among the rows of one stratum."""

    attribute: str
    group: str
    stratum: str  # For equalised odds, the target's class. Otherwise "".
    sides: np.ndarray  # (n,) 1 in the group, 0 in the rest, −1 outside the stratum.

    @property
    def name(self) -> str:
        within = f", given {self.stratum}" if self.stratum else ""
        return f"{self.attribute} = {self.group}{within}"


def attribute_of(column: pd.Series, most_bins: int) -> Attribute:
    """Each value is a group, but a quantity is cut at its quantiles and rare values are pooled.

    With `most_bins` 0, nothing is cut.

    >>> attribute_of(pd.Series(np.arange(1000), name="age"), most_bins=10).groups
    ('up to 499', 'over 499')
    """
    text = as_text(column).replace("", "(blank)").to_numpy(object)
    numbers = read_column(column, decimal_mark(column)).numbers
    known = ~np.isnan(numbers)
    # Equal numbers are one group, which is named as the first of them is spelled.
    _, first, ranks = np.unique(numbers[known], return_index=True, return_inverse=True)
    names, words = text[known][first].tolist(), sorted(set(text[~known]))
    binned = bool(most_bins) and len(names) > max(_MOST_LEVELS, len(words))
    if binned:
        names, ranks = _binned(
            names, ranks, int(np.clip(len(ranks) // _ROWS_FOR_A_BIN, 2, most_bins))
        )
    codes = len(names) + pd.Index(words, dtype=object).get_indexer(text)
    codes[known] = ranks
    return _pooled(str(column.name), names + words, codes)._replace(binned=binned)


def as_codes(column: pd.Series) -> Attribute | None:
    """A column of a few dozen whole numbers, value by value: they may be codes, with no order."""
    numbers = read_column(column, decimal_mark(column)).numbers
    values = np.unique(numbers[~np.isnan(numbers)])
    if not (_MOST_LEVELS < len(values) <= _MOST_GROUPS and (values % 1 == 0).all()):
        return None
    return attribute_of(column, most_bins=0)


def comparisons_of(
    sensitive: list[Attribute], strata: Mapping[str, np.ndarray], finer: Sequence[Attribute] = ()
) -> tuple[list[Comparison], list[str]]:
    """The comparisons that have enough rows, and the names of those that do not.

    Two attributes can each be hidden while their combination is not, so pairs are compared too.
    `finer` attributes are compared only on their own, and only where their groups are large enough.
    """
    joint = [_joint(first, second) for first, second in itertools.combinations(sensitive, 2)]
    kept, skipped = [], []
    for attribute, (stratum, rows) in itertools.product(
        [*sensitive, *finer, *joint], strata.items()
    ):
        counts = np.bincount(attribute.codes[rows], minlength=len(attribute.groups))
        present = np.flatnonzero(counts)
        # Of two groups, one against the rest says it all.
        for code in present[[counts[present].argmin()]] if len(present) == 2 else present:
            sides = np.where(rows, attribute.codes == code, -1).astype(np.int8)
            comparison = Comparison(attribute.name, attribute.groups[code], stratum, sides)
            if FEWEST_ROWS <= counts[code] <= counts.sum() - FEWEST_ROWS:
                kept.append(comparison)
            else:
                skipped.append(f"{comparison.name} ({counts[code]:,} rows)")
    for attribute in sensitive:
        if not any(comparison.attribute == attribute.name for comparison in kept):
            sizes = zip(attribute.groups, np.bincount(attribute.codes), strict=True)
            raise UserError(
                f"The groups of {attribute.name!r} are too small to audit: it needs two with "
                f"{FEWEST_ROWS} rows each{' in one class of the target' * (len(strata) > 1)}, and "
                f"has {', '.join(f'{group}: {size:,}' for group, size in sizes)}. Add rows."
            )
    return kept, skipped


def _binned(names: list[str], ranks: np.ndarray, bins: int) -> tuple[list[str], np.ndarray]:
    """Ranges of about equal size, from the sorted values' `names` and each row's index in them."""
    edges = np.quantile(ranks, np.arange(1, bins) / bins, method="lower")
    edges = np.unique(np.minimum(edges, len(names) - 2))  # So that the last range is not empty.
    shown = [names[edge] for edge in edges]
    middle = [f"over {low}, up to {high}" for low, high in itertools.pairwise(shown)]
    return [f"up to {shown[0]}", *middle, f"over {shown[-1]}"], np.searchsorted(edges, ranks)


def _joint(first: Attribute, second: Attribute) -> Attribute:
    groups = [f"{a} & {b}" for a, b in itertools.product(first.groups, second.groups)]
    codes = first.codes * len(second.groups) + second.codes
    return _pooled(f"{first.name} & {second.name}", groups, codes)


def _pooled(name: str, groups: list[str], codes: np.ndarray) -> Attribute:
    counts = np.bincount(codes, minlength=len(groups))
    largest = np.argsort(-counts, kind="stable")[:_MOST_GROUPS]
    kept = np.sort(largest[counts[largest] >= FEWEST_ROWS])
    rare = np.setdiff1d(np.flatnonzero(counts), kept)
    index = np.full(len(groups), len(kept))
    index[kept] = np.arange(len(kept))
    pool = [] if not len(rare) else [groups[rare[0]] if len(rare) == 1 else _RARE]
    return Attribute(
        name,
        (*(groups[i] for i in kept), *pool),
        index[codes],
        tuple(groups[i] for i in rare if len(rare) > 1),
    )
