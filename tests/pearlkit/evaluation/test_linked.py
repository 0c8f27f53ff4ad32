import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pearlkit
from pearlkit.api.linked_tables import named_tables
from pearlkit.datasets.cohort import cohort
from pearlkit.errors import UserError
from pearlkit.io.tables.frames import frame_table
from pearlkit.synthesis.holdout import Holdout

ATTACK = "<b>$x^$"
KEPT = {"patients": ["id", "sex"], "labs": ["id", "date", ATTACK]}
ASKED = {"unit": "id", "order": "date"}


def study(seed, people=300):
    tables = cohort(people, seed)
    return {
        name: tables[name]
        .rename(columns={"hdl": ATTACK})
        .assign(id=f"{seed}-" + tables[name].patient_id.astype(str))[columns]
        for name, columns in KEPT.items()
    }


REAL, FRESH, HELD = study(0), study(1), study(2, 150)
DEALT = FRESH | {
    "labs": FRESH["labs"].assign(id=np.random.default_rng(0).permutation(FRESH["labs"].id.tolist()))
}


@pytest.fixture(autouse=True)
def _no_tests(monkeypatch):
    """The verdicts depend neither on the two-sample tests nor on the classifier, which are slow."""
    test = type("Test", (), {"p_value": 1.0, "effect": None, "to_json": lambda _: {}})()
    tests = dict.fromkeys(("synthetic", "held_out", "shuffled"), test)
    monkeypatch.setattr("pearlkit.evaluation.judging.tests", lambda *_: tests)
    monkeypatch.setattr("pearlkit.evaluation.tables.tell_apart", lambda *_: None)
    monkeypatch.setattr("pearlkit.reports.evaluation.where_blocks", lambda *_: [])


def written(folder, tables, suffix=".csv"):
    folder.mkdir()
    for name, table in tables.items():
        table.to_csv(folder / f"{name}{suffix}", index=False)
    return folder


@pytest.mark.parametrize("holdout", [HELD, None])
@pytest.mark.parametrize(
    ("made", "verdicts"), [(FRESH, (True, False)), (DEALT, (False, False)), (REAL, (True, True))]
)
def test_verdicts(made, verdicts, holdout):
    found = pearlkit.evaluate(REAL, made, holdout=holdout, **ASKED)
    assert (found.useful, found.copies_rows, found.orphans) == (*verdicts, 0)
    assert all(fault.startswith("labs: ") for fault in found.faults)


@pytest.mark.parametrize("order", ["date", None])
def test_a_lone_table_has_histories_too(order):
    fresh, dealt = (
        pearlkit.evaluate(REAL["labs"], each["labs"], unit="id", order=order)
        for each in (FRESH, DEALT)
    )
    assert (fresh.useful, dealt.useful) == (True, False)
    figures = dealt.to_json()["histories"]
    assert (figures["lengths"]["bins"][0], figures["gaps"] is None) == ("1", order is None)
    assert abs(figures["transitions"]["kept"]) < 0.3


def test_a_lone_table_without_the_unit_claims_no_histories():
    found = pearlkit.evaluate(REAL["labs"], FRESH["labs"].drop(columns="id"), **ASKED)
    assert (found.useful, found.histories) == (True, None)
    assert "no histories were judged" in found.limits[-1]


def test_impossible_rows_are_a_share_of_all_tables_and_fail_their_own():
    sex = FRESH["patients"].sex.mask(np.arange(300) < 45, "<u>")
    found = pearlkit.evaluate(
        REAL, FRESH | {"patients": FRESH["patients"].assign(sex=sex)}, **ASKED
    )
    assert found.to_json()["impossible_rows"] == pytest.approx(45 / (300 + len(FRESH["labs"])))
    assert found.faults[0].startswith("patients: 15% of its rows are impossible")
    assert "'sex' is never '<u>'." in str(found)


def test_orphans_are_counted_and_real_strays_are_left_out():
    def with_strays(tables):
        patients, labs = tables.values()
        strays = labs[:3].assign(id=["", "nobody", "nobody"])
        labs = pd.concat([labs.assign(id=labs.id.str.lower()), strays])
        return {"patients": pd.concat([patients, patients[:1]]), "labs": labs}

    found = pearlkit.evaluate(with_strays(REAL), with_strays(FRESH), **ASKED)
    assert (found.orphans, "It has orphans. 3 synthetic rows" in str(found)) == (3, True)
    assert [found.tables[name].rows["real"] for name in REAL] == list(map(len, REAL.values()))
    assert found.histories["labs"].mean_rows["synthetic"] == len(FRESH["labs"]) / 300
    assert "3 real rows of 'labs' have no row in 'patients', and are left out." in found.notes


def test_a_table_that_cannot_be_judged_still_has_its_lengths():
    real, made = (
        {"patients": patients[["id"]], "labs": labs.assign(**{ATTACK: labs[ATTACK] > 50})}
        for patients, labs in (REAL.values(), FRESH.values())
    )
    made |= {"lost": FRESH["labs"][:0]}
    found = pearlkit.evaluate(real | {"lost": REAL["labs"]}, made, target=ATTACK, **ASKED)
    assert (list(found.tables), found.tables["labs"].auc.target) == (["labs"], ATTACK)
    assert [fault[:14] for fault in found.faults] == ["lost: It gives"]
    assert sum("were not judged" in limit for limit in found.limits) == 2
    assert found.to_json()["tables"]["lost"]["histories"]["lengths"]["mean"]["synthetic"] == 0


