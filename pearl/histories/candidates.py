"""The marginals of a table of histories that may be measured."""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from pearl.histories.frame import Frame
from pearl.histories.terms import column_of
from pearl.marginals import Marginal
from pearl.tables.axes import Groups

_MOST_CANDIDATES, _MOST_TIED = 1500, 2**17
_MOST_OF_TIMES = (
    2,
    3,
    3,
)  # Marginals of the span, the middle and the gap, with the essential ones.
_USUAL_COUNTS = 40
_FEW = 6  # Levels, of which every transition can be measured.
# What analysts ask of histories is mostly how two columns go together, in a row or across tables.
_TRIPLE_WEIGHT, _OFF_COLUMNS, _OFF_TARGET = 0.8, 0.7, 0.4

Side = tuple[int, Groups]


def essential(frame: Frame) -> list[tuple[Marginal, float]]:
    """How each column goes on from the rows before, and which values only end a history.

    Each comes with its share of the budget, beside that of a chosen marginal.
    """
    found, variables = [], frame.variables

    def side(k: int, resolution: int) -> Side:
        return k, variables[k].groupings[min(resolution, len(variables[k].groupings) - 1)]

    for j in (j for j in frame.drawn if variables[j].groupings):
        past = frame.pasts.get(j)
        if past is None:
            by = (
                side(frame.span, 1)
                if j == frame.middle and variables[frame.span].groupings
                else side(frame.length, j == frame.span)
            )
            found.append(_marginal(side(j, 2), by))
        elif frame.levels(j) <= _FEW:
            found.append(_marginal(side(j, 3), side(past.previous, 3)))
        elif frame.axes[j].ordered > 2 and j != frame.gap:
            found += [
                _marginal(own) for own in (side(j, 2), side(past.step, 1), side(past.drift, 1))
            ]
        else:
            found.append(_marginal(side(j, 2), side(past.step, 0)))
        if j == frame.gap:
            found.append(_marginal(side(j, 1), side(frame.pace, 1)))
        if past and frame.is_ordered and j != frame.gap and not frame.axes[j].ordered:
            found += [
                _marginal(side(j, 2), side(frame.remaining, 0)),
                _marginal(side(past.drift, 0)),
            ]
    if frame.timing and frame.timing.is_elastic and variables[frame.timing.column].groupings:
        found.append(_marginal(side(frame.timing.column, 3)))
    return [(each, min(math.prod(each.shape) / _USUAL_COUNTS, 1)) for each in found]


def candidates(
    frame: Frame,
    measured: Sequence[Marginal],
    most_counts: float,
    target: int | None,
    rng: np.random.Generator,
) -> list[tuple[Marginal, float]]:
    """Pairs, and triples that extend a measured pair, each with its weight in the choice."""
    variables, pairs, triples = frame.variables, [], []
    # An error in the owners' lengths shows in every marginal of the times, and none would mend it.
    most = dict(zip((frame.span, frame.middle, frame.gap), _MOST_OF_TIMES, strict=True))
    done = collections.Counter(column_of(frame, each) for each in measured)
    wanted = [j for j in frame.drawn if done[j] < most.get(j, math.inf)]
    for j in wanted:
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
                if k not in frame.pasts[j] and variables[k].groupings
            ]
    for pair in (
        each for each in measured if len(each.columns) == 2 and column_of(frame, each) in wanted
    ):
        j = column_of(frame, pair) or 0
        sides = [
            [(k, own) for own in variables[k].groupings[: 3 if k == j else 2]] for k in pair.columns
        ]
        is_tied = j in frame.pasts and not {*frame.pasts[j][2:]}.isdisjoint(pair.columns)
        for k in set(_known(frame, j)) - {*pair.columns, *(frame.pasts[j] if is_tied else ())}:
            third = k, variables[k].groupings[0]
            triples += [_marginal(*own, third) for own in itertools.product(*sides)]

    def usable(each: Marginal) -> bool:
        size, j = math.prod(each.shape), column_of(frame, each) or 0
        # Its error may lie in the parents, which measuring it again would not mend.
        if any(old.columns == each.columns and size <= math.prod(old.shape) for old in measured):
            return False
        return size <= most_counts and (
            j in each.columns or size * frame.levels(j) ** 2 < _MOST_TIED
        )

    found: list[tuple[Marginal, float]] = []
    for own, weight in ((pairs, 1.0), (triples, _TRIPLE_WEIGHT)):
        own = list(filter(usable, dict.fromkeys(own)))
        for i in rng.permutation(len(own))[: _MOST_CANDIDATES // 2]:
            on_target = target is None or target in own[i].columns
            is_plain = all(k < frame.gap or k in frame.of_owner for k in own[i].columns)
            worth = (1 if on_target else _OFF_TARGET) * (1 if is_plain else _OFF_COLUMNS)
            found.append((own[i], weight * worth))
    return found


def _known(frame: Frame, j: int) -> Iterator[int]:
    """The variables that are settled when that column is drawn, and that vary."""
    known = [*frame.of_owner, frame.length, *itertools.takewhile(j.__ne__, frame.lasting)]
    if j == frame.middle:
        known.append(frame.span)
    elif j in (frame.gap, *frame.varying):
        known += frame.pasts[j][:2] if j in frame.pasts else ()
        known += [frame.position, frame.remaining] if frame.is_ordered else []
    if j == frame.gap:
        known.append(frame.pace)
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
