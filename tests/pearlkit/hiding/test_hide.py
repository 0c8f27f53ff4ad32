import json
import pickle
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from pearlkit.cli import main
from pearlkit.errors import UserError
from pearlkit.hiding import Hider, attackers, clusters, fitting, predictor, tradeoff


@pytest.fixture(scope="module", autouse=True)
def short_fits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tradeoff, "_STRICTNESS", (0.0, 0.3, 1.0))
        patch.setattr(tradeoff, "_HIGH_STRICTNESS", (30.0,))
        patch.setattr(tradeoff, "_MOST_SCORES", 8 * 4000)
        patch.setattr(predictor, "_TABLE_TRAINING", (1, 100, 100))
        patch.setattr(predictor, "_IMAGE_TRAINING", (1, 100, 100))
        patch.setattr(predictor, "_CHECKS", 4)
        patch.setattr(attackers, "_MOST_ROWS", 500)
        patch.setattr(clusters, "_STEPS", 150)
        clusters.fit_weights.clear_cache()  # A compiled program keeps its number of steps.
        yield
        clusters.fit_weights.clear_cache()


def people(n, seed):
    """Skill and sex both raise the chance of being hired, and height gives sex away."""
    rng = np.random.default_rng(seed)
    man, skill = rng.random(n) < 0.75, rng.normal(size=n)
    columns = {
        "skill": skill.round(2),
        "height": rng.normal(160 + 20 * man, 5).round(),
        "town": rng.choice(["None", "007", "a, b"], n),
        "sex": np.where(man, "M", "F"),
        "hired": np.where(2 * skill + 2 * man + rng.logistic(size=n) > 2, "yes", "no"),
    }
    return pd.DataFrame(columns)


def leak(features, group):
    """An attacker of our own: each value's share of the group, learned on half of the rows."""
    values, group, half = pd.Series(map(tuple, features)), np.asarray(group), len(group) // 2
    shares = pd.Series(group[:half]).groupby(values[:half]).mean()
    return roc_auc_score(group[half:], values[half:].map(shares).fillna(0.5))


FRESH = people(20_000, seed=1)


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hidden")
    people(12_000, seed=0).to_csv(folder / "people.csv", index=False)
    words = f"hide {folder}/people.csv --target hired --sensitive sex --out {folder}/out"
    assert main(words.split()) == 0
    return folder / "out"


def test_fresh_rows_keep_the_target_and_agree_with_the_audit(hidden, tmp_path, cli):
    FRESH.drop(columns=["sex", "hired"]).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    assert cli("transform", hidden, tmp_path / "new.csv", "--out", tmp_path / "out.csv")[0] == 0
    features, audit = (
        pd.read_csv(tmp_path / "out.csv"),
        json.loads((hidden / "audit.json").read_text()),
    )
    (found,), true_leak = audit["leaks"], leak(features.to_numpy(), FRESH.sex == "F")
    assert (list(features), len(features)) == (["p_yes"], len(FRESH))
    assert features.p_yes.nunique() <= 8
    assert roc_auc_score(FRESH.hired == "yes", features.p_yes) > 0.82
    assert true_leak < 0.54
    assert true_leak < audit["certified_auc"] < 0.62
    assert found["features"]["auc"] < 0.55 < 0.98 < found["inputs"]["auc"]
    assert set(found["features"]["attackers"]) == {
        "linear",
        "boosted",
        "lookup",
        "neighbours",
        "MLP",
    }
    assert (audit["target_kept"], audit["leak_found"]) == (True, False)
    np.testing.assert_array_equal(Hider.load(hidden).transform(FRESH), features)


