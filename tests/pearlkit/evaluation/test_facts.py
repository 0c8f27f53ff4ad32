import numpy as np
import pandas as pd
import pytest

import pearlkit
from pearlkit.evaluation.classifier import tell_apart
from pearlkit.evaluation.facts.search import find_facts
from pearlkit.evaluation.pooling import pooled_tables
from pearlkit.io.tables.frames import frame_table
from pearlkit.reports.findings import evidence_blocks, findings_text
from pearlkit.reports.pages import Page
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People

N = 1000
FAULTY = np.arange(N) % 5 == 0


def prepared(real, made, unit=None):
    """The pooled table, its real rows, the tables to be judged, and each row's person."""
    pooled = pooled_tables(*map(frame_table, (real, made)), None, People(unit), Conventions(), ())
    rng, width = np.random.default_rng(0), len(pooled.table.columns)
    whole, own = (rng.permutation(np.flatnonzero(pooled.sources == i)) for i in range(2))
    rows = {"real": whole, "synthetic": own, "held_out": whole[::3]}
    tables = {name: np.tile(each[:, None], width) for name, each in rows.items()}
    tables["shuffled"] = rng.permuted(tables["real"], axis=0)
    return pooled, whole, tables, pooled.table.person if unit else np.arange(len(pooled.table))


def facts_of(real, made, unit=None):
    return find_facts(*prepared(real, made, unit), np.random.default_rng(0))


def classifier_of(real, made, unit=None):
    pooled, _, tables, people = prepared(real, made, unit)
    return tell_apart(list(pooled.table.columns.values()), tables, people, np.random.default_rng(0))


def days(numbers):
    return pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(numbers, "D"))


def stays(rng):
    arrival, week, weekend = days(rng.integers(0, 700, N)), *rng.integers([[1], [0]], 7, (2, N))
    came = rng.random(N) < 0.6
    closed = arrival + pd.to_timedelta(np.where(came, week + weekend, -rng.integers(0, 90, N)), "D")
    parts = {"y": arrival.dt.year, "m": arrival.dt.month_name(), "d": arrival.dt.day}
    status = np.where(came, "out", "off")
    return pd.DataFrame(parts).assign(week=week, weekend=weekend, status=status, closed=closed)


def bills(rng):
    price, count = rng.lognormal(2, 1, N).round(2), rng.integers(0, 9, N)
    return pd.DataFrame({"price": price, "count": count, "total": (price * count).round(2)})


def budgets(rng):
    parts = pd.DataFrame(rng.lognormal(3, 1, (N, 6)).round(2), columns=list("abcdef"))
    total = parts.sum(axis=1).round(2).mask(rng.random(N) < 0.004, 7)
    return parts.assign(total=total, a=parts.a.mask(~FAULTY & (rng.random(N) < 0.2)))


def bodies(rng):
    kg, metres = rng.normal(75, 12, N).round(1), rng.normal(1.7, 0.1, N).round(2)
    return pd.DataFrame({"kg": kg, "m": metres, "bmi": (kg / metres**2).round(1)})


def calls(rng):
    start, minutes = rng.integers(0, 10**7, N), rng.integers(1, 200, N)
    ends = (pd.to_datetime(1.6e9 + own, unit="s") for own in (start, start + 60 * minutes))
    return pd.DataFrame(dict(zip(("start", "end"), ends, strict=True))).assign(minutes=minutes)


def loans(rng):
    asked = rng.integers(100, 1000, N)
    return pd.DataFrame({"asked": asked, "lent": (asked * rng.random(N)).astype(int)})


def addresses(rng):
    code = rng.integers(0, 60, N)
    return pd.DataFrame({"code": [f"Z{n}" for n in code], "town": [f"T{n % 7}" for n in code]})


def people(rng):
    age, sex = rng.integers(0, 90, N), rng.choice(["F", "M"], N)
    role = np.where(age < 18, "Child", rng.choice(["Widowed", "Single", "Spouse"], N))
    role = np.where(role == "Spouse", np.where(sex == "F", "Wife", "Husband"), role)
    return pd.DataFrame({"age": age, "sex": sex, "role": role})


def jobs(rng):
    works = rng.random(N) < 0.6
    firm, pay = [f"firm {n}" for n in rng.integers(0, 80, N)], rng.integers(1, 5000, N)
    return pd.DataFrame({"works": works, "firm": np.where(works, firm, ""), "pay": pay * works})


