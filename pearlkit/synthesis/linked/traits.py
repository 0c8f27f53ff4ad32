"""Learning, through the curator, what lasts in a history, how it is spaced, and what bounds it."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

import pearl
from pearl.histories.frame import Frame, Timing
from pearl.histories.lengths import Lengths
from pearl.tables.axes import Axis
from pearl.tables.bins import Range
from pearl.tables.histograms import measure_columns
from pearlkit.errors import listed
from pearlkit.synthesis.linked.history import Bound, Parent, Shape
from pearlkit.synthesis.linked.private import Histories
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.orders import exceeds
from pearlkit.table import Categorical, Numeric
from pearlkit.table.amounts import named_numbers
from pearlkit.terminal import note

_DISTANCES_SHARE, _VOTES_SHARE = 0.015, 0.03
_CLEAR = 200  # People over the noise on a vote. No more budget than that takes is spent.
_EXCEPTIONS = 0.04  # Of those who would break a rule by chance.
_MOST_BOUNDS, _UNKNOWN_CHANCE = 24, 0.3
_ROWS = pearl.Marginal("rows", (0,), ((0,),))


def first_shape(
    role: Role, alone: MeasuredTable, lengths: Lengths, counted: str, parent: Parent | None
) -> Shape:
    """What the histograms settle."""
    answers, parents = alone.answers, {}
    if parent is not None:
        axes = zip(parent.layout.modelled.names, parent.axes, strict=True)
        parents = {name: axis for name, axis in axes if len(axis.sizes) > 1 and name != counted}
    columns = dict(zip(alone.domain.layout.modelled.names, answers.axes, strict=True))
    frame = Frame(columns, parents, answers.linked, is_ordered=role.order is not None)
    return Shape(role, alone.domain, lengths, counted, frame, answers.dependencies)


def with_traits(
    curator: pearl.Curator,
    shape: Shape,
    parent: Parent | None,
    people: float,
    counted: Collection[str],
) -> Shape:
    """The curator's batches are `Histories`, of about so many people.

    The `counted` columns hold classes of lengths, which bound nothing.
    """
    frame = dataclasses.replace(shape.frame, timing=_timing(curator, shape))
    frame = dataclasses.replace(frame, lasting=_lasting(curator, frame, people))
    bounds = _bounds(curator, shape, parent, people, counted) if parent else []
    order = shape.role.order and shape.domain.schema[shape.role.order]
    if isinstance(order, Categorical) and np.isnan(named_numbers(order)).all():
        note(f"Rows are in the order {listed(order.values)}. A schema's values can set another.")
    if frame.lasting:
        names = [list(frame.columns)[j] for j in frame.lasting]
        note(f"Learned to stay the same within a history: {listed(names, 200)}.")
    for column, by, sign in bounds:
        note(f"Learned a rule: {column!r} is never {'above' if sign > 0 else 'below'} {by!r}.")
    return dataclasses.replace(shape, frame=frame, bounds=bounds)


def _timing(curator: pearl.Curator, shape: Shape) -> Timing | None:
    layout, order = shape.domain.layout, shape.role.order
    j = None if order is None else layout.index(order)
    if (
        j is None
        or not isinstance(time := layout.modelled.columns[j], Numeric)
        or time.min == time.max
    ):
        return None
    reach = time.max - time.min
    least = time.spacing or reach * 2.0**-20
    cuts = tuple(least * 2 ** np.arange(0, np.log2(reach / least), 0.5))
    multiple = time.multiple if time.integer else 1
    distances = Range(0, reach, time.integer, 0, (0, time.spacing), cuts, multiple=multiple)

    def axis(name: str, one: Callable[[Histories, int], list[np.ndarray]]) -> Axis:
        own = curator.view(lambda batch: one(batch, j), keep=True).part(f"{name}, ", 1)
        count = own.view(lambda batch: np.zeros((len(batch[0]), 1), int)).measure(_ROWS, 0.001)
        count = count._replace(total=count.total.clip(1))
        return next(measure_columns(own, {name: distances}, count, _DISTANCES_SHARE, 0.0)).axis

    return Timing(
        j, axis("gaps", Histories.one_gap), axis("spans", Histories.one_span), time.spacing
    )


def _lasting(curator: pearl.Curator, frame: Frame, people: float) -> list[int]:
    time = frame.timing and frame.timing.column
    chances = {
        j: 1 - float(np.square(axis.counts / axis.counts.sum()).sum())
        for j, axis in enumerate(frame.columns.values())
        if j in frame.linked and j != time and len(axis.counts) > 1
    }
    ballots = [
        (f"column {j + 1}, changes", functools.partial(Histories.changes, column=j), chance)
        for j, chance in chances.items()
    ]
    return sorted(
        itertools.compress(chances, _confirmed(curator, ballots, people)), key=frame.levels
    )


def _bounds(
    curator: pearl.Curator, shape: Shape, parent: Parent, people: float, counted: Collection[str]
) -> list[Bound]:
    """On the order and on dates, by those of the owner's columns that chance would often pass."""
    schema, axes = (
        shape.domain.schema,
        dict(zip(parent.layout.modelled.names, parent.axes, strict=True)),
    )
    own = [
        c
        for c in schema.columns
        if isinstance(c, Numeric) and (c.date or c.name == shape.role.order)
    ]
    theirs = [
        c for c in parent.layout.schema.columns if isinstance(c, Numeric) and c.name not in counted
    ]
    chances = {}
    for column, by, sign in itertools.product(own, theirs, (1, -1)):
        if (bool(column.date), column.duration) != (bool(by.date), by.duration):
            continue
        chance = _UNKNOWN_CHANCE
        if column.name in shape.frame.columns and by.name in axes:
            sides: list[Any] = [
                (shape.domain.layout.modelled[column.name], shape.frame.columns[column.name]),
                (parent.layout.modelled[by.name], axes[by.name]),
            ][::sign]
            chance = exceeds(*sides[0], *sides[1])
        if 0.02 < chance < 0.45 + 0.3 * bool(column.date):
            chances[Bound(column.name, by.name, sign)] = chance
    shown = list(chances)[:_MOST_BOUNDS]
    ballots = [
        (f"order {i + 1}, across tables", lambda batch, own=own: batch.exceeds(*own), chances[own])
        for i, own in enumerate(shown)
    ]
    return list(itertools.compress(shown, _confirmed(curator, ballots, people)))


def _confirmed(
    curator: pearl.Curator,
    ballots: Sequence[tuple[str, Callable[[Histories], np.ndarray], float]],
    people: float,
) -> list[bool]:
    """For each rule, with the share of rows that chance would break: whether hardly anyone does."""
    share = min(_VOTES_SHARE / max(len(ballots), 1), (_CLEAR * curator.sigma(1) / people) ** 2)
    found = []
    for name, votes, chance in ballots:
        query = pearl.Marginal(name, (0,), ((0, 1),))
        _, (keep, against), sigma = curator.view(votes).measure(query, share)
        by_chance = chance * (keep + against)
        found.append(by_chance > 8 * sigma and against < _EXCEPTIONS * by_chance + 2.5 * sigma)
    return found
