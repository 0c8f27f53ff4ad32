"""General-purpose features: with no target, or with a width."""

import functools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from pearlkit.cli import main
from pearlkit.errors import UserError
from pearlkit.hiding import Hider, attackers, erasing, kept, predictor
from pearlkit.hiding.coordinates import blocks_of, learn_coordinates
from pearlkit.hiding.inputs import TableInputs
from pearlkit.hiding.sources import columns_of
from pearlkit.io.images import npz
from pearlkit.table.exact import typed
from pearlkit.table.notation import Conventions
from pkernel import erasure


@pytest.fixture(scope="module", autouse=True)
def short_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(erasure, "fit", functools.partial(erasure.fit, rounds=13, steps=40))
        patch.setattr(erasure, "_PARTICLES", 6000)
        patch.setattr(erasing, "_MOST_ROWS", (2000, 1000))
        patch.setattr(erasing, "_FEWER_ROUNDS", ())
        patch.setattr(erasing, "_BLURS", (1, 2, 5))
        patch.setattr(erasing, "_CODEBOOKS", (16, 4))
        patch.setattr(predictor, "_TABLE_TRAINING", (1, 200, 200))
        patch.setattr(predictor, "_CHECKS", 4)
        patch.setattr(attackers, "_MOST_ROWS", 500)
        patch.setattr(kept, "_MOST_ROWS", 2000)
        yield
    erasure._fit.clear_cache()  # A compiled program keeps its number of particles.


def people(n, seed):
    rng = np.random.default_rng(seed)
    man, skill = rng.random(n) < 0.6, rng.normal(size=n)
    columns = {
        "skill": skill.round(2),
        "height": rng.normal(160 + 15 * man, 6).round(),
        "age": rng.integers(20, 70, n),
        "town": rng.choice(["None", "007", "a, b"], n),
        "sex": np.where(man, "M", "F"),
    }
    return pd.DataFrame(columns)


def auc(features, truth):
    x, y, half = np.asarray(features), np.asarray(truth), len(truth) // 2
    model = HistGradientBoostingClassifier(max_iter=25).fit(x[:half], y[:half])
    return roc_auc_score(y[half:], model.predict_proba(x[half:])[:, 1])


FRESH = people(6000, seed=1)


@pytest.fixture(scope="module")
def erased(tmp_path_factory):
    folder = tmp_path_factory.mktemp("erased")
    people(6000, seed=0).to_csv(folder / "people.csv", index=False)
    assert main(f"hide {folder}/people.csv --sensitive sex --out {folder}/out".split()) == 0
    return folder / "out"


def test_fresh_rows_hide_the_attribute_and_serve_tasks_that_were_never_named(erased, tmp_path):
    FRESH.drop(columns="sex").to_csv(tmp_path / "new.csv", index=False)
    assert main(f"transform {erased} {tmp_path}/new.csv --out {tmp_path}/z.csv".split()) == 0
    z = pd.read_csv(tmp_path / "z.csv")
    assert list(z) == ["z_skill", "z_height", "z_age", "z_town_1", "z_town_2"]
    assert auc(FRESH[["height"]], FRESH.sex == "M") > 0.95
    assert auc(z, FRESH.sex == "M") < 0.56
    for task in (FRESH.skill > 0, FRESH.age >= 40, FRESH.town == "007"):
        assert auc(z, task) > 0.9
    np.testing.assert_allclose(Hider.load(erased).transform(FRESH), z, atol=1e-6)


def test_the_audit_says_what_is_kept_and_that_nothing_is_certified(erased):
    audit = json.loads((erased / "audit.json").read_text())
    assert (audit["max_leak"], audit["certified_auc"], audit["target"]) == (0.55, None, None)
    shares = audit["kept"]["columns"]
    assert shares["height"] < 0.45 < 0.65 < min(shares["skill"], shares["age"])
    for text in (Hider.load(erased).summary(), (erased / "report.html").read_text()):
        assert "no certificate" in text
        assert f"keep {audit['kept']['share']:.0%}" in text


