"""Spending a budget on embeddings."""

import dataclasses

import jax
import numpy as np

import pearl
from pearl.embeddings.measuring import measure_embeddings
from pearlkit.synthesis.embeddings.measured import MeasuredEmbeddings
from pearlkit.synthesis.embeddings.model import EmbeddingDomain
from pearlkit.synthesis.embeddings.private import PrivateEmbeddings
from pearlkit.synthesis.embeddings.recipe import EmbeddingRecipe
from pearlkit.synthesis.measuring import NOISY, Start
from pearlkit.terminal import note


@dataclasses.dataclass(frozen=True)
class EmbeddingMethod:
    data: PrivateEmbeddings
    recipe: EmbeddingRecipe

    def measure(self, curator: pearl.Curator, start: Start) -> MeasuredEmbeddings:
        embeddings, sigma, people = (
            self.data.embeddings,
            curator.sigma(1.0),
            start.people.total.item(),
        )
        curator, classes, counts, rows = self.data.labels.classes(
            curator, embeddings.read, people, self.recipe.classes_share, start.delta
        )
        if rows < sigma * max(4 * len(counts) * embeddings.width**0.5, 250):
            note(NOISY)
        rng = np.random.default_rng(jax.random.key_data(start.query_key).tolist())
        found = measure_embeddings(
            rng, curator.measure, embeddings.width, counts, sigma, curator.left
        )
        domain = EmbeddingDomain(embeddings.width, classes)
        return MeasuredEmbeddings(domain, rows, counts, *found, self.recipe)
