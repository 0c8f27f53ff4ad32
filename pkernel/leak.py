"""A running estimate of the AUC that an attacker would reach, from training batches alone.

With r = (p₁ − p₀) / p the contrast of two sides' densities, χ² = E r² measures how far apart they
are. A kernel ridge regression's predictions for left-out rows estimate it in each batch, without
the optimism of a fitted score, so many batches can be averaged. No attacker is carried along, which
would lag behind features that move. For normal scores AUC = Φ(d / √2), with d² = χ² / (1 − pq χ²).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jax.typing import ArrayLike

from pkernel import attributes

_LENGTHSCALES = (0.03, 0.1, 0.3, 1.0)
_RIDGE = 3.0
_CUTS = (0.25, 0.5, 0.75)


class Evidence(NamedTuple):
    """Decayed sums over batches, each (A, G): one for each split of each attribute."""

    signal: jax.Array  # Its expectation is χ² times the weight.
    weight: jax.Array
    noise: jax.Array  # The signal's variance, if nothing leaks.
    balance: jax.Array  # pq times the weight.


def init_evidence(num_attributes: int, num_groups: int) -> Evidence:
    return Evidence(*jnp.zeros((4, num_attributes, max(num_groups, len(_CUTS)))))


def add_batch(
    past: Evidence, squares: jax.Array, columns: list[jax.Array], rows: jax.Array, decay: ArrayLike
) -> Evidence:
    """`squares` holds the (N, N) squared distances, with a mean of 1 among `rows`."""
    smoother, count = _smoother(squares, rows), past.signal.shape[1]
    each = [_evidence(smoother, _sides(c, count), attributes.known(c)) for c in columns]
    batch = jax.tree.map(lambda *leaves: jnp.stack(leaves), *each)
    decays = Evidence(*map(jnp.asarray, (decay, decay, jnp.square(decay), decay)))
    return jax.tree.map(lambda rate, old, new: rate * old + new, decays, past, batch)


def worst_auc(evidence: Evidence) -> jax.Array:
    """Of the split that leaks most, or 0.5 before any has been seen."""
    weight = jnp.maximum(evidence.weight, 1e-12)
    error = jnp.sqrt(evidence.noise) / weight
    # The largest of many noisy estimates is too high, and a rare group's would always win.
    least = jnp.min(error, where=evidence.weight > 0, initial=jnp.inf)
    chi2 = jnp.maximum(evidence.signal / weight - 2 * jnp.maximum(error - least, 0), 0)
    separation = chi2 / jnp.maximum(1 - chi2 * evidence.balance / weight, 1e-3)
    return norm.cdf(jnp.sqrt(separation.max() / 2))


def _smoother(squares: jax.Array, rows: jax.Array) -> jax.Array:
    """(N, N) Row i holds the weights with which a ridge regression on the others predicts it."""
    gram = jnp.stack([jnp.exp(-0.5 * squares / each**2) for each in _LENGTHSCALES]).mean(0)
    eye = jnp.eye(len(rows), dtype=gram.dtype)
    factor = jax.scipy.linalg.cho_factor(jnp.where(rows[:, None] & rows, gram, 0) + _RIDGE * eye)
    inverse = jax.scipy.linalg.cho_solve(factor, eye)
    return eye - inverse / jnp.diag(inverse)[:, None]


def _sides(attribute: jax.Array, count: int) -> jax.Array:
    """(N, count) masks: of each group, or of the values up to each quartile."""
    if not attributes.is_continuous(attribute):
        return attribute[:, None] == jnp.arange(count)
    cuts = jnp.nanquantile(attribute, jnp.array(_CUTS), method="lower")
    return jnp.pad(attribute[:, None] <= cuts, ((0, 0), (0, count - len(_CUTS))))


def _evidence(smoother: jax.Array, sides: jax.Array, rows: jax.Array) -> Evidence:
    n, size = rows.sum(dtype=smoother.dtype), sides.sum(0, dtype=smoother.dtype)
    # U-centred, so that the signal's mean over shuffles of the attribute is exactly 0.
    k = attributes.u_centred((smoother + smoother.T) / 2, rows)
    pq = size * (n - size) / jnp.maximum(n, 1) ** 2
    pairs = size * (size - 1) * (n - size) * (n - size - 1) / jnp.maximum(n - 1, 1) ** 4  # (pq)².
    signal = (sides * jnp.matmul(k, sides.astype(k.dtype), precision="highest")).sum(0)
    return Evidence(signal, n * pairs, 2 * jnp.square(k).sum() * pairs, n * pairs * pq)
