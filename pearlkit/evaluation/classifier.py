"""How well a classifier tells a table's rows from real ones, and by which columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import threadpoolctl
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier

from pearlkit.evaluation.picks import Tables
from pearlkit.evaluation.ranking import auc_of
from pearlkit.evaluation.result import FRESH, JUDGED, REAL, SHUFFLED, SYNTHETIC, Classifier, Clue
from pearlkit.evaluation.utility import Features, features_of
from pearlkit.table import Values

_ROWS, _PROBED = 10_000, 1500  # Of each side, and of the rows on which the columns are scrambled.
_MOST_FEATURES, _CLUES = 48, 5
_FEWEST = 5  # People of each side, in each part.
_PLAIN = 3  # In standard errors.
_LEAST_GAP, _LEAST_DROP = 0.3, 0.1  # Of the greatest.


class _Scored(NamedTuple):
    """A model, with the rows that it has not seen."""

    model: HistGradientBoostingClassifier
    x: np.ndarray
    y: np.ndarray
    owners: np.ndarray  # The column of each feature.
    error: float  # The standard error of the AUC, if the sides are alike.

    def auc(self, x: np.ndarray) -> float:
        return auc_of(self.y[: len(x)], self.model.decision_function(x)).value


def tell_apart(
    columns: Sequence[Values], tables: Tables, people: np.ndarray, rng: np.random.Generator
) -> Classifier | None:
    """It learns from two thirds of the people, and is scored on the rest. None if they are few."""
    features, models = features_of(columns, range(len(columns))), {}
    # Cells that stood on both sides would teach it the wrong side for their twins.
    tables = {**tables, SHUFFLED: rng.permuted(tables[FRESH], axis=0)}
    with threadpoolctl.threadpool_limits(1):
        for name in JUDGED:
            size = min(len(tables[REAL]), len(tables[name]), _ROWS)
            both = np.concatenate([tables[REAL][:size], tables[name][:size]])
            if (scored := _trained(features, both, people[both[:, 0]], rng)) is None:
                return None
            models[name] = scored
        aucs = {name: own.auc(own.x) for name, own in models.items()}
        is_plain = aucs[SYNTHETIC] - 0.5 > _PLAIN * models[SYNTHETIC].error
        drops = _drops(models[SYNTHETIC], rng) if is_plain else {}
    least = max(_LEAST_DROP * max(drops.values(), default=0), 0.002)
    telling = sorted((j for j in drops if drops[j] >= least), key=lambda j: -drops[j])
    clues = [Clue(columns[j].name, drops[j]) for j in telling[:_CLUES]]
    return Classifier(aucs, bool(is_plain), clues)


def _trained(
    features: Features, table: np.ndarray, people: np.ndarray, rng: np.random.Generator
) -> _Scored | None:
    """The first half of the `table` is real."""
    person, y = np.unique(people, return_inverse=True)[1], np.arange(len(table)) >= len(table) // 2
    held = rng.permutation(person.max() + 1)[person] % 3 == 0
    crowds = [len(np.unique(person[part & side])) for part in (held, ~held) for side in (y, ~y)]
    if min(crowds) < _FEWEST:
        return None
    x = features.of(table)
    used = _screened(x[~held], y[~held])
    model = HistGradientBoostingClassifier(
        learning_rate=0.3,
        max_iter=int(np.clip(len(table) // 200, 25, 50)),
        max_leaf_nodes=int(np.clip(len(table) // 200, 8, 31)),
        min_samples_leaf=int(np.clip(len(table) // 50, 3, 20)),
        categorical_features=features.are_categories[used],
        early_stopping=False,
        random_state=0,
    ).fit(x[np.ix_(~held, used)], y[~held])
    rows, (a, b) = rng.permutation(np.flatnonzero(held)), crowds[:2]
    error = ((a + b + 1) / (12 * a * b)) ** 0.5
    return _Scored(model, x[np.ix_(rows, used)], y[rows], features.owners[used], error)


def _screened(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Of many features, those whose ranks differ most in their mean, spread or correlations."""
    if x.shape[1] <= _MOST_FEATURES:
        return np.arange(x.shape[1])
    step = len(x) // (2 * _PROBED) + 1
    ranks, y = rankdata(x[::step], axis=0).astype(np.float32), y[::step]
    z = (ranks - ranks.mean(0)) / ranks.std(0).clip(1e-9)
    a, b = (np.column_stack([z[side], np.ones(side.sum(), np.float32)]) for side in (y, ~y))
    gaps = abs(a.T @ a / len(a) - b.T @ b / len(b)).max(1)[:-1]
    widest = np.argsort(-gaps)[:_MOST_FEATURES]
    # Among many that say little, a tree would not find two that differ only together.
    return np.sort(widest[gaps[widest] >= _LEAST_GAP * gaps.max()])


def _drops(scored: _Scored, rng: np.random.Generator) -> dict[int, float]:
    """How far the AUC falls when each column is shuffled among the held-out rows."""
    x = scored.x[: 2 * _PROBED]
    whole, others = scored.auc(x), rng.permutation(x)
    return {
        j: whole - scored.auc(np.where(scored.owners == j, others, x))
        for j in np.unique(scored.owners).tolist()
    }
