"""Moving points a little, until they no longer tell an attribute, while all else stays in them.

Features say nothing of an attribute if they are independent of its expected value given the inputs,
and that value can be computed for a new row whose attribute is unknown. First its linear effect is
taken out. Then each point is moved, by an amount in proportion to it, down the slope of a witness:
the function that best tells the groups apart in a deep kernel, for how steep it is. Each round
trains that kernel further on the moved points. Noise before the rounds lets a discrete value blend
with its neighbours, and noise after them blurs what is too fine for the kernel.
Reference: Sobolev descent, in Mroueh, Sercu and Raj (2019).

>>> import jax
>>> from pkernel import erasure
>>> keys = jax.random.split(jax.random.key(0), 3)
>>> group = jax.random.bernoulli(keys[0], shape=(2000, 1)) * 1.0
>>> points = jax.random.normal(keys[1], (2000, 2)) * jnp.hstack([1 + 2 * group, group**0])
>>> flow = erasure.fit(keys[2], points, group, rounds=16, steps=50)
>>> features = erasure.apply(jax.random.split(keys[2], 2000), flow, points, group)
>>> spreads = [features[group[:, 0] == each, 0].std() for each in (0, 1)]  # They were 1 and 3.
>>> print(abs(spreads[1] / spreads[0] - 1) < 0.1, jnp.corrcoef(points.T, features.T)[1, 3] > 0.85)
True True
"""

import functools
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

from pkernel import checks

__all__ = ["Flow", "apply", "fit"]

_HIDDEN = (128, 64)
_PARTICLES, _BATCH = 50_000, 256
_RESTART = 20  # Rounds. A kernel that is only ever trained further stops finding new leaks.
_OBSERVED = 0.3  # The weight of the attribute itself beside its expected value, which has errors.
_RIDGE, _ITERATIONS, _LONGEST_MOVE = 0.01, 15, 1.0
_STRIDES = (0.7, 0.15)  # Of the first round and the last. Short ones add less error of their own.
_OPTIMIZER = optax.adam(5e-3)

_Layers = list[tuple[jax.Array, jax.Array]]


class Flow(NamedTuple):
    """What `fit` learns and `apply` follows.

    Attributes:
        layers: The weights and biases of each round's kernel, with the rounds on the first axis.
        witnesses: (rounds, features of the kernel, k), for each of the k attributes.
        shift: (k, d) the linear part, which is taken out before the rounds.
        centre: (k,) the mean of the expected values.
        spread: (k,) the attributes' standard deviations.
        noise: (d,) the deviations of the noise before the rounds.
        blur: (d,) those of the noise after them.
    """

    layers: _Layers
    witnesses: jax.Array
    shift: jax.Array
    centre: jax.Array
    spread: jax.Array
    noise: jax.Array
    blur: jax.Array

    def shortened(self, rounds: int) -> "Flow":
        """Only the first rounds, which keep more and hide less.

        Args:
            rounds: How many.
        """
        layers, witnesses = jax.tree.map(lambda each: each[:rounds], (self.layers, self.witnesses))
        return self._replace(layers=layers, witnesses=witnesses)


def fit(
    key: jax.Array,
    points: ArrayLike,
    expected: ArrayLike,
    attributes: ArrayLike | None = None,
    *,
    noise: ArrayLike = 0.3,
    rounds: int = 60,
    steps: int = 200,
) -> Flow:
    """A flow after which the points tell next to nothing of the attributes. It has no certificate.

    Args:
        key: Draws the noise, the batches and the kernels' first weights.
        points: (n, d), of about unit spread. The flow moves them as little as it can, so a wider
            column is kept better.
        expected: (n, k), a prediction of `attributes` from what will be known of a new row. For a
            group, this is its probability. What the prediction misses is erased only in part.
        attributes: (n, k), with a column of 0 and 1 for each group. Cut a quantity into ranges,
            or only its mean is hidden. By default they are `expected`.
        noise: The deviation of the noise that is added before the rounds, and again after them:
            one, or one for each column. Discrete values need about 0.3, and embeddings less.
        rounds: How often the points are moved.
        steps: Of training the kernel, in each round.
    """
    points, expected = _checked(points, expected)
    attributes = expected if attributes is None else checks.finite_floats("attributes", attributes)
    chex.assert_equal_shape([expected, attributes], custom_message="attributes must be (n, k).")
    checks.enough_samples(len(points), 2)
    checks.require(noise, lambda value: value >= 0, "noise must not be negative.")
    if min(rounds, steps) < 1:
        raise ValueError("rounds and steps must be at least 1.")
    noise = jnp.broadcast_to(jnp.asarray(noise, points.dtype), points.shape[1:])
    return _fit(key, points, expected, attributes, noise, rounds, steps)


