"""What was measured of embeddings, and the mixture that follows from it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

import pearl
from pearl.classifier import Classifier
from pearl.embeddings.mixture import MixtureGenerator, fitted
from pearl.embeddings.scale import Scale
from pearl.images.measurements import ImageMeasurements
from pearl.privacy.journal import Entry
from pearlkit.store.formats import Document
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.conditional import public_of_labels
from pearlkit.synthesis.embeddings.model import EmbeddingDomain, EmbeddingModel, form_of
from pearlkit.synthesis.embeddings.recipe import EmbeddingRecipe
from pearlkit.synthesis.images.stored import restored_answers, restored_classifier
from pearlkit.training import Log


@dataclasses.dataclass(frozen=True)
class MeasuredEmbeddings:
    domain: EmbeddingDomain
    rows: float
    class_counts: np.ndarray
    scale: Scale
    answers: ImageMeasurements
    classifier: Classifier | None
    recipe: EmbeddingRecipe

    def claims(self, entries: Sequence[Entry]) -> Document:
        labels = public_of_labels("embeddings", self.domain.classes, entries)
        return {"taken_as_public": ["The embeddings' width.", *labels], "records": "embeddings"}

    def fit(self, folder: Path) -> tuple[EmbeddingModel, Log]:
        generator = MixtureGenerator(
            self.domain.width,
            tuple(pearl.auxiliary.class_shares(self.class_counts).tolist()),
            tuple(self.answers.clusters.used.sum(1).tolist()),
            len(self.answers.axes.spreads),
            self.classifier is not None,
        )
        variables = fitted(self.scale, self.answers, self.classifier, self.class_counts)
        return EmbeddingModel(self.domain, generator, variables, form_of(generator)), Log()

    def describe(
        self, folder: Path, model: EmbeddingModel, privacy: Document, rows: int, seed: int
    ) -> None:
        """Embeddings have nothing to look at."""

    def stored(self) -> Stored:
        document = {"method": "embeddings", "domain": self.domain.to_json(), "rows": self.rows}
        frame = self.answers.frame | {"scale": self.scale, "classifier": self.classifier}
        return Stored.of(document, self.class_counts, frame, self.answers.measurements)

    @classmethod
    def restored(cls, stored: Stored, recipe: EmbeddingRecipe) -> Self:
        (document, arrays), scale = stored, stored.fields(Scale, "scale")
        domain, answers = (
            EmbeddingDomain.from_json(document["domain"]),
            restored_answers(stored, scale),
        )
        known = (
            document["rows"],
            arrays["class_counts"],
            scale,
            answers,
            restored_classifier(stored),
        )
        return cls(domain, *known, recipe)
