"""Run `pearlkit synthesize` on linked tables with no schema, and score what comes out.

python benchmarks/linked.py households|baseball|liver SHARED   by SHARED/tools/score_linked.py
python benchmarks/linked.py retail SHARED                      rows and revenue, with --unit
python benchmarks/linked.py scale                              one and ten million child rows
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from commands import command

Result = dict[str, Any]


def linked(name: str, shared: Path, epsilon: float, out: Path) -> Result:
    folder = shared / "data/linked" / name
    about = json.loads((folder / "about.json").read_text())
    files = [folder / f"{table}.csv.gz" for table in about["tables"]]
    flags = ["--unit", about["unit"], *(["--order", about["order"]] if about["order"] else [])]
    cost = command("synthesize", *files, *flags, "--epsilon", epsilon, "--out", out)
    words = [sys.executable, *map(str, (shared / "tools/score_linked.py", folder, out / "public"))]
    found = json.loads(subprocess.run(words, check=True, capture_output=True).stdout) | cost
    if name == "liver":
        real = _liver(*map(pd.read_csv, files[:2]))
        made = _liver(*(pd.read_csv(out / f"public/{own}.csv") for own in ("patients", "labs")))
        found |= {key: [real[key], made[key]] for key in real}
    return found


def _liver(patients: pd.DataFrame, labs: pd.DataFrame) -> Result:
    labs = labs.merge(patients, on="id")
    women, men = labs[labs.test == "hdl"].groupby("male").value.mean()
    return {"hdl_gap": round(women - men, 2), "late": round((labs.days > labs.futime).mean(), 4)}


def retail(shared: Path, epsilon: float, out: Path) -> Result:
    file = shared / "data/as_published/online_retail.csv.gz"
    cost = command("synthesize", file, "--unit", "CustomerID", "--epsilon", epsilon, "--out", out)
    real = pd.read_csv(file).dropna(subset="CustomerID")
    made = pd.read_csv(out / "public/synthetic.csv", low_memory=False)

    def totals(rows: pd.DataFrame) -> np.ndarray:
        lines = rows[["Quantity", "UnitPrice"]].apply(pd.to_numeric, errors="coerce")
        return np.array([rows.CustomerID.nunique(), len(rows), lines.prod(axis=1).sum()])

    ratios = (totals(made) / totals(real)).round(3).tolist()
    return dict(zip(("customers", "rows", "revenue"), ratios, strict=True)) | cost


def scale(work: Path) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    for people in (100_000, 1_000_000):
        age, owner = (
            rng.integers(20, 90, people),
            np.repeat(np.arange(people), rng.poisson(10, people)),
        )
        pd.DataFrame({"id": np.arange(people), "age": age}).to_csv(work / "people.csv", index=False)
        rows = {
            "id": owner,
            "day": rng.integers(0, 3000, len(owner)),
            "kind": rng.choice(list("abcde"), len(owner)),
            "value": rng.normal(age[owner], 9).round(1),
        }
        pd.DataFrame(rows).to_csv(work / "rows.csv", index=False)
        flags = "--unit", "id", "--order", "day", "--epsilon", 1, "--out", work / str(people)
        yield {"rows": len(owner)} | command(
            "synthesize", work / "people.csv", work / "rows.csv", *flags
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("benchmark", choices=["households", "baseball", "liver", "retail", "scale"])
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a new folder that keeps the releases")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, name = given.keep or Path(folder), given.benchmark
        settings = [(given.shared, given.epsilon, work / str(run)) for run in range(given.runs)]
        runs = (retail(*own) if name == "retail" else linked(name, *own) for own in settings)
        for result in scale(work) if name == "scale" else runs:
            print(json.dumps(result), flush=True)
