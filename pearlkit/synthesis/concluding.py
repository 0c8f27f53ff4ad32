"""`pearlkit infer`: a regression's intervals from a release, at no cost in privacy."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from pearl.marginals import Marginal
from pearl.tables.chain import parent_kinds
from pearlkit.errors import UserError
from pearlkit.inference import likelihood, projection
from pearlkit.inference.declared import inference_of
from pearlkit.inference.design import Design
from pearlkit.inference.formula import Formula, parse
from pearlkit.inference.result import Estimates, Inference
from pearlkit.synthesis.linked.joining import homes
from pearlkit.synthesis.linked.measured import MeasuredLinked
from pearlkit.synthesis.linked.model import LinkedModel
from pearlkit.synthesis.public_files import Release
from pearlkit.synthesis.tables.arrays import to_arrays
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.model import TableModel
from pearlkit.table import Table
from pearlkit.table.table import joined

_ROWS = 80_000


def infer(release: Release, text: str, family: str | None = None) -> Inference:
    measured, rng = release.measured, np.random.default_rng(0)
    if not isinstance(measured, MeasuredTable | MeasuredLinked):
        raise UserError("Only a release of tables can answer a regression.")
    names = {name for columns in measured.contents.values() for name in columns}
    formula = parse(text, names, family)
    formula.check_columns(sorted(names))
    for each in measured.analyses:
        if formula.is_like(each.design.formula) and formula.family in (None, each.design.family):
            return inference_of(each.design, each.estimates, declared=True)
    flat = people_table(release)
    if flat and {*formula.columns} <= {*flat[0].domain.schema.names}:
        return _from_counts(formula, *flat, rng)
    # Counts of histories weigh each person down to one, so they do not measure a sum over rows.
    assert isinstance(measured, MeasuredLinked)
    places = homes(measured.roles, list(measured.contents.values()), formula.columns)
    sample, _ = measured.reference(places, rng, release.model)
    design = Design.of(formula, sample)
    values = design.unscaled(likelihood.fit(design.family, design.rows(sample)).coefficients)
    return inference_of(design, Estimates(values, *np.zeros((3, len(values)))), declared=False)


def people_table(release: Release) -> tuple[MeasuredTable, TableModel] | None:
    """The table with one row for each person, if there is one, before anything is hidden in it."""
    match release.measured, release.model:
        case MeasuredTable() as measured, TableModel() as model:
            return measured, dataclasses.replace(model, hiding=None)
        case MeasuredLinked() as linked, LinkedModel(people=people):
            return linked.people, people
    return None


def _from_counts(
    formula: Formula, measured: MeasuredTable, model: TableModel, rng: np.random.Generator
) -> Inference:
    sample = joined(model.sample(_ROWS, rng))
    design, counts = Design.of(formula, sample), _counts(measured, sample, formula.columns)
    found = projection.estimates(design, sample, measured.rows, counts, measured.analyses)
    return inference_of(design, found, declared=False)


def _counts(
    measured: MeasuredTable, sample: Table, names: Sequence[str]
) -> list[projection.Counts]:
    """The histograms and marginals that have one of the modelled columns behind those names."""
    answers, layout = measured.answers, measured.domain.layout
    arrays = to_arrays(layout.encode(sample))
    levels = {j: axis.levels_of(arrays[j]) for j, axis in enumerate(answers.axes)}
    wanted = layout.behind(names)
    for dependency in answers.dependencies:
        wanted |= {dependency.source} if dependency.column in wanted else set()

    def places(marginal: Marginal) -> np.ndarray:
        last = np.array(marginal.groups[-1])[levels[marginal.columns[-1]]]
        return parent_kinds(marginal, levels, len(sample)) * marginal.shape[-1] + last

    found: list[tuple] = [*map(answers.levels, sorted(wanted))]
    found += [each for each in answers.joint if wanted & {*each.query.columns}]
    return [
        projection.Counts(places(marginal), total.ravel(), np.square(sigma))
        for marginal, total, sigma in found
    ]
