"""The MMD permutation test."""

import functools
import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from pkernel import checks
from pkernel.kernels import gaussian_kernel, median_distance
from pkernel.mmd import mmd2_of_forms
from pkernel.permutations import draw_splits

_TILE = 512  # A tile of the Gram matrix this wide stays in a core's cache.
_MEDIAN_POINTS = 200
_TIE_ROUNDINGS = 128  # Equal statistics were seen up to 100 roundings apart, at 4000 + 4000 points.


class TwoSampleResult(NamedTuple):
    statistic: jax.Array  # `mmd2_unbiased` of the two samples.
    p_value: jax.Array
    lengthscale: jax.Array


def permutation_test(
    key: jax.Array,
    x: ArrayLike,
    y: ArrayLike,
    lengthscale: ArrayLike | None = None,
    num_permutations: int = 1000,
) -> TwoSampleResult:
    """Test whether `x` and `y` come from one distribution, with a Gaussian kernel.

    The p-value is (1 + #{permuted MMD² ≥ observed}) / (1 + num_permutations), which is valid at
    every sample size, ties included, if the rows are independent. Reference: Gretton et al. (2012).

    Args:
        key: Draws the permutations.
        x: (n, d) points, n ≥ 2.
        y: (m, d) points, m ≥ 2.
        lengthscale: By default, the median distance within the pooled sample.
        num_permutations: Static under `jax.jit`.

    >>> x, y = jax.random.normal(jax.random.key(0), (2, 100, 3))
    >>> result = permutation_test(jax.random.key(1), x, y + 1, num_permutations=999)
    >>> print(f"{result.p_value:.3f}")
    0.001
    """
    x, y = checks.point_sets(x, y)
    checks.enough_samples(min(len(x), len(y)), 2)
    checks.some_permutations(num_permutations)
    if lengthscale is not None:
        checks.positive_scalar("lengthscale", lengthscale)
    return _test(key, x, y, lengthscale, num_permutations)


@functools.partial(jax.jit, static_argnames="count")
def _test(
    key: jax.Array, x: jax.Array, y: jax.Array, lengthscale: ArrayLike | None, count: int
) -> TwoSampleResult:
    x, y = sorted((x, y), key=len)  # The statistic is symmetric, and wants the smaller first.
    n, n_x = len(x) + len(y), len(x)
    order_key, split_key = jax.random.split(key)
    # Once shuffled, rows say nothing of their labels by their place. So the lengthscale is blind to
    # them, and the observed split rounds as its rivals do: sorted sums round far worse.
    order = jax.random.permutation(order_key, n)
    pooled = jnp.concatenate([x, y])[order]
    if lengthscale is None:
        lengthscale = median_distance(pooled[:_MEDIAN_POINTS])

    # The observed split is column 0, so one function gives it and its rivals.
    splits = draw_splits(split_key, jnp.ones(n, bool), n_x, count)
    members = jnp.column_stack([order < n_x, splits]).astype(pooled.dtype)
    forms, row_sums, magnitude = _quadratic_forms(pooled, members, lengthscale)
    statistics = mmd2_of_forms(forms, row_sums, members, float(n))

    observed = jnp.where(jnp.isfinite(pooled).all(), statistics[0], jnp.nan)
    tolerance = _TIE_ROUNDINGS * jnp.finfo(pooled.dtype).eps * (magnitude + jnp.abs(observed))
    p_value = (1 + jnp.sum(statistics[1:] >= observed - tolerance)) / (1 + count)
    p_value = jnp.where(jnp.isnan(observed), jnp.nan, p_value)
    return TwoSampleResult(observed, p_value, jnp.asarray(lengthscale, pooled.dtype))


def _quadratic_forms(
    points: jax.Array, members: jax.Array, lengthscale: ArrayLike
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """zᵀKz for each column z of `members`, K's row sums, and the mean of |K|.

    K is the Gram matrix less a constant, with a zero diagonal. It is never held: only the tiles
    of its upper triangle are made, one at a time.
    """
    n = len(points)
    num_tiles = math.ceil(n / _TILE)
    size = math.ceil(n / num_tiles)
    padding = ((0, num_tiles * size - n), (0, 0))
    points = jnp.pad(points, padding, mode="edge").reshape(num_tiles, size, -1)
    members = jnp.pad(members, padding).reshape(num_tiles, size, -1)
    index = jnp.arange(num_tiles * size).reshape(num_tiles, size)
    first = gaussian_kernel(points[0], points[0], lengthscale)
    shift = jnp.mean(first, where=~jnp.eye(size, dtype=bool))

    def add_tile(sums: tuple[jax.Array, ...], tile: jax.Array) -> tuple[tuple, None]:
        (forms, row_sums, magnitude), (i, j) = sums, tile
        upper = (index[i][:, None] < index[j]) & (index[j] < n)
        k = jnp.where(upper, gaussian_kernel(points[i], points[j], lengthscale) - shift, 0)
        forms += 2 * (members[i] * jnp.matmul(k, members[j], precision="highest")).sum(0)
        row_sums = row_sums.at[i].add(k.sum(1)).at[j].add(k.sum(0))
        return (forms, row_sums, magnitude + 2 * jnp.abs(k).sum() / float(n * n)), None

    zeros = tuple(jnp.zeros(shape, points.dtype) for shape in (members.shape[-1], index.shape, ()))
    tiles = jnp.column_stack(np.triu_indices(num_tiles))
    (forms, row_sums, magnitude), _ = jax.lax.scan(add_tile, zeros, tiles)
    return forms, row_sums.ravel()[:n], magnitude
