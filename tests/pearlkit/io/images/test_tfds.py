import io
import socket

import numpy as np
import pytest

from pearlkit.datasets.shapes import FACTORS
from pearlkit.errors import UserError
from pearlkit.io.images import tfds as reader
from pearlkit.io.sources import open_images

tfds = pytest.importorskip("tensorflow_datasets")
Image = pytest.importorskip("PIL.Image")

IMAGES = np.random.default_rng(0).integers(256, size=(6, 5, 4, 3), dtype=np.uint8)
GREY = tfds.features.Image(shape=(5, 4, 1))
CLASS = tfds.features.ClassLabel(num_classes=15)


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        pytest.fail("TFDS tried the network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path))
    monkeypatch.setattr(reader, "_has_tensorflow", lambda: False)


def define(dataset, features, **splits):
    with tfds.core.registered.skip_registration():

        class Builder(tfds.core.GeneratorBasedBuilder):
            name = dataset
            VERSION = tfds.core.Version("1.0.0")

            def _info(self):
                return tfds.core.DatasetInfo(
                    builder=self,
                    features=tfds.features.FeaturesDict(features),
                    disable_shuffling=True,
                )

            def _split_generators(self, dl_manager):
                return {split: self._generate_examples(rows) for split, rows in splits.items()}

            def _generate_examples(self, records):
                yield from enumerate(records)

    return Builder


def prepare(name, features, file_format="array_record", **splits):
    builder = define(name, features, **splits)(file_format=file_format)
    builder.download_and_prepare(
        download_config=tfds.download.DownloadConfig(try_download_gcs=False)
    )
    return builder


def png(image):
    """TFDS needs TensorFlow to encode an array, but takes an encoded file as it is."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "png")
    return file.getvalue()


def grey(labels):
    return [{"image": png(IMAGES[i, ..., 0]), "label": label} for i, label in enumerate(labels)]


def test_a_prepared_set_is_read_by_index(monkeypatch):
    monkeypatch.setattr(reader, "_BATCH", 4)
    prepare("tiny", {"image": GREY, "label": CLASS}, train=grey([3, 1, 4, 1, 5, 9]), test=grey([2]))
    images, rows = open_images("tfds:tiny"), np.array([5, 0, 5, 2, 1])
    assert (images.name, len(images), images.shape) == ("tfds:tiny", 6, (5, 4, 1))
    assert images.attributes["label"].tolist() == [3, 1, 4, 1, 5, 9]
    np.testing.assert_array_equal(images.read(rows), IMAGES[rows, ..., :1], strict=True)
    assert images.read(rows[:0]).shape == (0, 5, 4, 1)
    assert open_images("tfds:tiny:1.0.0", "test").attributes["label"].tolist() == [2]


def test_shapes3d_gives_its_six_factors():
    features = {f"label_{factor}": CLASS for factor in FACTORS}
    record = dict(zip(features, (1, 2, 9, 5, 3, 14), strict=True)) | {"image": png(IMAGES[0])}
    prepare("shapes3d", features | {"image": tfds.features.Image(shape=(5, 4, 3))}, train=[record])
    shapes = open_images("tfds:shapes3d")
    assert list(shapes.attributes) == list(FACTORS)
    assert [levels.item() for levels in shapes.attributes.values()] == [1, 2, 9, 5, 3, 14]
    np.testing.assert_array_equal(shapes.read(np.array([0])), IMAGES[:1])
    with pytest.raises(UserError, match="no test split, only train"):
        open_images("tfds:shapes3d", "test")


def test_nested_features_are_attributes_and_images_of_any_size_are_resized():
    features = {
        "image": tfds.features.Image(shape=(None, None, 3)),
        "attributes": {"Male": np.bool_, "Smiling": np.bool_},
        "age": np.float32,
        "site": tfds.features.Text(),
    }
    records = [
        {"image": png(IMAGES[0, i:]), "attributes": {"Male": not i, "Smiling": True}}
        | {"age": i + 0.5, "site": "ab"[i]}
        for i in range(2)
    ]
    prepare("faces", features, train=records)
    faces = open_images("tfds:faces", size=3)
    assert {name: values.tolist() for name, values in faces.attributes.items()} == {
        "Male": [True, False],
        "Smiling": [True, True],
        "age": [0.5, 1.5],
        "site": ["a", "b"],
    }
    assert faces.read(np.arange(2)).shape == (2, 3, 3, 3)


def test_withheld_labels_are_not_a_class():
    prepare("tiny", {"image": GREY, "label": CLASS}, train=grey([1, -1]), test=grey([-1, -1]))
    assert open_images("tfds:tiny", "test").attributes == {}
    with pytest.raises(UserError, match="have no label"):
        open_images("tfds:tiny")


@pytest.mark.parametrize(
    ("features", "record", "file_format", "message"),
    [
        ({"label": CLASS}, {"label": 1}, "array_record", "0 image features"),
        (
            {"photo": tfds.features.Image()},
            {"photo": png(IMAGES[0])},
            "array_record",
            "of one size",
        ),
        ({"label": CLASS}, {"label": 1}, "parquet", "--file_format=array_record"),
    ],
)
def test_unsuitable_sets_are_refused(features, record, file_format, message):
    prepare("tiny", features, file_format, train=[record])
    with pytest.raises(UserError, match=message):
        open_images("tfds:tiny")


def test_a_damaged_set_is_named():
    builder = prepare("tiny", {"image": GREY, "label": CLASS}, train=grey([1, 2]))
    next(builder.data_path.glob("*array_record*")).write_bytes(b"junk")
    with pytest.raises(UserError, match="tfds:tiny could not be read"):
        open_images("tfds:tiny")


@pytest.mark.parametrize("name", ["mnist", "fashion_mnist", "shapes3d", "no_such_set"])
def test_without_tensorflow_an_unprepared_set_is_refused_at_once(name, tmp_path):
    with pytest.raises(UserError, match=f"'{name}' is prepared.*needs TensorFlow"):
        open_images(f"tfds:{name}")
    assert list(tmp_path.iterdir()) == []


def test_with_tensorflow_a_set_is_prepared_once(monkeypatch, capsys):
    builder = define("tiny", {"image": GREY, "label": CLASS}, train=grey([3, 1]))
    monkeypatch.setitem(tfds.core.registered._DATASET_REGISTRY, "tiny", builder)
    monkeypatch.setattr(reader, "_has_tensorflow", lambda: True)
    for _ in range(2):
        assert open_images("tfds:tiny").attributes["label"].tolist() == [3, 1]
    out, err = capsys.readouterr()
    assert (out, err.count("This happens once")) == ("", 1)
