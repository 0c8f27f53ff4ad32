import jax
import numpy as np
import pytest

import pkernel

KEY = jax.random.key(0)
X, K, GROUPS = np.ones((8, 2)), np.eye(8), np.arange(8) % 2
NAN_X, NAN_K = X * [1, np.nan], K * np.nan


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pkernel.gaussian_kernel(X, K, 1.0), r"\(8, 2\) and \(8, 8\)"),
        (lambda: pkernel.gaussian_kernel(X[0], X, 1.0), r"shapes \(n, d\)"),
        (lambda: pkernel.gaussian_kernel(X, X, K[0] + 1), r"a scalar or have shape \(2,\)"),
        (lambda: pkernel.mmd2_unbiased(K, GROUPS, np.ones(3)), "weights must have shape"),
        (lambda: pkernel.mmd2_u(K, K[:5, :5], K[:, :5]), "one shape"),
        (lambda: pkernel.mmd2_variance(K, K, K[:5], 10), "one shape"),
        (lambda: pkernel.estimate_power(KEY, K, GROUPS[:6], 10), "gram and groups"),
        (lambda: pkernel.permutation_test(KEY, X, K), "x and y"),
        (lambda: pkernel.power_penalty(KEY, X, GROUPS[:6], None), "one entry for each row"),
    ],
)
def test_mismatched_shapes(call, message):
    with pytest.raises(AssertionError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pkernel.mmd2_u(*[K[:1, :1]] * 3), "Too few samples"),
        (lambda: pkernel.mmd2_variance(*[K[:3, :3]] * 3, 10), "Too few samples"),
        (lambda: pkernel.variance_terms(K, np.arange(8) < 3), "Too few samples"),
        (lambda: pkernel.permutation_test(KEY, X, X[:1]), "Too few samples"),
        (lambda: pkernel.power_penalty(KEY, X[:4], GROUPS[:4], None), "Too few samples"),
        (lambda: pkernel.gaussian_kernel(X, NAN_X, 1.0), "y holds a NaN"),
        (lambda: pkernel.mmd2_u(K, K, NAN_K), "k_xy holds a NaN"),
        (lambda: pkernel.estimate_power(KEY, NAN_K, GROUPS, 10), "gram holds a NaN"),
        (lambda: pkernel.permutation_test(KEY, NAN_X, X), "x holds a NaN"),
        (lambda: pkernel.power_penalty(KEY, NAN_X, GROUPS, None), "features holds a NaN"),
        (lambda: pkernel.gaussian_kernel(X, X, 0.0), "lengthscale must be positive"),
        (lambda: pkernel.permutation_test(KEY, X, X, np.nan), "lengthscale must be positive"),
        (lambda: pkernel.permutation_test(KEY, X, X, 1.0, 0), "num_permutations"),
        (lambda: pkernel.gaussian_kernel(X, X, np.array([1, 0])), "lengthscale must be positive"),
        (lambda: pkernel.mmd2_unbiased(K, GROUPS, np.arange(8) - 1), "must not be negative"),
        (lambda: pkernel.mmd2_unbiased(K, GROUPS, GROUPS), "at least 2 positive weights"),
        (lambda: pkernel.permutation_test(KEY, {"a": X, "b": X[1:]}, X), "a first axis"),
        (lambda: pkernel.permutation_test(KEY, {"a": X}, {"b": X}), "built alike"),
        (
            lambda: jax.jit(pkernel.two_sample_test)(KEY, X, X, groups=(GROUPS, GROUPS)),
            "Close over",
        ),
        (lambda: pkernel.independence_test(KEY, X, X[1:]), "one row for each pair"),
        (lambda: pkernel.independence_test(KEY, X, NAN_X), "y holds a NaN"),
        (lambda: pkernel.independence_test(KEY, X, X, strata=range(8)), "a stratum of its own"),
        (lambda: pkernel.independence_test(KEY, X, X, strata=NAN_K[0]), "strata holds a NaN"),
        (lambda: pkernel.permutation_test(KEY, tuple(X), tuple(X)), "points or columns"),
        (lambda: pkernel.monitor.init(KEY, X), "Too few samples"),
        (lambda: pkernel.mmd2_variance(K, K, K, 1), "m must be 2 or more"),
        (lambda: pkernel.permutation_threshold(KEY, K, GROUPS, alpha=5), "alpha"),
        (lambda: pkernel.power_penalty(KEY, X, np.arange(8) - 2, None), "codes from 0, or -1"),
    ],
)
def test_bad_values(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("groups", [np.arange(8) % 3, np.arange(8) < 1])
def test_traced_groups_that_would_be_refused_give_nan(groups):
    assert np.isnan(jax.jit(pkernel.mmd2_unbiased)(K, groups))


def test_large_integers_are_not_wrapped():
    stamps = 1_700_000_000_000 + 10**8 * (np.arange(270).reshape(90, 3) % 90)
    assert pkernel.permutation_test(KEY, stamps[:60], stamps * 1.0, None, 199).p_value > 0.5
