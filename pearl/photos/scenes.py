"""The start of a photograph: a figure on a ground, each of which is a Gaussian texture.

One Gaussian has no sharp edge, and the same contrast everywhere and in every image. Real pictures
have outlines, and differ in their contrast, their colourfulness and the direction of their lines.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.spectrum import Spectrum

SIDE = 32
_AMPLITUDE, _DETAIL = 0.95, np.array([0.6, 1.0])  # The latter is the ground's, and the figure's.
_CONTRAST, _OWN_CONTRAST, _DIRECTION, _COLOUR = 0.25, 0.35, 0.18, 0.25  # Spreads of logarithms.
_FARTHEST = 1.7  # In standard deviations, for what would spoil a whole image.


class Textures(NamedTuple):
    """Of the spectrum, at the images' own size."""

    means: Any  # (clusters, size)
    spreads: Any  # (size,)


@dataclasses.dataclass(frozen=True)
class Canvas:
    """Larger images are made and read at a smaller size, which has all their measured waves."""

    shape: tuple[int, int, int]

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum((min(self.shape[0], SIDE), min(self.shape[1], SIDE), self.shape[2]))

    def image(self, coefficients: jax.Array) -> jax.Array:
        return jnp.moveaxis(self.spectrum.image(self._ratio * coefficients), 0, -1)

    def coefficients(self, image: jax.Array) -> jax.Array:
        return self.spectrum.of(jnp.moveaxis(image, -1, 0)) / self._ratio

    def shrunk(self, image: jax.Array) -> jax.Array:
        if self._ratio == 1:
            return image
        return self.image(Spectrum(self.shape).of(jnp.moveaxis(image, -1, 0))).clip(0, 1)

    def enlarged(self, image: jax.Array) -> jax.Array:
        if self._ratio == 1:
            return image
        return jnp.moveaxis(Spectrum(self.shape).image(self.coefficients(image)), 0, -1).clip(0, 1)

    @property
    def _ratio(self) -> float:
        return math.sqrt(math.prod(self.spectrum.shape) / math.prod(self.shape))


def toned(levels: jax.Array) -> jax.Array:
    """From any numbers to pixels. Like film, it nears black and white slowly."""
    return 0.5 + 0.5 * jnp.tanh(2.3 * (levels - 0.5))


def scenes(key: jax.Array, canvas: Canvas, textures: Textures, clusters: jax.Array) -> jax.Array:
    """One for each of the `clusters`, before it is `toned`."""
    height, width, channels = canvas.spectrum.shape
    colour, down, across = (own.ravel() for own in np.indices((channels, height, width)))
    squares, pixels = down**2 + across**2, height * width
    fine, upright = squares / (squares + 16), (down**2 - across**2) / (squares + 2)
    grey = Spectrum((height, width, 1))
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in (height, width)), indexing="ij")

    def scene(normal: jax.Array, cluster: jax.Array) -> jax.Array:
        style, outline, waves = jnp.split(normal, [7, 7 + pixels])
        contrast, direction, saturation = (style := style.clip(-_FARTHEST, _FARTHEST))[:3]
        own_contrast, own_direction = style[3:].reshape(2, 2, 1)
        logs = np.log(_DETAIL)[:, None] + _CONTRAST * contrast + _OWN_CONTRAST * own_contrast
        logs = fine * (logs + _DIRECTION * upright * (direction + own_direction))
        logs += (colour > 0) * _COLOUR * (saturation - _COLOUR)
        waves = waves.reshape(2, -1)
        waves = jnp.where(squares > 2, waves, waves.clip(-_FARTHEST, _FARTHEST))
        ground, figure = _AMPLITUDE * textures.spreads * jnp.exp(logs) * waves
        figure = 0.5 * (1 - fine) * ground + 0.87 * figure
        ground, figure = (
            canvas.image(own + jnp.asarray(textures.means)[cluster]) for own in (ground, figure)
        )
        # The figure is where a smooth random field, which is highest at the centre, is above 0.
        falling = (squares[:pixels] > 0) * grey.weights / (squares[:pixels] + 9) ** 0.95
        field = grey.image(
            outline * falling * jnp.exp(1.4 * _DIRECTION * upright[:pixels] * direction)
        )[0]
        flat = jnp.exp(_DIRECTION * direction)
        field = field / field.std() + 2 - 4 * (rows**2 * flat + columns**2 / flat)
        return ground + jax.nn.sigmoid(field / 0.12)[..., None] * (figure - ground)

    normal = jax.random.normal(key, (len(clusters), 7 + pixels + 2 * len(squares)))
    return jax.vmap(scene)(normal, clusters)