def test_a_path_and_a_named_target_give_what_the_command_gives(hidden, capsys):
    hider = Hider("sex").fit(hidden.with_name("people.csv"), "hired")
    assert {"data": "people.csv"} | hider.audit_ == Hider.load(hidden).audit_
    assert hider.feature_names_in_.tolist() == list(FRESH)
    assert (hider.n_features_in_, capsys.readouterr()) == (5, ("", ""))
    by_place = hider.transform(FRESH[:99].to_numpy())
    np.testing.assert_array_equal(by_place, hider.transform(FRESH[:99]))
    copy = pickle.loads(pickle.dumps(hider))
    np.testing.assert_array_equal(copy.transform(FRESH[:99]), hider.transform(FRESH[:99]))


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_other_kinds_of_table_give_the_same(hidden, kind, monkeypatch):
    convert = pa.table if kind == "arrow" else pytest.importorskip("polars").from_pandas
    hider = Hider.load(hidden)
    np.testing.assert_array_equal(hider.transform(convert(FRESH[:99])), hider.transform(FRESH[:99]))
    # The same problem is handed to the fit, whichever kind of table it came from.
    problems = []
    monkeypatch.setattr(
        "pearlkit.api.hider.fit", lambda problem, _: problems.append(problem) or (None, Mock())
    )
    Hider("sex").fit(FRESH[:1000], "hired")
    table = convert(FRESH[:1000])
    Hider().fit(table, table["hired"], sensitive_features=table.select(["sex"]))
    np.testing.assert_equal(*(tuple(problem.train) for problem in problems))


def test_a_notebook_shows_the_audit_once_there_is_one(hidden):
    hider = Hider.load(hidden)
    html = hider._repr_html_()
    assert html.partition("</style>")[2].strip() in (hidden / "report.html").read_text("utf-8")
    assert hider._repr_mimebundle_(include=None)["text/html"] == html
    assert "Confidential" not in clone(hider)._repr_html_()


def test_odd_rows_keep_their_places_and_leave_the_others_alone(hidden, tmp_path, cli):
    rows = ["2.5,180,007", ",,", "-2,?,Atlantis", "1,2", "1e30,-inf,", "-2.5,180,007"]
    (tmp_path / "odd.csv").write_text("\n".join(["skill,height,town", *rows]))
    assert cli("transform", hidden, tmp_path / "odd.csv", "--out", tmp_path / "out.csv")[0] == 0
    found = pd.read_csv(tmp_path / "out.csv").p_yes
    plain = pd.DataFrame({"skill": [2.5, -2.5], "height": 180, "town": "007"})
    assert len(found) == 6
    assert found.between(0, 1).all()
    assert found[[0, 5]].tolist() == Hider.load(hidden).transform(plain).ravel().tolist()
    assert found[0] > 0.8 > 0.2 > found[2]


