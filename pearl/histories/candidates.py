"""The marginals of a table of histories that may be measured."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pearl.histories.fitting import column_of
from pearl.histories.frame import Frame
from pearl.marginals import Marginal
from pearl.tables.axes import Groups

_MOST_CANDIDATES, _MOST_TIED = 1500, 2**17
_FEW = 6  # Levels, of which every transition can be measured.
_TRIPLE_WEIGHT, _OFF_TARGET = 0.8, 0.4

Side = tuple[int, Groups]


def essential(frame: Frame) -> list[Marginal]:
    """How each column goes on from the row before, and which values only end a history."""
    found, variables = [], frame.variables
    for j in frame.drawn:
        if not (groupings := variables[j].groupings):
            continue
        own = j, groupings[min(2, len(groupings) - 1)]
        if j not in frame.pasts:
            found.append(_marginal(own, (frame.length, variables[frame.length].groupings[0])))
        elif frame.levels(j) <= _FEW:
            previous = frame.pasts[j].previous
            found.append(_marginal(own, (previous, variables[previous].groupings[-1])))
        else:
            step = frame.pasts[j].step
            found.append(_marginal(own, (step, variables[step].groupings[0])))
        if frame.is_ordered and j in frame.varying and not frame.axes[j].ordered:
            found.append(_marginal(own, (frame.remaining, variables[frame.remaining].groupings[0])))
    return found


def candidates(
    frame: Frame,
    measured: Sequence[Marginal],
    most_counts: float,
    target: int | None,
    rng: np.random.Generator,
) -> list[tuple[Marginal, float]]:
    """Pairs, and triples that extend a measured pair, each with its weight in the choice."""
    variables, pairs, triples = frame.variables, [], []
    for j in frame.drawn:
        for k in _known(frame, j):
            for (a, first), (b, second) in itertools.product(
                enumerate(variables[j].groupings), enumerate(variables[k].groupings)
            ):
                # Of about the same resolution, unless a side has no finer one.
                if (
                    a == b
                    or (a > b == len(variables[k].groupings) - 1)
                    or (b > a == len(variables[j].groupings) - 1)
                ):
                    pairs.append(_marginal((j, first), (k, second)))
        for step in frame.pasts[j][2:] if j in frame.pasts else ():
            pairs.append(_marginal((step, variables[step].groupings[-1])))
            pairs += [
                _marginal((step, variables[step].groupings[0]), (k, variables[k].groupings[0]))
                for k in (j, *_known(frame, j))
                if k not in frame.pasts[j]
            ]
    for pair in (each for each in measured if len(each.columns) == 2):
        j = column_of(frame, pair)
        sides = [
            [(k, own) for own in variables[k].groupings[: 3 if k == j else 2]] for k in pair.columns
        ]
        is_tied = j in frame.pasts and not {*frame.pasts[j][2:]}.isdisjoint(pair.columns)
        for k in set(_known(frame, j)) - {*pair.columns, *(frame.pasts[j] if is_tied else ())}:
            third = k, variables[k].groupings[0]
            triples += [_marginal(*own, third) for own in itertools.product(*sides)]

    def usable(each: Marginal) -> bool:
        size, j = math.prod(each.shape), column_of(frame, each)
        return size <= most_counts and (
            j in each.columns or size * frame.levels(j) ** 2 < _MOST_TIED
        )

    found: list[tuple[Marginal, float]] = []
    for own, weight in ((pairs, 1.0), (triples, _TRIPLE_WEIGHT)):
        own = list(filter(usable, dict.fromkeys(own)))
        for i in rng.permutation(len(own))[: _MOST_CANDIDATES // 2]:
            on_target = target is None or target in own[i].columns
            found.append((own[i], weight * (1 if on_target else _OFF_TARGET)))
    return found


def _known(frame: Frame, j: int) -> Iterator[int]:
    """The variables that are settled when that column is drawn, and that vary."""
    known = [*frame.of_owner, frame.length, *itertools.takewhile(j.__ne__, frame.lasting)]
    if j == frame.middle:
        known.append(frame.span)
    elif j not in frame.lasting:
        known += frame.pasts[j][:2] if j in frame.pasts else ()
        known += [frame.position, frame.remaining] if frame.is_ordered else []
    if j in frame.varying:
        known += frame.varying[: frame.varying.index(j)]
        known += [frame.waited, frame.timing.column] if frame.timing else []
        # What follows what, among the kinds of row.
        kinds = [k for k in frame.varying[:3] if k != j and k in frame.pasts]
        known += [frame.pasts[k].previous for k in kinds]
    return (k for k in known if frame.variables[k].groupings)


def _marginal(*sides: Side) -> Marginal:
    columns, groups = zip(*sorted(sides), strict=True)
    return Marginal("", columns, groups)
