import numpy as np
import pytest

import pearl
from pearl.marginals import Clipped
from pearl.privacy.curator import BudgetError
from pearl.privacy.sums import GRID, clipped_sum

PAIR = pearl.Marginal("pair", (0, 1), ((0, 1, 2), (0, 0, 1)))


def test_each_persons_table_is_scaled_to_the_bound():
    rows = np.array([[0, 0]] * 3 + [[1, 2]] * 4 + [[2, 1], [9, 0], [-1, 0]])
    total = clipped_sum(Clipped(PAIR, 2.5), [(rows, np.array([0] * 7 + [3] * 3))])
    np.testing.assert_allclose(total * 2.5 / GRID, [[1.5, 0], [0, 2], [1, 0]], atol=1e-5)


@pytest.mark.parametrize("bound", [1e-9, 1, 2**0.5, 7.3, 1e12])
def test_no_person_moves_the_sum_by_more_than_the_grid(bound):
    rng = np.random.default_rng(0)
    for size in (1, 2, 3, 50, 100_000):
        rows = rng.integers(-1, 4, (size, 2))
        total = clipped_sum(Clipped(PAIR, bound), [(rows, np.zeros(size, int))])
        assert sum(each**2 for each in total.ravel().tolist()) <= GRID**2


def test_parts_share_one_budget_and_resume_their_own_answers():
    def parts():
        batches = pearl.batches_of(np.zeros((9, 2), int))
        whole = pearl.Curator(batches, epsilon=1, delta=1e-6, journal=journal)
        return whole, whole.part("a: ", 0.75), whole.part("b: ", 0.5)

    journal = pearl.MemoryJournal()
    whole, a, b = parts()
    assert a.measure(PAIR, 1).sigma == pytest.approx(whole.sigma(0.75))
    assert (a.left, b.left, whole.left) == pytest.approx((0, 1, 0.25))
    with pytest.raises(BudgetError):
        b.measure(PAIR, 0.6)
    b.measure(PAIR, 0.5)
    assert [entry.name for entry in journal.entries()] == ["a: pair", "b: pair"]
    _, a, b = parts()
    assert [entry.name for entry in a.recall()] == ["pair"]
    assert b.left == 1
