"""A penalty whose weight adapts, until the features leak no more than is allowed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pkernel import attributes, checks, leak
from pkernel.attributes import Attributes
from pkernel.kernels import squared_distances
from pkernel.penalty import normalise, penalty_batch

_LENGTHSCALES = (0.03, 0.1, 0.3, 1.0)  # The narrow ones see the clumps that trees exploit.
_FAINT = 0.1  # The variance, among standardised columns, below which whitening fades out.
_WEIGHT_RANGE = 1e-4, 1e2


class AdaptiveState(NamedTuple):
    """All that `adaptive_penalty` carries from one step to the next.

    Attributes:
        weights: (num_attributes, num_groups) For each group against the rest, or each cut.
        evidence: Decayed sums over the batches, from which the leak is estimated.
    """

    weights: jax.Array
    evidence: leak.Evidence


class AdaptiveInfo(NamedTuple):
    """Scalars to log, from `adaptive_penalty`.

    Attributes:
        leak: An attacker's AUC on the group that leaks most, estimated from about 50 batches.
        weight: The largest in this call's loss.
        usable: Whether some attribute had two rows on each side of a split, and the loss is finite.
            If not, the state stays as it was.
    """

    leak: jax.Array
    weight: jax.Array
    usable: jax.Array


def init_adaptive_penalty(
    num_attributes: int = 1, *, num_groups: int = 32, weight: float = 0.3
) -> AdaptiveState:
    """The state that `adaptive_penalty` starts from.

    Args:
        num_attributes: How many attributes its `groups` will hold.
        num_groups: A bound that every integer code is below. It need not be tight.
        weight: The first weight. The default suits a loss of the size of a cross-entropy.
    """
    if min(num_attributes, num_groups - 1) < 1:
        raise ValueError("num_attributes must be at least 1, and num_groups at least 2.")
    evidence = leak.init_evidence(num_attributes, num_groups)
    first = checks.positive_scalar("weight", weight)
    return AdaptiveState(jnp.full_like(evidence.signal, first), evidence)


def adaptive_penalty(
    features: ArrayLike,
    groups: Attributes,
    state: AdaptiveState | None,
    max_leak: ArrayLike = 0.55,
    *,
    rate: ArrayLike = 0.003,
) -> tuple[jax.Array, AdaptiveState, AdaptiveInfo]:
    """A loss to add as it is, whose weight rises while an attacker's AUC is above `max_leak`.

    Each group against the rest has a weight w of its own, and so has each quartile's cut of a
    continuous attribute. The loss is Σ w · 2pq · MMD² / scale + √(max w) · breadth, where p and q
    are the two sides' shares. MMD² / scale is what `power_penalty` charges where the power is 1.
    The breadth grows with the number of directions that the features fill. It clears away those
    that the task can do without, because a batch cannot show what hides in many dimensions.

    The leak is an estimate on training rows, and no guarantee. The cleared directions become faint
    but not 0, and an attacker who whitens the features can still read them. Before you hand
    features out, keep only their main components, and audit those on other rows.

    Args:
        features: (N, d) of any float type, N ≥ 8. The cost grows as N³ + d³.
        groups: One or several attributes, as for `power_penalty`.
        state: From the last call. At first from `init_adaptive_penalty` or, at the cost of one more
            compilation, None.
        max_leak: The AUC to allow, in (0.5, 1). It may be traced.
        rate: A call moves each log w by up to 3 × `rate`, and keeps w in [1e-4, 100]. The default
            suits a few thousand steps: raise it for fewer.

    Returns:
        The weighted loss, the new state, and figures to log.

    >>> groups = jnp.arange(64) % 3
    >>> features = jax.random.normal(jax.random.key(0), (64, 2)) + 3 * groups[:, None]
    >>> loss, state, info = jax.jit(adaptive_penalty)(features, groups, init_adaptive_penalty())
    >>> bool(info.leak > 0.9), bool(state.weights[0, 0] > info.weight)
    (True, True)
    """
    message = f"max_leak is an AUC, and must be in (0.5, 1), not {max_leak}."
    checks.require(max_leak, lambda auc: (auc > 0.5) & (auc < 1), message)
    checks.require(rate, lambda r: (r >= 0) & (r < jnp.inf), f"rate must be 0 or more, not {rate}.")
    features, columns, rows = penalty_batch(features, groups)
    state = init_adaptive_penalty(len(columns)) if state is None else state
    tracked = leak.can_track(state.evidence, columns)
    columns = [jnp.asarray(each) for each in columns]

    white, breadth = _whiten(features, rows)
    squares = squared_distances(white, white)
    grams = jnp.exp(-0.5 * squares / jnp.array(_LENGTHSCALES, squares.dtype)[:, None, None] ** 2)
    masks = jnp.stack([leak.sides(each, state.weights.shape[1]) for each in columns])
    known = jnp.stack([attributes.known(each) for each in columns])
    dependence, present = jax.vmap(_dependence, (None, 0, 0))(grams, masks, known)
    weight = jnp.max(state.weights, where=present, initial=0)
    loss = jnp.vdot(state.weights, dependence) + jnp.sqrt(weight) * breadth

    points, gram = jax.lax.stop_gradient((white, grams.mean(0)))
    evidence = leak.add_batch(state.evidence, points, gram, masks, known)
    weights = state.weights * jnp.exp(present * rate * leak.excess(evidence, max_leak))
    valid = tracked & jnp.greater(max_leak, 0.5) & ~jnp.isnan(weights).any()
    loss += jnp.where(valid, 0.0, jnp.nan)  # A traced mistake cannot raise.
    usable = present.any() & jnp.isfinite(loss)
    after = AdaptiveState(jnp.clip(weights, *_WEIGHT_RANGE), evidence)
    after = jax.tree.map(lambda new, old: jnp.where(usable, new, old), after, state)
    return loss, after, AdaptiveInfo(leak.worst_auc(after.evidence), weight, usable)


def _whiten(features: jax.Array, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The features with their fainter directions enlarged, and their breadth.

    The breadth is √k − 1 for k equal directions. As a nuclear norm, it keeps its pull on the faint.
    """
    features = normalise(features, rows)
    features *= jax.lax.rsqrt(jnp.square(features).sum(0) + 1e-10)
    correlation = jnp.matmul(features.T, features, precision="highest")
    eye = jnp.eye(len(correlation), dtype=features.dtype)
    factor = jnp.linalg.cholesky(correlation + _FAINT * eye)
    white = jax.scipy.linalg.solve_triangular(factor, features.T, lower=True).T
    shares = jnp.linalg.eigvalsh(correlation / jnp.maximum(jnp.trace(correlation), 1))
    roots = jnp.sqrt(jnp.maximum(shares, 0) + 1e-6) - 1e-3
    return normalise(white, rows), jnp.maximum(roots.sum() - 1, 0)


def _dependence(grams: jax.Array, masks: jax.Array, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """For each of the (N, G) splits: 2pq · MMD² / scale, and whether each side has two rows.

    It is summed over the (L, N, N) `grams`. The shares p and q give each split the same noise.
    """
    masks = masks.astype(grams.dtype)
    n, size = rows.sum(dtype=grams.dtype), masks.sum(0)
    present = jnp.minimum(size, n - size) >= 2
    k = jax.vmap(attributes.u_centred, (0, None))(grams, rows)
    scale = jnp.sqrt(jnp.square(k).sum((1, 2)) / jnp.maximum(n * (n - 3), 1) + 1e-8)
    k = (k / scale[:, None, None]).sum(0)
    forms = (masks * jnp.matmul(k, masks, precision="highest")).sum(0)
    return present * 2 * forms / jnp.maximum((size - 1) * (n - size - 1), 1), present
