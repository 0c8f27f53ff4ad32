"""From what the user typed to an `ImageSet`."""

from pathlib import Path

from pearlkit.datasets.shapes import LOOKALIKE, open_lookalike
from pearlkit.errors import UserError, suggest
from pearlkit.io.images.folder import open_image_folder
from pearlkit.io.images.hdf5 import open_hdf5
from pearlkit.io.images.idx import holds_idx, open_idx
from pearlkit.io.images.image_set import ImageSet, NoSuchSplit
from pearlkit.io.images.npz import open_npz
from pearlkit.io.images.resizing import resized
from pearlkit.io.images.tfds import open_tfds

_TFDS = "tfds:"
_FILE_READERS = {".npz": open_npz, ".h5": open_hdf5, ".hdf5": open_hdf5}


def is_image_source(source: str) -> bool:
    """Whether `source` has the form of a source of images. Nothing is opened.

    >>> [is_image_source(s) for s in ("tfds:mnist", "digits.npz", "people.csv")]
    [True, True, False]
    """
    if source == LOOKALIKE or source.startswith(_TFDS):
        return True
    path = Path(source)
    return path.suffix.lower() in _FILE_READERS or (source != "" and path.is_dir())


def open_images(source: str, split: str = "train", size: int | None = None) -> ImageSet:
    """Open one split of a source of images.

    Args:
        source: A folder of image files or of IDX files, an .npz or HDF5 file, "tfds:NAME" or
            "shapes-lookalike".
        split: "train" or "test". A source that is not split is all "train".
        size: If given, each image is cropped to the square at its centre and resized to this side.
    """
    if size is not None and size < 1:
        raise UserError(f"Images cannot be resized to {size} pixels. Give a size of 1 or more.")
    if split not in ("train", "test"):
        raise UserError(f"There is no split named {split!r}. Use 'train' or 'test'.")
    if not is_image_source(source):
        raise UserError(
            f"{source!r} is not a source of images. Name an existing folder of image files or "
            f"IDX files, an .npz or .h5 file, tfds:NAME or {LOOKALIKE}."
            f"{suggest(source, [LOOKALIKE])}"
        )
    images = _open(source, split, size)
    return images if size is None else resized(images, size)


def _open(source: str, split: str, size: int | None) -> ImageSet:
    if source.startswith(_TFDS):
        return open_tfds(source.removeprefix(_TFDS), split, size)
    if source == LOOKALIKE:
        _require_train(source, split)
        return open_lookalike()
    try:
        return _open_path(Path(source), split, size)
    except OSError as error:
        raise UserError(
            f"{error.filename or source} could not be opened: {error.strerror}. "
            "Check the path and its permissions."
        ) from error


def _open_path(path: Path, split: str, size: int | None) -> ImageSet:
    if path.is_dir():
        return open_idx(path, split) if holds_idx(path) else open_image_folder(path, split, size)
    path.open("rb").close()  # The readers would report a missing file as a damaged one.
    _require_train(str(path), split)
    return _FILE_READERS[path.suffix.lower()](path)


def _require_train(source: str, split: str) -> None:
    if split != "train":
        raise NoSuchSplit(f"{source} has no {split} split. Hold out some of its images instead.")
