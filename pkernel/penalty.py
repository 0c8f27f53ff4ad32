"""A penalty on test power, to add to any model's loss."""

import functools
import operator
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from pkernel import attributes, checks, precision
from pkernel.attributes import Attributes
from pkernel.kernels import squared_distances
from pkernel.objectives import NonSaturating, Objective
from pkernel.power import track_power
from pkernel.variance import VarianceAverage, init_average

_DEFAULT = NonSaturating()


class PenaltyInfo(NamedTuple):
    """Scalars to log, from `power_penalty`.

    Attributes:
        power: Estimated at m, for the attribute and lengthscale that show most. 0 if no rows split.
        mmd2: For that attribute and lengthscale. 0 if no rows split.
        usable: Whether some attribute had two rows on each side of a split, and the loss is finite.
    """

    power: jax.Array
    mmd2: jax.Array
    usable: jax.Array


def init_penalty(objective: Objective = _DEFAULT, num_attributes: int = 1) -> VarianceAverage:
    """The state that `power_penalty` starts from.

    Args:
        objective: The one that `power_penalty` will be given.
        num_attributes: How many attributes its `groups` will hold.
    """
    leading = () if num_attributes == 1 else (num_attributes,)
    return init_average((*leading, len(objective.lengthscales)))


def power_penalty(
    key: jax.Array,
    features: ArrayLike,
    groups: Attributes,
    state: VarianceAverage | None,
    m: ArrayLike = 256,
    *,
    objective: Objective = _DEFAULT,
    decay: ArrayLike = 0.9,
) -> tuple[jax.Array, VarianceAverage, PenaltyInfo]:
    """A loss that falls as a test on m rows of each group loses the power to tell them apart.

    Lengthscales are multiples of the batch's own root-mean-square distance, so shrinking the
    features gains nothing. The groups may have any sizes. Of more than two, the test takes the one
    that differs most from the rest in this batch. It cuts a continuous attribute at the value where
    the two sides differ most. The losses of several attributes are added. An attribute with no
    split that leaves two rows on each side adds no loss and no gradient, and keeps its state.

    A blind kernel is not safe features: a classifier may still find a faint direction in them.

    Args:
        key: Draws the permutations.
        features: (N, d) of any float type, N ≥ 8. The loss is computed in at least float32.
        groups: (N,) booleans or integer codes, with −1 for padding and unknown values. Floats are
            a continuous attribute, with NaN for those. For several attributes, an (N, A) array, or
            a tuple or dictionary of vectors.
        state: From the last call. At first from `init_penalty` or, at the cost of one more
            compilation, None.
        m: The size of the test to defeat: the larger, the stricter. It may be traced.
        objective: Whose `hide` loss to use.
        decay: Of the variance's moving average.

    Returns:
        The loss, the new state, and figures to log.

    >>> groups = jnp.arange(64) % 2
    >>> noise = jax.random.normal(jax.random.key(0), (64, 2))
    >>> penalty = jax.jit(lambda x: power_penalty(jax.random.key(1), x, groups, init_penalty()))
    >>> loss, state, info = penalty(noise + 3 * groups[:, None])
    >>> bool(info.power > 0.99), bool(loss > 10 * penalty(noise)[0])
    (True, True)
    """
    features, columns, rows = penalty_batch(features, groups)
    features = normalise(features, rows)
    squares = squared_distances(features, features)
    state = init_penalty(objective, len(columns)) if state is None else state
    splits = _splits(squares, columns, objective.lengthscales)
    # In turn, since batching the attributes as well as the lengthscales is several times slower.
    estimates, averages, usable = jax.lax.map(
        lambda own: track_power(key, squares, own[0], objective.lengthscales, own[1], m, decay),
        (splits, _for_each(state, len(columns))),
    )
    loss = jnp.sum(usable * jax.vmap(objective.hide)(estimates))
    loss += jnp.where(jnp.array([*map(attributes.is_valid, columns)]).all(), 0.0, jnp.nan)
    power, mmd2 = ((usable[:, None] * each).ravel() for each in (estimates.power, estimates.mmd2))
    info = PenaltyInfo(power.max(), mmd2[power.argmax()], usable.any() & jnp.isfinite(loss))
    return loss, averages if len(columns) > 1 else jax.tree.map(lambda a: a[0], averages), info


