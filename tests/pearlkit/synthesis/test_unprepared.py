"""Whole commands on a file that nobody prepared."""

import json

import numpy as np
import pandas as pd
import pytest

from pearlkit.cli import main
from pearlkit.datasets.visits import visits
from pearlkit.io.tables.frames import frame_table
from pearlkit.synthesis import Synthesizer
from pearlkit.synthesis.holdout import Holdout

pytestmark = pytest.mark.usefixtures("quick_recipes")

RULES = [
    {"never": {"sex": "M", "ward": "Maternity"}},
    {"column": "admitted", "at_most": "left"},
]


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture(scope="module")
def real():
    table = visits(8000).drop(columns=["age", "readmitted", "nights"])
    left = pd.to_datetime(table.admitted, dayfirst=True) + pd.Timedelta(days=3)
    return table.assign(left=left.dt.strftime("%d/%m/%Y"))


def release(real, folder, *more):
    text = "Ward list of Dr Zebulon\r\n\r\n" + real.to_csv(sep=";", index=False)
    (folder / "visits.csv").write_text(text, "utf-16")
    (folder / "rules.json").write_text(json.dumps({"rules": RULES}))
    words = ["synthesize", folder / "visits.csv", "--epsilon", 8, "--unit", "patient_id"]
    words += ["--schema", folder / "rules.json", "--out", folder / "out", *more]
    assert main(list(map(str, words))) == 0
    return folder / "out/public"


@pytest.fixture(scope="module")
def public(real, quick_recipes, tmp_path_factory):
    return release(real, tmp_path_factory.mktemp("visits"))


def test_the_output_looks_like_the_input(real, public):
    made = read(public / "synthetic.csv")
    assert list(made) == list(real)
    assert made.patient_id.str.startswith("SYN-").all()
    assert set(made.notes) == {""}
    assert set(made.district) <= {*real.district, "(other)"}
    for name, cell in [("weight", ""), ("weight", "NA"), ("smoker", "?"), ("insurance", "None")]:
        assert (made[name] == cell).mean() == pytest.approx((real[name] == cell).mean(), abs=0.035)
    paid, really = made.paid.astype(float), real.paid.astype(float)
    assert (paid == 0).mean() == pytest.approx((really == 0).mean(), abs=0.02)
    assert paid.quantile(0.97) == pytest.approx(really.quantile(0.97), rel=0.3)


def test_the_rules_hold_in_every_row_of_any_sample(public, tmp_path, cli):
    assert cli("sample", public, "--rows", 3000, "--out", tmp_path / "more.csv")[0] == 0
    for made in (read(public / "synthetic.csv"), read(tmp_path / "more.csv")):
        assert set(made.sex[made.ward == "Maternity"]) == {"F"}
        admitted, left = (pd.to_datetime(made[c], format="%d/%m/%Y") for c in ("admitted", "left"))
        assert (admitted <= left).all()


def test_public_has_no_title_and_no_identifier_and_says_who_is_protected(real, public, contents):
    text = b"".join(contents(public).values())
    assert not any(each.encode() in text for each in ["Zebulon", *real.patient_id[:200]])
    privacy = json.loads((public / "privacy.json").read_text())
    assert "each person" in privacy["guarantee"]
    assert (privacy["made_up"], privacy["blanked"]) == (["patient_id"], ["notes"])
    assert len(privacy["rules"]) == 2
    spent = sum(query["threshold_delta"] for query in privacy["queries"])
    assert 0 < spent <= privacy["delta"] / 10


def test_a_draft_is_refused_until_its_columns_are_marked_public(real, tmp_path, cli):
    data, draft = tmp_path / "visits.csv", tmp_path / "draft.json"
    real.to_csv(data, index=False)
    assert "NOT private" in cli("schema", data, "--out", draft)[1]
    columns = json.loads(draft.read_text())["columns"]
    assert columns["sex"] == {"public": False, "values": ["F", "M"], "nullable": False}
    assert (columns["patient_id"], columns["notes"]) == ({"kind": "identifier"}, {"kind": "text"})
    assert columns["paid"]["max"] == real.paid.astype(float).max()
    words = ("synthesize", data, "--schema", draft, "--epsilon", 1, "--out", tmp_path / "out")
    status, _, error = cli(*words)
    assert (status, '"public": true' in error, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("name,age\n", "only one row"),
        ("name,age\nAnn,41\n", "Too few|too small"),
        ("Ann,41\nBo,52\nCy,63\n", "--no-header"),
    ],
)
def test_a_file_with_next_to_nothing_is_explained(tmp_path, cli, text, message):
    (tmp_path / "a.csv").write_text(text)
    status, _, error = cli(
        "synthesize", tmp_path / "a.csv", "--epsilon", 1, "--out", tmp_path / "o"
    )
    assert status == 2
    assert any(part in error for part in [*message.split("|"), "No column has"])
    assert not (tmp_path / "o/public").exists()


