"""A generator of embeddings: a Gaussian for each cluster, with one covariance that all share."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy import special

from pearl.classifier import Classifier, chosen, margins, usual_lead
from pearl.embeddings.scale import Scale
from pearl.generators import Variables
from pearl.images.measurements import ImageMeasurements
from pearl.images.start import first_guess

_SHARPER = 1.8  # With labels as noisy as the real ones, a model would learn less of the classifier.
_TRIALS, _CANDIDATES = 2000, 2


class Mixture(NamedTuple):
    """In standard coordinates."""

    means: Any  # (clusters, d)
    logits: Any  # (clusters,) Shares within a class.
    factors: Any  # (axes, d)
    rest: Any  # The spread that every coordinate has besides.

    def draw(self, clusters: Any, normal: Any) -> Any:
        """From (n, axes + d) standard normal numbers."""
        axes = len(self.factors)
        return self.means[clusters] + normal[:, :axes] @ self.factors + self.rest * normal[:, axes:]


@dataclasses.dataclass(frozen=True)
class MixtureGenerator:
    """`init` gives only the form of its variables, which `fitted` computes."""

    width: int
    class_shares: tuple[float, ...]
    clusters: tuple[int, ...]  # How many each class has.
    axes: int
    is_sorted: bool  # Whether it has a classifier.

    def init(self, key: jax.Array) -> Variables:
        total, classes, width = sum(self.clusters), len(self.clusters), self.width
        parting = Classifier(*map(jnp.zeros, [(width, classes), classes, ()]))
        return {
            "mixture": Mixture(*map(jnp.zeros, [(total, width), total, (self.axes, width), ()])),
            "scale": Scale._make(map(jnp.zeros, [width, width, (), ()])),
            "classifier": parting if self.is_sorted else None,
        }

    def sample(self, key: jax.Array, variables: Variables, labels: jax.Array) -> jax.Array:
        keys, mixture, scale = jax.random.split(key, 5), variables["mixture"], variables["scale"]
        wanted = jnp.tile(labels, _CANDIDATES if self.is_sorted else 1)
        owners = np.repeat(np.arange(len(self.clusters)), self.clusters)
        logits = jnp.where(owners == wanted[:, None], mixture.logits, -jnp.inf)
        normal = jax.random.normal(keys[0], (len(wanted), self.axes + self.width))
        x = mixture.draw(jax.random.categorical(keys[1], logits), normal)
        if self.is_sorted:  # Each draws its class from the classifier. Any of a class will do.
            logits = variables["classifier"].logits(x)
            ahead = margins(logits + jax.random.gumbel(keys[2], logits.shape))
            scores = jnp.where(ahead > 0, jax.random.uniform(keys[3], ahead.shape), ahead)
            x = x[chosen(keys[4], scores, labels)]
        x = scale.centre + scale.spreads * x
        return x / jnp.where(scale.is_unit, jnp.linalg.norm(x, axis=1, keepdims=True), 1)


def fitted(
    scale: Scale, measurements: ImageMeasurements, parting: Classifier | None, counts: np.ndarray
) -> Variables:
    mixture = standard_mixture(scale, measurements, counts)
    if parting is not None:  # Its scale is arbitrary until it is as sure as it is right.
        logits = parting.logits(trial(np.random.default_rng(0), mixture, measurements, counts))
        gains = np.geomspace(0.01, 100, 200) / float(usual_lead(logits))
        sureness = [special.softmax(gain * logits, 1).max(1).mean() for gain in gains]
        gain = np.float32(_SHARPER * np.interp(parting.accuracy, sureness, gains))
        parting = parting._replace(weights=gain * parting.weights, biases=gain * parting.biases)
    return jax.device_put({"mixture": mixture, "scale": scale, "classifier": parting})


def trial(
    rng: np.random.Generator, mixture: Mixture, measurements: ImageMeasurements, counts: np.ndarray
) -> np.ndarray:
    shares = counts[np.nonzero(measurements.clusters.used)[0]] * np.exp(mixture.logits, dtype=float)
    clusters = rng.choice(len(shares), _TRIALS, p=shares / shares.sum())
    return mixture.draw(clusters, rng.standard_normal((_TRIALS, sum(mixture.factors.shape)), "f"))


def standard_mixture(scale: Scale, measurements: ImageMeasurements, counts: np.ndarray) -> Mixture:
    """The variance that neither classes, clusters nor axes explain is spread evenly."""
    start, shares = first_guess(measurements, counts, factors=0), counts / counts.sum()
    owners = np.nonzero(measurements.clusters.used)[0]
    inner, (size, width) = np.exp(start.logits), start.decoder.shape
    # The clusters' noise must not move their class's mean, which was measured more closely.
    drift = (owners == np.arange(len(counts))[:, None]) @ (inner[:, None] * start.codes)
    spreads = np.linalg.norm(start.decoder, axis=1)
    offsets, directions = (start.codes - drift[owners]) * spreads, start.decoder / spreads[:, None]
    within = max(scale.variance - shares @ np.square(start.means).sum(1), np.square(spreads).sum())
    rest = (within - np.square(spreads).sum()) / (width - size) if width > size else 0.0
    rest = min(rest, np.square(spreads).min())
    # Clipping shortened the axes.
    spreads *= np.sqrt((within - rest * (width - size)) / np.square(spreads).sum())
    between = (offsets.T * (shares[owners] * inner)) @ offsets
    variances, turn = np.linalg.eigh(np.diag(spreads**2 - rest) - between)
    # The symmetric root, which no LAPACK can turn, so that a resumed run draws the same trials.
    factors = (turn * np.sqrt(variances.clip(0))) @ turn.T @ directions
    found = start.means[owners] + offsets @ directions, start.logits, factors, rest**0.5
    return Mixture(*(np.asarray(array, np.float32) for array in found))
