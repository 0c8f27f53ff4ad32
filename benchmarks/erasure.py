"""Run `pearlkit hide` with no target, and attack its features on rows that it never saw.

python benchmarks/erasure.py adult|acs SHARED   scored by SHARED/tools/score_erasure.py
python benchmarks/erasure.py shapes             embeddings of the look-alike of 3D Shapes
python benchmarks/erasure.py curve SHARED PNG   by --max-leak; needs `concept-erasure`
python benchmarks/erasure.py million            the memory that `transform` takes
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from commands import command
from hiding import leak, one_hot, read
from hiding_rivals import leace
from shapes_embeddings import embedded
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pearlkit.hiding import Hider
from pearlkit.reports.figures import BLUE, GREY, figure

TABLES = {"adult": ("income", "sex"), "acs": ("OWN_RENT", "RAC1P")}  # Left out, and hidden.
Result = dict[str, Any]


def scored(shared: Path, name: str, features: Sequence[np.ndarray], work: Path) -> Result:
    files = [work / "train.csv", work / "test.csv"]
    for file, own in zip(files, features, strict=True):
        pd.DataFrame(own).to_csv(file, index=False)
    words = [sys.executable, str(shared / "tools/score_erasure.py"), name, *map(str, files)]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def erased(shared: Path, name: str, work: Path, *flags: object) -> Result:
    (target, sensitive), parts = TABLES[name], read(shared / "data/tables" / name)
    parts[0].drop(columns=target).to_csv(work / "in.csv", index=False)
    out = Path(tempfile.mkdtemp(dir=work))
    cost = command("hide", work / "in.csv", "--sensitive", sensitive, "--out", out, *flags)
    hider = Hider.load(out)
    features = [hider.transform(part.drop(columns=[target, sensitive])) for part in parts]
    audited = {each["group"]: round(each["features"]["auc"], 3) for each in hider.audit_["leaks"]}
    facts = {"audited": audited, "variance_kept": round(hider.audit_["kept"]["share"], 3)}
    return scored(shared, name, features, work) | cost | facts


def shapes(seeds: int, work: Path) -> Iterator[Result]:
    """An MLP recovers each other factor. The leak is the mean over colours of the best attacker."""
    arrays, rows = embedded(80_000), 60_000
    np.savez(work / "in.npz", **{name: array[:rows] for name, array in arrays.items()})
    x, colours = arrays.pop("embeddings")[rows // 2 :], arrays.pop("object_hue")[rows // 2 :]

    def scores(features: np.ndarray) -> Result:
        parts = np.split(features, [rows // 2])
        leaks = [leak(parts, np.split(colours == each, [rows // 2])) for each in (0, 3, 6, 9)]
        found: Result = {"leaks": leaks}
        for name, values in arrays.items():
            model = make_pipeline(StandardScaler(), MLPClassifier(early_stopping=True))
            model.set_params(mlpclassifier__random_state=0).fit(parts[0], values[rows // 2 : rows])
            found[name] = round(model.score(parts[1], values[rows:]), 3)
        return found

    yield {"features": "embeddings"} | scores(x)
    for seed in range(seeds):
        flags = "--sensitive", "object_hue", "--seed", seed, "--out", work / str(seed)
        cost = command("hide", work / "in.npz", *flags)
        yield {"seed": seed} | cost | scores(Hider.load(work / str(seed)).transform(x))


def curve(shared: Path, picture: Path, work: Path) -> Iterator[Result]:
    parts = read(shared / "data/tables/adult")
    dropped = one_hot(parts, list(TABLES["adult"]))
    linear = leace(dropped, (parts[0].sex == "Female").to_numpy())
    limits = (0.52, 0.55, 0.65, 0.85)
    methods = {
        "pearlkit hide, by --max-leak": [
            erased(shared, "adult", work, "--max-leak", each) for each in limits
        ],
        "LEACE": [scored(shared, "adult", linear, work)],
        "column just dropped": [scored(shared, "adult", dropped, work)],
    }
    styles = (("o-", BLUE), ("x", "black"), ("s", GREY))
    with figure(picture, 6.4, 4.2, "Adult: sex erased, with no target") as canvas:
        axes = canvas.subplots()
        for (name, scores), (style, colour) in zip(methods.items(), styles, strict=True):
            leaks, kept = ([score[key] for score in scores] for key in ("leak_auc", "kept"))
            axes.plot(leaks, kept, style, color=colour, label=name)
            yield {"method": name, "leaks": leaks, "kept": kept}
        axes.set(xlabel="Leak: best attacker's AUC for sex, on test rows", xlim=(0.5, 1))
        axes.set_ylabel("Kept: mean of 2 · AUC − 1 on seven unnamed tasks")
        axes.legend(loc="lower right")


def million(work: Path) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    mixture = rng.standard_normal((768, 768), np.float32) / np.arange(1, 769)[:, None] ** 0.5

    def draw(rows: int) -> np.ndarray:
        return (rng.standard_normal((rows, 768), np.float32) @ mixture).astype(np.float32)

    x = draw(20_000)
    np.savez(work / "in.npz", embeddings=x, group=x[:, 0] > 0)
    yield command("hide", work / "in.npz", "--sensitive", "group", "--out", work / "encoder")
    for rows in (100_000, 1_000_000):
        with (work / "many.npy").open("wb") as file:
            header = {"descr": "<f4", "fortran_order": False, "shape": (rows, 768)}
            np.lib.format.write_array_header_1_0(file, header)
            file.writelines(draw(10_000).tobytes() for _ in range(rows // 10_000))
        out = work / f"{rows}.parquet"
        yield {"rows": rows} | command(
            "transform", work / "encoder", work / "many.npy", "--out", out
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=[*TABLES, "shapes", "curve", "million"])
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("picture", nargs="?", type=Path, default=Path("erasure.png"))
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, name = Path(folder), given.benchmark
        results = {
            "shapes": shapes(given.seeds, work),
            "curve": curve(given.shared, given.picture, work),
            "million": million(work),
        }
        runs = (erased(given.shared, name, work, "--seed", seed) for seed in range(given.seeds))
        for result in results.get(name, runs):
            print(json.dumps(result), flush=True)
