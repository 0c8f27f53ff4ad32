"""Learning how to model each date, through the curator: by itself, or from a date that it is near.

A check-out lies within days of its arrival. As a day of its own it would need bins of single days
to show that, and as a distance it needs a few.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

import pearl
from pearl.tables import bins
from pearl.tables.searching import RESERVE, may_search, search_share
from pearlkit.synthesis.tables import guesses
from pearlkit.synthesis.tables.dated import Dated, whole_days
from pearlkit.synthesis.tables.guesses import Date
from pearlkit.synthesis.tables.layout import Layout
from pearlkit.synthesis.tables.relations import computed_from, sampled_amounts, with_rules
from pearlkit.synthesis.tables.votes import Poll, votes
from pearlkit.table import Column, Numeric, Schema, Table
from pearlkit.table.amounts import TableAmounts
from pearlkit.table.dates import DAY
from pearlkit.table.formulas import parsed
from pearlkit.table.rules import AtMost, Determined, Formula, Never

_WEEKS, _DAYS = 28, 3  # The least spans, in days, in which a week and a day show.
_SHARPER = 0.7  # In nats: how much less a distance must be spread than its date.
_USUAL, _ALWAYS = 0.35, 0.98  # Shares of the rows in which a formula gives the date.
_BINS, _MOST_MONTHS = 32, 48
_DISTANCES = np.unique(np.rint(2 ** np.arange(0, 33, 1.0)))


class Timing(NamedTuple):
    layout: Layout
    spans: dict[str, bins.Range]  # Where the histograms of the dates' parts start.


class _Spread(NamedTuple):
    edges: np.ndarray
    counts: np.ndarray
    sigma: float

    @property
    def held(self) -> np.ndarray:
        return (self.counts > 3.5 * self.sigma) | (self.counts == self.counts.max())

    @property
    def entropy(self) -> float:
        shares = self.counts[self.held] / self.counts[self.held].sum()
        return float(special.entr(shares).sum() + shares @ np.log(np.diff(self.edges)[self.held]))


def learn_dates(
    curator: pearl.Curator, schema: Schema, rows: float, order: str | None = None
) -> Timing:
    """Each batch is a `Table` with one row of each person.

    A date that is the `order` of histories is placed by its gaps, so it gets no anchor or weekday.
    """
    computed = {rule.column for rule in schema.rules if isinstance(rule, Formula)}
    # Some rules speak of a column's own values, so it must be modelled as it is.
    whole = {n for r in schema.rules if isinstance(r, Determined | Never) for n in r.columns}
    share = search_share(curator, rows)
    found: list[Dated] = []
    anchors: list[Date] = []
    spans: dict[str, bins.Range] = {}
    for date in guesses.dates_of(schema):
        title, is_split = f"date of {', '.join(date.columns)}", len(date.columns) > 1
        is_free = order not in date.columns
        dated = Dated(date.columns, date.low, date.high, is_free and date.high - date.low >= _WEEKS)
        if not (is_split or (share and may_search(curator, f"{title}, spread"))):
            continue
        if is_free and not is_split and share and date.columns[0] not in {*computed, *whole}:
            edges = np.unique(np.rint(np.linspace(date.low, date.high + 1, _BINS + 1)))
            own = _spread(curator, f"{title}, spread", dated.distance, edges, share)
            free = [a for a in anchors if date.columns[0] not in computed_from(schema, a.columns)]
            if near := _near(curator, schema, rows, date, own, free):
                dated, span = near
                inputs = _free_inputs(schema, found, date)
                dated, always = _with_usual(curator, schema, rows, dated, inputs, anchors)
                if always:
                    schema = with_rules(schema, always)
                    continue
                main = dated.parts(schema)["main"]
                spans[main.name] = span._replace(words=len(main.categories))
        if date.columns[0] in computed or (date.columns[0] in whole and not is_split):
            continue
        if is_split or dated.anchor or dated.weekly or (date.has_time and _spans_days(date)):
            found.append(dated)
            is_new = is_split or _counts_seconds(schema[date.columns[0]])
            spans = _part_spans(dated, schema, is_new) | spans
        if not dated.anchor and not dated.parts(schema)["main"].categories:
            anchors.append(date)
    return Timing(Layout(schema, tuple(found)), spans)


def _counts_seconds(column: Column) -> bool:
    """So does a date that is written with a time of midnight."""
    return isinstance(column, Numeric) and column.step < DAY


def _spans_days(date: Date) -> bool:
    return date.high - date.low >= _DAYS


def _spread(
    curator: pearl.Curator,
    name: str,
    measure: Callable[[TableAmounts], np.ndarray],
    edges: np.ndarray,
    share: float,
) -> _Spread:
    def codes(table: Table) -> np.ndarray:
        return bins.locate(edges, measure(TableAmounts(table)))[:, None]  # A blank adds nothing.

    marginal = pearl.Marginal(name, (0,), (tuple(range(len(edges) - 1)),))
    return _Spread(edges, *curator.view(codes).measure(marginal, share)[1:])


def _near(
    curator: pearl.Curator,
    schema: Schema,
    rows: float,
    date: Date,
    own: _Spread,
    anchors: Sequence[Date],
) -> tuple[Dated, bins.Range] | None:
    """The date as its distance from the nearest anchor, if that is spread much less."""
    title, reach = f"date of {date.columns[0]}", np.exp(own.entropy) / 8
    ballots = [functools.partial(_is_near, date, anchor, reach) for anchor in anchors]
    if not (poll := Poll.of(curator, rows, ballots, sampled_amounts)) or curator.left < RESERVE:
        return None
    index = 0
    if len(anchors) > 1:
        index = poll.choose(f"{title}, anchor", range(len(anchors)), [0.0] * len(anchors))
    anchor = anchors[index]
    unit = DAY if date.has_time and anchor.has_time else 1
    low, high = unit * (date.low - anchor.high - 1), unit * (date.high - anchor.low + 1)
    if AtMost((anchor.columns[0], date.columns[0])) in schema.rules:
        low = 0
    if AtMost((date.columns[0], anchor.columns[0])) in schema.rules:
        high = 0
    if low >= high:
        return None
    dated = Dated(date.columns, low, high, anchor=anchor.text, in_seconds=unit > 1)
    edges = np.unique(np.clip([*-_DISTANCES + 1, *_DISTANCES], low, high + 1))
    spread = _spread(curator, f"{title}, distance", dated.distance, edges, 3 * poll.share)
    if spread.entropy - np.log(unit) > own.entropy - _SHARPER:
        return None
    # One faint bin beyond the last full one keeps a tail, but never crosses zero.
    first, last = np.flatnonzero(spread.held)[[0, -1]]
    first -= first > 0 and edges[first] not in (0, 1)
    last += last + 2 < len(edges) and edges[last + 1] not in (0, 1)
    cuts = edges[first : last + 2]
    if (
        unit > 1
        and np.average(abs(edges[1:]) > _DAYS * DAY, weights=spread.held * spread.counts) > 0.5
    ):
        cuts, unit = np.unique([*np.floor(cuts / DAY), np.ceil(cuts[-1] / DAY) + 1]), 1
    low, high = int(cuts[0]), int(cuts[-1]) - 1
    span = bins.Range(low, high, True, atoms=(), cuts=tuple(cuts), tight=True)
    return dataclasses.replace(dated, low=low, high=high, in_seconds=unit > 1), span


def _is_near(date: Date, anchor: Date, reach: float, amounts: TableAmounts) -> np.ndarray:
    near = abs(parsed(date.text)(amounts) - parsed(anchor.text)(amounts)) <= reach
    return votes(near, np.zeros_like(near))


def _free_inputs(schema: Schema, found: Sequence[Dated], date: Date) -> set[str]:
    """The columns that are computed from no date that is itself computed, nor from this one."""
    later = {date.columns[0], *(each.columns[0] for each in found if each.anchor)}
    return {name for name in schema.names if not later & computed_from(schema, [name])}


def _with_usual(
    curator: pearl.Curator,
    schema: Schema,
    rows: float,
    dated: Dated,
    inputs: set[str],
    anchors: Sequence[Date],
) -> tuple[Dated, Formula | None]:
    """With a formula that gives its day in many rows. One that always does is returned apart."""
    name, anchor = dated.columns[0], next(each for each in anchors if each.text == dated.anchor)
    shown = guesses.offsets(schema, anchor, inputs)
    ballots = [functools.partial(_gives, dated, text) for text, _ in shown]
    poll, title = Poll.of(curator, rows, ballots, sampled_amounts), f"date of {name}, formula"
    if not (poll and poll.is_open(title)):
        return dated, None
    index = poll.choose(title, range(len(shown)), [0.02 * (2 - terms) for _, terms in shown])
    agreeing, against, sigma = poll.count(f"{title}, votes", index)
    column, (text, terms) = schema[name], shown[index]
    keeps_time = dated.in_seconds or not (anchor.has_time or "time" in dated.parts(schema))
    always = against < (1 - _ALWAYS) * agreeing + 2 * sigma and agreeing > 15 * sigma
    if always and keeps_time and isinstance(column, Numeric) and name != schema.target:
        return dated, Formula(name, text)
    if terms and not dated.in_seconds and agreeing > _USUAL * (agreeing + against):
        return dataclasses.replace(dated, usual=text), None
    return dated, None


def _gives(dated: Dated, text: str, amounts: TableAmounts) -> np.ndarray:
    own, computed = dated.date(amounts), parsed(text)(amounts)
    if dated.in_seconds:
        agrees = abs(own - computed) < 0.6 / DAY
    else:
        agrees = whole_days(own) == whole_days(computed)
    return votes(agrees, ~agrees & ~np.isnan(own))


def _part_spans(dated: Dated, schema: Schema, is_new: bool) -> dict[str, bins.Range]:
    """A column of days keeps the span that was learned. A new one is cut at natural places."""
    found = {}
    for role, part in dated.parts(schema).items():
        if not isinstance(part, Numeric) or (role == "main" and (dated.anchor or not is_new)):
            continue
        if role == "time":
            cuts = np.arange(0, DAY, 3600) / part.step
        else:
            days = np.array([part.min, part.max]).astype("M8[D]")
            months = np.arange(days[0], days[1], dtype="M8[M]")
            months = months[:: len(months) // _MOST_MONTHS + 1]
            cuts = months.astype("M8[D]").astype(float)
        span = bins.Range(part.min, part.max, True, len(part.categories), (), tuple(cuts))
        found[part.name] = span._replace(multiple=part.multiple, tight=True)
    return found
