"""Erasers from the most faithful to the blindest. All follow one flow, for a part or the whole."""

import dataclasses
import warnings
from collections.abc import Iterator

import jax
import numpy as np
from scipy.stats import norm
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from pearlkit.hiding.attackers import looked_up
from pearlkit.hiding.coordinates import blocks_of, learn_coordinates
from pearlkit.hiding.eraser import (
    FOLDS,
    Eraser,
    expected_signs,
    fold_beliefs,
    folds_of,
    secret_of,
    seeds_of,
    signs_of,
)
from pearlkit.hiding.inputs import TableInputs
from pearlkit.hiding.kept import kept_of, predicted, small_network, target_kept
from pearlkit.hiding.predictor import Labelled, Predictor, Variables, fit_predictor
from pearlkit.hiding.problem import Options, Problem
from pearlkit.hiding.tradeoff import Point, null_error
from pearlkit.terminal import track
from pkernel import erasure

_FEWER_ROUNDS = (2, 12)
# Multiples of the flow's noise. With less, attackers with many rows find what the estimate misses.
_BLURS = (1, 1.5, 2, 3, 4.5, 7, 12, 20)
_CODEBOOKS = (512, 128, 32, 16, 8, 4, 2)
_MOST_ROWS, _FOR_MODELS = (30_000, 8000), 12_000  # To attack from and to score; and to fit.
_BEYOND = 2  # Points within the limit: the second is there in case the first fails its audit.


def trade_off(problem: Problem, options: Options) -> tuple[list[Point], list[dict[str, float]]]:
    """Points until the leak is within the limit, and the training log. No audit row is read."""
    inputs, train, classes = problem.inputs, problem.train, problem.classes
    assert isinstance(inputs, TableInputs)
    keys = jax.random.split(jax.random.key(options.seed))
    predictor = Predictor(len(classes), train.sides.shape[1])
    secret = secret_of(train.x, options.seed)
    seeds = seeds_of(train.x, secret)
    variables, log = _fit_predictors(keys[0], predictor, problem, folds_of(seeds))
    beliefs, signs = fold_beliefs(predictor, variables, train.x, seeds), signs_of(train.sides)
    blocks = blocks_of(inputs.axes, train.x)
    coordinates, noise = learn_coordinates(blocks, train.x, beliefs.target, options.features)
    points = coordinates.of(train.x, beliefs.target)
    observed = np.take_along_axis(signs.T, train.sides + 1, 0)
    flow = erasure.fit(keys[1], points, expected_signs(beliefs, signs), observed, noise=noise)
    whole = Eraser(inputs, classes, variables, signs, coordinates, secret, flow, points[:0])

    both = zip((train, problem.validation), _MOST_ROWS, strict=True)
    parts = [Labelled(*(array[:most] for array in part)) for part, most in both]
    starts = [whole.start(part.x) for part in parts]
    chances = np.exp(whole.beliefs(parts[1].x).sides)
    # A repeated row repeats its features, whatever the noise, so it can be looked up.
    repeats = _shown(
        looked_up(train._replace(x=seeds), parts[1]._replace(x=starts[1].seeds)), parts[1]
    )

    def point(eraser: Eraser) -> Point:
        features = eraser.features(starts[0]), eraser.features(starts[1])
        known, unknown = (part._replace(x=own) for part, own in zip(parts, features, strict=True))
        leak = _leak(known, observed, unknown, chances, options.seed)
        leak = max(leak, _shown(looked_up(known, unknown), unknown))
        kept = kept_of(blocks, (parts[0].x, parts[1].x), features, options.seed).share
        leak = leak if len(eraser.codebook) else max(leak, repeats)
        if problem.target is None:
            return Point(eraser, leak, 1 - kept, kept=kept)
        scores = target_kept(len(classes), (known.target, unknown.target), features)
        return Point(eraser, leak, 1 - scores["auc"], scores["accuracy"], scores["auc"], kept)

    curve: list[Point] = []
    ladder = _ladder(whole, whole.features(starts[0]), repeats > options.max_leak, options.seed)
    for eraser in track(list(ladder), "Erasing"):
        if len(curve) < len(_FEWER_ROUNDS) + 3 or not _is_enough(curve, options.max_leak):
            curve.append(point(eraser))
    silent = dataclasses.replace(whole, codebook=np.zeros((1, points.shape[1])))
    return [*curve, point(silent)], log


