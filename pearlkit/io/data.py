"""A file of any kind of data: a table, an (n, d) array of embeddings, or images."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError
from pearlkit.io.embeddings import Mapped, widened
from pearlkit.io.images.checks import image_shape, pixel_gain, to_uint8
from pearlkit.io.images.image_set import ImageSet, in_memory
from pearlkit.io.images.npz import map_embeddings, read_members, read_npy
from pearlkit.io.sources import is_image_source, open_images
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.raw import RawTable
from pearlkit.io.tables.reading import open_table
from pearlkit.terminal import note


class Source(NamedTuple):
    """A file's inputs, and any arrays of labels that it holds beside them."""

    inputs: RawTable | np.ndarray | ImageSet
    labels: pd.DataFrame


def open_inputs(
    source: str, columns: Sequence[str], layout: Layout
) -> RawTable | np.ndarray | ImageSet | Mapped:
    """As `open_source`, with no labels, and without reading large embeddings into memory."""
    if holds_embeddings(source) and (array := map_embeddings(Path(source))):
        return Mapped(array)
    return open_source(source, columns, layout).inputs


def as_array_data(x: Any, where: str) -> np.ndarray | ImageSet:
    """An array of two axes is embeddings, and one of more is images."""
    x = np.asarray(x.toarray() if hasattr(x, "toarray") else x)
    if x.ndim < 2:
        raise UserError(f"{where} has shape {x.shape}. Reshape your data to a row for each record.")
    if x.ndim > 2:
        return as_images(x, where)
    return widened(x)


def as_images(pixels: np.ndarray, where: str) -> ImageSet:
    """An array of more than two axes, as images with no labels."""
    shape = image_shape(pixels.shape, where)
    images = to_uint8(pixels, pixel_gain(pixels, where)).reshape(-1, *shape)
    return in_memory(Path(where).name, images, {})


def open_source(source: str, columns: Sequence[str], layout: Layout) -> Source:
    """`columns` are names that the caller knows, which help to find a table's header."""
    path = Path(source)
    if path.suffix.lower() in (".npy", ".npz"):
        return _arrays(path)
    if is_image_source(source):
        images = open_images(source)
        return Source(images, pd.DataFrame(dict(images.attributes)))
    return Source(open_table(path, columns, layout), pd.DataFrame())


def holds_embeddings(source: str) -> bool:
    """Whether it is an .npy file, or an .npz file with an array of that name and no images."""
    suffix = Path(source).suffix.lower()
    try:
        if suffix == ".npz":
            with zipfile.ZipFile(source) as archive:
                return {"embeddings.npy", "images.npy"} & {*archive.namelist()} == {
                    "embeddings.npy"
                }
    except (OSError, zipfile.BadZipFile):
        return False  # Its reader says what is wrong.
    return suffix == ".npy"


def is_embeddings_archive(source: str) -> bool:
    """A bare .npy file does not say whether its rows are embeddings or flattened images."""
    return source.lower().endswith(".npz") and holds_embeddings(source)


def _arrays(path: Path) -> Source:
    arrays = {"x": read_npy(path)} if path.suffix.lower() == ".npy" else read_members(path)
    wide = [name for name, array in arrays.items() if array.ndim > 1 and array.shape[1:] != (1,)]
    wide = [name for name in wide if name in ("images", "embeddings")] or wide
    if len(wide) != 1:
        raise UserError(f"{path} must hold one array named 'images' or 'embeddings'. Rename it.")
    values = arrays.pop(wide[0])
    data = as_array_data(values, str(path))
    if values.dtype.kind == "f" and (missing := np.count_nonzero(~np.isfinite(values))):
        note(f"Warning: {path} holds {missing:,} NaNs or infinities, which are read as unknown.")
    vectors = {n: a.ravel() for n, a in arrays.items() if a.shape in ((len(data),), (len(data), 1))}
    return Source(data, pd.DataFrame(vectors))
