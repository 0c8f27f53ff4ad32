"""MMD² for many splits and kernels at once, as quadratic forms sᵀKs. K is never held."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from pkernel.sharding import sum_over
from pkernel.splits import Splits

Grams = Callable[[jax.Array, jax.Array], Sequence[jax.Array]]  # A matrix for each of J kernels.

_TILE = 512  # A tile of the Gram matrix this wide stays in a core's cache.
_BLOCK = 256
_TIE_ROUNDINGS = 1000


def all_pairs(splits: Splits, grams: Grams) -> tuple[jax.Array, jax.Array]:
    """The (J, size) `mmd2_unbiased`, and how far apart rounding may put two that are equal.

    Only the tiles of K's upper triangle are made, one at a time.
    """
    index = splits.tiles(_TILE)
    points, signs, real = splits.read(index)
    apart = ~jnp.eye(real.shape[1], dtype=bool)
    shifts = [jnp.mean(k, where=apart) for k in grams(points[0], points[0])]  # MMD² ignores them.

    def add_tile(sums: list, tile: jax.Array) -> list:
        i, j = tile
        upper, added = (index[i][:, None] < index[j]) & real[j], []
        for k, shift, (forms, rows, size) in zip(
            grams(points[i], points[j]), shifts, sums, strict=True
        ):
            k = jnp.where(upper, k - shift, 0)
            rows = rows.at[i].add(k.sum(1)).at[j].add(k.sum(0))
            added.append((forms + 2 * _forms(signs[i], k, signs[j]), rows, size + abs(k).sum()))
        return added

    zeros = tuple(jnp.zeros(shape, points.dtype) for shape in (splits.size, real.shape, ()))
    tiles = jnp.column_stack(np.triu_indices(len(points)))
    sums = sum_over(add_tile, [zeros] * len(shifts), tiles)
    forms, rows, size = map(jnp.stack, zip(*sums, strict=True))

    # With K's diagonal at 0, MMD² is linear in sᵀKs and sᵀK1, and has mean 0 over all splits.
    n, n_x, n_y = float(splits.n), float(splits.n_x), float(splits.n_y)
    leaning = jnp.tensordot(rows, signs, 2, precision="highest") * (2 * (n_y - n_x) / n / (n - 2))
    centred = forms + leaning + rows.sum((1, 2))[:, None] * (n_x * n_y / n**2 / (n - 1))
    mmd2 = centred * (1 / (n_x * (n_x - 1)) + 1 / (n_y * (n_y - 1)) + 2 / (n_x * n_y))
    return mmd2, _tolerance(mmd2, size * (2 / n / (n_x * n_y)))


def block_pairs(splits: Splits, grams: Grams) -> tuple[jax.Array, jax.Array]:
    """The same up to a factor, from the pairs within blocks of rows alone, in linear time.

    Reference: Zaremba, Gretton and Blaschko (2013).
    """

    def add_block(sums: jax.Array, places: jax.Array) -> jax.Array:
        points, signs, _ = splits.read(places)
        apart, added = ~jnp.eye(len(places), dtype=bool), []
        for k in grams(points, points):
            k = jnp.where(apart, k - k[0, 1], 0)
            effects = k.sum(1) / (len(k) - 1)
            k = jnp.where(apart, k - effects[:, None] - effects + effects.mean(), 0)
            added.append(jnp.append(_forms(signs, k, signs), abs(k).mean()))
        return sums + jnp.stack(added)

    two = splits.first(2)
    zeros = jnp.zeros((len(jax.eval_shape(grams, two, two)), splits.size + 1), two.dtype)
    sums = sum_over(add_block, zeros, splits.tiles(_BLOCK))
    return sums[:, :-1], _tolerance(sums[:, :-1], sums[:, -1])


def _forms(left: jax.Array, k: jax.Array, right: jax.Array) -> jax.Array:
    return (left * jnp.matmul(k, right, precision="highest")).sum(0)


def _tolerance(statistics: jax.Array, usual: jax.Array) -> jax.Array:
    eps, tiny = jnp.finfo(statistics.dtype).eps, jnp.finfo(statistics.dtype).tiny
    return (_TIE_ROUNDINGS * eps * (usual + abs(statistics).mean(1)) + tiny)[:, None]
