"""The coordinates that earlier answers give to later queries, and the queries that use them.

A sum's noise is set by its longest possible vector. So each query here reads how an image differs
from what is already known, which is short, and clips that to about its usual length.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.images.features import Map, clip
from pearl.queries import Outer, Query, Record, label_of

COUNT = 0.25  # In a cluster's sum, the length of the entry that counts, over the residual's radius.
_ROOM = 1.1  # A residual is clipped at this times its usual length.
_SOFTNESS = 0.1  # Of a cluster's border, over its squared radius.


class Centre(NamedTuple):
    """Of all images, for each part of their features."""

    means: list[np.ndarray]
    radii: np.ndarray  # The usual distance from that mean.
    shares: np.ndarray  # Of the squared norm of `means_query`.


class Axes(NamedTuple):
    """The main ways in which an image's spectrum differs from its class's mean."""

    class_means: np.ndarray  # (classes, spectrum)
    encoder: np.ndarray  # (spectrum, axes)
    decoder: np.ndarray  # (axes, spectrum)
    spreads: np.ndarray  # (axes,) standard deviations, falling. Their squares add up to 1.

    def code(self, feature_map: Map, record: Record) -> jax.Array:
        offset = feature_map(record.x).spectrum - jnp.asarray(self.class_means)[record.label]
        return offset @ self.encoder


class Clusters(NamedTuple):
    """Points among each class's codes, on the first few axes."""

    centres: np.ndarray  # (classes, most, few axes)
    used: np.ndarray  # (classes, most) booleans. A small class has few clusters.
    radius: np.ndarray  # The usual distance from a code to its centre.


class Finish(NamedTuple):
    """What an image's code cannot tell: its edges beside its class's, and its brightness."""

    class_edges: np.ndarray  # (classes, edges)
    radius: np.ndarray  # The usual distance from them.

    def of(self, feature_map: Map, record: Record) -> jax.Array:
        """About 0.7 long."""
        features = feature_map(record.x)
        offset = features.edges - jnp.asarray(self.class_edges)[record.label]
        level = features.brightness - 0.75
        return jnp.append(0.7 * offset / self.radius, jnp.array([level, 2 * level**2]))


def means_query(feature_map: Map, centre: Centre, num_classes: int) -> Query:
    """Each class's mean spectrum and edges."""

    def vector(record: Record) -> jax.Array:
        parts = zip(feature_map(record.x).parts, *centre, strict=True)
        return jnp.concatenate(
            [
                math.sqrt(share) * clip(part - mean, radius)
                for part, mean, radius, share in parts
                if share
            ]
        )

    return Query("class means", vector, 1.0, label_of, num_classes)


def clusters_query(
    name: str,
    feature_map: Map,
    axes: Axes,
    clusters: Clusters,
    count: int,
    finish: Finish | None = None,
) -> Query:
    """For each cluster, the sum of [residual on the first `count` axes, finish, 1].

    This is the VLAD embedding of Jégou et al. (2010). Borders are soft so that it has a gradient.
    """
    few, radius = clusters.centres.shape[-1], residual_radius(axes, clusters, count)
    halves = np.where(clusters.used, np.square(clusters.centres).sum(-1) / 2, np.inf)

    def vector(record: Record) -> Outer:
        code = axes.code(feature_map, record)[:count]
        centres = jnp.asarray(clusters.centres)[record.label]
        nearness = (centres * code[:few]).sum(-1) - jnp.asarray(halves)[record.label]
        membership = jax.nn.softmax(nearness / (_SOFTNESS * clusters.radius**2))
        residual = code - jnp.pad(membership @ centres, (0, count - few))
        if finish:
            residual = jnp.append(residual, radius / _ROOM * finish.of(feature_map, record))
        unit = membership / jnp.linalg.norm(membership)
        return Outer(unit, jnp.append(clip(residual, radius), COUNT))

    return Query(name, vector, math.hypot(1, COUNT), label_of, len(axes.class_means))


def residual_radius(axes: Axes, clusters: Clusters, count: int) -> float:
    """Where a residual is clipped. Beyond the centres' few axes, it is the code itself."""
    return _ROOM * math.hypot(clusters.radius, *axes.spreads[clusters.centres.shape[-1] : count])
