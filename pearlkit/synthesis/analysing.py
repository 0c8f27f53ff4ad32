"""A method for tables, followed by the measurement of the regressions that were declared."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

import pearl
from pearlkit.errors import UserError
from pearlkit.inference.checking import check
from pearlkit.inference.design import Design
from pearlkit.inference.formula import Formula, parse
from pearlkit.inference.measuring import Reference, measure_analysis
from pearlkit.synthesis.linked.joining import homes
from pearlkit.synthesis.linked.measured import MeasuredLinked
from pearlkit.synthesis.linked.method import LinkedMethod
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.measuring import Start
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.table import Schema
from pearlkit.terminal import note, track

_SHARE, _MOST_SHARE = 0.2, 0.5  # Of the budget, for one analysis and for all.
_MOST_ANALYSES = 20


class Analysis(NamedTuple):
    formula: Formula
    places: dict[str, int]  # The table of each of its columns.


@dataclasses.dataclass(frozen=True)
class AnalysedMethod:
    inner: TableMethod | LinkedMethod
    analyses: Sequence[Analysis]

    @property
    def data(self) -> Any:
        return self.inner.data

    @property
    def recipe(self) -> TableRecipe:
        return self.inner.recipe

    def measure(self, curator: pearl.Curator, start: Start) -> MeasuredTable | MeasuredLinked:
        share = min(_SHARE * len(self.analyses) ** 0.5, _MOST_SHARE)
        # A table takes up all the queries of its part when it resumes. Linked ones make their own
        # parts, so theirs has no name, and holds the queries before it too.
        if isinstance(self.inner, TableMethod):
            rest = curator.part("table 1: ", curator.left - share)
        else:
            rest = curator.part("", 1 - share)
        measured, analyses = self.inner.measure(rest, start), []
        rng = np.random.default_rng(jax.random.key_data(start.query_key).tolist())
        for i, (formula, places) in enumerate(track(self.analyses, "Measuring analyses"), 1):
            reference = Reference(*measured.reference(places, rng))
            try:
                design = Design.of(formula, reference.table)
            except UserError as error:  # It follows from synthetic rows, and the rest is paid for.
                note(f"Warning: {formula.text} is left out, and its budget is not spent. {error}")
                continue
            part = curator.part(prefix := f"analysis {i}: ", share / len(self.analyses))
            rows = self.inner.data.analysed(part, places, measured.schemas)
            remember = start.notes.under(prefix).remember
            analyses.append(measure_analysis(rows, design, reference, remember))
        return dataclasses.replace(measured, analyses=analyses)


def checked_analyses(
    texts: Sequence[str],
    schemas: Sequence[Schema],
    public: Sequence[Sequence[str]],
    roles: Sequence[Role],
) -> list[Analysis]:
    """Each once, with every mistake found that shows before the columns are learned.

    Only `public` names decide how a formula is read, and which of several tables it is about.
    """
    if len(texts) > _MOST_ANALYSES:
        raise UserError(f"At most {_MOST_ANALYSES} analyses can share a budget. Declare fewer.")
    found: list[Analysis] = []
    columns = public if len(schemas) > 1 else [schemas[0].names]
    for text in texts:
        formula = parse(text, [name for own in public for name in own])
        formula.check_columns([name for own in columns for name in own])
        places = (
            homes(roles, columns, formula.columns) if roles else dict.fromkeys(formula.columns, 0)
        )
        for key in {role.key for role in roles} & {*formula.columns}:
            raise UserError(f"The formula has {key!r}, which names people or rows. Leave it out.")
        check(formula, [schemas[places[name]][name] for name in formula.columns])
        if not any(formula.is_like(each) and formula.family == each.family for each, _ in found):
            found.append(Analysis(formula, places))
    return found
