"""How often the intervals from replicate tables hold a real table's statistics.

    python benchmarks/replicates.py REAL.csv RELEASE

The statistics are each column's mean, and its mean within each common value of every column that
it was measured together with. A category counts as whether it is its column's commonest.
"""

import argparse
import itertools
import time
from pathlib import Path

import pandas as pd

import pearlkit


def statistics(table: pd.DataFrame, real: pd.DataFrame, pairs: set[tuple[str, str]]) -> pd.Series:
    found = {}
    for name, cells in real.items():
        is_number = pd.api.types.is_numeric_dtype(cells)
        values = table[name] if is_number else table[name] == cells.mode()[0]
        found["column", name, "", ""] = values.mean()
        for other in (b for a, b in pairs if a == name and real[b].nunique() <= 20):
            shares = real[other].value_counts(normalize=True)
            for value in shares.index[shares > 0.05]:
                found["pair", name, other, str(value)] = values[table[other] == value].mean()
    return pd.Series(found, dtype=float)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("real", type=Path)
    parser.add_argument("release", type=Path)
    options = parser.parse_args()
    real, release = pd.read_csv(options.real), pearlkit.Synthesizer.load(options.release)
    measured = (each["columns"] for each in release.error_bars()["measured"])
    pairs = {pair for own in measured for pair in itertools.permutations(own, 2)}
    pairs = {pair for pair in pairs if {*pair} <= {*real}}
    start, tables = time.time(), release.replicates()
    print(f"{len(tables)} replicates took {time.time() - start:.0f} s.")
    made = pd.read_csv(options.release / "public/synthetic.csv")
    truth, own, *others = (statistics(each, real, pairs) for each in (real, made, *tables))
    _, low, high = pearlkit.combine(own, others)
    print(truth.between(low - 1e-9, high + 1e-9).groupby(level=0).agg(["size", "mean"]))
