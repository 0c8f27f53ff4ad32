"""Test trained kernels on 1000 images a group, which shows a leak too faint for 64.

    python benchmarks/large_tests.py RUN [RUN …]

Each RUN is a finished folder of configs/shapes.py, or one seed's folder of the study. The tests
draw from a few thousand images, so they overlap, and a figure carries that pool's own luck.
"""

import argparse
import dataclasses
import json
from pathlib import Path

import jax
import numpy as np

import pkernel
from pearlkit.experiments.kernel_settings import ROLES, Settings, load
from pearlkit.experiments.kernel_training import embed, train_kernel
from pearlkit.settings import from_config
from pearlkit.store.formats import read_json


def power(x: np.ndarray, y: np.ndarray, size: int, trials: int) -> float:
    rng, rejections = np.random.default_rng(0), 0
    for key in jax.random.split(jax.random.key(0), trials):
        first, second = (rng.choice(rows, size, replace=False) for rows in (x, y))
        rejections += int(pkernel.permutation_test(key, first, second, 1.0, 99).p_value <= 0.0501)
    return rejections / trials


def benchmark(folder: Path, split_seed: int, size: int, trials: int) -> dict[str, str | float]:
    config = read_json(folder / "config.json", "config")
    for name in ("experiment", "fingerprints"):
        config.pop(name, None)
    settings = from_config(Settings, config)
    data = load(dataclasses.replace(settings, seed=split_seed, others=(), test_images=5000))
    state, _ = train_kernel(settings, data, folder)  # Reads the last checkpoint.
    return {"run": str(folder), "data": data.name} | {
        role: power(embed(settings, state, x), embed(settings, state, y), size, trials)
        for role, (x, y) in zip(ROLES, data.splits["test"], strict=True)
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--split-seed", type=int, default=0, help="the seed of the runs' split")
    parser.add_argument("--size", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=1000)
    given = parser.parse_args()
    for run in given.runs:
        print(json.dumps(benchmark(run, given.split_seed, given.size, given.trials)), flush=True)
