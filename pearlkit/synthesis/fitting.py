"""From measurements to a model. Nothing here can reach a row."""

import functools
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax

import pearl
from pearl.generators import Variables
from pearl.images.start import first_guess
from pearl.images.survey import Survey
from pearl.images.templates import TemplateGenerator
from pearl.tables import mixture as mixtures
from pearl.tables.sampling import Fitted
from pearl.tables.survey import TableSurvey
from pearl.tables.tiles import Vocabulary
from pearlkit.synthesis.domains import ImageDomain, TableDomain
from pearlkit.synthesis.measured import Embedding, Measured
from pearlkit.synthesis.model import Model
from pearlkit.synthesis.recipes import ImageRecipe, Recipe, TableRecipe
from pearlkit.synthesis.table_model import TableModel
from pearlkit.training import Log, train

_BATCH_PIXELS = 2**19


def fit(measured: Measured, recipe: Recipe | ImageRecipe, folder: Path) -> tuple[Model, Log]:
    """Fit the recipe's generator, with its log and its checkpoint in `folder`."""
    shares = tuple(pearl.auxiliary.class_shares(measured.class_counts).tolist())
    start: Variables | None = None
    options: dict[str, Any] = {}
    match measured.answers, recipe, measured.domain:
        case Embedding() as embedding, Recipe() as published, domain:
            network = domain.network(published.noise)
            generator = pearl.ConditionalGenerator(network, shares, published.batch_size)
            parts = {"generator": generator, **_players(embedding, published)}
        case Survey() as survey, ImageRecipe() as own, ImageDomain() as images:
            templates = _templates(survey, own, images, shares)
            guess = first_guess(survey, measured.class_counts, templates.factors)
            start, options = (
                templates.starting_at(guess),
                {"prior": templates.prior, "unbiased": True},
            )
            schedule = optax.cosine_decay_schedule(own.learning_rate, max(own.steps, 1))
            # The loss is a mean's squared error, so Adam's usual eps would outweigh its gradients.
            parts = {"generator": templates, "optimizer": optax.adam(schedule, b2=0.99, eps=1e-16)}
        case _:
            raise ValueError("These measurements were taken by another recipe.")
    init_key, key = jax.random.split(measured.key)

    @jax.jit
    def step(i: int, state: pearl.fit.State) -> tuple[pearl.fit.State, pearl.fit.Info]:
        answers, step_key = measured.answers.measurements, jax.random.fold_in(key, i)
        return pearl.fit.step(step_key, state, answers, measured.rows, **parts, **options)

    state = jax.jit(functools.partial(pearl.fit.init, **parts))(init_key)
    state, log = train(
        step, state._replace(variables=start or state.variables), recipe.steps, folder
    )
    return Model(measured.domain, parts["generator"], state.variables), log


def fit_table(measured: Measured, recipe: TableRecipe, folder: Path) -> tuple[TableModel, Log]:
    """Fit a new mixture to a table's survey, with its log and its checkpoint in `folder`."""
    survey, domain = measured.answers, measured.domain
    if not (isinstance(survey, TableSurvey) and isinstance(domain, TableDomain)):
        raise ValueError("These measurements were taken by another recipe.")
    clarity = measured.rows / survey.measurements[-1].sigma
    mixture = recipe.plan.mixture(survey.axes, recipe.components, clarity)
    packed = jax.device_put(survey.packed(Vocabulary.of(survey.axes), measured.rows))
    schedule = optax.linear_schedule(recipe.learning_rate, 0, recipe.steps)
    parts: dict[str, Any] = {"generator": mixture, "optimizer": mixtures.optimizer(schedule)}
    step = jax.jit(functools.partial(pearl.fit.step, measured.key, prior=mixture.prior, **parts))
    state = jax.jit(functools.partial(pearl.fit.init, **parts))(measured.key)
    state, log = train(lambda _, state: step(state, [packed], 1.0), state, recipe.steps, folder)
    chances, weights = jax.device_get(jax.jit(mixture.chances)(state.variables["params"]))
    ends = np.cumsum([len(axis.sizes) for axis in survey.axes])
    fitted = Fitted(survey.axes, np.split(chances.T, ends[:-1], axis=1), weights)
    return TableModel(domain, fitted), log


def _players(embedding: Embedding, recipe: Recipe) -> dict[str, Any]:
    """The two sides of PEARL's minimax: the generator's optimizer, and any critic."""
    cosine = optax.cosine_decay_schedule(recipe.learning_rate, recipe.steps)
    optimizer = optax.adam(cosine if recipe.schedule == "cosine" else recipe.learning_rate)
    critic = None
    if recipe.critic_period:
        ascent = optax.adam(recipe.critic_learning_rate)
        critic = pearl.FrequencyCritic(
            embedding.frequencies, embedding.lengthscale, ascent, recipe.critic_period
        )
    return {"optimizer": optimizer, "critic": critic}


def _templates(
    survey: Survey, recipe: ImageRecipe, domain: ImageDomain, shares: tuple[float, ...]
) -> TemplateGenerator:
    axes, counts = len(survey.axes.spreads), tuple(survey.clusters.used.sum(1).tolist())
    factors, batch_size = min(recipe.factors, axes), _BATCH_PIXELS // domain.width
    layers = recipe.layers_for(domain.shape[2])
    return TemplateGenerator(domain.shape, shares, counts, axes, factors, layers, batch_size)
