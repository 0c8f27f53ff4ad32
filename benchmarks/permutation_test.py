"""Time the jitted permutation test beside the bare matrix product inside it.

    python benchmarks/permutation_test.py

The two are timed in turns, so that a busy machine slows both alike.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

import pkernel


def seconds(function: Callable[[], Any]) -> float:
    start = time.perf_counter()
    jax.block_until_ready(function())
    return time.perf_counter() - start


def benchmark(points: int, dimensions: int, permutations: int, repeats: int) -> dict[str, Any]:
    data_key, sign_key, key = jax.random.split(jax.random.key(0), 3)
    x, y = jax.random.normal(data_key, (2, points, dimensions))
    pooled = jnp.concatenate([x, y])
    gram = pkernel.gaussian_kernel(pooled, pooled, dimensions**0.5)
    signs = jax.random.rademacher(sign_key, (2 * points, permutations), jnp.float32)

    product = jax.jit(jnp.matmul)
    test = jax.jit(pkernel.permutation_test, static_argnames="num_permutations")
    runs = (lambda: product(gram, signs), lambda: test(key, x, y, num_permutations=permutations))
    _, first_call = map(seconds, runs)
    timings = [[seconds(run) for run in runs] for _ in range(repeats)]
    product_seconds, test_seconds = map(statistics.median, zip(*timings, strict=True))
    return {
        "device": jax.devices()[0].device_kind,
        "product_seconds": round(product_seconds, 4),
        "test_seconds": round(test_seconds, 4),
        "ratio": round(test_seconds / product_seconds, 2),
        "compile_seconds": round(first_call - test_seconds, 2),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--points", type=int, default=2000, help="in each sample")
    parser.add_argument("--dimensions", type=int, default=50)
    parser.add_argument("--permutations", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=15)
    print(json.dumps(benchmark(**vars(parser.parse_args()))))
