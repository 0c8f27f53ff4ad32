"""Private embeddings, as a stream for the curator."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from pearlkit.errors import UserError
from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.synthesis.classes import PrivateLabels, composed
from pearlkit.terminal import note

_WIDEST = 4096


@dataclasses.dataclass(frozen=True)
class PrivateEmbeddings:
    embeddings: EmbeddingSet
    labels: PrivateLabels

    @property
    def needs_threshold(self) -> bool:
        return self.labels.needs_threshold

    def batches(self) -> Iterator[np.ndarray]:
        return self.labels.batches(self.embeddings.width)

    def zeros(self, batch: np.ndarray) -> np.ndarray:
        return np.zeros((len(batch), 1), np.int8)


def private_embeddings(embeddings: EmbeddingSet, declared: tuple[str, ...]) -> PrivateEmbeddings:
    """A row that is not finite is left out, whatever the others are."""
    if embeddings.width > _WIDEST:
        raise UserError(
            f"The embeddings in {embeddings.name} are {embeddings.width:,} wide, and the limit is "
            f"{_WIDEST:,}. Use a smaller encoder, or a public projection."
        )
    if len(finite := embeddings.finite()) < len(embeddings):
        note(f"Left out {len(embeddings) - len(finite):,} embeddings with a NaN or an infinity.")
    names = tuple(dict.fromkeys(map(composed, declared)))
    labels = PrivateLabels("embeddings", len(finite), finite.labels, names)
    labels.check(embeddings.name)
    return PrivateEmbeddings(finite, labels)
