"""Fit the whole trade-off, choose a point on it, and audit that point."""

from pearlkit.errors import UserError
from pearlkit.hiding import erasing
from pearlkit.hiding.audit import audit, for_all_at_once
from pearlkit.hiding.encoder import Encoder
from pearlkit.hiding.eraser import Eraser
from pearlkit.hiding.problem import Options, Problem
from pearlkit.hiding.result import Audit, CurvePoint, Leak, PlainLeak
from pearlkit.hiding.tradeoff import choose, stricter, trade_off
from pearlkit.terminal import note

_ENOUGH = 0.5  # Of the target's AUC above chance.
_PREDICTABLE = 0.55
# Either audit's certificate may be the one that is handed out, so the two share the 5%.
_FIRST_ALPHA, _SECOND_ALPHA = 0.04, 0.01


def fit(problem: Problem, options: Options) -> tuple[Encoder | Eraser, Audit]:
    """The encoder, and its audit. It fails if that finds a leak."""
    is_general = problem.target is None or options.features is not None
    points, log = (erasing.trade_off if is_general else trade_off)(problem, options)
    chosen = choose(points, options.max_leak)
    fresh = problem.audit
    target, kept, leaks = audit(chosen.encoder, problem, fresh, _FIRST_ALPHA, options.seed)
    # With no certificate, nothing needs each group's own interval, and a retry costs much.
    leaks = for_all_at_once(leaks) if is_general else leaks
    if first := _plain_leak(leaks, options.max_leak):
        note(f"{_in_words(first, options)} Trying a stricter encoder, on rows that were reserved.")
        if isinstance(chosen.encoder, Encoder):
            chosen = choose(stricter(chosen.encoder, problem, options), options.max_leak)
            points = [*points, chosen]
        else:
            chosen = erasing.stricter(points, chosen)
        fresh = problem.reserve
        target, kept, leaks = audit(chosen.encoder, problem, fresh, _SECOND_ALPHA, options.seed)
        leaks = for_all_at_once(leaks)
        if second := _plain_leak(leaks, options.max_leak):
            raise UserError(
                f"{_in_words(second, options)} That was a stricter encoder, after the first had "
                "failed too, so none was kept. Add rows, or allow a higher --max-leak."
            )
    predictable = enough = None
    if target is not None:
        before, after = target.inputs["auc"], target.features["auc"]
        predictable = before >= _PREDICTABLE
        enough = predictable and after - 0.5 >= _ENOUGH * (before - 0.5)
    bounds = [leak.certificate.auc for leak in leaks if leak.certificate is not None]
    return chosen.encoder, Audit(
        fairness=options.fairness,
        max_leak=options.max_leak,
        target_predictable=predictable,
        target_kept=enough,
        leak_found=_plain_leak(leaks, options.max_leak) is not None,
        certified_auc=max(bounds, default=None),
        rows=len(fresh.x),
        target=target,
        kept=kept,
        leaks=leaks,
        limits=problem.limits,
        rejected=first,
        curve=[CurvePoint(p.leak, p.accuracy, p.auc, p is chosen, p.kept) for p in points],
        training=log,
    )


def _plain_leak(leaks: list[Leak], max_leak: float) -> PlainLeak | None:
    """The worst group, if its whole interval lies above the limit."""
    worst = max(leaks, key=lambda leak: leak.features.low)
    best = worst.features
    return PlainLeak(worst.group, best.auc, best.low, best.high) if best.low > max_leak else None


def _in_words(leak: PlainLeak, options: Options) -> str:
    return (
        f"An attacker finds {leak.group} with an AUC of {leak.auc:.3f} ({leak.low:.3f} to "
        f"{leak.high:.3f}), which is above --max-leak {options.max_leak:g}."
    )
