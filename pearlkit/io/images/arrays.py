"""Images that lie in a file as one array. A small array is held in memory, a large one is mapped.

Only a plain file can be mapped, so a large array in a gzip file or an archive is first unpacked to
a temporary file. Only its owner may read that, and it vanishes with the process, however that ends.
"""

import contextlib
import errno
import io
import math
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.images.checks import image_shape, pixel_gain, to_uint8
from pearlkit.io.images.image_set import ImageSet, as_rows, in_memory
from pearlkit.terminal import note

MEMORY_BYTES = 2**27  # An array up to this size is held whole.
_BLOCK_BYTES = 2**20


class StoredArray(NamedTuple):
    """What a header says of an array, and an open stream that stands at its first value."""

    path: Path
    stream: IO[bytes]
    shape: tuple[int, ...]
    dtype: np.dtype
    order: Literal["C", "F"] = "C"

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def open_stored(name: str, stored: StoredArray, attributes: Mapping[str, np.ndarray]) -> ImageSet:
    """Check a whole array of images now, so that damage shows before any budget is spent."""
    where = str(stored.path)
    shape, size = image_shape(stored.shape, where), stored.shape[0]
    if stored.nbytes <= MEMORY_BYTES:
        whole = read_whole(stored)
        images = to_uint8(whole, pixel_gain(whole, where))
        return in_memory(name, images.reshape(-1, *shape), attributes)
    mapped = mapper(stored)
    blocks = ((part[0], mapped()[part]) for part in _parts(stored))
    gain = pixel_gain(mapped(), where, blocks)
    if stored.order == "F":
        note(
            f"{where} is in Fortran order, which is slow to read in parts. "
            "To save time, store numpy.ascontiguousarray(images)."
        )

    def read(indices: np.ndarray) -> np.ndarray:
        return to_uint8(mapped()[as_rows(indices, size)], gain).reshape(-1, *shape)

    return ImageSet(name, shape, size, attributes, read)


def mapper(stored: StoredArray) -> Callable[[], np.ndarray]:
    """What maps the array anew for each read, or every page ever read would count as our memory."""
    file, offset = _plain_file(stored)

    def mapped() -> np.ndarray:
        if os.fstat(file.fileno()).st_size < offset + stored.nbytes:
            raise UserError(
                f"{stored.path} shrank while it was in use. Put it back, and run again."
            )
        return np.asarray(np.memmap(file, stored.dtype, "r", offset, stored.shape, stored.order))

    weakref.finalize(mapped, file.close)  # Its user never closes it.
    return mapped


def read_whole(stored: StoredArray) -> np.ndarray:
    values = io.BytesIO()  # It grows with what is there: a damaged header may promise any size.
    _copy(stored, values)
    return np.ndarray(stored.shape, stored.dtype, values.getbuffer(), order=stored.order)


def _parts(stored: StoredArray) -> Iterator[tuple[Any, ...]]:
    """Indices that cut the array into small parts, each of which lies together in the file."""
    if stored.order == "F":
        return (np.s_[:, :, *column] for column in np.ndindex(stored.shape[2:]))
    step = max(1, stored.shape[0] * _BLOCK_BYTES // stored.nbytes)
    return (np.s_[start : start + step, ...] for start in range(0, stored.shape[0], step))


def _plain_file(stored: StoredArray) -> tuple[IO[bytes], int]:
    """An open file that holds the values unpacked, and where in it they start."""
    if isinstance(stored.stream, io.BufferedReader):
        offset = stored.stream.tell()
        _check_length(stored, stored.path.stat().st_size - offset)
        return stored.path.open("rb"), offset
    if stored.nbytes > shutil.disk_usage(tempfile.gettempdir()).free:
        raise _no_room(stored)
    try:
        with contextlib.ExitStack() as on_failure:
            file = on_failure.enter_context(tempfile.TemporaryFile())
            _copy(stored, file)
            on_failure.pop_all()
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _no_room(stored) from error
        raise
    return file, 0


def _copy(stored: StoredArray, file: IO[bytes]) -> None:
    """Read to the end, where a checksum is compared. Unlike `copyfileobj`, stop at a bomb."""
    while file.tell() <= stored.nbytes and (block := stored.stream.read(_BLOCK_BYTES)):
        file.write(block)
    file.flush()
    _check_length(stored, file.tell())


def _check_length(stored: StoredArray, found: int) -> None:
    if found != stored.nbytes:
        fault, amount = (
            ("truncated", f"{found:,}") if found < stored.nbytes else ("too long", "more")
        )
        raise UserError(
            f"{stored.path} is {fault}: its header promises {stored.nbytes:,} bytes of values and "
            f"it has {amount}. Copy or download it again."
        )


def _no_room(stored: StoredArray) -> UserError:
    return UserError(
        f"{stored.path} unpacks to {stored.nbytes:,} bytes, which do not fit in "
        f"{tempfile.gettempdir()}. Set TMPDIR to a folder with room, or store the images as HDF5, "
        "which is read in place. If that size is wrong, the file is damaged."
    )
