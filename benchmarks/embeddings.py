"""What synthetic embeddings teach a logistic regression, and what they take to make.

    python benchmarks/embeddings.py TRAIN.npz TEST.npz --out runs/embeddings [--epsilon 1]

benchmarks/encode_images.py writes such files. Each run is the whole command, at δ = 1e-5.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from commands import command
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def accuracy(train: Path, test: Path) -> float:
    seen, unseen = np.load(train), np.load(test)
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=200))
    model.fit(seen["embeddings"], seen["labels"])
    return round(model.score(unseen["embeddings"], unseen["labels"]), 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--epsilon", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    print(json.dumps({"real": accuracy(given.train, given.test)}), flush=True)
    for run in range(given.runs):
        out, budget = given.out / str(run), ("--epsilon", given.epsilon, "--delta", 1e-5)
        costs = command("synthesize", given.train, *budget, "--out", out)
        made = accuracy(out / "public/synthetic.npz", given.test)
        print(json.dumps({"synthetic": made, **costs}), flush=True)
