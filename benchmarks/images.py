"""What `pearlkit synthesize` makes of labelled images: accuracy, FID, time and memory.

    python benchmarks/images.py FOLDER --epsilon 1 --runs 3 --out runs/images

FOLDER has a train and a test split, as MNIST's IDX files do. Each run is the whole command, with
its unseeded noise. Classifiers learn from as many images as it has, and are scored on the real
test split. Grey images get an FID too. Finished runs in --out are not made again.
"""

import argparse
import functools
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
from commands import timed
from image_classifiers import accuracy

from pearlkit.experiments.reconstruction import read_all
from pearlkit.experiments.scores.fidelity import Features, fidelity, lenet_features
from pearlkit.io.sources import open_images


def load(source: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    return read_all(open_images(source, split))


@functools.cache
def lenet(source: str) -> Features:
    return lenet_features(*load(source, "train"))


def synthesize(source: str, epsilon: float, out: Path, rows: int = 60_000) -> dict[str, float]:
    words = ["synthesize", source, "--epsilon", epsilon, "--delta", 1e-5, "--rows", rows]
    return timed(sys.executable, "-m", "pearlkit", *words, "--out", out)


def accuracies(source: str, path: Path, scorer: str | None) -> dict[str, float]:
    if scorer:
        return json.loads(subprocess.check_output([*shlex.split(scorer), source, str(path)]))
    made, test = np.load(path), load(source, "test")
    return {name: accuracy(name, made["images"], made["labels"], *test) for name in ("mlp", "cnn")}


def benchmark(
    source: str, epsilon: float, runs: int, rows: int, out: Path, scorer: str | None
) -> dict:
    folders = [out / f"{Path(source).name}-{epsilon:g}-{run}" for run in range(runs)]
    for folder in folders:
        if not (folder / "scores.json").exists():
            scores = synthesize(source, epsilon, folder, rows)
            scores |= accuracies(source, folder / "public/synthetic.npz", scorer)
            (folder / "scores.json").write_text(json.dumps(scores))
    results = [json.loads((folder / "scores.json").read_text()) for folder in folders]
    for result, folder in zip(results, folders, strict=True):
        made = np.load(folder / "public/synthetic.npz")["images"]
        result["black"] = np.mean(made == 0)
        if made.shape[-1] == 1:
            result |= fidelity(lenet(source), load(source, "test")[0], made)
    values = {name: [round(result[name], 4) for result in results] for name in results[0]}
    return {name: {"mean": round(np.mean(each), 4), "runs": each} for name, each in values.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", metavar="FOLDER")
    parser.add_argument("--epsilon", type=float, nargs="+", default=[1.0])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, default=60_000, help="as many as the real ones")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--scorer", help="a command: given FOLDER and the .npz, it prints JSON")
    options = vars(parser.parse_args())
    for epsilon in options.pop("epsilon"):
        print(json.dumps({"epsilon": epsilon, **benchmark(epsilon=epsilon, **options)}), flush=True)
