"""A generator of photographs: scenes flow towards each cluster's measured activations.

A step moves a scene up the slope of one weighted sum of its features. Those weights are a damped
Gauss–Newton step for the cluster's mean, found on trial scenes, and then serve any new scene. Each
scene also leans a little towards other classes, since real ones overlap. Of the results, each
cluster gets those of its kind that the measured classifier most surely gives to its class.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np

from pearl.classifier import Classifier, chosen, margins, usual_lead
from pearl.generators import Variables
from pearl.photos.measuring import PhotoMeasurements, visible
from pearl.photos.network import WIDTH, Network, random_filters, standardised
from pearl.photos.scenes import Canvas, Textures, scenes, toned

_BATCH = 20  # So few images at once stay in a processor's cache.
_THREADS = 4
_TRIALS, _MOST_TRIALS = 400, 6000  # For each cluster, and in all.
_PACE, _DAMPING, _SMOOTHNESS = 0.9, 0.05, 0.6
_USUAL_NOISE = 0.002  # Of the radius. With more, the steps are damped more.
_LEANING, _CANDIDATES = 0.45, 3
_BARRED = 100  # More than any margin: how far a candidate of another cluster is behind.
_LONGEST_MOVE = 0.12  # In a step, as the root mean square over an image.


@dataclasses.dataclass(frozen=True)
class PhotoGenerator:
    """`init` gives only the form of its variables, which `fitting` computes."""

    shape: tuple[int, int, int]
    class_shares: tuple[float, ...]
    clusters: int  # In all classes together.
    steps: int
    is_sorted: bool  # Whether it has a classifier.

    def init(self, key: jax.Array) -> Variables:
        classes, spectrum = len(self.class_shares), Canvas(self.shape).spectrum
        filters = random_filters(np.random.default_rng(0), self.shape[2])
        with jax.ensure_compile_time_eval():
            network = standardised(filters, [jnp.zeros((2, *spectrum.shape))])
        parting = Classifier(np.zeros((WIDTH, classes)), np.zeros(classes), np.zeros(()))
        return {
            "textures": Textures(np.zeros((self.clusters, spectrum.size)), np.zeros(spectrum.size)),
            "network": network,
            "pushes": np.zeros((self.steps, self.clusters, WIDTH)),
            "members": np.zeros((classes, self.clusters)),
            "classifier": parting if self.is_sorted else None,
        }

    def sample(self, key: jax.Array, variables: Variables, labels: jax.Array) -> jax.Array:
        """Do not compile this. In a compiled loop, a CPU's convolutions are seven times slower."""
        batches = math.ceil(len(labels) * (_CANDIDATES if self.is_sorted else 1.1) / _BATCH)
        cluster_key, choice_key, *keys = jax.random.split(key, batches + 2)
        clusters = jax.random.categorical(cluster_key, jnp.log(variables["members"][labels]))
        origins = np.resize(clusters, (batches, _BATCH))

        def batch(key: jax.Array, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return jax.device_get(self._candidates(key, variables, own))

        # XLA hardly spreads so small a batch over the cores.
        with ThreadPoolExecutor(_THREADS) as pool:
            images, logits = map(np.concatenate, zip(*pool.map(batch, keys, origins), strict=True))
        return self._best(choice_key, variables, images, logits, origins.ravel(), clusters)

    @functools.partial(jax.jit, static_argnums=0)
    def _candidates(
        self, key: jax.Array, variables: Variables, clusters: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Images that are meant for those clusters, and their logits if there is a classifier."""
        canvas, classes = Canvas(self.shape), len(self.class_shares)
        textures, network, members = (variables[k] for k in ("textures", "network", "members"))
        lean_key, key = jax.random.split(key)
        # However many classes there are, a scene leans towards about ten.
        lean = jax.random.normal(lean_key, (len(clusters), classes)) * min(10 / classes, 1) ** 0.5
        lean = _LEANING * self.is_sorted * (lean - lean.mean(1, keepdims=True)) @ members
        levels = scenes(key, canvas, textures, clusters)
        for pushes in variables["pushes"]:
            levels = _moved(canvas, textures, network, levels, pushes[clusters] + lean @ pushes)
        images = toned(levels)
        if self.is_sorted:
            return images, variables["classifier"].logits(network(images))
        return images, jnp.zeros((len(images), 0))

    @functools.partial(jax.jit, static_argnums=0)
    def _best(
        self,
        key: jax.Array,
        variables: Variables,
        images: jax.Array,
        logits: jax.Array,
        origins: jax.Array,
        clusters: jax.Array,
    ) -> jax.Array:
        """An image for each of the `clusters`. Choosing by class would starve its hard ones."""
        scores = _BARRED * jax.nn.one_hot(origins, self.clusters)
        if self.is_sorted:
            owners = variables["members"].argmax(0)
            scores = _BARRED * _counterparts(variables["textures"].means, owners)[origins]
            scores += (margins(logits) / usual_lead(logits))[:, owners]
        found = images[chosen(key, scores - _burnt(images)[:, None], clusters)]
        return jax.vmap(Canvas(self.shape).enlarged)(found)


def fitting(
    key: jax.Array, generator: PhotoGenerator, measured: PhotoMeasurements
) -> Iterator[np.ndarray]:
    """The (clusters, WIDTH) weights of each step in turn."""
    canvas, (textures, network, target, noise, _, members) = Canvas(generator.shape), measured
    count, shares = generator.clusters, np.array(generator.class_shares) @ members
    trials = max(min(max(_TRIALS * count, 2000), _MOST_TRIALS), 4 * count)
    clusters = np.resize(np.arange(count), (math.ceil(trials / _BATCH), _BATCH))
    places = np.float32(clusters.ravel() == np.arange(count)[:, None])
    keys = jax.random.split(key, (generator.steps + 1, len(clusters)))
    start = jax.jit(lambda key, own: scenes(key, canvas, textures, own))
    move = jax.jit(lambda levels, pushes: _moved(canvas, textures, network, levels, pushes))

    @jax.jit
    def probe(key: jax.Array, levels: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The features, and how they answer a random move."""
        waves = _ease(canvas, textures) * jax.random.normal(key, (_BATCH, canvas.spectrum.size))
        return jax.jvp(lambda own: network(toned(own)), (levels,), (jax.vmap(canvas.image)(waves),))

    target = visible(target, noise, members, shares)
    damping = _DAMPING * np.clip((shares @ noise / network.radius / _USUAL_NOISE) ** 2, 0.5, 20)
    batches, response = list(map(start, keys[0], clusters)), 0
    for step, step_keys in enumerate(keys[1:]):
        features, changes = map(np.concatenate, zip(*map(probe, step_keys, batches), strict=True))
        response = (response + changes.T @ changes / len(changes)) / (2 if step else 1)
        means = places @ features / places.sum(1, keepdims=True)
        within = features - means[clusters.ravel()]
        brake = np.eye(WIDTH) + 3 * within.T @ within / len(within)
        system = response + damping * np.trace(response) / WIDTH * brake
        pushes = (_PACE * np.linalg.solve(system, (target - means).T).T).astype(np.float32)
        yield pushes
        if step + 1 < generator.steps:
            batches = list(map(move, batches, pushes[clusters]))


def _ease(canvas: Canvas, textures: Textures) -> jax.Array:
    """How far each wave moves: more if it is strong, up to a limit that spares the level."""
    sizes = textures.spreads / canvas.spectrum.weights
    return canvas.spectrum.weights * jnp.minimum(sizes, 0.2 * sizes.max()) ** _SMOOTHNESS


def _moved(
    canvas: Canvas, textures: Textures, network: Network, levels: jax.Array, pushes: jax.Array
) -> jax.Array:
    def change(waves: jax.Array) -> jax.Array:
        return jax.vmap(canvas.image)(_ease(canvas, textures) * waves)

    def gain(waves: jax.Array) -> jax.Array:
        return (network(toned(levels + change(waves))) * pushes).sum()

    move = change(jax.grad(gain)(jnp.zeros((len(levels), canvas.spectrum.size))))
    length = jnp.sqrt(jnp.square(move).mean((1, 2, 3), keepdims=True))
    return levels + move / jnp.maximum(length / _LONGEST_MOVE, 1)


def _counterparts(means: jax.Array, owners: jax.Array) -> jax.Array:
    """(clusters, clusters) For each row's cluster, which is the likest to it in each class.

    >>> _counterparts(jnp.array([[0.0], [9], [1], [5]]), jnp.array([0, 0, 1, 1]))[1].tolist()
    [False, True, False, True]
    """
    distances = jnp.square(means).sum(1)[:, None] - 2 * means @ means.T
    return (distances <= jax.ops.segment_min(distances, owners, len(owners))[owners]).T


def _burnt(images: jax.Array) -> jax.Array:
    """A penalty that passes over an image with much more black, white or pure colour than most."""
    shares = (abs(images - 0.5) > 0.45).any(-1).mean((1, 2))
    return 30 * (shares - 2 * jnp.median(shares) - 0.1).clip(0)
