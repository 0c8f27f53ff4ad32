"""Each class's photographs in clusters of like colours and layout, as far as the budget allows.

A dark horse on grass and a white one by a barn have a mean that is neither. Each cluster gets its
own scenes and its own mean activations.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.features import FeatureMap, clip
from pearl.images.frame import COUNT, Centre
from pearl.images.measuring import Ask, bounded, find_clusters, measure_axes
from pearl.images.spectrum import Spectrum
from pearl.queries import Query, Record, label_of

_AXES, _KMEANS, _MEANS = 0.04, 0.04, 0.09  # Shares.
_WAVES, _FEW = 300, 32  # Among which the axes are sought, and how many there are.
_MOST, _SMALLEST, _SIGMAS = 120, 400, 900  # A cluster's usual size is also at least so many σ.


class Partition(NamedTuple):
    cluster_of: Callable[[Record], jax.Array]
    owners: np.ndarray  # (clusters,) Each one's class.
    counts: np.ndarray  # (clusters,) Noised. A class's add up to its own count.
    means: np.ndarray  # (clusters, spectrum)

    @classmethod
    def by_class(cls, counts: np.ndarray, means: np.ndarray) -> "Partition":
        return cls(label_of, np.arange(len(counts)), counts, means)

    @property
    def members(self) -> np.ndarray:
        """(classes, clusters) Each cluster's share of its class, and 0 of the others."""
        counts = self.counts * (self.owners == np.arange(self.owners.max() + 1)[:, None])
        return (counts / counts.sum(1, keepdims=True)).astype(np.float32)


def wanted_clusters(counts: np.ndarray, sigma: float) -> np.ndarray:
    """How many each class gets. `sigma` is the whole budget's.

    >>> [wanted_clusters(np.array([5000, 900]), sigma).tolist() for sigma in (3.73, 0.5)]
    [[1, 1], [11, 2]]
    """
    wanted = bounded(counts // max(_SMALLEST, _SIGMAS * sigma, counts.sum() / _MOST), _MOST)
    is_worthwhile = counts[wanted > 1].sum() > counts.sum() / 4  # All classes pay for the queries.
    return wanted if is_worthwhile else np.ones_like(wanted)


def measure_partition(
    rng: np.random.Generator,
    ask: Ask,
    feature_map: FeatureMap,
    centre: Centre,
    classes: Partition,
    wanted: np.ndarray,
    budget: float,
) -> Partition:
    """Split each of the `classes` into its `wanted` clusters, with a part of the share `budget`."""
    waves = Spectrum(feature_map.shape).slowest_first[:_WAVES]
    known = centre, classes.means - centre.means[0], classes.counts
    axes = measure_axes(ask, feature_map, *known, waves, _FEW, _AXES * budget)
    centres, used, _ = find_clusters(rng, ask, feature_map, axes, _FEW, wanted, _KMEANS * budget)
    owners, firsts = np.nonzero(used)[0], np.cumsum(wanted) - wanted
    halves = np.where(used, np.square(centres).sum(-1) / 2, np.inf)

    def cluster_of(record: Record) -> jax.Array:
        own_centres, own_halves, first = (
            jnp.asarray(array)[record.label] for array in (centres, halves, firsts)
        )
        return first + (own_centres @ axes.code(feature_map, record) - own_halves).argmax()

    def vector(record: Record) -> jax.Array:
        offset = feature_map(record.x).spectrum - jnp.asarray(classes.means)[record.label]
        return jnp.append(clip(offset, centre.radii[0]), COUNT)

    query = Query("cluster means", vector, float(np.hypot(1, COUNT)), cluster_of, len(owners))
    _, totals, sigma = ask(query, _MEANS * budget)
    sizes = np.maximum(totals[:, -1] / COUNT, 0.02 * (classes.counts / wanted)[owners])
    sizes *= (classes.counts / np.bincount(owners, sizes))[owners]
    units = centre.radii[0] / sizes
    offsets = feature_map.denoise(totals[:, :-1] * units[:, None], sigma * units)
    # An only cluster is its class, whose mean has been measured already.
    means = classes.means[owners] + offsets * (wanted > 1)[owners, None]
    return Partition(cluster_of, owners, sizes, means.astype(np.float32))
