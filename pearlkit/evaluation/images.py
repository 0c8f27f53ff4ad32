"""Synthetic images from any tool, beside held-out real ones and independently shuffled pixels."""

import math

import numpy as np

from pearlkit.comparison.samples import thumbnails
from pearlkit.evaluation.result import Evaluation, ImageExhibits
from pearlkit.evaluation.vectors import Vectors, evaluate_vectors
from pearlkit.io.images.image_set import ImageSet


def evaluate_images(
    real: ImageSet, made: ImageSet, fresh: ImageSet | None, rng: np.random.Generator
) -> Evaluation:
    sets = thumbnails(real, made, *([] if fresh is None else [fresh]))
    vectors = [Vectors(len(each), each.read, each.attributes.get("label")) for each in sets]
    return evaluate_vectors(vectors, math.prod(sets[0].shape), _flat, ImageExhibits, rng)


def _flat(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1) / np.float32(255)