def penalty_batch(
    features: ArrayLike, groups: Attributes
) -> tuple[jax.Array, list[Any], jax.Array]:
    """The checked features, a vector for each attribute, and the mask of rows that have any."""
    given = checks.array(features)
    chex.assert_rank(given, 2, custom_message="features must have shape (N, d).")
    columns = attributes.columns(groups, len(given))
    _require_rows(len(given))
    rows = functools.reduce(operator.or_, map(attributes.known, columns))
    features = checks.finite_floats("features", _centred(given, rows))
    return features, columns, jnp.asarray(rows)


def batch_groups(name: str, groups: ArrayLike, batch: jax.Array) -> jax.Array:
    """One code for each row of a training batch, as integers."""
    checks.require(
        groups,
        lambda g: np.isin(g, (-1, 0, 1)),
        f"{name} must hold only 0, 1 and -1. For more values, penalise each against the rest.",
    )
    groups = jnp.asarray(groups)
    message = f"{name} must have one entry for each row: {groups.shape} against {batch.shape}."
    chex.assert_shape(groups, batch.shape[:1], custom_message=message)
    _require_rows(len(groups))
    return jnp.where(groups == jnp.round(groups * 1.0), groups.astype(jnp.int32), 2)


def nan_if_unknown(groups: jax.Array) -> jax.Array:
    """0, or NaN if a traced code is out of range: a third group must not be silently ignored."""
    return jnp.where(jnp.all(jnp.abs(groups) <= 1), 0.0, jnp.nan)


def _require_rows(count: int) -> None:
    if count < 8:
        raise ValueError(f"Too few samples: a batch needs 8 rows, not {count}. Pad with -1.")


def _splits(squares: jax.Array, columns: list[Any], lengthscales: tuple[float, ...]) -> jax.Array:
    """(A, N) codes: each attribute's clearest split, as all the lengthscales see it together."""
    squares = jax.lax.stop_gradient(squares)
    gram = jnp.stack([jnp.exp(-0.5 * squares / each**2) for each in lengthscales]).sum(0)
    return jnp.stack([attributes.clearest_split(gram, jnp.asarray(each)) for each in columns])


def _for_each(state: VarianceAverage, count: int) -> VarianceAverage:
    """The state with a leading axis for the attributes. That of one is a start for them all."""
    if state.weight.ndim > 1 and len(state.weight) != count:
        raise ValueError(f"The state is for {len(state.weight)} attributes, not {count}.")
    return jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (count, leaf.shape[-1])), state)


def _centred(features: Any, rows: Any) -> ArrayLike:
    """Less the centre of the rows that are no padding, where those can be told."""
    told = isinstance(features, np.ndarray) and not isinstance(rows, jax.core.Tracer)
    centre = precision.pooled_centre(features[np.asarray(rows)] if told else features)
    return precision.less(features, centre)


def normalise(features: jax.Array, rows: jax.Array) -> jax.Array:
    """`rows` of the features, scaled to a mean squared distance of 1. The others become 0."""
    count = jnp.maximum(rows.sum(), 1)
    features = jnp.where(rows[:, None], features, 0)
    features = jnp.where(rows[:, None], features - features.sum(0) / count, 0)
    # Squares overflow beyond 1e19, which would pass for features that hide everything.
    features /= jnp.maximum(jax.lax.stop_gradient(abs(features).max(initial=0)) * 1e-12, 1)
    return features * jax.lax.rsqrt(2 * jnp.square(features).sum() / count + 1e-20)
