"""What is learned of a file with no schema. These stop at the wall, which needs no generator."""

import json

import jax
import numpy as np
import pandas as pd
import pytest

import pearl
from pearlkit.errors import UserError
from pearlkit.io.tables.frames import frame_table
from pearlkit.reports.statement import statement_page
from pearlkit.synthesis import recipes
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.opening import Options, open_private
from pearlkit.synthesis.statement import statement
from pearlkit.synthesis.tables.counts import PrivateCounts
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.reading import read_private
from pearlkit.table import Categorical, Identifier, Schema, Text
from pearlkit.table.kinds import Kind
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People

N = 4000
RNG = np.random.default_rng(
    0
)  # For the module's constants only, so that no test depends on another.
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, N), "D")
AMOUNTS, SEXES = RNG.lognormal(7, 1, N), RNG.choice(["F", "M"], N)


@pytest.fixture(autouse=True)
def no_relations(monkeypatch):
    monkeypatch.setattr("pearlkit.synthesis.tables.method.measure_jointly", lambda *_: iter(()))
    monkeypatch.setattr("pearlkit.synthesis.linked.method.measure_histories", lambda *_: iter(()))


def measured(columns, epsilon=2, journal=None, spec=None, **conventions):
    table = frame_table(pd.DataFrame(columns))
    schema = Schema.from_json(spec or {}, table.header)
    data = read_private(table, schema, People(per_row=True), Conventions(**conventions))
    journal, noise = journal or pearl.MemoryJournal(), pearl.KeyedNoise(jax.random.key(0))
    return measure(TableMethod(data, recipes.TABLES), Budget(epsilon, 1e-6), journal, noise)


def of_people(columns, people, epsilon=2):
    method = open_private(frame_table(pd.DataFrame(columns)), Options(people=people)).method
    journal, noise = pearl.MemoryJournal(), pearl.KeyedNoise(jax.random.key(0))
    return measure(method, Budget(epsilon, 1e-6), journal, noise), journal.entries()


def learned(cells, name="x", **options):
    return measured({name: cells, "sex": SEXES}, **options).domain.schema[name]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (RNG.integers(18, 90, N), {"integer": True, "min": 18, "max": 89}),
        (RNG.normal(-50, 9, N).round(1), {"integer": False, "digits": 1, "min": -100}),
        ([f"{x:,.2f}" for x in AMOUNTS], {"decimal": ".", "digits": 2}),
        ([f"{x:.2f}".replace(".", ",") for x in AMOUNTS], {"decimal": ",", "digits": 2}),
        ([f"${x:,.0f}" for x in AMOUNTS], {"pattern": "$#", "integer": True}),
        (RNG.choice(["1", "25", "?", "NA", ""], N), {"words": ("?", "NA"), "nullable": True}),
        (RNG.choice(["1", "25", "#DIV/0!", "7\0"], N), {"words": ("#DIV/0!",), "max": 25}),
        (DAYS.strftime("%Y-%m-%d"), {"date": "%Y-%m-%d"}),
        (DAYS.strftime("%m/%d/%Y"), {"date": "%m/%d/%Y"}),
        (DAYS.strftime("%d.%m.%y"), {"date": "%d.%m.%y"}),
        (DAYS.strftime("%d %b %Y 08:30"), {"date": "%d %b %Y %H:%M"}),
        ([f"{day.day}/{day.month}/{day.year}" for day in DAYS], {"date": "%-d/%-m/%Y"}),
        (RNG.choice(["007", "012", "450"], N), {"values": ("007", "012", "450")}),
        (RNG.choice(["250.83", "428", "V57"], N), {"values": ("250.83", "428", "V57")}),
        (RNG.choice(["None", "NA", "?", ""], N), {"categories": ("?", "NA", "None", "")}),
        (["same"] * N, {"categories": ("same",)}),
    ],
)
def test_a_columns_type_and_spelling_are_learned(cells, expected):
    column = learned(cells)
    assert {key: getattr(column, key) for key in expected} == expected


