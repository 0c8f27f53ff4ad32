"""Other ways to hide an attribute, for `hiding.py`. Each maps [train, test] inputs."""

from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax

import pkernel


def leace(parts: list[np.ndarray], group: np.ndarray) -> list[np.ndarray]:
    """Least-squares concept erasure (Belrose et al. 2023), by its authors' package."""
    import torch
    from concept_erasure import LeaceEraser

    mean, spread = parts[0].mean(0), parts[0].std(0) + 1e-9
    x = [torch.from_numpy((part - mean) / spread) for part in parts]
    eraser = LeaceEraser.fit(x[0], torch.from_numpy(group * 1.0))
    return [eraser(part).numpy() for part in x]


def kernel_features(
    parts: list[np.ndarray], target: np.ndarray, group: np.ndarray, weight: float, steps: int = 1500
) -> list[np.ndarray]:
    """Two continuous features, trained on cross-entropy plus `weight` times the power penalty."""
    key, body, head = jax.random.key(0), pkernel.MLPFeaturizer(features=2), nn.Dense(1)
    optimizer = optax.adamw(optax.cosine_decay_schedule(3e-3, steps), weight_decay=0.1)

    def loss(params: Any, state: Any, key: jax.Array, batch: tuple) -> tuple[jax.Array, Any]:
        x, y, groups = batch
        features = jax.numpy.asarray(body.apply(params[0], x))
        logits = jax.numpy.ravel(jax.numpy.asarray(head.apply(params[1], features)))
        penalty, state, _ = pkernel.power_penalty(key, features, groups, state, m=1024)
        return optax.sigmoid_binary_cross_entropy(logits, y).mean() + weight * penalty, state

    @jax.jit
    def step(carry: tuple, i: int, batch: tuple) -> tuple:
        params, opt_state, state = carry
        slope, state = jax.grad(loss, has_aux=True)(
            params, state, jax.random.fold_in(key, i), batch
        )
        updates, opt_state = optimizer.update(slope, opt_state, params)
        return optax.apply_updates(params, updates), opt_state, state

    params: Any = body.init(key, parts[0][:1]), head.init(key, np.zeros((1, 2)))
    carry = params, optimizer.init(params), pkernel.init_penalty()
    for i, rows in enumerate(np.random.default_rng(0).integers(len(target), size=(steps, 256))):
        carry = step(carry, i, (parts[0][rows], target[rows], group[rows]))
    return [np.asarray(body.apply(carry[0][0], part)) for part in parts]