def apply(keys: jax.Array, flow: Flow, points: ArrayLike, expected: ArrayLike) -> jax.Array:
    """(n, d) features. Each row's depend on that row and its key alone.

    Args:
        keys: (n,), which draw each row's noise. They must be secret, and a row that is encoded
            again must get the same one, or an attacker can average the noise away.
        flow: From `fit`.
        points: (n, d), like those that it was fitted to.
        expected: (n, k), from the same predictor.
    """
    points, expected = _checked(points, expected)
    chex.assert_shape(keys, points.shape[:1], custom_message="keys must have one for each row.")
    widths = flow.layers[0][0].shape[1], len(flow.centre)
    if (points.shape[1], expected.shape[1]) != widths:
        raise ValueError(f"points and expected must be {widths[0]} and {widths[1]} columns wide.")
    return _apply(keys, flow, points, expected)


def _checked(points: ArrayLike, expected: ArrayLike) -> tuple[jax.Array, jax.Array]:
    x, u = checks.finite_floats("points", points), checks.finite_floats("expected", expected)
    chex.assert_rank([x, u], 2, custom_message="points must be (n, d), and expected (n, k).")
    chex.assert_equal_shape_prefix([x, u], 1, custom_message="expected must have n rows.")
    return x, u.astype(x.dtype)


@jax.jit
def _apply(keys: jax.Array, flow: Flow, points: jax.Array, expected: jax.Array) -> jax.Array:
    draw = functools.partial(jax.random.normal, shape=(2, points.shape[1]), dtype=points.dtype)
    noise, signs = jax.vmap(draw)(keys), (expected - flow.centre) / flow.spread
    moved, _ = jax.lax.scan(
        lambda z, each: (_moved(each[0], each[1], z, signs), None),
        points - signs @ flow.shift + flow.noise * noise[:, 0],
        (flow.layers, flow.witnesses),
    )
    return moved + flow.blur * noise[:, 1]


@functools.partial(jax.jit, static_argnames=("rounds", "steps"))
def _fit(
    key: jax.Array,
    points: jax.Array,
    expected: jax.Array,
    attributes: jax.Array,
    noise: jax.Array,
    rounds: int,
    steps: int,
) -> Flow:
    rows_key, noise_key, rounds_key = jax.random.split(key, 3)
    centre, spread = expected.mean(0), jnp.maximum(attributes.std(0), 1e-6)
    signs = (expected - centre) / spread
    labels = (1 - _OBSERVED) * signs + _OBSERVED * (attributes - attributes.mean(0)) / spread
    gram = signs.T @ signs / len(signs) + 1e-3 * jnp.eye(len(centre), dtype=signs.dtype)
    shift = jnp.linalg.solve(gram, signs.T @ (points - points.mean(0)) / len(signs))
    points -= signs @ shift
    rows, weights = _particles(rows_key, signs)
    signs, labels = signs[rows], labels[rows].astype(points.dtype)
    start = points[rows] + noise * jax.random.normal(noise_key, points[rows].shape, points.dtype)
    widths = (points.shape[1], *_HIDDEN, labels.shape[1])

    def one_round(carry: tuple[jax.Array, _Layers], i: jax.Array) -> tuple[tuple, tuple]:
        z, network = carry
        keys = jax.random.split(jax.random.fold_in(rounds_key, i), 3)
        fresh = _network(keys[0], widths, z.dtype)
        network = jax.tree.map(functools.partial(jnp.where, i % _RESTART == 0), fresh, network)
        network = _trained(keys[1], network, z, labels, weights, steps)
        stride = _STRIDES[0] * (_STRIDES[1] / _STRIDES[0]) ** (i / rounds).astype(z.dtype)
        witness = stride * _witness(keys[2], network[:-1], z, signs, labels, weights)
        return (_moved(network[:-1], witness, z, signs), network), (network[:-1], witness)

    first = start, _network(key, widths, start.dtype)
    _, (layers, witnesses) = jax.lax.scan(one_round, first, jnp.arange(rounds))
    return Flow(layers, witnesses, shift, centre, spread, noise, noise)


