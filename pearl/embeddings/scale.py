"""Learning where embeddings lie and how widely they spread, with nothing declared."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.features import Features, clip
from pearl.images.measuring import Ask
from pearl.queries import Query, Record

OCTAVES = 50  # A length may be this many on either side of 1. Its square then fits a float32.
_SHARES = np.array([0.09, 0.2, 0.09, 0.5, 0.12])  # Of the five queries, in their order.
_RANGE = 2.0  # In octaves, within which the usual distance is then found closely.


class Scale(NamedTuple):
    """It is the feature map of embeddings.

    Attributes:
        centre, spreads: (d,) In these standard coordinates, an embedding is about 1 long.
        is_unit: Whether nearly all the embeddings themselves have a length of 1.
    """

    centre: np.ndarray
    spreads: np.ndarray
    is_unit: np.ndarray

    def __call__(self, x: jax.Array) -> Features:
        return Features((x - self.centre) / self.spreads, jnp.zeros(0), jnp.zeros(()))

    def denoise(self, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """The James–Stein estimate of each of the (n, d) rows, which has its own noise."""
        noise = (means.shape[1] - 2) * np.square(sigmas)
        return means * (1 - noise / np.square(means).sum(1)).clip(0, 1)[:, None]


def measure_scale(ask: Ask, width: int, rows: float, share: float) -> Scale:
    """The centre is found twice, since it may lie far from 0 beside the spread around it."""
    shares = iter(share * _SHARES)
    bound = _bound(ask, "lengths", np.zeros(width, np.float32), next(shares))
    answer = ask(Query("centre", lambda record: clip(record.x, bound), 1.0), next(shares))
    first = (bound * answer.total[0] / rows).astype(np.float32)
    radius = _bound(ask, "distances", first, next(shares))

    def moments(record: Record) -> jax.Array:
        offset = clip(record.x - first, radius)
        return jnp.append(offset, abs(offset))

    _, total, sigma = ask(Query("spreads", moments, math.sqrt(2)), next(shares))
    offset, sizes = np.split(radius * total[0] / rows, 2)
    noise = (radius * sigma / rows) ** 2
    sizes = sizes.mean() + (sizes - sizes.mean()) * max(1 - noise / (sizes.var() + 1e-300), 0)
    sizes = sizes.clip(max(noise**0.5, 0.02 * sizes.mean()))
    centre = (first + offset).astype(np.float32)
    spreads = (1.25 * math.sqrt(width) * sizes).astype(np.float32)

    def closer(record: Record) -> jax.Array:
        octaves = jnp.log2(jnp.linalg.norm((record.x - centre) / spreads)) / _RANGE
        return jnp.array([jnp.clip(octaves, -1, 1), abs(jnp.linalg.norm(record.x) - 1) > 0.02])

    _, total, sigma = ask(Query("radius", closer, math.sqrt(2)), next(shares))
    spreads *= 2 ** (_RANGE * np.clip(total[0, 0] / rows, -1, 1))
    return Scale(centre, spreads, np.array(total[0, 1] < min(0.02 * rows + 3 * sigma, rows / 2)))


def _bound(ask: Ask, name: str, centre: np.ndarray, share: float) -> float:
    """A distance from the centre that few embeddings pass."""

    def octave(record: Record) -> jax.Array:
        found = jnp.floor(jnp.log2(jnp.linalg.norm(record.x - centre)))
        return jax.nn.one_hot(jnp.clip(found, -OCTAVES, OCTAVES) + OCTAVES, 2 * OCTAVES + 1)

    _, (counts,), sigma = ask(Query(name, octave, 1.0), share)
    last = int(np.argmax(np.convolve(counts, [0.5, 1, 0.5], "same")))
    least = max(0.1 * counts[last], 2 * sigma)
    while last + 1 < len(counts) and counts[last + 1] > least:
        last += 1
    return 2.0 ** (last + 1 - OCTAVES)
