import numpy as np

from pearlkit.hiding.attackers import attack
from pearlkit.hiding.predictor import Labelled


def test_the_attackers_find_a_faint_leak_that_no_line_can():
    def part(seed):
        x = np.random.default_rng(seed).normal(size=(2000, 2))
        sides = (np.abs(x[:, 1:]) > 1).astype(np.int8)
        return Labelled(x * [1, 1e-6], None, sides)

    (found,) = attack(part(0), part(1), [0], seed=0)
    assert found["linear"].low < 0.56
    assert min(found[name].low for name in ("boosted", "neighbours", "MLP")) > 0.9
