"""What is public about embeddings, and the stored form of their generator."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

import pearl
from pearl.embeddings.mixture import MixtureGenerator
from pearlkit.errors import UserError
from pearlkit.io.embeddings import Embeddings
from pearlkit.io.images.writing import write_npz
from pearlkit.store.formats import Document
from pearlkit.synthesis.conditional import ConditionalModel, labels_of
from pearlkit.synthesis.sample_size import Size


@dataclasses.dataclass(frozen=True)
class EmbeddingDomain:
    width: int
    classes: tuple[str, ...]  # Declared, or released by the curator. Empty without labels.

    @property
    def size(self) -> Size:
        return Size.of_embeddings(self.width)

    def decode(self, batches: Iterable[pearl.Record]) -> Embeddings:
        x, labels = map(np.concatenate, zip(*batches, strict=True))
        return Embeddings(x, labels_of(self.classes, labels))

    def write(
        self, file: BinaryIO, path: Path, labels: np.ndarray, batches: Iterable[pearl.Record]
    ) -> None:
        if path.suffix.lower() != self.size.suffix:
            raise UserError(f"Cannot write embeddings as {path.name!r}. End the name in .npz.")
        named, values = labels_of(self.classes, labels), (batch.x for batch in batches)
        write_npz(file, (len(labels), self.width), values, named, "embeddings")

    def to_json(self) -> Document:
        return {"kind": "embeddings", "width": self.width, "classes": self.classes}

    @classmethod
    def from_json(cls, document: Document) -> Self:
        return cls(document["width"], tuple(document["classes"]))


EmbeddingModel = ConditionalModel[EmbeddingDomain]


def form_of(generator: MixtureGenerator) -> Document:
    names = "clusters", "axes", "is_sorted"
    return {"method": "embeddings"} | {name: getattr(generator, name) for name in names}


def load(path: Path, document: Document, arrays: Document) -> EmbeddingModel:
    domain, shares = EmbeddingDomain.from_json(document["domain"]), tuple(document["class_shares"])
    form = tuple(document["clusters"]), document["axes"], document["is_sorted"]
    generator = MixtureGenerator(domain.width, shares, *form)
    return EmbeddingModel.from_stored(path, domain, generator, form_of(generator), arrays)
