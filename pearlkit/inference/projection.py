"""A regression that was not declared, from the counts that were measured.

To first order, a real coefficient is the synthetic one plus the real rows' total influence on it.
That influence is split, by least squares, into a part that is a sum over measured counts and a
rest. The first part's total is known from the noised counts, without the bias of any fit and with
known noise. The rest's is not known. It widens the interval or, if it is most, leaves none.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from pearlkit.inference import likelihood
from pearlkit.inference.declared import Declared
from pearlkit.inference.design import Design
from pearlkit.inference.result import Estimates
from pearlkit.inference.tilting import row_scores
from pearlkit.table import Table

_MOST_UNMEASURED = 0.5
# In the rest, a generator errs by about this × √people times the variance of sampling. It loses
# about this much of a relation's strength within the groups in which that was measured.
_MISFIT, _ATTENUATION = 0.3, 0.5
_STEPS = 40


class Counts(NamedTuple):
    """One marginal."""

    places: np.ndarray  # (n,) Each synthetic row's, in the marginal laid in a line.
    noised: np.ndarray
    variance: np.ndarray | float


def estimates(
    design: Design,
    sample: Table,
    people: float,
    counts: Sequence[Counts],
    known: Sequence[Declared],
) -> Estimates:
    """`known` analyses are measurements too."""
    rows, weight = design.rows(sample), people / len(sample)
    model = likelihood.fit(design.family, rows)
    information = model.information(rows, weight) + np.eye(design.size) / likelihood.PRIOR**2
    to_terms = np.linalg.solve(information, design.unscaling.T)
    influence = row_scores([(design, model)], sample) @ to_terms
    basis, totals, variances = _basis(sample, counts, known)
    misfit = _MISFIT * people**0.5
    parts = _ridge(basis, influence, variances / (misfit * weight))
    change = (totals - weight * basis.sum(0)) @ parts + weight * influence.sum(0)
    values = design.unscaled(model.coefficients) + change

    sampling = weight * np.square(influence).sum(0)
    rest = weight * np.square(influence - basis @ parts).sum(0)
    unmeasured = np.divide(rest, sampling, out=np.ones(len(rest)), where=sampling > 0)
    error = variances @ parts**2 + misfit * rest + np.square(_ATTENUATION * unmeasured * values)
    error += np.square(_ATTENUATION * unmeasured * change)
    is_estimable = likelihood.is_estimable(design.unscaling, np.linalg.inv(information))
    return Estimates(values, error, sampling, is_estimable & (unmeasured <= _MOST_UNMEASURED))


def _basis(
    sample: Table, counts: Sequence[Counts], known: Sequence[Declared]
) -> tuple[scipy.sparse.csr_array, np.ndarray, np.ndarray]:
    """What each row adds to each measured total, those totals, and their independent errors."""
    rows = np.arange(len(sample))
    blocks = [
        scipy.sparse.csr_array((np.ones(len(rows)), (rows, places)), (len(rows), len(noised)))
        for places, noised, _ in counts
    ]
    totals = [each.noised for each in counts]
    variances = [np.broadcast_to(each.variance, len(each.noised)) for each in counts]
    for each in known:
        values, vectors = np.linalg.eigh(each.score_error)
        scores = row_scores([(each.design, each.model)], sample)
        blocks.append(scipy.sparse.csr_array(scores @ vectors))
        totals.append(0 * values)
        variances.append(values.clip(1e-9))
    return scipy.sparse.hstack(blocks, "csr"), np.concatenate(totals), np.concatenate(variances)


def _ridge(basis: scipy.sparse.csr_array, targets: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    """Conjugate gradients, for all the targets at once. Any solution leaves the interval valid."""
    diagonal, transposed = (basis.power(2).sum(0) + penalty)[:, None], basis.T.tocsr()
    residual = transposed @ targets
    found, direction = 0 * residual, residual / diagonal
    size = (residual * direction).sum(0)
    for _ in range(_STEPS):
        image = transposed @ (basis @ direction) + penalty[:, None] * direction
        step = size / ((direction * image).sum(0) + 1e-300)
        found, residual = found + step * direction, residual - step * image
        before, size = size, (residual**2 / diagonal).sum(0)
        direction = residual / diagonal + size / (before + 1e-300) * direction
    return found
