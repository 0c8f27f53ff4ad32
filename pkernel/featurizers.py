"""Networks φ for deep kernels. Each takes `(x, train)` and returns (N, features)."""

from collections.abc import Sequence

import chex
import flax.linen as nn
import jax


class ConvFeaturizer(nn.Module):
    """The paper's featurizer: five convolutions with batch norm and LeakyReLU, and a dense layer.

    The paper gives no widths or strides. Here each convolution halves the side. Put all groups in
    one batch, since batch norm would erase the difference between groups that go through it apart.

    >>> images = jax.numpy.zeros((2, 64, 64, 3))
    >>> ConvFeaturizer().init_with_output(jax.random.key(0), images)[0].shape
    (2, 300)
    """

    widths: Sequence[int] = (16, 32, 32, 64, 64)
    features: int = 300

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        chex.assert_rank(
            x, 4, custom_message="Images must have shape (N, height, width, channels)."
        )
        for width in self.widths:
            x = nn.Conv(width, (3, 3), strides=2, use_bias=False)(x)
            x = nn.leaky_relu(nn.BatchNorm(use_running_average=not train, momentum=0.9)(x))
        return nn.Dense(self.features)(x.reshape(len(x), -1))


class MLPFeaturizer(nn.Module):
    """Dense layers with LeakyReLU, for rows of numbers.

    >>> rows = jax.numpy.ones((5, 7))
    >>> MLPFeaturizer(features=2).init_with_output(jax.random.key(0), rows)[0].shape
    (5, 2)
    """

    widths: Sequence[int] = (128, 128)
    features: int = 32

    @nn.compact
    def __call__(self, x: jax.Array, train: bool = False) -> jax.Array:
        x = x.reshape(len(x), -1)
        for width in self.widths:
            x = nn.leaky_relu(nn.Dense(width)(x))
        return nn.Dense(self.features)(x)
