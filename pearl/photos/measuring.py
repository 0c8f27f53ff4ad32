"""The order in which photographs are measured. All that is returned is safe to publish."""

import dataclasses
import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.ndimage

from pearl import classifier
from pearl.classifier import Classifier
from pearl.images.features import FeatureMap, clip
from pearl.images.frame import Centre
from pearl.images.measurements import Shares
from pearl.images.measuring import Ask, class_offsets, measure_means
from pearl.images.spectrum import Spectrum
from pearl.photos.network import WIDTH, Network, random_filters, standardised
from pearl.photos.scenes import Canvas, Textures, scenes, toned
from pearl.queries import Query, Record, label_of

_SMALLEST, _MOST_FLAT, _MOST_ALIGNED = 16, 0.3, 0.02
_MEANS, _SPREADS, _RADIUS, _CLASSIFIER = (
    0.12,
    0.025,
    0.005,
    0.45,
)  # Shares. The rest is activations'.
_BATCH, _BATCHES = 50, 40  # Of scenes, by which the network is standardised.


class PhotoMeasurements(NamedTuple):
    textures: Textures
    network: Network
    activations: np.ndarray  # (classes, WIDTH) noised means.
    noise: np.ndarray  # (classes,) In each of those.
    classifier: Classifier | None


def are_photographs(shape: tuple[int, int, int], centre: Centre, flat: float) -> bool:
    """They have little plain ground, and their mean is a blur. That of digits is sharp."""
    detail = np.square(centre.means[0][Spectrum(shape).frequencies >= 3]).sum()
    is_aligned = detail > _MOST_ALIGNED * centre.radii[0] ** 2
    return min(shape[:2]) >= _SMALLEST and flat < _MOST_FLAT and not is_aligned


def measure_textures(
    ask: Ask, feature_map: FeatureMap, centre: Centre, counts: np.ndarray, budget: float
) -> Textures:
    """With a part of the share `budget`."""
    centre = centre._replace(shares=np.array([1.0, 0.0]))
    shares = dataclasses.replace(Shares(), spectrum=_MEANS * budget, edges=0)
    answer = measure_means(ask, feature_map, centre, counts, shares)
    means = np.float32(centre.means[0] + class_offsets(feature_map, centre, answer, counts))

    def sizes(record: Record) -> jax.Array:
        offset = feature_map(record.x).spectrum - jnp.asarray(means)[record.label]
        return abs(clip(offset, centre.radii[0]))

    _, (total,), sigma = ask(Query("spreads", sizes, 1.0), _SPREADS * budget)
    height, width, channels = Canvas(feature_map.shape).spectrum.shape
    smooth = scipy.ndimage.gaussian_filter(total.reshape(channels, height, width), (0, 1.5, 1.5))
    total = np.where(total > 10 * sigma, total, smooth.ravel()).clip(0)
    # A heavy-tailed coefficient's standard deviation is about 1.4 times its mean size.
    return Textures(means, np.float32(1.4 * centre.radii[0] * total / counts.sum()))


def choose_network(
    rng: np.random.Generator, canvas: Canvas, textures: Textures, counts: np.ndarray
) -> tuple[Network, np.ndarray]:
    """A network that is standardised on scenes, and their features. It costs no budget."""
    draw = jax.jit(lambda key, labels: toned(scenes(key, canvas, textures, labels)))
    labels = rng.choice(len(counts), (_BATCHES, _BATCH), p=counts / counts.sum())
    keys = jax.random.split(jax.random.key(rng.integers(2**31)), _BATCHES)
    batches = list(map(draw, keys, labels))
    network = standardised(random_filters(rng, canvas.shape[2]), batches)
    return network, np.concatenate(list(map(jax.jit(network.unclipped), batches)))


def features_of(network: Network, canvas: Canvas) -> Query:
    """Its vectors are what `measure_activations` takes as each record's `x`."""
    return Query("features", lambda x: network.unclipped(canvas.shrunk(x)[None])[0], 1.0)


def measure_activations(
    ask: Ask,
    textures: Textures,
    network: Network,
    sample: np.ndarray,
    counts: np.ndarray,
    sigma: float,
    budget: float,
) -> PhotoMeasurements:
    """Spend the share `budget` on records of features. `sample` has those of scenes."""

    def octaves(record: Record) -> jax.Array:
        return (jnp.log2(jnp.linalg.norm(record.x) / network.radius) / 2).clip(-1, 1)[None]

    found = ask(Query("radius of activations", octaves, 1.0), _RADIUS * budget).total.item()
    radius = float(1.25 * network.radius * 4 ** np.clip(found / counts.sum(), -1, 1))
    rest = (1 - _RADIUS) * budget
    share = _CLASSIFIER * budget * classifier.is_affordable(WIDTH // 2, counts, sigma)
    vector = functools.partial(_clipped, radius)
    query = Query("activations", lambda record: clip(record.x, radius), 1.0, label_of, len(counts))
    answer = ask(query, rest - share)
    means, noise = (radius * answer.total.T / counts).T.astype("f"), radius * answer.sigma / counts
    parting = None
    if share:
        # Real activations lie around their own mean, and spread further than those of scenes.
        sample = (sample - sample.mean(0)) * radius / 1.25 / network.radius
        sample += np.float32(counts @ means / counts.sum())
        start = visible(means, noise, counts / counts.sum())
        parting = classifier.measure_classifier(ask, vector, sample, start, counts, share)
    network = network._replace(radius=np.float32(radius))
    return PhotoMeasurements(textures, network, means, noise, parting)


def visible(means: np.ndarray, noise: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A class that is too small for its own mean to be seen gets the mean of all."""
    offsets = means - shares @ means
    noisy = noise**2 / (np.square(offsets).mean(1) + 1e-12)
    return means - np.where(noisy < 0.8, noisy / 2, 1)[:, None] * offsets


def _clipped(radius: float, record: Record) -> jax.Array:
    return radius * clip(record.x, radius)
