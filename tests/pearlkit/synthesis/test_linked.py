"""People with histories, in one table and in several."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pearl
import pearlkit
from pearl.histories import fitting
from pearl.histories.lengths import Lengths
from pearlkit.cli import main
from pearlkit.errors import UserError
from pearlkit.io.tables.frames import frame_table
from pearlkit.synthesis import recipes
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.linked import measured
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.opening import Options, open_private
from pearlkit.table import Numeric
from pearlkit.table.people import People

N = 3000
DEEP = {"tables": {"lines": {"parent": "invoices", "key": "invoice"}}}


@pytest.fixture(scope="module", autouse=True)
def short_fits():
    histories = dataclasses.replace(recipes.TABLES.histories, rounds_per_column=1, refits=2)
    plan = dataclasses.replace(recipes.TABLES.plan, rounds_per_column=0.5, refits=1)
    recipe = dataclasses.replace(recipes.TABLES, components=1, plan=plan, histories=histories)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipes, "TABLES", recipe)
        patch.setattr(measured, "_SIMULATED", (8000, 8000))
        patch.setattr(fitting, "_DAMPINGS", (1, 1, 0.7, 0.5, 0.4, 0.3))
        yield


def clinic(n=N):
    """A level lasts within a person and differs by sex, and death ends a history."""
    rng = np.random.default_rng(0)
    man, lengths = rng.random(n) < 0.5, rng.choice([0, 1, 3, 8], n)
    end, owner = rng.integers(300, 2000, n), np.repeat(np.arange(n), lengths)
    level = rng.normal(60 - 15 * man, 8)[owner] + rng.normal(0, 2, len(owner))
    visits = pd.DataFrame({"id": owner, "day": rng.integers(0, end[owner]), "hdl": level.round()})
    visits = visits.sort_values(["id", "day"], ignore_index=True)
    dies = ~visits.id.duplicated(keep="last") & (rng.random(len(visits)) < 0.4)
    visits["outcome"] = np.where(dies, "died", "home")
    visits["doctor"] = np.array(["Ash", "Bo", "Cy"])[owner % 3]
    patients = pd.DataFrame({"id": np.arange(n), "sex": np.where(man, "M", "F"), "end": end})
    return {"patients": patients, "visits": visits.sample(frac=1, random_state=0)}


def shop(n=1500):
    rng = np.random.default_rng(0)
    owner = np.repeat(np.arange(n), rng.integers(0, 4, n))
    is_bulk = rng.random(len(owner)) < 0.3
    invoice = np.repeat(np.arange(len(owner)), np.where(is_bulk, 5, 1))
    kinds = np.where(is_bulk, "bulk", "single")
    return {
        "customers": pd.DataFrame({"id": np.arange(n), "region": rng.choice(["N", "S"], n)}),
        "invoices": pd.DataFrame({"id": owner, "invoice": np.arange(len(owner)), "kind": kinds}),
        "lines": pd.DataFrame(
            {"invoice": invoice, "item": np.where(is_bulk, "nail", "saw")[invoice]}
        ),
    }


def opened(tables, schema=None, order=None):
    raws = {name: frame_table(own) for name, own in tables.items()}
    return open_private(raws, Options(schema, people=People("id"), order=order)).method


def read(folder):
    return [pd.read_csv(folder / f"{name}.csv") for name in ("patients", "visits")]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("linked")
    for name, table in clinic().items():
        table.to_csv(folder / f"{name}.csv.gz", index=False)
    files = f"{folder}/patients.csv.gz {folder}/visits.csv.gz"
    words = f"synthesize {files} --unit id --order day --epsilon 30 --out {folder}/release"
    assert main(words.split()) == 0
    return folder / "release"


def check_histories(patients, visits):
    assert list(patients) == ["id", "sex", "end"]
    assert patients.id.is_unique
    rows = visits.merge(patients, on="id")
    assert len(rows) == len(visits)
    lengths = visits.id.value_counts().reindex(patients.id, fill_value=0)
    shares = lengths.value_counts(normalize=True)[[0, 1, 3, 8]]
    np.testing.assert_allclose(shares, 0.25, atol=0.04)
    before = rows.groupby("id").shift()
    assert (rows.day <= rows.end).all()
    assert not (rows.day < before.day).any()
    assert rows.groupby("id").doctor.nunique().max() == 1
    assert (before.outcome == "died").mean() < 0.003 < 0.07 < (rows.outcome == "died").mean()
    assert rows.hdl.corr(before.hdl) > 0.7
    assert -rows.groupby("sex").hdl.mean().diff()["M"] == pytest.approx(15, abs=5)


def test_linked_tables_join_and_keep_their_histories(release):
    check_histories(*read(release / "public"))
    privacy = json.loads((release / "public/privacy.json").read_text())
    assert privacy["mu"] == pytest.approx(pearl.gaussian_mu(30, 0.9 * privacy["delta"]), rel=1e-3)
    assert privacy["lasting"] == ["visits.doctor"]
    assert "in every table" in privacy["neighbours"]
    assert "visits" in (release / "public/statement.html").read_text()
    assert "The table visits" in (release / "public/accuracy.html").read_text()


def test_a_further_sample_and_a_refit_keep_them_and_join_no_other(release, tmp_path, cli):
    assert cli("sample", release, "--rows", 2500, "--out", tmp_path / "more")[0] == 0
    assert cli("refit", release, "--out", tmp_path / "new")[0] == 0
    made = [read(each) for each in (release / "public", tmp_path / "more", tmp_path / "new/public")]
    assert len(made[1][0]) == 2500
    for tables in made[1:]:
        check_histories(*tables)
    assert pd.concat(patients.id for patients, _ in made).is_unique
    assert cli("sample", release, "--rows", 5, "--out", tmp_path / "a.csv")[0] == 2


def test_a_loaded_release_gives_a_dict_of_people_who_meet_conditions(release):
    tables = pearlkit.Synthesizer.load(release).sample(300, seed=0, where={"sex": "M"})
    assert list(tables) == ["patients", "visits"]
    assert len(tables["patients"]) == 300
    assert set(tables["patients"].sex) == {"M"}
    assert tables["visits"].hdl.mean() < 52


@pytest.mark.slow
def test_a_lone_table_keeps_its_people_and_its_number_of_rows():
    visits = clinic()["visits"]
    synthesizer = pearlkit.Synthesizer(30, unit="id", order="day").fit(visits)
    made = synthesizer.sample(seed=0)
    assert made.dtypes.equals(visits.dtypes)
    assert len(made) == pytest.approx(len(visits), rel=0.03)
    assert made.id.nunique() == pytest.approx(visits.id.nunique(), rel=0.05)
    assert made.groupby("id").doctor.nunique().max() == 1
    assert set(synthesizer.sample(50, where={"doctor": "Bo"}).doctor) == {"Bo"}


@pytest.mark.slow
def test_a_deeper_level_follows_its_own_parent(tmp_path):
    pearlkit.Synthesizer(30, unit="id", schema=DEEP).fit(shop()).save(tmp_path / "a")
    customers, invoices, lines = pearlkit.Synthesizer.load(tmp_path / "a").sample(seed=0).values()
    assert invoices.id.isin(customers.id).all()
    assert invoices.invoice.is_unique
    rows = lines.merge(invoices, on="invoice")
    assert len(rows) == len(lines) == pytest.approx(len(shop()["lines"]), rel=0.1)
    assert ((rows.kind == "bulk") == (rows["item"] == "nail")).mean() > 0.97
    sizes = rows.groupby(["kind", "invoice"]).size().groupby("kind").mean()
    np.testing.assert_allclose(sizes, [5, 1], atol=0.2)


@pytest.mark.slow
def test_a_run_that_stops_anywhere_resumes_and_spends_nothing_twice():
    budget, whole = Budget(30, 1e-6), pearl.MemoryJournal()
    first = measure(opened(clinic(), order="day"), budget, whole)
    names = [entry.name for entry in whole.entries()]
    for stop in (names.index("table 2: choice 2") + 1, len(names)):
        journal = pearl.MemoryJournal()
        for entry in whole.entries()[:stop]:
            journal.record(entry)
        again = measure(opened(clinic(), order="day"), budget, journal)
        assert [entry.name for entry in journal.entries()][:stop] == names[:stop]
    assert len(journal.entries()) == len(names)
    for old, new in zip(first.histories[0].joint, again.histories[0].joint, strict=True):
        assert (old.query, old.sigma) == (new.query, pytest.approx(new.sigma))


def test_orphans_repeats_and_spellings_each_have_a_rule():
    patients = pd.DataFrame({"id": ["p1", "p2", "P1", ""], "sex": ["F", "M", "M", "F"]})
    visits = pd.DataFrame({"id": ["P2", "nobody", "", "p1 ", "p2"], "day": [3, 1, 1, 2, 3]})
    data = opened({"patients": patients, "visits": visits}, order="day").data
    assert data.people == 2
    assert data.tables[1].owner.tolist() == [1, 0, 1]
    kept = data.tables[0].table.kept[0].undeclared["sex"]
    assert kept.spread(kept.names).tolist() == ["F", "M"]


def test_a_key_that_several_people_use_needs_the_unit_beside_it():
    tables = shop(40)
    tables["invoices"]["invoice"] = tables["invoices"].groupby("id").cumcount()
    tables["lines"] = tables["invoices"][["id", "invoice"]].assign(item="saw")
    data = opened(tables, DEEP).data
    assert data.tables[2].person.tolist() == tables["lines"].id.tolist()
    with pytest.raises(UserError, match="does not say whose"):
        opened(tables | {"lines": tables["lines"].drop(columns="id")}, DEEP)


@pytest.mark.parametrize(
    ("schema", "order", "message"),
    [
        (None, None, "'lines' lacks the unit 'id'"),
        ({"columns": {}}, None, "describes each by its name"),
        ({"tables": {"line": {}}}, None, "Did you mean 'lines'"),
        ({"tables": {"lines": {"parent": "invoices"}}}, None, 'needs a "key"'),
        (
            {"tables": {"invoices": {"parent": "lines", "key": "invoice"}}},
            None,
            "a table before it",
        ),
        (DEEP, "region", "is not a column of a table in which people have several rows"),
    ],
)
def test_a_mistake_in_the_links_is_named(schema, order, message):
    with pytest.raises(UserError, match=message):
        opened(shop(40), schema, order)


def test_a_shared_key_is_refused_even_if_one_who_shares_it_is_left_out():
    tables = shop(40)
    orphan = tables["invoices"].assign(id=999)
    with pytest.raises(UserError, match="does not say whose"):
        opened(tables | {"invoices": pd.concat([tables["invoices"], orphan])}, DEEP)


def test_one_records_keys_give_no_column_a_role(tmp_path):
    tables = shop(40)
    sources = {name: str(tmp_path / f"{name}.jsonl") for name in tables}
    odd = {"id": 0, "invoice": 0, "day": 1, "rows of invoices": "x"}
    for name, path in sources.items():
        records = [*tables[name].to_dict("records"), *[odd] * (name != "invoices")]
        Path(path).write_text("\n".join(map(json.dumps, records)))
    options = Options(DEEP, people=People("id"))
    data = open_private(sources, options).method.data
    assert len(data.tables[2].owner) == len(tables["lines"]) + 1
    assert "id" not in data.tables[2].table.named
    counted = {1: (Numeric("rows of invoices", 0, 3, True), Lengths(np.ones(9), 3))}
    assert "rows of invoices" not in data._rows(0, np.arange(40), counted).undeclared
    for role, message in (("order", "are private"), ("target", "is not a column")):
        with pytest.raises(UserError, match=message):
            open_private(sources, dataclasses.replace(options, **{role: "day"}))


@pytest.mark.slow
def test_a_regular_panel_and_tables_with_next_to_nothing_are_released():
    ids = np.arange(N)
    tables = {
        "people": pd.DataFrame({"id": ids}),
        "waves": pd.DataFrame({"id": ids.repeat(3), "wave": np.tile([1, 2, 3], N)}),
        "keys": pd.DataFrame({"id": ids[::2]}),
        "rare": pd.DataFrame({"id": [1, 2], "wave": [1, 2], "disease": "kuru"}),
        "none": pd.DataFrame({"id": ids[:0], "dose": ids[:0]}),
    }
    made = pearlkit.Synthesizer(3, unit="id", order="wave").fit(tables).sample(seed=0)
    assert (made["waves"].groupby("id").wave.agg(tuple) == (1, 2, 3)).mean() > 0.9
    assert len(made["keys"]) == pytest.approx(N / 2, rel=0.1)
    assert "kuru" not in made["rare"].to_csv()
    assert max(len(made["rare"]), len(made["none"])) < N / 20
