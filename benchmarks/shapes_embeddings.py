"""Embeddings of the 3D Shapes look-alike, by a network that has learned all six factors."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

import pkernel
from pearlkit.io.sources import open_images

FACTORS = ("floor_hue", "wall_hue", "object_hue", "scale", "shape", "orientation")
_STEPS, _BATCH, _WIDTH = 1500, 64, 64


class Network(nn.Module):
    classes: tuple[int, ...]

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> tuple[jax.Array, list[jax.Array]]:
        hidden = pkernel.ConvFeaturizer(features=256)(images / 255, train)
        embeddings = nn.Dense(_WIDTH)(nn.leaky_relu(hidden))
        return embeddings, [nn.Dense(count)(embeddings) for count in self.classes]


def embedded(rows: int) -> dict[str, np.ndarray]:
    """`embeddings` and each factor, for that many images which the network never saw."""
    images = open_images("shapes-lookalike")
    factors = np.column_stack([images.attributes[name] for name in FACTORS])
    order = np.random.default_rng(0).permutation(len(images))
    network = Network(tuple(factors.max(0) + 1))
    optimizer = optax.adamw(optax.cosine_decay_schedule(3e-3, _STEPS))

    def loss(params: Any, stats: Any, x: jax.Array, y: jax.Array) -> tuple[jax.Array, Any]:
        (_, logits), stats = network.apply(
            {"params": params, **stats}, x, True, mutable=["batch_stats"]
        )
        losses = map(optax.softmax_cross_entropy_with_integer_labels, logits, y.T)
        return jnp.mean(jnp.stack(list(losses))), stats

    @jax.jit
    def step(carry: tuple, x: jax.Array, y: jax.Array) -> tuple:
        params, stats, state = carry
        slope, stats = jax.grad(loss, has_aux=True)(params, stats, x, y)
        updates, state = optimizer.update(slope, state, params)
        return optax.apply_updates(params, updates), stats, state

    stats = dict(network.init(jax.random.key(0), images.read(order[:2]), False))
    params = stats.pop("params")
    carry = params, stats, optimizer.init(params)
    for batch in order[rows : rows + _STEPS * _BATCH].reshape(_STEPS, _BATCH):
        carry = step(carry, images.read(batch), factors[batch])
    embed = jax.jit(lambda x: network.apply({"params": carry[0], **carry[1]}, x, False)[0])
    parts = [embed(images.read(some)) for some in np.array_split(order[:rows], rows // 500)]
    return {
        "embeddings": np.concatenate(parts),
        **dict(zip(FACTORS, factors[order[:rows]].T, strict=True)),
    }
