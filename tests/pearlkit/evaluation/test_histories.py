import numpy as np
import pytest

from pearlkit.evaluation.histories import judge_histories
from pearlkit.evaluation.owners import Owned
from pearlkit.table import Categorical, Numeric, Values


def judged(sides, order="t", seed=0):
    """Each side is (lengths, t, x)."""
    lengths, t, x = zip(*sides, strict=True)
    columns = {
        name: Values.of(Numeric(name, -99, 99), numbers=np.concatenate(own))
        for name, own in (("t", t), ("x", x))
        if name != "t" or order
    }
    return judge_histories(columns, order, owned(lengths), np.random.default_rng(seed))


def owned(lengths):
    starts = np.cumsum([0, *map(sum, lengths)])
    return [
        Owned(start + np.arange(sum(n)), np.repeat(np.arange(len(n)), n), np.arange(len(n)))
        for start, n in zip(starts, lengths, strict=False)
    ]


def drawn(rng, people=400, lasting=0.9, pace=1.0, lengths=None):
    lengths = rng.geometric(0.25, people) - 1 if lengths is None else lengths
    n, level = lengths.sum(), np.repeat(rng.normal(size=len(lengths)), lengths)
    places = np.arange(n) - np.repeat(lengths.cumsum() - lengths, lengths)
    x = lasting * level + (1 - lasting**2) ** 0.5 * rng.normal(size=n)
    return lengths, pace * places + np.repeat(rng.integers(0, 50, len(lengths)), lengths), x


def test_the_figures_of_a_case_that_can_be_counted():
    # Half of the real people have no rows. The others go from 0 to 1 in 3 steps of time.
    real = np.tile([0, 2], 30), np.tile([3, 0], 30), np.tile([1, 0], 30)
    made = np.full(60, 2), np.tile([0, 0, 0, 3], 30), np.tile([1, 1, 0, 1], 30)
    found = judged([real, made, real]).to_json()["histories"]
    assert found["lengths"]["bins"] == ["0", "1", "2"]
    assert found["lengths"]["shares"]["real"] == [0.5, 0, 0.5]
    assert found["lengths"]["distance"] == {"synthetic": 0.5, "held_out": 0, "shuffled": 0}
    assert (found["lengths"]["mean"]["real"], found["lengths"]["mean"]["synthetic"]) == (1, 2)
    assert (found["gaps"]["bins"], found["gaps"]["shares"]["synthetic"]) == (["0", "3"], [0.5, 0.5])
    x = found["transitions"]["columns"]["x"]
    assert (x["synthetic"], x["held_out"]) == (0.5, 0)


def test_a_long_history_weighs_as_ten_steps():
    side = np.array([2] * 30 + [1001]), np.arange(1061), np.repeat([0, 1], [60, 1001])
    shares = judged([side] * 3).succession.columns["x"].shares["real"]
    np.testing.assert_allclose(shares, [[0.75, 0], [0, 0.25]])


@pytest.mark.parametrize("order", ["t", None])
@pytest.mark.parametrize("lasting", [0, 0.3, 0.9])
@pytest.mark.parametrize("people", [60, 600])
def test_fresh_people_pass_however_few_and_unrelated_their_rows(order, lasting, people):
    rng = np.random.default_rng(0)
    for seed in range(5):
        assert judged([drawn(rng, people, lasting) for _ in "ab"], order, seed).faults == []


@pytest.mark.parametrize(
    ("real", "made", "fault"),
    [
        ({}, {"lasting": 0}, "of how a history's rows are alike"),
        ({"lasting": 0}, {"lasting": 1}, "of the transitions"),
        ({}, {"lengths": np.full(2000, 3)}, "of people a wrong number of rows"),
        ({"lengths": np.arange(2000) // 1900 * 3}, {"lengths": np.zeros(2000, int)}, "0 rows on"),
    ],
)
def test_each_fault_is_named(real, made, fault):
    rng = np.random.default_rng(0)
    faults = judged([drawn(rng, 2000, **real), drawn(rng, 2000, **made)], None).faults
    assert fault in faults[0]


def test_gaps_that_are_twice_as_long_are_a_fault():
    rng = np.random.default_rng(0)
    found = judged([drawn(rng), drawn(rng, pace=2)])
    assert found.faults == ["It misplaces 100% of the gaps in 't'."]


def test_an_order_of_text_goes_by_the_alphabet_and_has_no_gaps():
    wave = Values.of(Categorical("wave", ("b", "a")), np.tile([0, 1], 90))
    found = judge_histories({"wave": wave}, "wave", owned([[2] * 30] * 3), np.random.default_rng(0))
    bins, shares, _ = found.succession.columns["wave"]
    assert (shares["real"][bins.index("a"), bins.index("b")], found.succession.gaps) == (1, None)
