"""Learning the bounds, the point masses and the words of a column of numbers or dates."""

import dataclasses
import math

import numpy as np
import pyarrow as pa

from pearl.tables import bins
from pearlkit.schema import Numeric
from pearlkit.schema.cells import quantities
from pearlkit.schema.dates import DAY
from pearlkit.schema.kinds import NUMBERS, Kind
from pearlkit.schema.rows import spell_column
from pearlkit.synthesis.discovery.categories import OTHER
from pearlkit.synthesis.discovery.probe import Probe

_SIZES_PART, _VALUES_PART, _WORDS_PART = 0.3, 0.45, 0.1
_MOST_ATOMS = 200
_PLAIN, _FAINT = 4.5, 2.5  # In σ.
_CLEAR = 15  # So many σ of numbers can be placed, even if they spread over several powers of ten.


def is_thin(probe: Probe, kinds: np.ndarray) -> bool:
    """Whether so few of its numbers are not zero that they take more budget to find."""
    return bool(kinds[Kind.ZERO] and _needed_part(probe, kinds) > _SIZES_PART + _VALUES_PART)


def _needed_part(probe: Probe, kinds: np.ndarray) -> float:
    return (_CLEAR * probe.sigma(1) / max(kinds[NUMBERS].sum() - kinds[Kind.ZERO], 1)) ** 2


def describe(
    probe: Probe, kinds: np.ndarray, style: Numeric, separator: str, extra: float
) -> tuple[Numeric, bins.Range]:
    """The column, and what its histograms can start from. A thin one may spend `extra` more."""
    edges = _grid(style)

    def cells_of(cells: pa.Array) -> np.ndarray:
        return bins.locate(edges, quantities(cells, style, separator).clip(-1e300, 1e300))

    thin = not style.date and is_thin(probe, kinds)
    part = min(_needed_part(probe, kinds), _SIZES_PART + _VALUES_PART + extra)
    # What is no number falls into one more cell.
    sizes = probe.histogram("sizes", cells_of, len(edges), part if thin else _SIZES_PART)
    counts = sizes.total[:-1]
    first, last = _support(counts / sizes.sigma, edges, thin)
    zero = edges[last] == 0 and not style.date
    span = bins.Range(edges[first], 0 if zero else edges[last + 1] - style.integer, style.integer)
    atoms, words = [0.0] * bool(kinds[Kind.ZERO]), {}
    if kinds[Kind.WORD] or not (span.enumerable or thin):
        part = _WORDS_PART if thin else _VALUES_PART
        common = probe.common("values", lambda cells: _keys(cells, style, separator), part)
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
    usual = spell_column(column, edges[[counts.argmax()]].clip(low, high))[0].as_py()
    column = dataclasses.replace(column, other=OTHER if unnamed else (*column.labels, usual)[0])
    cuts = tuple(edges) if thin else _cuts(edges, counts / sizes.sigma, dated=bool(style.date))
    sketch = bins.Sketch(edges, sizes.total / probe.people, sizes.sigma / probe.people)
    labels = len(column.labels)
    return column, bins.Range(low, high, style.integer, labels, tuple(atoms), cuts, sketch)


def _cuts(edges: np.ndarray, z: np.ndarray, dated: bool) -> tuple[float, ...]:
    """Each cell in its natural steps: finer where it is full, or where a tail may just reach."""
    cuts = []
    for low, high, full in zip(edges[:-1], edges[1:], z > 15, strict=True):
        if dated or low * high <= 0:
            cuts += np.linspace(low, high, 6 if full and dated else 2).tolist()
        else:
            steps = [1, 1.2, 1.5, *(range(2, 11) if full else (2, 5, 10))]
            cuts += [float(f"{min(low, high, key=abs) * step:.3g}") for step in steps]
    return tuple(cuts)


def _grid(style: Numeric) -> np.ndarray:
    """Powers of ten with a cell for zero, or spans of five years, or hours."""
    if style.date and "%y" not in style.date.lower():
        return np.arange(0, DAY + 1, 3600.0) / style.step
    if style.date:
        years = np.datetime64("1850") + np.arange(0, 256, 5)
        return years.astype("datetime64[s]").astype(float) / style.step
    powers = np.array([float(f"1e{power}") for power in range(0 if style.integer else -9, 16)])
    after_zero = [] if style.integer else [math.ulp(0)]
    return np.concatenate([-powers[::-1], [0], after_zero, powers])


def _support(z: np.ndarray, edges: np.ndarray, thin: bool) -> tuple[int, int]:
    """The first and the last cell that hold people, from counts in σ.

    One row in a cell that noise has added would decide the column's mean, so a faint cell counts
    only beside a plain one. But thin numbers may stand out only as a run of cells.

    >>> _support(np.array([3, 0, 2.7, 30, 1, 3, 0]), np.arange(8.0), thin=False)
    (2, 3)
    """
    held = {int(z.argmax()), *np.flatnonzero(z > _PLAIN).tolist()}
    for side in [np.flatnonzero(edges[:-1] > 0), np.flatnonzero(edges[:-1] < 0)] * thin:
        start, end = _best_run(z[side] - 0.8)
        run = side[start : end + 1]
        if z[run].sum() > (3.3 if edges[side[0]] > 0 else _PLAIN) * len(run) ** 0.5:
            held.update(run.tolist())
    first, last = min(held), max(held)
    while first > 0 and z[first - 1] > _FAINT:
        first -= 1
    while last + 1 < len(z) and z[last + 1] > _FAINT:
        last += 1
    return first, last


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
