"""The network under a deep-kernel run: ours for the kind of data, or the config's own."""

import dataclasses
import inspect
from collections.abc import Hashable

import flax.linen as nn
import jax
import numpy as np

import pkernel
from pearlkit.experiments.own_networks import trial


@dataclasses.dataclass(frozen=True)
class Network:
    """A kernel as a static argument of `jit`. A user's module need not be hashable."""

    kernel: pkernel.DeepKernel = dataclasses.field(compare=False)
    key: Hashable


class _Own(nn.Module):
    """Calls a module with `train` only if it takes that, and flattens what it gives."""

    network: nn.Module

    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        takes_train = "train" in inspect.signature(type(self.network).__call__).parameters
        features = self.network(x, train=train) if takes_train else self.network(x)
        return features.reshape(features.shape[0], -1)


def network_of(own: nn.Module | None, widths: tuple[int, ...], features: int, rank: int) -> Network:
    """`rank` is that of a batch of inputs: 4 for images, and 2 for vectors."""
    if own is not None:
        return Network(pkernel.DeepKernel(_Own(own)), id(own))
    ours = (pkernel.ConvFeaturizer if rank == 4 else pkernel.MLPFeaturizer)(widths, features)
    return Network(pkernel.DeepKernel(ours), ours)


def check_featurizer(own: nn.Module, shape: tuple[int, ...]) -> None:
    """Trace it on inputs of this shape, so that a mistake shows before anything is written."""
    x = np.zeros((7, *shape), np.float32)
    cure = "Give it `__call__(self, x, train)`, with a row of features for each row of x."
    trial(lambda: _Own(own), (x,), len(x), f"featurizer, on inputs of shape {x.shape},", cure)
