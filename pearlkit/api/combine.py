"""An interval for any statistic, from its values in replicate tables."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from pearlkit.errors import UserError

_FEWEST = 5


class Interval(NamedTuple):
    """Each has the form of the statistic: a number, an array or a pandas Series."""

    estimate: Any
    low: Any
    high: Any


def combine(synthetic: Any, replicates: Any, level: float = 0.95) -> Interval:
    """An estimate of a statistic in the real population, and an interval for it.

    Each replicate repeats the whole release, with the generator in the place of the population. So
    their mean shows the release's bias, which is taken out, and their spread shows the privacy
    noise and sampling. They cannot show a relation that was never measured.

    Args:
        synthetic: The statistic in the release's synthetic table: a number, an array or a Series.
        replicates: The same statistic in each of `Synthesizer.replicates`, of which 20 are enough.
        level: How often the interval should hold the true value.

    >>> [round(float(each), 1) for each in combine(10, [8, 9, 10, 9, 9, 8, 10, 9])]
    [11.0, 8.0, 14.0]
    """
    labels = synthetic.index if isinstance(synthetic, pd.Series) else None
    values = np.array(
        [own if labels is None else own.reindex(labels) for own in replicates], dtype=float
    )
    if len(values) < _FEWEST or values.shape[1:] != np.shape(synthetic):
        raise UserError(f"Give the same statistic in each of at least {_FEWEST} replicates.")
    if not 0 < level < 1:
        raise UserError(f"The level must be between 0 and 1, such as 0.95, not {level}.")
    count, bias = len(values), values.mean(0) - np.asarray(synthetic)
    # The real bias differs from the generator's own by about as much again.
    spread = np.sqrt(values.var(0, ddof=1) * (1 + 1 / count) + bias**2)
    margin, estimate = scipy.special.stdtrit(count - 1, (1 + level) / 2) * spread, synthetic - bias
    return Interval(estimate, estimate - margin, estimate + margin)