@pytest.mark.slow
def test_held_out_people_are_not_measured_and_judge_the_result(real, tmp_path):
    public = release(real, tmp_path, "--holdout", 0.2)
    found = json.loads((public.parent / "confidential/evaluation/evaluation.json").read_text())
    assert (found["useful"], found["copies_rows"]) == (True, False)
    assert found["rows"]["real"] + found["rows"]["held_out"] == len(real)
    assert found["rows"]["held_out"] / len(real) == pytest.approx(0.2, abs=0.03)
    # Each person's number of rows is drawn. With the held-out people there would be a quarter more.
    assert found["rows"]["synthetic"] == pytest.approx(found["rows"]["real"], rel=0.1)


def test_a_holdout_splits_people_and_does_so_again(real):
    holdout, table = Holdout(0.3, "ab" * 16), frame_table(real)
    kept, held, again = (
        {
            name
            for batch in holdout.of_table(table, "patient_id", side).batches(size)
            for name in batch.columns["patient_id"].filter(batch.is_record).to_pylist()
        }
        for side, size in ((False, 999), (True, 999), (True, 5000))
    )
    assert (kept & held, kept | held, again) == (set(), set(real.patient_id), held)


@pytest.fixture
def stopped_before_publishing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pearlkit.api.synthesize.stage", interrupt)


@pytest.mark.usefixtures("stopped_before_publishing")
def test_a_release_resumes_only_with_the_flag_that_it_asked_for(tmp_path, cli):
    pd.DataFrame({"day": ["01/02/2024", "03/04/2024"] * 2000}).to_csv(tmp_path / "a", index=False)
    words = ("synthesize", tmp_path / "a", "--epsilon", 2, "--out", tmp_path / "out")
    assert "Say --dates" in cli(*words)[2]
    assert "differs in conventions/decimal" in cli(*words, "--decimal", "comma")[2]
    assert cli(*words, "--dates", "day-first")[0] == 130
    for other in (["--dates", "month-first"], []):
        assert "given another --dates" in cli(*words, *other)[2]
    assert cli(*words, "--dates", "day-first", "--per-row")[0] == 130


@pytest.mark.usefixtures("stopped_before_publishing")
def test_a_journal_of_other_queries_is_explained(tmp_path, cli, monkeypatch):
    pd.DataFrame({"ward": ["a", "b"] * 2000}).to_csv(tmp_path / "a", index=False)
    words = ("synthesize", tmp_path / "a", "--epsilon", 2, "--out", tmp_path / "out")
    assert cli(*words)[0] == 130
    monkeypatch.setattr("pearlkit.table.infer.categories.PART", 0.6)
    status, _, error = cli(*words)
    assert (status, "stays spent" in error) == (2, True)


def test_odd_values_come_back_as_they_went_in():
    rng, n = np.random.default_rng(0), 6000
    frame = pd.DataFrame(
        {
            "ward": rng.choice(["North\nwing", "South  wing"], n),
            "mass": rng.uniform(2, 9, n) * 1e18,
            "stay": pd.to_timedelta(rng.integers(3600, 90_000, n), "s"),
            "seen": pd.date_range("2023-01-01", periods=n, freq="7min", tz="Asia/Tokyo"),
        }
    )
    made = Synthesizer(5).fit(frame).sample(seed=0)
    assert set(made.ward) == set(frame.ward)
    assert made.mass.quantile([0.1, 0.9]).tolist() == pytest.approx([2.7e18, 8.3e18], rel=0.1)
    assert made.stay.mean() / frame.stay.mean() == pytest.approx(1, abs=0.05)
    assert abs(pd.to_datetime(made.seen).median() - frame.seen.median()) < pd.Timedelta(days=9)
