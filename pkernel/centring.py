"""The split of a kernel matrix into row effects and a residual: k(a, b) = f(a) + f(b) + k̃(a, b).

No MMD statistic depends on f. At wide lengthscales f is nearly all of k, so in float32 it must be
taken out before anything is squared. The diagonal goes too: at narrow lengthscales it is all of k.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp


class Within(NamedTuple):
    """The split of one sample's kernel matrix."""

    effects: jax.Array  # (N,) f at each row, less its mean; 0 outside the sample.
    mean_square: jax.Array  # Unbiased for E[k̃²].


class Between(NamedTuple):
    """The split of the kernel matrix between two samples."""

    row_effects: jax.Array
    column_effects: jax.Array
    mean_square: jax.Array


def distinct_pairs(rows: jax.Array) -> jax.Array:
    """The (N, N) mask of pairs i ≠ j among the (N,) mask `rows`."""
    return rows[:, None] & rows & ~jnp.eye(len(rows), dtype=bool)


def less_mean(values: jax.Array, mask: jax.Array) -> jax.Array:
    """`values` less their mean over `mask`, and 0 elsewhere."""
    for _ in range(2):  # The second pass removes the rounding error of the first mean.
        values = jnp.where(mask, values - jnp.mean(values, where=mask), 0)
    return values


def split_within(k: jax.Array, rows: jax.Array) -> Within:
    """U-centring (Székely and Rizzo 2014) of `k` among at least four `rows`."""
    n, pairs = rows.sum(dtype=k.dtype), distinct_pairs(rows)
    k = less_mean(k, pairs)
    effects = k.sum(1) / (n - 2)
    residual = jnp.where(pairs, k - effects[:, None] - effects, 0)
    return Within(effects, jnp.square(residual).sum() / (n * (n - 3)))


def split_between(k: jax.Array, rows: jax.Array, columns: jax.Array) -> Between:
    """Double centring of `k` between at least two `rows` and two `columns`."""
    n_x, n_y, pairs = rows.sum(dtype=k.dtype), columns.sum(dtype=k.dtype), rows[:, None] & columns
    k = less_mean(k, pairs)
    row_effects, column_effects = k.sum(1) / n_y, k.sum(0) / n_x
    residual = jnp.where(pairs, k - row_effects[:, None] - column_effects, 0)
    mean_square = jnp.square(residual).sum() / ((n_x - 1) * (n_y - 1))
    return Between(row_effects, column_effects, mean_square)
