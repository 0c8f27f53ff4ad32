import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import pearl
from pearlkit.cli import main
from pearlkit.synthesis import recipes

SCHEMA = {
    "target": "ill",
    "columns": {
        "age": {"min": 0, "max": 100, "integer": True},
        "ill": {"values": ["no", "yes"]},
        "ward": {"values": ["None", "007", "a, b"]},
        "dose": {"min": 0, "max": 2.5, "nullable": True},
    },
}


@pytest.fixture
def cli(capsys):
    """Runs a command, and returns its exit status, its output and its last message."""

    def run(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, out, err.strip().rpartition("\n")[2]

    return run


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    """A folder with a made-up table, in which the ill are older, and its schema."""
    folder, rng = tmp_path_factory.mktemp("clinic"), np.random.default_rng(0)
    for name, n in (("train.csv.gz", 6000), ("test.csv.gz", 1000)):
        ill = rng.random(n) < 0.3
        columns = {
            "ward": rng.choice(SCHEMA["columns"]["ward"]["values"], n, p=[0.6, 0.3, 0.1]),
            "age": rng.normal(35 + 35 * ill, 8).clip(0, 100).astype(int),
            "dose": np.where(rng.random(n) < 0.25, np.nan, rng.uniform(0, 2.5, n).round(2)),
            "ill": np.where(ill, "yes", "no"),
        }
        pd.DataFrame(columns).to_csv(folder / name, index=False)
    (folder / "domain.json").write_text(json.dumps(SCHEMA))
    return folder


@pytest.fixture(scope="module")
def quick_recipes():
    with pytest.MonkeyPatch.context() as patch:
        tables = dataclasses.replace(recipes.TABLES, steps=150, components=32)
        tables = dataclasses.replace(tables, plan=dataclasses.replace(tables.plan, components=32))
        patch.setattr(recipes, "TABLES", tables)
        patch.setattr(recipes, "IMAGES", dataclasses.replace(recipes.IMAGES, steps=100))
        yield


@pytest.fixture
def contents():
    return lambda folder: {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def assert_spent_exactly():
    def check(folder, epsilon, delta):
        privacy = json.loads((folder / "public/privacy.json").read_text())
        assert (privacy["epsilon"], privacy["delta"]) == (epsilon, delta)
        mu = pearl.compose(query["mu"] for query in privacy["queries"])
        thresholds = sum(query["threshold_delta"] for query in privacy["queries"])
        assert 0.999 * delta < pearl.gaussian_delta(mu, epsilon) + thresholds <= delta
        return privacy

    return check