def openings(rng):
    return pd.DataFrame({"on": days(7 * rng.integers(0, 50, N) + rng.choice([0, 3, 4, 5, 6], N))})


def pair(table):
    return (table(np.random.default_rng(seed)) for seed in range(2))


DAY, ARRIVAL = pd.Timedelta(days=1), "the date ('y', 'm', 'd')"
# A table, the columns that are kept, the new cells of the faulty rows, and the broken fact.
FAULTS = [
    (
        stays,
        None,
        lambda t: {"closed": t.closed.mask(t.status == "out", t.closed - DAY)},
        f"Where 'status' is 'out', 'closed' always equals {ARRIVAL} + 'week' + 'weekend'.",
    ),
    (
        stays,
        None,
        lambda t: {"closed": t.closed.mask(t.status == "off", t.closed + 90 * DAY)},
        f"Where 'status' is 'off', 'closed' is never later than {ARRIVAL}.",
    ),
    (
        stays,
        ["y", "m", "d"],
        lambda t: {"m": "February", "d": 30},
        "The date ('y', 'm', 'd') is always a day that the calendar has.",
    ),
    (bills, None, lambda t: {"total": t.total + 0.5}, "'total' always equals 'price' × 'count'."),
    (
        budgets,
        None,
        lambda t: {"total": t.total + 1},
        "'total' nearly always equals 'a' + 'b' + 'c' + 'd' + 'e' + 'f'.",
    ),
    (bodies, None, lambda t: {"bmi": t.bmi + 1}, "'kg' always equals 'm'^2 × 'bmi'."),
    (
        calls,
        None,
        lambda t: {"minutes": 200 - t.minutes + (t.minutes == 100)},
        "'end' always equals 'start' + 'minutes' / 1440.",
    ),
    (loans, None, lambda t: {"lent": t.asked + 1}, "'lent' is never greater than 'asked'."),
    (
        addresses,
        None,
        lambda t: {"town": np.where(t.town == "T0", "T1", "T0")},
        "'code' determines 'town'.",
    ),
    (
        people,
        ["sex", "role"],
        lambda t: {"sex": "M", "role": "Wife"},
        "Where 'role' is 'Wife', 'sex' is never 'M'.",
    ),
    (
        people,
        ["age", "role"],
        lambda t: {"age": 5, "role": "Widowed"},
        "Where 'age' is 17 or less, 'role' is always 'Child'.",
    ),
    (
        jobs,
        ["works", "firm"],
        lambda t: {"works": False, "firm": [f"firm {n % 80}" for n in range(N)]},
        "'firm' determines 'works'.",
    ),
    (
        jobs,
        ["works", "pay"],
        lambda t: {"works": False, "pay": 1000 + t.index},
        "Where 'works' is 'False', 'pay' is always 0.",
    ),
    (people, ["age"], lambda t: {"age": -t.age - 1}, "'age' is always between 0 and 89."),
    (people, ["sex"], lambda t: {"sex": ""}, "'sex' is never blank."),
    (
        bills,
        ["count"],
        lambda t: {"count": t["count"] % 8 + 0.5},
        "'count' is always one of 9 known values.",
    ),
    (
        openings,
        None,
        lambda t: {"on": days(np.full(N, 8))},
        "The weekday of 'on' is never 'Saturday'.",
    ),
]


@pytest.mark.parametrize(("table", "kept", "fault", "text"), FAULTS, ids=[f[-1] for f in FAULTS])
def test_a_fault_is_counted_and_named_once(table, kept, fault, text):
    real, fresh = (each[kept or each.columns] for each in pair(table))
    wrong = fresh.assign(**fault(fresh))
    made = pd.concat([fresh[~FAULTY], wrong[FAULTY]]).sort_index()
    changed = (made.fillna(0) != fresh.fillna(0)).any(axis=1).to_numpy()
    found = facts_of(real, made)
    assert [fact.text for fact in found.broken] == [text]
    assert found.impossible["synthetic"] == pytest.approx(changed.mean(), abs=0.01)
    assert found.impossible["held_out"] == 0
    assert [FAULTY[each.row - 1] for each in found.broken[0].examples] == [True] * 3


def test_an_example_has_its_cells_and_what_the_fact_gives():
    real, fresh = pair(stays)
    made = fresh.assign(closed=fresh.closed.mask(fresh.status == "out", fresh.closed - DAY))
    (fact,) = facts_of(real, made).broken
    assert (fact.real, fact.synthetic) == (0, (fresh.status == "out").mean())
    for row, cells, expected in fact.examples:
        assert cells == {name: str(made[name][row - 1]).split()[0] for name in made}
        assert expected == str(fresh.closed[row - 1].date())


