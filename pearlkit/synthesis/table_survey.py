"""Spending a budget on a table's histograms and marginals."""

import jax

import pearl
from pearl.tables.bins import Range
from pearl.tables.histograms import Column, count_rows, measure_columns, needs_threshold
from pearl.tables.survey import Plan, TableSurvey, measure_jointly
from pearlkit.schema import Categorical, Schema
from pearlkit.terminal import note, track


def forms(schema: Schema) -> dict[str, Column]:
    """The schema as `pearl.tables` takes it."""
    return {
        c.name: len(c.levels)
        if isinstance(c, Categorical)
        else Range(float(c.min), float(c.max), c.integer, c.nullable)
        for c in schema.columns
    }


def has_thresholds(schema: Schema) -> bool:
    return any(map(needs_threshold, forms(schema).values()))


def survey_table(
    key: jax.Array,
    curator: pearl.Curator,
    schema: Schema,
    target: str | None,
    count: pearl.Measurement,
    delta: float,
    plan: Plan,
) -> tuple[TableSurvey, float]:
    """Spend all that is left, and `delta`. Also returns a better estimate of `count`'s rows."""
    rows, width = count.total.item(), len(schema.columns)
    signal = rows / curator.sigma(curator.left)
    if signal < 50 * width**0.5:
        note("Warning: with so few rows for this budget, the result will be mostly noise.")
    rounds = plan.rounds(width, signal)
    share = curator.left * (plan.columns_share if rounds else 1)
    columns = list(
        track(
            measure_columns(curator, forms(schema), rows, share, delta), "Measuring columns", width
        )
    )
    rows = max(count_rows([count, *TableSurvey(columns, []).measurements]), 1.0)
    named, index = dict(zip(schema.names, columns, strict=True)), None
    if target is not None:
        index = schema.names.index(target)
    joint = measure_jointly(key, curator, named, rows, rounds, plan, index)
    survey = TableSurvey(columns, list(track(joint, "Measuring relations", rounds)))
    return survey, max(count_rows([count, *survey.measurements]), 1.0)