def stricter(points: list[Point], failed: Point) -> Point:
    """The blindest eraser after the one that failed, or else the last one, which says nothing."""
    later = points[[point is failed for point in points].index(True) + 1 : -1]
    return min(later, key=lambda point: point.leak, default=points[-1])


def _fit_predictors(
    key: jax.Array, predictor: Predictor, problem: Problem, folds: np.ndarray
) -> tuple[list[Variables], list[dict[str, float]]]:
    """One without each fold, and the first one's log. All get as many rows, to compile once."""
    size, fitted = len(folds) * (FOLDS - 1) // FOLDS, []
    for i, own in enumerate(jax.random.split(key, FOLDS)):
        others = np.flatnonzero(folds != i)
        rows = np.resize(others if len(others) else np.arange(size), size)
        some = Labelled(*(array[rows] for array in problem.train))
        fitted.append(fit_predictor(own, predictor, some, problem.validation))
    return [variables for variables, _ in fitted], fitted[0][1]


def _ladder(whole: Eraser, features: np.ndarray, rows_repeat: bool, seed: int) -> Iterator[Eraser]:
    """Fewer rounds, then more noise or, where rows repeat and noise cannot help, fewer values."""
    flow, nothing = whole.flow, 0 * whole.flow.noise
    flows = [flow.shortened(0)._replace(shift=0 * flow.shift, noise=nothing, blur=nothing)]
    flows += [flow.shortened(rounds)._replace(blur=flow.noise / 2) for rounds in _FEWER_ROUNDS]
    flows += [
        flow._replace(blur=flow.noise * blur) for blur in _BLURS[: 1 if rows_repeat else None]
    ]
    yield from (dataclasses.replace(whole, flow=each) for each in flows)
    for count in _CODEBOOKS if rows_repeat else ():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            kmeans = KMeans(min(count, len(features)), random_state=seed).fit(features)
        yield dataclasses.replace(whole, codebook=kmeans.cluster_centers_)


def _is_enough(curve: list[Point], max_leak: float) -> bool:
    return sum(point.leak <= max_leak for point in curve) >= _BEYOND


def _leak(
    known: Labelled, observed: np.ndarray, unknown: Labelled, chances: np.ndarray, seed: int
) -> float:
    """The worst comparison's AUC. This is a guide for choosing: only the audit measures.

    Attackers are scored by each row's probabilities and not by its groups, which takes out most of
    the sampling noise. What chance adds to the largest of many groups' AUCs is forgiven, or a small
    group would cost all the features. The groups themselves count where they plainly show more.
    """
    if not np.ptp(known.x, axis=0).any():
        return 0.5
    forest = RandomForestRegressor(
        24, min_samples_leaf=10, max_features="sqrt", max_samples=0.7, random_state=seed
    )
    y, leak = observed[: len(known.x)] / observed.std(0), 0.5
    luck = norm.isf(1 / (y.shape[1] + 1)) * _errors(unknown)
    x, new = map(StandardScaler().fit(known.x).transform, (known.x, unknown.x))
    neighbours = KNeighborsRegressor(min(40, len(x)), algorithm="brute")
    for model, rows in (
        (forest, _FOR_MODELS),
        (small_network(seed), _FOR_MODELS),
        (neighbours, None),
    ):
        scores = predicted(model, x[:rows], y[:rows], new)
        likely = list(map(_expected_auc, scores.T, chances[..., 2].T, chances[..., 1].T))
        leak = max(leak, float((likely - luck).max()), _shown(scores, unknown))
    return leak


def _expected_auc(scores: np.ndarray, group: np.ndarray, rest: np.ndarray) -> float:
    """Of rows that are in the group and in the rest with those probabilities."""
    places = np.unique(scores, return_inverse=True)[1]
    group, rest = (np.bincount(places, own) / own.sum() for own in (group, rest))
    return float(group @ (rest.cumsum() - rest / 2))


def _shown(scores: np.ndarray, part: Labelled) -> float:
    """The highest AUC that any comparison's scores surely reach: less three standard errors."""
    aucs = [
        _expected_auc(own, sides == 1, sides == 0) if {0, 1} <= set(sides.tolist()) else 0.5
        for own, sides in zip(scores.T, part.sides.T, strict=True)
    ]
    return max(0.5, float((aucs - 3 * _errors(part)).max()))


def _errors(part: Labelled) -> np.ndarray:
    return np.array([null_error(sides == 1, sides == 0) for sides in part.sides.T])
