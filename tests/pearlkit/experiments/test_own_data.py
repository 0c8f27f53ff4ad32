"""What the experiments make of a researcher's data and code, up to the start of training."""

import json
import runpy
import sys
from pathlib import Path

import flax.linen as nn
import numpy as np
import pandas as pd
import pytest

from pearlkit import experiments
from pearlkit.cli.config_flags import parse
from pearlkit.errors import UserError
from pearlkit.experiments.own_code import describe
from pearlkit.experiments.pairs import Pair, chosen
from pearlkit.experiments.splits import split_rows

CONFIGS = Path(__file__).parents[3] / "configs"
ROWS = np.arange(400)
SMILING, MALE = ROWS % 2, ROWS // 2 % 2
SMALL = {"batch_size": 8, "test_size": 5, "held_out": 0.2}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])  # A config's folder is added to it.


def config_of(name, **fields):
    config = runpy.run_path(str(CONFIGS / f"{name}.py"))["get_config"]()
    config.update(fields)
    return config


def kernel_config(data, target="smiling", values=(), **fields):
    pairs = {"target": {"attribute": target, "values": values}, "sensitive": {"attribute": "male"}}
    return config_of("own_data", data=data, **pairs, **SMALL | fields)


def kernel_data(*arguments, **fields):
    return experiments.load("deep_kernels", kernel_config(*arguments, **fields))[1]


@pytest.fixture
def faces():
    """Each image's first pixel is its row's `smiling`, and its second is its `male`."""
    images = np.zeros((len(ROWS), 4, 4), np.uint8)
    images[:, 0, 0], images[:, 0, 1] = SMILING, MALE
    np.savez("faces.npz", images=images, smiling=SMILING, male=MALE, age=ROWS / 4)
    return "faces.npz"


@pytest.fixture
def people():
    columns = {"smiling": np.where(SMILING, "yes", "no"), "male": MALE, "age": ROWS % 50 + 0.5}
    pd.DataFrame(columns | {"mouth": SMILING * 10 + ROWS % 7 / 7}).to_csv("people.csv", index=False)
    return "people.csv"


def test_each_group_holds_the_images_with_its_value(faces):
    data = kernel_data(faces)
    for split in data.splits.values():
        pixels = [[np.unique(x[:, 0, i]).tolist() for x in pair] for i, pair in enumerate(split)]
        assert pixels == [[[0], [1]], [[0], [1]]]


@pytest.mark.parametrize("file", ["e.npz", "e.h5", "e.npy"])
def test_embeddings_are_standardised_and_keep_their_attributes(file):
    arrays = {"embeddings": np.c_[100 + 50 * SMILING, ROWS * 0.0], "smiling": SMILING, "male": MALE}
    np.savez("e.npz", **arrays)
    np.save("e.npy", arrays["embeddings"])
    pd.DataFrame({"smiling": SMILING, "male": MALE}).to_csv("about.csv", index=False)
    if file == "e.h5":
        with pytest.importorskip("h5py").File(file, "w") as stored:
            stored.update(arrays)
    data = kernel_data(file, attributes="about.csv" if file == "e.npy" else "")
    means = [group.mean(axis=0) for group in data.splits["test"][0]]
    np.testing.assert_allclose(means, [[-1, 0], [1, 0]], atol=0.15)


def test_the_network_sees_neither_attribute_of_a_table_nor_what_is_ignored(people):
    data = kernel_data(people, ignore=("age",))
    no, yes = data.splits["test"][0]
    assert data.pairs["smiling (target)"].values == ("no", "yes")
    assert no.shape[1] == 1
    assert no.max() < yes.min()


def test_a_value_that_most_rows_hold_is_not_in_both_thirds():
    gains = np.r_[np.zeros(90), np.arange(1, 21)]
    assert chosen(Pair("gain"), gains).values == ((0, 0), (1, 20))


def test_a_person_stays_in_one_split():
    person = ROWS // 8
    parts = split_rows(len(ROWS), (0.2, 0.2), seed=0, unit=person)
    assert [len(set(person[rows])) for rows in parts] == [30, 10, 10]
    assert sorted(np.concatenate(parts)) == ROWS.tolist()


class Dropping(nn.Module):
    @nn.compact
    def __call__(self, x, train):
        return nn.Dropout(0.5, deterministic=not train)(x)


