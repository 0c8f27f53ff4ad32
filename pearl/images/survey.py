"""The order in which images are measured. Each answer makes the next query's vectors shorter.

The only way to an image is `ask`, which is a curator's `measure`. All else is computed from its
answers and from the noised class counts, so all of it is safe to publish.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images import clusters as kmeans
from pearl.images.features import clip
from pearl.images.frame import (
    Axes,
    Centre,
    Clusters,
    Finish,
    Lens,
    clusters_query,
    means_query,
)
from pearl.images.spectrum import Spectrum
from pearl.queries import Measurement, Outer, Query, Record

Ask = Callable[[Query, float], Measurement]

_ROUNDS = 3  # Of k-means.
_OCTAVES = 4.0  # A radius is sought within this many, on either side of an eighth of its bound.


@dataclasses.dataclass(frozen=True)
class Shares:
    """How the budget is divided. Only their ratios matter. The edges may have none."""

    centre: float = 0.028
    radii: float = 0.007
    spectrum: float = 0.11
    edges: float = 0.07
    axes: float = 0.195
    kmeans: float = 0.17
    clusters: float = 0.42


class Sizes(NamedTuple):
    """How much detail the budget can resolve."""

    waves: int  # The slowest coefficients of the spectrum, among which axes are sought.
    axes: int
    few: int  # Axes on which images are clustered.
    clusters: np.ndarray  # For each class.


class Survey(NamedTuple):
    """The frame, and the measurements in it that a generator is fitted to."""

    centre: Centre
    axes: Axes
    clusters: Clusters
    finish: Finish | None
    means: Measurement
    embedding: Measurement
    expose: bool = True  # The lens's.

    @property
    def measurements(self) -> list[Measurement]:
        return [self.means, self.embedding]

    @property
    def frame(self) -> dict[str, Any]:
        """The arrays from which the measurements' queries can be built again."""
        names = ("centre", "axes", "clusters", "finish", "expose")
        return {name: getattr(self, name) for name in names}


