"""An image's cosine transform, weighted so that its budget is not all spent on coarse shapes."""

import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
import scipy.ndimage

_SIDE = 32  # Finer frequencies lie under the noise. The generator makes its own edges.


def cosines(size: int, count: int) -> np.ndarray:
    """(min(count, size), size): the slowest waves of the orthonormal DCT-II."""
    return scipy.fft.dct(np.eye(size, dtype=np.float32), norm="ortho", axis=0)[:count]


def hats(size: int, count: int) -> np.ndarray:
    """(count, size) weights that interpolate linearly between `count` evenly spaced knots.

    >>> hats(3, 2)
    array([[1. , 0.5, 0. ],
           [0. , 0.5, 1. ]], dtype=float32)
    """
    gaps = np.linspace(0, count - 1, size) - np.arange(count)[:, None]
    return np.maximum(1 - abs(gaps), 0).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Spectrum:
    """Cosines along the height, the width and the colours, which parts brightness from hue.

    >>> spectrum, image = Spectrum((2, 3, 1)), jnp.arange(6.0).reshape(1, 2, 3)
    >>> bool(jnp.allclose(spectrum.image(spectrum.of(image)), image, atol=1e-5))
    True
    """

    shape: tuple[int, int, int]  # Height, width, channels.

    @functools.cached_property
    def frequencies(self) -> np.ndarray:
        """(size,), in half waves across the image. Hue varies slowly, so its waves count double."""
        colour, down, across = np.indices([len(basis) for basis in self._bases])
        return (np.hypot(down, across) * np.where(colour > 0, 2, 1)).ravel().astype(np.float32)

    @property
    def slowest_first(self) -> np.ndarray:
        """(size,) indices of the coefficients."""
        return np.argsort(self.frequencies, kind="stable")

    @property
    def size(self) -> int:
        return len(self.frequencies)

    @property
    def weights(self) -> np.ndarray:
        """Amplitudes fall about as 1 / f, and the noise does not. Halfway to flat serves best."""
        return np.sqrt(self.frequencies + 4)

    def of(self, image: jax.Array) -> jax.Array:
        """(size,) weighted coefficients."""
        colour, down, across = self._bases
        waves = down @ (image @ across.T)
        waves = jnp.tensordot(colour, waves, 1) if len(colour) > 1 else waves
        return waves.ravel() * self.weights

    def image(self, coefficients: jax.Array) -> jax.Array:
        colour, down, across = self._bases
        waves = (coefficients / self.weights).reshape(len(colour), len(down), len(across))
        waves = jnp.tensordot(colour.T, waves, 1) if len(colour) > 1 else waves
        return (down.T @ waves) @ across

    def denoise(self, means: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """A Wiener filter for (n, size) coefficients, each row with its own scale of noise.

        The signal's power is taken to be shared by the rows, and by neighbouring frequencies.
        """
        variances, order = np.square(sigmas)[:, None], self.slowest_first
        excess = np.average(np.square(means) - variances, 0, weights=sigmas**-2.0)
        power = np.empty_like(excess)
        power[order] = np.maximum(scipy.ndimage.uniform_filter1d(excess[order], 15), 0)
        return means * power / (power + variances)

    @functools.cached_property
    def _bases(self) -> list[np.ndarray]:
        height, width, channels = self.shape
        return [cosines(size, _SIDE) for size in (channels, height, width)]
