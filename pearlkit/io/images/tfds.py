"""Data sets from TensorFlow Datasets, by name. Reading them does not need TensorFlow."""

import contextlib
import importlib.util
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from PIL import Image

from pearlkit.datasets.shapes import FACTORS
from pearlkit.errors import UserError, import_extra
from pearlkit.io.images.attributes import shortened
from pearlkit.io.images.checks import image_shape
from pearlkit.io.images.image_set import Attributes, ImageSet, NoSuchSplit, as_rows
from pearlkit.io.images.resizing import square
from pearlkit.terminal import note, track

_BATCH = 4096  # Records fetched at a time. Reading more than one batch shows a progress bar.


def open_tfds(name: str, split: str, side: int | None = None) -> ImageSet:
    """Open one split and read its labels. Images are decoded when they are read.

    With `side`, they are read as squares, and may differ in size.
    """
    tfds, where = import_extra("tensorflow_datasets", "tfds"), f"tfds:{name}"
    with _explained(where):
        builder = _prepared(tfds, name) or _prepare(tfds, name)
        _check_split(tfds, builder, split, where)
        key = _image_key(tfds, builder.info.features, side, where)
        decoded = builder.as_data_source(split)
        size = len(decoded)
        stored = builder.info.features[key].shape
        shape = image_shape((size, *((side, side, *stored[2:]) if side else stored)), where)
        raw = builder.as_data_source(
            split, deserialize_method=tfds.decode.DeserializeMethod.RAW_BYTES
        )
        keys = _label_keys(tfds, builder.info)
        classes, label = _read_labels(raw, keys, where), keys.get("label")

    def others() -> dict[str, np.ndarray]:
        with _explained(where):
            scalars = dict(_scalars(tfds, builder.info.features))
            return _read_attributes(tfds, raw, {k: scalars[k] for k in scalars if k != label})

    def read(indices: np.ndarray) -> np.ndarray:
        rows = as_rows(indices, size)
        images = np.empty((len(rows), *shape), np.uint8)
        with _explained(where):
            for i, record in enumerate(_records(decoded, rows, "Reading images")):
                images[i] = (_squared(record[key], side) if side else record[key]).reshape(shape)
        return images

    if classes.keys() == FACTORS.keys():
        return ImageSet(f"3D Shapes ({where})", shape, size, classes, read)
    return ImageSet(where, shape, size, Attributes(classes.get("label"), others), read)


def _squared(pixels: np.ndarray, side: int) -> np.ndarray:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    return np.asarray(square(image, side))


@contextlib.contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # TFDS, its readers and its builders share no class of error.
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f"{where} could not be read ({type(error).__name__}: {cause}). Check the name, "
            "and the network if it was downloading. If its files are damaged, delete its folder "
            "and prepare it again."
        ) from error


def _prepared(tfds: Any, name: str) -> Any:
    """The data set on disk, or None. Unlike `tfds.builder`, this stays off the network."""
    try:
        return tfds.core.read_only_builder.builder_from_files(name)
    except tfds.core.DatasetNotFoundError:
        return None


def _has_tensorflow() -> bool:
    return importlib.util.find_spec("tensorflow") is not None


def _prepare(tfds: Any, name: str) -> Any:
    # Without TensorFlow, the usual builders fail only after their download.
    if not _has_tensorflow():
        raise UserError(
            f"No data set named {name!r} is prepared in {tfds.core.constants.DATA_DIR}, "
            "and preparing one needs TensorFlow. Set TFDS_DATA_DIR to a folder that holds it, or "
            "run 'pip install tensorflow' and try again, or name its IDX folder or HDF5 file."
        )
    note(f"Downloading and preparing tfds:{name}. This happens once.")
    builder = tfds.builder(name, file_format="array_record", try_gcs=False)
    # The ready-made copies that TFDS hosts are TFRecords, which cannot be read by index.
    config = tfds.download.DownloadConfig(try_download_gcs=False)
    with contextlib.redirect_stdout(sys.stderr):  # Standard output holds only results.
        builder.download_and_prepare(download_config=config)
    return builder


def _check_split(tfds: Any, builder: Any, split: str, where: str) -> None:
    if builder.info.file_format != tfds.core.FileFormat.ARRAY_RECORD:
        raise UserError(
            f"{where} in {builder.data_dir} is not in the ArrayRecord format. Set TFDS_DATA_DIR to "
            f"a new folder, and run: tfds build {builder.name} --file_format=array_record"
        )
    if split not in builder.info.splits:
        raise NoSuchSplit(
            f"{where} has no {split} split, only {', '.join(builder.info.splits)}. "
            "Choose a data set that has one, or export the images to an .npz file."
        )


