"""AIM or MST from the dpmm package, with their defaults, for benchmarks/tables.py.

    PEERS/bin/python benchmarks/table_peers.py aim FOLDER EPSILON DELTA OUT.csv

dpmm pins old packages, so it needs its own Python 3.11 with `pip install dpmm==0.1.9`. The peers
know only categories. They get the schema, the exact number of rows, and the 32 equal bins in which
they are scored.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from dpmm.models import aim, mst


class Binned:
    """One column as codes, and back."""

    def __init__(self, spec: dict) -> None:
        self.values, self.integer = spec.get("values"), spec.get("integer", False)
        if self.values is None:
            lows = spec["min"] + np.arange(32) * (spec["max"] - spec["min"]) / 32
            self.lows = np.unique(np.ceil(lows)) if self.integer else lows
            self.widths = np.diff(self.lows, append=spec["max"] + self.integer)
        self.size = len(self.values or self.lows) + spec.get("nullable", False)

    def codes(self, cells: pd.Series) -> np.ndarray:
        if self.values:
            return pd.Index([*self.values, ""]).get_indexer(cells)
        numbers = cells.replace("", "nan").to_numpy(float)
        return np.where(np.isnan(numbers), len(self.lows), np.digitize(numbers, self.lows[1:]))

    def cells(self, codes: np.ndarray) -> pd.Series:
        if self.values:
            return pd.Series([*self.values, ""]).take(codes).reset_index(drop=True)
        low, width = (np.append(each, np.nan)[codes] for each in (self.lows, self.widths))
        numbers = pd.Series(low + width * np.random.default_rng().random(len(codes)))
        return (numbers // 1).astype("Int64") if self.integer else numbers


if __name__ == "__main__":
    method, folder, epsilon, delta, out = sys.argv[1:]
    specs = json.loads(Path(folder, "domain.json").read_text())["columns"]
    columns = {name: Binned(spec) for name, spec in specs.items()}
    real = pd.read_csv(Path(folder, "train.csv.gz"), dtype=str, keep_default_na=False)
    sizes = {name: int(column.size) for name, column in columns.items()}
    kind = aim.AIM if method == "aim" else mst.MST
    peer = kind(epsilon=float(epsilon), delta=float(delta), domain=sizes, n_jobs=1)
    peer.fit(pd.DataFrame({name: column.codes(real[name]) for name, column in columns.items()}))
    made = peer.generate(len(real))
    table = {name: column.cells(made[name].to_numpy(int)) for name, column in columns.items()}
    pd.DataFrame(table).to_csv(out, index=False)
