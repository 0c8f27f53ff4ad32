"""From measurements to a model. Nothing here can reach a row."""

import functools
from pathlib import Path

import jax
import optax

import pearl
from pearlkit.synthesis.measuring import Measured
from pearlkit.synthesis.model import Model
from pearlkit.synthesis.recipes import Recipe
from pearlkit.training import Log, train


def fit(measured: Measured, recipe: Recipe, folder: Path) -> tuple[Model, Log]:
    """Fit the recipe's generator, with its log and its checkpoint in `folder`."""
    shares = tuple(pearl.auxiliary.class_shares(measured.class_counts).tolist())
    network = measured.domain.network(recipe.noise)
    generator = pearl.ConditionalGenerator(network, shares, recipe.batch_size)
    cosine = optax.cosine_decay_schedule(recipe.learning_rate, recipe.steps)
    optimizer = optax.adam(cosine if recipe.schedule == "cosine" else recipe.learning_rate)
    critic = None
    if recipe.critic_period:
        ascent = optax.adam(recipe.critic_learning_rate)
        critic = pearl.FrequencyCritic(
            measured.frequencies, measured.lengthscale, ascent, recipe.critic_period
        )
    init_key, key = jax.random.split(measured.key)

    @jax.jit
    def step(i: int, state: pearl.fit.State) -> tuple[pearl.fit.State, pearl.fit.Info]:
        return pearl.fit.step(
            jax.random.fold_in(key, i),
            state,
            [measured.embedding],
            measured.rows,
            generator=generator,
            optimizer=optimizer,
            critic=critic,
        )

    init = functools.partial(
        pearl.fit.init, generator=generator, optimizer=optimizer, critic=critic
    )
    state, log = train(step, jax.jit(init)(init_key), recipe.steps, folder)
    return Model(measured.domain, recipe.noise, shares, state.variables), log
