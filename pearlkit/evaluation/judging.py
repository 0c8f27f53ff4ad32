"""What the evaluations of tables and of images share: their baselines, tests and verdicts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pearlkit.comparison.findings import Comparison, compare
from pearlkit.comparison.samples import Sample
from pearlkit.errors import UserError
from pearlkit.evaluation import copies
from pearlkit.store.formats import Document
from pearlkit.terminal import track

SYNTHETIC, FRESH, SHUFFLED = JUDGED = ("synthetic", "held_out", "shuffled")
TEST_ROWS, QUERIES = 1500, 2000
LEAST_KEPT = 0.5
_FEWEST_ROWS, _PERMUTATIONS = 20, 499
NO_HOLDOUT = (
    "No held-out records were given, so a part of the real ones stands in. The generator may have "
    "seen those, which flatters the synthetic data's score as training data. For copies, each real "
    "record was compared with other people's."
)


class Evaluation(NamedTuple):
    findings: Document
    comparison: Comparison  # Of the real records and the synthetic ones.
    exhibits: Any  # What its pictures show.


def set_aside(people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mask of a third of the people's rows."""
    return rng.permutation(people.max() + 1)[people] % 3 == 0


def check_sizes(sizes: Mapping[str, int]) -> None:
    for name, size in sizes.items():
        if size < _FEWEST_ROWS:
            raise UserError(
                f"Only {size} {name} records are at hand, and {_FEWEST_ROWS} are needed."
            )


def tests(samples: Mapping[str, Sample], rng: np.random.Generator) -> tuple[Document, Comparison]:
    found = {
        name: compare(each, _PERMUTATIONS, rng) for name, each in track(samples.items(), "Testing")
    }
    brief = {
        name: {key: each.findings[key] for key in ("p_value", "effect")}
        for name, each in found.items()
    }
    return brief | {SYNTHETIC: found[SYNTHETIC].findings}, found[SYNTHETIC]


def copying(kinds: Mapping[str, Mapping[str, np.ndarray]]) -> Document:
    """From masks of each kind of copy, in each of the judged tables."""
    found = any(copies.plainly_more(own[SYNTHETIC], own[FRESH]) for own in kinds.values())
    rates = {
        kind: {name: float(own[name].mean()) for name in JUDGED} for kind, own in kinds.items()
    }
    return {"copies_rows": found, "copies": rates}


def faults(kept: float | None, scores: Mapping[str, Any] | None) -> list[str]:
    """Why the synthetic data is not useful, if it is not."""
    found = []
    if kept is not None and kept < LEAST_KEPT:
        found.append(f"It keeps {max(kept, 0):.0%} of the relations that real records have.")
    if (
        scores
        and scores["real"] > 0.6
        and scores[SYNTHETIC] - 0.5 < LEAST_KEPT * (scores["real"] - 0.5)
    ):
        found.append(
            f"A model that learns from it has an AUC of {scores[SYNTHETIC]:.2f}, against "
            f"{scores['real']:.2f} from real records."
        )
    return found