@pytest.mark.parametrize(
    ("cells", "faked", "always", "expected"),
    [
        (SEXES, Kind.DATE, False, "Categorical"),
        (SEXES, Kind.COMMA_3, False, "Categorical"),
        (AMOUNTS // 1, Kind.CODE, False, "Numeric"),
        (np.arange(N) % 5, Kind.CODE, True, "Categorical"),
    ],
)
def test_a_faint_kind_decides_the_type_only_if_seen_twice(
    cells, faked, always, expected, monkeypatch
):
    def add_gaussian(self, name, values, scale):
        if name.endswith("(x), kinds") or (always and name.endswith("(x), kinds again")):
            return values + round(4 * scale) * (np.arange(len(Kind)) == faked)
        return values

    monkeypatch.setattr(pearl.KeyedNoise, "add_gaussian", add_gaussian)
    assert type(learned(cells)).__name__ == expected


def test_identifiers_and_free_text_are_not_measured():
    assert learned([f"MRN{i:06}" for i in range(N)]) == Identifier("x")
    assert learned(np.arange(N) + 10**6, "patient_nbr") == Identifier("patient_nbr")
    assert learned([f"Seen by doctor {i} after a fall at home" for i in range(N)]) == Text("x")
    assert learned([""] * N) == Text("x")


@pytest.mark.parametrize("first", [True, False])
def test_one_odd_row_leaves_no_trace(first):
    table = pd.DataFrame({"name": "Ann", "ward": SEXES, "cost": AMOUNTS // 1})
    odd = pd.DataFrame({"name": ["Zebulon"], "ward": ["Quetzal"], "cost": [987654321.5]})
    found = measured(pd.concat([odd, table] if first else [table, odd]), epsilon=50)
    text = json.dumps([found.stored().document, found.findings])
    assert not any(trace in text for trace in ("Zebulon", "Quetzal", "987654321"))
    assert found.domain.schema["cost"].integer
    assert found.domain.schema["cost"].max < 10**6


def test_rare_values_become_one_category_whose_share_is_stated():
    found = measured({"job": ["nurse"] * 3000 + [f"rare{i // 2}" for i in range(1000)]})
    assert found.domain.schema["job"] == Categorical("job", ("nurse", "(other)"), other="(other)")
    assert found.findings["suppressed_share"]["job"] == pytest.approx(0.25, abs=0.03)


def test_a_column_of_zeros_and_ones_gets_no_twos():
    axis = measured({"ill": np.arange(N) % 2, "sex": SEXES}).answers.axes[0]
    assert axis.edges[:-1][axis.counts > 0].tolist() == [0, 1]


def test_a_thin_tail_beside_zeros_survives():
    costs = np.where(np.arange(N) < 0.03 * N, AMOUNTS**1.5, 0).round()
    axis = measured({"cost": costs, "sex": SEXES}).answers.axes[0]
    tail = axis.counts[1:].cumsum()
    assert tail[-1] / axis.counts.sum() == pytest.approx(0.03, abs=0.01)
    assert 5_000 < axis.edges[2 + np.searchsorted(tail, tail[-1] / 2)] < 100_000


@pytest.mark.parametrize(
    ("cells", "flag", "answer", "expected"),
    [
        (["01/02/2024", "03/04/2024"], "--dates", {"day_first": False}, {"date": "%m/%d/%Y"}),
        (["1,234", "5,678"], "--decimal", {"decimal": "."}, {"integer": True, "max": 5678}),
    ],
)
def test_an_ambiguous_column_asks_for_a_flag_and_resumes(cells, flag, answer, expected):
    table, journal = {"x": cells * (N // 2)}, pearl.MemoryJournal()
    with pytest.raises(UserError, match=flag):
        measured(table, journal=journal)
    column = measured(table, journal=journal, **answer).domain.schema["x"]
    assert {key: getattr(column, key) for key in expected} == expected


def test_a_flag_does_not_overrule_a_column_that_leaves_no_doubt():
    assert learned([f"{x:.2f}" for x in AMOUNTS], decimal=",").digits == 2
    assert learned(DAYS.strftime("%m/%d/%Y"), day_first=True).date == "%m/%d/%Y"


def test_a_small_table_is_refused_after_its_first_count():
    journal = pearl.MemoryJournal()
    with pytest.raises(UserError, match="too small for this budget"):
        measured({f"c{j}": ["a"] * 450 for j in range(200)}, epsilon=1, journal=journal)
    assert [entry.name for entry in journal.entries()] == ["rows"]


def test_a_declared_column_costs_no_discovery():
    journal, spec = pearl.MemoryJournal(), {"columns": {"a": {"values": ["x", "y"]}}}
    found = measured({"a": ["x"] * N, "b": ["z"] * N}, journal=journal, spec=spec)
    assert [entry.name for entry in journal.entries() if "(a)" in entry.name] == ["column 1 (a)"]
    assert (list(found.findings["declared"]), found.findings["learned"]) == (
        ["a"],
        {"b": "categories"},
    )


def test_a_value_of_one_persons_many_rows_is_not_shown():
    table = {"id": [*range(N), *[-1] * N], "ward": ["a"] * N + ["Quetzal"] * N}
    found, _ = of_people(table, People("id"))
    assert found.domain.schema["ward"].values == ("a",)
    assert found.rows == pytest.approx(N, rel=0.03)


def json_lines(path, records):
    path.write_text("\n".join(map(json.dumps, records)))
    return path


def test_the_curator_decides_which_keys_are_columns(tmp_path):
    own = [{"clinic_of_vesna": 1, "user": "Vesna", "page": "home", "declared": 2}] * 600
    extras = [{"tip": 1}, {"coupon": "x"}, {}]
    others = [
        {"user": f"u{i}", "page": "shop", **extras[i % 3], f"own{i // 9}": 1} for i in range(N)
    ]
    schema = tmp_path / "schema.json"
    schema.write_text(json.dumps({"columns": {"declared": {"values": [2, None]}}}))
    options, budget = Options(schema, people=People("user")), Budget(2, 1e-6)
    found = {}
    for name, records in (("with", own + others), ("without", [*others, {"declared": 2}])):
        method, journal = (
            open_private(str(json_lines(tmp_path / name, records)), options).method,
            pearl.MemoryJournal(),
        )
        noise = pearl.KeyedNoise(jax.random.key(0))
        release = measure(method, budget, journal, noise)
        text = json.dumps(
            [release.stored().document, statement(budget, release, journal.entries())]
        )
        assert "vesna" not in text.lower()
        found[name] = release.domain.schema.names
    assert found["with"] == found["without"] == ("coupon", "declared", "page", "tip", "user")


def test_keys_keep_the_order_that_most_people_have(tmp_path):
    path = json_lines(tmp_path / "a", [{"a": 1, "z": 1}] + [{"z": "x", "a": "y"}] * N)
    found = measure(
        open_private(str(path), Options()).method, Budget(2, 1e-6), pearl.MemoryJournal()
    )
    assert (found.domain.schema.names, found.domain.headings) == (("z", "a"), ())


@pytest.mark.parametrize("is_person", [False, True])
def test_rows_with_a_blank_unit_follow_a_stated_rule(is_person, tmp_path, capsys):
    ids = [*range(N), *[N] * 3000, *[None] * 1000]
    found, entries = of_people(
        {"id": ids, "ward": "a"}, People("id", blank_is_person=is_person), 20
    )
    assert found.rows == pytest.approx(N + 1000 * is_person, abs=30)
    assert ("1,000 of" in capsys.readouterr().err) != is_person
    statement_page(statement(Budget(20, 1e-6), found, entries)).write(tmp_path / "page")
    rule = "declared to be another person" if is_person else "blank were left out"
    assert rule in (tmp_path / "page").read_text()


def test_a_journal_that_never_counted_distinct_values_resumes(monkeypatch):
    table, journal = (
        {"x": np.random.default_rng(1).lognormal(12, 1, N).astype(int), "sex": SEXES},
        pearl.MemoryJournal(),
    )
    with monkeypatch.context() as patch:
        patch.setattr(PrivateCounts, "distinct", lambda *_: 0.0)
        before, entries = measured(table, journal=journal), journal.entries()
    assert measured(table, journal=journal).domain == before.domain
    assert len(journal.entries()) == len(entries)
    measured(table, journal=(fresh := pearl.MemoryJournal()))
    assert len(fresh.entries()) > len(entries)


def test_many_second_looks_leave_budget_for_the_measurements():
    rng, journal = np.random.default_rng(0), pearl.MemoryJournal()
    table = {f"{name}_id": rng.integers(0, 90, 700) * 7919 for name in "abcd"}
    assert measured(table, epsilon=1, journal=journal).answers.columns
    assert sum(entry.mu**2 for entry in journal.entries() if "grid" in entry.name) > 0


@pytest.mark.parametrize(
    "common",
    [["5551234567"] * 400, ["1984-03-17"] * 400, [*DAYS[:2600].astype(str), *["Smith"] * 400]],
)
def test_no_value_among_mostly_distinct_words_is_published(common):
    others = (f"She said that {i} was all there was" for i in range(N - len(common)))
    if len(common) < N / 2:
        others = ("".join(chr(97 + i // 26**k % 26) for k in range(5)) for i in range(N - 400))
    assert common[-1] not in str(learned([*common, *others], epsilon=4).to_json())


def test_the_answer_about_one_column_changes_no_question_about_another():
    digits = [f"{x:,}" for x in RNG.integers(1000, 9999, N)]
    table = {"a": [each.replace(",", ".") for each in digits], "b": digits}
    with pytest.raises(UserError, match=r"'b'.*--decimal"):
        measured(table, journal=(journal := pearl.MemoryJournal()))
    schema = measured(table, journal=journal, decimal=",").domain.schema
    assert (schema["a"].min, schema["b"].min) == (1000, 1)


@pytest.mark.parametrize(("rare", "values"), [(0, ("a", "b")), (300, ("a", "b", "(other)"))])
def test_noise_on_the_number_of_rows_adds_no_level_to_a_categorical(rare, values, monkeypatch):
    add = pearl.KeyedNoise.add_gaussian

    def overcounting(self, name, exact, scale):
        return exact + int(3 * scale) if name == "rows" else add(self, name, exact, scale)

    monkeypatch.setattr(pearl.KeyedNoise, "add_gaussian", overcounting)
    assert learned(pd.Categorical([*"ab" * N, *map(str, range(rare))][-N:])).values == values


def test_no_bin_is_wasted_on_the_floats_just_above_zero():
    paid = np.where(np.arange(N) % 2, AMOUNTS.round(2), 0)
    edges = measured({"paid": paid, "sex": SEXES}).answers.axes[0].edges
    assert np.count_nonzero((edges > 0) & (edges < 1e-300)) == 1
