"""What the evaluations of tables and of images share: their baselines, tests and verdicts."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pearlkit.comparison.findings import compare_sides
from pearlkit.comparison.result import Comparison
from pearlkit.comparison.samples import Sample
from pearlkit.evaluation import copies
from pearlkit.evaluation.result import FRESH, JUDGED, SYNTHETIC, Auc, Figures
from pearlkit.table.pooling import NothingToCompare
from pearlkit.terminal import track

TEST_ROWS, QUERIES = 1500, 2000
LEAST_KEPT = 0.5
_FEWEST_ROWS, _PERMUTATIONS = 20, 499
NO_HOLDOUT = (
    "No held-out records were given, so a part of the real ones stands in. The generator may have "
    "seen those, which flatters the synthetic data's score as training data. For copies, each real "
    "record was compared with other people's."
)


class Copying(NamedTuple):
    found: bool
    rates: dict[str, Figures]


def set_aside(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of a third of the people's rows."""
    return rng.permutation(people.max() + 1)[people] % 3 == 0


def check_sizes(sizes: Mapping[str, int]) -> None:
    for name, size in sizes.items():
        if size < _FEWEST_ROWS:
            raise NothingToCompare(
                f"Only {size} {name} records are at hand, and {_FEWEST_ROWS} are needed."
            )


def tests(samples: Mapping[str, Sample], rng: np.random.Generator) -> dict[str, Comparison]:
    each = track(samples.items(), "Testing")
    return {name: compare_sides(sample, _PERMUTATIONS, rng) for name, sample in each}


def copying(kinds: Mapping[str, Mapping[str, np.ndarray]]) -> Copying:
    """From masks of each kind of copy, in each of the judged tables."""
    found = any(copies.plainly_more(own[SYNTHETIC], own[FRESH]) for own in kinds.values())
    rates = {
        kind: {name: float(own[name].mean()) for name in JUDGED} for kind, own in kinds.items()
    }
    return Copying(found, rates)


def faults(kept: float | None, auc: Auc | None) -> list[str]:
    """Why the synthetic data is not useful, if it is not."""
    found = []
    if kept is not None and kept < LEAST_KEPT:
        found.append(f"It keeps {max(kept, 0):.0%} of the relations that real records have.")
    if auc and auc.real > 0.6 and auc.synthetic - 0.5 < LEAST_KEPT * (auc.real - 0.5):
        found.append(
            f"A model that learns from it has an AUC of {auc.synthetic:.2f}, against "
            f"{auc.real:.2f} from real records."
        )
    return found
