"""Mending synthetic rows that break a schema's rules. It reads no real row."""

import dataclasses

import numpy as np
import pyarrow as pa

from pearlkit.errors import UserError, suggest
from pearlkit.schema.cells import Cells, nearest, read_cells
from pearlkit.schema.columns import Categorical, Column, Numeric
from pearlkit.schema.rows import Rows
from pearlkit.schema.rules import AtMost, Condition, Never, Rule
from pearlkit.schema.schema import Schema

_PASSES = 20


def check_rules(schema: Schema) -> None:
    """Refuse a rule that does not fit the columns that are declared, before anything is spent."""
    for rule in schema.rules:
        columns = [schema[name] for name in rule.columns]
        if isinstance(rule, AtMost):
            if words := [column.name for column in columns if isinstance(column, Categorical)]:
                raise UserError(f'"at_most" needs numbers or dates, and {words[0]!r} has "values".')
            continue
        for column, condition in zip(columns, rule.conditions, strict=True):
            if isinstance(column, Categorical | Numeric) and column.other is None:
                unknown = _read(column, condition.values).unreadable
                for value in np.array(condition.values)[unknown].tolist():
                    hint = suggest(value, column.levels) if isinstance(column, Categorical) else ""
                    raise UserError(
                        f"A rule names {value!r}, which {column.name!r} cannot hold.{hint}"
                    )


def broken(schema: Schema, rule: Rule, rows: Rows) -> np.ndarray:
    """Which rows break the rule."""
    values = dict(zip(schema.names, rows, strict=True))
    if isinstance(rule, Never):
        met = [_meets(schema[each.column], each, values[each.column]) for each in rule.conditions]
        return np.all(met, axis=0)
    low, high = (_amounts(schema[name], values[name]) for name in rule.columns)
    return low > high


def mend(schema: Schema, rows: Rows, rng: np.random.Generator) -> Rows:
    """The rows, changed as little as the rules need. Any that stay broken are left out."""
    rows, size = [values.copy() for values in rows], len(rows[0])
    for _ in range(_PASSES):
        mended = 0
        for rule in schema.rules:
            wrong = np.flatnonzero(broken(schema, rule, rows))
            mended += len(wrong)
            columns = [schema[name] for name in rule.columns]
            own = [rows[schema.names.index(name)] for name in rule.columns]
            if isinstance(rule, Never):
                own[-1][wrong] = own[-1][rng.integers(size, size=len(wrong))]
            elif isinstance(columns[0], Numeric) and isinstance(columns[1], Numeric):
                # Swapping keeps two close values close, as a start and its end are.
                low, high = (_amounts(c, v[wrong]) for c, v in zip(columns, own, strict=True))
                own[0][wrong] = nearest(high / columns[0].step, columns[0])
                own[1][wrong] = nearest(low / columns[1].step, columns[1])
        if not mended:
            return rows
    kept = ~np.any([broken(schema, rule, rows) for rule in schema.rules], axis=0)
    return [values[kept] for values in rows]


def _read(column: Categorical | Numeric, values: tuple[str, ...]) -> Cells:
    strict = dataclasses.replace(column, other=None)
    return read_cells(pa.array(values, pa.large_string()), strict, ",")


def _meets(column: Column, condition: Condition, values: np.ndarray) -> np.ndarray:
    if not isinstance(column, Categorical | Numeric):
        return np.full(len(values), ("" in condition.values) != condition.negated)
    listed = _read(column, condition.values)
    wanted = listed.values[~(listed.unreadable | listed.clipped)]
    among = np.isin(values, wanted) | (np.isnan(values) & np.isnan(wanted).any())
    return among != condition.negated


def _amounts(column: Column, values: np.ndarray) -> np.ndarray:
    """Numbers, with dates in seconds, and NaN for all else."""
    if not isinstance(column, Numeric):
        return np.full(len(values), np.nan)
    return np.where(values <= column.max, values, np.nan) * column.step