def test_transform_refuses_what_it_cannot_read(hidden, tmp_path, cli):
    FRESH[:5].rename(columns={"height": "heigth"}).to_csv(tmp_path / "new.csv", index=False)
    np.savez(tmp_path / "images.npz", images=np.zeros((3, 8, 8), np.uint8))
    for folder, data, out, message in (
        (hidden, "new.csv", "out.csv", "'height'"),
        (hidden, "images.npz", "out.csv", "not to images"),
        (hidden, "new.csv", "new.csv", "already exists"),
        (tmp_path, "new.csv", "out.csv", "holds no encoder"),
    ):
        status, _, error = cli("transform", folder, tmp_path / data, "--out", tmp_path / out)
        assert (status, message in error, (tmp_path / "out.csv").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--target hire --sensitive sex", "Did you mean 'hired'?"),
        ("--target hired --sensitive town,sexx", "Did you mean 'sex'?"),
        ("--target hired --sensitive sex --unit nobody", "no column named 'nobody'"),
        ("--target sex --sensitive sex", "both kept and hidden"),
        ("--target planet --sensitive sex", "only one value"),
        ("--target twin --sensitive sex", "two values with 50 rows"),
        ("--target hired --sensitive sex --unit card", "two values with 50 rows"),
        ("--target hired --sensitive twin", "too small to audit"),
        ("--target hired --sensitive planet", "too small to audit"),
        ("--target hired --sensitive sex --unit town", "too few people"),
        ("--target hired --sensitive sex --max-leak 0.1", "from 0.51 to 1"),
        ("--target hired --sensitive sex --max-leak nan", "from 0.51 to 1"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, cli, words, message):
    table = FRESH[:1000].assign(planet="Earth", twin=np.arange(1000) < 7)
    table["card"] = np.where(table.twin, "A1", "")
    table.to_csv(tmp_path / "people.csv", index=False)
    status, _, error = cli("hide", tmp_path / "people.csv", *words.split(), "--out", tmp_path / "o")
    assert message in error
    assert (status, (tmp_path / "o").exists()) == (2, False)


def test_the_transformer_works_in_a_pipeline_and_a_looser_limit_buys_accuracy(hidden, tmp_path):
    table, hider = (
        people(12_000, seed=0),
        Hider("sex", max_leak=np.float64(0.8), random_state=np.int64(0)),
    )
    with pytest.raises(NotFittedError):
        hider.transform(table)
    pipeline = make_pipeline(clone(hider).set_output(transform="pandas"), LogisticRegression())
    pipeline.fit(table.drop(columns="hired"), table.hired)
    loose, strict = pipeline[0].transform(FRESH), Hider.load(hidden).transform(FRESH)
    truth = FRESH.hired == "yes"
    assert roc_auc_score(truth, loose.p_yes) > roc_auc_score(truth, strict) + 0.01
    assert 0.6 < leak(loose.to_numpy(), FRESH.sex == "F") < 0.8
    assert pipeline.score(FRESH, FRESH.hired) > 0.78
    pipeline[0].save(tmp_path)
    assert Hider.load(tmp_path).get_params() == hider.get_params()
    assert Hider.load(tmp_path).summary() == pipeline[0].summary()


@pytest.mark.slow
def test_equalised_odds_hides_the_group_within_each_class():
    table = people(12_000, seed=0)
    hider = Hider("sex", fairness="equalised-odds").fit(table, table.hired)
    features = hider.transform(FRESH)
    for rows in (FRESH.hired == "yes", FRESH.hired == "no"):
        assert leak(features[rows], FRESH.sex[rows] == "F") < 0.555
    assert roc_auc_score(FRESH.hired == "yes", features) > 0.82
    assert "sex = F, given hired = yes" in hider.summary()


@pytest.mark.slow
def test_embeddings_with_a_quantity_and_a_second_attribute(tmp_path, cli):
    def draw(n, seed):
        rng = np.random.default_rng(seed)
        age, smoker, fitness = rng.uniform(20, 80, n), rng.random(n) < 0.4, rng.normal(size=n)
        ill = (age - 50) / 20 + smoker - 2 * fitness + rng.logistic(size=n) > 0
        facts = np.column_stack([age / 20, smoker, fitness])
        x = facts @ np.random.default_rng(9).normal(size=(3, 70)) + rng.normal(size=(n, 70))
        return {"embeddings": x.astype(np.float16), "age": age, "smoker": smoker, "ill": ill}

    fresh = draw(20_000, seed=1)
    np.savez(tmp_path / "known.npz", **draw(3000, seed=0))
    np.save(tmp_path / "fresh.npy", fresh["embeddings"])
    words = ("--target", "ill", "--sensitive", "age,smoker", "--out", tmp_path / "out")
    assert "age & smoker" in cli("hide", tmp_path / "known.npz", *words)[1]
    assert (
        cli("transform", tmp_path / "out", tmp_path / "fresh.npy", "--out", tmp_path / "f.csv")[0]
        == 0
    )
    features = pd.read_csv(tmp_path / "f.csv").to_numpy()
    assert roc_auc_score(fresh["ill"], features) > 0.68
    assert leak(features, fresh["age"] > 50) < 0.56
    assert leak(features, fresh["smoker"]) < 0.56


def test_images_are_fitted_and_keep_their_shape(monkeypatch):
    monkeypatch.setattr(predictor, "_IMAGE_TRAINING", (1, 8, 8))
    monkeypatch.setattr(tradeoff, "_STRICTNESS", (0.0,))
    bright, group = np.random.default_rng(0).integers(2, size=(2, 400))
    images = np.uint8(255 * bright)[:, None, None].repeat(2, 1).repeat(2, 2)
    hider = Hider(cells=2, max_leak=0.9).fit(images, bright, sensitive_features=group)
    assert roc_auc_score(bright, hider.transform(images)) == 1
    with pytest.raises(UserError, match="images of shape"):
        hider.transform(images[:, :1])


@pytest.mark.slow
@pytest.mark.optimised
def test_images_whose_target_owes_nothing_to_the_groups_lose_nothing():
    rng = np.random.default_rng(0)
    row, colour = rng.integers(3, size=(2, 3000))
    images = rng.integers(60, size=(3000, 6, 6, 3), dtype=np.uint8)
    images[np.arange(3000), 2 * row, :, colour] = 255
    hider = Hider().fit(images[:2000], row[:2000], sensitive_features=colour[:2000])
    features = hider.transform(images[2000:])
    assert np.mean(features.argmax(1) == row[2000:]) > 0.99
    assert leak(features, colour[2000:] == 0) < 0.57


def test_an_array_keeps_its_width_and_its_labels_are_no_inputs():
    table = people(2000, seed=0)
    x = np.column_stack([table.skill, table.sex == "F", table.hired == "yes"])
    hider = Hider(cells=2, fairness="equalised-odds").fit(
        x, x[:, 2] == 1, sensitive_features=x[:, 1].astype(int)
    )
    assert hider.encoder_.inputs.names == ["x0"]
    assert "sensitive = 1, given y = True" in hider.summary()
    np.testing.assert_array_equal(
        hider.transform(pd.DataFrame(x, columns=list("abc"))), hider.transform(x)
    )
    with pytest.raises(UserError, match="is expecting 3 features"):
        hider.transform(np.hstack([x, x]))


def test_it_says_so_when_the_target_cannot_be_kept():
    table = people(12_000, seed=0)
    hider = Hider("sex").fit(table.drop(columns="hired"), table.height > 170)
    assert "cannot be kept without the leak" in hider.summary().replace("\n", " ")
    assert leak(hider.transform(FRESH), FRESH.sex == "F") < 0.56


@pytest.mark.slow
def test_a_day_first_date_with_blanks_is_hidden_by_its_ranges():
    rng, n = np.random.default_rng(0), 6000
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 21_900, n), "D")
    spelled = np.where(rng.random(n) < 0.03, "", born.strftime("%d/%m/%Y"))
    table = pd.DataFrame({"born": spelled, "worked": 2004 - born.year, "skill": rng.normal(size=n)})
    hider = Hider("born").fit(table, table.worked / 20 + table.skill > 1.7)
    assert hider.audit_["leaks"][0]["group"].startswith("born = 1940-01")
    assert leak(hider.transform(table), born.year < 1970) < 0.56


