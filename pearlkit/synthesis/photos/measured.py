"""What was measured of photographs, and the flow that is fitted to it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

import pearl
from pearl.photos.generator import PhotoGenerator, fitting
from pearl.photos.measuring import PhotoMeasurements
from pearl.photos.network import Network
from pearl.photos.scenes import Textures
from pearl.privacy.journal import Entry
from pearlkit.store.formats import Document
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.images.domain import ImageDomain
from pearlkit.synthesis.images.model import ImageModel, draw_samples
from pearlkit.synthesis.images.recipe import ImageRecipe
from pearlkit.synthesis.images.stored import restored_classifier
from pearlkit.synthesis.photos.model import form_of
from pearlkit.terminal import track
from pearlkit.training import Log

_KEPT = ("textures", "network", "members", "classifier")  # In the generator.


@dataclasses.dataclass(frozen=True)
class MeasuredPhotos:
    domain: ImageDomain
    rows: float
    class_counts: np.ndarray
    answers: PhotoMeasurements
    recipe: ImageRecipe
    key: jax.Array  # For the fit. It has no part in the noise.
    origin: str = ""

    def claims(self, entries: Sequence[Entry]) -> Document:
        return self.domain.claims(entries)

    def fit(self, folder: Path) -> tuple[ImageModel, Log]:
        answers, steps = self.answers, self.recipe.flow_steps
        shares = tuple(pearl.auxiliary.class_shares(self.class_counts).tolist())
        clusters, is_sorted = len(answers.activations), answers.classifier is not None
        generator = PhotoGenerator(self.domain.shape, shares, clusters, steps, is_sorted)
        pushes = np.array(list(track(fitting(self.key, generator, answers), "Fitting", steps)))
        kept = {name: getattr(answers, name) for name in _KEPT}
        variables = jax.device_put(kept | {"pushes": pushes})
        return ImageModel(self.domain, generator, variables, form_of(generator)), Log()

    def describe(
        self, folder: Path, model: ImageModel, privacy: Document, rows: int, seed: int
    ) -> None:
        draw_samples(folder, model, f"Synthetic, ε = {privacy['epsilon']:g}{self.origin}", seed)

    def stored(self) -> Stored:
        document = {"method": "photos", "domain": self.domain.to_json(), "rows": self.rows}
        return Stored.of(document, self.class_counts, self.answers._asdict(), [])

    @classmethod
    def restored(cls, stored: Stored, recipe: ImageRecipe, key: jax.Array) -> Self:
        document, arrays = stored
        layers = (
            [arrays[f"frame/network/{name}/{i}"] for i in range(3)] for name in Network._fields[:3]
        )
        answers = PhotoMeasurements(
            stored.fields(Textures, "textures"),
            Network._make([*layers, arrays["frame/network/radius"]]),
            arrays["frame/activations"],
            arrays["frame/noise"],
            restored_classifier(stored),
            # Format 3 has no clusters.
            arrays.get("frame/members", np.eye(len(arrays["class_counts"]), dtype=np.float32)),
        )
        domain = ImageDomain.from_json(document["domain"])
        return cls(domain, document["rows"], arrays["class_counts"], answers, recipe, key)
