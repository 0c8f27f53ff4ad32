"""PEARL's one measurement, and the network that is fitted to it."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import jax
import numpy as np
import optax

import pearl
from pearl.privacy.journal import Entry
from pearlkit.store.formats import Document
from pearlkit.synthesis.conditional import fit_variables
from pearlkit.synthesis.published.domains import Vectors
from pearlkit.synthesis.published.model import NetworkModel, form_of
from pearlkit.synthesis.published.recipe import Recipe
from pearlkit.training import Log


@dataclasses.dataclass(frozen=True)
class MeasuredEmbedding:
    domain: Vectors
    rows: float
    class_counts: np.ndarray
    lengthscale: float
    frequencies: jax.Array
    embedding: pearl.Measurement
    recipe: Recipe
    key: jax.Array  # For the fit. It has no part in the noise.

    def claims(self, entries: Sequence[Entry]) -> Document:
        return {"taken_as_public": self.domain.taken_as_public(entries)}

    def fit(self, folder: Path) -> tuple[NetworkModel, Log]:
        recipe = self.recipe
        shares = tuple(pearl.auxiliary.class_shares(self.class_counts).tolist())
        network = self.domain.network(recipe.noise, recipe.generator)
        generator = pearl.ConditionalGenerator(network, shares, recipe.batch_size)
        cosine = optax.cosine_decay_schedule(recipe.learning_rate, recipe.steps)
        optimizer = optax.adam(cosine if recipe.schedule == "cosine" else recipe.learning_rate)
        players = {"generator": generator, "optimizer": optimizer, "critic": self._critic()}
        variables, log = fit_variables(
            self.key, [self.embedding], self.rows, players, recipe.steps, folder
        )
        return NetworkModel(self.domain, generator, variables, form_of(recipe.noise)), log

    def _critic(self) -> pearl.FrequencyCritic | None:
        if not (period := self.recipe.critic_period):
            return None
        ascent = optax.adam(self.recipe.critic_learning_rate)
        return pearl.FrequencyCritic(self.frequencies, self.lengthscale, ascent, period)
