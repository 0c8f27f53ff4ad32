import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pearlkit.errors import UserError
from pearlkit.io.images import attribute_tables
from pearlkit.io.sources import open_images
from pearlkit.synthesis.images.private import PrivateImages

IMAGES = np.arange(3, dtype=np.uint8).repeat(16).reshape(3, 4, 4)


def known(source, split="train"):
    attributes = open_images(str(source), split).attributes
    return {name: attributes[name].tolist() for name in attributes}


def folder_of(folder, *files):
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(IMAGES[0]).save(folder / file)
    return folder


def test_an_archive_gives_its_vectors_fields_and_named_columns(tmp_path):
    np.savez(
        tmp_path / "a.npz",
        images=IMAGES,
        labels=[7, 8, 9],
        age=[[30], [40], [50]],
        people=np.array([(b"x",), (b"y",), (b"z",)], [("site", "S1")]),
        attributes=[[1, -1], [1, 1], [-1, 1]],
        attribute_names=["Male", "Young"],
        boxes=np.zeros((3, 4)),
        pickled=np.array([{}, {}, {}]),
    )
    assert known(tmp_path / "a.npz") == {
        "label": [7, 8, 9],
        "age": [30, 40, 50],
        "site": ["x", "y", "z"],
        "Male": [1, 1, -1],
        "Young": [-1, 1, 1],
    }
    assert open_images(str(tmp_path / "a.npz")).take(np.array([2])).attributes["age"] == [50]


def test_a_matrix_of_something_else_is_skipped_and_too_few_names_are_refused(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", images=IMAGES, attributes=np.eye(2), age=[1, 2, 3])
    assert known(tmp_path / "a.npz") == {"age": [1, 2, 3]}
    assert "no row for each of 3 records" in capsys.readouterr().err
    np.savez(tmp_path / "b.npz", images=IMAGES, attributes=np.eye(3), attribute_names=["a"])
    with pytest.raises(UserError, match="1 different names for 3 columns"):
        known(tmp_path / "b.npz")


def test_hdf5_groups_are_searched_and_twins_keep_their_paths(tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as file:
        file["images"], file["meta/site"] = IMAGES, ["é", "b", "c"]
        file["left/x"], file["right/x"] = np.array([1, 2, 3], ">i2"), [4, 5, 6]
    expected = {"site": ["é", "b", "c"], "left/x": [1, 2, 3], "right/x": [4, 5, 6]}
    assert known(tmp_path / "a.h5") == expected


def test_celeba_is_read_as_published(tmp_path):
    folder = folder_of(tmp_path / "img_align_celeba", "000001.jpg", "000002.jpg")
    (tmp_path / "list_attr_celeba.txt").write_text(
        "2\nMale Smiling \n000001.jpg -1  1\n000002.jpg  1 -1\n"
    )
    (tmp_path / "identity_CelebA.txt").write_text("000002.jpg 5\n000001.jpg 2880\n")
    (tmp_path / "another_set.csv").write_text("file,age\n000001.jpg,1\n000002.jpg,2\n")
    assert known(folder) == {"Male": [-1, 1], "Smiling": [1, -1], "identity_CelebA": [2880, 5]}


@pytest.mark.parametrize("names", [("b/2.png", "a/1.png"), ("2.png", "1.png"), ("2", "1")])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_are_matched_by_name_and_not_by_order(tmp_path, capsys, names, suffix):
    folder_of(tmp_path, "a/1.png", "b/2.png", "b/3.png")
    table = pd.DataFrame({"file": names, "age": [20, 10], "site": ["y", "x"]})
    getattr(table, f"to_{suffix}")(tmp_path / f"about.{suffix}", index=False)
    expected = {"label": ["a", "b", "b"], "age": [10, 20, np.nan], "site": ["x", "y", ""]}
    np.testing.assert_equal(known(tmp_path), expected)
    assert "no row for b/3.png" in capsys.readouterr().err


def test_each_split_has_its_own_table(tmp_path):
    folder_of(tmp_path, "train/1.png", "test/1.png")
    for split, age in (("train", 10), ("test", 20)):
        (tmp_path / f"{split}.csv").write_text(f"file,age\n1.png,{age}\n")
    assert (known(tmp_path), known(tmp_path, "test")) == ({"age": [10]}, {"age": [20]})


@pytest.mark.parametrize(
    ("rows", "why"),
    [("1.png,1\n1.png,2", "several rows for '1.png'"), ("9.png,1", "No column names their files")],
)
def test_a_table_that_does_not_fit_is_skipped_with_its_reason(tmp_path, capsys, rows, why):
    (folder_of(tmp_path, "1.png") / "about.csv").write_text(f"file,age\n{rows}\n")
    assert known(tmp_path) == {}
    assert why in " ".join(capsys.readouterr().err.split())


def test_no_attribute_becomes_the_label_that_a_release_publishes(tmp_path):
    (folder_of(tmp_path, "1.png") / "label.csv").write_text("file,label\n1.png,secret\n")
    assert known(tmp_path) == {"label/label": ["secret"]}
    assert PrivateImages(open_images(str(tmp_path))).labels.labels is None


@pytest.mark.slow
@pytest.mark.usefixtures("quick_recipes")
def test_a_release_never_reads_the_attributes(tmp_path, cli, monkeypatch):
    files = [f"{i % 2}/{i}.png" for i in range(300)]
    folder = folder_of(tmp_path / "photos", *files)
    pd.DataFrame({"file": files, "diagnosis": "gout"}).to_csv(folder / "about.csv", index=False)
    assert known(folder)["diagnosis"][0] == "gout"
    monkeypatch.setattr(attribute_tables, "text_columns", lambda _: pytest.fail("It was read."))
    assert cli("synthesize", folder, "--epsilon", 10, "--out", tmp_path / "out")[0] == 0
    assert set(np.load(tmp_path / "out/public/synthetic.npz")) == {"images", "labels"}