def choose_sizes(shape: tuple[int, int, int], counts: np.ndarray, sigma: float, most: int) -> Sizes:
    """From the noised class `counts`, the whole budget's `sigma`, and the `most` clusters in all.

    The powers were tuned on a validation split of MNIST and Fashion-MNIST, from ε = 0.2 to 10.

    >>> choose_sizes((28, 28, 1), np.array([50_000, 10_000]), sigma=3.73, most=1000)
    Sizes(waves=300, axes=80, few=24, clusters=array([249,  50]))
    """
    signal = min(counts.sum() / sigma / 16_000, 10)  # 1 for 60,000 images at ε = 1.
    waves = int(np.clip(300 * signal**0.25, 1, Spectrum(shape).size))
    axes = int(np.clip(80 * signal**0.35, 1, waves))
    images_each = max(70 * sigma**0.8, counts.sum() / most, 50)
    # Every class's answer is as wide as the largest's, so that one must not be too far ahead.
    clusters = np.rint(counts / images_each).clip(1, max(8 * most // len(counts), 1)).astype(int)
    few = int(np.clip(24 * signal**0.2, 1, axes))
    return Sizes(waves, axes, few, clusters)


def survey(
    rng: np.random.Generator,
    ask: Ask,
    lens: Lens,
    counts: np.ndarray,
    sizes: Sizes,
    shares: Shares,
    budget: float,
) -> Survey:
    """Spend the share `budget` on images whose classes have the noised, positive `counts`."""
    unit = budget / sum(dataclasses.astuple(shares))
    shares = Shares(*(unit * share for share in dataclasses.astuple(shares)))
    centre = _centre(ask, lens, counts.sum(), shares)
    query = means_query(lens, centre, len(counts))
    means = ask(query, shares.spectrum + shares.edges)
    axes = _axes(
        ask, lens, centre, _class_offsets(lens, centre, means, counts), counts, sizes, shares
    )
    clusters = kmeans.first_guess(rng, axes.spreads[: sizes.few], sizes.clusters)
    for i in range(1, _ROUNDS + 1):
        query = clusters_query(f"k-means {i}", lens, axes, clusters, sizes.few)
        found, codes = kmeans.read(ask(query, shares.kmeans / _ROUNDS), axes, clusters, sizes.few)
        clusters = kmeans.moved(clusters, codes)
        clusters = kmeans.rebalanced(rng, clusters, found) if i < _ROUNDS else clusters
    finish = _finish(centre, means, counts) if shares.edges else None
    query = clusters_query("cluster embedding", lens, axes, clusters, sizes.axes, finish)
    embedding = ask(query, shares.clusters)
    return Survey(centre, axes, clusters, finish, means, embedding, lens.expose)


def _centre(ask: Ask, lens: Lens, rows: float, shares: Shares) -> Centre:
    """The mean of each part over all images, and then the geometric mean distance from it."""
    spectrum = Spectrum(lens.shape)
    lengths = [part.size for part in jax.eval_shape(lens, jnp.zeros(lens.shape)).parts]
    # Generous norms: the first is about a white image's. Longer ones only shift the centre.
    bounds = np.array([2 * math.sqrt(math.prod(lens.shape)), 0.6 * math.sqrt(lengths[1])])
    scales = np.sqrt([0.8, 0.2])

    def scaled(record: Record) -> jax.Array:
        parts = zip(lens(record.x).parts, bounds, scales, strict=True)
        return jnp.concatenate([scale * clip(part, bound) for part, bound, scale in parts])

    answer = ask(Query("centre", scaled, 1.0), shares.centre)
    units = bounds / scales / rows
    means = np.split(answer.total[0] * np.repeat(units, lengths), np.cumsum(lengths)[:-1])
    means[0] = spectrum.denoise(means[0][None], answer.sigma * units[:1])[0]
    means = [mean.astype(np.float32) for mean in means]

    def octaves(record: Record) -> jax.Array:
        parts = zip(lens(record.x).parts, means, strict=True)
        distances = jnp.array([jnp.linalg.norm(part - mean) for part, mean in parts])
        return jnp.clip(jnp.log2(distances / bounds) / _OCTAVES + 0.75, -1, 1)

    answer = ask(Query("radii", octaves, math.sqrt(len(means))), shares.radii)
    radii = bounds * 2 ** (_OCTAVES * (np.clip(answer.total[0] / rows, -1, 1) - 0.75))
    parts = np.array([shares.spectrum, shares.edges])
    return Centre(means, (radii * [1.2, 1.4]).astype(np.float32), parts / parts.sum())


def _class_offsets(
    lens: Lens, centre: Centre, means: Measurement, counts: np.ndarray
) -> np.ndarray:
    """Each class's mean spectrum, less the centre's."""
    spectrum, units = Spectrum(lens.shape), centre.radii[0] / math.sqrt(centre.shares[0]) / counts
    return spectrum.denoise(means.total[:, : spectrum.size] * units[:, None], means.sigma * units)


def _finish(centre: Centre, means: Measurement, counts: np.ndarray) -> Finish:
    first, count = len(centre.means[0]), len(centre.means[1])
    share = centre.shares[1]
    # Shrunk towards the centre, where a class is too small for its offset to be seen.
    gains = math.sqrt(share) * counts / (share * counts**2 + 4 * count * means.sigma**2)
    offsets = centre.radii[1] * gains[:, None] * means.total[:, first : first + count]
    return Finish((centre.means[1] + offsets).astype(np.float32), 0.6 * centre.radii[1])


def _axes(
    ask: Ask,
    lens: Lens,
    centre: Centre,
    offsets: np.ndarray,
    counts: np.ndarray,
    sizes: Sizes,
    shares: Shares,
) -> Axes:
    """Principal components of the covariance within classes, by "Analyze Gauss" (Dwork 2014)."""
    waves = np.argsort(Spectrum(lens.shape).frequencies, kind="stable")[: sizes.waves]
    class_means = (centre.means[0] + offsets).astype(np.float32)
    between = np.average(np.square(offsets).sum(1), weights=counts) / centre.radii[0] ** 2
    radius = centre.radii[0] * math.sqrt(max(0.65 - between, 0.1))

    def vector(record: Record) -> Outer:
        offset = clip(
            (lens(record.x).spectrum - jnp.asarray(class_means)[record.label])[waves], radius
        )
        return Outer(offset, offset)

    answer = ask(Query("axes", vector, 1.0), shares.axes)
    sums = answer.total.reshape(len(waves), -1)
    variances, directions = (v[..., ::-1][..., : sizes.axes] for v in np.linalg.eigh(sums + sums.T))
    # A sign that no LAPACK can flip, so that a resumed run reads its journal as it was written.
    directions *= np.sign(directions[abs(directions).argmax(0), np.arange(sizes.axes)])
    spreads = radius * np.sqrt(np.maximum(variances / 2, answer.sigma) / counts.sum())
    scales = 1 / np.sqrt(spreads * spreads.sum())  # Halfway to white, and a total variance of 1.
    basis = np.zeros((class_means.shape[1], sizes.axes))
    basis[waves] = directions
    arrays = basis * scales, (basis / scales).T, spreads * scales
    return Axes(class_means, *(array.astype(np.float32) for array in arrays))
