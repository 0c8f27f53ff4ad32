"""A running estimate of the AUC that an attacker would reach, from training batches alone.

With r = (p₁ − p₀) / p the contrast of two sides' densities, χ² = E r² measures how far apart they
are. A kernel ridge regression's predictions for left-out rows estimate it in each batch, without
the optimism of a fitted score, so many batches can be averaged. No attacker is carried along, which
would lag behind features that move. For normal scores AUC = Φ(d / √2), with d² = χ² / (1 − pq χ²).
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jax.typing import ArrayLike

from pkernel import attributes, checks

_RIDGE = 3.0
_DECAY = 0.98
_CUTS = (0.25, 0.5, 0.75)


class Evidence(NamedTuple):
    """Decayed sums over batches, each (A, G): one for each split of each attribute."""

    signal: jax.Array  # Its expectation is χ² times the weight.
    weight: jax.Array
    noise: jax.Array  # The signal's variance, if nothing leaks.
    balance: jax.Array  # pq times the weight.


def init_evidence(num_attributes: int, num_groups: int) -> Evidence:
    return Evidence(*jnp.zeros((4, num_attributes, max(num_groups, len(_CUTS)))))


def can_track(evidence: Evidence, columns: list[Any]) -> jax.Array:
    """Whether every code has its place in `evidence`. Concrete codes that lack one are refused."""
    num_attributes, count = evidence.signal.shape
    if num_attributes != len(columns):
        raise ValueError(f"The state is for {num_attributes} attributes, not {len(columns)}.")
    message = f"The state is for codes below {count}. Start it with a larger num_groups."
    fits = jnp.array(True)
    for each in columns:
        if not attributes.is_continuous(each):
            checks.require(each, lambda codes: codes < count, message)
            fits &= attributes.is_valid(each) & (each < count).all()
    return fits


def sides(attribute: jax.Array, count: int) -> jax.Array:
    """(N, count) masks: of each group, or of the values up to each of the batch's quartiles."""
    if not attributes.is_continuous(attribute):
        return attribute[:, None] == jnp.arange(count)
    cuts = jnp.nanquantile(attribute, jnp.array(_CUTS), method="lower")
    return jnp.pad(attribute[:, None] <= cuts, ((0, 0), (0, count - len(_CUTS))))


def add_batch(
    past: Evidence, points: jax.Array, gram: jax.Array, masks: jax.Array, known: jax.Array
) -> Evidence:
    """The evidence after a batch: its centred points, their kernel matrix, `sides` and rows.

    The shapes are (N, d), (N, N), (A, N, G) and (A, N).
    """
    smoother = _smoother(gram, known.any(0))
    # The ridge shrinks every prediction. How much shows in those of the points' own columns.
    kept = jnp.vdot(points, jnp.matmul(smoother, points, precision="highest"))
    gain = jnp.clip(kept / jnp.maximum(jnp.vdot(points, points), 1e-12), 0.25, 1)
    batch = jax.vmap(_evidence, (None, 0, 0))(smoother / gain, masks, known)
    decays = _DECAY, _DECAY, _DECAY**2, _DECAY
    return Evidence(*(d * old + new for d, old, new in zip(decays, past, batch, strict=True)))


def worst_auc(evidence: Evidence) -> jax.Array:
    """Of the split that leaks most, or 0.5 before any has been seen."""
    chi2, _, pq = _estimates(evidence, caution=2)  # The largest of several is too high.
    separation = jnp.maximum(chi2, 0) / jnp.maximum(1 - pq * chi2, 1e-3)
    return norm.cdf(jnp.sqrt(separation.max() / 2))


def excess(evidence: Evidence, auc: ArrayLike) -> jax.Array:
    """(A, G) How far each split's χ² is above what `auc` allows, as a share of that, up to ±3.

    It is linear in the estimate, so noise averages out. The noisier a split, the less it counts.
    """
    chi2, error, pq = _estimates(evidence, caution=1)
    separation = 2 * jnp.square(norm.ppf(auc))
    allowed = separation / (1 + pq * separation)
    return jnp.clip((chi2 - allowed) / (allowed + error), -3, 3)


def _estimates(evidence: Evidence, caution: float) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Each split's χ², its standard error and pq. All are 0 for one that was never seen."""
    weight = jnp.maximum(evidence.weight, 1e-12)
    error = jnp.sqrt(evidence.noise) / weight
    # A rare group must stand out from its extra noise, or it would always seem to leak most.
    least = jnp.min(error, where=evidence.weight > 0, initial=jnp.inf)
    chi2 = evidence.signal / weight - caution * jnp.maximum(error - least, 0)
    return chi2, error, evidence.balance / weight


def _smoother(gram: jax.Array, rows: jax.Array) -> jax.Array:
    """(N, N) Row i holds the weights with which a ridge regression on the others predicts it."""
    eye = jnp.eye(len(rows), dtype=gram.dtype)
    factor = jax.scipy.linalg.cho_factor(jnp.where(rows[:, None] & rows, gram, 0) + _RIDGE * eye)
    inverse = jax.scipy.linalg.cho_solve(factor, eye)
    return eye - inverse / jnp.diag(inverse)[:, None]


def _evidence(smoother: jax.Array, masks: jax.Array, rows: jax.Array) -> Evidence:
    n, size = rows.sum(dtype=smoother.dtype), masks.sum(0, dtype=smoother.dtype)
    # U-centred, so that the signal's mean over shuffles of the attribute is exactly 0.
    k = attributes.u_centred((smoother + smoother.T) / 2, rows)
    pq = size * (n - size) / jnp.maximum(n, 1) ** 2
    pairs = size * (size - 1) * (n - size) * (n - size - 1) / jnp.maximum(n - 1, 1) ** 4  # (pq)².
    signal = (masks * jnp.matmul(k, masks.astype(k.dtype), precision="highest")).sum(0)
    return Evidence(signal, n * pairs, 2 * jnp.square(k).sum() * pairs, n * pairs * pq)
