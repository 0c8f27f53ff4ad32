"""Classifiers that try to recover a sensitive group from features."""

import warnings
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from pearlkit.evaluation.ranking import Estimate, auc_of
from pearlkit.hiding.predictor import Labelled

_MOST_ROWS = 12_000
_FEW_VALUES = 256
_FEW_ROWS = 30
_UNKNOWN = Estimate(0.5, 0.0, 1.0)


def attack(
    known: Labelled, unknown: Labelled, family: list[int], seed: int
) -> list[dict[str, Estimate]]:
    """Each attacker's AUC on `unknown` after learning from `known`, for each of `family`.

    A family's comparisons are of one attribute in one stratum, so one classifier serves them all.
    """
    (x, groups), (x_test, groups_test) = _task(known, family), _task(unknown, family)
    results: list[dict[str, Estimate]] = [{"none": _UNKNOWN} for _ in family]
    # A small group may be all but absent from a small part of the rows.
    scored = [
        i
        for i in range(len(family))
        if 0 < (groups == i).sum() < len(groups)
        and 2 <= (groups_test == i).sum() <= len(groups_test) - 2
    ]
    if not scored:
        return results
    lookups = looked_up(known, unknown)[unknown.sides[:, family[0]] >= 0]
    for i in scored:
        results[i] = {"lookup": _auc(groups_test == i, lookups[:, family[i]])}
    x, groups = _sample(x, groups, seed)
    if len(np.unique(x_test[:, 0])) > _FEW_VALUES or x_test.shape[1] > _FEW_VALUES:
        x_test, groups_test = _sample(x_test, groups_test, seed)
    x_test, copies = np.unique(
        x_test, axis=0, return_inverse=True
    )  # Clusters make few distinct rows.
    scaler = StandardScaler().fit(x)  # So that a faint direction counts as much as any.
    x, x_test = scaler.transform(x), scaler.transform(x_test)
    for name, model in _attackers(groups, seed):
        # Boosting crawls when its threads share a busy core.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            probabilities = model.fit(x, groups).predict_proba(x_test)
        for i in scored:
            own = probabilities[copies, np.searchsorted(model.classes_, i)]
            results[i][name] = _auc(groups_test == i, own)
    return results


def looked_up(known: Labelled, unknown: Labelled) -> np.ndarray:
    """(unknown rows, comparisons) scores, from the known rows that have the very same features."""
    values = pd.factorize(np.array([hash(row.tobytes()) for row in chain(known.x, unknown.x)]))[0]
    seen, asked = np.split(values, [len(known.x)])
    inside, counted = (np.zeros((values.max() + 1, known.sides.shape[1])) for _ in range(2))
    np.add.at(inside, seen, known.sides == 1)
    np.add.at(counted, seen, known.sides >= 0)
    share = inside.sum(0) / np.maximum(counted.sum(0), 1)
    return ((inside + share) / (counted + 1))[asked]


def _auc(positive: np.ndarray, scores: np.ndarray) -> Estimate:
    """A handful of rows may all score alike by chance, so they get at least chance's margin."""
    auc, rows = auc_of(positive, scores), min(positive.sum(), (~positive).sum())
    margin = 1.96 / (12 * rows) ** 0.5 if rows < _FEW_ROWS else 0.0
    low, high = min(auc.low, max(auc.value - margin, 0)), max(auc.high, min(auc.value + margin, 1))
    return Estimate(auc.value, float(low), float(high))


def _task(part: Labelled, family: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the family's stratum, and their groups."""
    sides = part.sides[:, family]
    groups = np.where((sides == 1).any(1), sides.argmax(1), len(family))
    return part.x[sides[:, 0] >= 0], groups[sides[:, 0] >= 0]


def _sample(x: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About `_MOST_ROWS` rows, with small groups kept whole."""
    probabilities = np.maximum(_MOST_ROWS / len(groups), 500 / np.bincount(groups)[groups])
    rows = np.random.default_rng(seed).random(len(groups)) < probabilities
    return x[rows], groups[rows]


def _attackers(groups: np.ndarray, seed: int) -> Iterator[tuple[str, Any]]:
    counts = np.unique(groups, return_counts=True)[1]
    stop = bool(counts.min() >= 20)  # Stopping early needs rows of each group to spare.
    yield "linear", LogisticRegression()
    yield (
        "boosted",
        HistGradientBoostingClassifier(
            max_iter=50,
            max_leaf_nodes=16,
            max_features=0.5,
            early_stopping=False,
            random_state=seed,
        ),
    )
    yield "neighbours", KNeighborsClassifier(min(50, max(len(groups) // 4, 1)), algorithm="brute")
    yield (
        "MLP",
        MLPClassifier(
            (64, 64), max_iter=60, early_stopping=stop, n_iter_no_change=5, random_state=seed
        ),
    )
