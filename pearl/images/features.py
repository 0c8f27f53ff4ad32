"""What is read from one image. All of it is differentiable, so a generator can be fitted to it."""

import dataclasses
from typing import NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.spectrum import Spectrum, hats

_REGIONS = 7  # Along each side.


class Features(NamedTuple):
    """All that any query reads of an image."""

    spectrum: jax.Array
    edges: jax.Array
    brightness: jax.Array

    @property
    def parts(self) -> list[jax.Array]:
        return [self.spectrum, self.edges]


class Map(Protocol):
    """From a record to its features. An embedding's spectrum is just its coordinates."""

    def __call__(self, x: jax.Array) -> Features: ...

    def denoise(self, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """Likelier (n, size) spectra, from ones that each have their own scale of noise."""


@dataclasses.dataclass(frozen=True)
class FeatureMap:
    """From a record's image to its features."""

    shape: tuple[int, int, int]
    expose: bool = True

    def __call__(self, x: jax.Array) -> Features:
        image = jnp.moveaxis(x, -1, 0)
        image = exposed(image) if self.expose else image
        return Features(Spectrum(self.shape).of(image), edges(image), brightness(x))

    def denoise(self, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        return Spectrum(self.shape).denoise(means, sigmas)


def brightness(image: jax.Array) -> jax.Array:
    """The level of the image's bright parts, whatever their area.

    >>> print(f"{brightness(jnp.array([0.0, 0.0, 0.5, 0.5])):.1f}")
    0.5
    """
    squares = jnp.square(image)
    return jnp.sqrt((jnp.square(squares).sum() + 1e-4) / (squares.sum() + 1e-2))


def exposed(image: jax.Array) -> jax.Array:
    """The image at a standard brightness, so that a dark coat and a pale one share a template."""
    return image / (brightness(image) + 0.05)


def edges(image: jax.Array) -> jax.Array:
    """The mean strength of five kinds of edge in each region.

    An edge that moves from image to image vanishes from their mean, but not from this.
    """
    channels, height, width = image.shape
    # Neighbours in the flattened image are contiguous slices, which vectorise well.
    flat, count = image.reshape(channels, -1), height * width - width - 1
    a, b, c, d = (flat[:, shift : shift + count] for shift in (0, 1, width, width + 1))
    regions = _regions(height, width)[:count]
    kinds = a + b - c - d, a - b + c - d, 1.4 * (a - d), 1.4 * (b - c), 2 * (a - b - c + d)
    return jnp.concatenate([jnp.sqrt(jnp.square(kind).mean(0) + 0.01) @ regions for kind in kinds])


def clip(vector: jax.Array, radius: jax.Array | float) -> jax.Array:
    """`vector` over `radius`, shortened to a norm of 1 if it is longer."""
    return vector * jax.lax.rsqrt(jnp.maximum(jnp.square(vector).sum(), jnp.square(radius)))


def _regions(height: int, width: int) -> np.ndarray:
    """(pixels, regions) averaging weights. The last row and column have no neighbour."""
    down, across = (hats(size - 1, min(_REGIONS, size - 1)) for size in (height, width))
    weights = np.kron(np.pad(down, ((0, 0), (0, 1))), np.pad(across, ((0, 0), (0, 1)))).T
    return weights / weights.sum(0)
