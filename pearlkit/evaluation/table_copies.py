"""What a synthetic table repeats of real rows."""

import numpy as np
import pandas as pd

from pearlkit.comparison.columns import Column
from pearlkit.comparison.vectors import encode
from pearlkit.evaluation import copies, judging
from pearlkit.evaluation.judging import FRESH, JUDGED, SYNTHETIC
from pearlkit.evaluation.picks import Tables, taken
from pearlkit.store.formats import Document

_MOST_VALUES = 2**26


def copying(
    columns: list[Column],
    tables: Tables,
    real: np.ndarray,
    made: np.ndarray,
    people: np.ndarray,
    held_out: bool,
) -> Document:
    """Exact copies are sought in every row, and near ones in a part."""

    def hashes(table: np.ndarray) -> np.ndarray:
        cells = (each for c in taken(columns, table) for each in (c.numbers + 0.0, c.codes))
        return pd.util.hash_pandas_object(
            pd.DataFrame(dict(enumerate(cells))), index=False
        ).to_numpy()

    def table_of(rows: np.ndarray) -> np.ndarray:
        return np.broadcast_to(rows[:, None], (len(rows), len(columns)))

    known, own = hashes(table_of(real)), {name: name == FRESH and not held_out for name in JUDGED}
    every = {**tables, SYNTHETIC: table_of(made)}
    exact = {n: copies.exact_copies(hashes(every[n]), known, people[real], own[n]) for n in JUDGED}

    real = real[: _MOST_VALUES // sum(min(len(column.words), 32) + 1 for column in columns)]
    queries = [tables[name][: judging.QUERIES] for name in JUDGED]
    vectors, _ = encode(taken(columns, *queries, table_of(real)))
    *parts, known = np.split(vectors, np.cumsum(list(map(len, queries))))
    near = {
        name: copies.nearest(
            x, known, people[real], people[rows[:, 0]] if own[name] else None
        ).copies
        for name, x, rows in zip(JUDGED, parts, queries, strict=True)
    }
    return judging.copying({"exact": exact, "near": near})


def shared_cells(column: Column, real: np.ndarray, made: np.ndarray) -> int:
    """How many synthetic cells of an identifier or of free text are real ones."""
    filled = np.append(column.words != "", False)[column.codes[made]]
    words = filled & np.isin(column.codes[made], column.codes[real])
    return int((words | np.isin(column.numbers[made], column.numbers[real])).sum())
