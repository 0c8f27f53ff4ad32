"""Run `pearlkit hide` with its defaults, and attack its features on rows that it never saw.

    python benchmarks/hiding.py tables FOLDER     FOLDER/{adult,acs,bank}/{train,test}.csv.gz
    python benchmarks/hiding.py shapes [SOURCE]   the look-alike of 3D Shapes, or the real file
    python benchmarks/hiding.py curve FOLDER PNG  the trade-off on Adult, beside other methods

The attackers here share no code with the product's audit.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hiding_rivals import kernel_features, leace
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from pearlkit.hiding import Hider
from pearlkit.hiding.inputs import TableInputs
from pearlkit.hiding.problem import Options
from pearlkit.hiding.sources import Labels, columns_of, typed_problem
from pearlkit.hiding.tradeoff import choose, trade_off
from pearlkit.io.sources import open_images
from pearlkit.reports.figures import BLUE, GREY, ORANGE, figure
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People

# For each table: the target, its positive value, the sensitive column, and the groups to attack.
TABLES = {
    "adult": ("income", ">50K", "sex", {"sex = Female": "sex == 'Female'"}),
    "acs": ("OWN_RENT", 1, "RAC1P", {f"RAC1P = {r}": f"RAC1P == {r}" for r in (1, 2, 6)}),
    "bank": ("y", "yes", "age", {"age = 17 to 28": "age <= 28", "age = 56 to 98": "age > 55"}),
}

Pair = list[np.ndarray]  # For the training rows, and for the test rows.


def utility(x: Pair, y: Pair) -> dict[str, float]:
    model = HistGradientBoostingClassifier(random_state=0).fit(x[0], y[0])
    auc = roc_auc_score(y[1], model.predict_proba(x[1])[:, 1])
    return {"accuracy": round(model.score(x[1], y[1]), 4), "auc": round(auc, 4)}


def leak(x: Pair, group: Pair) -> float:
    """The best test AUC of three attackers, each taught by training rows or by other test rows."""
    aucs = []
    for model in (
        HistGradientBoostingClassifier(random_state=0),
        make_pipeline(StandardScaler(), KNeighborsClassifier(40, algorithm="brute")),
        make_pipeline(StandardScaler(), MLPClassifier(early_stopping=True, random_state=0)),
    ):
        aucs.append(cross_val_score(model, x[1], group[1], cv=2, scoring="roc_auc").mean())
        aucs.append(roc_auc_score(group[1], model.fit(x[0], group[0]).predict_proba(x[1])[:, 1]))
    return round(float(max(aucs)), 4)


def read(folder: Path) -> list[pd.DataFrame]:
    return [pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test")]


def one_hot(parts: list[pd.DataFrame], without: list[str]) -> Pair:
    x = pd.get_dummies(pd.concat(parts).drop(columns=without)).astype(float)
    return np.split(x.fillna(x.min() - 1).to_numpy(), [len(parts[0])])


def hide(source: str, target: str, sensitive: str, seed: int) -> tuple[Hider, int]:
    with tempfile.TemporaryDirectory() as out:
        words = ["hide", source, "--target", target, "--sensitive", sensitive, "--seed", str(seed)]
        start, command = time.perf_counter(), [sys.executable, "-m", "pearlkit", *words]
        subprocess.run([*command, "--out", out], check=True, capture_output=True)
        return Hider.load(out), round(time.perf_counter() - start)


def tables(folder: str, seeds: int) -> Iterator[dict[str, Any]]:
    for name, (target, positive, sensitive, queries) in TABLES.items():
        parts = read(Path(folder) / name)
        y = [(part[target] == positive).to_numpy() for part in parts]
        groups = {
            g: [part.eval(query).to_numpy() for part in parts] for g, query in queries.items()
        }
        x = one_hot(parts, [target, sensitive])
        leaks = {group: leak(x, members) for group, members in groups.items()}
        yield {"table": name, "features": "column dropped", **utility(x, y), "leaks": leaks}
        for seed in range(seeds):
            hider, seconds = hide(f"{folder}/{name}/train.csv.gz", target, sensitive, seed)
            x = [hider.transform(part) for part in parts]
            audited = {each["group"]: each["features"]["auc"] for each in hider.audit_["leaks"]}
            yield {"table": name, "seed": seed, "seconds": seconds, **utility(x, y)} | {
                "leaks": {group: leak(x, members) for group, members in groups.items()},
                "audited": {group: round(audited[group], 4) for group in groups},
                "certified": round(hider.audit_["certified_auc"], 4),
                "rejected": hider.audit_["rejected"],
            }


def shapes(source: str) -> Iterator[dict[str, Any]]:
    """Fresh images come from the same finite set, of which `hide` trained on one in fifteen."""
    images = open_images(source)
    rows = np.random.default_rng(1).choice(len(images), 30_000, replace=False)
    pixels = images.read(rows)
    for target, sensitive in (("shape", "object_hue"), ("scale", "orientation")):
        hider, seconds = hide(source, target, sensitive, seed=0)
        features, levels = hider.transform(pixels), images.attributes[sensitive][rows]
        ends = [levels == 0, levels == levels.max(), levels > np.median(levels)]
        yield {
            "data": images.name,
            "target": target,
            "seconds": seconds,
            "accuracy": float(np.mean(features.argmax(1) == images.attributes[target][rows])),
            "leak": max(leak(np.split(features, 2), np.split(group, 2)) for group in ends),
            "audited": max(each["features"]["auc"] for each in hider.audit_["leaks"]),
            "certified": hider.audit_["certified_auc"],
        }


def curve(folder: str, picture: str) -> Iterator[dict[str, Any]]:
    parts = read(Path(folder) / "adult")
    y = [(part.income == ">50K").to_numpy() for part in parts]
    sex = [(part.sex == "Female").to_numpy() for part in parts]
    columns = [columns_of(part) for part in parts]
    labels = Labels(("income", columns[0]["income"]), [("sex", columns[0]["sex"])], None)
    problem = typed_problem(columns[0], labels, People(), Conventions(), Options())
    assert isinstance(problem.inputs, TableInputs)
    typed = [problem.inputs.read(each, Conventions()) for each in columns]
    points, _ = trade_off(problem, Options())
    encoders = [choose(points, limit).encoder for limit in (0.52, 0.54, 0.57, 0.6, 0.65, 1)]
    dropped, coded = one_hot(parts, ["income", "sex"]), [problem.inputs.encode(t) for t in typed]
    methods = {
        "pearlkit hide, by --max-leak": [[each.transform(t) for t in typed] for each in encoders],
        "power_penalty on 2-d features, by weight": [
            kernel_features(coded, y[0], sex[0], w) for w in (3.0, 1.0, 0.3, 0.1)
        ],
        "LEACE": [leace(dropped, sex[0])],
        "column just dropped": [dropped],
    }
    styles = (("o-", BLUE), ("^-", ORANGE), ("x", "black"), ("s", GREY))
    with figure(Path(picture), 6.4, 4.2, "Adult: income kept, sex hidden") as canvas:
        axes = canvas.subplots()
        for (name, sets), (style, colour) in zip(methods.items(), styles, strict=True):
            scores = [utility(x, y) | {"leak": leak(x, sex)} for x in sets]
            leaks, aucs = ([score[key] for score in scores] for key in ("leak", "auc"))
            axes.plot(leaks, aucs, style, color=colour, label=name)
            yield {"method": name, "scores": scores}
        axes.set(xlabel="Leak: best attacker's AUC for sex, on test rows", xlim=(0.5, None))
        axes.set_ylabel("AUC for income, on test rows")
        axes.legend(loc="lower right")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=["tables", "shapes", "curve"])
    parser.add_argument("data", nargs="?", default="shapes-lookalike")
    parser.add_argument("picture", nargs="?", default="trade_off.png")
    parser.add_argument("--seeds", type=int, default=3, help="runs on each table")
    given = parser.parse_args()
    results = {
        "tables": tables(given.data, given.seeds),
        "shapes": shapes(given.data),
        "curve": curve(given.data, given.picture),
    }
    with threadpool_limits(1):  # Boosting crawls when its threads share a busy core.
        for result in results[given.benchmark]:
            print(json.dumps(result), flush=True)
