"""A generator of embeddings: a Gaussian for each cluster, with one covariance that all share."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np

from pearl.embeddings.scale import Scale
from pearl.generators import Variables
from pearl.images.measurements import ImageMeasurements
from pearl.images.start import first_guess

_VARIANCE = 1.05  # In standard coordinates, whose geometric mean length is 1.


@dataclasses.dataclass(frozen=True)
class MixtureGenerator:
    """`init` gives only the form of its variables, which `fitted` computes."""

    width: int
    class_shares: tuple[float, ...]
    clusters: tuple[int, ...]  # How many each class has.
    axes: int
    is_unit: bool

    def init(self, key: jax.Array) -> Variables:
        total = sum(self.clusters)
        shapes = {"means": (total, self.width), "logits": (total,), "rest": (self.width,)}
        shapes["factors"] = (self.axes, self.width)
        return {name: jnp.zeros(shape) for name, shape in shapes.items()}

    def sample(self, key: jax.Array, variables: Variables, labels: jax.Array) -> jax.Array:
        choice_key, key = jax.random.split(key)
        owners = np.repeat(np.arange(len(self.clusters)), self.clusters)
        logits = jnp.where(owners == labels[:, None], variables["logits"], -jnp.inf)
        normal = jax.random.normal(key, (len(labels), self.axes + self.width))
        x = variables["means"][jax.random.categorical(choice_key, logits)]
        x += normal[:, : self.axes] @ variables["factors"]
        x += normal[:, self.axes :] * variables["rest"]
        return x / jnp.linalg.norm(x, axis=1, keepdims=True) if self.is_unit else x


def fitted(scale: Scale, measurements: ImageMeasurements, counts: np.ndarray) -> Variables:
    """The variance that neither classes, clusters nor axes explain is spread evenly."""
    start, shares = first_guess(measurements, counts, factors=0), counts / counts.sum()
    owners = np.nonzero(measurements.clusters.used)[0]
    inner, (size, width) = np.exp(start.logits), start.decoder.shape
    # The clusters' noise must not move their class's mean, which was measured more closely.
    drift = (owners == np.arange(len(counts))[:, None]) @ (inner[:, None] * start.codes)
    spreads = np.linalg.norm(start.decoder, axis=1)
    offsets, directions = (start.codes - drift[owners]) * spreads, start.decoder / spreads[:, None]
    within = max(_VARIANCE - shares @ np.square(start.means).sum(1), np.square(spreads).sum())
    rest = (within - np.square(spreads).sum()) / (width - size) if width > size else 0.0
    rest = min(rest, np.square(spreads).min())
    between = (offsets.T * (shares[owners] * inner)) @ offsets
    variances, turn = np.linalg.eigh(np.diag(spreads**2 - rest) - between)
    found = {
        "means": scale.centre + scale.spreads * (start.means[owners] + offsets @ directions),
        "logits": start.logits,
        "rest": scale.spreads * rest**0.5,
        "factors": scale.spreads * ((turn * np.sqrt(variances.clip(0))).T @ directions),
    }
    return {name: jnp.asarray(array, jnp.float32) for name, array in found.items()}
