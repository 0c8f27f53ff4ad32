"""Where erasure starts: a few coordinates for each column, as a linear map of an encoder's inputs.

A column gets few, because every further direction is one more in which a group can be told.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError
from pearlkit.table.vectors import Axis, Curve, Indicator

_MOST_ROWS = 30_000
_FOR_CATEGORIES, _FAINTEST = 3, 0.05  # The most coordinates, and the least variance of one.
_FEWEST_EMBEDDED = 16  # So many columns in which no value is common are an embedding.
_MOST_COMPONENTS, _OF_VARIANCE = 256, 0.995
_TARGET_SPREAD = 3.0  # The wider a coordinate is, the less noise and erasure take of it.
_NOISE, _EMBEDDING_NOISE = 0.3, 0.08  # Columns' discrete values need more, to blend.
_GRID = 2.0**12
EMBEDDING = "(embedding)"


class Block(NamedTuple):
    """A column, or all the columns of an embedding, as numbers whose variance is to be kept."""

    name: str
    weights: np.ndarray  # (inputs, width)
    is_categorical: bool = False


class Coordinates(NamedTuple):
    weights: np.ndarray  # (inputs + classes, width)
    centre: np.ndarray
    names: Sequence[str]

    def of(self, x: np.ndarray, beliefs: np.ndarray) -> np.ndarray:
        """On a grid, so that rounding errors, which vary with the batch, do not reach the flow."""
        exact = np.hstack([x, _logits(beliefs)], dtype=float) @ self.weights - self.centre
        return np.float32(np.rint(exact * _GRID) / _GRID)  # type: ignore[return-value]


def blocks_of(axes: Sequence[Axis], x: np.ndarray) -> list[Block]:
    x, picks = x[:_MOST_ROWS], np.eye(len(axes), dtype=np.float32)
    columns = {
        name: list(own)
        for name, own in itertools.groupby(range(len(axes)), lambda i: axes[i].column)
    }
    smooth = [name for name, own in columns.items() if all(isinstance(axes[i], Curve) for i in own)]
    blocks = []
    if len(smooth) >= _FEWEST_EMBEDDED:
        # A numeric column's last axis is its standard score.
        blocks.append(Block(EMBEDDING, picks[:, [columns.pop(name)[-1] for name in smooth]]))
    for name, own in columns.items():
        if isinstance(axes[own[-1]], Curve):
            ranks = _rank_weights([axes[i] for i in own], x[:, own].astype(float))
            blocks.append(Block(name, picks[:, own] @ ranks))
        else:
            blocks.append(Block(name, picks[:, own], is_categorical=True))
    return [block for block in blocks if np.ptp(x @ block.weights, axis=0).any()]


def learn_coordinates(
    blocks: Sequence[Block], x: np.ndarray, beliefs: np.ndarray, width: int | None
) -> tuple[Coordinates, np.ndarray]:
    """The coordinates, and the noise that each should get.

    `beliefs` are the log-probabilities of a target's classes. With a `width`, they come first.
    """
    x, logits = x[:_MOST_ROWS].astype(float), _logits(beliefs[:_MOST_ROWS])
    if not blocks:
        raise UserError("No column varies besides those to hide, so there is nothing to keep.")
    for_target = _TARGET_SPREAD * _components(
        logits, min(width or 0, logits.shape[1] - 1), faintest=1e-3
    )
    wanted = None if width is None else width - for_target.shape[1]
    weights, names = _of_blocks(blocks, x, wanted)
    is_embedded = (blocks[0].name == EMBEDDING) & (weights.T @ blocks[0].weights).any(1)
    noise = np.where(is_embedded, _EMBEDDING_NOISE, _NOISE)
    if wanted is not None and wanted < len(names):
        mixture = _evened(*_principal(x @ weights), wanted)
        weights, noise = weights @ mixture, np.square(mixture.T) @ noise / np.square(mixture).sum(0)
        names = _numbered("z", wanted)
    elif wanted is not None and wanted > len(names):
        more = _further(x, weights, wanted - len(names))
        weights, names = np.hstack([weights, more]), names + _numbered("z_more", more.shape[1])
    names = _numbered("target", for_target.shape[1]) + names
    if width is not None and len(names) < width:
        raise UserError(
            f"The data vary in only {len(names)} directions, so there cannot be {width} features. "
            "Ask for fewer."
        )
    whole = np.zeros((len(weights) + len(for_target), len(names)))
    whole[len(weights) :, : for_target.shape[1]] = for_target
    whole[: len(weights), for_target.shape[1] :] = weights
    before = for_target.shape[1]
    noise = np.pad(noise, (before, len(names) - before - len(noise)), constant_values=_NOISE)
    return Coordinates(whole, np.hstack([x, logits]).mean(0) @ whole, names), noise


def _logits(beliefs: np.ndarray) -> np.ndarray:
    """Softened, so that degrees of near-certainty do not take up the whole range."""
    return np.log(np.exp(beliefs, dtype=float) + 0.02)


def _rank_weights(axes: Sequence[Axis], x: np.ndarray) -> np.ndarray:
    """(axes, 1) weights that give about a cell's rank. Words and blanks come below all numbers."""
    ramps = [i for i, axis in enumerate(axes) if isinstance(axis, Curve)]
    words = [i for i, axis in enumerate(axes) if isinstance(axis, Indicator)]
    order = x[:, ramps].sum(1) - 1000 * x[:, words] @ (1 + np.arange(len(words)))
    _, places, counts = np.unique(order, return_inverse=True, return_counts=True)
    # With the roots of the counts too, which spread out a thin tail beside many zeros.
    plain, spread = ((own.cumsum() - own / 2) / own.sum() for own in (counts, np.sqrt(counts)))
    ranks = (plain + spread)[places]
    centred = x - x.mean(0)
    gram = centred.T @ centred + 1e-3 * np.eye(len(axes))
    return np.linalg.solve(gram, centred.T @ ranks)[:, None]


