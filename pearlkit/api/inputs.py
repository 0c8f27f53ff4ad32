"""What a caller may hand to any job: a table, an array or a path."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.data import as_images, is_embeddings_archive
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.checks import as_labels
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.images.npz import open_embeddings
from pearlkit.io.tables.frames import frame_table
from pearlkit.io.tables.raw import RawTable
from pearlkit.io.tables.values import spell

_ARRAY = "the array"


def as_source(data: Any, labels: Any = None) -> str | RawTable | ImageSet:
    """A path stays one. An array of more than two axes is images, and only those have `labels`."""
    if getattr(data, "ndim", 2) > 2:
        images = as_images(np.asarray(data), _ARRAY)
        if labels is None:
            return images
        named = {"label": as_labels(_array(labels), len(images), _ARRAY)}
        return dataclasses.replace(images, attributes=named)
    if labels is not None:
        raise UserError(
            "`labels` go with an array of images or embeddings. For a table, name a `target`."
        )
    if isinstance(data, str | os.PathLike):
        return os.fspath(data)
    return data if isinstance(data, ImageSet) else frame_table(data)


def as_embeddings(data: Any) -> EmbeddingSet | None:
    """From an archive or a dict with `embeddings`, or a pair of a matrix and its labels or None."""
    if isinstance(data, str | os.PathLike):
        return open_embeddings(Path(data)) if is_embeddings_archive(os.fspath(data)) else None
    if isinstance(data, Mapping) and {"embeddings"} <= {*data} <= {"embeddings", "labels"}:
        data = data["embeddings"], data.get("labels")
    if not (isinstance(data, tuple) and len(data) == 2 and getattr(data[0], "ndim", 0) == 2):
        return data if isinstance(data, EmbeddingSet) else None
    if hasattr(type(data[0]), "columns"):
        return None
    matrix = np.asarray(data[0])
    return EmbeddingSet.of(_ARRAY, lambda: matrix, None if data[1] is None else _array(data[1]))


def _array(labels: Any) -> np.ndarray:
    """Those of a list are spelled each on its own, so that none decides the others' type."""
    is_typed = hasattr(labels, "dtype") and np.asarray(labels).dtype != object
    return np.asarray(labels if is_typed else [spell(label) for label in labels])
