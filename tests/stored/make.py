"""Writes a small file of each stored format, from made-up data: python tests/stored/make.py NAME

Add a folder whenever a format's version rises. Never change an old one.
"""

import dataclasses
import functools
import shutil
import sys
import tempfile
from pathlib import Path
from shutil import ignore_patterns as ignored
from unittest import mock

import jax
import numpy as np
import pandas as pd

import pearl
from pearlkit.cli import main
from pearlkit.store import ledger
from pearlkit.store.formats import write_json
from pearlkit.synthesis import recipes
from pearlkit.synthesis.published.domains import ImageVectors
from pearlkit.synthesis.published.model import NetworkModel, form_of
from pkernel import erasure


def run(*words):
    assert main(list(map(str, words))) == 0


def orders(rng, n):
    """It has a lookup, a formula, a time, and a date that follows another."""
    placed = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(0, 60 * 24, n), "h")
    shop, items = rng.integers(0, 4, n), rng.integers(1, 9, n)
    columns = {
        "placed": placed,
        "shipped": placed.floor("D") + pd.to_timedelta(rng.integers(1, 4, n), "D"),
        "shop": np.array(list("abcd"))[shop],
        "region": np.where(shop < 2, "north", "south"),
        "items": items,
        "returned": rng.binomial(items, 0.5),
    }
    return pd.DataFrame(columns).assign(kept=lambda t: t["items"] - t.returned)


def make(kept, work):
    rng, n = np.random.default_rng(0), 8000
    age = rng.integers(20, 80, n)
    columns = {"id": np.arange(n) // 2, "age": age, "sex": rng.choice(["F", "M"], n)}
    pd.DataFrame(columns | {"ill": np.where(age > 60, "yes", "no")}).to_csv(
        work / "t.csv", index=False
    )
    labels = np.arange(n) % 2
    images = rng.integers(0, 60, (n, 4, 4)) + 150 * labels[:, None, None]
    np.savez(work / "i.npz", images=np.uint8(images), labels=labels)
    recipes.TABLES = dataclasses.replace(recipes.TABLES, components=8)
    recipes.IMAGES = dataclasses.replace(recipes.IMAGES, steps=20, most_templates=2)

    roles = ("--unit", "id", "--target", "ill", "--hide", "sex", "--holdout", 0.2)
    run("synthesize", work / "t.csv", "--epsilon", 5, *roles, "--rows", 99, "--out", work / "table")
    run("synthesize", work / "i.npz", "--epsilon", 5, "--rows", 9, "--out", work / "images")
    run("test", work / "t.csv", work / "t.csv", "--unit", "id", "--out", work / "compared")
    with mock.patch.object(erasure, "fit", functools.partial(erasure.fit, rounds=1)):
        run("hide", work / "t.csv", "--sensitive", "sex", "--unit", "id", "--out", work / "erased")
    np.savez(
        work / "e.npz", embeddings=rng.normal(9 + 3 * labels[:, None], 1, (n, 4)), labels=labels
    )
    run("synthesize", work / "e.npz", "--epsilon", 5, "--rows", 9, "--out", work / "embeddings")
    grain = rng.integers(0, 60, (1800, 16, 16, 3)) + 100 * labels[:1800, None, None, None] + 40
    np.savez(work / "p.npz", images=np.uint8(grain), labels=labels[:1800])
    run("synthesize", work / "p.npz", "--epsilon", 50, "--rows", 9, "--out", work / "photos")
    orders(rng, n).to_csv(work / "o.csv", index=False)
    declared = "--per-row", "--analysis", "returned ~ items + region"
    run("synthesize", work / "o.csv", "--epsilon", 9, *declared, "--out", work / "orders")
    people = pd.DataFrame({"id": np.arange(n // 4), "end": rng.integers(50, 99, n // 4)})
    visits = people.loc[people.index.repeat(2)]
    people.to_csv(work / "people.csv", index=False)
    visits.assign(end=rng.integers(0, visits.end)).rename(columns={"end": "day"}).to_csv(
        work / "visits.csv", index=False
    )
    tables = work / "people.csv", work / "visits.csv"
    run(
        "synthesize",
        *tables,
        "--epsilon",
        20,
        "--unit",
        "id",
        "--order",
        "day",
        "--out",
        work / "linked",
    )
    derived = ignored("*.html", "*.png", "synthetic.*", "*.csv")
    for name in ("table", "images", "orders", "linked", "embeddings", "photos"):
        shutil.copytree(work / name / "public", kept / name, ignore=derived)
    logs = ignored("*.html", "*.png", "*.jsonl", "*.lock", "tensorboard")
    shutil.copytree(work / "erased", kept / "erased", ignore=logs)
    inner = work / "table/confidential"
    shutil.copy(next(work.glob("*/confidential/fit-*/checkpoint.safetensors")), kept)
    shutil.copy(inner / "evaluation/evaluation.json", kept)
    shutil.copy(work / "compared/comparison.json", kept)
    shutil.copytree(work / "images/confidential/journal", kept / "journal")

    domain = ImageVectors((4, 4, 1), ("a", "b"))
    network = pearl.ConditionalGenerator(domain.network(2), (0.5, 0.5))
    (kept / "network").mkdir()
    NetworkModel(domain, network, network.init(jax.random.key(0)), form_of(2)).save(
        kept / "network/generator.safetensors"
    )
    write_json(kept / "results.json", "results", {"table": {"real": {"accuracy": 0.5}}})
    ledger.create(work / "ledger.json", 3, 1e-6)
    with ledger.spending(work / "ledger.json", ledger.Charge("0", "march", 1, 1e-8, "id")) as seal:
        seal("0")
    shutil.copy(work / "ledger.json", kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        make(Path(__file__).with_name(sys.argv[1]), Path(folder))