def shop(seed):
    rng = np.random.default_rng(seed)
    buyer = np.repeat(np.arange(200), rng.poisson(2, 200))
    bill = np.repeat(np.arange(len(buyer)), rng.poisson(3, len(buyer)))
    price = rng.normal(rng.normal(50, 10, len(buyer))[bill], 1).round()
    tables = {
        "lines": {"bill": bill + 1000 * seed, "price": price},
        "bills": {"id": buyer, "bill": np.arange(len(buyer)) + 1000 * seed, "paid": buyer % 2},
        "customers": {"id": np.arange(200), "shop": np.full(200, 7)},
    }
    return {name: pd.DataFrame(columns) for name, columns in tables.items()}


DEEP = {"tables": {"lines": {"parent": "bills", "key": "bill"}}}


def test_a_deeper_level_is_linked_by_a_schema_or_else_judged_by_itself(tmp_path):
    real, made = written(tmp_path / "real", shop(0)), shop(1)
    made["lines"]["price"] = np.random.default_rng(0).permutation(made["lines"].price)
    linked = pearlkit.evaluate(real, made, unit="id", schema=DEEP)
    assert linked.names == ["customers", "bills", "lines"]
    assert [fault[:15] for fault in linked.faults] == ["lines: It keeps"]
    assert linked.histories["lines"].mean_rows["synthetic"] == len(made["lines"]) / len(
        made["bills"]
    )
    alone = pearlkit.evaluate(real, made, unit="id")
    assert (alone.useful, list(alone.histories)) == (True, ["bills"])
    assert list(alone.tables["lines"].table.columns) == ["price"]
    assert "'lines' lacks the unit 'id', so it was judged by itself" in alone.limits[-1]


def test_rows_without_the_unit_follow_their_owners_into_a_holdout():
    tables, split = dict(reversed(shop(0).items())), Holdout(0.4, "ab" * 16)
    raws = {name: frame_table(own) for name, own in tables.items()}
    real, held = (
        {
            n: split.of_table(own, "id", side) if "id" in own.header else own
            for n, own in raws.items()
        }
        for side in (False, True)
    )
    found = pearlkit.evaluate(real, shop(1), holdout=held, unit="id", schema=DEEP)
    rows = found.tables["lines"].rows
    assert (rows["real"] + rows["held_out"], found.useful) == (len(tables["lines"]), True)


def test_folders_give_a_page_on_which_hostile_names_are_text(tmp_path):
    real = written(tmp_path / "real", {"<i>": REAL["labs"], "who": REAL["patients"]}, ".csv.gz")
    made = written(tmp_path / "public", {"<i>": DEALT["labs"], "who": DEALT["patients"]})
    for other in ("privacy.json", "statement.html", "generator.safetensors"):
        (made / other).touch()
    pearlkit.evaluate(real, made, **ASKED).save(tmp_path / "out")
    found = json.loads((tmp_path / "out/evaluation.json").read_text())
    assert (found["useful"], found["copies_rows"], found["orphans"]) == (False, False, 0)
    assert list(found["tables"]) == ["who", "<i>"]
    none = found["tables"]["<i>"]["histories"]["lengths"]["shares"]["synthetic"][0]
    assert none == pytest.approx(1 - DEALT["labs"].id.nunique() / 300, abs=0.08)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("<b>" in page, "<i>" in page, "&lt;i&gt;: Histories" in page) == (False, False, True)
    files = {path.stem for path in (tmp_path / "out/pictures").iterdir()}
    assert files > {f"table-2-{n}" for n in ("lengths", "gaps", "transitions-2", "histories")}
    assert page.count("<img") == len(files)


def test_a_folder_with_one_table_is_that_table_unless_it_has_images(tmp_path):
    folder = written(tmp_path / "public", {"synthetic": FRESH["labs"]})
    assert pearlkit.evaluate(REAL["labs"], folder, **ASKED).useful
    (folder / "cats").mkdir()
    Image.new("L", (4, 4)).save(folder / "cats/1.png")
    assert named_tables(folder) is None


@pytest.mark.parametrize(
    ("real", "made", "asked", "message"),
    [
        (REAL, FRESH, {}, "Several tables need --unit"),
        (REAL, FRESH, {"unit": "ids"}, "lacks the unit 'ids'.*Did you mean 'id'"),
        (REAL, FRESH, {"unit": "id", "order": "day"}, "--order 'day' is not a column"),
        (REAL, FRESH, {"unit": "id", "target": "Sex"}, "Did you mean 'sex'"),
        (REAL, FRESH["labs"], ASKED, "as a folder with a file for each"),
        (REAL, {"labs": FRESH["labs"]}, ASKED, "The synthetic data lacks 'patients'"),
        (REAL, FRESH | {"labs": FRESH["labs"][["date"]]}, ASKED, "labs: .* lacks the key 'id'"),
        (REAL, FRESH | {"labs": FRESH["labs"][["id"]]}, ASKED, "labs: The columns differ"),
        (REAL["labs"], FRESH, ASKED, "is not linked tables"),
        (REAL["labs"], FRESH["labs"], {"order": "date"}, "--order needs --unit"),
        (REAL["labs"], FRESH["labs"], {"unit": "id", "order": "id"}, "both a key and the order"),
        ({}, FRESH, ASKED, "is empty"),
    ],
)
def test_mistakes_are_explained(real, made, asked, message):
    with pytest.raises(UserError, match=message):
        pearlkit.evaluate(real, made, **asked)


def test_a_folder_needs_a_table_of_people(tmp_path):
    folder = written(tmp_path / "real", {"a": REAL["labs"], "b": REAL["labs"]})
    with pytest.raises(UserError, match="repeats in every real table"):
        pearlkit.evaluate(folder, folder, **ASKED)
