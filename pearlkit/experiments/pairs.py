"""The deep-kernel paper's data: for each attribute, records with one of two chosen values."""

import dataclasses
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.experiments.records import Read, is_missing
from pearlkit.settings import require

Groups = tuple[np.ndarray, np.ndarray]

_MOST_LEVELS = 10  # Numbers with more distinct values are a quantity, and no set of classes.
_FORMS = "(), or two different values, ranges (low, high) or tuples of words"


@dataclasses.dataclass(frozen=True)
class Pair:
    """Two groups. Each is a value, a range with both its ends, or a tuple of words."""

    attribute: str
    values: tuple[Any, ...] = ()  # If empty, `chosen` takes them from the data.

    def __post_init__(self) -> None:
        sides = self.values
        fit = len(sides) == 2 and all(map(_is_side, sides)) and sides[0] != sides[1]
        require(fit or not sides, f"values of {self.attribute}", sides, _FORMS)

    @property
    def names(self) -> list[str]:
        """
        >>> Pair("age", ((18, 30), 65)).names
        ['age = 18 to 30', 'age = 65']
        """
        return [f"{self.attribute} = {_spelled(side)}" for side in self.values]


def chosen(pair: Pair, values: np.ndarray) -> Pair:
    """The pair, with two groups that suit the training rows' `values` if it names none.

    A quantity gives its lowest and its highest third, and classes give the commonest two.

    >>> chosen(Pair("age"), np.arange(30)).values, chosen(Pair("x"), np.array([*"abbcc"])).values
    (((0, 9), (20, 29)), ('b', 'c'))
    """
    if pair.values:
        return pair
    known = values[~is_missing(values)]
    levels, counts = np.unique(known, return_counts=True)
    if len(levels) < 2:
        raise UserError(
            f"{pair.attribute} has {'one value' if len(levels) else 'no values'} in the training "
            "rows, so it makes no two groups. Choose another attribute."
        )
    if known.dtype.kind in "iuf" and len(levels) > _MOST_LEVELS and pair.attribute != "label":
        return Pair(pair.attribute, _thirds(levels, counts))
    commonest = np.sort(np.argsort(-counts, kind="stable")[:2])
    return Pair(pair.attribute, tuple(levels[commonest].tolist()))


def rows_of(values: np.ndarray, rows: np.ndarray, pair: Pair, least: int, most: int) -> Groups:
    """As many of `rows` for one of the pair's groups as for the other."""
    sides = [_holds(values, side) for side in pair.values]
    for name, side in zip(pair.names, sides, strict=True):
        if not side.any():
            raise UserError(
                f"Too few samples: no record has {name}. Its values are {_span(values)}. Choose "
                "among those, or set `values` to () to have them chosen."
            )
    if (sides[0] & sides[1]).any():
        raise UserError(f"{' and '.join(pair.names)} overlap. Choose groups that do not.")
    first, second = (rows[side[rows]] for side in sides)
    if (size := min(len(first), len(second))) < least:
        raise UserError(
            f"Too few samples: a split has {size} with {pair.names[len(second) < len(first)]}, and "
            f"needs {least}. Choose other values, use more data, lower test_size and batch_size, "
            "or change held_out."
        )
    return first[: min(size, most)], second[: min(size, most)]


def read_groups(read: Read, rows: Mapping[str, Sequence[Groups]]) -> dict[str, list[Groups]]:
    """The inputs of all these rows, in one read: 3dshapes.h5 is slow to read at random."""
    parts = [part for pairs in rows.values() for pair in pairs for part in pair]
    inputs = iter(np.split(read(np.concatenate(parts)), np.cumsum([*map(len, parts)])))
    return {name: [(next(inputs), next(inputs)) for _ in pairs] for name, pairs in rows.items()}


def _thirds(levels: np.ndarray, counts: np.ndarray) -> tuple[Any, ...]:
    """Equal values stay together, so a value that most rows hold goes to the nearer end."""
    third = counts.sum() / 3
    low = int(np.searchsorted(counts.cumsum(), third))
    high = len(levels) - 1 - int(np.searchsorted(counts[::-1].cumsum(), third))
    if low >= high:
        fewer_below = counts[:low].sum() <= counts[low + 1 :].sum()
        low, high = (low, low + 1) if fewer_below else (low - 1, low)
    return tuple(tuple(levels[ends].tolist()) for ends in ([0, low], [high, -1]))


def _is_range(side: Any) -> bool:
    is_two = isinstance(side, tuple | list) and len(side) == 2
    return is_two and all(isinstance(end, numbers.Real) for end in side) and side[0] <= side[1]


def _is_side(side: Any) -> bool:
    if isinstance(side, tuple | list):
        return _is_range(side) or (bool(side) and all(isinstance(word, str) for word in side))
    return isinstance(side, str | numbers.Real)


def _holds(values: np.ndarray, side: Any) -> np.ndarray:
    wanted = list(side) if isinstance(side, tuple | list) else [side]
    if values.dtype.kind == "U":  # A class's folder may be named by a number.
        return np.isin(values, [] if _is_range(side) else list(map(str, wanted)))
    if isinstance(wanted[0], str):
        return np.zeros(len(values), bool)
    return (values >= wanted[0]) & (values <= wanted[-1])


def _spelled(side: Any) -> str:
    if isinstance(side, tuple | list):
        return (" to " if _is_range(side) else " or ").join(dict.fromkeys(map(_spelled, side)))
    return f"{side:g}" if isinstance(side, float) else str(side)


def _span(values: np.ndarray) -> str:
    levels = np.unique(values[~is_missing(values)]).tolist()
    if values.dtype.kind != "U" and len(levels) > _MOST_LEVELS:
        return f"from {levels[0]:g} to {levels[-1]:g}"
    return listed(map(repr, levels), show=str) or "all missing"
