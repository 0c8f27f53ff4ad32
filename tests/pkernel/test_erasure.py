import jax
import numpy as np
import pytest

from pkernel import erasure

KEYS = jax.random.split(jax.random.key(1), 3000)


def rows(seed):
    """Three groups differ in a mean, in a spread and in a correlation. The last column is free."""
    rng = np.random.default_rng(seed)
    group, x = rng.integers(0, 3, 3000), rng.normal(size=(3000, 4))
    x[:, 0] += 2 * (group == 0)
    x[:, 1] *= 1 + (group == 1)
    x[:, 2] += x[:, 0] * (group == 2)
    return np.float32(x), np.eye(3, dtype=np.float32)[group]


@pytest.fixture(scope="module")
def flow():
    return erasure.fit(jax.random.key(0), *rows(0), noise=0.1, rounds=12, steps=40)


def test_fresh_groups_come_out_alike_and_the_rest_is_kept(flow):
    x, groups = rows(1)
    z = np.asarray(erasure.apply(KEYS, flow, x, groups))

    def gaps(points):
        parts = [points[member == 1] for member in groups.T]
        means, covariances = [p.mean(0) for p in parts], [np.cov(p.T) for p in parts]
        return np.ptp(means, axis=0).max(), np.ptp(covariances, axis=0).max()

    assert min(gaps(x)) > 1.8
    assert gaps(z)[0] < 0.35
    assert gaps(z)[1] < 0.7
    assert np.corrcoef(x[:, 3], z[:, 3])[0, 1] > 0.95


def test_a_rows_features_follow_from_it_and_its_key(flow):
    x, groups = rows(1)
    z = erasure.apply(KEYS, flow, x, groups)
    np.testing.assert_allclose(
        erasure.apply(KEYS[5:9], flow, x[5:9], groups[5:9]), z[5:9], atol=1e-3
    )
    assert abs(erasure.apply(KEYS[:4], flow, x[5:9], groups[5:9]) - z[5:9]).mean() > 0.05


def test_no_rounds_leave_the_linear_part_and_a_gradient(flow):
    x, groups = rows(1)
    linear = flow.shortened(0)._replace(noise=0 * flow.noise, blur=0 * flow.blur)
    z = erasure.apply(KEYS, linear, x, groups)
    assert abs(z[groups[:, 0] == 1, 0].mean() - z[groups[:, 0] == 0, 0].mean()) < 0.15
    slope = jax.grad(lambda x: erasure.apply(KEYS, linear, x, groups).sum())(x)
    np.testing.assert_allclose(slope, 1)


def test_bad_input_is_named(flow):
    x, groups = rows(1)
    with pytest.raises(ValueError, match="4 and 3 columns"):
        erasure.apply(KEYS, flow, x[:, :2], groups)
    with pytest.raises(AssertionError, match="expected must have n rows"):
        erasure.fit(KEYS[0], x, groups[:5])
    with pytest.raises(ValueError, match="points"):
        erasure.fit(KEYS[0], x * np.nan, groups)
    with pytest.raises(ValueError, match="noise"):
        erasure.fit(KEYS[0], x, groups, noise=-1)
