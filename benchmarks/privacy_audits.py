"""The privacy loss that the audits show, for pearlkit as it is and with bugs planted in it.

    python benchmarks/privacy_audits.py [--draws 5000] [--runs 40] 2>/dev/null

Each bound holds with probability 1 − 1e-5. The tests run a quick version.
"""

import argparse
import contextlib
import json
from collections.abc import Callable, Sequence

import numpy as np
from audits import neighbours, planted, queries, releases
from audits.replays import LeakError, Pair


def benchmark(draws: int, runs: int) -> None:
    pairs = queries.audit_table().pairs + queries.audit_linked().pairs
    _show_exact(contextlib.nullcontext, pairs)
    for bug in (planted.tripled_scores, planted.unclipped_histories):
        with bug():
            _show_exact(bug, queries.audit_table().pairs + queries.audit_linked().pairs)
    for bug in (contextlib.nullcontext, planted.trusted_bounds):
        with bug():
            _show_exact(
                bug, [p for kind in neighbours.VECTORS for p in queries.audit_vectors(kind)]
            )
    for bug in (planted.rules_without_exceptions, planted.no_thresholds):
        with bug():
            _show(bug, leak=_leak())
    kinds = list(queries.one_of_each_kind(pairs).values())
    for bug in (contextlib.nullcontext, planted.halved_noise):
        with bug():
            ratios = [queries.sampled_mu(pair, draws) / queries.exact_mu(pair) for pair in kinds]
        _show_ratios(bug, "sampled μ / exact μ", kinds, ratios)
    for bug in (contextlib.nullcontext, planted.categories_without_noise, planted.exact_count):
        with bug():
            least = releases.audit_release(releases.whole, runs)
        _show(bug, claim=releases.BUDGET.epsilon, **least)


def _leak() -> str | None:
    try:
        queries.audit_table()
    except LeakError as error:
        return str(error)
    return None


def _show_exact(bug: Callable, pairs: Sequence[Pair]) -> None:
    moved = [pair for pair in pairs if queries.exact_mu(pair) > 0]
    _show(bug, asked=len(pairs), over_their_booking=len(queries.over_their_booking(pairs)))
    ratios = [queries.exact_mu(pair) / pair.entry.mu for pair in moved]
    _show_ratios(bug, "exact μ / booked μ", moved, ratios)


def _show_ratios(bug: Callable, what: str, pairs: Sequence[Pair], ratios: list[float]) -> None:
    is_choice = np.array([pair.entry.kind == "choice" for pair in pairs])
    for kind, among in (("counts", ~is_choice), ("choices", is_choice)):
        if among.any():
            ends = np.percentile(np.array(ratios)[among], [0, 100]).round(2).tolist()
            _show(bug, **{kind: int(among.sum()), what: ends})


def _show(bug: Callable, **figures: object) -> None:
    print(json.dumps({"bug": bug.__name__, **figures}, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=5000, help="of the noise on each exact answer")
    parser.add_argument("--runs", type=int, default=40, help="whole releases of each table")
    benchmark(**vars(parser.parse_args()))
