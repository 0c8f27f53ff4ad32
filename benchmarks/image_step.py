"""Time one step of the template generator's fit, with its warp and without.

    python benchmarks/image_step.py FOLDER

The measurements are of FOLDER's training images at ε = 1. The variants are timed in turns, so that
a busy machine slows all alike.
"""

import argparse
import dataclasses
import functools
import json
import statistics
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax
from two_sample_speed import seconds

import pearl
from pearl.images.measurements import ImageMeasurements
from pearl.images.start import first_guess
from pearl.images.templates import TemplateGenerator
from pearlkit.io.sources import open_images
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.images.measured import MeasuredImages
from pearlkit.synthesis.images.method import ImageMethod
from pearlkit.synthesis.images.private import PrivateImages
from pearlkit.synthesis.measuring import measure
from pearlkit.synthesis.recipes import IMAGES


def compiled_step(
    generator: TemplateGenerator, answers: ImageMeasurements, counts: np.ndarray
) -> Callable[[], Any]:
    key = jax.random.key(0)
    parts: dict[str, Any] = {"generator": generator, "optimizer": optax.adam(IMAGES.learning_rate)}
    start = generator.starting_at(first_guess(answers, counts, generator.factors))
    state = pearl.fit.init(key, **parts)._replace(variables=start)
    step = functools.partial(pearl.fit.step, prior=generator.prior, unbiased=True, **parts)
    arguments = key, state, answers.measurements, counts.sum()
    return functools.partial(jax.jit(step).lower(*arguments).compile(), *arguments)


def benchmark(source: str, repeats: int) -> dict[str, Any]:
    images, noise = open_images(source, "train"), pearl.KeyedNoise(jax.random.key(0))
    measured = measure(
        ImageMethod(PrivateImages(images), IMAGES), Budget(1, 1e-5), pearl.MemoryJournal(), noise
    )
    assert isinstance(measured, MeasuredImages), "The source must be one that gets templates."
    answers, counts = measured.answers, measured.class_counts
    shares, templates = tuple(counts / counts.sum()), tuple(answers.clusters.used.sum(1))
    axes = len(answers.axes.spreads)
    default = TemplateGenerator(images.shape, shares, templates, axes, IMAGES.factors)
    rigid = dataclasses.replace(default, layers=tuple(n for n in default.layers if n != "warp"))
    variants = {"default": default, "no warp": rigid}
    steps = {name: compiled_step(each, answers, counts) for name, each in variants.items()}
    turns = [list(map(seconds, steps.values())) for _ in range(repeats)]
    medians = (round(1000 * statistics.median(each)) for each in zip(*turns, strict=True))
    milliseconds = dict(zip(steps, medians, strict=True))
    return {"templates": int(sum(templates)), "milliseconds": milliseconds}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", metavar="FOLDER")
    parser.add_argument("--repeats", type=int, default=30)
    print(json.dumps(benchmark(**vars(parser.parse_args()))))
