"""What earlier releases stored must open in this one."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors

from pearlkit.errors import UserError
from pearlkit.hiding import Hider
from pearlkit.hiding.inputs import inputs_from_json
from pearlkit.hiding.sources import columns_of
from pearlkit.store import formats, ledger
from pearlkit.store.journal import FileJournal
from pearlkit.synthesis import Synthesizer, recipes
from pearlkit.table.notation import Conventions

FOLDERS = sorted(Path(__file__).parent.glob("v[0-9]*"))
every_release = pytest.mark.parametrize("stored", FOLDERS, ids=lambda path: path.name)


def stamp(path):
    if path.suffix == ".json":
        found = json.loads(path.read_bytes())
    else:
        with safetensors.safe_open(path, "numpy") as file:
            found = json.loads(file.metadata()["pearlkit"])
    return found["format"].removeprefix("pearlkit-"), found["version"]


FILES = {stamp(path): path for folder in FOLDERS for path in sorted(folder.rglob("*.*"))}


def test_every_format_has_a_file_of_its_current_version():
    assert set(formats.VERSIONS.items()) - set(FILES) == set()


@pytest.mark.parametrize("path", FILES.values(), ids=lambda path: path.name)
def test_a_file_opens_and_a_damaged_or_newer_one_is_explained(path, tmp_path):
    read = formats.read_json if path.suffix == ".json" else formats.read_arrays
    (kind, version), data, copy = stamp(path), path.read_bytes(), tmp_path / path.name
    assert read(path, kind)
    for damaged in (data[: len(data) // 2], data[:-1] + bytes([data[-1] ^ 64])):
        copy.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            read(copy, kind)
    at = data.index(b"%d" % version, data.index(b"version"))
    copy.write_bytes(data[:at] + b"9" + data[at + 1 :])
    with pytest.raises(UserError, match="newer pearlkit"):
        read(copy, kind)


@every_release
def test_a_tables_release_samples_encodes_and_has_error_bars(stored):
    synthesizer = Synthesizer.load(stored / "table")
    made = synthesizer.sample(2000, seed=0)
    assert list(made) == ["id", "age", "sex", "ill"]
    assert made.age[made.ill == "yes"].mean() == pytest.approx(70, abs=4)
    mean = synthesizer.error_bars()["columns"]["age"]["mean"]
    assert 47 < mean["low"] < mean["high"] < 52
    young, old = Hider.load(stored / "table").transform(pd.DataFrame({"age": [25, 75]})).ravel()
    assert young < 0.2 < 0.8 < old


@every_release
@pytest.mark.usefixtures("quick_recipes")
def test_a_tables_release_is_refitted(stored, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("pearlkit.synthesis.tables.fairness.fit_hiding", lambda model, *_: model)
    assert cli("refit", stored / "table", "--rows", 2000, "--out", tmp_path / "new")[0] == 0
    made = pd.read_csv(tmp_path / "new/public/synthetic.csv")
    assert ((made.age > 60) == (made.ill == "yes")).mean() > 0.95


@pytest.mark.parametrize("stored", [path for path in FOLDERS if (path / "orders").exists()])
@pytest.mark.usefixtures("quick_recipes")
def test_stored_relations_hold_in_a_sample_and_after_a_refit(stored, tmp_path, cli):
    assert cli("sample", stored / "orders", "--rows", 999, "--out", tmp_path / "a.csv")[0] == 0
    assert cli("refit", stored / "orders", "--rows", 999, "--out", tmp_path / "new")[0] == 0
    for path in (tmp_path / "a.csv", tmp_path / "new/public/synthetic.csv"):
        made = pd.read_csv(path, parse_dates=["placed", "shipped"])
        assert (made.kept + made.returned == made["items"]).all()
        assert ((made.shop < "c") == (made.region == "north")).all()
        assert (made.shipped - made.placed.dt.floor("D")).dt.days.between(1, 3).mean() > 0.99


@every_release
@pytest.mark.usefixtures("quick_recipes")
def test_images_are_sampled_and_refitted(stored, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(recipes, "IMAGES", dataclasses.replace(recipes.IMAGES, steps=5))
    assert cli("sample", stored / "images", "--rows", 99, "--out", tmp_path / "a.npz")[0] == 0
    assert cli("refit", stored / "images", "--rows", 99, "--out", tmp_path / "new")[0] == 0
    for made in map(np.load, (tmp_path / "a.npz", tmp_path / "new/public/synthetic.npz")):
        dark, light = (made["images"][made["labels"] == label].mean() for label in (0, 1))
        assert dark + 50 < light
    assert cli("sample", stored / "network", "--rows", 4, "--out", tmp_path / "b.npz")[0] == 0
    assert sorted(np.load(tmp_path / "b.npz")["labels"]) == ["a", "a", "b", "b"]


@pytest.mark.parametrize("stored", [path for path in FOLDERS if (path / "erased").exists()])
def test_general_purpose_features_still_follow_their_inputs(stored):
    hider, age = Hider.load(stored / "erased"), np.arange(20, 80)
    features = hider.transform(pd.DataFrame({"age": age, "ill": np.where(age > 60, "yes", "no")}))
    assert np.corrcoef(features[:, 0], age)[0, 1] > 0.85
    assert "no certificate" in hider.summary()


@pytest.mark.parametrize("stored", [path for path in FOLDERS if (path / "linked").exists()])
def test_linked_tables_still_join_and_keep_their_bound(stored):
    people, visits = Synthesizer.load(stored / "linked").sample(500, seed=0).values()
    rows = visits.merge(people, on="id")
    assert len(rows) == len(visits) == pytest.approx(1000, rel=0.03)
    assert (rows.day <= rows.end).all()


@pytest.mark.parametrize("stored", [path for path in FOLDERS if (path / "photos").exists()])
@pytest.mark.slow
def test_an_analysis_embeddings_and_photographs_still_say_what_they_said(stored, tmp_path, cli):
    found = Synthesizer.load(stored / "orders").infer("returned ~ items + region")
    assert (found.declared, found.family) == (True, "poisson")
    assert 0.2 < found["items"].low < found["items"].high < 0.26
    for name, key, gap in (("embeddings", "embeddings", 3), ("photos", "images", 100)):
        assert cli("refit", stored / name, "--rows", 99, "--out", tmp_path / name)[0] == 0
        made = np.load(tmp_path / name / "public/synthetic.npz")
        for x, y in ((made[key], made["labels"]), Synthesizer.load(stored / name).sample(99)):
            assert x[y == 1].mean() - x[y == 0].mean() == pytest.approx(gap, rel=0.2)


@every_release
def test_what_was_spent_stays_spent(stored, tmp_path):
    assert ledger.read(stored / "ledger.json")["spent"] == {"epsilon": 1, "delta": 1e-8}
    journal = FileJournal(shutil.copytree(stored / "journal", tmp_path / "journal"))
    privacy = formats.read_json(stored / "images/privacy.json", "privacy")
    assert [entry.mu for entry in journal.entries()] == [each["mu"] for each in privacy["queries"]]


@pytest.mark.parametrize("typed", [False, True])
def test_an_encoder_that_stored_no_types_gives_the_vectors_that_it_gave(typed):
    """The file has inputs of format 1, some rows, and what their release made of those."""
    stored = json.loads((Path(__file__).parent / "inputs/v1.json").read_text())
    frame, inputs = pd.DataFrame(stored["rows"]), inputs_from_json(stored["inputs"])
    if typed:
        frame = frame.assign(stay=pd.to_timedelta(frame.stay), day=pd.to_datetime(frame.day))
    for each in (inputs, inputs_from_json(json.loads(json.dumps(inputs.to_json())))):
        found = each.encode(each.read(columns_of(frame), Conventions()))
        np.testing.assert_allclose(found, stored["vectors"], atol=1e-4)
