"""Learning the bounds, the point masses and the words of a column of numbers or dates."""

import dataclasses
import math

import numpy as np
import pyarrow as pa

import pearl
from pearl.tables import bins
from pearlkit.schema import Numeric
from pearlkit.schema.cells import quantities
from pearlkit.schema.dates import DAY
from pearlkit.schema.kinds import NUMBERS, Kind
from pearlkit.schema.rows import spell_column
from pearlkit.synthesis.discovery.categories import OTHER
from pearlkit.synthesis.discovery.probe import Probe

_SIZES_PART, _VALUES_PART = 0.35, 0.5
_MOST_ATOMS = 200


def is_sparse(kinds: np.ndarray) -> bool:
    """Whether it is mostly zeros, so that its other numbers take more budget to find."""
    return bool(kinds[Kind.ZERO] > 0.8 * kinds[NUMBERS].sum())


def describe(
    probe: Probe, kinds: np.ndarray, style: Numeric, separator: str, extra: float
) -> tuple[Numeric, bins.Range]:
    """The column, and what its histograms can start from. `extra` adds to its first question."""
    edges = _grid(style)

    def cells_of(cells: pa.Array) -> np.ndarray:
        return bins.locate(edges, quantities(cells, style, separator).clip(-1e300, 1e300))

    # What is no number falls past the last cell, and is not counted.
    sizes = probe.histogram("sizes", cells_of, len(edges) - 1, _SIZES_PART + extra)
    first, last = _support(sizes, edges, dated=bool(style.date))
    zero = edges[last] == 0 and not style.date
    span = bins.Range(edges[first], 0 if zero else edges[last + 1] - style.integer, style.integer)
    atoms, words = [0.0] * bool(kinds[Kind.ZERO]), {}
    if kinds[Kind.WORD] or not span.enumerable:
        common = probe.common("values", lambda cells: _keys(cells, style, separator), _VALUES_PART)
        atoms += [float(key) for key in common if key[0] != "'"][:_MOST_ATOMS]
        words = {key[1:]: count for key, count in common.items() if key[0] == "'"}
    nullable = bool(kinds[Kind.BLANK] or words.get(""))
    named = sorted(filter(None, words))
    unnamed = kinds[Kind.WORD] - sum(words[word] for word in named) > 3.5 * probe.sigma(0.1)
    low, high = min([span.low, *atoms]), max([span.high, *atoms])
    kind = int if style.integer else float
    column = dataclasses.replace(
        style,
        min=kind(low),
        max=kind(high),
        nullable=nullable,
        words=tuple(dict.fromkeys(named + [OTHER] * bool(unnamed))),
    )
    # The few cells that are neither count as a label, or else as an ordinary number.
    usual = spell_column(column, edges[[sizes.total.argmax()]].clip(low, high))[0].as_py()
    column = dataclasses.replace(column, other=OTHER if unnamed else (*column.labels, usual)[0])
    parts = np.where(sizes.total > 20 * sizes.sigma, 5 if style.date else 9, 1)
    cuts = np.concatenate(list(map(np.linspace, edges[:-1], edges[1:], parts + 1)))
    span = bins.Range(low, high, style.integer, len(column.labels), tuple(atoms), tuple(cuts))
    return column, span


def _grid(style: Numeric) -> np.ndarray:
    """Powers of ten with a cell for zero, or spans of five years, or hours."""
    if style.date and "%y" not in style.date.lower():
        return np.arange(0, DAY + 1, 3600.0) / style.step
    if style.date:
        years = np.arange("1850", "2106", 5, "datetime64[Y]")
        return years.astype("datetime64[s]").astype(float) / style.step
    powers = np.array([float(f"1e{power}") for power in range(0 if style.integer else -9, 16)])
    after_zero = [] if style.integer else [math.ulp(0)]
    return np.concatenate([-powers[::-1], [0], after_zero, powers])


def _support(sizes: pearl.Measurement, edges: np.ndarray, dated: bool) -> tuple[int, int]:
    """The first and the last cell that hold people.

    A tail is spread too thinly for any one cell to stand out, so runs of cells are judged too.
    """
    z, cells = sizes.total / sizes.sigma, np.arange(len(sizes.total))
    held = set(np.flatnonzero(z > 4.2).tolist())
    for side in [cells] if dated else [cells[edges[:-1] > 0], cells[edges[:-1] < 0]]:
        # A column that fills one or two cells, as ages do, has no tail to look for.
        compact = z[side].max() > 10 and (dated or (z[side] > 3).sum() <= 2)
        first, last = _best_run(z[side] - (3 if compact else 0.7))
        run = side[first : last + 1]
        if z[run].sum() > (3 if edges[side[0]] > 0 else 4) * len(run) ** 0.5:
            held.update(run.tolist())
    return (min(held), max(held)) if held else (int(z.argmax()),) * 2  # type: ignore[return-value]


def _best_run(gains: np.ndarray) -> tuple[int, int]:
    """
    >>> _best_run(np.array([1.0, -3, 2, -1, 2, -1]))
    (2, 4)
    """
    sums = np.cumsum([0, *gains])
    last = int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
    return int(np.argmin(sums[: last + 1])), last


def _keys(cells: pa.Array, style: Numeric, separator: str) -> list[str]:
    """A number in one spelling, and any other cell after an apostrophe."""
    numbers = quantities(cells, style, separator).clip(style.min, style.max)
    numbers = (np.round(numbers) if style.integer else numbers) + 0.0
    pairs = zip(cells.to_pylist(), numbers.tolist(), strict=True)
    return [f"'{cell}" if math.isnan(number) else repr(number) for cell, number in pairs]
