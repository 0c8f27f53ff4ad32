"""Random splits of a pooled sample, and the rejection threshold c_α that they give."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pkernel import checks
from pkernel.mmd import mmd2_of_splits


def draw_splits(key: jax.Array, rows: jax.Array, n_x: ArrayLike, count: int) -> jax.Array:
    """`count` uniform choices of `n_x` among the (N,) mask `rows`, as an (N, count) mask.

    Each row is taken with probability (still needed) / (still left), which is Knuth's selection
    sampling. Shuffling needs a sort, and that costs several times the test's matrix product.
    """

    def take(needed: jax.Array, row: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        eligible, left, draws = row
        taken = eligible & (draws % jnp.maximum(left, 1) < needed)
        return needed - taken, taken

    left = jnp.cumsum(rows[::-1], dtype=jnp.uint32)[::-1]
    draws = jax.random.bits(key, (len(rows), count), jnp.uint32)
    return jax.lax.scan(take, jnp.full(count, n_x, jnp.uint32), (rows, left, draws))[1]


def permutation_threshold(
    key: jax.Array,
    gram: ArrayLike,
    groups: ArrayLike,
    *,
    alpha: ArrayLike = 0.05,
    num_permutations: int = 200,
) -> jax.Array:
    """c_α: the 1 − α quantile of n · MMD² over random splits. It is differentiable in `gram`.

    For groups of two sizes n is their harmonic mean, with which the quantile has the same limit.
    Reference: Sutherland et al. (2017).

    Args:
        key: Draws the splits.
        gram: (N, N) kernel matrix of the pooled batch.
        groups: (N,) codes 0, 1 and −1 (ignored), with at least two rows in each group.
        alpha: The test's level.
        num_permutations: How many splits. All of them take one matrix product.

    >>> from pkernel import gaussian_kernel
    >>> x = jax.random.normal(jax.random.key(0), (64, 3))
    >>> gram, groups = gaussian_kernel(x, x, 1.0), jnp.arange(64) % 2
    >>> bool(permutation_threshold(jax.random.key(1), gram, groups) > 0)
    True
    """
    gram, in_x, in_y = checks.pooled_gram(gram, groups, at_least=2)
    checks.require(alpha, lambda a: (a > 0) & (a < 1), f"alpha must be in (0, 1), not {alpha}.")
    checks.some_permutations(num_permutations)
    splits = draw_splits(key, in_x | in_y, in_x.sum(), num_permutations)
    n = 2 / (1 / in_x.sum(dtype=gram.dtype) + 1 / in_y.sum(dtype=gram.dtype))
    return n * jnp.quantile(mmd2_of_splits(gram, splits, in_x | in_y), 1 - jnp.asarray(alpha))
