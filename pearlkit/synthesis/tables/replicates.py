"""Replicate tables: the whole release again, with its generator in the place of the population.

This is the parametric bootstrap (Ferrando, Wang and Sheldon 2022). The queries stay as they were.
"""

import dataclasses
from collections.abc import Iterator, Sequence

import jax
import numpy as np

from pearl.marginals import Marginal, count
from pearl.queries import Measurement
from pearl.tables.measurements import Histograms
from pearlkit.inference.declared import Declared
from pearlkit.synthesis.tables.arrays import to_arrays
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.model import TableModel
from pearlkit.table import Table
from pearlkit.table.table import joined

_POPULATION = 100_000


def replicate_models(
    measured: MeasuredTable, model: TableModel, rng: np.random.Generator
) -> Iterator[TableModel]:
    """As many as are taken."""
    population, answers = joined(model.sample(_POPULATION, rng)), measured.answers
    bins = _bins(measured, population)
    while True:
        times = rng.poisson(answers.rows / len(bins), len(bins))
        drawn = bins.repeat(times, axis=0)
        levels = np.column_stack(
            [a.levels[own] for a, own in zip(answers.axes, drawn.T, strict=True)]
        )
        columns = [_redrawn(c, own, rng) for c, own in zip(answers.columns, drawn.T, strict=True)]
        queries = [_regrouped(each.query, answers.columns, columns) for each in answers.joint]
        joint = [
            Measurement(query, rng.normal(exact, each.sigma), each.sigma)
            for query, exact, each in zip(
                queries, count(queries, levels), answers.joint, strict=True
            )
        ]
        again = dataclasses.replace(
            measured,
            answers=answers._replace(columns=columns, joint=joint),
            key=jax.random.key(rng.integers(2**31)),
            analyses=[_measured_again(each, rng) for each in measured.analyses],
        )
        yield again.fitted()


def _bins(measured: MeasuredTable, table: Table) -> np.ndarray:
    arrays = to_arrays(measured.domain.layout.encode(table))
    found = [axis.bins_of(own) for axis, own in zip(measured.answers.axes, arrays, strict=True)]
    return np.column_stack(found).astype(np.int32)


def _redrawn(column: Histograms, bins: np.ndarray, rng: np.random.Generator) -> Histograms:
    """A denoised count errs by the noise or, if it is smaller than that, by about its own size."""
    exact = np.bincount(bins, minlength=len(column.axis.counts)) + 1e-6
    shape = np.square(exact / column.measurements[-1].sigma).clip(1)
    return column._replace(axis=column.axis._replace(counts=rng.gamma(shape, exact / shape)))


def _regrouped(query: Marginal, old: Sequence[Histograms], new: Sequence[Histograms]) -> Marginal:
    """At the same resolutions. Groups follow the counts, so their borders may have moved."""
    groups = (
        new[j].axis.groupings()[old[j].axis.groupings().index(own)]
        for j, own in zip(query.columns, query.groups, strict=True)
    )
    return dataclasses.replace(query, groups=tuple(groups))


def _measured_again(analysis: Declared, rng: np.random.Generator) -> Declared:
    covariance = analysis.error + analysis.sampling
    drawn = rng.multivariate_normal(analysis.coefficients, covariance, check_valid="ignore")
    return dataclasses.replace(analysis, coefficients=drawn)
