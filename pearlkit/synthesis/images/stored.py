"""The class means, axes, clusters and classifier of images or of embeddings, from their file."""

from pearl.classifier import Classifier
from pearl.images import frame
from pearl.images.features import Map
from pearl.images.measurements import ImageMeasurements
from pearlkit.synthesis.answers import Stored


def restored_answers(stored: Stored, feature_map: Map) -> ImageMeasurements:
    arrays = stored.arrays
    parts = [arrays[f"frame/centre/means/{i}"] for i in range(2)]
    centre = frame.Centre(parts, arrays["frame/centre/radii"], arrays["frame/centre/shares"])
    axes, clusters = stored.fields(frame.Axes, "axes"), stored.fields(frame.Clusters, "clusters")
    finish = stored.fields(frame.Finish, "finish") if "frame/finish/radius" in arrays else None
    means = stored.answer(frame.means_query(feature_map, centre, len(axes.class_means)))
    query = frame.clusters_query(
        "cluster embedding", feature_map, axes, clusters, len(axes.spreads), finish
    )
    expose = bool(arrays["frame/expose"])
    return ImageMeasurements(centre, axes, clusters, finish, means, stored.answer(query), expose)


def restored_classifier(stored: Stored) -> Classifier | None:
    is_kept = "frame/classifier/weights" in stored.arrays
    return stored.fields(Classifier, "classifier") if is_kept else None
