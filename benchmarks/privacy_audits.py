"""The least privacy loss that attacks show, for pearlkit as it is and with bugs planted in it.

    python benchmarks/privacy_audits.py [--effort 10] [--runs 60] 2>/dev/null

Each bound holds with probability 1 − 1e-5. The tests run a quick version.
"""

import argparse
import contextlib
import json

import numpy as np
from audits import planted, queries, releases


def benchmark(effort: float, runs: int) -> None:
    for bug in (contextlib.nullcontext, planted.halved_noise):
        with bug():
            found = list(queries.audit_queries(effort))
        for kind in sorted({each.kind for each in found}):
            ratios = np.array([each.least / each.booked for each in found if each.kind == kind])
            shown = {"queries": len(ratios), "over their claim": int((ratios > 1).sum())}
            shown |= {"least μ / booked μ": np.percentile(ratios, [0, 50, 100]).round(2).tolist()}
            print(json.dumps({"bug": bug.__name__, "kind": kind, **shown}, ensure_ascii=False))
    for bug in (contextlib.nullcontext, planted.categories_without_noise, planted.exact_count):
        with bug():
            least = releases.audit_release(releases.whole, runs)
        print(json.dumps({"bug": bug.__name__, "claim": releases.BUDGET.epsilon, **least}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--effort", type=float, default=10, help="scales each query's draws")
    parser.add_argument("--runs", type=int, default=60, help="whole releases of each table")
    benchmark(**vars(parser.parse_args()))
