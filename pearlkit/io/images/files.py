"""One image file as 8-bit grey or RGB. Nothing but the file itself decides how it is read."""

import contextlib
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from pearlkit.errors import UserError

SUFFIXES = {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".tif", ".tiff", ".webp", ".gif"}
SUFFIXES |= {".pbm", ".pgm", ".ppm", ".pnm"}
# Images too, so skipping them as stray files would lose records.
UNREAD_SUFFIXES = {".heic", ".heif", ".avif", ".jxl", ".jp2", ".dcm", ".dng", ".exr"}

_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "WEBP", "GIF", "PPM")
_OVERSAMPLING = 4  # A JPEG is decoded at no less than this many times the size that is wanted.


def read_image(path: Path, size: int | None = None, verify: bool = False) -> Image.Image:
    """The upright, opaque image, in mode "L" or "RGB".

    Given the `size` that it will be shrunk to, a large JPEG comes at a part of its own, far faster.
    """
    with _opened(path) as image:
        if verify and image.format == "PNG":  # Pillow verifies no other format.
            with _opened(path) as again:
                again.verify()
        # A camera's JPEG may carry a preview or a depth map as a second frame.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise UserError(
                f"{path} is animated or has several pages. Save the one that you want as a file "
                "of its own, or remove it."
            )
        if size is not None:
            image.draft(None, (size * _OVERSAMPLING, size * _OVERSAMPLING))
        ImageOps.exif_transpose(image, in_place=True)
        return _grey_or_rgb(_eight_bit(image, path))


def check_image(path: Path, size: int | None = None) -> Image.Image:
    """`read_image`, after comparing the checksums that decoding passes over."""
    if path.suffix.lower() in UNREAD_SUFFIXES:
        raise UserError(f"{path} is in a format that is not read. Convert it to PNG or JPEG.")
    if not path.is_file():
        raise UserError(f"{path} is a broken link, or no ordinary file. Replace or remove it.")
    return read_image(path, size, verify=True)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # They are of odd metadata, and name no file.
            path.open("rb") as file,  # Given a path, Pillow scrambles a grey TIFF that is turned.
            Image.open(file, formats=_FORMATS) as image,
        ):
            yield image
    except UserError:
        raise
    except (PermissionError, FileNotFoundError) as error:
        raise UserError(
            f"{path} could not be opened: {error.strerror}. Check the path and its permissions."
        ) from error
    except Image.UnidentifiedImageError as error:
        raise UserError(
            f"{path} is damaged, or is no kind of image that can be read. "
            "Copy it again, convert it to PNG, or remove it."
        ) from error
    except Image.DecompressionBombError as error:
        raise UserError(f"{path} has too many pixels to decode. Shrink or remove it.") from error
    except Exception as error:  # Pillow's decoders share no class of error.
        raise UserError(
            f"{path} is truncated or damaged ({error}). Copy it again, or remove it."
        ) from error


def _eight_bit(image: Image.Image, path: Path) -> Image.Image:
    """Scale deep grey pixels by their type's range. Pillow would clip them at 255."""
    tags = getattr(image, "tag_v2", {})  # Only a TIFF has them.
    signed = 2 in tags.get(ExifTags.Base.SampleFormat, ())
    if signed or (image.mode == "I" and image.format == "TIFF"):
        raise UserError(
            f"{path} has signed or 32-bit integer pixels, whose black and white are in doubt. "
            "Save it with 8 or 16 unsigned bits."
        )
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.asarray(image)
    (bits,) = tags.get(ExifTags.Base.BitsPerSample, (16,))
    levels = values / np.float32(1 if image.mode == "F" else 2**bits - 1)
    if not ((levels >= 0) & (levels <= 1)).all():
        raise UserError(
            f"{path} has float pixels that are NaN or lie outside 0 to 1. "
            "Rescale them to that range, or save it with 8 or 16 bits."
        )
    if tags.get(ExifTags.Base.PhotometricInterpretation) == 0:  # Zero is white.
        levels = 1 - levels
    if "transparency" in image.info:
        levels[values == image.info["transparency"]] = 1
    return Image.fromarray(np.rint(levels * 255).astype(np.uint8))


def _grey_or_rgb(image: Image.Image) -> Image.Image:
    grey, palette = image.mode in ("1", "L", "LA"), image.mode in ("P", "PA")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    if palette:  # GIF has no other way to store a grey image.
        colours = np.asarray(image.convert("RGB"))
        grey = bool((colours == colours[..., :1]).all())
    return image.convert("L" if grey else "RGB")
