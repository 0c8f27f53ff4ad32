"""What is read of a photograph: the mean activations of three random convolutions, by region.

Such features tell classes apart far better than pixels do, with no training (Saxe et al. 2011).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.features import clip

_CHANNELS, _REGIONS = (32, 48, 96), (4, 4, 2)  # Of each layer. Regions are along each side.
WIDTH = sum(channels * side**2 for channels, side in zip(_CHANNELS, _REGIONS, strict=True))


class Network(NamedTuple):
    filters: Sequence[Any]
    centres: Sequence[Any]  # Of each layer's (regions, channels) activations.
    whitening: Sequence[Any]  # Of each layer's channels.
    radius: Any  # At which the features are clipped.

    def unclipped(self, images: jax.Array) -> jax.Array:
        """(n, WIDTH), each with a variance of about 1."""
        layers = zip(_activations(self.filters, images), self.centres, self.whitening, strict=True)
        return jnp.hstack(
            [((own - mean) @ matrix).reshape(len(images), -1) for own, mean, matrix in layers]
        )

    def __call__(self, images: jax.Array) -> jax.Array:
        return self.radius * jax.vmap(clip, (0, None))(self.unclipped(images), self.radius)


def random_filters(rng: np.random.Generator, channels: int) -> list[np.ndarray]:
    """They heed edges more than levels, and colour more than its share of the variance."""
    filters: list[np.ndarray] = []
    for inputs, outputs in zip((channels, *_CHANNELS), _CHANNELS, strict=False):
        weights = rng.normal(size=(3, 3, inputs, outputs))
        if filters:
            weights -= weights.mean((0, 1, 2))
        else:
            weights -= 0.9 * weights.mean((0, 1))
            weights -= 0.6 * weights.mean(2, keepdims=True)
        filters.append(
            (1.5 * weights / np.sqrt(np.square(weights).sum((0, 1, 2)))).astype(np.float32)
        )
    return filters


def standardised(filters: Sequence[np.ndarray], batches: Sequence[jax.Array]) -> Network:
    """Centred and whitened on those images, which must not be private."""
    parts = [jax.jit(_activations)(filters, batch) for batch in batches]
    centres, whitening = [], []
    for layer in map(np.concatenate, zip(*parts, strict=True)):
        centres.append(layer.mean(0))
        variances, axes = np.linalg.eigh(
            np.cov((layer - centres[-1]).reshape(-1, layer.shape[-1]).T)
        )
        scales = (variances + 1e-3 * variances.mean() + 1e-12) ** -0.5
        whitening.append(((axes * scales) @ axes.T).astype(np.float32))
    return Network(list(filters), centres, whitening, np.float32(WIDTH**0.5))


def _activations(filters: Sequence[jax.Array], images: jax.Array) -> list[Any]:
    maps, found = jnp.pad(4 * (images - 0.5), ((0, 0), (1, 1), (1, 1), (0, 0)), "edge"), []
    for weights, side, padding in zip(filters, _REGIONS, ("VALID", "SAME", "SAME"), strict=True):
        layout = "NHWC", "HWIO", "NHWC"
        maps = jax.lax.conv_general_dilated(
            maps, weights, (1, 1), padding, dimension_numbers=layout
        )
        n, height, width, channels = maps.shape
        maps = jax.nn.relu(maps[:, : height // 2 * 2, : width // 2 * 2])
        maps = maps.reshape(n, height // 2, 2, width // 2, 2, channels).mean((2, 4))
        regions = np.kron(*(_parts(size, side) for size in maps.shape[1:3]))
        found.append(regions @ maps.reshape(n, -1, channels))
    return found


def _parts(size: int, count: int) -> np.ndarray:
    """(count, size) weights that average equal parts of a line."""
    return np.eye(size, dtype=np.float32).repeat(count, 0).reshape(count, size, size).mean(1)