class Pooling(nn.Module):
    def __call__(self, x):
        return x.mean(axis=0)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"target": ""}, "Name two attributes.*has: smiling, male, age"),
        ({"target": "Smilng"}, "Did you mean 'smiling'"),
        ({"values": (0, 3)}, "no record has smiling = 3. Its values are 0, 1"),
        ({"target": "age", "values": ((0, 50), (40, 99))}, "overlap"),
        ({"test_size": 64}, "needs 64.*lower test_size"),
        ({"attributes": "short.csv"}, "short.csv has 1 rows, and faces.npz has 400"),
        ({"attributes": "absent.csv"}, "absent.csv"),
        ({"attributes": "absent.txt"}, "absent.txt"),
        ({"featurizer": Pooling}, "a Flax module, as in"),
        ({"featurizer": Pooling()}, r"gives shape \(4, 4\) for 7 rows"),
        ({"featurizer": Dropping()}, "as dropout does"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(faces, fields, message):
    Path("short.csv").write_text("site\na\n")
    with pytest.raises(UserError, match=message):
        experiments.run(kernel_config(faces, **fields), Path("out"))
    assert not Path("out").exists()


def test_pearl_takes_any_attribute_as_its_classes_and_holds_images_out(faces):
    _, data = experiments.load("pearl", config_of("mnist", data=faces, label="male"))
    assert [len(part.images) for part in data] == [320, 80]
    pixels = data.test.images.read(np.arange(80))[:, 0, 1, 0]
    assert data.test.images.attributes["label"].tolist() == pixels.tolist()
    with pytest.raises(UserError, match="age is a quantity"):
        experiments.load("pearl", config_of("mnist", data=faces, label="age"))


def test_pearl_describes_a_table_that_has_no_schema(people):
    config = config_of("adult", data=people, target="smiling")
    _, (train, test) = experiments.load("pearl_table_study", config)
    assert (len(train), len(test), train.schema.target) == (320, 80, "smiling")
    assert (train["age"].column.min, train["age"].column.max) == (0.5, 49.5)
    assert (test["smiling"].holds("yes") == (test["mouth"].numbers > 5)).all()


def test_a_generator_that_cannot_be_made_is_refused(people):
    config = config_of("adult", data=people, target="smiling")
    config.recipe.generator = Pooling
    with pytest.raises(UserError, match=r"generator fails.*must give 4 values for each label"):
        experiments.load("pearl_table_study", config)


def test_what_an_experiment_returns_is_stored_as_json():
    def experiment(config, workdir):
        return {"twice": np.float32(2 * config.x), "curve": np.array([1, np.nan])}

    experiments.run({"experiment": experiment, "x": 3}, Path("out"))
    stored = json.loads(Path("out/results.json").read_text())
    assert (stored["twice"], stored["curve"]) == (6, [1, None])


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        (lambda config: {}, "cannot be called"),
        (lambda config, workdir: None, "returned NoneType"),
        (lambda config, workdir: {"a": {1}}, r"results\['a'\] is a set"),
    ],
)
def test_an_experiment_of_another_form_is_refused_and_may_be_mended(experiment, message):
    with pytest.raises(UserError, match=message):
        experiments.run({"experiment": experiment}, Path("out"))
    assert experiments.run({"experiment": lambda *_: ({}, "Mended.")}, Path("out")) == "Mended."


OWN_CONFIG = """
import flax.linen as nn
from ml_collections import ConfigDict

def scaled(x):
    return 2 * x

class Network(nn.Module):
    width: int = 4

    @nn.compact
    def __call__(self, x):
        return scaled(nn.Dense(self.width)(x))

def get_config():
    return ConfigDict({"featurizer": Network()})
"""


def own_featurizer(source, *flags):
    Path("mine.py").write_text(source)
    return parse(["", "--config=mine.py", *flags])[0]["featurizer"]


def test_a_change_to_own_code_shows_in_its_description_and_a_comment_does_not():
    first = describe(own_featurizer(OWN_CONFIG))
    assert describe(own_featurizer(f"# A comment.\n{OWN_CONFIG}")) == first
    assert describe(own_featurizer(OWN_CONFIG.replace("2 * x", "30 * x"))) != first


def test_a_flag_sets_a_field_of_a_module():
    assert own_featurizer(OWN_CONFIG, "--config.featurizer.width=9").width == 9
    with pytest.raises(UserError, match=r"featurizer.width is 'wide'"):
        own_featurizer(OWN_CONFIG, "--config.featurizer.width=wide")
    with pytest.raises(UserError, match=r"Did you mean 'featurizer.width'"):
        own_featurizer(OWN_CONFIG, "--config.featurizer.widht=9")
