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
_BOUND, _CENTRE, _RADIUS = 0.09, 0.15, 0.12  # Shares. The spreads get what is left.
_MOST_CENTRES = 3
_LEAST_VARIANCE = (
    1.1  # Lengths vary, so their mean square exceeds their geometric mean, which is 1.
)
_RANGE = 2.0  # In octaves, within which the usual distance is then found closely.


class Scale(NamedTuple):
    """It is the feature map of embeddings.

    Attributes:
        centre, spreads: (d,) In these standard coordinates, an embedding is about 1 long.
        variance: The sum of theirs in those coordinates.
        is_unit: Whether nearly all the embeddings themselves have a length of 1.
    """

    centre: np.ndarray
    spreads: np.ndarray
    variance: np.ndarray
    is_unit: np.ndarray

    def __call__(self, x: jax.Array) -> Features:
        return Features((x - self.centre) / self.spreads, jnp.zeros(0), jnp.zeros(()))

    def denoise(self, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """The James–Stein estimate of each of the (n, d) rows, which has its own noise."""
        noise = (means.shape[1] - 2) * np.square(sigmas)
        gains = (1 - noise / np.square(means).sum(1)).clip(0, 1)
        return means * (gains * (means.shape[1] * np.square(sigmas) < 2 * self.variance))[:, None]


def measure_scale(ask: Ask, width: int, rows: float, share: float) -> Scale:
    """The centre is found again while its error hides the spread, as it may if it is far from 0."""
    first, left = np.zeros(width, np.float32), (1 - _BOUND) * share
    radius = _bound(ask, "lengths", first, _BOUND * share)
    for i in range(1, _MOST_CENTRES + 1):
        query = Query(f"centre {i}", lambda record, c=first, r=radius: clip(record.x - c, r), 1.0)  # type: ignore[misc]
        _, (total,), sigma = ask(query, _CENTRE * share)
        first, error = first + np.float32(radius * total / rows), radius * sigma / rows
        radius = _bound(ask, f"distances {i}", first, _BOUND * share)
        left -= (_CENTRE + _BOUND) * share
        if error * math.sqrt(width) < 0.2 * radius or sigma * math.sqrt(width) > 0.25 * rows:
            break

    def moments(record: Record) -> jax.Array:
        offset = clip(record.x - first, radius)
        return jnp.append(offset, abs(offset))

    _, total, sigma = ask(Query("spreads", moments, math.sqrt(2)), left - _RADIUS * share)
    offset, sizes = np.split(radius * total[0] / rows, 2)
    noise = (radius * sigma / rows) ** 2
    sizes = sizes.mean() + (sizes - sizes.mean()) * max(1 - noise / (sizes.var() + 1e-300), 0)
    sizes = sizes.clip(max(noise**0.5, 0.02 * sizes.mean()))
    centre = (first + offset).astype(np.float32)
    spreads = (1.25 * math.sqrt(width) * sizes).astype(np.float32)

    def closer(record: Record) -> jax.Array:
        octaves = jnp.log2(jnp.linalg.norm((record.x - centre) / spreads)) / _RANGE
        return jnp.array([jnp.clip(octaves, -1, 1), abs(jnp.linalg.norm(record.x) - 1) > 0.02])

    _, total, sigma = ask(Query("radius", closer, math.sqrt(2)), _RADIUS * share)
    usual = 2 ** (_RANGE * np.clip(total[0, 0] / rows, -1, 1))
    is_unit = total[0, 1] < min(0.02 * rows + 3 * sigma, rows / 2)
    variance = np.array(max(usual**-2, _LEAST_VARIANCE), np.float32)
    return Scale(centre, np.float32(usual) * spreads, variance, np.array(is_unit))


def _bound(ask: Ask, name: str, centre: np.ndarray, share: float) -> float:
    """A distance from the centre that few embeddings pass."""

    def octave(record: Record) -> jax.Array:
        found = jnp.floor(jnp.log2(jnp.linalg.norm(record.x - centre)))
        return jax.nn.one_hot(
            jnp.clip(found, -OCTAVES, OCTAVES).astype(int) + OCTAVES, 2 * OCTAVES + 1
        )

    _, (counts,), sigma = ask(Query(name, octave, 1.0), share)
    last = int(np.argmax(np.convolve(counts, [0.5, 1, 0.5], "same")))
    least = max(0.1 * counts[last], 2 * sigma)
    while last + 1 < len(counts) and counts[last + 1] > least:
        last += 1
    return 2.0 ** (last + 1 - OCTAVES)
