"""What an encoder keeps and leaks, on rows that were used neither to train nor to choose it."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.stats import norm
from sklearn.decomposition import PCA

from pearlkit.evaluation.ranking import Estimate, target_scores
from pearlkit.hiding.attackers import attack
from pearlkit.hiding.certificate import certify, side_counts
from pearlkit.hiding.coordinates import blocks_of
from pearlkit.hiding.encoder import Encoder
from pearlkit.hiding.eraser import Eraser
from pearlkit.hiding.kept import kept_of, target_kept
from pearlkit.hiding.predictor import Labelled, log_beliefs
from pearlkit.hiding.problem import Problem
from pearlkit.hiding.result import BestAttack, Kept, Leak, Target
from pearlkit.terminal import track

_WIDEST = 600  # Wider inputs are attacked through their principal components.
_COMPONENTS = 64
_ROWS_FOR_COMPONENTS = 12_000
_IMAGES_AT_ONCE = 4096


class _Attack(NamedTuple):
    role: str
    known: Labelled
    unknown: Labelled


class Findings(NamedTuple):
    target: Target | None
    kept: Kept | None
    leaks: list[Leak]


def audit(
    encoder: Encoder | Eraser, problem: Problem, fresh: Labelled, alpha: float, seed: int
) -> Findings:
    """What the features keep and leak, beside the bare inputs, as measured on the `fresh` rows.

    The certificates, which only clusters have, fail with a probability of `alpha`.
    """
    if isinstance(encoder, Eraser):
        return _of_eraser(encoder, problem, fresh, seed)
    assert problem.target is not None
    parts = problem.train, problem.validation, fresh
    beliefs = [log_beliefs(encoder.predictor, encoder.variables, part.x) for part in parts]
    values = [encoder.clusters.values_of(encoder.evidence.of(each)) for each in beliefs]
    features = [encoder.clusters.features[each] for each in values]
    size = len(encoder.clusters.probabilities)
    leaks = [
        leak._replace(certificate=certify(*side_counts(values[-1], sides, size), alpha))
        for leak, sides in zip(_leaks(features, problem, fresh, seed), fresh.sides.T, strict=True)
    ]
    target = Target(
        problem.target.name,
        features=target_scores(fresh.target, encoder.clusters.probabilities[values[-1]]),
        inputs=target_scores(fresh.target, beliefs[-1].target),
    )
    return Findings(target, None, leaks)


def _of_eraser(eraser: Eraser, problem: Problem, fresh: Labelled, seed: int) -> Findings:
    train = problem.train
    features = [
        eraser.features(eraser.start(part.x)) for part in (train, problem.validation, fresh)
    ]
    pair, target = (features[0], features[-1]), None
    kept = kept_of(blocks_of(eraser.inputs.axes, train.x), (train.x, fresh.x), pair, seed)
    if problem.target is not None:
        beliefs = eraser.beliefs(fresh.x)
        scores = target_kept(len(eraser.classes), (train.target, fresh.target), pair)
        target = Target(problem.target.name, scores, target_scores(fresh.target, beliefs.target))
    return Findings(target, kept, _leaks(features, problem, fresh, seed))


def _leaks(features: list[np.ndarray], problem: Problem, fresh: Labelled, seed: int) -> list[Leak]:
    """From the features of the training, the validation and the fresh rows."""
    parts = problem.train, problem.validation, fresh
    train, validation, held_out = (p._replace(x=x) for p, x in zip(parts, features, strict=True))
    # The encoder was fitted to the training rows, which can thus hide what fresh rows teach.
    attacks = [
        _Attack("features", train, held_out),
        _Attack("features", validation, held_out),
        _Attack("inputs", *_flat(problem.train, fresh, seed)),
    ]
    found: list[dict[str, dict[str, Estimate]]] = [
        {"features": {}, "inputs": {}} for _ in problem.comparisons
    ]
    jobs = list(itertools.product(attacks, _families(problem)))
    for (role, known, unknown), family in track(jobs, "Auditing"):
        for i, aucs in zip(family, attack(known, unknown, family, seed), strict=True):
            for name, auc in aucs.items():
                found[i][role][name] = max(auc, found[i][role].get(name, auc))
    return [
        Leak(each.name, int((sides == 1).sum()), _best(own["features"]), _best(own["inputs"]), None)
        for each, sides, own in zip(problem.comparisons, fresh.sides.T, found, strict=True)
    ]


def for_all_at_once(leaks: list[Leak]) -> list[Leak]:
    """With the features' intervals widened, by Bonferroni, so that all of them hold together.

    Among twenty small groups, chance alone would often lift one's own interval above a limit.
    """
    factor, widened = float(norm.isf(0.025 / len(leaks)) / norm.isf(0.025)), []
    for leak in leaks:
        own = leak.features
        low, high = (own.auc + factor * (end - own.auc) for end in (own.low, own.high))
        widened.append(leak._replace(features=own._replace(low=max(low, 0), high=min(high, 1))))
    return widened


def _families(problem: Problem) -> list[list[int]]:
    families: dict[tuple[str, str], list[int]] = {}
    for i, comparison in enumerate(problem.comparisons):
        families.setdefault((comparison.attribute, comparison.stratum), []).append(i)
    return list(families.values())


def _best(aucs: dict[str, Estimate]) -> BestAttack:
    aucs = {name: each for name, each in aucs.items() if name != "none"} or aucs
    name = max(aucs, key=aucs.__getitem__)
    return BestAttack(name, *aucs[name], {attacker: each.value for attacker, each in aucs.items()})


def _flat(known: Labelled, unknown: Labelled, seed: int) -> tuple[Labelled, Labelled]:
    """The inputs as matrices that are narrow enough for the attackers."""
    x, x_test = (_thumbnails(part.x) if part.x.ndim == 4 else part.x for part in (known, unknown))
    if x.shape[1] > _WIDEST:
        pca = PCA(min(_COMPONENTS, len(x)), random_state=seed).fit(x[:_ROWS_FOR_COMPONENTS])
        x, x_test = pca.transform(x), pca.transform(x_test)
    return known._replace(x=x), unknown._replace(x=x_test)


def _thumbnails(images: np.ndarray) -> np.ndarray:
    small = []
    for start in range(0, len(images), _IMAGES_AT_ONCE):
        some = images[start : start + _IMAGES_AT_ONCE]
        step = max(1, max(some.shape[1:3]) // 16)
        small.append(some[:, ::step, ::step].reshape(len(some), -1).copy())
    return np.concatenate(small) / np.float32(255)
