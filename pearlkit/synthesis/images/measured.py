"""What was measured of images, and the templates that are fitted to it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np
import optax

import pearl
from pearl.images.features import FeatureMap
from pearl.images.measurements import ImageMeasurements
from pearl.images.start import first_guess
from pearl.images.templates import TemplateGenerator
from pearl.privacy.journal import Entry
from pearlkit.store.formats import Document
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.conditional import fit_variables
from pearlkit.synthesis.images.domain import ImageDomain
from pearlkit.synthesis.images.model import ImageModel, draw_samples, form_of
from pearlkit.synthesis.images.recipe import ImageRecipe
from pearlkit.synthesis.images.stored import restored_answers
from pearlkit.training import Log

_BATCH_PIXELS = 2**19


@dataclasses.dataclass(frozen=True)
class MeasuredImages:
    domain: ImageDomain
    rows: float
    class_counts: np.ndarray
    answers: ImageMeasurements
    recipe: ImageRecipe
    key: jax.Array  # For the fit. It has no part in the noise.
    origin: str = ""
    is_on_black: bool = False

    def claims(self, entries: Sequence[Entry]) -> Document:
        return self.domain.claims(entries)

    def fit(self, folder: Path) -> tuple[ImageModel, Log]:
        recipe, generator = self.recipe, self._generator()
        guess = first_guess(self.answers, self.class_counts, generator.factors)
        schedule = optax.cosine_decay_schedule(recipe.learning_rate, max(recipe.steps, 1))
        # The loss is a mean's squared error, so Adam's usual eps would outweigh its gradients.
        players = {"generator": generator, "optimizer": optax.adam(schedule, b2=0.99, eps=1e-16)}
        variables, log = fit_variables(
            self.key,
            self.answers.measurements,
            self.rows,
            players,
            recipe.steps,
            folder,
            generator.starting_at(guess),
            prior=generator.prior,
            unbiased=True,
        )
        return ImageModel(self.domain, generator, variables, form_of(generator)), log

    def describe(
        self, folder: Path, model: ImageModel, privacy: Document, rows: int, seed: int
    ) -> None:
        draw_samples(folder, model, f"Synthetic, ε = {privacy['epsilon']:g}{self.origin}", seed)

    def stored(self) -> Stored:
        document = {"method": "templates", "domain": self.domain.to_json(), "rows": self.rows}
        document["is_on_black"] = self.is_on_black
        return Stored.of(document, self.class_counts, self.answers.frame, self.answers.measurements)

    @classmethod
    def restored(cls, stored: Stored, recipe: ImageRecipe, key: jax.Array) -> Self:
        document, arrays = stored
        domain = ImageDomain.from_json(document["domain"])
        answers = restored_answers(stored, FeatureMap(domain.shape, bool(arrays["frame/expose"])))
        known = domain, document["rows"], arrays["class_counts"], answers, recipe, key
        return cls(*known, is_on_black=document.get("is_on_black", False))

    def _generator(self) -> TemplateGenerator:
        shape, axes = self.domain.shape, len(self.answers.axes.spreads)
        return TemplateGenerator(
            shape,
            tuple(pearl.auxiliary.class_shares(self.class_counts).tolist()),
            tuple(self.answers.clusters.used.sum(1).tolist()),
            axes,
            min(self.recipe.factors, axes),
            self.recipe.layers_for(shape[2], self.is_on_black),
            _BATCH_PIXELS // self.domain.width,
        )
