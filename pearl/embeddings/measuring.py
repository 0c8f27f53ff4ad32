"""The order in which embeddings are measured. As for images, the only way to a record is `ask`."""

import math

import jax.numpy as jnp
import numpy as np

from pearl.classifier import Classifier, is_affordable, measure_classifier
from pearl.embeddings.mixture import standard_mixture, trial
from pearl.embeddings.scale import Scale, measure_scale
from pearl.images.features import clip
from pearl.images.frame import Centre
from pearl.images.measurements import ImageMeasurements, Shares
from pearl.images.measuring import (
    Ask,
    Sizes,
    class_offsets,
    cluster_counts,
    measure_axes,
    measure_clusters,
    measure_means,
)
from pearl.queries import Outer, Query, Record

SHARES = Shares(centre=0.1, radii=0, spectrum=0.27, edges=0, axes=0.45, kmeans=0.06, clusters=0.12)
_DENSE = 1024  # Noising a wider covariance whole would take minutes.
_SKETCH, _ROUNDS = 64, 2
_RADIUS = 1.2
_CLASSIFIER = 0.55  # Its share, where there are labels and enough records.
_AXES, _FEW, _MOST_CLUSTERS = 128, 12, 100


def measure_embeddings(
    rng: np.random.Generator, ask: Ask, width: int, counts: np.ndarray, sigma: float, budget: float
) -> tuple[Scale, ImageMeasurements, Classifier | None]:
    """Spend the share `budget`, on classes with the noised `counts`. `sigma` is the whole's."""
    parting = _CLASSIFIER * budget * is_affordable(width, counts, sigma)
    shares = SHARES.of(budget - parting)
    scale = measure_scale(ask, width, counts.sum(), shares.centre)
    parts = [np.zeros(width, np.float32), np.zeros(0, np.float32)]
    centre = Centre(parts, np.float32([_RADIUS * scale.variance**0.5, 1]), np.array([1.0, 0.0]))  # type: ignore[arg-type]
    means = measure_means(ask, scale, centre, counts, shares)
    offsets, waves, share = (
        class_offsets(scale, centre, means, counts),
        np.arange(width),
        shares.axes,
    )
    if width > _DENSE:
        waves, share = _subspace(rng, ask, scale, offsets, counts, 0.7 * share), 0.3 * share
    size = min(_AXES, waves.shape[-1])
    clusters = cluster_counts(counts, 8 * sigma, _MOST_CLUSTERS)
    sizes = Sizes(waves.shape[-1], size, min(_FEW, size), clusters)
    axes = measure_axes(ask, scale, centre, offsets, counts, waves, size, share)
    found, embedding = measure_clusters(rng, ask, scale, axes, sizes, shares, None)
    answers = ImageMeasurements(centre, axes, found, None, means, embedding, False)
    if not parting:
        return scale, answers, None
    sample = trial(rng, standard_mixture(scale, answers, counts), answers, counts)
    known = sample, offsets.astype(np.float32), counts, parting
    return scale, answers, measure_classifier(ask, lambda record: scale(record.x).spectrum, *known)


def _subspace(
    rng: np.random.Generator,
    ask: Ask,
    scale: Scale,
    offsets: np.ndarray,
    counts: np.ndarray,
    share: float,
) -> np.ndarray:
    """(d, k) orthonormal: the class means, and a noisy power method's (Hardt and Price 2014)."""
    width, means = offsets.shape[1], offsets.astype(np.float32)
    basis, length = _orthonormal(rng.normal(size=(width, _SKETCH))), math.sqrt(_SKETCH / width)
    for i in range(1, _ROUNDS + 1):

        def vector(record: Record, basis: np.ndarray = basis, length: float = length) -> Outer:
            offset = clip(scale(record.x).spectrum - jnp.asarray(means)[record.label], 1.0)
            return Outer(clip(offset @ basis, length), offset)

        answer = ask(Query(f"subspace {i}", vector, 1.0), share / _ROUNDS)
        basis, length = _orthonormal(answer.total.reshape(_SKETCH, width).T), 0.6
    return _orthonormal(np.hstack([offsets[np.argsort(-counts)[:_SKETCH]].T, basis]))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """With signs that no LAPACK can flip, so that a resumed run asks what it asked before."""
    basis, triangle = np.linalg.qr(columns)
    return (basis * np.where(triangle.diagonal() < 0, -1, 1)).astype(np.float32)
