"""The tests' time, in units of one dense product of the Gram matrix and the sign vectors.

    python benchmarks/two_sample_speed.py [--peers] [--large]

They are timed in turns with that product, so that a busy machine slows all alike. --peers needs
`pip install hyppo alibi-detect torch`. --large runs each large case in a process of its own.
"""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from commands import timed

import pkernel

POINTS, DIMENSIONS, PERMUTATIONS = 2000, 50, 1000
LARGE = [  # The test, the points on each side, their dimensions, the permutations.
    ("permutation_test", 50_000, 50, 1000),
    ("two_sample_test", 1_000_000, 10, 200),
    ("two_sample_test", 1_000_000, 50, 200),
]
SCRIPT = """import jax, numpy as np, pkernel
x, y = np.random.default_rng(0).standard_normal((2, {1}, {2}), np.float32)
pkernel.{0}(jax.random.key(0), x, y, num_permutations={3}).p_value.item()"""


def seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function())
    return time.perf_counter() - start


def ours(x: np.ndarray, y: np.ndarray, repeats: int) -> dict[str, dict[str, float]]:
    key, pooled = jax.random.key(0), jnp.concatenate([x, y])
    gram = pkernel.gaussian_kernel(pooled, pooled, DIMENSIONS**0.5)
    signs = jax.random.rademacher(key, (2 * POINTS, PERMUTATIONS), jnp.float32)
    product = jax.jit(jnp.matmul)
    runs: dict[str, Callable[[], Any]] = {
        "product": lambda: product(gram, signs),
        "permutation_test": lambda: pkernel.permutation_test(key, x, y, None, PERMUTATIONS),
        "two_sample_test": lambda: pkernel.two_sample_test(key, x, y, PERMUTATIONS),
    }
    firsts = list(map(seconds, runs.values()))
    turns = [list(map(seconds, runs.values())) for _ in range(repeats)]
    medians = list(map(statistics.median, zip(*turns, strict=True)))
    return {
        name: {"seconds": own, "units": own / medians[0], "compile": first - own}
        for name, own, first in zip(runs, medians, firsts, strict=True)
    }


def peers(x: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Their seconds for 1000 permutations, on the line through two smaller runs after a warm-up."""
    from alibi_detect.cd import MMDDrift
    from hyppo.ksample import MMD

    def alibi(count: int) -> None:
        MMDDrift(x, backend="pytorch", n_permutations=count, device="cpu").predict(y)

    def hyppo(count: int) -> None:
        MMD().test(x, y, reps=count, auto=False)

    def extrapolated(test: Callable[[int], None], few: int, more: int) -> float:
        _, short, long = (seconds(lambda n=count: test(n)) for count in (1, few, more))  # type: ignore[misc]
        return short + (long - short) * (PERMUTATIONS - few) / (more - few)

    return {"alibi-detect": extrapolated(alibi, 10, 60), "hyppo": extrapolated(hyppo, 1, 6)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    x, y = np.random.default_rng(0).standard_normal((2, POINTS, DIMENSIONS), np.float32)
    found = ours(x, y, options.repeats)
    print(json.dumps({"device": jax.devices()[0].device_kind, **found}), flush=True)
    for name, taken in peers(x, y).items() if options.peers else ():
        times = taken / found["permutation_test"]["seconds"]
        print(json.dumps({"peer": name, "seconds": taken, "times ours": times}), flush=True)
    for case in LARGE * options.large:
        print(json.dumps({"case": case, **timed(sys.executable, "-c", SCRIPT.format(*case))}))
