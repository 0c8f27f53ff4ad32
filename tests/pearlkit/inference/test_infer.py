import hashlib
import json
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import pearl
import pearlkit
from pearlkit.cli import main
from pearlkit.errors import UserError
from pearlkit.synthesis.tables.measured import MeasuredTable

pytestmark = pytest.mark.usefixtures("quick_recipes")
FORMULA = "ill ~ age + smoker * male"


@pytest.fixture(scope="module")
def real():
    """Smoking harms men and helps women, which no pair of columns shows."""
    rng, n = np.random.default_rng(0), 12_000
    age, (smoker, male) = rng.integers(20, 80, n), rng.integers(0, 2, (2, n))
    odds = np.exp(0.04 * (age - 50) + (2 * male - 1) * (2 * smoker - 1) * 0.4)
    ill = 1 * (rng.random(n) < odds / (1 + odds))
    weight = (rng.normal(70, 8, n) + 10 * male).round()
    return pd.DataFrame({"age": age, "smoker": smoker, "male": male, "weight": weight, "ill": ill})


@pytest.fixture(scope="module")
def public(real, tmp_path_factory, quick_recipes):
    folder = tmp_path_factory.mktemp("declared")
    real.to_csv(folder / "real.csv", index=False)
    words = f"synthesize {folder}/real.csv --per-row --epsilon 1 --out {folder}/release".split()
    assert main([*words, "--analysis", FORMULA]) == 0
    return shutil.copytree(folder / "release/public", folder / "alone")


def test_a_declared_analysis_holds_the_real_coefficients_closely(real, public, cli):
    status, out, _ = cli(
        "infer", public, "ill ~ smoker * male + age", "--family", "logit", "--json"
    )
    found, truth = json.loads(out), smf.logit(FORMULA, real).fit(disp=0)
    assert (status, found["declared"]) == (0, True)
    assert [term["name"] for term in found["terms"]] == list(truth.params.index)
    for term in found["terms"]:
        assert term["low"] < truth.params[term["name"]] < term["high"]
        assert 0.95 < (term["high"] - term["low"]) / 3.92 / truth.bse[term["name"]] < 2.5


def test_the_synthetic_rows_agree_with_it_and_so_do_a_refits(real, public, cli, tmp_path):
    assert cli("refit", public, "--out", tmp_path / "again")[0] == 0
    truth = smf.logit(FORMULA, real).fit(disp=0)
    for folder in (public, tmp_path / "again/public"):
        made = smf.logit(FORMULA, pd.read_csv(folder / "synthetic.csv")).fit(disp=0)
        assert (abs(made.params - truth.params) / truth.bse).max() < 3


def test_another_analysis_is_answered_as_far_as_it_was_measured(real, public):
    release = pearlkit.Synthesizer.load(public)
    found, truth = release.infer("weight ~ male"), smf.ols("weight ~ male", real).fit()
    assert (found.declared, found.family) == (False, "linear")
    assert 8 < found["male"].low < truth.params["male"] < found["male"].high < 12
    found = release.infer("weight ~ age * smoker * male * ill")
    term = found.terms[-1]
    assert (term.supported, term.low, term.high) == (False, None, None)
    assert "unsupported" in repr(found)


def test_evaluate_sets_the_declared_analysis_beside_the_real_one(real, public):
    found = pearlkit.evaluate(real, public / "synthetic.csv")
    (compared,), truth = found.analyses, smf.logit(FORMULA, real).fit(disp=0)
    assert [term.real[0] for term in compared.terms] == pytest.approx(list(truth.params), abs=0.01)
    assert "Those of `infer` hold 5 of 5" in repr(found)
    assert json.loads(json.dumps(found.to_json()))["analyses"][0]["terms"][1]["name"] == "age"
    turned = pearlkit.evaluate(real, real.assign(smoker=1 - real.smoker), analyses=FORMULA)
    assert any("turns the sign of" in fault and "smoker:male" in fault for fault in turned.faults)


def test_the_budget_is_all_spent_and_the_pages_say_on_what(public):
    privacy = json.loads((public / "privacy.json").read_text())
    assert privacy["mu"] == pytest.approx(pearl.gaussian_mu(1, 0.9e-8))
    shares = [q["share"] for q in privacy["queries"] if q["name"].startswith("analysis 1: ")]
    assert sum(shares) == pytest.approx(0.2, abs=1e-4)
    statement, accuracy = ((public / f"{n}.html").read_text() for n in ("statement", "accuracy"))
    for path in set(public.iterdir()) - {public / "statement.html"}:
        assert f"{path.name}: {hashlib.sha256(path.read_bytes()).hexdigest()}" in statement
    assert all(word in statement for word in ("weight", "smoker:male", "pearlkit 0."))
    assert not any(word in statement for word in ("image", "pixel", "stored types"))
    assert accuracy.index("Ordinary standard errors") < accuracy.index("smoker:male")


