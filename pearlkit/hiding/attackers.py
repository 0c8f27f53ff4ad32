"""Classifiers that try to recover a sensitive group from features."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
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


def attack(
    known: Labelled, unknown: Labelled, family: list[int], seed: int
) -> list[dict[str, Estimate]]:
    """Each attacker's AUC on `unknown` after learning from `known`, for each of `family`.

    A family's comparisons are of one attribute in one stratum, so one classifier serves them all.
    """
    (x, groups), (x_test, groups_test) = (_task(part, family) for part in (known, unknown))
    scaler = StandardScaler().fit(x)  # So that a faint direction counts as much as any.
    x, x_test = scaler.transform(x), scaler.transform(x_test)
    results: list[dict[str, Estimate]] = [{} for _ in family]
    for name, model in _attackers(groups, seed):
        # Boosting crawls when its threads share a busy core.
        with (
            threadpool_limits(1),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            chances = model.fit(x, groups).predict_proba(x_test)
        for i, result in enumerate(results):
            result[name] = auc_of(groups_test == i, chances[:, i])
    return results


def _task(part: Labelled, family: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Rows of the family's stratum, and their groups. Of a large group, only its first rows."""
    sides = part.sides[:, family]
    groups = np.where((sides == 1).any(1), sides.argmax(1), len(family))
    members = [np.flatnonzero((groups == i) & (sides[:, 0] >= 0)) for i in range(len(family) + 1)]
    share = min(1, _MOST_ROWS / sum(map(len, members)))
    rows = np.concatenate([each[: max(round(share * len(each)), 500)] for each in members])
    return part.x[rows], groups[rows]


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
