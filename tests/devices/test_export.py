"""Every jitted step lowers for TPU and CUDA, with no accelerator at hand."""

import functools

import jax
import numpy as np
import optax
import pytest

import pearl
import pkernel
from pearl.images.features import FeatureMap
from pearl.images.measurements import Shares
from pearl.images.measuring import choose_sizes, measure_centre, measure_images
from pearl.images.start import first_guess
from pearl.images.templates import TemplateGenerator
from pearl.tables.axes import category_axis
from pearl.tables.mixture import Mixture
from pearl.tables.tiles import Vocabulary, pack
from pearlkit.hiding.clusters import fit_weights
from pearlkit.hiding.predictor import Predictor
from pkernel import hiding

KEY, ADAM = jax.random.key(0), optax.adam(0.1)
X = np.random.default_rng(0).random((32, 3), np.float32)
IMAGES, SIDES = np.resize(X, (32, 8, 8, 1)), np.arange(32) % 2


def lowered(function, *arguments):
    return jax.export.export(jax.jit(function), platforms=["tpu", "cuda"])(*arguments).mlir_module()


def fitting(generator, measurements, critic=None, start=None, **options):
    def run(key):
        parts = {"generator": generator, "optimizer": ADAM, "critic": critic}
        state = pearl.fit.init(key, **parts)
        state = state._replace(variables=start or state.variables)
        return jax.tree.leaves(pearl.fit.step(key, state, measurements, 99.0, **parts, **options))

    return run


@pytest.mark.parametrize(
    "estimate",
    [
        pkernel.permutation_test,
        pkernel.two_sample_test,
        functools.partial(pkernel.two_sample_test, method="near-linear"),
        lambda key, x, y: pkernel.permutation_test(key, x.repeat(20, 0), y, num_permutations=99),
        pkernel.independence_test,
        lambda key, x, y: pkernel.monitor.step(key, pkernel.monitor.init(key, x.repeat(2, 0)), y),
        pkernel.effect_size,
        pkernel.sample_size,
        lambda _, x, y: pearl.characteristic_function(x, y),
    ],
)
def test_no_estimate_multiplies_in_reduced_precision(estimate):
    """A product of 8-bit integers is exact."""
    module = lowered(lambda *given: jax.tree.leaves(estimate(*given)), KEY, X, X)
    products = [line for line in module.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert [line for line in products if not ("HIGHEST" in line or "xi8>" in line)] == []


def deep_kernel():
    kernel = pkernel.DeepKernel(pkernel.ConvFeaturizer((4, 4), 4))
    parts = {"kernel": kernel, "optimizer": ADAM, "objective": pkernel.Published()}
    batch = hiding.Batch(IMAGES, SIDES, SIDES)
    return lambda key: jax.tree.leaves(
        hiding.step(key, hiding.init(key, IMAGES, **parts), batch, **parts, m=9)
    )


def minimax():
    frequencies = np.ones((4, 64), np.float32)
    answer = pearl.Measurement(pearl.embedding_query(frequencies, 2), np.ones((2, 8)), 1.0)
    generator = pearl.ConditionalGenerator(pearl.ImageNetwork((8, 8, 1), 2), (0.5, 0.5))
    return fitting(generator, [answer], pearl.FrequencyCritic(frequencies, 1.0, ADAM, 2))


def templates():
    """Lowers each pass over the images on its way."""
    records, counts = pearl.Record(IMAGES, SIDES), np.array([500.0, 500])

    def ask(query, _):
        passed = functools.partial(query.evaluate, apart=True)
        assert "stablehlo.while" in lowered(
            lambda *r: jax.tree.leaves(passed(pearl.Record(*r))), *records
        )
        return pearl.Measurement(query, np.ones(jax.eval_shape(query.total, records).shape), 1.0)

    sizes = choose_sizes((8, 8, 1), counts, 1.0, 4)
    features, shares = FeatureMap((8, 8, 1)), Shares()
    centre = measure_centre(ask, features, counts.sum(), shares)
    found = measure_images(np.random.default_rng(0), ask, features, centre, counts, sizes, shares)
    each = tuple(found.clusters.used.sum(1).tolist())
    generator = TemplateGenerator((8, 8, 1), (0.5, 0.5), each, len(found.axes.spreads), 2)
    start = generator.starting_at(first_guess(found, counts, 2))
    return fitting(generator, found.measurements, start=start, prior=generator.prior, unbiased=True)


def mixture():
    counts = pearl.Measurement(pearl.Marginal("", (0,), ((0, 1),)), np.array([50.0, 49]), 1.0)
    axes = [category_axis(counts.total, 1.0)] * 2
    generator = Mixture(axes, 4, 1.0, 1.0)
    return fitting(generator, [pack([counts], Vocabulary.of(axes), 99.0)], prior=generator.prior)


STEPS = {
    "deep kernel": deep_kernel,
    "minimax": minimax,
    "templates": templates,
    "mixture": mixture,
    "learned test": lambda: lambda key: pkernel.learned_test(key, X, X).p_value,
    "penalty": lambda: (
        lambda key: jax.grad(
            lambda x: pkernel.power_penalty(key, x, SIDES, pkernel.init_penalty(), m=9)[0]
        )(X)
    ),
    "adaptive penalty": lambda: (
        lambda key: jax.grad(lambda x: pkernel.adaptive_penalty(x, SIDES, None)[0])(
            X + jax.random.normal(key, X.shape)
        )
    ),
    "predictor": lambda: lambda key: jax.tree.leaves(Predictor(2, 1).init_with_output(key, X)),
    "cells": lambda: (
        lambda key: fit_weights(jax.random.normal(key, (3, 4)), X, SIDES[:, None], 1.0, 500)
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", STEPS)
def test_a_step_lowers(name):
    assert "stablehlo.dot_general" in lowered(STEPS[name](), KEY)
