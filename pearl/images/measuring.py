"""The order in which images are measured. Each answer makes the next query's vectors shorter.

The only way to an image is `ask`, which is a curator's `measure`. All else is computed from its
answers and from the noised class counts, so all of it is safe to publish.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images import clusters as kmeans
from pearl.images.features import FeatureMap, Map, clip
from pearl.images.frame import Axes, Centre, Clusters, Finish, clusters_query, means_query
from pearl.images.measurements import ImageMeasurements, Shares
from pearl.images.spectrum import Spectrum
from pearl.queries import Measurement, Outer, Query, Record

Ask = Callable[[Query, float], Measurement]

_ROUNDS = 3  # Of k-means.
_OCTAVES = 4.0  # A radius is sought within this many, on either side of an eighth of its bound.


class Sizes(NamedTuple):
    """How much detail the budget can resolve."""

    waves: int  # The slowest coefficients of the spectrum, among which axes are sought.
    axes: int
    few: int  # Axes on which images are clustered.
    clusters: np.ndarray  # For each class.


def choose_sizes(shape: tuple[int, int, int], counts: np.ndarray, sigma: float, most: int) -> Sizes:
    """From the noised class `counts`, the whole budget's `sigma`, and the `most` clusters in all.

    The powers were tuned on a validation split of MNIST and Fashion-MNIST, from ε = 0.2 to 10.

    >>> choose_sizes((28, 28, 1), np.array([50_000, 10_000]), sigma=3.73, most=1000)
    Sizes(waves=300, axes=80, few=24, clusters=array([249,  50]))
    """
    signal = min(counts.sum() / sigma / 16_000, 10)  # 1 for 60,000 images at ε = 1.
    waves = int(np.clip(300 * signal**0.25, 1, Spectrum(shape).size))
    axes = int(np.clip(80 * signal**0.35, 1, waves))
    few = int(np.clip(24 * signal**0.2, 1, axes))
    return Sizes(waves, axes, few, cluster_counts(counts, sigma, most))


def cluster_counts(counts: np.ndarray, sigma: float, most: int) -> np.ndarray:
    return bounded(np.rint(counts / max(70 * sigma**0.8, counts.sum() / most, 50)), most)


def bounded(clusters: np.ndarray, most: int) -> np.ndarray:
    """Every class's answer is as wide as the largest's, so that one must not be too far ahead."""
    return clusters.clip(1, max(8 * most // len(clusters), 1)).astype(int)


def measure_images(
    rng: np.random.Generator,
    ask: Ask,
    feature_map: FeatureMap,
    centre: Centre,
    counts: np.ndarray,
    sizes: Sizes,
    shares: Shares,
) -> ImageMeasurements:
    """Spend the `shares` that `measure_centre` left. The classes' `counts` are noised."""
    means = measure_means(ask, feature_map, centre, counts, shares)
    offsets = class_offsets(feature_map, centre, means, counts)
    waves = Spectrum(feature_map.shape).slowest_first[: sizes.waves]
    axes = measure_axes(ask, feature_map, centre, offsets, counts, waves, sizes.axes, shares.axes)
    finish = _finish(centre, means, counts) if shares.edges else None
    clusters, embedding = measure_clusters(rng, ask, feature_map, axes, sizes, shares, finish)
    return ImageMeasurements(centre, axes, clusters, finish, means, embedding, feature_map.expose)


def measure_means(
    ask: Ask, feature_map: Map, centre: Centre, counts: np.ndarray, shares: Shares
) -> Measurement:
    return ask(means_query(feature_map, centre, len(counts)), shares.spectrum + shares.edges)


def measure_clusters(
    rng: np.random.Generator,
    ask: Ask,
    feature_map: Map,
    axes: Axes,
    sizes: Sizes,
    shares: Shares,
    finish: Finish | None,
) -> tuple[Clusters, Measurement]:
    """The clusters, and then their embedding."""
    clusters = find_clusters(rng, ask, feature_map, axes, sizes.few, sizes.clusters, shares.kmeans)
    query = clusters_query("cluster embedding", feature_map, axes, clusters, sizes.axes, finish)
    return clusters, ask(query, shares.clusters)


def find_clusters(
    rng: np.random.Generator,
    ask: Ask,
    feature_map: Map,
    axes: Axes,
    few: int,
    wanted: np.ndarray,
    share: float,
) -> Clusters:
    """A few rounds of k-means on the first `few` axes, for each class's `wanted` clusters."""
    clusters = kmeans.first_guess(rng, axes.spreads[:few], wanted)
    for i in range(1, _ROUNDS + 1):
        query = clusters_query(f"k-means {i}", feature_map, axes, clusters, few)
        found, codes = kmeans.read(ask(query, share / _ROUNDS), axes, clusters, few)
        clusters = kmeans.moved(clusters, codes)
        if i < _ROUNDS:
            clusters = kmeans.rebalanced(rng, clusters, found)
    return clusters


