"""The deep-kernel paper's objective with one of its parts taken out."""

import dataclasses
from typing import Literal

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm

import pkernel
from pkernel import PowerEstimate
from pkernel.power import TermsEstimator

Name = Literal[
    "non_saturating",
    "published",
    "biased_variance",
    "constant_floor",
    "fixed_threshold",
    "plain_mmd",
]

_FLOOR = 1e-8  # The paper asks for "a small positive λ". This is that of Liu et al. (2020).


@dataclasses.dataclass(frozen=True)
class _Difference:
    """The published loss, with a constant floor or with no gradient through the threshold."""

    name: Name
    lengthscales: tuple[float, ...] = (1.0,)

    def hide(self, sensitive: PowerEstimate) -> jax.Array:
        return self._figure(sensitive).mean()

    def keep(self, target: PowerEstimate) -> jax.Array:
        return -self._figure(target)

    def _figure(self, test: PowerEstimate) -> jax.Array:
        if self.name == "constant_floor":
            return norm.cdf(test.margin / jnp.sqrt(jnp.maximum(test.unfloored_variance, _FLOOR)))
        margin = test.mmd2 - jax.lax.stop_gradient(test.mmd2 - test.margin)
        return norm.cdf(margin / jnp.sqrt(test.variance))


def biased_terms(gram: jax.Array, groups: jax.Array) -> pkernel.VarianceTerms:
    """The estimate of Liu et al. (2020): the witness function's spread, and no second term."""
    in_x, in_y = groups == 0, groups == 1
    witness = gram @ (in_x / in_x.sum() - in_y / in_y.sum())
    spread = jnp.var(witness, where=in_x) + jnp.var(witness, where=in_y)
    return pkernel.VarianceTerms(spread, jnp.zeros_like(spread))


def objective_of(name: Name, sensitive_weight: float) -> tuple[pkernel.Objective, TermsEstimator]:
    match name:
        case "non_saturating":
            return pkernel.NonSaturating(weight=sensitive_weight), pkernel.variance_terms
        case "plain_mmd":
            return pkernel.PlainMMD(), pkernel.variance_terms
        case "published":
            return pkernel.Published(), pkernel.variance_terms
        case "biased_variance":
            return pkernel.Published(), biased_terms
    return _Difference(name), pkernel.variance_terms
