"""The order in which photographs are measured. All that is returned is safe to publish."""

import operator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.ndimage

from pearl import classifier
from pearl.classifier import Classifier
from pearl.images.features import FeatureMap, clip
from pearl.images.frame import Centre, means_query
from pearl.images.measuring import Ask, class_offsets
from pearl.images.spectrum import Spectrum
from pearl.photos.clusters import Partition
from pearl.photos.network import WIDTH, Network, random_filters, standardised
from pearl.photos.scenes import Canvas, Textures, scenes, toned
from pearl.queries import Query, Record

_SMALLEST, _MOST_FLAT, _MOST_ALIGNED = 16, 0.3, 0.02
# Shares of what is left when each is asked. The activations get the rest.
_MEANS, _SPREADS, _RADIUS, _CLASSIFIER = 0.12, 0.0284, 0.005, 0.45
# Scenes vary less than photographs, so that their mean shows and the flow has edges to add.
_CALM = 0.7, 0.85  # For very many clusters in a class, and for one.
_BATCH, _BATCHES = 50, 40  # Of scenes, by which the network is standardised.


class PhotoMeasurements(NamedTuple):
    textures: Textures
    network: Network
    activations: np.ndarray  # (clusters, WIDTH) noised means.
    noise: np.ndarray  # (clusters,) In each of those.
    classifier: Classifier | None
    members: np.ndarray  # (classes, clusters) Each cluster's share of its class.


class Activations(NamedTuple):
    """A private record, as `measure_activations` needs it."""

    x: Any  # From `features_of`, as is the cluster.
    label: Any
    cluster: Any


def are_photographs(shape: tuple[int, int, int], centre: Centre, flat: float) -> bool:
    """They have little plain ground, and their mean is a blur. That of digits is sharp."""
    detail = np.square(centre.means[0][Spectrum(shape).frequencies >= 3]).sum()
    is_aligned = detail > _MOST_ALIGNED * centre.radii[0] ** 2
    return min(shape[:2]) >= _SMALLEST and flat < _MOST_FLAT and not is_aligned


def measure_classes(
    ask: Ask, feature_map: FeatureMap, centre: Centre, counts: np.ndarray, budget: float
) -> Partition:
    """Each class's mean spectrum, with a part of the share `budget`."""
    centre = centre._replace(shares=np.array([1.0, 0.0]))
    answer = ask(means_query(feature_map, centre, len(counts)), _MEANS * budget)
    means = centre.means[0] + class_offsets(feature_map, centre, answer, counts)
    return Partition.by_class(counts, means.astype(np.float32))


def measure_textures(
    ask: Ask, feature_map: FeatureMap, radius: float, partition: Partition, budget: float
) -> Textures:
    """With a part of the share `budget`. A spectrum usually lies within `radius` of its mean."""

    def sizes(record: Record) -> jax.Array:
        mean = jnp.asarray(partition.means)[partition.cluster_of(record)]
        return abs(clip(feature_map(record.x).spectrum - mean, radius))

    _, (total,), sigma = ask(Query("spreads", sizes, 1.0), _SPREADS * budget)
    height, width, channels = Canvas(feature_map.shape).spectrum.shape
    smooth = scipy.ndimage.gaussian_filter(total.reshape(channels, height, width), (0, 1.5, 1.5))
    total = np.where(total > 10 * sigma, total, smooth.ravel()).clip(0)
    # A heavy-tailed coefficient's standard deviation is about 1.4 times its mean size.
    spreads = 1.4 * radius * total / partition.counts.sum()
    calm = np.interp(len(partition.members) / len(partition.counts), (0, 1), _CALM)
    return Textures(partition.means, (calm * spreads).astype(np.float32))


def choose_network(
    rng: np.random.Generator, canvas: Canvas, textures: Textures, counts: np.ndarray
) -> tuple[Network, np.ndarray]:
    """A network that is standardised on scenes, and their features. It costs no budget."""
    draw = jax.jit(lambda key, clusters: toned(scenes(key, canvas, textures, clusters)))
    clusters = rng.choice(len(counts), (_BATCHES, _BATCH), p=counts / counts.sum())
    keys = jax.random.split(jax.random.key(rng.integers(2**31)), _BATCHES)
    batches = list(map(draw, keys, clusters))
    network = standardised(random_filters(rng, canvas.shape[2]), batches)
    return network, np.concatenate(list(map(jax.jit(network.unclipped), batches)))


def features_of(network: Network, canvas: Canvas, partition: Partition) -> Query:
    """From an image's record to its unclipped activations and its cluster."""

    def vector(record: Record) -> jax.Array:
        return network.unclipped(canvas.shrunk(record.x)[None])[0]

    return Query("features", vector, 1.0, partition.cluster_of, len(partition.counts))


def measure_activations(
    ask: Ask,
    textures: Textures,
    network: Network,
    sample: np.ndarray,
    partition: Partition,
    sigma: float,
    budget: float,
) -> PhotoMeasurements:
    """Spend the share `budget` on records of `Activations`. `sample` has those of scenes."""
    sizes, members = partition.counts, partition.members
    counts, shares = np.bincount(partition.owners, sizes), sizes / sizes.sum()

    def octaves(record: Activations) -> jax.Array:
        return (jnp.log2(jnp.linalg.norm(record.x) / network.radius) / 2).clip(-1, 1)[None]

    found = ask(Query("radius of activations", octaves, 1.0), _RADIUS * budget).total.item()
    radius = float(1.25 * network.radius * 4 ** np.clip(found / counts.sum(), -1, 1))

    def unit(record: Activations) -> jax.Array:
        return clip(record.x, radius)

    share = _CLASSIFIER * budget * classifier.is_affordable(WIDTH // 2, counts, sigma)
    query = Query("activations", unit, 1.0, operator.attrgetter("cluster"), len(sizes))
    answer = ask(query, (1 - _RADIUS) * budget - share)
    means, noise = (radius * answer.total.T / sizes).T.astype("f"), radius * answer.sigma / sizes
    parting = None
    if share:
        # Real activations lie around their own mean, and spread further than those of scenes.
        sample = (sample - sample.mean(0)) * radius / 1.25 / network.radius
        sample += np.float32(shares @ means)
        start = members @ visible(means, noise, members, shares)
        parting = classifier.measure_classifier(
            ask, lambda record: radius * unit(record), sample, start, counts, share
        )
    network = network._replace(radius=np.float32(radius))
    return PhotoMeasurements(textures, network, means, noise, parting, members)


def visible(
    means: np.ndarray, noise: np.ndarray, members: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """A cluster whose mean is lost in the noise gets its class's, and such a class that of all."""
    classes, centre, owners = members @ means, shares @ means, members.argmax(0)
    between = _seen(classes - centre, np.sqrt(members**2 @ noise**2))
    return centre + between[owners] + _seen(means - classes[owners], noise)


def _seen(offsets: np.ndarray, noise: np.ndarray) -> np.ndarray:
    noisy = noise**2 / (np.square(offsets).mean(1) + 1e-12)
    return np.where(noisy < 0.8, 1 - noisy / 2, 0)[:, None] * offsets
