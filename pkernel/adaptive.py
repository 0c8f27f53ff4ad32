"""The power penalty with a weight that adapts, until the features leak what is allowed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from pkernel import attributes, checks, leak
from pkernel.attributes import Attributes
from pkernel.kernels import squared_distances
from pkernel.objectives import NonSaturating
from pkernel.penalty import init_penalty, normalise, penalty_batch, power_penalty
from pkernel.variance import VarianceAverage

_OBJECTIVE = NonSaturating((0.03, 0.1, 0.3, 1.0))
_M = 1024
_FAINT = 0.01  # The variance, among standardised columns, below which a direction is not enlarged.
_COMPRESSION = 0.05
_DECAY = 0.98
_WEIGHTS = 1e-4, 1e2


class AdaptiveState(NamedTuple):
    """All that `adaptive_penalty` carries from one step to the next.

    Attributes:
        weight: What the next call multiplies the penalty by, a scalar.
        variance: The state of `power_penalty`.
        evidence: Decayed sums over the batches, from which the leak is estimated.
    """

    weight: jax.Array
    variance: VarianceAverage
    evidence: leak.Evidence


class AdaptiveInfo(NamedTuple):
    """Scalars to log, from `adaptive_penalty`.

    Attributes:
        leak: An attacker's AUC on the group that leaks most, estimated from the last batches.
        weight: The one in this call's loss.
        usable: As in `PenaltyInfo`. If not, the state stays as it was.
    """

    leak: jax.Array
    weight: jax.Array
    usable: jax.Array


def init_adaptive_penalty(
    num_attributes: int = 1, *, num_groups: int = 32, weight: float = 0.1
) -> AdaptiveState:
    """The state that `adaptive_penalty` starts from.

    Args:
        num_attributes: How many attributes its `groups` will hold.
        num_groups: Every code must be below this.
        weight: The first weight.
    """
    first = jnp.asarray(checks.positive_scalar("weight", weight), float)
    variance = init_penalty(_OBJECTIVE, num_attributes)
    return AdaptiveState(first, variance, leak.init_evidence(num_attributes, num_groups))


def adaptive_penalty(
    key: jax.Array,
    features: ArrayLike,
    groups: Attributes,
    state: AdaptiveState | None,
    max_leak: ArrayLike = 0.55,
    *,
    rate: ArrayLike = 0.1,
) -> tuple[jax.Array, AdaptiveState, AdaptiveInfo]:
    """A loss to add as it is, whose weight rises while an attacker's AUC is above `max_leak`.

    Args:
        key: Draws the permutations.
        features: (N, d) of any float type, N ≥ 8.
        groups: One or several attributes, as for `power_penalty`.
        state: From the last call. At first from `init_adaptive_penalty` or, at the cost of one more
            compilation, None.
        max_leak: The AUC to allow, in (0.5, 1). It may be traced.
        rate: Each call adds `rate` × (leak − `max_leak`) to the weight's logarithm.

    Returns:
        The weighted loss, the new state, and figures to log.
    """
    message = f"max_leak is an AUC, and must be in (0.5, 1), not {max_leak}."
    checks.require(max_leak, lambda auc: (auc > 0.5) & (auc < 1), message)
    features, columns, rows = penalty_batch(features, groups)
    state = init_adaptive_penalty(len(columns)) if state is None else state
    white, breadth = _whiten(features, rows)
    loss, variance, info = power_penalty(
        key, white, tuple(columns), state.variance, _M, objective=_OBJECTIVE
    )
    points = normalise(jax.lax.stop_gradient(white), rows)
    squares = squared_distances(points, points)
    evidence = leak.add_batch(state.evidence, squares, columns, rows, _DECAY)
    auc = leak.worst_auc(evidence)
    weight = jnp.clip(state.weight * jnp.exp(rate * (auc - max_leak)), *_WEIGHTS)
    after = AdaptiveState(weight, variance, evidence)
    after = jax.tree.map(lambda new, old: jnp.where(info.usable, new, old), after, state)
    loss = state.weight * (loss + info.usable * _COMPRESSION * breadth)
    return loss, after, AdaptiveInfo(leak.worst_auc(after.evidence), state.weight, info.usable)


def _whiten(features: jax.Array, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The features with their faint directions enlarged, and how many directions they fill."""
    features = normalise(features, rows)
    features *= jax.lax.rsqrt(jnp.square(features).sum(0) + 1e-10)
    correlation = jnp.matmul(features.T, features, precision="highest")
    factor = jnp.linalg.cholesky(correlation + _FAINT * jnp.eye(len(correlation)))
    white = jax.scipy.linalg.solve_triangular(factor, features.T, lower=True).T
    shares = jnp.maximum(jnp.linalg.eigvalsh(correlation / len(correlation)), 0)
    return white, jnp.sqrt(shares + 1e-6).sum() - 1
