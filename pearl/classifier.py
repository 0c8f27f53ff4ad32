"""A linear classifier from a few noised gradients, and synthetic records that are chosen by it.

Class means say how the classes differ, but not which differences are reliable. That takes the whole
covariance, which the noise hides. A gradient asks only about the directions that matter.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from pearl.queries import Measurement, Outer, Query

_STEPS, _PACE, _MOMENTUM = 10, 20.0, 0.5
_CLIP = 0.1  # Of a vector's usual length. Nearly every gradient is shortened to it.
_START = 0.25  # Of the discriminant that the noised means give.
_DIRECTIONS = 96
_MOST_WEIGHTS = 60_000
_ACCURACY_SHARE = 0.01
_CONTESTS = 6


class Classifier(NamedTuple):
    weights: Any  # (d, classes)
    biases: Any
    accuracy: Any  # On the real records, noised.

    def logits(self, vectors: Any) -> Any:
        return vectors @ self.weights + self.biases


def is_affordable(width: int, counts: np.ndarray, sigma: float) -> bool:
    """Whether gradients would say more than the means do. `sigma` is the whole budget's."""
    return 1 < len(counts) <= _MOST_WEIGHTS / width and counts.sum() / sigma > 4 * width


def measure_classifier(
    ask: Callable[[Query, float], Measurement],
    vector_of: Callable[[Any], jax.Array],
    sample: np.ndarray,
    means: np.ndarray,
    counts: np.ndarray,
    share: float,
) -> Classifier:
    """Gradient descent on the cross-entropy (Abadi et al. 2016), with every record in every step.

    Args:
        ask: A curator's `measure`. Its records have a `label`.
        vector_of: From a record to (d,).
        sample: (n, d) Synthetic vectors, by which the steps are preconditioned.
        means: (classes, d) Noised.
        counts: Of the classes, noised.
        share: Of the budget.
    """
    centre, rows = sample.mean(0), counts.sum()
    white = _whitening(sample - centre)
    squared = float(np.median(np.square(white(sample - centre)).sum(1))) + 1
    means, bound = white(means - centre), _CLIP * squared**0.5
    biases = np.log(counts / rows) - np.square(means).sum(1) / 2
    weights, velocity = _START * np.column_stack([means, biases]), 0.0

    def inputs(record: Any) -> jax.Array:
        return jnp.append(white(vector_of(record) - centre), 1)

    for i in range(1, _STEPS + 1):

        def gradient(record: Any, known: np.ndarray = weights.astype(np.float32)) -> Outer:  # noqa: B008
            x = inputs(record)
            return Outer(
                jax.nn.one_hot(record.label, len(known)) - jax.nn.softmax(known @ x), x / bound
            )

        part = (1 - _ACCURACY_SHARE) * share / _STEPS
        _, total, sigma = ask(Query(f"gradient {i}", gradient, 1.0), part)
        # Smaller steps where the noise would outweigh them.
        pace = _PACE * min(rows / sigma / (6 * squared), 1.5)
        velocity = _MOMENTUM * velocity + bound * total.reshape(weights.shape) / rows
        weights = weights + pace * velocity

    def is_right(record: Any) -> jax.Array:
        guess = (weights.astype(np.float32) @ inputs(record)).argmax()
        return jnp.where(guess == record.label, 0.5, -0.5)[None]

    right = ask(Query("accuracy", is_right, 0.5), _ACCURACY_SHARE * share).total.item()
    slopes = white(weights[:, :-1]).T  # The whitening is symmetric.
    found = slopes, weights[:, -1] - centre @ slopes, np.clip(0.5 + right / rows, 0, 1)
    return Classifier(*(np.asarray(array, np.float32) for array in found))


def margins(logits: jax.Array) -> jax.Array:
    """(n, classes) How far each class is ahead of the best other.

    >>> margins(jnp.array([[3.0, 1, 0]])).tolist()
    [[2.0, -2.0, -3.0]]
    """
    first, second = jax.lax.top_k(logits, 2)[0].T[:, :, None]
    return logits - jnp.where(logits == first, second, first)


def chosen(key: jax.Array, scores: jax.Array, labels: jax.Array) -> jax.Array:
    """For each label a candidate. A class gets those that score best for it, in no order.

    >>> scores = jnp.array([[1.0, 0], [0, 1], [2, 0], [0, 0]])
    >>> sorted(chosen(jax.random.key(0), scores, jnp.array([0, 1, 0])).tolist())
    [0, 1, 2]
    """
    order = jnp.lexsort((jax.random.uniform(key, labels.shape), labels))
    ranks = jnp.argsort(order) - jnp.searchsorted(labels[order], labels)
    picks = jnp.argsort(-scores, axis=0)[ranks, labels]
    for _ in range(_CONTESTS):  # A candidate that several classes want goes to the best for it.
        best = jnp.full(len(scores), -jnp.inf).at[picks].max(scores[picks, labels])
        scores = jnp.where(scores < best[:, None], -jnp.inf, scores)
        picks = jnp.argsort(-scores, axis=0)[ranks, labels]
    return picks


def usual_lead(logits: Any) -> Any:
    """A scale for logits that a class which is never ahead does not disturb."""
    return jnp.median(margins(logits).max(1)) + 1e-9


def _whitening(centred: np.ndarray) -> Callable[[Any], Any]:
    """It gives the widest directions a variance of 1, and scales the others as the last one."""
    _, spreads, directions = np.linalg.svd(centred / len(centred) ** 0.5, full_matrices=False)
    spreads, directions = spreads[:_DIRECTIONS].clip(1e-3 * spreads[0]), directions[:_DIRECTIONS]
    shrinks = 1 - spreads[-1] / spreads
    return lambda x: (x - (x @ directions.T * shrinks) @ directions) / spreads[-1]
