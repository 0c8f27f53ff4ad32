"""Random splits of an experiment's records, so that it is scored on some that it never saw."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from pearlkit.experiments.records import is_missing


def split_rows(
    size: int, held_out: Sequence[float], seed: int, unit: np.ndarray | None = None
) -> list[np.ndarray]:
    """The training rows, and then those of each share that is held out. Each part is shuffled.

    With a `unit` for each row, the shares are of people, and a person's rows stay together. A row
    whose unit is missing is a person of its own.

    >>> [len(part) for part in split_rows(50, (0.1, 0.1), seed=0)]
    [40, 5, 5]
    """
    rng = np.random.default_rng(seed)
    order = rng.permutation(size)
    if unit is None:
        return np.split(order, _ends(size, held_out))
    codes = np.where(is_missing(unit), -2 - np.arange(size), pd.factorize(unit)[0])
    people, person = np.unique(codes, return_inverse=True)
    places = rng.permutation(len(people))[person[order]]
    parts = np.searchsorted(_ends(len(people), held_out), places, side="right")
    return [order[parts == i] for i in range(len(held_out) + 1)]


def _ends(size: int, held_out: Sequence[float]) -> list[int]:
    shares = (1 - sum(held_out[i:]) for i in range(len(held_out)))
    return [math.floor(round(size * share, 6)) for share in shares]
