"""Generalised linear models with their canonical links: fits, scores and information."""

import warnings
from typing import NamedTuple

import numpy as np
import scipy

from pearlkit.inference.design import Rows

PRIOR = 2.5  # The usual bound on a scaled coefficient (Gelman et al. 2008).


def times(x: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """x @ matrix. A matrix product would round a private row by where it stands among others."""
    found = np.zeros((matrix.shape[1], len(x)))
    for column, factors in zip(np.ascontiguousarray(x.T), matrix, strict=True):
        found += factors[:, None] * column
    return found.T


def by_person(vectors: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The sum of each person's rows, which must stand together."""
    starts = np.flatnonzero(np.diff(person, prepend=-1))
    return vectors if len(starts) == len(person) else np.add.reduceat(vectors, starts)


class Model(NamedTuple):
    family: str
    coefficients: np.ndarray

    def moments(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean, and its slope in the linear predictor."""
        predictor = times(rows.x, self.coefficients[:, None])[:, 0] + rows.offset
        if self.family == "linear":
            return predictor, np.ones(len(predictor))
        if self.family == "logit":
            mean = scipy.special.expit(predictor)
            return mean, mean * (1 - mean)
        mean = scipy.special.exp2(predictor.clip(max=30) / np.log(2))
        return mean, mean

    def scores(self, rows: Rows) -> np.ndarray:
        """(people, p) Each one's gradient of the log likelihood. They sum to 0 at the best fit."""
        return by_person(rows.x * (rows.y - self.moments(rows)[0])[:, None], rows.person)

    def information(self, rows: Rows, weights: np.ndarray | float) -> np.ndarray:
        """(p, p) How fast that sum falls as the coefficients rise."""
        return (rows.x.T * (weights * self.moments(rows)[1])) @ rows.x


def fit(family: str, rows: Rows) -> Model:
    """By statsmodels, with two imagined rows for each coefficient that keep it finite."""
    from statsmodels.genmod import families  # Slow to import.
    from statsmodels.genmod.generalized_linear_model import GLM

    kinds = {"linear": families.Gaussian, "logit": families.Binomial}
    kind, size = kinds.get(family, families.Poisson)(), rows.x.shape[1]
    imagined = np.vstack([np.eye(size), -np.eye(size)]) / 8
    mean, slope = Model(family, np.zeros(size)).moments(Rows(imagined, *np.zeros((3, 2 * size))))
    model = GLM(
        np.append(rows.y, mean),
        np.vstack([rows.x, imagined]),
        kind,
        offset=np.append(rows.offset, 0 * mean),
        var_weights=np.append(np.ones(len(rows.y)), 32 / slope / PRIOR**2),
    )
    with warnings.catch_warnings(action="ignore"):
        return Model(family, model.fit(tol=1e-3).params)


def inverse_root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors / np.sqrt(values.clip(1e-12 * values.max()))) @ vectors.T


def at_least(matrix: np.ndarray, floor: float) -> np.ndarray:
    """The nearest symmetric matrix with no eigenvalue below the floor."""
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    return (vectors * values.clip(floor)) @ vectors.T


def is_estimable(unscaling: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Whether the data say far more of each term than the prior does."""
    return variances(unscaling, covariance) < 0.4 * PRIOR**2 * np.square(unscaling).sum(1)


def variances(unscaling: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    return np.einsum("kp,pq,kq->k", unscaling, covariance, unscaling)
