"""Regressions, fitted to the real rows and to the synthetic ones as an analyst would."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.evaluation.result import Coefficient, Compared, Evaluation
from pearlkit.inference import likelihood
from pearlkit.inference.design import Design
from pearlkit.inference.formula import Formula
from pearlkit.table import Table
from pearlkit.table.pooling import Pooled

_Z = 1.96


class Analysis(NamedTuple):
    formula: Formula
    inferred: Mapping[str, Any] | None = None  # What its release says, as `infer` gives it.


def with_analyses(found: Evaluation, pooled: Pooled, analyses: Sequence[Analysis]) -> Evaluation:
    """`pooled` has the real table first and the synthetic one second."""
    compared, limits = [], []
    for each in analyses:
        try:
            if absent := {*each.formula.columns} - {*pooled.table.columns}:
                raise UserError(f"Its table has no values of {listed(sorted(absent))}.")
            compared.append(_compared(pooled, each))
        except UserError as error:
            limits.append(f"The analysis {each.formula.text} was not compared. {error}")
    faults = [
        f"In {each.formula}, it turns the sign of {listed(turned)}."
        for each in compared
        if (turned := [term.name for term in each.terms if term.is_turned])
    ]
    return dataclasses.replace(
        found, analyses=compared, faults=found.faults + faults, limits=found.limits + limits
    )


def _compared(pooled: Pooled, analysis: Analysis) -> Compared:
    real, made = (_by_person(pooled.table.take(pooled.sources == i)) for i in range(2))
    design, inferred = Design.of(analysis.formula, real), analysis.inferred
    # With other levels or knots, a term of one name would mean two things.
    said = inferred["terms"] if inferred and inferred["remarks"] == design.remarks else []
    intervals = {term["name"]: [term["low"], term["high"]] for term in said if term["supported"]}
    figures = zip(design.shown, _ordinary(design, real), _ordinary(design, made), strict=True)
    terms = [Coefficient(name, a, b, intervals.get(name)) for name, a, b in figures]
    return Compared(design.formula.text, design.family, terms)


def _by_person(table: Table) -> Table:
    return table if table.person is None else table.take(np.argsort(table.person, kind="stable"))


def _ordinary(design: Design, table: Table) -> list[list[float]]:
    """Each term's estimate and the ends of its interval, with errors that are robust by person."""
    if not len((rows := design.rows(table)).y):
        raise UserError("No synthetic row has all its values.")
    model = likelihood.fit(design.family, rows)
    prior, scores = np.eye(design.size) / likelihood.PRIOR**2, model.scores(rows)
    inverse = np.linalg.inv(model.information(rows, 1.0) + prior)
    covariance = inverse @ (scores.T @ scores + prior) @ inverse
    margins = _Z * np.sqrt(likelihood.variances(design.unscaling, covariance))
    return (design.unscaled(model.coefficients)[:, None] + np.outer(margins, [0, -1, 1])).tolist()