def measure_ground(ask: Ask, rows: float, share: float) -> tuple[float, float]:
    """The shares of the pixels that are black, and that are the same as their neighbours."""

    def shares(record: Record) -> jax.Array:
        step = math.ceil(max(record.x.shape[:2]) / 32)
        x = record.x[:: min(step, len(record.x) - 1), :: min(step, record.x.shape[1] - 1)]
        change = abs(x[1:, 1:] - x[:-1, 1:]) + abs(x[1:, 1:] - x[1:, :-1])
        return jnp.array([(x.max(-1) < 0.02).mean(), (change.max(-1) < 0.01).mean()]) - 0.5

    black, flat = 0.5 + ask(Query("ground", shares, 0.5**0.5), share).total[0] / rows
    return black, flat


def measure_centre(ask: Ask, feature_map: FeatureMap, rows: float, shares: Shares) -> Centre:
    """The mean of each part over all images, and then the geometric mean distance from it."""
    spectrum = Spectrum(feature_map.shape)
    form = jax.eval_shape(feature_map, jnp.zeros(feature_map.shape))
    lengths = [part.size for part in form.parts]
    # Generous norms: the first is about a white image's. Longer ones only shift the centre.
    bounds = np.array([2 * math.sqrt(math.prod(feature_map.shape)), 0.6 * math.sqrt(lengths[1])])
    scales = np.sqrt([0.8, 0.2])

    def scaled(record: Record) -> jax.Array:
        parts = zip(feature_map(record.x).parts, bounds, scales, strict=True)
        return jnp.concatenate([scale * clip(part, bound) for part, bound, scale in parts])

    answer = ask(Query("centre", scaled, 1.0), shares.centre)
    units = bounds / scales / rows
    means = np.split(answer.total[0] * np.repeat(units, lengths), np.cumsum(lengths)[:-1])
    means[0] = spectrum.denoise(means[0][None], answer.sigma * units[:1])[0]
    means = [mean.astype(np.float32) for mean in means]

    def octaves(record: Record) -> jax.Array:
        parts = zip(feature_map(record.x).parts, means, strict=True)
        distances = jnp.array([jnp.linalg.norm(part - mean) for part, mean in parts])
        return jnp.clip(jnp.log2(distances / bounds) / _OCTAVES + 0.75, -1, 1)

    answer = ask(Query("radii", octaves, math.sqrt(len(means))), shares.radii)
    radii = bounds * 2 ** (_OCTAVES * (np.clip(answer.total[0] / rows, -1, 1) - 0.75))
    parts = np.array([shares.spectrum, shares.edges])
    return Centre(means, (radii * [1.2, 1.4]).astype(np.float32), parts / parts.sum())


def class_offsets(
    feature_map: Map, centre: Centre, means: Measurement, counts: np.ndarray
) -> np.ndarray:
    """Each class's mean spectrum, less the centre's."""
    units = centre.radii[0] / math.sqrt(centre.shares[0]) / counts
    size = len(centre.means[0])
    return feature_map.denoise(means.total[:, :size] * units[:, None], means.sigma * units)


def _finish(centre: Centre, means: Measurement, counts: np.ndarray) -> Finish:
    first, count = len(centre.means[0]), len(centre.means[1])
    share = centre.shares[1]
    # Shrunk towards the centre, where a class is too small for its offset to be seen.
    gains = math.sqrt(share) * counts / (share * counts**2 + 4 * count * means.sigma**2)
    offsets = centre.radii[1] * gains[:, None] * means.total[:, first : first + count]
    return Finish((centre.means[1] + offsets).astype(np.float32), 0.6 * centre.radii[1])


def measure_axes(
    ask: Ask,
    feature_map: Map,
    centre: Centre,
    offsets: np.ndarray,
    counts: np.ndarray,
    waves: np.ndarray,
    count: int,
    share: float,
) -> Axes:
    """Principal components of the covariance within classes, by "Analyze Gauss" (Dwork 2014).

    They are sought among `waves`: indices into the spectrum, or orthonormal columns.
    """
    class_means = (centre.means[0] + offsets).astype(np.float32)
    between = np.average(np.square(offsets).sum(1), weights=counts) / centre.radii[0] ** 2
    radius = centre.radii[0] * math.sqrt(max(0.65 - between, 0.1))

    def vector(record: Record) -> Outer:
        offset = feature_map(record.x).spectrum - jnp.asarray(class_means)[record.label]
        offset = clip(offset[waves] if waves.ndim == 1 else offset @ waves, radius)
        return Outer(offset, offset)

    answer = ask(Query("axes", vector, 1.0), share)
    sums = answer.total.reshape(waves.shape[-1], -1)
    variances, directions = (v[..., ::-1][..., :count] for v in np.linalg.eigh(sums + sums.T))
    # A sign that no LAPACK can flip, so that a resumed run reads its journal as it was written.
    directions *= np.sign(directions[abs(directions).argmax(0), np.arange(count)])
    spreads = radius * np.sqrt(np.maximum(variances / 2, answer.sigma) / counts.sum())
    scales = 1 / np.sqrt(spreads * spreads.sum())  # Halfway to white, and a total variance of 1.
    columns = np.arange(class_means.shape[1])[:, None] == waves if waves.ndim == 1 else waves
    basis = columns @ directions
    arrays = basis * scales, (basis / scales).T, spreads * scales
    return Axes(class_means, *(array.astype(np.float32) for array in arrays))
