"""Learning the relations that histograms suggest: one column determines another, or bounds it."""

import dataclasses
import functools
import graphlib
import itertools
from collections.abc import Collection

import numpy as np

import pearl
from pearl.tables.axes import Axis
from pearl.tables.dependencies import find_dependencies
from pearl.tables.measurements import TableMeasurements
from pearl.tables.searching import search_share
from pearlkit.synthesis.tables.layout import Layout
from pearlkit.synthesis.tables.relations import sampled_amounts, with_rules
from pearlkit.synthesis.tables.votes import Poll, votes
from pearlkit.synthesis.tables.zeros import number_ends
from pearlkit.table import Categorical, Numeric
from pearlkit.table.amounts import TableAmounts, per_amount
from pearlkit.table.infer.categories import OTHER
from pearlkit.table.rules import AtMost, Determined

_EXCEPTIONS = 0.02  # Of the rows that would break an order by chance.
_MOST_ORDERS = 1000


def learn_dependencies(
    curator: pearl.Curator, layout: Layout, answers: TableMeasurements, whole: Collection[str] = ()
) -> tuple[TableMeasurements, Layout]:
    """Each batch holds the modelled columns' arrays. The `whole` columns are never looked up."""
    modelled, schema = layout.modelled, layout.schema
    places = {name: j for j, name in enumerate(modelled.names)}
    given = {r.columns[0]: r.columns[1] for r in schema.rules if isinstance(r, Determined)}
    # A column is looked up after its source, so it must be listed before it.
    order = graphlib.TopologicalSorter({name: [source] for name, source in given.items()})
    listed = [name for name in order.static_order() if name in given][::-1]
    declared = [(places[given[name]], places[name]) for name in listed]
    kept = {name for rule in modelled.rules for name in rule.columns}
    kept |= {*modelled.names} - {*layout.plain}
    kept |= {str(schema.target), *whole}
    others = {
        j: column.categories.index(OTHER)
        for j, column in enumerate(modelled.columns)
        if isinstance(column, Categorical) and column.other == OTHER
    }
    axes = dict(zip(modelled.names, answers.axes, strict=True))
    found = find_dependencies(
        curator, axes, answers.rows, declared, {places[n] for n in kept if n in places}, others
    )
    names = (
        (modelled.names[each.column], modelled.names[each.source])
        for each in found[len(declared) :]
    )
    rules = [Determined(pair) for pair in names if pair[1] in schema.names]
    layout = dataclasses.replace(layout, schema=with_rules(schema, *rules))
    return answers._replace(dependencies=found), layout


def learn_orders(curator: pearl.Curator, layout: Layout, answers: TableMeasurements) -> Layout:
    """With the orders that independent columns would often break. Each batch is a `Table`."""
    axes, linked, rows = answers.axes, answers.linked, answers.rows
    free = {*layout.schema.names} - {layout.schema.target}
    sides = [
        (column, axes[j])
        for j, column in enumerate(layout.modelled.columns)
        if j in linked and isinstance(column, Numeric) and column.name in free
    ]
    sigma = curator.sigma(search_share(curator, rows) or 1e-9)
    pairs = sorted(itertools.permutations(range(len(sides)), 2), key=lambda p: abs(p[0] - p[1]))
    by_chance = {
        AtMost((sides[i][0].name, sides[j][0].name)): exceeds(*sides[i], *sides[j])
        for i, j in pairs[:_MOST_ORDERS]
    }
    shown = [
        rule
        for rule, share in by_chance.items()
        if 15 * sigma < share * rows and share < 0.6 and rule not in layout.schema.rules
    ]
    ballots = [functools.partial(_is_ordered, rule) for rule in shown]
    poll = Poll.of(curator, rows, ballots, sampled_amounts)
    found: list[AtMost] = []
    among, bonus = set(range(len(shown))), [by_chance[rule] / 4 for rule in shown]
    while poll and among and poll.is_open(name := f"order {len(found) + 1}"):
        among.remove(index := poll.choose(name, among, bonus))
        allowed = _EXCEPTIONS * by_chance[shown[index]] * rows
        # An order forbids real rows if it is wrong, so a second count looks more closely.
        looks = (poll.count(f"{name}, votes{n}", index, e) for n, e in (("", 1), (" again", 2)))
        if not all(against < allowed / 2 + 2 * sigma for _, against, sigma in looks):
            break
        found.append(shown[index])
    return dataclasses.replace(layout, schema=with_rules(layout.schema, *found))


def _is_ordered(rule: AtMost, amounts: TableAmounts) -> np.ndarray:
    against = amounts[rule.columns[0]] > amounts[rule.columns[1]]
    return votes(np.zeros_like(against), against)


def exceeds(first: Numeric, first_axis: Axis, second: Numeric, second_axis: Axis) -> float:
    """The least share of rows in which the first would be greater, were the two independent."""
    if (bool(first.date), first.duration) != (bool(second.date), second.duration):
        return 0.0
    lows = number_ends(first, first_axis)[0] / per_amount(first)
    tops = number_ends(second, second_axis)[1] / per_amount(second)
    a, b = (axis.counts / axis.counts.sum() for axis in (first_axis, second_axis))
    return float(a[: len(lows)] @ (lows[:, None] > tops) @ b[: len(tops)])