@pytest.mark.parametrize(
    ("formula", "cause"), [("ill ~ agee", "Did you mean 'age'"), ("ill ~ cos(age)", "understood")]
)
def test_a_mistake_costs_no_budget(public, cli, tmp_path, formula, cause):
    words = "synthesize", public.with_name("real.csv"), "--per-row", "--epsilon", 1
    status, _, message = cli(*words, "--analysis", formula, "--out", tmp_path / "out")
    assert (status, cause in message, (tmp_path / "out").exists()) == (2, True, False)
    assert cli("infer", public, formula)[0] == 2


@pytest.mark.slow
def test_a_run_that_resumes_with_another_fit_reads_its_answers_rightly(public, cli, tmp_path):
    words = ["synthesize", public.with_name("real.csv"), "--per-row", "--epsilon", 1]
    words += ["--analysis", FORMULA, "--out", tmp_path / "out"]
    first, reference = [], MeasuredTable.reference

    def stop(self, _):
        first.extend(self.analyses)
        raise UserError("stopped")

    def otherwise(self, names, rng):
        return reference(self, names, np.random.default_rng(1))

    with mock.patch.object(MeasuredTable, "fit", stop):
        assert cli(*words)[0] == 2
    with mock.patch.object(MeasuredTable, "reference", otherwise):
        assert cli(*words)[0] == 0
    (second,) = pearlkit.Synthesizer.load(tmp_path / "out")._fitted().measured.analyses
    assert second.answers == first[0].answers
    assert (abs(second.coefficients - first[0].coefficients) < np.diag(second.error) ** 0.5).all()


@pytest.mark.slow
def test_an_analysis_that_the_learned_columns_cannot_serve_is_left_out(real):
    release = pearlkit.Synthesizer(1, per_row=True, analyses=["logit: age ~ male", "weight ~ male"])
    release.fit(real[["age", "male", "weight"]])
    assert release.privacy["analyses"] == ["weight ~ male"]
    assert any("two values" in note for note in release.notes)


@pytest.mark.slow
def test_a_term_on_which_no_row_bears_is_unsupported(real):
    table = real[["male", "weight"]].assign(pregnant=real.smoker * (1 - real.male))
    never = {"rules": [{"never": {"male": [1], "pregnant": [1]}}]}
    schema = never | {"columns": {name: {"values": [0, 1]} for name in ("male", "pregnant")}}
    formula = "weight ~ male * pregnant"
    release = pearlkit.Synthesizer(1, schema=schema, per_row=True, analyses=formula).fit(table)
    assert [term.supported for term in release.infer(formula).terms] == [True, True, True, False]


@pytest.mark.slow
def test_replicates_give_an_interval_for_any_statistic(real, public, cli, tmp_path):
    def statistic(table):
        return table.groupby("male").weight.mean()

    assert cli("replicates", public, "--count", 8, "--seed", 0, "--out", tmp_path / "r")[0] == 0
    values = [statistic(pd.read_csv(path)) for path in (tmp_path / "r").glob("*.csv")]
    _, low, high = pearlkit.combine(statistic(pd.read_csv(public / "synthetic.csv")), values)
    assert len(values) == 8
    assert statistic(real).between(low, high).all()
    assert (high - low).between(0.3, 3).all()


@pytest.mark.slow
@pytest.mark.parametrize("is_lone", [False, True])
def test_an_analysis_of_histories_allows_for_rows_that_are_alike(is_lone):
    rng, n = np.random.default_rng(0), 6000
    people = pd.DataFrame({"id": np.arange(n), "male": rng.integers(0, 2, n)})
    labs = people.loc[people.index.repeat(rng.integers(1, 9, n))].reset_index(drop=True)
    labs["dose"] = rng.integers(0, 50, len(labs))
    own = rng.normal(0, 10, n)[labs.id] + rng.normal(0, 3, len(labs))
    labs["hdl"] = (60 - 10 * labs.male + 0.2 * labs.dose + own).round()
    data = labs if is_lone else {"people": people, "labs": labs.drop(columns="male")}
    release = pearlkit.Synthesizer(2, unit="id", analyses="hdl ~ male + dose").fit(data)
    truth = smf.ols("hdl ~ male + dose", labs).fit(cov_type="cluster", cov_kwds={"groups": labs.id})
    for term in release.infer("hdl ~ male + dose").terms:
        assert term.low < truth.params[term.name] < term.high
        assert 0.9 < (term.high - term.low) / 3.92 / truth.bse[term.name] < 3
    assert not any(term.supported for term in release.infer("hdl ~ male").terms)


def test_combining_takes_out_the_bias_and_lines_labels_up():
    spread = np.array([-2, -1, 0, 1, 2]) / 2.5**0.5
    replicates = [pd.Series({"b": 5 + each, "a": 9 + each}) for each in spread]
    estimate, low, _ = pearlkit.combine(pd.Series({"a": 10, "b": 5}), replicates)
    assert estimate.to_dict() == pytest.approx({"a": 11, "b": 5})
    assert (estimate - low).tolist() == pytest.approx([2.776 * 2.2**0.5, 2.776 * 1.2**0.5], 1e-3)
    with pytest.raises(UserError, match="at least 5"):
        pearlkit.combine(1.0, [1.0, 2.0])
