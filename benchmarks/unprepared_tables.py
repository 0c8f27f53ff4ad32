"""What `pearlkit synthesize` makes of public files as they were published, with no schema.

    python benchmarks/unprepared_tables.py DATA --out runs/unprepared [--only diabetes birdstrikes]

DATA holds tables/adult, as benchmarks/tables.py takes it, and as_published/ with the UCI files
adult.data, adult.test, bank-additional-full.csv, german.data and diabetic_data.csv.gz, and the
FAA's birdstrikes.csv. Every run is the whole command at ε = 1, with unseeded noise.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from commands import timed
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from pearlkit.experiments import table_study
from pearlkit.experiments.scores.marginals import mean_tvd
from pearlkit.table import Categorical, Schema, read_schema

Result = dict[str, object]


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def release(source: Path, out: Path, *flags: object) -> tuple[pd.DataFrame, dict, Result]:
    """The synthetic table, its statement and what the command took."""
    words = ["synthesize", source, "--epsilon", 1, "--out", out, *flags]
    costs: Result = {**timed(sys.executable, "-m", "pearlkit", *words)}
    privacy = json.loads((out / "public/privacy.json").read_text())
    return read(out / "public/synthetic.csv"), privacy, costs


def words_in(folder: Path) -> set[bytes]:
    return {word for path in folder.iterdir() for word in re.findall(rb"[\w.]+", path.read_bytes())}


def adult(data: Path, out: Path) -> Iterator[Result]:
    """A value that is not in the public schema is scored as one more category."""
    folder = data / "tables/adult"
    schema = read_schema(folder / "domain.json")
    lenient = Schema(
        tuple(
            Categorical(c.name, (*c.categories, "!"), other="!")
            if isinstance(c, Categorical)
            else c
            for c in schema.columns
        )
    )
    real = table_study.read_file(lenient, folder / "train.csv.gz")
    for run in range(3):
        made, _, costs = release(folder / "train.csv.gz", out / str(run), "--delta", 1e-5)
        parsed = table_study.read_file(lenient, out / f"{run}/public/synthetic.csv")
        yield {"tvd2": mean_tvd(real, parsed, 2), "read": len(parsed) / len(made), **costs}


def published(data: Path, out: Path) -> Iterator[Result]:
    bare = ["--no-header"]
    files = {"adult.data": bare, "adult.test": bare, "bank-additional-full.csv": []}
    for name, flags in (files | {"german.data": bare}).items():
        made, privacy, costs = release(data / "as_published" / name, out / name, *flags)
        kinds = pd.Series(privacy["learned"]).value_counts().to_dict()
        yield {"file": name, "shape": made.shape, **kinds, **costs}


def diabetes(data: Path, out: Path) -> Iterator[Result]:
    """A fifth of the patients are set aside to score the classifiers of a second release."""
    source, unit = data / "as_published/diabetic_data.csv.gz", "patient_nbr"
    real, rules = read(source), out / "rules.json"
    never = {"discharge_disposition_id": ["11"], "readmitted": {"not": ["NO"]}}
    rules.write_text(json.dumps({"rules": [{"never": never}]}))
    flags = ("--unit", unit, "--schema", rules)
    made, privacy, costs = release(source, out / "whole", *flags)
    identifiers = {each.encode() for each in (*real[unit], *real.encounter_id)}
    # Short numbers also occur by chance, such as among the stored arrays' offsets.
    long = {each for each in identifiers if len(each) > 6}
    dead = made[made.discharge_disposition_id == "11"]
    yield {
        "real identifiers in the table": int(
            made.isin({*real[unit], *real.encounter_id})[[unit, "encounter_id"]].sum().sum()
        ),
        "real identifiers of 7 digits or more in public/": len(
            long & words_in(out / "whole/public")
        ),
        **{
            f"worst error in a share of {cell}": ((made == cell).mean() - (real == cell).mean())
            .abs()
            .max()
            for cell in ("?", "None")
        },
        "invented diag_1": sorted({*made.diag_1} - {*real.diag_1}),
        "suppressed share of diag_1": privacy["suppressed_share"].get("diag_1", 0),
        "deaths": len(dead),
        "deaths readmitted": int((dead.readmitted != "NO").sum()),
        "rows": len(made) / len(real),
        **costs,
    }
    held = real[unit].isin(real[unit].drop_duplicates().sample(frac=0.2, random_state=0))
    real[~held].to_csv(out / "train.csv", index=False)
    tables = {"real": real[~held]}
    for name, more in (("synthetic", ()), ("with --target", ("--target", "readmitted"))):
        tables[name] = release(out / "train.csv", out / name, *flags, *more)[0]
    yield {f"AUC, {name}": _readmission_auc(each, real[held]) for name, each in tables.items()}


def _readmission_auc(train: pd.DataFrame, test: pd.DataFrame) -> float:
    both = pd.concat([train, test]).drop(columns=["encounter_id", "patient_nbr", "readmitted"])
    for name, cells in both.items():
        if re.match("num|time", str(name)):
            both[name] = pd.to_numeric(cells, errors="coerce")
        else:
            common = cells[: len(train)].value_counts().index[:200]
            both[name] = cells.where(cells.isin(common)).astype("category")
    model = HistGradientBoostingClassifier(random_state=0)
    model.fit(both[: len(train)], train.readmitted != "NO")
    return roc_auc_score(test.readmitted != "NO", model.predict_proba(both[len(train) :])[:, 1])


def birdstrikes(data: Path, out: Path) -> Iterator[Result]:
    def figures(table: pd.DataFrame) -> Result:
        costs = pd.to_numeric(table["Cost Total $"], errors="coerce")
        dates = pd.to_datetime(table["Flight Date"], format="%Y-%m-%d", errors="coerce")
        return {
            "valid dates": dates.notna().mean(),
            "zero costs": (costs == 0).mean(),
            "median other cost": costs[costs != 0].median(),
            "blank speeds": (table["Speed IAS in knots"] == "").mean(),
        }

    source = data / "as_published/birdstrikes.csv"
    yield {"run": "real", **figures(read(source))}
    for run in range(5):
        yield {"run": run, **figures(release(source, out / str(run))[0])}


def outlier(data: Path, out: Path) -> Iterator[Result]:
    """One more row, with a name, a category and a number of its own."""
    real = read(data / "as_published/birdstrikes.csv")
    odd = {"Airport Name": "Zebulon", "Wildlife Size": "Quetzal", "Cost Repair": "987654321"}
    row = real[:1].assign(**odd)
    for place, parts in (("first", [row, real]), ("last", [real, row])):
        pd.concat(parts).to_csv(out / f"{place}.csv", index=False)
        release(out / f"{place}.csv", out / place)
        public = b"".join(path.read_bytes() for path in (out / place / "public").iterdir())
        traces = [*(each.encode() for each in odd.values()), np.float64(987654321).tobytes()]
        yield {"place": place, "traces": sum(trace in public for trace in traces)}


CASES = {case.__name__: case for case in (adult, published, diabetes, birdstrikes, outlier)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    for name in options.only:
        (options.out / name).mkdir(parents=True)
        for result in CASES[name](options.data, options.out / name):
            print(json.dumps({"case": name, **result}), flush=True)
