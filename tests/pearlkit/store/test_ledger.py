import dataclasses
import multiprocessing
import os
import signal

import pytest

from pearlkit.errors import UserError
from pearlkit.store import ledger

# A fork is quick, and these children never use JAX.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

CHARGE = ledger.Charge("a", "/release", 0.1, 1e-8, "patient")


@pytest.fixture
def path(tmp_path):
    ledger.create(tmp_path / "ledger.json", 0.3, 1e-6)
    return tmp_path / "ledger.json"


def spend(path, then=lambda: None, **fields):
    with ledger.spending(path, dataclasses.replace(CHARGE, **fields)):
        then()


def in_children(jobs):
    children = [multiprocessing.get_context("fork").Process(target=job) for job in jobs]
    for child in children:
        child.start()
    for child in children:
        child.join()
    return sorted(child.exitcode for child in children)


def test_releases_add_up_to_the_limit_and_no_further(path):
    spend(path)
    spend(path, run="b", epsilon=0.2)
    before = path.read_bytes()
    with pytest.raises(UserError, match="has 0 left of its epsilon"):
        spend(path, pytest.fail, run="c", epsilon=1e-6)
    assert (path.read_bytes(), ledger.read(path)["spent"]) == (
        before,
        {"epsilon": 0.3, "delta": 2e-8},
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"unit": None}, "same --unit"),
        ({"unit": "family"}, "same --unit"),
        ({"delta": 1e-6}, "its delta"),
    ],
)
def test_what_does_not_fit_is_refused(path, fields, message):
    spend(path)
    with pytest.raises(UserError, match=message):
        spend(path, pytest.fail, **fields)


def test_a_killed_run_stays_booked_and_resumes_for_free_just_once(path):
    assert in_children([lambda: spend(path, lambda: os.kill(os.getpid(), signal.SIGKILL))]) == [-9]
    spent = [ledger.read(path)["spent"]["epsilon"]]
    for fields in ({"release": "/copy"}, {}, {}):
        spend(path, **fields)
        spent.append(ledger.read(path)["spent"]["epsilon"])
    assert spent == [0.1, 0.2, 0.2, 0.3]


def test_runs_at_once_cannot_overspend_even_through_a_link(path):
    (link := path.with_name("link.json")).symlink_to(path)
    jobs = [lambda i=i: spend([path, link][i % 2], run=str(i)) for i in range(8)]
    assert in_children(jobs) == [0] * 3 + [1] * 5
    assert (link.is_symlink(), [each["finished"] for each in ledger.read(path)["releases"]]) == (
        True,
        [True] * 3,
    )


def test_a_ledger_is_never_started_again_and_damage_is_not_an_empty_one(path, cli):
    assert "already exists" in cli("ledger", "init", path, "--epsilon", 9)[2]
    path.write_text(path.read_text().replace("releases", "relaeses"))
    assert "damaged" in cli("ledger", "show", path)[2]


def test_a_second_draw_under_one_charge_is_booked_again(path):
    with ledger.spending(path, CHARGE) as first, ledger.spending(path, CHARGE) as second:
        first("some answers")
        assert ledger.read(path)["spent"]["epsilon"] == 0.1
        second("other answers")
    assert [each["finished"] for each in ledger.read(path)["releases"]] == [True, True]
