"""Fit the whole trade-off, choose a point on it, and audit that point."""

from pearlkit.hiding.audit import audit
from pearlkit.hiding.encoder import Encoder
from pearlkit.hiding.problem import Options, Problem
from pearlkit.hiding.tradeoff import choose, trade_off
from pearlkit.store.formats import Document

_ENOUGH = 0.5  # Of the target's AUC above chance.
_PREDICTABLE = 0.55


def fit(problem: Problem, options: Options) -> tuple[Encoder, Document]:
    """The encoder, and the report that `audit.json` holds."""
    points, log = trade_off(
        problem.inputs, problem.target.groups, problem.train, problem.validation, options
    )
    chosen = choose(points, options.max_leak)
    found = audit(chosen.encoder, problem, options.seed)
    curve = [
        {"leak": p.leak, "accuracy": p.accuracy, "auc": p.auc, "chosen": p is chosen}
        for p in points
    ]
    settings = {"fairness": options.fairness, "max_leak": options.max_leak}
    history = {"curve": curve, "training": log}
    return chosen.encoder, settings | _verdicts(found, options) | found | history


def _verdicts(found: Document, options: Options) -> Document:
    before, after = (found["target"][role]["auc"] for role in ("inputs", "features"))
    # The interval is widened to three standard errors, as there may be many groups to look at.
    floors = [
        leak["features"]["auc"] - 1.5 * (leak["features"]["auc"] - leak["features"]["low"])
        for leak in found["leaks"]
    ]
    return {
        "target_predictable": before >= _PREDICTABLE,
        "target_kept": before >= _PREDICTABLE and after - 0.5 >= _ENOUGH * (before - 0.5),
        "leak_found": max(floors) > options.max_leak,
        "certified_auc": max(leak["certificate"]["auc"] for leak in found["leaks"]),
    }
