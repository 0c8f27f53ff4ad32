"""PEARL's critic, which moves weight to the frequencies where the generator fits worst."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike


@dataclasses.dataclass(frozen=True, eq=False)
class FrequencyCritic:
    """A diagonal Gaussian ω over frequencies. Its parameters are log(ω's scales / ω₀'s), (d,).

    New frequencies would need a new look at the data. So the critic reweights those that were
    measured, by ω / ω₀, which costs no privacy. Reference: Liew et al. (2022).

    Attributes:
        frequencies: (k, d), from `sample_frequencies`.
        lengthscale: With which they were drawn.
        optimizer: The critic's own.
        period: It takes one step for this many of the generator's.
        query: The name of the `embedding_query` that it weights.

    >>> critic = FrequencyCritic(jnp.array([[0.5], [2.0]]), 1.0, optax.adam(0.01))
    >>> critic.weights(critic.init()).tolist()
    [0.5, 0.5]
    >>> int(critic.weights(jnp.ones(1)).argmax())  # A wider ω favours the high frequency.
    1
    """

    frequencies: jax.Array
    lengthscale: ArrayLike
    optimizer: optax.GradientTransformation
    period: int = 5
    query: str = "embedding"

    def init(self) -> jax.Array:
        return jnp.zeros(self.frequencies.shape[1])

    def weights(self, log_scales: jax.Array) -> jax.Array:
        """(k,) importance weights, normalised to sum to 1."""
        chex.assert_shape(log_scales, self.frequencies.shape[1:])
        squares = jnp.square(self.frequencies * self.lengthscale)
        return jax.nn.softmax(-0.5 * squares @ jnp.expm1(-2 * log_scales))

    def distance(self, log_scales: jax.Array, residual: jax.Array) -> jax.Array:
        """`characteristic_distance`, summed over classes, from the embeddings' (classes, 2k) gap."""
        k = len(self.frequencies)
        chex.assert_shape(residual, (None, 2 * k))
        return k * self.weights(log_scales) @ jnp.square(residual).reshape(-1, k).sum(0)
