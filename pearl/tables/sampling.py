"""Rows from a chain: all of them, those that meet conditions, or the rest of rows that are given.

Independent draws would add about a tenth to the error in a pair of columns, so they are balanced.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from pearl.tables import balancing, bins
from pearl.tables.axes import Axis
from pearl.tables.chain import Chain, Levels, conditional, folded, parent_kinds
from pearl.tables.conditions import Where, restricted
from pearl.tables.fitting import unfolded
from pearl.tables.lookup import looked_up

BLOCK = 100_000  # Up to this many rows are balanced. In more, the noise of sampling is slight.
_BATCHES, _BALANCED_GROUPS = 128, 32
_POOL = 16_384  # The fewest rows from which those that meet conditions are picked.
_RAREST = 0.02  # Of a pool. Where fewer are worth picking, some are picked twice.
_REDRAWS, _MOST_FAILURES = 8, 20
_TRIALS = 32  # For each given row.

Arrays = list[np.ndarray]


class TooRareError(ValueError):
    """Hardly any row of the generator meets the conditions."""


def sample(
    chain: Chain,
    rows: int,
    rng: np.random.Generator,
    where: Mapping[int, Where] | None = None,
    valid: Callable[[Arrays], np.ndarray] | None = None,
) -> Iterator[Arrays]:
    """Blocks of rows in no order, as one array for each column: categories' indices, or numbers.

    Args:
        chain: From `fit`.
        rows: How many, in all the blocks together.
        rng: It has no part in the privacy noise.
        where: Conditions, by the index of their column. The other columns follow them.
        valid: Says which rows of a block obey some rule. Any other row has its numbers drawn again
            within their levels and, if that fails, is replaced.
    """
    chain, allowed = restricted(chain, where or {})
    if not all(own.any() for own in allowed.values()):
        raise TooRareError
    batches, failures, wanted = _BATCHES if rows <= BLOCK else 0, 0, rows
    while rows > 0:
        size = min(wanted, BLOCK)
        if allowed:
            levels = _picked(chain, allowed, size, rng)
        else:
            components = balancing.allot(chain.weights[None], np.zeros(size, int), rng)
            levels, _ = _draw(chain, components, {}, batches, rng)
        block = [own[:rows] for own in _valid_rows(chain, levels, valid, rng)]
        rows -= len(block[0])
        failures = 0 if len(block[0]) else failures + 1
        if failures > _MOST_FAILURES:
            raise TooRareError
        wanted = rows if len(block[0]) == size else max(2 * rows, 1000)
        if len(block[0]):
            yield block


def complete(chain: Chain, given: Mapping[int, np.ndarray], rng: np.random.Generator) -> Arrays:
    """All the columns of rows of which some columns are given, drawn row for row given those.

    Each row is picked from a few trials by their likelihood. That is exact for given columns that
    come first in a chain with one component, and nearly so for any others.

    Args:
        chain: From `fit`.
        given: By the index of a column, its categories' indices or its numbers in every row. A
            column that another determines cannot be given: give that other one.
        rng: It has no part in the privacy noise.
    """
    bases = {link.column: link.base for link in chain.links}
    if not given or set(given) - set(bases) or len(set(map(len, given.values()))) > 1:
        raise ValueError("Give arrays of one length, for columns that no other determines.")
    known = {j: chain.axes[j].levels_of(np.asarray(own)) for j, own in given.items()}
    rows, parts = len(next(iter(known.values()))), []
    for part in np.array_split(np.arange(rows), -(-rows * _TRIALS // BLOCK)):
        own = {j: levels[part] for j, levels in known.items()}
        logs = np.log(chain.weights + 1e-30) + sum(np.log(bases[j].T[own[j]] + 1e-30) for j in own)
        proposal = np.exp(logs - logs.max(1, keepdims=True))
        trials = np.repeat(np.arange(len(part)), _TRIALS)
        components = balancing.allot(proposal, trials, rng)
        levels, weights = _draw(chain, components, {}, 0, rng, {j: own[j][trials] for j in own})
        weights = weights.reshape(-1, _TRIALS) + 1e-300
        picks = balancing.independently(weights / weights.max(1, keepdims=True), rng)
        parts.append(
            {j: levels[j].reshape(-1, _TRIALS)[np.arange(len(part)), picks] for j in bases}
        )
    levels = {j: np.concatenate([part[j] for part in parts]) for j in bases}
    return values_of(chain, levels, rng, given)


def _draw(
    chain: Chain,
    components: np.ndarray,
    allowed: Mapping[int, np.ndarray],
    batches: int,
    rng: np.random.Generator,
    known: Levels | None = None,
) -> tuple[Levels, np.ndarray]:
    """Levels that meet the conditions, and each row's weight.

    `allowed` is the part of each level that may be drawn. A weight is the conditions' probability
    along the row's path, over that in its component, by which the components must have been drawn.
    """
    rows, known = len(components), known or {}
    levels, weights, seen = dict(known), np.ones(rows), [np.zeros(rows, int)]
    for link in chain.links:
        j, base = link.column, link.base
        probabilities = conditional(link, components, levels)
        size = probabilities.shape[1]
        whole = folded(base, size) + 1e-30
        if j in known:
            own = np.minimum(known[j], size - 1)
            weights *= probabilities[np.arange(rows), own] / whole[components, own]
            continue
        if j in allowed:
            base = base * allowed[j]
            probabilities = probabilities * (folded(base, size) / whole)[components]
            weights *= probabilities.sum(1) / (base.sum(1) + 1e-30)[components]
        if batches:
            marginals = (term.marginal for term in link.terms if len(term.marginal.columns) > 2)
            kinds = [*seen, *(parent_kinds(each, levels, rows) for each in marginals)]
            drawn = balancing.balanced(probabilities, kinds, batches, rng)
        else:
            drawn = balancing.independently(probabilities, rng)
        levels[j] = unfolded(drawn, size, base, components, rng)
        if batches and size > 1:
            seen.append(np.array(chain.axes[j].groups(_BALANCED_GROUPS))[levels[j]])
    return levels, weights


def _picked(
    chain: Chain, allowed: Mapping[int, np.ndarray], rows: int, rng: np.random.Generator
) -> Levels:
    """Up to that many rows that meet the conditions, by importance resampling."""
    bases = (link.base @ allowed[link.column] for link in chain.links if link.column in allowed)
    proposal = chain.weights * np.prod(list(bases), axis=0, dtype=float) + 1e-300
    pool = int(np.clip(4 * rows, _POOL, BLOCK))
    components = balancing.allot(proposal[None], np.zeros(pool, int), rng)
    levels, weights = _draw(chain, components, allowed, 0, rng)
    if not weights.any():
        return {j: own[:0] for j, own in levels.items()}
    worth = max(weights.sum() ** 2 / np.square(weights).sum() / 2, _RAREST * pool)
    picks = balancing.allot(weights[None], np.zeros(min(rows, int(worth)), int), rng)
    return {j: own[picks] for j, own in levels.items()}


def _valid_rows(
    chain: Chain,
    levels: Levels,
    valid: Callable[[Arrays], np.ndarray] | None,
    rng: np.random.Generator,
) -> Arrays:
    arrays = values_of(chain, levels, rng)
    if valid is None:
        return arrays
    wrong = np.flatnonzero(~valid(arrays))
    for _ in range(_REDRAWS):
        if len(wrong):
            again = values_of(chain, {j: own[wrong] for j, own in levels.items()}, rng)
            for array, new in zip(arrays, again, strict=True):
                array[wrong] = new
            wrong = wrong[~valid(again)]
    return [np.delete(array, wrong) for array in arrays]


def values_of(
    chain: Chain,
    levels: Levels,
    rng: np.random.Generator,
    given: Mapping[int, np.ndarray] | None = None,
) -> Arrays:
    """All the columns of rows that have those levels, or that are `given`."""
    given = {j: np.asarray(own) for j, own in (given or {}).items()}
    indices = {j: _bins(chain.axes[j], own, rng) for j, own in levels.items()}
    indices |= {j: chain.axes[j].bins_of(own) for j, own in given.items()}
    for dependency in reversed(chain.dependencies):
        indices[dependency.column] = looked_up(dependency, indices[dependency.source], rng)
    return [
        given[j] if j in given else _within(axis, indices[j], rng)
        for j, axis in enumerate(chain.axes)
    ]


def within_levels(axis: Axis, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A category's index, or a number, from each of those levels."""
    return _within(axis, _bins(axis, levels, rng), rng)


def _within(axis: Axis, indices: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return bins.draw(axis.edges, indices, rng.random(len(indices))) if len(axis.edges) else indices


def _bins(axis: Axis, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Within a level, a bin follows the column's own histogram."""
    by_level = np.argsort(axis.levels, kind="stable")
    first = np.searchsorted(axis.levels[by_level], np.arange(len(axis.sizes)))
    places = np.arange(len(by_level)) - first[axis.levels[by_level]]
    shared = np.flatnonzero(np.bincount(axis.levels) > 1)  # The levels with a choice to make.
    chosen = first[levels]
    if len(shared):
        probabilities = np.zeros((len(shared), places.max() + 1))
        among = np.isin(axis.levels[by_level], shared)
        kinds = np.searchsorted(shared, axis.levels[by_level[among]])
        probabilities[kinds, places[among]] = axis.counts[by_level[among]] + 1e-300
        rows = np.isin(levels, shared)
        chosen[rows] += balancing.allot(probabilities, np.searchsorted(shared, levels[rows]), rng)
    return by_level[chosen]
