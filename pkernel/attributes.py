"""The sensitive attributes of a batch, and the splits in two by which a penalty judges them."""

from collections.abc import Mapping
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from pkernel import checks
from pkernel.centring import distinct_pairs

Attributes = ArrayLike | Mapping[str, ArrayLike] | tuple[ArrayLike, ...]


def columns(groups: Attributes, rows: int) -> list[Any]:
    """One (rows,) vector for each attribute. Those that came from the host stay there."""
    parts = [checks.array(part) for part in _parts(groups)]
    for part in parts:
        message = f"groups must have one entry for each row: {part.shape} against {rows} rows."
        chex.assert_rank(part, {1, 2}, custom_message=message)
        chex.assert_axis_dimension(part, 0, rows, custom_message=message)
    found = [each for part in parts for each in ([part] if part.ndim == 1 else part.T)]
    if not found:
        raise ValueError("groups holds no attribute.")
    return [_checked(each) for each in found]


def is_continuous(attribute: Any) -> bool:
    return bool(jnp.issubdtype(attribute.dtype, jnp.floating))


def known(attribute: Any) -> Any:
    """The mask of rows that have a value, by NumPy if the attribute is on the host."""
    return attribute == attribute if is_continuous(attribute) else attribute >= 0


def is_valid(attribute: Any) -> jax.Array:
    """False if a traced code is below −1: such a group must not be silently ignored."""
    return jnp.asarray(is_continuous(attribute) or (attribute >= -1).all())


def clearest_split(gram: jax.Array, attribute: jax.Array) -> jax.Array:
    """Codes 0, 1 and −1 for the split of the rows that the (N, N) `gram` tells apart best.

    Each row proposes one: its group against the rest, or the values up to its own against those
    above. The features are independent of the attribute just if no such split differs, and the
    shapes do not depend on how many groups there are.
    """
    rows = known(attribute)
    compare = jnp.less_equal if is_continuous(attribute) else jnp.equal
    sides = compare(attribute[:, None], attribute) & rows[:, None]
    n, size = rows.sum(), sides.sum(0)
    k = u_centred(gram, rows)
    # MMD² in units of its deviation under the null, or a small group would win by its noise.
    clarity = (sides * jnp.matmul(k, sides.astype(k.dtype))).sum(0) / (size * (n - size))
    best = jnp.argmax(jnp.where(jnp.minimum(size, n - size) >= 2, clarity, -jnp.inf))
    side = sides[:, best]
    # The lowest value's side is 0, whichever row proposed the split.
    lowest = jnp.argmin(jnp.where(rows, attribute, jnp.inf))
    return jnp.where(rows, side != side[lowest], -1)


def u_centred(k: jax.Array, rows: jax.Array) -> jax.Array:
    """A symmetric (N, N) matrix among `rows`, less its diagonal, and with rows that sum to 0."""
    pairs = distinct_pairs(rows)
    k = jnp.where(pairs, k - jnp.sum(k, where=pairs) / jnp.maximum(pairs.sum(), 1), 0)
    effects = k.sum(1) / jnp.maximum(rows.sum() - 2, 1)
    return jnp.where(pairs, k - effects[:, None] - effects, 0)


def _parts(groups: Any) -> list[Any]:
    if isinstance(groups, Mapping) or hasattr(groups, "columns"):
        return [groups[name] for name in sorted(groups)]  # The order in which `jit` passes them.
    return list(groups) if isinstance(groups, tuple) and any(map(np.ndim, groups)) else [groups]


def _checked(attribute: Any) -> Any:
    if is_continuous(attribute):
        return attribute
    if attribute.dtype.kind not in "biu":
        raise ValueError(f"groups must hold numbers, not {attribute.dtype}. Number the groups.")
    message = "Integer groups must be codes from 0, or -1. Pass a continuous attribute as floats."
    checks.require(attribute, lambda codes: (codes >= -1) & (codes < 2**31), message)
    return attribute.astype(np.int32)