def test_a_repeated_row_repeats_its_noise_wherever_it_stands(erased):
    hider = Hider.load(erased)
    z, rows = hider.transform(FRESH), [4999, 7, 7, 1500]
    np.testing.assert_array_equal(hider.transform(FRESH.iloc[rows]), z[rows])
    assert hider.transform(FRESH[:0]).shape == (0, 5)


@pytest.mark.slow
def test_a_width_with_a_target_keeps_that_first():
    data = people(6000, seed=0)
    hider = Hider("sex", features=2, max_leak=0.55).fit(data, data.skill > 0.5)
    z = hider.transform(FRESH)
    assert list(hider.get_feature_names_out()) == ["target_1", "z_1"]
    assert auc(z, FRESH.skill > 0.5) > 0.97
    assert auc(z, FRESH.sex == "M") < 0.56
    assert hider.audit_["target_kept"]
    assert "no certificate" in hider.summary()


@pytest.mark.slow
def test_rows_that_repeat_cannot_be_looked_up():
    """Noise is no help where the inputs take few values, since it repeats with them."""

    def coarse(data):
        return data.assign(skill=data.skill.round(), age=data.age // 10, height=data.height // 4)

    hider = Hider("sex", per_row=True).fit(coarse(people(6000, seed=0)))
    values, man = pd.Series(map(tuple, hider.transform(coarse(FRESH)))), FRESH.sex == "M"
    shares = man[:3000].groupby(values[:3000]).mean()
    assert roc_auc_score(man[3000:], values[3000:].map(shares).fillna(0.6)) < 0.57
    assert max(point["leak"] for point in hider.audit_["curve"]) > 0.8


@pytest.mark.slow
def test_embeddings_give_the_same_features_from_memory_and_from_a_mapped_file(
    tmp_path, monkeypatch
):
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(size=(8000, 6)) @ rng.normal(size=(6, 70)))
    hider = Hider().fit(x[:4000], sensitive_features=x[:4000, 0] > 0)
    x[5000, 3], x[5001, 4] = np.nan, np.inf
    z = hider.transform(x[4000:])
    assert z.shape == (4000, 6)
    assert np.isfinite(z).all()
    assert auc(z, x[4000:, 0] > 0) < 0.57
    np.testing.assert_allclose(hider.transform(pd.DataFrame(x[4000:])), z, atol=0.011)
    np.save(tmp_path / "x.npy", x[4000:])
    np.savez_compressed(tmp_path / "x.npz", embeddings=x[4000:])
    monkeypatch.setattr(npz, "MEMORY_BYTES", 100)
    monkeypatch.setattr(np.lib.format, "read_array", None)  # It would read the file whole.
    for name in ("x.npy", "x.npz"):
        np.testing.assert_array_equal(hider.transform(tmp_path / name), z)


@pytest.mark.parametrize("width", [1, 3, 5, 12])
def test_the_width_is_the_one_asked_for(width):
    (table,) = typed([columns_of(FRESH.drop(columns="sex"))], Conventions())
    inputs = TableInputs.learn(list(table.columns.values()))
    x, beliefs = inputs.encode(table), np.zeros((len(table), 1))
    learn = functools.partial(learn_coordinates, blocks_of(inputs.axes, x), x, beliefs)
    coordinates, noise = learn(width)
    assert np.linalg.matrix_rank(coordinates.of(x, beliefs)) == len(noise) == width
    with pytest.raises(UserError, match="cannot be 999 features"):
        learn(999)


@pytest.mark.parametrize(
    ("settings", "x", "message"),
    [
        ({"cells": 4}, FRESH, "--cells"),
        ({"fairness": "equalised-odds"}, FRESH, "within a target's classes"),
        ({"features": 0}, FRESH, "features"),
        ({}, np.zeros((6000, 4, 4), np.uint8), "Embed the images first"),
    ],
)
def test_what_needs_a_target_says_so(settings, x, message):
    with pytest.raises(UserError, match=message):
        Hider(**settings).fit(x, sensitive_features=FRESH.sex)
