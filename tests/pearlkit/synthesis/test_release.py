import dataclasses
import json
import math
import re
import shutil

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from validity import count_invalid

import pearl
from pearl.privacy.noise import ExactNoise
from pearlkit.cli import main
from pearlkit.errors import UserError
from pearlkit.store.formats import read_arrays
from pearlkit.synthesis import publishing, recipes
from pearlkit.table import read_schema

pytestmark = pytest.mark.usefixtures("quick_recipes")


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def command(clinic, out, *more):
    data, schema = clinic / "train.csv.gz", clinic / "domain.json"
    return ["synthesize", data, "--schema", schema, "--epsilon", "3", "--out", out, *more]


@pytest.fixture(scope="module")
def released(clinic, quick_recipes, tmp_path_factory):
    out = tmp_path_factory.mktemp("released")
    assert main([str(word) for word in command(clinic, out, "--delta", "1e-6")]) == 0
    return out


def test_a_table_keeps_its_form_and_its_relations(clinic, released, assert_spent_exactly):
    table = read(released / "public/synthetic.csv")
    assert list(table) == ["ward", "age", "dose", "ill"]
    assert count_invalid(read_schema(clinic / "domain.json"), table) == 0
    assert len(table) == pytest.approx(6000, abs=100)
    assert (table.ill == "yes").mean() == pytest.approx(0.3, abs=0.02)
    assert (table.dose == "").mean() == pytest.approx(0.25, abs=0.02)
    assert (table.ward == "007").mean() == pytest.approx(0.3, abs=0.02)
    np.testing.assert_allclose(table.age.astype(int).groupby(table.ill).mean(), [35, 70], atol=2.5)
    assert_spent_exactly(released, 3, 1e-6)


def test_public_holds_no_path_hash_or_exact_count(clinic, released, contents):
    public = contents(released / "public")
    names = {"synthetic.csv", "privacy.json", "generator.safetensors", "measurements.safetensors"}
    names |= {"statement.html", "accuracy.html", "accuracy.json"}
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

    ledger = ("--ledger", tmp_path / "ledger.json")
    cli("ledger", "init", ledger[1], "--epsilon", 5)
    out, changed = tmp_path / "out", shutil.copytree(clinic, tmp_path / "changed")
    read(clinic / "train.csv.gz")[1:].to_csv(changed / "train.csv.gz", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(publishing, "move", interrupt)
        assert cli(*command(clinic, out, *ledger))[0] == 130
    assert not (out / "public").exists()
    journal = contents(out / "confidential/journal")
    stored = read_arrays(out / "confidential/staged/measurements.safetensors", "measurements")

    assert "differs in data" in cli(*command(changed, out, *ledger))[2]
    assert "differs in epsilon" in cli(*command(clinic, out, *ledger, "--epsilon", 1))[2]
    assert "differs in ledger" in cli(*command(clinic, out))[2]
    assert "has 2 left" in cli(*command(clinic, tmp_path / "other", *ledger))[2]
    assert not (tmp_path / "other").exists()
    assert cli(*command(clinic, out, *ledger, "--rows", 77))[0] == 0
    assert "epsilon 3 of 5" in cli("ledger", "show", ledger[1])[1]
    assert contents(out / "confidential/journal") == journal
    np.testing.assert_equal(
        read_arrays(out / "public/measurements.safetensors", "measurements"), stored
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
        (["--target", "il"], "Did you mean 'ill'?"),
        (["--hide", "wart"], "Did you mean 'ward'?"),
        (["--hide", "ill"], "is the target"),
        (["--holdout", "20"], "a fraction"),
        (["--ledger", "missing.json"], "no ledger"),
        (["--dry-run"], "--rows"),
        (["--size", "8"], "are for images"),
        (["--labels", "a,b"], "are for images"),
        (["--epsilom", "1"], "unrecognized"),
    ],
)
def test_a_mistake_writes_nothing(clinic, tmp_path, cli, more, message):
    status, _, error = cli(*command(clinic, tmp_path / "out", *more))
    assert (status, message in error, list(tmp_path.iterdir())) == (2, True, [])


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


def test_a_table_can_be_sampled_for_one_value_of_its_target(released, tmp_path, cli):
    assert (
        cli("sample", released, "--rows", 200, "--label", "yes", "--out", tmp_path / "a.csv")[0]
        == 0
    )
    table = read(tmp_path / "a.csv")
    assert (set(table.ill), len(table)) == ({"yes"}, 200)
    assert table.age.astype(int).mean() == pytest.approx(70, abs=8)


def test_a_refit_needs_only_public_and_keeps_the_guarantee(released, tmp_path, cli):
    shared = shutil.copytree(released / "public", tmp_path / "shared")
    assert cli("refit", shared, "--out", tmp_path / "new")[0] == 0
    new = tmp_path / "new/public"
    after, before = (json.loads((each / "privacy.json").read_text()) for each in (new, shared))
    assert after.pop("files")["synthetic.csv"] != before.pop("files")["synthetic.csv"]
    assert after == before
    stored = (
        read_arrays(each / "measurements.safetensors", "measurements") for each in (new, shared)
    )
    np.testing.assert_equal(*stored)
    assert (new / "generator.safetensors").read_bytes() != (
        shared / "generator.safetensors"
    ).read_bytes()
    table = read(new / "synthetic.csv")
    np.testing.assert_allclose(table.age.astype(int).groupby(table.ill).mean(), [35, 70], atol=2.5)


def test_a_refit_does_not_resume_under_another_recipe(released, tmp_path, cli, monkeypatch):
    def stop(*_):
        raise UserError("Stopped.")

    monkeypatch.setattr(publishing, "stage", stop)
    words = "refit", released, "--out", tmp_path / "new"
    assert all("Stopped." in cli(*words)[2] for _ in range(2))
    monkeypatch.setattr(recipes, "TABLES", dataclasses.replace(recipes.TABLES, steps=7))
    status, _, error = cli(*words)
    assert status == 2
    assert "recipe" in error


def test_the_error_bars_stand_beside_the_very_table_that_was_written(released):
    bars, table = (
        json.loads((released / "public/accuracy.json").read_text()),
        read(released / "public/synthetic.csv"),
    )
    counts = {each["values"][0]: each["synthetic"] for each in bars["columns"]["ward"]["counts"]}
    assert counts == pytest.approx(table.ward.value_counts().to_dict(), abs=1)
    assert bars["columns"]["age"]["mean"]["synthetic"] == pytest.approx(
        table.age.astype(int).mean()
    )
    assert any({"age", "ill"} <= set(each["columns"]) for each in bars["measured"])


def test_the_statement_gives_the_odds_that_follow_from_the_book(released):
    page = (released / "public/statement.html").read_text()
    right = 100 * stats.norm.cdf(pearl.gaussian_mu(3, 0.9e-6) / 2)
    assert ("May be published" in page, "at most 20.1 times" in page) == (True, True)
    assert f"right at most {math.ceil(10 * right) / 10:g}%" in page
    assert sum(map(float, re.findall(r"<td>([\d.]+)%", page))) == pytest.approx(100, abs=0.3)


def test_a_dry_run_needs_no_data_and_writes_nothing(clinic, tmp_path, cli):
    words = ("synthesize", "absent.csv", "--schema", clinic / "domain.json", "--epsilon", 2)
    status, out, _ = cli(*words, "--rows", 6000, "--out", tmp_path / "out", "--dry-run")
    errors = [float(each) for each in re.findall(r"([\d.]+)%$", out, re.M)]
    assert (status, len(errors), list(tmp_path.iterdir())) == (0, 6, [])
    assert errors == sorted(set(errors), reverse=True)
