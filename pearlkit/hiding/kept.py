"""How much of the inputs, and of a target, a model can still recover from features."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPRegressor

from pearlkit.evaluation.ranking import target_scores
from pearlkit.hiding.coordinates import Block
from pearlkit.hiding.result import Kept

_MOST_ROWS = 12_000

Pair = tuple[np.ndarray, np.ndarray]  # For the rows to learn from, and for those to score.


def kept_of(blocks: Sequence[Block], x: Pair, features: Pair, seed: int) -> Kept:
    """Each column's R². A category is a region among its coordinates, which needs an MLP."""
    known, unknown = (each[:_MOST_ROWS] for each in features)
    shares: dict[str, float] = {}
    for is_categorical, model in ((False, Ridge()), (True, small_network(seed))):
        if not (own := [block for block in blocks if block.is_categorical == is_categorical]):
            continue
        weights = np.hstack([block.weights for block in own])
        y, truth = (each[:_MOST_ROWS] @ weights for each in x)
        errors = np.square(predicted(model, known, y, unknown) - truth).mean(0)
        ends = np.cumsum([block.weights.shape[1] for block in own])[:-1]
        missed, total = (np.add.reduceat(each, [0, *ends]) for each in (errors, truth.var(0)))
        shares |= dict(zip((b.name for b in own), 1 - missed / (total + 1e-12), strict=True))
    columns = {block.name: float(np.clip(shares[block.name], 0, 1)) for block in blocks}
    counts = [1 if block.is_categorical else block.weights.shape[1] for block in blocks]
    return Kept(float(np.average(list(columns.values()), weights=counts)), columns)


def target_kept(classes: int, target: Pair, features: Pair) -> dict[str, float]:
    """The scores of a linear model, which suffices since the first features are log-odds."""
    probabilities = np.zeros((len(target[1]), classes))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression().fit(features[0], target[0])
    probabilities[:, model.classes_] = model.predict_proba(features[1])
    return target_scores(target[1], probabilities)


def small_network(seed: int) -> MLPRegressor:
    return MLPRegressor(
        hidden_layer_sizes=(128,), learning_rate_init=3e-3, max_iter=15, random_state=seed
    )


def predicted(model: Any, x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """(len(new), k) from a regressor that learns (n, k) outputs."""
    x, y, new = (each.astype(np.float32) for each in (x, y, new))
    # Short data get smaller batches than asked for, and training is cut short on purpose.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return model.fit(x, y if y.shape[1] > 1 else y[:, 0]).predict(new).reshape(len(new), -1)
