import json

import numpy as np
import pyarrow as pa
import pytest

import pearlkit
from pearlkit.datasets.visits import visits
from pearlkit.errors import UserError

ATTACK = "<script>alert(1)</script>"
NAMES = {"patient_id": "id", "age": "age", "sex": ATTACK, "ward": "ward", "weight": "weight"}
NAMES |= {"paid": "paid", "insurance": "insurance"}
REAL, FRESH, HELD = (
    visits(n, seed)[list(NAMES)].rename(columns=NAMES) for seed, n in enumerate((1000, 1000, 400))
)
FRESH["id"] = "F" + FRESH.id
HELD["id"] = "H" + HELD.id
RNG = np.random.default_rng(0)
CASES = {
    "fresh": (FRESH, True, False),
    "shuffled": (FRESH.apply(RNG.permutation), False, False),
    "copied": (REAL.sample(frac=1, random_state=0), True, True),
    "nudged": (
        REAL.assign(weight=REAL.weight.str.replace(r"(\.\d)", r"\g<1>1", regex=True)),
        True,
        True,
    ),
    "older": (FRESH.assign(age=FRESH.age.astype(int) + 40), False, False),
}


@pytest.fixture
def no_tests(monkeypatch):
    """The verdicts depend neither on the two-sample tests nor on the classifier, which are slow."""
    monkeypatch.setattr("pearlkit.evaluation.judging.tests", lambda *_: {})
    monkeypatch.setattr("pearlkit.evaluation.tables.tell_apart", lambda *_: None)


@pytest.mark.parametrize("held_out", [True, False])
@pytest.mark.parametrize("case", CASES)
def test_verdicts_on_tables(no_tests, case, held_out):
    made, useful, copied = CASES[case]
    found = pearlkit.evaluate(REAL, made, holdout=HELD if held_out else None, unit="id")
    assert (found.useful, found.copies_rows) == (useful, copied)
    assert any("No held-out" in limit for limit in found.limits) != held_out
    assert bool(found.table.real_identifiers["id"]) == copied
    assert (found.impossible_rows == 0) == useful


def test_small_fresh_tables_are_useful(no_tests):
    x = np.random.default_rng(0).normal(size=(8, 2, 60, 3))
    assert [pearlkit.evaluate(*pair).faults for pair in x] == [[]] * len(x)


def test_a_lost_subgroup_comes_first(no_tests, capsys):
    found = pearlkit.evaluate(REAL, FRESH[FRESH.ward != "Oncology"], unit="id")
    worst = found.table.worst_subgroups[0]
    assert (worst.value, worst.synthetic) == ("Oncology", 1)
    assert capsys.readouterr() == ("", "")


def test_a_schema_names_the_target_and_what_may_not_predict_it(no_tests):
    real, made = (
        each[["age", "ward"]].assign(old=each.age.astype(int) > 50) for each in (REAL, FRESH)
    )
    schema = {"target": "old", "columns": {"old": {"values": ["False", "True"]}}}
    auc = pearlkit.evaluate(real, made, schema=schema).auc
    assert (auc.target, auc.synthetic > 0.99 > auc.shuffled) == ("old", True)
    assert pearlkit.evaluate(real, made, schema=schema | {"not_features": ["age"]}).auc.real < 0.8


@pytest.mark.parametrize("kind", ["polars", "arrow"])
def test_other_kinds_of_table_give_the_same(no_tests, kind):
    convert = pa.table if kind == "arrow" else pytest.importorskip("polars").from_pandas
    found = pearlkit.evaluate(convert(REAL), convert(FRESH), unit="id")
    assert found.table == pearlkit.evaluate(REAL, FRESH, unit="id").table


def test_embeddings_are_judged_as_a_table(no_tests, tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 600, 3)).cumsum(2)
    assert pearlkit.evaluate(x[0], x[1], target=2).auc.synthetic > 0.7
    for name, own in zip("ab", (x[0], x[0] + 1e-4), strict=True):
        np.savez(tmp_path / name, embeddings=own, high=own[:, 0] > 0)
    found = pearlkit.evaluate(tmp_path / "a.npz", tmp_path / "b.npz", target="high")
    assert (found.copies_rows, found.auc.synthetic > 0.95) == (True, True)


def test_tables_and_images_do_not_mix():
    images = np.zeros((99, 4, 4), np.uint8)
    with pytest.raises(UserError, match="tables alone, or images alone"):
        pearlkit.evaluate(REAL, images)
    with pytest.raises(UserError, match="Images take no"):
        pearlkit.evaluate(images, images, target="age")


@pytest.mark.parametrize(
    ("case", "verdicts"),
    [("fresh", (True, False)), ("shuffled", (False, False)), ("copied", (True, True))],
)
def test_verdicts_on_images(no_tests, case, verdicts):
    rng = np.random.default_rng(0)
    labels, images = rng.integers(0, 2, (2, 400)), rng.integers(0, 150, (2, 400, 8, 8, 1), np.uint8)
    images[:, :, :4] += np.uint8(100 * labels)[..., None, None, None]
    made = {
        "fresh": images[1],
        "shuffled": rng.permuted(images[1], axis=0),
        "copied": images[0] + 1,
    }[case]
    found = pearlkit.evaluate((images[0], labels[0]), (made, labels[int(case != "copied")]))
    assert (found.useful, found.copies_rows, found.auc.real > 0.99) == (*verdicts, True)
    assert (found.impossible_rows, found.facts, found.classifier) == (0, None, None)


def test_the_command_writes_a_page_on_which_a_hostile_name_is_text(tmp_path, cli):
    # Four axes and 60 held-out people, so that test_compare.py's compiled test serves here too.
    paths = [tmp_path / f"{name}.csv" for name in ("real", "made", "held")]
    frames = REAL, CASES["older"][0], HELD.drop_duplicates("id")[:60]
    for frame, path in zip(frames, paths, strict=True):
        age = frame.age.astype(str).mask(frame.index % 5 == 0, "?").mask(frame.index % 7 == 0, "")
        frame[["id", ATTACK]].assign(age=age).to_csv(path, index=False)
    words = ("--holdout", paths[2], "--unit", "id", "--target", ATTACK, "--out", tmp_path / "out")
    found = json.loads(cli("evaluate", *paths[:2], *words, "--json")[1])
    assert (found["useful"], found["test"]["synthetic"]["p_value"] < 0.01) == (False, True)
    keys = "useful copies_rows copies faults limits rows auc relations_kept real_identifiers test"
    assert set(found) == {
        "analyses",
        *keys.split(),
        "column_distance",
        "pair_distance",
        "columns",
        "worst_subgroups",
        "histories",
        "orphans",
        "impossible_rows",
        "facts",
        "classifier",
    }
    assert found["impossible_rows"] == found["facts"]["impossible"]["synthetic"] > 0.09
    page = (tmp_path / "out/report.html").read_text("utf-8")
    parts = (
        "What was found",
        "is always between",
        "gives the synthetic rows away",
        "MMD²",
        "witness",
    )
    assert sorted(parts, key=page.index) == list(parts)
    assert ("<script" in page, 'src="http' in page) == (False, False)
    assert "for &lt;script&gt;alert(1)&lt;/script&gt;</td>" in page
    assert "Confidential: do not publish" in page
    assert page.count("<img") == len(list((tmp_path / "out/pictures").iterdir())) == 6

    result = pearlkit.evaluate(*paths[:2], holdout=paths[2], unit="id", target=ATTACK)
    assert (result.to_json(), str(result).startswith("Not useful.")) == (found, True)
