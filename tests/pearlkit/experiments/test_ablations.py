import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.stats import norm

import pkernel
from pearlkit.experiments.ablations import biased_terms, objective_of


def estimate(mmd2, threshold):
    """With m = 10, V_m = 0.01 after our floor, and a negative estimate before it."""
    margin = mmd2 - threshold / 10
    power = jax.scipy.stats.norm.cdf(margin / 0.1)
    return pkernel.PowerEstimate(power, mmd2, threshold, margin, 0.01, -0.001, scale=1.0)


@pytest.mark.parametrize(
    ("name", "value", "slopes"),
    [
        ("published", norm.cdf(1), (10 * norm.pdf(1), -norm.pdf(1))),
        ("fixed_threshold", norm.cdf(1), (10 * norm.pdf(1), 0)),
        ("constant_floor", 1, (0, 0)),
        ("plain_mmd", 0.2, (1, 0)),
    ],
)
def test_each_ablation_drops_its_own_part(name, value, slopes):
    objective, _ = objective_of(name, 1.0)
    found = jax.value_and_grad(lambda *a: objective.hide(estimate(*a)), (0, 1))(0.2, 1.0)
    np.testing.assert_allclose([found[0], *found[1]], [value, *slopes], atol=1e-5)
    assert objective.keep(estimate(jnp.array(0.2), 1.0)) == pytest.approx(-value)


def test_the_biased_variance_is_too_large_in_small_batches_and_right_in_large_ones():
    def ratio(n, count):
        groups = np.arange(2 * n) % 2

        def both(key):
            x = jax.random.normal(key, (2 * n, 2)) + groups[:, None]
            gram = pkernel.gaussian_kernel(x, x, 1.0)
            return biased_terms(gram, groups).linear, pkernel.variance_terms(gram, groups).linear

        biased, unbiased = jax.jit(jax.vmap(both))(jax.random.split(jax.random.key(0), count))
        return biased.mean() / unbiased.mean()

    assert ratio(8, 2000) > 1.2
    assert ratio(500, 1) == pytest.approx(1, abs=0.03)
