"""A table or embeddings without a schema, as PEARL's study of tables takes them.

The data is public, so the columns' values and bounds are read from all its rows, as in the
authors' code.
"""

import dataclasses

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.experiments.records import Records, attribute_of, is_missing
from pearlkit.io.images.image_set import ImageSet
from pearlkit.table import Categorical, Numeric, Table, Values
from pearlkit.terminal import note

_MOST_CLASSES = 100


def described(records: Records, target: str) -> Table:
    """Its rows that have a `target`, with a schema of plain numbers and categories."""
    if isinstance(records.inputs, ImageSet):
        raise UserError(f"{records.name} holds images. Run configs/mnist.py on those.")
    if not target:
        raise UserError(
            f"Name the column to predict with --config.target=NAME. {records.name} has: "
            f"{listed(records.attributes, 60, show=str) or 'none'}."
        )
    labels = attribute_of(records.attributes, target, records.name)
    inputs = {name: own for name, own in _inputs(records).items() if own is not labels}
    if not inputs:
        raise UserError(f"{records.name} has no column to predict {target} from. Add some.")
    known = ~is_missing(labels)
    if not 2 <= (classes := len(np.unique(labels[known]))) <= _MOST_CLASSES:
        raise UserError(
            f"The target {target!r} has {classes:,} values, and needs from 2 to {_MOST_CLASSES}. "
            "Choose another, or store this one in a few bands."
        )
    if not known.all():
        note(f"Left out {np.sum(~known):,} rows that have no {target}.")
    columns = [_column(name, values[known]) for name, values in inputs.items()]
    table = Table.of([*columns, _categories(target, labels[known])])
    return dataclasses.replace(table, schema=dataclasses.replace(table.schema, target=target))


def _inputs(records: Records) -> dict[str, np.ndarray]:
    if not isinstance(records.inputs, Table):
        return {f"x{i}": column for i, column in enumerate(np.asarray(records.inputs, float).T)}
    columns = records.inputs.schema.columns
    used = [column.name for column in columns if isinstance(column, Categorical | Numeric)]
    if unused := [column.name for column in columns if column.name not in used]:
        note(f"Not used, as identifiers or free text: {listed(unused)}.")
    return {name: records.attributes[name] for name in used}


def _column(name: str, values: np.ndarray) -> Values:
    missing = is_missing(values)
    if values.dtype.kind == "U" or len(np.unique(values[~missing])) <= 2:
        return _categories(name, values)
    numbers = np.where(missing, np.nan, values.astype(float))
    low, high = float(np.nanmin(numbers)), float(np.nanmax(numbers))
    whole = bool(np.all(numbers[~missing] % 1 == 0)) and max(-low, high) < 2**53
    column = Numeric(name, low, high, integer=whole, nullable=bool(missing.any()))
    return Values.of(column, missing.astype(int) - 1, numbers)


def _categories(name: str, values: np.ndarray) -> Values:
    missing = is_missing(values)
    levels = np.unique(values[~missing])
    names = tuple(str(level).removesuffix(".0") for level in levels.tolist())
    names = tuple(levels.tolist()) if values.dtype.kind == "U" else names
    codes = np.where(missing, len(levels), np.searchsorted(levels, values))
    return Values.of(Categorical(name, names, nullable=bool(missing.any())), codes)