@pytest.mark.parametrize("size", [60, N])
def test_fresh_rows_pass_and_shuffled_ones_fail(size):
    def table(rng):
        codes = pd.DataFrame({"rare": [f"c{n}" for n in rng.zipf(1.3, N)]})
        parts = (each(rng) for each in (bills, loans, addresses, people, jobs))
        return pd.concat([*parts, codes], axis=1)[:size]

    found = facts_of(*pair(table))
    assert (found.impossible["synthetic"], found.broken) == (0, [])
    assert found.impossible["shuffled"] > 0.8


def test_a_wide_table_is_searched_where_its_columns_go_together():
    def table(rng):
        noise = pd.DataFrame(rng.integers(0, 3, (300, 70))).add_prefix("x")
        return noise.assign(last=np.where(noise.x3 == 0, 0, noise.x69))

    real, fresh = pair(table)
    found = facts_of(real, fresh.assign(x3=fresh.x3.mask(FAULTY[:300], 0)))
    assert [fact.text for fact in found.broken] == ["Where 'x3' is 0, 'last' is always 0."]


def test_the_habits_of_a_few_people_are_no_facts():
    def table(rng):
        own = pd.DataFrame(rng.integers(0, 6, (30, 6))).add_prefix("x")
        own = own.assign(id=[f"p{n}" for n in rng.integers(10**6, size=30)])
        return own.loc[own.index.repeat(40)]

    assert facts_of(*pair(table), "id").impossible["synthetic"] == 0
    assert not classifier_of(*pair(table), "id").tells_apart


def test_what_a_release_withholds_or_rounds_is_not_impossible():
    real, fresh = (each.join(bills(np.random.default_rng(2)) / 7) for each in pair(people))
    made = fresh.assign(role=fresh.role.mask(FAULTY, "(other)"), sex="").round(5)
    assert facts_of(real, made).impossible["synthetic"] == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "cells",
    [[""], ["7"], ["1e300", "-1e300", "0", "1", "5", "inf"], ["0001-01-02", "9999-12-30", ""]],
)
def test_odd_columns_raise_nothing(cells):
    rng = np.random.default_rng(0)
    real, made = (pd.DataFrame(rng.choice(cells, (90, 3)), columns=list("abc")) for _ in range(2))
    assert facts_of(real, made).impossible["synthetic"] == 0
    assert not classifier_of(real, made).tells_apart


@pytest.mark.parametrize(("share", "useful"), [(0.03, True), (0.1, False)])
def test_a_tenth_of_impossible_rows_is_too_many(monkeypatch, share, useful):
    monkeypatch.setattr("pearlkit.evaluation.judging.tests", lambda *_: {})
    name = "<script>\n{0}"
    real, fresh = (each.rename(columns={"price": name}) for each in pair(bills))
    found = pearlkit.evaluate(real, fresh.assign(total=fresh.total + (fresh.index < share * N) / 9))
    assert (found.impossible_rows, found.useful) == (share, useful)
    assert "<script" not in Page("", evidence_blocks(found), False)._repr_html_()
    assert all(line.startswith(("- ", "    ")) for line in findings_text(found).split("\n"))


@pytest.mark.parametrize("noise", [2, 60])
def test_the_classifier_names_the_columns_whose_relation_is_lost(noise):
    def table(rng):
        x = pd.DataFrame(rng.normal(size=(600, noise + 2)).round(2)).add_prefix("x")
        return x.assign(x1=(x.x0 + 0.1 * x.x1).round(2))

    real, fresh = pair(table)
    found = classifier_of(real, fresh.assign(x1=fresh.x1.to_numpy()[::-1]))
    assert (found.tells_apart, {clue.column for clue in found.clues}) == (True, {"x0", "x1"})
    assert found.auc["synthetic"] > 0.8


def test_the_classifier_cannot_tell_fresh_rows_and_needs_some_people():
    real, fresh = pair(people)
    found = classifier_of(real, fresh)
    assert (found.tells_apart, found.clues) == (False, [])
    assert found.auc["synthetic"] == pytest.approx(0.5, abs=0.06)
    assert found.auc["shuffled"] > 0.65
    assert classifier_of(real.assign(id=real.index % 6), fresh, "id") is None
