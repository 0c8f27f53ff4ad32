import numpy as np

import pearl
from pearlkit.experiments.public_noise import NoNoise, budget_for


def test_at_infinity_counts_are_exact_and_the_journal_claims_nothing():
    budget, journal = budget_for(np.inf, 1e-5), pearl.MemoryJournal()
    curator = pearl.Curator(
        lambda: [["rare"] * 3 + ["common"] * 50],
        epsilon=budget.epsilon,
        delta=budget.delta,
        threshold_delta=1e-6,
        journal=journal,
        noise=NoNoise(),
    )
    assert curator.count_keys("classes", 0.05, 1e-6) == {"common": 50, "rare": 3}
    assert [entry.private for entry in journal.entries()] == [False]
