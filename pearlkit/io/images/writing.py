"""The one writer of images and embeddings."""

import zipfile
from collections.abc import Iterable
from typing import IO, BinaryIO

import numpy as np

_FORMS = {"images": ("u1", zipfile.ZIP_DEFLATED), "embeddings": ("f4", zipfile.ZIP_STORED)}


def write_npz(
    file: BinaryIO,
    shape: tuple[int, ...],
    batches: Iterable[np.ndarray],
    labels: np.ndarray | None,
    name: str = "images",
) -> None:
    """Write uint8 "images" or float32 "embeddings" of that shape, holding one batch at a time.

    `open_npz`, or a plain `numpy.load`, reads the archive.
    """
    shape = tuple(map(int, shape))  # The header is the tuple's repr, so no NumPy integers.
    labels = None if labels is None else _plain(labels)
    if labels is not None and len(labels) != shape[0]:
        raise ValueError(f"There are {len(labels)} labels for {shape[0]} images.")
    dtype, packing = _FORMS[name]
    with zipfile.ZipFile(file, "w", packing, compresslevel=1) as archive:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            _write_batches(member, shape, np.dtype(dtype), batches)
        if labels is not None:
            with archive.open("labels.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, labels, allow_pickle=False)


def _write_batches(
    member: IO[bytes], shape: tuple[int, ...], dtype: np.dtype, batches: Iterable[np.ndarray]
) -> None:
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(member, header)
    written = 0
    for batch in batches:
        if batch.dtype != dtype or batch.shape[1:] != shape[1:]:
            raise ValueError(
                f"A batch of {batch.dtype} {batch.shape} does not fit {dtype} {shape}."
            )
        member.write(np.ascontiguousarray(batch).reshape(-1).data)
        written += len(batch)
    if written != shape[0]:
        raise ValueError(f"The batches hold {written} images, not {shape[0]}.")


def _plain(values: np.ndarray) -> np.ndarray:
    """`values` in a type that NumPy stores without pickling. Strings from pandas need this."""
    array = np.asarray(values)
    if array.dtype.hasobject:
        array = np.array(array.tolist())
    if array.dtype.hasobject:
        raise TypeError("Only numbers and strings can be stored without pickling.")
    return array
