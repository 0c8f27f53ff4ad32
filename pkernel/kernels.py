"""The Gaussian kernel, and the distances that it is made from."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from pkernel import checks


def gaussian_kernel(x: ArrayLike, y: ArrayLike, lengthscale: ArrayLike) -> jax.Array:
    """k(x, y) = exp(−‖x − y‖² / (2 lengthscale²)), for all pairs.

    Args:
        x: (n, d) points.
        y: (m, d) points.
        lengthscale: A positive scalar.

    Returns:
        The (n, m) kernel matrix, in at least float32.

    >>> x = jnp.array([[0.0], [2.0]])
    >>> print(f"{gaussian_kernel(x, x, lengthscale=2.0)[0, 1]:.4f}")
    0.6065
    """
    x, y = checks.point_sets(x, y)
    checks.positive_scalar("lengthscale", lengthscale)
    return jnp.exp(-0.5 * squared_distances(x, y, unit=lengthscale))


def squared_distances(x: jax.Array, y: jax.Array, unit: ArrayLike = 1.0) -> jax.Array:
    """‖xᵢ − yⱼ‖² / unit² as one matrix product: (n, d), (m, d) → (n, m)."""
    # Far from the origin ‖x‖² + ‖y‖² − 2 x·y cancels. A median finds the bulk despite outliers.
    centre = jnp.median(jax.lax.stop_gradient(x[:: max(1, len(x) // 7)]), axis=0)
    x, y = (x - centre) / unit, (y - centre) / unit
    products = jnp.matmul(x, y.T, precision="highest")
    return jnp.maximum((x * x).sum(1)[:, None] + (y * y).sum(1) - 2 * products, 0)


def median_distance(x: ArrayLike) -> jax.Array:
    """The median distance between distinct points of `x`, (n, d); 1 if they all coincide.

    Coincident pairs are left out, or data that is mostly one value would get a lengthscale of 0.
    The cost grows as n² d: pass a few hundred rows.

    >>> float(median_distance(jnp.array([[0.0], [0.0], [0.0], [0.0], [3.0]])))
    3.0
    """
    x, _ = checks.point_sets(x, x)
    checks.enough_samples(len(x), 2)
    # Differences, not a matrix product, so that coincident points are exactly 0 apart.
    squares = jnp.square(x[:, None] - x).sum(-1)[np.triu_indices(len(x), 1)]
    distinct = jnp.count_nonzero(squares)
    median = jnp.sort(squares)[len(squares) - 1 - distinct // 2]
    return jnp.sqrt(jnp.where(distinct > 0, median, 1)) + 0 * x.sum()  # The sum carries a NaN.
