"""The ellipsoid to which people's scores are clipped, chosen on synthetic rows.

A small one needs little noise but biases the estimate. The best has the shape that makes the
coefficients' intervals shortest, which for a rare category is far from that of the scores' spread.
"""

import jax
import jax.numpy as jnp
import numpy as np
import optax

from pearlkit.inference.likelihood import inverse_root

_ROOM = 1.15  # Real tails are often longer than synthetic ones.
DOUBT = 0.5  # Of all that clipping takes from a coefficient's terms, the part that may not cancel.
_KEPT, _STEPS = 3072, 150


def best_map(
    scores: np.ndarray, weights: np.ndarray, influence: np.ndarray, sigma: float
) -> np.ndarray:
    """The (p, p) matrix that takes the ellipsoid to the unit ball, as `scores @ matrix`.

    Args:
        scores: (n, p) Of synthetic people.
        weights: (n,) The real people that each stands for.
        influence: (p, k) From a sum of scores to the change in the coefficients that matter.
        sigma: The noise on a sum of unit vectors.
    """
    second = (scores.T * weights) @ scores / weights.sum()
    start = inverse_root(second + 1e-9 * np.trace(second) * np.eye(len(second)))
    squares = np.square(scores @ start).sum(1)
    # Only the outer people can be clipped. A systematic sample, in proportion to how far out.
    chances = np.minimum(_KEPT * (weights * squares**1.5) / (weights * squares**1.5).sum(), 1)
    for _ in range(5):
        chances = np.minimum(chances * _KEPT / chances.sum(), 1)
    kept = np.flatnonzero(np.diff(np.floor(np.cumsum(np.append(0.5, chances)))))[:_KEPT]
    start /= np.sqrt(np.quantile(squares, 0.98))
    spreads = np.sqrt(weights @ np.square(scores @ influence))
    is_informed = spreads > 1e-6 * spreads.max()  # No row may bear on some coefficient.
    influence = np.divide(influence, spreads, out=0 * influence, where=is_informed)
    padding = (0, _KEPT - len(kept))
    found = _descend(
        np.pad(scores[kept] @ start, [padding, (0, 0)]),
        np.pad(weights[kept] / chances[kept], padding),
        np.linalg.solve(start, influence),
        sigma,
    )
    return start @ np.asarray(found, float) / _ROOM


def taken(scores: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The share of each one's score that is clipped away."""
    return 1 - 1 / np.linalg.norm(scores @ matrix, axis=1).clip(1)


@jax.jit
def _descend(
    scores: jax.Array, weights: jax.Array, influence: jax.Array, sigma: float
) -> jax.Array:
    """The influence is in standard errors of sampling."""
    sizes = weights[:, None] * abs(scores @ influence)

    def width(matrix: jax.Array) -> jax.Array:
        lost = 1 - jax.lax.rsqrt(jnp.maximum(jnp.square(scores @ matrix).sum(1), 1))
        noise = sigma**2 * jnp.square(jnp.linalg.solve(matrix, influence)).sum(0)
        return jnp.log(jnp.sqrt(1 + noise + jnp.square(2 * DOUBT * lost @ sizes)).mean())

    def step(matrix: jax.Array, size: jax.Array) -> tuple[jax.Array, None]:
        # Relative steps keep the matrix invertible, whatever its scale.
        slope = matrix.T @ jax.grad(width)(matrix)
        slope = (slope + slope.T) / (2 * jnp.linalg.norm(slope) + 1e-12)
        return matrix - size * matrix @ slope, None

    schedule = optax.cosine_decay_schedule(0.25, _STEPS)(jnp.arange(_STEPS))
    return jax.lax.scan(step, jnp.eye(scores.shape[1]), schedule)[0]
