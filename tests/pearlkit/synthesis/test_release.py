import json
import shutil

import jax
import numpy as np
import pandas as pd
import pytest

import pearl
from pearl.privacy.noise import ExactNoise
from pearlkit.cli import main
from pearlkit.schema import count_invalid, read_schema
from pearlkit.store.formats import read_arrays
from pearlkit.synthesis import release

pytestmark = pytest.mark.usefixtures("quick_recipes")


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def command(clinic, out, *more):
    data, schema = clinic / "train.csv.gz", clinic / "domain.json"
    return ["synthesize", data, "--schema", schema, "--epsilon", "3", "--out", out, *more]


def assert_spent_exactly(folder, epsilon, delta):
    privacy = json.loads((folder / "public/privacy.json").read_text())
    assert (privacy["epsilon"], privacy["delta"]) == (epsilon, delta)
    mu = pearl.compose(query["mu"] for query in privacy["queries"])
    thresholds = sum(query["threshold_delta"] for query in privacy["queries"])
    assert 0.999 * delta < pearl.gaussian_delta(mu, epsilon) + thresholds <= delta


@pytest.fixture(scope="module")
def released(clinic, quick_recipes, tmp_path_factory):
    out = tmp_path_factory.mktemp("released")
    assert main([str(word) for word in command(clinic, out, "--delta", "1e-6")]) == 0
    return out


def test_a_table_keeps_its_form_and_its_relations(clinic, released):
    table = read(released / "public/synthetic.csv")
    assert list(table) == ["ward", "age", "dose", "ill"]
    assert count_invalid(read_schema(clinic / "domain.json"), table) == 0
    assert len(table) == pytest.approx(6000, abs=100)
    assert (table.ill == "yes").mean() == pytest.approx(0.3, abs=0.02)
    assert (table.dose == "").mean() == pytest.approx(0.25, abs=0.07)
    assert (table.ward == "007").mean() == pytest.approx(0.3, abs=0.07)
    np.testing.assert_allclose(table.age.astype(int).groupby(table.ill).mean(), [35, 70], atol=7)
    assert_spent_exactly(released, 3, 1e-6)


def test_public_holds_no_path_hash_or_exact_count(clinic, released, contents):
    public = contents(released / "public")
    names = {"synthetic.csv", "privacy.json", "generator.safetensors", "measurements.safetensors"}
    assert {path.name for path in public} == names
    fingerprint = json.loads((released / "confidential/config.json").read_text())["data"]
    for secret in (clinic.name, released.name, "train.csv", fingerprint):
        assert not any(secret.encode() in data for data in public.values())
    document, arrays = read_arrays(released / "public/measurements.safetensors", "measurements")
    assert not any(count.is_integer() for count in [document["rows"], *arrays["class_counts"]])


def test_sampling_needs_only_public(clinic, released, tmp_path, cli):
    shared = shutil.copytree(released / "public", tmp_path / "shared")
    for name, more in (("a.csv", ["--seed", 1]), ("b.csv.gz", ["--seed", 1]), ("c.csv", [])):
        assert cli("sample", shared, "--rows", 501, "--out", tmp_path / name, *more)[0] == 0
    a, b, c = (read(tmp_path / name) for name in ("a.csv", "b.csv.gz", "c.csv"))
    assert (len(a), count_invalid(read_schema(clinic / "domain.json"), a)) == (501, 0)
    assert a.equals(b)
    assert not a.equals(c)
    assert a.age[a.ill == "yes"].astype(int).mean() == pytest.approx(70, abs=8)


@pytest.mark.parametrize(
    ("name", "message"),
    [("kept.csv", "already exists"), ("rows.xlsx", "Cannot write"), ("no/rows.csv", "no folder")],
)
def test_sampling_overwrites_nothing(released, tmp_path, cli, contents, name, message):
    (tmp_path / "kept.csv").write_text("mine")
    status, _, error = cli("sample", released, "--rows", 5, "--out", tmp_path / name)
    assert (status, message in error) == (2, True)
    assert contents(tmp_path) == {tmp_path / "kept.csv": b"mine"}


def test_a_finished_release_is_refused(clinic, released, cli, contents):
    before = contents(released)
    status, _, error = cli(*command(clinic, released, "--delta", "1e-6"))
    assert (status, "finished run" in error, contents(released)) == (2, True, before)


