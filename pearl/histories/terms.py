"""A measured marginal, as a term of the column that is drawn last in it.

Noise leaves room for only a few groups of a number. So the factors are interpolated between the
groups' centres, which keeps a relation within a group too. A step is a function of two levels: its
term has a factor for each pair of those, and many of them are tied to one count.
"""

import math
from typing import NamedTuple

import numpy as np

from pearl.histories.frame import Frame, Variable
from pearl.marginals import Marginal
from pearl.tables.axes import Groups

_REACH = 0.6  # How far a line goes on beyond the outer centres, in distances between centres.


class Placed(NamedTuple):
    """Where a marginal's counts stand among a column's factors.

    Attributes:
        column: The one that is drawn last.
        term: The marginal of its factors, which is finer than the measured one.
        places: (the term's parents, levels): the count that each factor belongs to.
        order: Of the measured sides: the parents, and then the column's own.
        shape: The counts as a matrix, with a row for each group of parents.
        blends: For each side, (fine groups, measured groups) weights. A tied term has none.
    """

    column: int
    term: Marginal
    places: np.ndarray
    order: tuple[int, ...]
    shape: tuple[int, int]
    blends: list[np.ndarray]

    def as_matrix(self, counts: np.ndarray) -> np.ndarray:
        return counts.transpose(self.order).reshape(self.shape)

    def spread(self, logs: np.ndarray) -> np.ndarray:
        """Factors in the shape of `places`, from a logarithm for each count."""
        if not self.blends:
            return np.exp(logs.ravel()[self.places], dtype=np.float32)
        logs = logs.reshape([blend.shape[1] for blend in self.blends])
        for blend in self.blends:
            logs = np.tensordot(logs, blend, (0, 1))
        return np.exp(logs.reshape(self.places.shape).clip(-25, 25), dtype=np.float32)


def column_of(frame: Frame, marginal: Marginal) -> int | None:
    """The one that is drawn last. A marginal of the times alone has none."""
    sources = {step: j for j, past in frame.pasts.items() for step in (past.step, past.drift)}
    columns = (sources.get(j, j) for j in marginal.columns)
    return max((j for j in columns if j in frame.drawn), key=frame.drawn.index, default=None)


def place(frame: Frame, marginal: Marginal) -> Placed:
    j, sides = column_of(frame, marginal), range(len(marginal.columns))
    assert j is not None
    past, levels = frame.pasts.get(j), frame.levels(j)
    before = {past.step: past.previous, past.drift: past.usual} if past else {}
    own = [side for side in sides if marginal.columns[side] in (j, *before)]
    parents = [side for side in sides if side not in own]
    is_tied = not before.keys().isdisjoint(marginal.columns)
    columns, groups, blends, places = [], [], [], np.zeros((1, 1), int)
    for side in (*parents, *own):
        k, coarse = marginal.columns[side], np.array(marginal.groups[side])
        fine = coarse
        if k in before:
            columns.append(before[k])
            groups.append(tuple(range(levels + 1)))
            within = coarse[frame.steps[j]]
            places = places[:, None] * marginal.shape[side] + within
        elif k == j:
            places = (places * marginal.shape[side] + coarse[:levels])[:, None]
            blends.append(_blend(frame.variables[k], np.arange(levels), coarse[:levels]))
        else:
            if not is_tied and frame.variables[k].ranks is not None:
                fine = np.array(frame.variables[k].groupings[-1])
            within = coarse[np.unique(fine, return_index=True)[1]]
            columns.append(k)
            groups.append(tuple(fine.tolist()))
            places = places[:, None] * marginal.shape[side] + within[:, None]
            blends.append(_blend(frame.variables[k], fine, coarse))
        places = places.reshape(-1, places.shape[-1])
    every: Groups = tuple(np.minimum(np.arange(len(frame.axes[j].sizes)), levels - 1).tolist())
    rows, width = (math.prod(marginal.shape[side] for side in each) for each in (parents, own))
    term = Marginal("", (*columns, j), (*groups, every))
    return Placed(j, term, places, (*parents, *own), (rows, width), [] if is_tied else blends)


def _blend(variable: Variable, fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """Both give each code's group, and the first is a refinement of the second."""
    codes = np.unique(fine, return_index=True)[1]
    weights = np.eye(coarse.max() + 1)[coarse[codes]]
    if variable.ranks is None:
        return weights
    ranks = variable.ranks[: len(coarse)]
    ordered = np.unique(coarse[~np.isnan(ranks)])
    if len(ordered) < 2:
        return weights
    centres = np.array([ranks[coarse == group].mean() for group in ordered])
    for row in np.flatnonzero(~np.isnan(ranks[codes])):
        rank = ranks[fine == row].mean()
        i = int(np.clip(np.searchsorted(centres, rank) - 1, 0, len(centres) - 2))
        part = np.clip((rank - centres[i]) / (centres[i + 1] - centres[i]), -_REACH, 1 + _REACH)
        weights[row] = 0
        weights[row, ordered[i : i + 2]] = 1 - part, part
    return weights