def _of_blocks(
    blocks: Sequence[Block], x: np.ndarray, wanted: int | None
) -> tuple[np.ndarray, list[str]]:
    parts, names = [], []
    for block in blocks:
        values = x @ block.weights
        if block.name == EMBEDDING:
            variances, directions = _principal(values)
            enough = np.searchsorted(variances.cumsum(), _OF_VARIANCE * variances.sum()) + 1
            own = _evened(variances, directions, max(min(enough, _MOST_COMPONENTS), wanted or 0))
        else:
            own = _components(values, _FOR_CATEGORIES, _FAINTEST)
        parts.append(block.weights @ own)
        stem = "z" if block.name == EMBEDDING else f"z_{block.name}"
        names += [stem] if own.shape[1] == 1 else _numbered(stem, own.shape[1])
    return np.hstack(parts), names


def _further(x: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """The weights of the principal components of what the coordinates so far leave out."""
    centred = x - x.mean(0)
    rest = np.eye(len(weights)) - weights @ np.linalg.lstsq(centred @ weights, centred)[0]
    return rest @ _components(centred @ rest, count, faintest=1e-6)


def _components(x: np.ndarray, most: int, faintest: float) -> np.ndarray:
    """The first principal directions, in units of the very first one's spread."""
    variances, directions = _principal(x)
    count = min(most, int((variances > faintest * variances.max(initial=0)).sum()))
    return directions[:, :count] / np.sqrt(variances[:1] if count else 1)


def _evened(variances: np.ndarray, directions: np.ndarray, count: int) -> np.ndarray:
    """The first principal directions, all in one unit that makes their mean variance 1."""
    return directions[:, :count] / np.sqrt(variances[: max(count, 1)].mean())


def _principal(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The variances that are not 0, from the largest, and their directions."""
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(x, rowvar=False)))
    order = np.argsort(-variances)[: (variances > 1e-9).sum()]
    directions = directions[:, order]
    largest = directions[abs(directions).argmax(0), np.arange(len(order))]
    return variances[order], directions * np.sign(largest)  # So that a rank keeps its sense.


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}_{i + 1}" for i in range(count)]
