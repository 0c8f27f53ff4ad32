import contextlib
import os
import sys
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from pearlkit.errors import UserError
from pearlkit.io.images.channels import alike, with_channels
from pearlkit.io.images.folder import require_plain_split
from pearlkit.io.images.image_set import in_memory
from pearlkit.io.sources import open_images


@pytest.fixture
def fill(tmp_path):
    """Makes folders, text files and 4 × 3 images, of which the i-th name's has the level i."""

    def make(*names, mode="L", size=(4, 3), colour=None):
        for i, name in enumerate(names):
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                path.mkdir()
            elif path.suffix.lower() in (".png", ".bmp"):
                Image.new(mode, size, colour or i).save(path)
            else:
                path.write_text("text")
        return str(tmp_path)

    return make


def corners(images):
    return images.read(np.arange(len(images)))[:, 0, 0].squeeze().tolist()


def test_subfolders_are_classes(fill, tmp_path, capsys):
    images = open_images(
        fill("猫/ü.png", "01/b.PNG", "01/a.Bmp", "cafe\u0301/a.png", "train/a.png")
    )
    assert (images.name, images.shape) == (tmp_path.name, (3, 4, 1))
    assert images.attributes["label"].tolist() == ["01", "01", "caf\u00e9", "train", "猫"]
    assert corners(images) == [2, 1, 3, 4, 0]
    assert capsys.readouterr().err == ""


def test_a_flat_folder_has_no_labels(fill):
    images = open_images(fill("a.png", "b.png", "notes/b.txt"))
    assert (images.attributes, corners(images)) == ({}, [0, 1])


@pytest.mark.parametrize(("train", "test"), [("train", "test"), ("Training", "val")])
def test_split_folders_are_not_classes(fill, capsys, train, test):
    source = fill(f"{train}/x/a.png", f"{train}/y/a.png", f"{test}/a.png", f"{test}/b.png")
    images = open_images(source)
    assert (images.attributes["label"].tolist(), corners(images)) == (["x", "y"], [0, 1])
    images = open_images(source, "test")
    assert (images.attributes, corners(images)) == ({}, [2, 3])
    assert capsys.readouterr().err == ""


def test_test_is_preferred_to_val(fill):
    assert corners(open_images(fill("train/a.png", "val/a.png", "test/a.png"), "test")) == 2


def test_litter_is_skipped_silently(fill, capsys):
    litter = (".DS_Store", "x/Thumbs.db", "x/._a.png", "__MACOSX/x/a.png", "x/.cache/a.png")
    assert len(open_images(fill("x/a.png", *litter))) == 1
    assert capsys.readouterr().err == ""


def test_stray_files_and_empty_classes_are_noted(fill, capsys):
    images = open_images(fill("x/a.png", "x/a.xml", "README", "y/"))
    assert images.attributes["label"].tolist() == ["x"]
    files, folders = capsys.readouterr().err.splitlines()
    assert files.endswith("not images: README, x/a.xml.")
    assert folders.endswith("no images: y/.")


@pytest.mark.parametrize(
    ("names", "split", "message"),
    [
        ([], "train", "no image files and no IDX files"),
        (["x/", "a.txt"], "train", "no image files and no IDX files"),
        (["x/a.png", "b.png"], "train", r"b\.png lies beside subfolders of images \(x\)"),
        (["train/x/a.png", "train/b.png"], "train", r"train.b\.png lies beside"),
        (["x/a.png", "x/more/b.png"], "train", r"more.b\.png lies in a folder within"),
        (["train/a.png", "test/a.png", "x/a.png"], "train", "x lies beside train and test"),
        (["x/a.png"], "test", "has no test split"),
        (["train/a.png", "test/"], "test", "no images in a test folder, only in train"),
        (["train/", "test/a.png"], "train", "no images in a train folder, only in test"),
        (["a.png", "b.HEIC"], "train", r"b\.HEIC is in a format that is not read"),
        (["a.png", "b.jpg", "c.jpg", "d.gif"], "train", r"b\.jpg is damaged.*: c\.jpg, d\.gif\."),
        (["a.png", "t10k-images-idx3-ubyte"], "train", "no train-images-idx3-ubyte"),
    ],
)
def test_doubtful_folders_are_refused(fill, names, split, message):
    with pytest.raises(UserError, match=message):
        open_images(fill(*names), split)


@pytest.mark.skipif(sys.platform != "linux", reason="Needs links, and names of any bytes.")
def test_links_and_names_that_are_not_text(fill, tmp_path):
    source = fill("x/a.png", os.fsdecode(b"x/\xe9.png"))
    (tmp_path / "y").symlink_to("x")
    (tmp_path / "x/up").symlink_to("..")
    assert corners(open_images(source)) == [0, 1, 0, 1]
    (tmp_path / "x/b.png").symlink_to("absent.png")
    with pytest.raises(UserError, match=r"b\.png is a broken link"):
        open_images(source)
    with pytest.raises(UserError, match="not UTF-8"):
        open_images(fill(os.fsdecode(b"\xe9/a.png")))


