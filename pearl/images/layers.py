"""What turns a template into one image. Each layer is `(latent, settings, image) → image`.

The settings are fitted, and start at 0. Each layer has few of them and so cannot hide junk in an
image, as a free network does wherever the measurements do not look.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.ndimage import map_coordinates

from pearl.images.spectrum import cosines

Settings = Mapping[str, jax.Array]

SHARED, BY_CLASS, BY_TEMPLATE = SCOPES = range(3)

_WAVES = 6  # Of a warp, along each side.
_HAZE = 0.08


class Latent(NamedTuple):
    """All that is random in one image. It is standard normal."""

    variety: jax.Array
    exposure: jax.Array
    flow: jax.Array  # (2, waves, waves)
    look: jax.Array  # (factors,)


def draw_latents(key: jax.Array, n: int, factors: int) -> Latent:
    """For n images, in one draw: each further one adds a loop that is slow to compile."""
    normal = jax.random.normal(key, (n, 2 + 2 * _WAVES**2 + factors))
    scalars, flow, look = jnp.split(normal, [2, 2 + 2 * _WAVES**2], axis=1)
    return Latent(scalars[:, 0], scalars[:, 1], flow.reshape(n, 2, _WAVES, _WAVES), look)


class Setting(NamedTuple):
    """Most are shared by all images: a class's own curve would be a false cue to it."""

    shape: tuple[int, ...] = ()
    finest: int = SHARED


class Layer(NamedTuple):
    apply: Callable[[Latent, Settings, jax.Array], jax.Array]
    settings: Mapping[str, Setting]


def warp(latent: Latent, settings: Settings, image: jax.Array) -> jax.Array:
    """Move the pixels along a smooth random flow, whose waves each have a fitted strength."""
    _, height, width = image.shape
    down, across = cosines(height, _WAVES), cosines(width, _WAVES)
    falling = (1 + np.square(np.indices((_WAVES, _WAVES))).sum(0)) ** -0.75
    strengths = 0.012 * height * width * falling * jnp.exp(settings["flow"] + settings["warp"])
    waves = latent.flow * strengths * settings["variety"]
    flow = down.T @ waves[:, : len(down), : len(across)] @ across
    return _resample(image, flow)


def sharpen(latent: Latent, settings: Settings, image: jax.Array) -> jax.Array:
    """An unsharp mask, since a template is a mean and a warp interpolates."""
    down, across = map(_blur, image.shape[1:])
    return image + (0.5 + 2 * settings["sharpness"]) * (image - down @ (image @ across.T))


def contrast(latent: Latent, settings: Settings, image: jax.Array) -> jax.Array:
    """Blend in an S-curve, which turns a blurred border into an edge and removes faint ghosts."""
    low, span, blend, top = settings["curve"]
    ramp = jnp.clip((image - 0.1 - low / 2) / (0.7 * jnp.exp(span)), 0, 1)
    blend = jax.nn.sigmoid(4 * blend)
    return blend * (1 + top) * ramp * ramp * (3 - 2 * ramp) + (1 - blend) * jnp.maximum(image, 0)


def ground(latent: Latent, settings: Settings, image: jax.Array) -> jax.Array:
    """Make what is nearly black quite black. No query sees a faint haze, so none is fitted."""
    return jnp.clip(2 * (image - _HAZE), 0, jnp.maximum(image, 0))


def exposure(latent: Latent, settings: Settings, image: jax.Array) -> jax.Array:
    """Give back the brightness that the queries divide out."""
    spread, top = settings["exposure"]
    logit = 1.2 + 2 * settings["brightness"] + jnp.exp(spread) * latent.exposure
    return image * jax.nn.sigmoid(logit) * jnp.exp(top)


LAYERS = {
    "warp": Layer(
        warp, {"warp": Setting((), BY_CLASS), "flow": Setting((2, _WAVES, _WAVES), BY_CLASS)}
    ),
    "sharpen": Layer(sharpen, {"sharpness": Setting()}),
    "contrast": Layer(contrast, {"curve": Setting((4,))}),
    "ground": Layer(ground, {}),
    "exposure": Layer(
        exposure, {"brightness": Setting((), BY_TEMPLATE), "exposure": Setting((2,), BY_CLASS)}
    ),
}


def _blur(size: int) -> np.ndarray:
    weights = np.exp(-0.5 * np.square(np.arange(size) - np.arange(size)[:, None]), dtype=np.float32)
    weights[weights < 1e-3] = 0  # Subnormal numbers are slow.
    return weights / weights.sum(1, keepdims=True)


def _resample(image: jax.Array, flow: jax.Array) -> jax.Array:
    """Bilinear interpolation at each pixel plus its (2, height, width) `flow`."""
    places = list(np.indices(image.shape[1:]) + flow)
    return jax.vmap(lambda channel: map_coordinates(channel, places, 1, "nearest"))(image)
