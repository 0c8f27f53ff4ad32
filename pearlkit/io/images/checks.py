"""What stored images and labels must be like, whatever the file's format.

`where` names the file. An array that could be read in two ways is refused, not guessed at.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pearlkit.errors import UserError, suggest

_CHANNELS = (1, 3)

Block = tuple[slice, np.ndarray]  # Some images' rows, and a part of each of those images.


def require_images(names: list[str], where: str) -> None:
    """Check the names of a file's arrays."""
    if "images" not in names:
        raise UserError(
            f"{where} has no array named 'images'; it has {names or 'none'}. Store the pixels as "
            f"'images' and any classes as 'labels'.{suggest('images', names)}"
        )
    require_labels_named(names, where)


def require_labels_named(names: list[str], where: str) -> None:
    """A slip in the name would otherwise pass for a set without labels."""
    slips = [name for name in names if name.lower() in ("label", "labels", "y", "targets")]
    if slips and "labels" not in names:
        raise UserError(f"{where} has {slips[0]!r} but no 'labels'. Rename it to 'labels'.")


def image_shape(stored: tuple[int, ...], where: str) -> tuple[int, int, int]:
    """The height, width and channels of images in an array of shape `stored`.

    >>> image_shape((100, 28, 28), "digits.npz")
    (28, 28, 1)
    """
    found = f"The images in {where} have shape {stored}"
    if 0 in stored:
        raise UserError(f"{where} holds no images (shape {stored}). Store at least one.")
    if len(stored) not in (3, 4):
        raise UserError(f"{found}. Reshape them to (n, height, width) or (n, height, width, 3).")
    if len(stored) == 3 and stored[2] in _CHANNELS and stored[1] > 8:
        raise UserError(
            f"{found}, which looks like one image, or like flattened ones. "
            "Store all four axes: (n, height, width, channels)."
        )
    height, width, channels = (*stored, 1)[1:4]
    if channels in _CHANNELS:
        return height, width, channels
    if height in _CHANNELS:
        raise UserError(f"{found}, with channels first. Store images.transpose(0, 2, 3, 1).")
    if channels in (2, 4):
        raise UserError(f"{found}, with an alpha channel. Store images[..., :{channels - 1}].")
    raise UserError(f"{found}. The last axis must hold 1 channel (grey) or 3 (RGB).")


def pixel_gain(stored: Any, where: str, blocks: Iterable[Block] | None = None) -> int:
    """What brings the pixels to 0..255: 1 or 255. They are read only if their type leaves doubt.

    A large array is read in `blocks`. Whatever file is accepted, an image in it reads as it would
    alone, so that one person's image cannot change the others.
    """
    dtype = stored.dtype
    if dtype.kind not in "biuf":
        raise UserError(f"The images in {where} have type {dtype}. Store them as uint8.")
    if dtype == np.uint8:
        return 1
    if dtype.kind == "b":
        return 255
    low, peaks, whole = np.inf, np.full(len(stored), -np.inf), True
    for rows, block in blocks or [(slice(None), stored)]:
        if not np.isfinite(block).all():
            raise UserError(
                f"The images in {where} contain NaN or infinity. Repair or remove those images."
            )
        low = min(low, float(block.min()))
        peaks[rows] = np.maximum(peaks[rows], block.reshape(len(block), -1).max(axis=1))
        whole = whole and (dtype.kind != "f" or np.array_equal(block, np.rint(block)))
    high = peaks.max()
    if dtype.kind == "f" and low >= 0 and high <= 1:
        return 255
    if whole and low >= 0 and high <= 255:
        if dtype.kind == "f" and (peaks == 1).any():
            raise UserError(
                f"In {where}, image {np.argmax(peaks == 1)} runs from 0 to 1 and others up to "
                f"{high:g}, so their scale is in doubt. Store them as uint8."
            )
        return 1
    raise UserError(
        f"The pixels in {where} run from {low:.8g} to {high:.8g}"
        f"{'' if whole else ', with fractions'}. "
        "Rescale them to whole numbers from 0 to 255, or to floats from 0 to 1."
    )


def to_uint8(pixels: np.ndarray, gain: int) -> np.ndarray:
    """Convert pixels for which `pixel_gain` gave `gain`."""
    if gain != 1:
        pixels = np.rint(pixels * np.float32(gain))
    return pixels.astype(np.uint8, copy=False)


def as_labels(stored: np.ndarray, size: int, where: str, noun: str = "image") -> np.ndarray:
    """One integer or string for each of `size` records.

    >>> as_labels(np.array([[3.0], [1.0]]), 2, "digits.npz")
    array([3, 1])
    """
    labels = stored[:, 0] if stored.shape[1:] == (1,) else stored
    if labels.ndim != 1:
        raise UserError(
            f"The labels in {where} have shape {stored.shape}. Store one label for each {noun}; "
            "if they are one-hot, store labels.argmax(axis=1)."
        )
    if len(labels) != size:
        raise UserError(
            f"{where} has {size} {noun}s but {len(labels)} labels. Store one label for each."
        )
    match labels.dtype.kind:
        case "i" | "u" | "U":
            return labels.astype(labels.dtype.newbyteorder("="))
        case "b":
            return labels.astype(np.int64)
        case "f":
            return _whole_numbers(labels.astype(np.float64), where)
        case "S":
            return _text(labels, where)
    raise UserError(f"The labels in {where} have type {labels.dtype}. Store integers or strings.")


def _whole_numbers(labels: np.ndarray, where: str) -> np.ndarray:
    if not np.isfinite(labels).all():
        raise UserError(
            f"The labels in {where} contain NaN or infinity. Label or remove those images."
        )
    odd = labels[(labels != np.rint(labels)) | (np.abs(labels) > 2**53)]
    if odd.size:
        raise UserError(
            f"The labels in {where} include {odd[0]:g}, which is not a class. "
            "Store integers or strings."
        )
    return labels.astype(np.int64)


def _text(labels: np.ndarray, where: str) -> np.ndarray:
    try:
        return np.char.decode(labels, "utf-8")
    except UnicodeDecodeError as error:
        raise UserError(f"The labels in {where} are not UTF-8. Store them as UTF-8.") from error
