"""Spending on photographs what the first queries of images leave."""

import numpy as np

import pearl
from pearl.images.features import FeatureMap
from pearl.images.frame import Centre
from pearl.photos import measuring
from pearl.photos.clusters import measure_partition, wanted_clusters
from pearl.photos.scenes import Canvas
from pearl.privacy.sums import each_alone

_MOST_KEPT = 150_000


def measure_photographs(
    rng: np.random.Generator,
    curator: pearl.Curator,
    feature_map: FeatureMap,
    centre: Centre,
    counts: np.ndarray,
) -> measuring.PhotoMeasurements:
    ask, sigma, canvas = curator.measure, curator.sigma(1.0), Canvas(feature_map.shape)
    # The activations are computed once and kept. Of very many images, each has a coin of its own.
    chance = min(_MOST_KEPT / counts.sum(), 1)
    partition = measuring.measure_classes(ask, feature_map, centre, counts, curator.left)
    wanted = wanted_clusters(chance * counts, sigma)
    if wanted.max() > 1:
        partition = measure_partition(
            rng, ask, feature_map, centre, partition, wanted, curator.left
        )
    textures = measuring.measure_textures(
        ask, feature_map, centre.radii[0], partition, curator.left
    )
    network, sample = measuring.choose_network(rng, canvas, textures, partition.counts)
    features = each_alone(measuring.features_of(network, canvas, partition))

    def featured(batch: pearl.Record) -> measuring.Activations:
        kept = np.random.default_rng().random(len(batch.x)) < chance
        x, clusters = features(pearl.Record(batch.x[kept], batch.label[kept]))
        return measuring.Activations(x, batch.label[kept], clusters)

    ask = curator.view(featured, keep=True).measure
    known = textures, network, sample, partition._replace(counts=chance * partition.counts)
    return measuring.measure_activations(ask, *known, sigma, curator.left)
