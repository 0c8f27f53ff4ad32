"""Finding a formula's mistakes before any budget is spent, on made-up rows."""

from collections.abc import Sequence

import numpy as np

from pearlkit.inference.design import observed
from pearlkit.inference.factors import Factors
from pearlkit.inference.formula import Formula
from pearlkit.table import Categorical, Column, Numeric, Table, Undeclared, Values

_ROWS = 2000


def check(formula: Formula, columns: Sequence[Column]) -> None:
    """An undeclared column is taken to be whatever the formula needs it to be."""
    rng = np.random.default_rng(0)
    table = Table.of(_made_up(column, rng) for column in columns)
    unknown = frozenset(each.name for each in columns if isinstance(each, Undeclared))
    observed(Factors(formula, table, {}, learns=True, unknown=unknown))


def _made_up(column: Column, rng: np.random.Generator) -> Values:
    if isinstance(column, Undeclared):
        column = Numeric(column.name, 0, 1, integer=True)
    if isinstance(column, Categorical):
        return Values.of(column, rng.integers(len(column.categories), size=_ROWS))
    if not isinstance(column, Numeric):
        return Values.of(column, np.full(_ROWS, -1))
    numbers = rng.uniform(column.min, column.max, _ROWS)
    return Values.of(column, numbers=numbers.round() if column.integer else numbers)
