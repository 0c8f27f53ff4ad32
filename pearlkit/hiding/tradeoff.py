"""Encoders from the most useful to the blindest, and the choice of one."""

import dataclasses
import math
from typing import NamedTuple

import jax
import numpy as np
from scipy.stats import chi2

from pearlkit.evaluation.ranking import target_scores
from pearlkit.hiding.certificate import best_auc, ranking_auc, side_counts
from pearlkit.hiding.clusters import Evidence, clusters_of, first_weights, fit_weights
from pearlkit.hiding.encoder import Clusters, Encoder
from pearlkit.hiding.eraser import Eraser
from pearlkit.hiding.predictor import Labelled, Predictor, fit_predictor, log_beliefs
from pearlkit.hiding.problem import Options, Problem
from pearlkit.terminal import track

_STRICTNESS = (0.0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.5, 3.0, 8.0, 30.0)
_HIGH_STRICTNESS = (8.0, 15.0, 30.0)
_SURE_ROWS = 500  # A group of this many rows gets half the weight of a large one.
# Fewer clusters are easier to balance, so they bridge the way to the encoder that says nothing.
_COARSE_STRICTNESS = 30.0
_MOST_SCORES = 400_000  # Rows times clusters, in fitting the clusters.
_FEWEST_IN_A_CLUSTER = 20
_DIGITS = 3
_GAP = 0.01
_AS_USEFUL = 0.002  # Encoders whose losses are this near count as equally useful.


class Point(NamedTuple):
    encoder: Encoder | Eraser
    leak: float  # The expected AUC of the best attacker on the worst-hidden group.
    loss: float  # What the choice minimises. It and the rest are measured on validation rows.
    accuracy: float | None = None  # These two are of the target.
    auc: float | None = None
    kept: float | None = None  # Of the inputs.


def trade_off(problem: Problem, options: Options) -> tuple[list[Point], list[dict[str, float]]]:
    """A point for each strictness and for the encoder that says nothing, and the training log.

    No audit row is read.
    """
    classes, train, validation = problem.classes, problem.train, problem.validation
    predictor = Predictor(len(classes), train.sides.shape[1])
    variables, log = fit_predictor(jax.random.key(options.seed), predictor, train, validation)
    evidence = Evidence.learn(log_beliefs(predictor, variables, train.x))
    none = Clusters(np.zeros(0), np.zeros(0))
    unfitted = Encoder(problem.inputs, classes, variables, evidence, none)
    known, held_out = (_as_evidence(unfitted, part) for part in (train, validation))
    return _points(unfitted, known, held_out, options, _STRICTNESS, _SURE_ROWS), log


def choose(points: list[Point], max_leak: float) -> Point:
    """The most useful encoder within `max_leak` or, of several as useful, the blindest."""
    allowed = [point for point in points if point.leak <= max_leak]
    least = min(point.loss for point in allowed)
    return min((p for p in allowed if p.loss <= least + _AS_USEFUL), key=lambda p: p.leak)


