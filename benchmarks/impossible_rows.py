"""What `evaluate` finds impossible in releases, and in fresh real rows, of public tables.

    python benchmarks/impossible_rows.py DATA --out runs/impossible [--only releases fresh]

DATA holds tables/, in which each table has a schema, and as_published/, whose tables have none.
"releases" makes one release of each table at ε = 1, with unseeded noise. Finished ones are kept.
"fresh" judges one random part of a real table against another, of 60 to 5000 rows each.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
from commands import command

import pearlkit
from pearlkit.evaluation import judging, tables
from pearlkit.evaluation.result import Evaluation

TABLES = {name: f"tables/{name}/train.csv.gz" for name in ("adult", "magic", "acs", "bank")}
TABLES |= {"hotel": "as_published/hotel_bookings.csv.gz", "bike": "as_published/bike_hours.csv.gz"}


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def evaluated(real: pd.DataFrame, made: pd.DataFrame) -> dict[str, Any]:
    """Without the two-sample tests, which are slow and have no part in these figures."""
    seconds = {}

    def timed(function: Callable) -> Any:
        def run(*arguments: Any) -> Any:
            start, result = time.process_time(), function(*arguments)
            seconds[function.__name__] = round(time.process_time() - start, 1)
            return result

        return mock.patch.object(tables, function.__name__, run)

    no_tests = mock.patch.object(judging, "tests", return_value={})
    with no_tests, timed(tables.find_facts), timed(tables.tell_apart):
        found = pearlkit.evaluate(real, made, per_row=True)
    assert isinstance(found, Evaluation)
    assert found.facts
    return {
        "useful": found.useful,
        "faults": found.faults,
        "impossible": found.facts.impossible,
        "auc": found.classifier and found.classifier.auc,
        "worst": [fact.text for fact in found.facts.broken[:1]],
        "seconds": seconds,
    }


def releases(source: Path, out: Path) -> Iterator[dict]:
    if not (out / "public").exists():
        schema = source.with_name("domain.json")
        flags = ["--schema", schema] if schema.exists() else []
        command("synthesize", source, *flags, "--per-row", "--epsilon", 1, "--out", out)
    yield evaluated(read(source), read(out / "public/synthetic.csv"))


def fresh(source: Path, _: Path) -> Iterator[dict]:
    table = read(source)
    for size in (60, 400, 5000):
        rows = table.sample(2 * size, random_state=size)
        yield {"rows": size, **evaluated(rows[:size], rows[size:])}


CASES = {"releases": releases, "fresh": fresh}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    for case in options.only:
        for name, path in TABLES.items():
            for result in CASES[case](options.data / path, options.out / name):
                print(json.dumps({"case": case, "table": name, **result}), flush=True)
