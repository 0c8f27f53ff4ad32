import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import pearlkit

pytestmark = pytest.mark.usefixtures("quick_recipes")


def embeddings(n, width=12, seed=0):
    """The classes part along a direction in which little else varies, far from the origin."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    x = rng.normal(size=(n, width)) + 3 * rng.normal(size=(n, 1))
    x[:, :3] += 2 * np.eye(3)[labels]
    return 1e-3 * (x + 200), labels


@pytest.fixture(scope="module")
def fitted(quick_recipes):
    return pearlkit.Synthesizer(1).fit(*embeddings(12_000))


def test_their_scale_shape_and_classes_are_learned(fitted):
    (real, labels), (made, made_labels) = embeddings(9000, seed=1), fitted.sample(9000, seed=0)
    assert (made.shape, made.dtype) == (real.shape, np.float32)
    assert np.bincount(made_labels) / 9000 == pytest.approx([0.5, 0.3, 0.2], abs=0.02)
    assert abs((made.mean(0) - real.mean(0)) / real.std(0)).max() < 0.2
    assert made.std(0) / real.std(0) == pytest.approx(1, abs=0.2)
    assert np.corrcoef(made.T)[5, 6] == pytest.approx(0.9, abs=0.07)
    taught, best = (
        LogisticRegression().fit(1e3 * x - 200, y).score(1e3 * real - 200, labels)
        for x, y in ((made, made_labels), (real, labels))
    )
    assert taught > best - 0.02
    assert sum(query["share"] for query in fitted.privacy["queries"]) == pytest.approx(1, abs=1e-4)


def test_they_are_sampled_refitted_and_evaluated(fitted, tmp_path, cli):
    fitted.save(tmp_path / "r")
    assert (
        cli("sample", tmp_path / "r", "--rows", 9, "--label", 2, "--out", tmp_path / "a.npz")[0]
        == 0
    )
    assert np.load(tmp_path / "a.npz")["labels"].tolist() == [2] * 9
    assert cli("refit", tmp_path / "r", "--rows", 900, "--out", tmp_path / "new")[0] == 0
    assert "Each of the embeddings" in (tmp_path / "new/public/statement.html").read_text()
    real = embeddings(1200)
    found = pearlkit.evaluate(real, tmp_path / "new/public/synthetic.npz")
    assert (found.useful, found.copies_rows, found.auc.synthetic > 0.9) == (True, False, True)
    assert pearlkit.evaluate(real, real).copies_rows


@pytest.mark.slow
def test_a_far_centre_and_absent_classes_spoil_nothing():
    rng, labels = np.random.default_rng(0), np.arange(6000) % 2
    x = 1000 + rng.normal(size=(6000, 16)) + 5 * np.eye(16)[labels]
    named = pd.Series(np.array(["a", "b"])[labels])
    made, made_labels = pearlkit.Synthesizer(2, classes="abcdefgh").fit(x, named).sample(4000)
    assert made.std(0) / x.std(0) == pytest.approx(1, abs=0.25)
    assert np.mean((made[:, 1] > made[:, 0]) == (made_labels == "b")) > 0.95
    assert len(np.unique(made, axis=0)) == 4000


@pytest.mark.slow
@pytest.mark.parametrize("width", [2, 1100])
def test_unit_vectors_with_no_labels_stay_unit_vectors(width, tmp_path, cli):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 1)) * rng.normal(size=width) + 0.3 * rng.normal(size=(3000, width))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    np.savez(tmp_path / "e.npz", embeddings=np.vstack([x, np.full(width, np.nan)]))
    words = "synthesize", tmp_path / "e.npz", "--epsilon", 10, "--holdout", 0.1
    assert cli(*words, "--out", tmp_path / "r")[0] == 0
    made = np.load(tmp_path / "r/public/synthetic.npz")
    assert list(made) == ["embeddings"]
    assert np.linalg.norm(made["embeddings"], axis=1) == pytest.approx(1, abs=1e-4)
    main = np.linalg.svd(x[:300], full_matrices=False)[2][0]
    assert (made["embeddings"] @ main).std() == pytest.approx((x @ main).std(), rel=0.25)
    assert json.loads((tmp_path / "r/confidential/evaluation/evaluation.json").read_text())["rows"]


@pytest.mark.parametrize(
    ("arrays", "flags", "cause"),
    [
        ({"embeddings": np.zeros((9, 4097))}, (), "the limit is 4,096"),
        ({"embeddings": np.zeros(9)}, (), "matrix of numbers"),
        ({"embeddings": np.full((9, 2), "a")}, (), "matrix of numbers"),
        ({"embeddings": np.zeros((9, 2)), "labels": np.zeros(8)}, (), "9 embeddings but 8 labels"),
        ({"embeddings": np.zeros((9, 2)), "y": np.zeros(9)}, (), "Rename it"),
        ({"embeddings": np.zeros((9, 2))}, ("--size", 8), "only --labels"),
    ],
)
def test_a_bad_archive_costs_nothing(arrays, flags, cause, tmp_path, cli):
    np.savez(tmp_path / "e.npz", **arrays)
    words = "synthesize", tmp_path / "e.npz", "--epsilon", 1, *flags
    status, _, message = cli(*words, "--out", tmp_path / "r")
    assert (status, cause in message, (tmp_path / "r").exists()) == (2, True, False)
