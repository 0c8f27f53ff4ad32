"""Which files of a folder are a split's images, and what their classes are. No file is opened."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.io.images.files import SUFFIXES, UNREAD_SUFFIXES
from pearlkit.io.images.image_set import NoSuchSplit
from pearlkit.io.tree import walk
from pearlkit.terminal import note

# The first of a split's names that is present is read.
_SPLITS = {
    "train": ("train", "training"),
    "test": ("test", "testing", "val", "valid", "validation"),
}
_IMAGE_ENDINGS = tuple(SUFFIXES | UNREAD_SUFFIXES)
_NAMES_SHOWN = 5
TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".txt", ".jsonl", ".parquet", ".xlsx")


class Layout(NamedTuple):
    folder: Path  # The split's own.
    files: list[str]  # Relative to it.
    labels: np.ndarray | None


def read_layout(source: Path, split: str) -> Layout:
    """List a split's images, and tell the operator what is skipped."""
    entries = list(walk(source))
    images = [entry for entry in entries if entry.lower().endswith(_IMAGE_ENDINGS)]
    if not images:
        raise UserError(
            f"{source} holds no image files and no IDX files. Name a folder of PNG, JPEG, BMP, "
            "TIFF, WebP, GIF or PGM/PPM files, the folder that holds train-images-idx3-ubyte, or "
            "an .npz or .h5 file."
        )
    prefix = _split_prefix(source, _subfolders(source, images), split)
    folder = source / prefix
    files = [image.removeprefix(prefix) for image in images if image.startswith(prefix)]
    labels = _labels(folder, files) if _subfolders(folder, files) else None
    own = [e for e in entries if e.startswith(prefix) or "/" not in e]
    _note_skipped(source, [e for e in own if not _is_table(e.removeprefix(prefix))], images)
    return Layout(folder, files, labels)


def some_of(names: Sequence[str]) -> str:
    """
    >>> some_of("abcdefg")
    'a, b, c, d, e and 2 more'
    """
    return listed(names, _NAMES_SHOWN, show=str)


def is_of_other_split(table: Path, layout: Layout) -> bool:
    """Whether a table is named as test.csv is, while the images are those of train/."""
    names = {name for each in _SPLITS.values() for name in each}
    own, stem = layout.folder.name.lower(), table.name.partition(".")[0].lower()
    return own in names and stem in names - {own}


def _is_table(entry: str) -> bool:
    return "/" not in entry and entry.lower().endswith(TABLE_SUFFIXES)


def _subfolders(folder: Path, images: list[str]) -> list[str]:
    """Those that hold images. If there are any, they must hold all of them."""
    names = sorted({image.partition("/")[0] for image in images if "/" in image})
    loose = next((image for image in images if "/" not in image), None)
    if names and loose:
        raise UserError(
            f"{folder / loose} lies beside subfolders of images ({some_of(names)}), so it has no "
            "class. Move it into its class's folder or out of the source, or put all the images "
            "in one folder to use no labels."
        )
    return names


def _split_prefix(source: Path, subfolders: list[str], split: str) -> str:
    """The split's folder with a "/" after it, or nothing if the source is not split."""
    found = {
        each: [name for usual in names for name in subfolders if name.lower() == usual]
        for each, names in _SPLITS.items()
    }
    others = [name for name in subfolders if name not in found["train"] + found["test"]]
    if others and all(found.values()):  # With "train" alone, they may be vehicles.
        raise UserError(
            f"{source / others[0]} lies beside {found['train'][0]} and {found['test'][0]}, so "
            "these could be splits or classes. Name one split's folder, or rename the classes."
        )
    if others or not subfolders:
        if split != "train":
            raise NoSuchSplit(f"{source} has no test split. Put its images in train/ and test/.")
        return ""
    if not found[split]:
        raise NoSuchSplit(
            f"{source} has no images in a {split} folder, only in {some_of(subfolders)}. "
            f"Add {split}/, or name one of those folders."
        )
    return f"{found[split][0]}/"


def _labels(folder: Path, files: list[str]) -> np.ndarray:
    if nested := next((file for file in files if file.count("/") > 1), None):
        raise UserError(
            f"{folder / nested} lies in a folder within a class's folder. Move the images up into "
            f"{folder / nested.partition('/')[0]}, or name the folder that holds the classes."
        )
    classes = [file.partition("/")[0] for file in files]
    names = {name: _class_name(folder, name) for name in dict.fromkeys(classes)}
    return np.array([names[name] for name in classes])


def _class_name(folder: Path, name: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError as error:
        raise UserError(
            f"The name of the folder {name!a} in {folder} is not UTF-8, so it cannot be a label. "
            "Rename it."
        ) from error
    return unicodedata.normalize("NFC", name)  # macOS stores "é" as "e" and an accent.


def _note_skipped(source: Path, entries: list[str], images: list[str]) -> None:
    kept = set(images)
    if strays := [entry for entry in entries if entry not in kept and not entry.endswith("/")]:
        note(f"Files in {source} that are skipped, as they are not images: {some_of(strays)}.")
    # A class without images is no mistake: removing one person's image may leave one.
    used = {image[: image.rfind("/") + 1] for image in images}
    used |= {folder[: folder.find("/") + 1] for folder in used}
    if empty := [entry for entry in entries if entry.endswith("/") and entry not in used]:
        note(f"Folders in {source} that are skipped, as they hold no images: {some_of(empty)}.")