def test_an_interrupted_release_resumes_without_new_noise(
    clinic, tmp_path, cli, contents, monkeypatch
):
    def interrupt(*_):
        raise KeyboardInterrupt

    out, changed = tmp_path / "out", shutil.copytree(clinic, tmp_path / "changed")
    read(clinic / "train.csv.gz")[1:].to_csv(changed / "train.csv.gz", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(release, "statement", interrupt)
        assert cli(*command(clinic, out))[0] == 130
    assert not (out / "public").exists()
    journal = contents(out / "confidential/journal")
    frequencies = read_arrays(out / "confidential/staged/measurements.safetensors", "measurements")

    assert "differs in data" in cli(*command(changed, out))[2]
    assert "differs in epsilon" in cli(*command(clinic, out, "--epsilon", 5))[2]
    assert cli(*command(clinic, out, "--rows", 77))[0] == 0
    assert contents(out / "confidential/journal") == journal
    np.testing.assert_equal(
        read_arrays(out / "public/measurements.safetensors", "measurements"), frequencies
    )
    assert len(read(out / "public/synthetic.csv")) == 77


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--epsilon", "0"], "epsilon must be positive"),
        (["--epsilon", "-1"], "epsilon must be positive"),
        (["--epsilon", "nan"], "epsilon must be positive"),
        (["--epsilon", "one"], "invalid float"),
        (["--delta", "0"], "delta must be between 0 and 1"),
        (["--delta", "1"], "delta must be between 0 and 1"),
        (["--rows", "0"], "1 or more"),
        (["--schema", "missing.json"], "missing.json"),
        (["--epsilom", "1"], "unrecognized"),
    ],
)
def test_a_mistake_writes_nothing(clinic, tmp_path, cli, more, message):
    status, _, error = cli(*command(clinic, tmp_path / "out", *more))
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


def test_a_table_needs_a_schema(clinic, tmp_path, cli):
    assert (
        "--schema"
        in cli("synthesize", clinic / "test.csv.gz", "--epsilon", 1, "--out", tmp_path)[2]
    )


@pytest.mark.parametrize("rows", [0, 3])
def test_too_few_rows_are_refused_on_a_booked_count(clinic, tmp_path, cli, monkeypatch, rows):
    # Unseeded noise would pass the threshold once in 740 runs.
    monkeypatch.setattr(
        ExactNoise, "add_gaussian", pearl.KeyedNoise(jax.random.key(0)).add_gaussian
    )
    small = shutil.copytree(clinic, tmp_path / "small")
    read(clinic / "train.csv.gz")[:rows].to_csv(small / "train.csv.gz", index=False)
    status, _, error = cli(*command(small, tmp_path / "out", "--epsilon", 0.1))
    assert (status, "Too few" in error) == (2, True)
    assert len(list((tmp_path / "out/confidential/journal").iterdir())) == 1
    assert not (tmp_path / "out/public").exists()


def bars(n):
    """Images that are bright on the left or on the right."""
    side = np.arange(n) % 2
    images = 200 * ((np.arange(8) >= 4) == side[:, None, None]) + np.zeros((n, 8, 8))
    return images.astype(np.uint8), side


def test_images_keep_their_classes_and_a_rare_label_stays_private(tmp_path, cli, contents):
    images, side = bars(4000)
    labels = np.array(["left", "right"], "U30")[side]
    labels[0] = "Patient Zero, a very long name"
    np.savez(tmp_path / "bars.npz", images=images, labels=labels)
    out = tmp_path / "out"
    assert cli("synthesize", tmp_path / "bars.npz", "--epsilon", 3, "--out", out)[0] == 0
    assert cli("sample", out, "--rows", 9, "--out", tmp_path / "more.npz")[0] == 0

    made = np.load(out / "public/synthetic.npz")
    assert (made["images"].dtype, made["images"].shape[1:]) == (np.uint8, (8, 8, 1))
    assert (set(made["labels"]), made["labels"].dtype) == ({"left", "right"}, np.dtype("U5"))
    left = made["images"][made["labels"] == "left"]
    assert left[:, :, :4].mean() - left[:, :, 4:].mean() > 120
    assert not any(b"Patient" in data for data in contents(out / "public").values())
    assert len(np.load(tmp_path / "more.npz")["images"]) == 9
    assert_spent_exactly(out, 3, 1e-8)


def test_images_without_labels(tmp_path, cli):
    np.savez(tmp_path / "bars.npz", images=bars(3000)[0])
    assert (
        cli("synthesize", tmp_path / "bars.npz", "--epsilon", 3, "--out", tmp_path / "out")[0] == 0
    )
    made = np.load(tmp_path / "out/public/synthetic.npz")
    assert list(made) == ["images"]
    assert made["images"].mean() == pytest.approx(100, abs=20)
    assert_spent_exactly(tmp_path / "out", 3, 1e-8)


def test_a_nan_pixel_is_refused(tmp_path, cli):
    np.savez(tmp_path / "bad.npz", images=np.full((500, 8, 8), np.nan))
    status, _, error = cli(
        "synthesize", tmp_path / "bad.npz", "--epsilon", 1, "--out", tmp_path / "o"
    )
    assert (status, "NaN" in error, (tmp_path / "o").exists()) == (2, True, False)