def stricter(failed: Encoder, problem: Problem, options: Options) -> list[Point]:
    """A new trade-off for the predictor of an encoder that has failed its audit.

    That audit's rows are spent, and the predictor has never seen them, so the clusters are now
    balanced on them too. Only high strictnesses are tried, and small groups count for more. What a
    small group leaks by chance grows with the number of clusters, so there are half as many.
    """
    train, spent, validation = (
        _as_evidence(failed, part) for part in (problem.train, problem.audit, problem.validation)
    )
    order = np.random.default_rng(options.seed).permutation(len(train.x) + len(spent.x))
    known = Labelled(*(np.concatenate(pair)[order] for pair in zip(train, spent, strict=True)))
    half = _most_clusters(options, len(failed.classes)) // 2
    fewer = dataclasses.replace(options, cells=max(half, 2))
    return _points(failed, known, validation, fewer, _HIGH_STRICTNESS, _SURE_ROWS // 5)


def _most_clusters(options: Options, classes: int) -> int:
    return options.cells or max(8, 2 * classes)


def _as_evidence(encoder: Encoder, part: Labelled) -> Labelled:
    beliefs = log_beliefs(encoder.predictor, encoder.variables, part.x)
    return part._replace(x=encoder.evidence.of(beliefs))


def _points(
    encoder: Encoder,
    train: Labelled,
    validation: Labelled,
    options: Options,
    strictnesses: tuple[float, ...],
    sure_rows: int,
) -> list[Point]:
    """`encoder` with other clusters: for each strictness, for fewer, and for a single one."""
    classes, comparisons = len(encoder.classes), train.sides.shape[1]
    count = _most_clusters(options, classes)
    some = Labelled(*(array[: _MOST_SCORES // count] for array in train))
    plans = [(count, strictness) for strictness in strictnesses]
    plans += [(fewer, _COARSE_STRICTNESS) for fewer in sorted({count // 2, 2} - {1, count})]
    starts = {
        size: first_weights(some.x[:, :classes], comparisons, size, options.seed)
        for size in dict(plans)
    }
    fitted = [
        (np.asarray(fit_weights(starts[size], some.x, some.sides, own, sure_rows)), own > 0)
        for size, own in track(plans, "Hiding")
    ]
    points = []
    for weights, balanced in [*fitted, (starts[count][:, :1], True)]:
        clusters = _populated(weights, train, classes)
        probabilities = clusters.probabilities[clusters.values_of(validation.x)]
        log_loss = -np.log(
            probabilities[np.arange(len(probabilities)), validation.target] + 1e-3
        ).mean()
        scores = target_scores(validation.target, probabilities)
        leak = _expected_leak(clusters, train, validation, balanced)
        own = dataclasses.replace(encoder, clusters=clusters)
        points.append(Point(own, leak, float(log_loss), scores["accuracy"], scores["auc"]))
    return points


def _populated(weights: np.ndarray, train: Labelled, classes: int) -> Clusters:
    """The clusters, without those that hold a mere handful of rows."""
    sizes = np.bincount(clusters_of(weights, train.x), minlength=weights.shape[1])
    weights = weights[:, sizes >= min(_FEWEST_IN_A_CLUSTER, sizes.max())]
    counts = np.zeros((weights.shape[1], classes))
    np.add.at(counts, (clusters_of(weights, train.x), train.target), 1)
    return Clusters(weights, np.round(counts / counts.sum(1, keepdims=True), _DIGITS))


def _expected_leak(
    clusters: Clusters, train: Labelled, validation: Labelled, balanced: bool
) -> float:
    """The worst comparison's best AUC, judged mostly on the training rows, which are many.

    This is a guide for choosing. Only the audit measures. To what the training rows show, fresh
    ones add an independent error of about `_GAP`. But chance alone gives a small group a best AUC
    of about ½ + error · √χ², and that is forgiven, or no encoder would pass: its typical value if
    the clusters were `balanced` on these rows, and else a high one. The validation rows count only
    where they show a leak far beyond their own noise.
    """
    values = [clusters.values_of(part.x) for part in (train, validation)]
    size, freedom, leak = len(clusters.probabilities), len(np.unique(values[0])) - 1, 0.5
    if not freedom:
        return leak
    chance = math.sqrt(freedom if balanced else chi2.isf(0.01 / train.sides.shape[1], freedom))
    for sides in zip(train.sides.T, validation.sides.T, strict=True):
        seen, fresh = (side_counts(*pair, size) for pair in zip(values, sides, strict=True))
        forgiven = max((chance * null_error(*seen)) ** 2 - _GAP**2, 0)
        fitted = 0.5 + math.sqrt(max((best_auc(*seen) - 0.5) ** 2 - forgiven, 0) + _GAP**2)
        tested = ranking_auc(seen[0] / np.maximum(seen[0] + seen[1], 1), *fresh)
        leak = max(leak, fitted, 0.5 + abs(tested - 0.5) - 3 * null_error(*fresh))
    return leak


def null_error(group: np.ndarray, rest: np.ndarray) -> float:
    """The standard error of an AUC where there is no leak."""
    return math.sqrt((1 / max(group.sum(), 1) + 1 / max(rest.sum(), 1)) / 12)
