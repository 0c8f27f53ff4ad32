"""What the evaluations of images and of embeddings share: both are labelled vectors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from pearlkit.comparison.samples import Sample
from pearlkit.evaluation import copies, judging, relations
from pearlkit.evaluation.result import (
    FRESH,
    JUDGED,
    REAL,
    SHUFFLED,
    SYNTHETIC,
    Auc,
    Evaluation,
)
from pearlkit.evaluation.utility import taught_auc

_MOST_RECORDS, _MOST_VALUES, _MOST_AXES = 5000, 2**26, 400


class Vectors(NamedTuple):
    size: int
    read: Callable[[np.ndarray], np.ndarray]
    labels: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Vectors":
        labels = None if self.labels is None else self.labels[rows]
        return Vectors(len(rows), lambda some: self.read(rows[some]), labels)


def evaluate_vectors(
    given: Sequence[Vectors],
    width: int,
    flat: Callable[[np.ndarray], np.ndarray],
    exhibits: Callable[[dict[str, np.ndarray], tuple[np.ndarray, np.ndarray]], Any],
    rng: np.random.Generator,
) -> Evaluation:
    """Judge the second set against the first, and against any third as held out.

    Args:
        given: The real records, the synthetic ones, and any held-out ones.
        width: Of a record's vector.
        flat: From records to their vectors.
        exhibits: From some records of each set, and the pairs that are nearest to being copies.
        rng: Of the splits and the permutations.
    """
    real, made, fresh = given[0], given[1], given[2] if len(given) > 2 else None
    rows = {REAL: real.size, SYNTHETIC: made.size, FRESH: 0 if fresh is None else fresh.size}
    whole = real.take(np.sort(rng.permutation(real.size)[: _MOST_VALUES // width]))
    aside = judging.set_aside(np.arange(whole.size), rng) & (fresh is None)
    sets = {REAL: whole, SYNTHETIC: made, FRESH: whole if fresh is None else fresh}
    choices = (
        np.flatnonzero(~aside),
        made.size,
        np.flatnonzero(aside) if fresh is None else fresh.size,
    )
    places = {n: rng.permutation(own)[:_MOST_RECORDS] for n, own in zip(sets, choices, strict=True)}
    judging.check_sizes({name.replace("_", "-"): len(own) for name, own in places.items()})
    records = {name: sets[name].read(own) for name, own in places.items()}
    records[SHUFFLED], places[SHUFFLED] = rng.permuted(records[REAL], axis=0), places[REAL]
    x = {name: flat(own) for name, own in records.items()}

    auc, limits = None, [judging.NO_HOLDOUT] if fresh is None else []
    if all(each.labels is not None for each in sets.values()):
        y = {name: np.asarray(sets[name].labels)[places[name]].astype(str) for name in sets}
        y[SHUFFLED], model = y[REAL], LogisticRegression(C=0.1, max_iter=100)
        taught = REAL, SYNTHETIC, SHUFFLED
        auc = Auc("label", *(taught_auc(model, x[n], y[n], x[FRESH], y[FRESH]) for n in taught))
    else:
        limits.append("Some of the records have no labels, so no model was trained.")
    axes = rng.permutation(x[REAL].shape[1])[:_MOST_AXES]
    covariances = (np.atleast_2d(np.cov(x[name][:, axes].T)) for name in (REAL, *JUDGED))
    kept = relations.share_kept(*(each - np.diag(each.diagonal()) for each in covariances))

    size = min(judging.TEST_ROWS, *map(len, x.values()))
    samples = {
        name: Sample(
            np.concatenate([x[REAL][:size], x[name][:size]]),
            np.arange(2 * size) >= size,
            np.concatenate([places[REAL][:size], places[name][:size]]),
            images=np.concatenate([records[REAL][:size], records[name][:size]])
            if records[REAL].ndim > 2
            else None,
        )
        for name in JUDGED
    }
    tests = judging.tests(samples, rng)

    everyone, own = np.arange(whole.size), {FRESH: places[FRESH]} if fresh is None else {}
    known = flat(whole.read(everyone))
    near = {n: copies.nearest(x[n][: judging.QUERIES], known, everyone, own.get(n)) for n in JUDGED}
    copied = judging.copying({"near": {name: each.copies for name, each in near.items()}})
    top = np.argsort(near[SYNTHETIC].ratios)[:10]
    closest = records[SYNTHETIC][top], whole.read(near[SYNTHETIC].rows[top])
    return Evaluation(
        faults=judging.faults(kept, auc),
        copies_rows=copied.found,
        copies=copied.rates,
        limits=limits,
        rows=rows,
        auc=auc,
        relations_kept=kept,
        tests=tests,
        table=None,
        exhibits=exhibits(records, closest),
    )