def _particles(key: jax.Array, signs: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Rows, with those of small groups drawn more often, and the weights that make up for that."""
    count, odds = min(_PARTICLES, 8 * len(signs)), 1 + jnp.square(signs).mean(1)
    places = (jnp.arange(count) + jax.random.uniform(key)) / count
    rows = jnp.minimum(jnp.searchsorted(odds.cumsum() / odds.sum(), places), len(signs) - 1)
    return rows, (1 / odds[rows] / (1 / odds[rows]).mean())[:, None]


def _network(key: jax.Array, widths: tuple[int, ...], dtype: jnp.dtype) -> _Layers:
    """Its last layer, which is the attacker's, starts at zero."""
    keys, scales = jax.random.split(key, 3), (widths[0] ** -0.5, widths[1] ** -0.5, 0)
    return [
        (scale * jax.random.normal(own, (rows, columns), dtype), jnp.zeros(columns, dtype))
        for own, scale, rows, columns in zip(keys, scales, widths, widths[1:], strict=False)
    ]


def _hidden(layers: _Layers, z: jax.Array) -> jax.Array:
    for weight, bias in layers:
        z = jnp.tanh(z @ weight + bias)
    return z


def _features(layers: _Layers, z: jax.Array) -> jax.Array:
    """The kernel is their inner product."""
    return jnp.concatenate([_hidden(layers, z), z], 1)


def _trained(
    key: jax.Array,
    network: _Layers,
    z: jax.Array,
    labels: jax.Array,
    weights: jax.Array,
    steps: int,
) -> _Layers:
    def loss(network: _Layers, rows: jax.Array) -> jax.Array:
        guesses = _hidden(network[:-1], z[rows]) @ network[-1][0] + network[-1][1]
        return (weights[rows] * jnp.square(guesses - labels[rows])).mean()

    def step(carry: tuple, rows: jax.Array) -> tuple[tuple, None]:
        updates, state = _OPTIMIZER.update(jax.grad(loss)(carry[0], rows), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    batches = jax.random.randint(key, (steps, _BATCH), 0, len(z))
    return jax.lax.scan(step, (network, _OPTIMIZER.init(network)), batches)[0][0]


def _witness(
    key: jax.Array,
    layers: _Layers,
    z: jax.Array,
    signs: jax.Array,
    labels: jax.Array,
    weights: jax.Array,
) -> jax.Array:
    """The shortest move that cancels, to first order, the features' covariance with the labels.

    That is a linear system in the features' slopes, which one random direction a row estimates.
    """
    direction = jax.random.rademacher(key, z.shape, z.dtype)
    features, slopes = jax.jvp(functools.partial(_features, layers), (z,), (direction,))
    gaps = features.T @ (weights * (labels - (weights * labels).mean(0))) / len(z)
    diagonal = jnp.square(slopes).T @ (weights * jnp.square(signs)) / len(z)
    ridge = _RIDGE * diagonal[: _HIDDEN[-1]].mean(0) + 1e-6

    def effect(witness: jax.Array) -> jax.Array:
        moves = ((slopes @ witness) * signs).sum(1, keepdims=True)
        return slopes.T @ (weights * moves * signs) / len(z) + ridge * witness

    witness, _ = jax.scipy.sparse.linalg.cg(
        effect, gaps, maxiter=_ITERATIONS, M=lambda each: each / (diagonal + ridge)
    )
    return witness


def _moved(layers: _Layers, witness: jax.Array, z: jax.Array, signs: jax.Array) -> jax.Array:
    _, pull_back = jax.vjp(functools.partial(_features, layers), z)
    (move,) = pull_back(signs @ witness.T)
    squares = jnp.square(move).sum(1, keepdims=True)
    return z - move * jax.lax.rsqrt(jnp.maximum(squares / _LONGEST_MOVE**2, 1))
