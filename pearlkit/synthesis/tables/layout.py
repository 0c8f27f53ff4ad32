"""The columns that the generator models, and the way from a table's own to those and back.

Most are the same. But a column that a formula gives is left out, and a date is taken apart.
"""

import dataclasses
import functools
import graphlib
from collections.abc import Iterable, Sequence

import numpy as np

from pearl.tables.axes import Axis
from pearlkit.synthesis.tables.dated import AS_USUAL, Dated
from pearlkit.table import Categorical, Column, Numeric, Schema, Table, Values
from pearlkit.table.amounts import TableAmounts, named_numbers, values_of
from pearlkit.table.enforcing import broken
from pearlkit.table.formulas import parsed
from pearlkit.table.rules import AtMost, Formula, Never


@dataclasses.dataclass(frozen=True)
class Layout:
    schema: Schema  # With the rules that were learned.
    dates: tuple[Dated, ...] = ()

    @functools.cached_property
    def formulas(self) -> dict[str, Formula]:
        return {rule.column: rule for rule in self.schema.rules if isinstance(rule, Formula)}

    @functools.cached_property
    def plain(self) -> list[str]:
        """The columns that are modelled as they are."""
        dated = {name for each in self.dates for name in each.columns}
        return [name for name in self.schema.names if name not in {*dated, *self.formulas}]

    @functools.cached_property
    def modelled(self) -> Schema:
        """With the rules that can be said of its own columns."""
        columns = [part for name in self.schema.names for part in self._parts(name)]
        days = [
            each.columns[0] for each in self.dates if len(each.columns) == 1 and not each.anchor
        ]
        rules = [
            rule
            for rule in self.schema.rules
            if (isinstance(rule, Never) and {*rule.columns} <= {*self.plain})
            or (isinstance(rule, AtMost) and {*rule.columns} <= {*self.plain, *days})
        ]
        own = [rule for each in self.dates for rule in each.rules(self.schema)]
        return Schema(tuple(columns), rules=(*rules, *own))

    def index(self, name: str) -> int | None:
        """Among the modelled columns, of the one that says most about this column."""
        if name in self.formulas:
            return self.index(parsed(self.formulas[name].text).names[0])
        first = next((each.columns[0] for each in self.dates if name in each.columns), name)
        return self.modelled.names.index(self._parts(first)[0].name)

    def behind(self, names: Iterable[str]) -> set[int]:
        """Among the modelled columns, all those from which these columns are decoded."""
        found: set[int] = set()
        for name in names:
            step = self._givers.get(name)
            parts = self._parts(step.columns[0] if isinstance(step, Dated) else name)
            found |= {self.modelled.names.index(part.name) for part in parts}
            found |= self.behind(_inputs(step) if step else ())
        return found

    def encode(self, table: Table) -> Table:
        """Each row on its own. The table must have no unknown cell."""
        found = [table[name] for name in self.plain]
        found += [values for each in self.dates for values in each.encode(table)]
        found += [_words(table[name]) for name in self.formulas if self._parts(name)]
        by_name = {values.name: values for values in found}
        return Table(self.modelled, {name: by_name[name] for name in self.modelled.names})

    def decode(self, modelled: Table, axes: Sequence[Axis]) -> Table:
        """A cell that comes out as something that its column cannot hold is unknown."""
        schema, by_name = self.schema, dict(zip(self.modelled.names, axes, strict=True))
        known = Table(schema, {name: modelled[name] for name in self.plain})
        for step in self._steps:
            if isinstance(step, Dated):
                known = known.replaced(*step.decode(modelled, known, schema, by_name))
            else:
                known = known.replaced(self._computed(step, modelled, known))
        return Table(schema, {name: known[name] for name in schema.names})

    def valid(self, table: Table) -> np.ndarray:
        """Which decoded rows have no unknown cell and break no rule."""
        rules = (rule for rule in self.schema.rules if isinstance(rule, Never | AtMost))
        wrong = [broken(rule, table) for rule in rules]
        wrong += [table[name].is_unknown for name in self.schema.names if name not in self.plain]
        return ~np.any([np.zeros(len(table), bool), *wrong], axis=0)

    @functools.cached_property
    def _givers(self) -> dict[str, Dated | Formula]:
        return {n: each for each in self.dates for n in each.columns} | self.formulas

    @functools.cached_property
    def _steps(self) -> list[Dated | Formula]:
        """Each comes after those that give its inputs."""
        givers = self._givers
        needs = {
            step: [givers[name] for name in _inputs(step) if name in givers]
            for step in givers.values()
        }
        return list(graphlib.TopologicalSorter(needs).static_order())

    def _parts(self, name: str) -> list[Column]:
        if name in self.plain:
            return [self.schema[name]]
        if name in self.formulas:
            column = _word_column(self.schema[name])
            return [column] if len(column.categories) > 1 else []
        own = (each for each in self.dates if each.columns[0] == name)
        return [part for each in own for part in each.parts(self.schema).values()]

    def _computed(self, formula: Formula, modelled: Table, known: Table) -> Values:
        column = self.schema[formula.column]
        assert isinstance(column, Categorical | Numeric)  # `check_rules` has seen to that.
        values = values_of(parsed(formula.text)(TableAmounts(known)), column)
        if not (parts := self._parts(column.name)):
            return values
        codes = np.array([-1, *_word_codes(column)])[modelled[parts[0].name].codes]
        return values.where(codes < 0, Values.of(column, codes))


def _inputs(step: Dated | Formula) -> set[str]:
    return step.inputs if isinstance(step, Dated) else set(parsed(step.text).names)


def _word_codes(column: Column) -> list[int]:
    """Of the cells that are no amount, such as a blank."""
    if isinstance(column, Categorical):
        return np.flatnonzero(np.isnan(named_numbers(column))).tolist()
    return list(range(len(column.categories)))


def _word_column(column: Column) -> Categorical:
    """All that is modelled of a computed column is whether it has a word in place of its number."""
    words = (column.categories[code] or "(blank)" for code in _word_codes(column))
    return Categorical(f"{column.name} (if not computed)", (AS_USUAL, *words))


def _words(values: Values) -> Values:
    places = np.zeros(len(values.column.categories) + 1, int)
    codes = _word_codes(values.column)
    places[codes] = 1 + np.arange(len(codes))
    return Values.of(_word_column(values.column), places[values.codes])
