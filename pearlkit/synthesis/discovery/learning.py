"""The order of discovery's questions, and its budget."""

import dataclasses
from typing import NamedTuple

import numpy as np

import pearl
from pearl.tables.bins import Range
from pearlkit.errors import UserError
from pearlkit.schema import Column, Schema, Text, Undeclared
from pearlkit.schema.kinds import NUMBERS, Kind, kinds_of
from pearlkit.schema.names import names_a_code
from pearlkit.schema.notation import Conventions, plain_marks
from pearlkit.synthesis.discovery import categories, quantities, spellings
from pearlkit.synthesis.discovery.probe import Probe, plain_counts
from pearlkit.terminal import track

_KINDS_PART = 0.12
_SURE, _CONFIRMED = 5.0, 2.5  # In σ: at a first look, and at a second.
_MOST_EXTRA, _EXTRA_POOL = 3.0, 0.5  # In columns' shares: for one column, and for each on average.
_SEARCHES = 2  # The most thresholded questions about one column.


class Learned(NamedTuple):
    """All of it follows from noised answers."""

    schema: Schema  # With no undeclared column left.
    spans: dict[str, Range]  # Where the histograms of learned numbers start.
    suppressed: dict[str, float]  # By column, the share of people whose value is too rare to name.


def learn(
    curator: pearl.Curator,
    schema: Schema,
    people: float,
    delta: float,
    separator: str,
    conventions: Conventions,
) -> Learned:
    """Describe the undeclared columns. What is not needed of the budget stays with the curator.

    Args:
        curator: Its batches hold one row for each person, as an array for each column.
        people: Their noised number.
    """
    probes = _probes(curator, schema, people, delta / 2)  # The other half is for long lists.
    kinds = {name: _kinds(probe) for name, probe in track(probes.items(), "Learning types")}
    dates = [name for name in probes if _holds_dates(kinds[name])]
    numbers = [name for name in probes if name not in dates and _holds_numbers(name, kinds[name])]
    values = {
        name: categories.common_values(probe)
        for name, probe in probes.items()
        if name not in dates + numbers
    }
    # Two kinds of column repay a closer look: long lists of categories, and thin tails.
    thin = [name for name in numbers if quantities.is_thin(probes[name], kinds[name])]
    lists = [name for name, own in values.items() if 0.02 < own.rest(people) < 0.98]
    extra = _EXTRA_POOL * len(probes) / max(len(lists) + 2 * len(thin), 1)
    marks = {mark for name in numbers for mark in plain_marks(kinds[name])}

    columns: dict[str, Column] = {column.name: column for column in schema.columns}
    spans, suppressed = {}, {}
    for name, probe in track(probes.items(), "Learning values"):
        if name in values:
            found = values[name]
            if name in lists and extra > categories.PART:
                closer = dataclasses.replace(probe, delta=delta / 2 / len(lists))
                rarer = categories.common_values(closer, "rarer values", min(extra, _MOST_EXTRA))
                found = categories.merged(found, rarer)
            columns[name], suppressed[name] = categories.describe(probe, kinds[name], found)
            continue
        style = (
            spellings.date_style(probe, conventions.day_first)
            if name in dates
            else spellings.number_style(probe, kinds[name], marks, separator, conventions.decimal)
        )
        columns[name] = Text(name)
        if style:
            columns[name], spans[name] = quantities.describe(
                probe, kinds[name], style, separator, min(2 * extra, _MOST_EXTRA)
            )
    suppressed = {name: round(share, 3) for name, share in suppressed.items() if share}
    return Learned(_with_columns(schema, tuple(columns.values())), spans, suppressed)


def _probes(
    curator: pearl.Curator, schema: Schema, people: float, delta: float
) -> dict[str, Probe]:
    unknown = {j: c.name for j, c in enumerate(schema.columns) if isinstance(c, Undeclared)}
    # The smaller the table, the more of its budget a value needs to pass a threshold.
    signal = people / curator.sigma(curator.left) / len(schema.columns) ** 0.5
    share = curator.left * float(np.clip(4 * signal**-0.35, 0.1, 0.5)) / len(schema.columns)
    if unknown and people < 6 * curator.sigma(share * categories.PART):
        raise UserError(
            f"With about {people:,.0f} people, this table is too small for this budget: even a "
            "value that all of them hold could not be shown. Declare its columns with --schema, "
            "or use fewer columns, more rows or a larger --epsilon, and a new output folder. Only "
            "the first count was spent."
        )
    return {
        name: Probe(
            curator.view(lambda batch, j=j: batch[j]),  # type: ignore[misc]
            name,
            f"column {j + 1} ({name})",
            people,
            share,
            delta / (_SEARCHES * len(unknown)),
        )
        for j, name in unknown.items()
    }


def _kinds(probe: Probe) -> np.ndarray:
    """Noise fakes a faint kind in one column of 400, so one that sets the type is asked again."""
    first = probe.histogram("kinds", kinds_of, len(Kind), _KINDS_PART)
    kinds, sure = plain_counts(first), plain_counts(first, _SURE)
    if len({(_holds_dates(own), _holds_numbers(probe.name, own)) for own in (kinds, sure)}) == 1:
        return kinds
    again = probe.histogram("kinds again", kinds_of, len(Kind), _KINDS_PART)
    return np.where(again.total > _CONFIRMED * again.sigma, kinds, sure)


def _holds_dates(kinds: np.ndarray) -> bool:
    return bool(kinds[Kind.DATE] > kinds[[*NUMBERS, Kind.CODE, Kind.PROSE]].sum())


def _holds_numbers(name: str, kinds: np.ndarray) -> bool:
    """A few codes such as V57 show that 250.83 beside them is a code too."""
    codes = kinds[[Kind.CODE, Kind.PROSE]].any() or names_a_code(name)
    return bool(kinds[NUMBERS].any() and not codes)


def _with_columns(schema: Schema, columns: tuple[Column, ...]) -> Schema:
    learned = dataclasses.replace(schema, columns=columns, positive=None)
    shown = learned.label is not None and schema.positive in learned.label.levels
    return dataclasses.replace(learned, positive=schema.positive) if shown else learned
