"""Images and tables as PEARL takes them: vectors in the unit cube, and a network to make those."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import flax.linen as nn
import jax
import numpy as np

import pearl
from pearl.privacy.journal import Entry
from pearlkit.synthesis.images.domain import ImageDomain
from pearlkit.synthesis.published.encoding import Encoding
from pearlkit.synthesis.tables.domain import DECLARED, TableDomain
from pearlkit.table.table import Table, joined

Maker = Callable[..., Any]


class _Own(nn.Module):
    """A user's network, with records of the right shape. Samples are kept in the unit cube."""

    network: nn.Module
    shape: tuple[int, ...]

    def __call__(self, key: jax.Array, labels: jax.Array, train: bool = False) -> jax.Array:
        x = self.network(key, labels, train).reshape(len(labels), *self.shape)
        return x if train else x.clip(0, 1)


def _made(own: Maker, shape: tuple[int, ...], *fields: Any) -> nn.Module:
    return _Own(own if isinstance(own, nn.Module) else own(*fields), shape)


class ImageVectors(ImageDomain):
    def network(self, noise: int, own: Maker | None = None) -> nn.Module:
        """`own` is a module, or makes one from the fields that ours is made from."""
        fields = self.shape, max(len(self.classes), 1), noise
        return pearl.ImageNetwork(*fields) if own is None else _made(own, self.shape, *fields)


class TableVectors(TableDomain):
    @property
    def width(self) -> int:
        return Encoding(self.schema).width

    def network(self, noise: int, own: Maker | None = None) -> nn.Module:
        """`own` is a module, or makes one from the fields that ours is made from."""
        layout = Encoding(self.schema)
        fields = layout.num_numeric, layout.category_sizes, layout.num_classes, noise
        return pearl.TableNetwork(*fields) if own is None else _made(own, (self.width,), *fields)

    def taken_as_public(self, entries: Sequence[Entry]) -> list[str]:
        return [self.header, DECLARED]

    def decode(self, batches: Iterable[pearl.Record]) -> Table:
        return joined(Encoding(self.schema).decode(*batch) for batch in batches)

    def write(
        self, file: BinaryIO, path: Path, labels: np.ndarray, batches: Iterable[pearl.Record]
    ) -> None:
        self.write_rows(file, path, (self.decode([batch]) for batch in batches))


Vectors = ImageVectors | TableVectors