def test_channels_go_by_majority(fill, capsys):
    fill("a.png", "b.png", colour=9)
    source = fill("c.png", mode="RGB", colour="red")
    assert corners(open_images(source)) == [9, 9, 76]
    assert capsys.readouterr().err.endswith("read as grey: c.png.\n")
    fill("d.png", mode="RGB", colour="blue")
    assert corners(open_images(source)) == [[9, 9, 9], [9, 9, 9], [255, 0, 0], [0, 0, 255]]
    assert capsys.readouterr().err == ""


def test_a_part_of_a_folder_can_be_read_as_either_kind(fill, capsys):
    fill("a.png", "b.png", colour=9)
    part = open_images(fill("c.png", mode="RGB", colour="red")).take(np.array([2, 0]))
    assert part.files.colour.tolist() == [True, False]
    colour = with_channels(part, 3)
    assert (corners(colour), capsys.readouterr().err) == ([[255, 0, 0], [9, 9, 9]], "")
    assert corners(with_channels(part, 1)) == corners(with_channels(colour, 1)) == [76, 9]
    assert corners(with_channels(with_channels(part, 1), 3)) == [[76] * 3, [9] * 3]


def test_a_folder_is_compared_in_an_arrays_channels(fill):
    grey = open_images(fill("a.png"))
    colour = open_images(fill("a.png", mode="RGB", colour="red"))
    one, three = (in_memory("", np.zeros((1, 3, 4, c), np.uint8), {}) for c in (1, 3))
    pairs = (grey, three), (colour, one), (grey, colour), (one, three)
    found = [[each.shape[2] for each in alike(pair)] for pair in pairs]
    assert found == [[3, 3], [1, 1], [3, 3], [1, 3]]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/a.png", "test/"], "could be a split or a class"),
        (["training/x/a.png", "train/x/a.png"], "two training folders"),
        (["train/a.png", "test/a.png"], None),
        (["train/x/a.png"], None),
        (["train/a.png", "car/a.png"], None),
    ],
)
def test_no_one_image_decides_whether_train_is_a_split(fill, tmp_path, names, message):
    images = open_images(fill(*names))
    with pytest.raises(UserError, match=message) if message else contextlib.nullcontext():
        require_plain_split(tmp_path, images)


def test_mixed_sizes_need_a_size(fill):
    fill("a.png", size=(9, 20), colour=7)
    source = fill("b.png", "c.png")
    message = (
        r"a\.png is 9 × 20 pixels.*4 × 3 \(2 of 3 .*resize them, or give `synthesize` --size N"
    )
    with pytest.raises(UserError, match=message):
        open_images(source)
    images = open_images(source, size=5)
    assert (images.shape, corners(images)) == ((5, 5, 1), [7, 0, 1])


def test_a_file_that_changes_in_use_is_named(fill, tmp_path, monkeypatch):
    monkeypatch.setattr("pearlkit.io.images.folder._KEPT_BYTES", 0)
    images = open_images(fill("a.png", "b.png"))
    fill("a.png", size=(3, 4))
    (tmp_path / "b.png").unlink()
    for row, message in enumerate([r"a\.png changed size", r"b\.png could not be opened"]):
        with pytest.raises(UserError, match=message):
            images.read(np.array([row]))


def test_pixels_for_which_there_is_no_room_stay_on_disk(fill, monkeypatch):
    monkeypatch.setattr("pearlkit.io.images.folder._KEPT_BYTES", 0)
    source = fill(*(f"{i:03}.png" for i in range(100)), size=(200, 200))
    open_images(source)  # Pillow loads its plugins on first use.
    tracemalloc.start()
    images = open_images(source)
    levels = [int(images.read(np.array([i])).max()) for i in range(100)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert levels == list(range(100))
    assert peak < 2_000_000  # The images hold 4 MB, and each thread is given a few.


@pytest.mark.parametrize("channels", [1, 3])
def test_kept_pixels_are_those_that_the_files_give(channels, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for i, shape in enumerate([(9, 12), (11, 10, 3)]):
        Image.fromarray(rng.integers(0, 256, shape, np.uint8)).save(tmp_path / f"{i}.png")
    kept = open_images(str(tmp_path), size=6).files
    monkeypatch.setattr("pearlkit.io.images.folder._KEPT_BYTES", 0)
    decoded = open_images(str(tmp_path), size=6).files.read(channels, np.arange(2))
    (tmp_path / "0.png").unlink()
    assert np.array_equal(kept.read(channels, np.arange(2)), decoded)
