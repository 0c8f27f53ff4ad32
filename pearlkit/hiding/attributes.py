"""Attributes as groups of rows, and the comparisons between groups that must come out blind."""

import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.hiding.inputs import as_text, decimal_mark, read_column

FEWEST_ROWS = 50  # In a group. A fifth of them reach the audit.
_MOST_LEVELS = 20  # A numeric column with more values than this is a quantity.
_MOST_GROUPS = 50
_ROWS_FOR_A_BIN = 500
RARE = "(rare values)"


class Attribute(NamedTuple):
    name: str
    groups: tuple[str, ...]
    codes: np.ndarray  # (n,) indices into `groups`.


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

    >>> attribute_of(pd.Series(np.arange(1000), name="age"), most_bins=10).groups
    ('up to 499', 'over 499')
    """
    text = as_text(column).replace("", "(blank)")
    numbers = read_column(column, decimal_mark(column)).numbers
    known = ~np.isnan(numbers)
    order = sorted(set(text), key=lambda value: (len(value), value) if known.any() else (0, value))
    if len(np.unique(numbers[known])) > _MOST_LEVELS and known.sum() > text[~known].nunique():
        bins = int(np.clip(known.sum() // _ROWS_FOR_A_BIN, 2, most_bins))
        names, codes = _binned(numbers[known], bins)
        order = names + sorted(set(text[~known]))
        text[known] = np.array(names)[codes]
    return _pooled(str(column.name), order, pd.Index(order).get_indexer(text))


def comparisons_of(
    sensitive: list[Attribute], strata: Mapping[str, np.ndarray]
) -> tuple[list[Comparison], list[str]]:
    """The comparisons that have enough rows, and the names of those that do not.

    Two attributes can each be hidden while their combination is not, so pairs are compared too.
    """
    joint = [_joint(first, second) for first, second in itertools.combinations(sensitive, 2)]
    kept, skipped = [], []
    for attribute, (stratum, rows) in itertools.product(sensitive + joint, strata.items()):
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


def _binned(numbers: np.ndarray, bins: int) -> tuple[list[str], np.ndarray]:
    edges = np.unique(np.quantile(numbers, np.arange(1, bins) / bins, method="lower"))
    edges = edges[edges < numbers.max()]
    if not len(edges):  # Most rows hold the greatest value.
        edges = np.unique(numbers)[-2:-1]
    shown = [np.format_float_positional(edge, trim="-") for edge in edges]
    middle = [f"over {low}, up to {high}" for low, high in itertools.pairwise(shown)]
    return [f"up to {shown[0]}", *middle, f"over {shown[-1]}"], np.searchsorted(edges, numbers)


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
    pool = [] if not len(rare) else [groups[rare[0]] if len(rare) == 1 else RARE]
    return Attribute(name, (*(groups[i] for i in kept), *pool), index[codes])
