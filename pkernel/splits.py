"""The splits of a pooled sample that a permutation test compares: the observed one and its rivals.

A test is exact if the null hypothesis makes these splits exchangeable, and if one function of the
pooled rows scores them all. The rows are shuffled first, so their order says nothing of the
labels: whatever is then chosen from them, such as a lengthscale, costs no validity.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import flax.struct
import jax
import jax.numpy as jnp
import numpy as np

from pkernel import checks
from pkernel.permutations import select

Groups = tuple[Sequence[Any] | np.ndarray, Sequence[Any] | np.ndarray]

_DRAWN_AT_ONCE = 1024  # Rows.


@flax.struct.dataclass
class Blocks:
    """A block is one person's rows in one sample. Every block keeps equally many.

    Only then are blocks exchangeable where one sample has more rows for each person.
    """

    of_row: jax.Array  # (N,) Blocks of x alone, of y alone, and then of people in both: x's, y's.
    places: jax.Array  # (blocks, kept) Where each one's first rows stand, once sorted by block.
    only_x: int = flax.struct.field(pytree_node=False)
    both: int = flax.struct.field(pytree_node=False)


class Splits(NamedTuple):
    # The shuffled rows at some places. They are read when needed, so the data is never copied.
    pooled: Callable[[jax.Array], jax.Array]
    bits: jax.Array  # (N, ⌈size / 8⌉) Packed masks of x's rows. The first is the observed one.
    n_x: int
    size: int

    @property
    def n(self) -> int:
        return len(self.bits)

    @property
    def n_y(self) -> int:
        return self.n - self.n_x

    def first(self, most: int) -> jax.Array:
        return self.pooled(jnp.arange(min(most, self.n)))

    def tiles(self, most: int) -> jax.Array:
        """All the places, in equal tiles. Those from N on are padding."""
        count = -(-self.n // most)
        return jnp.arange(self.n + -self.n % count).reshape(count, -1)

    def read(self, places: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The (…, d) rows, their (…, size) signs, and a mask of those that are no padding.

        A sign is a mask less its mean. Sums that cancel as they go round least.
        """
        real, places = places < self.n, jnp.minimum(places, self.n - 1)
        points = self.pooled(places)
        masks = jnp.unpackbits(self.bits[places], axis=-1, count=self.size).astype(points.dtype)
        return points, jnp.where(real[..., None], masks - self.n_x / self.n, 0), real


def find_blocks(groups: Groups | None, n_x: int, n_y: int) -> Blocks | None:
    """From each row's person, which must be concrete."""
    if groups is None:
        return None
    people = person_codes(groups, n_x, n_y)
    in_x, in_y = (
        np.bincount(own, minlength=people.max() + 1) > 0 for own in np.split(people, [n_x])
    )
    checks.enough_samples(min(in_x.sum(), in_y.sum()), 2, "people")
    in_second = np.arange(len(people)) >= n_x
    sections = 2 * (in_x & in_y)[people] + in_second
    _, of_row, sizes = np.unique(
        sections * len(in_x) + people, return_inverse=True, return_counts=True
    )
    places = (np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.min())
    only_x, both = int((in_x & ~in_y).sum()), int((in_x & in_y).sum())
    return Blocks(jnp.asarray(of_row), jnp.asarray(places), only_x, both)


def person_codes(groups: Groups, n_x: int, n_y: int) -> np.ndarray:
    """(N,) A number for each row's person, the same in both samples."""
    names = [np.asarray(each) for each in groups]
    if [each.shape for each in names] != [(n_x,), (n_y,)]:
        raise ValueError(f"groups must be a pair of vectors, of {n_x} and {n_y} people's names.")
    pooled = np.concatenate(names)
    checks.require(pooled == pooled, np.all, "groups holds a NaN. Name every row's person.")
    return np.unique(pooled, return_inverse=True)[1]


def draw(key: jax.Array, x: jax.Array, y: jax.Array, count: int, blocks: Blocks | None) -> Splits:
    """The observed split, and `count` others that move whole blocks."""
    order_key, split_key, row_key, swap_key = jax.random.split(key, 4)
    n, width = len(x) + len(y), count // 8 + 1
    if blocks is None:
        n_x, rows = len(x), jax.random.permutation(order_key, n)
        bits = _choices(split_key, n, n_x, width)
    else:
        (total, kept), both = blocks.places.shape, blocks.both
        shuffled = jax.random.permutation(row_key, n)
        rows = shuffled[jnp.argsort(blocks.of_row[shuffled])][blocks.places].ravel()
        # A person in both samples stays in both: their two blocks can only swap.
        swaps = jax.random.bits(swap_key, (both, width), jnp.uint8)
        alone = _choices(split_key, total - 2 * both, blocks.only_x, width)
        order = jax.random.permutation(order_key, len(rows))
        n_x, rows = kept * (blocks.only_x + both), rows[order]
        bits = jnp.concatenate([alone, swaps, ~swaps])[order // kept]
    bits = bits.at[:, 0].set(bits[:, 0] & 127 | jnp.uint8(128) * (rows < len(x)))

    def pooled(places: jax.Array) -> jax.Array:
        own = rows[places]
        of_x, of_y = x.take(own, 0, mode="clip"), y.take(own - len(x), 0, mode="clip")
        return jnp.where((own < len(x))[..., None], of_x, of_y)

    return Splits(pooled, bits, n_x, count + 1)


def _choices(key: jax.Array, n: int, n_x: int, width: int) -> jax.Array:
    """(n, width) bytes, each of whose columns of bits is a uniform choice of `n_x` rows."""
    steps = max(-(-n // _DRAWN_AT_ONCE), 1)
    left = (n - jnp.arange(steps * -(-n // steps))).reshape(steps, -1 if n else 0)

    def step(needed: jax.Array, given: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        needed, taken = select(*given, needed)
        return needed, jnp.packbits(taken, axis=1)

    _, bits = jax.lax.scan(step, jnp.full(8 * width, n_x), (jax.random.split(key, steps), left))
    return bits.reshape(-1, width)[:n]
