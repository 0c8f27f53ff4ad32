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
_COMPRESSION = 0.5
_DECAY = 0.98
_WEIGHT_RANGE = 1e-4, 1e2


class AdaptiveState(NamedTuple):
    """All that `adaptive_penalty` carries from one step to the next.

    Attributes:
        weight: That of the next call, a scalar.
        evidence: Decayed sums over the batches, from which the leak is estimated.
    """

    weight: jax.Array
    evidence: leak.Evidence


class AdaptiveInfo(NamedTuple):
    """Scalars to log, from `adaptive_penalty`.

    Attributes:
        leak: An attacker's AUC on the group that leaks most, estimated from about 50 batches.
        weight: The one in this call's loss.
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
    first = jnp.asarray(checks.positive_scalar("weight", weight), float)
    return AdaptiveState(first, leak.init_evidence(num_attributes, num_groups))


def adaptive_penalty(
    features: ArrayLike,
    groups: Attributes,
    state: AdaptiveState | None,
    max_leak: ArrayLike = 0.55,
    *,
    rate: ArrayLike = 0.05,
) -> tuple[jax.Array, AdaptiveState, AdaptiveInfo]:
    """A loss to add as it is, whose weight rises while an attacker's AUC is above `max_leak`.

    The loss is w · dependence + √w · breadth / 2. The dependence is what `power_penalty` charges
    where the power is 1: MMD² over the kernel's own scale, on each attribute's clearest split. The
    breadth grows with the number of directions that the features fill. It clears away those that
    the task can do without, because a batch cannot show what hides in many dimensions.

    The leak is an estimate on training rows, and no guarantee. The cleared directions become faint
    but not 0, and an attacker who whitens the features can still read them. Before you hand
    features out, keep only their main components, and audit those on other rows.

    Args:
        features: (N, d) of any float type, N ≥ 8. The cost grows as N³ + d³.
        groups: One or several attributes, as for `power_penalty`.
        state: From the last call. At first from `init_adaptive_penalty` or, at the cost of one more
            compilation, None.
        max_leak: The AUC to allow, in (0.5, 1), for each group against the rest and for each
            quartile's cut of a continuous attribute. It may be traced.
        rate: Each call adds `rate` × (leak − `max_leak`) to log w, and keeps w in [1e-4, 100].

    Returns:
        The weighted loss, the new state, and figures to log.

    >>> groups = jnp.arange(64) % 3
    >>> features = jax.random.normal(jax.random.key(0), (64, 2)) + 3 * groups[:, None]
    >>> loss, state, info = jax.jit(adaptive_penalty)(features, groups, init_adaptive_penalty())
    >>> bool(info.leak > 0.9), bool(state.weight > info.weight)
    (True, True)
    """
    message = f"max_leak is an AUC, and must be in (0.5, 1), not {max_leak}."
    checks.require(max_leak, lambda auc: (auc > 0.5) & (auc < 1), message)
    checks.require(rate, lambda r: (r >= 0) & (r < jnp.inf), f"rate must be 0 or more, not {rate}.")
    features, columns, rows = penalty_batch(features, groups)
    state = init_adaptive_penalty(len(columns)) if state is None else state
    tracked = leak.can_track(state.evidence, columns)

    white, breadth = _whiten(features, rows)
    squares = squared_distances(white, white)
    grams = jnp.exp(-0.5 * squares / jnp.array(_LENGTHSCALES, squares.dtype)[:, None, None] ** 2)
    gram = jax.lax.stop_gradient(grams).mean(0)
    splits = jnp.stack([attributes.clearest_split(gram, each) for each in columns])
    dependence, usable = jax.vmap(_dependence, (None, 0))(grams, splits)
    loss = state.weight * dependence.sum() + jnp.sqrt(state.weight) * _COMPRESSION * breadth
    loss = usable.any() * loss + jnp.where(tracked, 0.0, jnp.nan)

    evidence = leak.add_batch(state.evidence, gram, columns, rows, _DECAY)
    weight = state.weight * jnp.exp(rate * (leak.worst_auc(evidence) - max_leak))
    loss += jnp.where(jnp.isnan(weight), jnp.nan, 0.0)
    usable = usable.any() & jnp.isfinite(loss)
    after = AdaptiveState(jnp.clip(weight, *_WEIGHT_RANGE), evidence)
    after = jax.tree.map(lambda new, old: jnp.where(usable, new, old), after, state)
    return loss, after, AdaptiveInfo(leak.worst_auc(after.evidence), state.weight, usable)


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


def _dependence(grams: jax.Array, split: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The sum of MMD² / scale over (L, N, N) `grams`, and whether each side has two rows."""
    rows, side = split >= 0, (split == 1).astype(grams.dtype)
    n, size = rows.sum(dtype=grams.dtype), side.sum()
    usable = jnp.minimum(size, n - size) >= 2
    k = jax.vmap(attributes.u_centred, (0, None))(grams, rows)
    pairs = jnp.maximum(size * (size - 1) * (n - size) * (n - size - 1), 1)
    mmd2 = (k * jnp.outer(side, side)).sum((1, 2)) * (n - 1) * (n - 2) / pairs
    scale = jnp.sqrt(jnp.square(k).sum((1, 2)) / jnp.maximum(n * (n - 3), 1) + 1e-8)
    return usable * (mmd2 / scale).sum(), usable