def test_values_that_are_nearly_all_rare_are_not_called_hidden():
    table = FRESH[:3000].assign(name=[f"name {i}" if i % 20 else "" for i in range(3000)])
    with pytest.raises(UserError, match="most rows have a value that under 50 rows share"):
        Hider("name").fit(table, table.hired)


def test_numbers_that_cannot_be_read_stop_transform(hidden, capsys):
    hider, table = Hider.load(hidden), FRESH[:200].astype(str)
    with pytest.raises(UserError, match="column 'height' as numbers, and 200 of its cells"):
        hider.transform(table.assign(height="5ft " + table.height))
    table.loc[0, "height"] = "180cm"
    np.testing.assert_array_equal(hider.transform(table)[1:], hider.transform(FRESH[1:200]))
    assert capsys.readouterr() == ("", "")
    hider.set_params(verbose=True).transform(table)
    assert "1 cells, such as '180cm'" in capsys.readouterr().err


def test_an_encoder_that_fails_its_audit_is_replaced_on_reserved_rows(monkeypatch):
    choices = iter([lambda points, _: points[0], fitting.choose])
    monkeypatch.setattr(fitting, "choose", lambda *arguments: next(choices)(*arguments))
    table = people(12_000, seed=0)
    hider = Hider("sex").fit(table, table.hired)
    audit = hider.audit_
    assert audit["rejected"]["low"] > 0.52 >= audit["leaks"][0]["features"]["low"]
    assert (audit["rows"], audit["target_kept"]) == (1200, True)
    assert leak(hider.transform(FRESH), FRESH.sex == "F") < 0.55 < audit["certified_auc"]
    assert "was discarded" in hider.summary().replace("\n", " ")


def test_if_the_stricter_one_fails_too_no_encoder_is_kept(monkeypatch, tmp_path, cli):
    monkeypatch.setattr(fitting, "choose", lambda points, _: points[0])
    monkeypatch.setattr("pearlkit.hiding.tradeoff._HIGH_STRICTNESS", (0.0,))
    people(12_000, seed=0).to_csv(tmp_path / "a.csv", index=False)
    words = ("hide", tmp_path / "a.csv", "--target", "hired", "--sensitive", "sex")
    status, _, error = cli(*words, "--out", tmp_path / "out")
    assert (status, "above --max-leak 0.52" in error) == (2, True)
    assert list((tmp_path / "out").glob("[!.]*")) == []
    monkeypatch.setattr(tradeoff, "_STRICTNESS", (0.0,))
    assert cli(*words, "--out", tmp_path / "out", "--max-leak", 0.9)[0] == 0
