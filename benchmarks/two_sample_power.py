"""The power of our tests at α = 0.05, on three published problems and on a few plain ones.

    python benchmarks/two_sample_power.py [--trials 1000] [--only blob-180] [--tests fused learned]

Blob and the mixture are from Liu et al. (2020), and the perturbed uniform from Biggs et al. (2023).
"""

import argparse
import functools
import json
from collections.abc import Callable

import jax
import numpy as np
from scipy import stats

import pkernel

Samples = tuple[np.ndarray, np.ndarray]
Problem = Callable[[np.random.Generator], Samples]


def blob(n: int, rng: np.random.Generator) -> Samples:
    """Q's covariances are LᵀL, for the Cholesky factor L of the paper's, as in its runs."""
    centres = np.array(list(np.ndindex(3, 3)))
    off = np.array([-20, -22, -24, -26, 0, 20, 22, 24, 26]) / 1000
    factors = np.linalg.cholesky(0.03 * np.eye(2) + off[:, None, None] * (1 - np.eye(2)))
    (p, q), noise = rng.integers(9, size=(2, n)), rng.normal(size=(2, n, 2))
    return centres[p] + 0.03**0.5 * noise[0], centres[q] + np.einsum(
        "ni,nij->nj", noise[1], factors[q]
    )


def mixture(n: int, rng: np.random.Generator) -> Samples:
    modes, (x, y) = rng.integers(2, size=(2, n, 1)), rng.normal(size=(2, n, 10))
    y[:, 1] = (0.5 - modes[1, :, 0]) * y[:, 0] + 0.75**0.5 * y[:, 1]
    return x + 0.5 * modes[0], y + 0.5 * modes[1]


def perturbed_uniform(n: int, rng: np.random.Generator) -> Samples:
    signs = np.kron(rng.choice([-1, 1], 2), [1, -1])
    points = rng.random(4 * n)
    quarter = (4 * points).astype(int)
    bump = np.exp(1 - 1 / (1 - (8 * points - 2 * quarter - 1) ** 2).clip(1e-9))
    kept = 1.3 * rng.random(4 * n) < 1 + 0.3 * signs[quarter] * bump
    return rng.random((n, 1)), points[kept][:n, None]


def normal(change: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator) -> Samples:
    x, y = rng.normal(size=(2, 200, 50))
    return x, change(y)


PROBLEMS: dict[str, Problem] = {
    **{f"blob-{n}": functools.partial(blob, n) for n in (180, 360, 540)},
    "mixture-4000": functools.partial(mixture, 4000),
    "uniform-500": functools.partial(perturbed_uniform, 500),
    "all-shifted": functools.partial(normal, lambda y: y + 0.075),
    "one-shifted": functools.partial(normal, lambda y: y + 0.4 * np.eye(50)[0]),
    "all-scaled": functools.partial(normal, lambda y: 1.035 * y),
}
TESTS: dict[str, Callable] = {
    "fused": pkernel.two_sample_test,
    "gaussian": pkernel.permutation_test,
    "learned": pkernel.learned_test,
}


def rejections(test: Callable, problem: Callable, trials: int, seed: int) -> dict[str, object]:
    """The share of p-values of at most 0.05, with its exact 95% interval."""
    rng, count = np.random.default_rng(seed), 0
    for key in jax.random.split(jax.random.key(seed), trials):
        x, y, *groups = problem(rng)
        count += int(test(key, x, y, num_permutations=199, groups=groups or None).p_value < 0.0501)
    interval = stats.binomtest(count, trials).proportion_ci()
    return {"rate": count / trials, "interval": np.round(interval, 3).tolist()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--tests", nargs="+", choices=TESTS, default=["fused", "gaussian"])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for name in options.only:
        trials = options.trials // (10 if "4000" in name else 1)  # Each takes seconds.
        for test in options.tests:
            found = rejections(TESTS[test], PROBLEMS[name], trials, options.seed)
            print(
                json.dumps({"problem": name, "test": test, "trials": trials, **found}), flush=True
            )
