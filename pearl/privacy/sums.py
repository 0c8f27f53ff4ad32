"""Clipped sums, in integers, so that their sensitivity is exact.

A float sum's rounding depends on all its terms, so one record can move it by more than its own
norm. Here each record is put on a grid by itself, and integer addition does the rest.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
import scipy.sparse

from pearl.marginals import Clipped, Marginal, count, counts_by_person
from pearl.queries import Outer, Query
from pearl.sharding import on_each_device

GRID = 2**24  # Steps in a query's bound. Squared norms stay exact in float64.
_BLOCK = 256


def to_grid(vectors: np.ndarray, bound: float, grid: int = GRID) -> np.ndarray:
    """(n, d) vectors as whole numbers of steps, each row with a norm of at most `grid`."""
    with np.errstate(all="ignore"):
        steps = vectors.astype(np.float64)
        steps *= (grid / np.maximum(np.sqrt(_squared_norms(steps)), bound))[:, None]
        np.trunc(steps, out=steps)  # Towards zero, so that no norm grows.
        # This exact test is all that the guarantee needs of the lines above. NaN fails it.
        steps[~(_squared_norms(steps) <= grid**2)] = 0
    return steps


def grid_sum(query: Query, batches: Iterable[Any]) -> np.ndarray:
    """The query's (num_cells, d) int64 sum. One record more or less moves it by at most GRID."""
    evaluate = _one_at_a_time(query)

    def block_sum(block: Any, size: int) -> np.ndarray:
        vectors, classes = jax.device_get(evaluate(block))
        rows = np.flatnonzero((classes[:size] >= 0) & (classes[:size] < query.num_cells))
        if isinstance(vectors, Outer):
            left, right = _outer_grid(np.asarray(vectors[0]), np.asarray(vectors[1]), query.bound)
            return _outer_sum(left[rows], right[rows], classes[rows], query.num_cells)
        placement = scipy.sparse.coo_array(
            (np.ones(len(rows)), (classes[rows], rows)), shape=(query.num_cells, _BLOCK)
        )
        return (placement.tocsr() @ to_grid(np.asarray(vectors), query.bound)).astype(np.int64)

    return functools.reduce(np.add, itertools.starmap(block_sum, _blocks(batches)))


def each_alone(query: Query) -> Callable[[Any], tuple[np.ndarray, np.ndarray]]:
    """For a view that keeps costly vectors: from a batch to its records' vectors and classes."""
    evaluate = _one_at_a_time(query)

    def of(batch: Any) -> tuple[np.ndarray, np.ndarray]:
        found = [(jax.device_get(evaluate(block)), size) for block, size in _blocks([batch])]
        vectors, classes = (np.concatenate([own[i][:size] for own, size in found]) for i in (0, 1))
        return vectors, classes

    return of


def clipped_sum(query: Clipped, batches: Iterable[Any]) -> np.ndarray:
    """The query's int64 table. One person more or less moves it by at most GRID.

    Each batch is (n, d) codes and (n,) numbers of their people, and has all of those people's rows.
    """
    total = np.zeros(math.prod(query.marginal.shape), np.int64)
    for rows, person in batches:
        counts = counts_by_person(query.marginal, rows, person)
        squares = counts.power(2).sum(1)
        steps = (GRID / np.maximum(np.sqrt(squares), query.bound)).astype(np.int64)
        # This exact test is all that the guarantee needs of the line above.
        steps -= steps**2 * squares > GRID**2
        steps[steps**2 * squares > GRID**2] = 0
        total += steps @ counts
    return total.reshape(query.marginal.shape)


class Tally:
    """Exact marginals of (n, d) integer batches. A record adds 1 to at most one count of each.

    They are kept, since a choice among thousands of them is made again in every round.
    """

    def __init__(self, batches: Callable[[], Iterable[Any]]) -> None:
        self._batches = batches
        self._kept: dict[Marginal, np.ndarray] = {}

    def __call__(self, marginals: Sequence[Marginal]) -> list[np.ndarray]:
        new = {each: np.zeros(each.shape, np.int64) for each in marginals if each not in self._kept}
        for batch in self._batches() if new else ():
            if not (isinstance(batch, np.ndarray) and batch.ndim == 2 and batch.dtype.kind in "iu"):
                raise ValueError("A marginal needs batches of integer codes, of shape (n, d).")
            for total, counts in zip(new.values(), count(list(new), batch), strict=True):
                total += counts
        self._kept |= new
        return [self._kept[marginal] for marginal in marginals]


def _one_at_a_time(query: Query) -> Callable[[Any], Any]:
    """The query on a block.

    In a batch, a matrix product rounds a row by where it stands, so taking out one record would
    shift the others, and change what they add.
    """
    return jax.jit(on_each_device(functools.partial(query.evaluate, apart=True), _BLOCK))


def _outer_grid(left: np.ndarray, right: np.ndarray, bound: float) -> tuple[np.ndarray, np.ndarray]:
    """‖a ⊗ b‖ = ‖a‖ ‖b‖, so each factor goes on a grid of √GRID steps."""
    with np.errstate(all="ignore"):
        # All the length goes to `right`, so that clipping it clips the product.
        norms = np.sqrt(_squared_norms(left.astype(np.float64)))[:, None]
        left, right = left / norms, right * norms
    return to_grid(left, 1.0, math.isqrt(GRID)), to_grid(right, bound, math.isqrt(GRID))


def _outer_sum(left: np.ndarray, right: np.ndarray, classes: np.ndarray, size: int) -> np.ndarray:
    """A block's products add up to whole numbers under 2³³, which float64 holds in any order."""
    total = np.zeros((size, left.shape[1] * right.shape[1]), np.int64)
    for index in np.unique(classes):
        total[index] = (left[classes == index].T @ right[classes == index]).ravel()
    return total


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("nd,nd->n", rows, rows)


def _blocks(batches: Iterable[Any]) -> Iterator[tuple[Any, int]]:
    """Padded blocks of one form, each with its number of records. An empty batch gives one too.

    All records then meet one compiled program, whatever their number.
    """
    forms = set()
    for batch in batches:
        leaves, structure = jax.tree.flatten(jax.tree.map(np.asarray, batch))
        forms.add((structure, *((leaf.shape[1:], leaf.dtype) for leaf in leaves)))
        if len(forms) > 1 or len({len(leaf) for leaf in leaves}) != 1:
            raise ValueError("Batches must hold arrays of one form, with one row for each record.")
        for start in range(0, max(len(leaves[0]), 1), _BLOCK):
            block = [leaf[start : start + _BLOCK] for leaf in leaves]
            yield jax.tree.unflatten(structure, map(_pad, block)), len(block[0])
    if not forms:
        raise ValueError("There are no batches. A data set with no records needs one empty batch.")


def _pad(rows: np.ndarray) -> np.ndarray:
    return np.concatenate([rows, np.zeros((_BLOCK - len(rows), *rows.shape[1:]), rows.dtype)])
