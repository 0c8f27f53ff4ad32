"""Folders of image files. Each is decoded on opening, to check it, and is kept if there is room."""

import functools
import os
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.images.attribute_tables import read_attributes
from pearlkit.io.images.files import SUFFIXES, check_image, read_image
from pearlkit.io.images.folder_layout import Layout, read_layout, some_of
from pearlkit.io.images.image_set import Attributes, ImageFiles, ImageSet, as_rows
from pearlkit.io.images.resizing import square
from pearlkit.io.tree import walk
from pearlkit.terminal import note, track

_LONG_CHECK = 200  # Checking more files than this shows a progress bar.
_KEPT_BYTES = 2**30


def open_image_folder(source: Path, split: str, size: int | None) -> ImageSet:
    """Check one split's files. With `size` they are read as squares, and may differ in size."""
    layout = read_layout(source, split)
    shapes, kept = _decoded(layout, size)
    height, width = (size, size) if size else _one_size(layout, shapes[:, :2])
    colour = shapes[:, 2] == 3
    tell_of_colour = functools.cache(lambda: _note_made_grey(layout, colour))

    def read(channels: int, indices: np.ndarray) -> np.ndarray:
        if channels == 1:
            tell_of_colour()  # Only now are the channels settled.
        rows, shape = as_rows(indices, len(layout.files)), (height, width, channels)
        images = np.empty((len(rows), *shape), np.uint8)
        for i, row in enumerate(rows):
            # Colour is made grey before it is resized, so what was kept would round otherwise.
            if row < len(kept) and kept[row].shape[2] <= channels:
                images[i] = kept[row]
            else:
                images[i] = _pixels(layout.folder / layout.files[row], shape, size)
        return images

    majority = 3 if colour.mean() >= 0.5 else 1  # A tie keeps the colour.
    return ImageSet(
        source.resolve().name,
        (height, width, majority),
        len(layout.files),
        Attributes(layout.labels, lambda: read_attributes(source, layout)),
        functools.partial(read, majority),
        ImageFiles(layout.folder, colour, read),
    )


def require_plain_split(source: Path, images: ImageSet) -> None:
    """Refuse a folder named train that one image elsewhere could make a class, or could displace.

    Every other change of layout that one image can make is refused by `read_layout`.
    """
    if images.files is None or (folder := images.files.folder) == source:
        return
    files = (entry for entry in walk(source) if entry.lower().endswith(tuple(SUFFIXES)))
    others = {file.partition("/")[0] for file in files} - {folder.name}
    if any(name.lower().startswith("train") for name in others):
        raise UserError(f"{source} has two training folders. Name the one to use, as in {folder}.")
    if not others and "label" not in images.attributes:
        raise UserError(
            f"{folder} is the only folder of images in {source}, so it could be a split or a "
            f"class. Name {folder} itself, or rename the class."
        )


def _decoded(layout: Layout, size: int | None) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each image's height, width and channels, and the pixels of as many as there is room for.

    One refusal tells of all the bad files.
    """

    def decode(file: str) -> np.ndarray | UserError:
        try:
            image = check_image(layout.folder / file, size)
        except UserError as error:
            return error
        return np.atleast_3d(np.asarray(square(image, size) if size else image))

    files, shapes = layout.files, np.empty((len(layout.files), 3), np.int32)
    kept: list[np.ndarray] = []
    failures: dict[str, UserError] = {}
    room, workers = _KEPT_BYTES, min(os.cpu_count() or 1, 8)
    starts = range(0, len(files), 4 * workers)  # A few at a time, since large ones are not kept.
    # Threads restore the filters of warnings in any order. This block puts them right.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(workers) as pool:
        for start in track(starts, "Checking images") if len(files) > _LONG_CHECK else starts:
            for i, found in enumerate(pool.map(decode, files[start : start + starts.step]), start):
                if isinstance(found, UserError):
                    failures[files[i]] = found
                    continue
                shapes[i], room = found.shape, room - found.nbytes
                kept += [found] * (room >= 0)
    for first in failures.values():
        if others := list(failures)[1:]:
            raise UserError(f"{first} These cannot be read either: {some_of(others)}.") from first
        raise first
    return shapes, kept


def _one_size(layout: Layout, sizes: np.ndarray) -> tuple[int, int]:
    distinct, counts = np.unique(sizes, axis=0, return_counts=True)
    height, width = distinct[counts.argmax()].tolist()
    odd = np.flatnonzero((sizes != (height, width)).any(axis=1))
    if odd.size:
        raise UserError(
            f"{layout.folder / layout.files[odd[0]]} is {sizes[odd[0], 1]} × {sizes[odd[0], 0]} "
            f"pixels, but the commonest size is {width} × {height} ({counts.max():,} of "
            f"{len(sizes):,} images). All must have one size: resize them, or give `synthesize` "
            "--size N, or an experiment --config.image_size=N."
        )
    return height, width


def _note_made_grey(layout: Layout, colour: np.ndarray) -> None:
    if names := [layout.files[i] for i in np.flatnonzero(colour)]:
        note(f"The colour images in {layout.folder} are read as grey: {some_of(names)}.")


def _pixels(path: Path, shape: tuple[int, int, int], size: int | None) -> np.ndarray:
    image = read_image(path, size).convert("L" if shape[2] == 1 else "RGB")
    if size:
        image = square(image, size)
    if (image.height, image.width) != shape[:2]:
        raise UserError(f"{path} changed size while it was in use. Put it back, and run again.")
    return np.asarray(image).reshape(shape)