def _keys_of_type(features: Any, kind: type) -> list[str]:
    items = features.items() if hasattr(features, "items") else ()
    return [key for key, feature in items if isinstance(feature, kind)]


def _image_key(tfds: Any, features: Any, side: int | None, where: str) -> str:
    keys = _keys_of_type(features, tfds.features.Image)
    if "image" not in keys and len(keys) != 1:
        raise UserError(
            f"{where} has {len(keys)} image features and none named 'image'. "
            "Choose a data set with one image in each record."
        )
    key = "image" if "image" in keys else keys[0]
    shape, dtype = features[key].shape, np.dtype(features[key].np_dtype)
    if None in (shape[2:] if side else shape) or dtype != np.uint8:
        raise UserError(
            f"The images of {where} are {dtype} of shape {shape}. They must be uint8 and all of "
            "one size. To resize them, give `synthesize` --size N, or an experiment "
            "--config.image_size=N. Or convert them, and store them in an .npz file."
        )
    return key


def _label_keys(tfds: Any, info: Any) -> dict[str, str]:
    """The feature that holds each attribute."""
    classes = _keys_of_type(info.features, tfds.features.ClassLabel)
    factors = {factor: f"label_{factor}" for factor in FACTORS}
    if set(factors.values()) <= set(classes):
        return factors
    keys = [key for key in ("label", *(info.supervised_keys or ())) if key in classes]
    return {"label": keys[0]} if keys else {}


def _read_labels(raw: Any, keys: Mapping[str, str], where: str) -> dict[str, np.ndarray]:
    if not keys:
        return {}
    labels = {name: np.empty(len(raw), np.int64) for name in keys}
    for i, features in enumerate(_parsed(raw, "Reading labels")):
        for name, key in keys.items():
            labels[name][i] = features[key].int64_list.value[0]
    # TFDS writes -1 where a label is withheld, as in many test splits.
    withheld = np.array([column < 0 for column in labels.values()])
    if withheld.any() and not withheld.all():
        raise UserError(
            f"Some images of {where} have no label. Export the labelled ones to an .npz file."
        )
    return {} if withheld.all() else labels


def _scalars(tfds: Any, features: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The features with one number or string in each record, by the keys that records use."""
    for name, feature in features.items():
        if isinstance(feature, tfds.features.FeaturesDict):
            yield from _scalars(tfds, feature, f"{prefix}{name}/")
        elif isinstance(feature, tfds.features.Tensor) and tuple(feature.shape) == ():
            stored = feature.get_serialized_info()
            if getattr(stored, "np_dtype", None) == feature.np_dtype:  # Else it is packed as bytes.
                yield prefix + name, feature


def _read_attributes(tfds: Any, raw: Any, scalars: Mapping[str, Any]) -> dict[str, np.ndarray]:
    kinds = {key: np.dtype(feature.np_dtype).kind for key, feature in scalars.items()}
    lists = {"b": "int64_list", "i": "int64_list", "u": "int64_list", "f": "float_list"}
    columns: dict[str, list[Any]] = {key: [] for key in scalars}
    for features in _parsed(raw, "Reading attributes") if scalars else ():
        for key, column in columns.items():
            values = getattr(features[key], lists.get(kinds[key], "bytes_list")).value
            column.append(values[0] if values else None)  # An optional feature may have none.
    found = {}
    for key, column in columns.items():
        if kinds[key] not in lists:
            found[key] = np.array([(each or b"").decode(errors="replace") for each in column])
            continue
        if isinstance(scalars[key], tfds.features.ClassLabel):
            column = [None if each == -1 else each for each in column]
        found[key] = np.array(column, float if None in column else {"b": bool}.get(kinds[key]))
    return shortened(found)


def _parsed(raw: Any, description: str) -> Iterator[Any]:
    """Parsing the records here skips their images. TFDS's own way to do that needs TensorFlow."""
    parse = import_extra("tensorflow_datasets.proto", "tfds").tf_example_pb2.Example.FromString
    for record in _records(raw, np.arange(len(raw)), description):
        yield parse(record).features.feature


def _records(source: Any, rows: np.ndarray, description: str) -> Iterator[Any]:
    starts = range(0, len(rows), _BATCH)
    for start in track(starts, description) if len(starts) > 1 else starts:
        yield from source.__getitems__(rows[start : start + _BATCH].tolist())
