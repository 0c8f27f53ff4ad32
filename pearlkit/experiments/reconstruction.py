"""Liew, Takahashi and Ueno (2022): PEARL on public images.

It runs the parts that `pearlkit synthesize` runs, but with keyed noise, so it has no guarantee.
"""

import dataclasses
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pearl
from pearlkit.experiments.labelled_images import train_and_test
from pearlkit.experiments.own_networks import check_generator
from pearlkit.experiments.public_noise import budget_for, epsilon_label, measure_public
from pearlkit.experiments.runs import require_source
from pearlkit.experiments.scores.fidelity import LENET_STEPS, fidelity, lenet_features
from pearlkit.experiments.scores.utility import classifier_scores
from pearlkit.io.images.image_set import ImageSet
from pearlkit.reports.curves import draw_losses
from pearlkit.reports.images import draw_grid
from pearlkit.reports.text import text_table
from pearlkit.settings import require, require_positive
from pearlkit.store.formats import Document
from pearlkit.synthesis.images.private import PrivateImages
from pearlkit.synthesis.published.domains import ImageVectors
from pearlkit.synthesis.published.method import PublishedImageMethod
from pearlkit.synthesis.published.recipe import Recipe

_CLASSIFIER_IMAGES = 10_000

Table = dict[str, dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/mnist.py explains each field."""

    data: str
    seed: int
    epsilon: float
    delta: float
    recipe: Recipe
    lenet_steps: int = LENET_STEPS
    label: str = "label"
    image_size: int = 0
    held_out: float = 0.2

    def __post_init__(self) -> None:
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require_positive(self, "lenet_steps")
        require(self.image_size >= 0, "image_size", self.image_size, "0 or more")
        require(0 < self.held_out < 1, "held_out", self.held_out, "between 0 and 1")
        budget_for(self.epsilon, self.delta)


class Data(NamedTuple):
    train: PrivateImages
    test: PrivateImages


class Pixels(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


def load(settings: Settings, flag: str = "data") -> Data:
    """The training and the test images. `flag` is the config's field that named them."""
    source = settings.data
    require_source(source, flag)
    train, test = train_and_test(source, settings.label, settings.image_size, settings.held_out)
    classes = tuple(map(str, np.unique(train.attributes["label"])))
    require(len(classes) > 1, flag, source, f"images with two values of {settings.label!r} or more")
    require(len(test) > 1, flag, source, "a set with two test images or more")
    check_generator(settings.recipe, ImageVectors(train.shape, classes))
    return Data(PrivateImages(train), PrivateImages(test))


def read_all(images: ImageSet) -> Pixels:
    return Pixels(images.read(np.arange(len(images))), images.attributes["label"])


def run(settings: Settings, data: Data, workdir: Path) -> tuple[Document, str]:
    measured, privacy = measure_public(
        PublishedImageMethod(data.train, settings.recipe),
        settings.epsilon,
        settings.delta,
        settings.seed,
    )
    model, log = measured.fit(workdir)

    rows = round(measured.rows)
    model.write_sample(workdir / "synthetic.npz", rows, np.random.default_rng(settings.seed))
    method = "minimax" if settings.recipe.critic_period else "min only"
    noise = "No noise" if settings.epsilon == math.inf else "Keyed noise"
    title = f"PEARL, {method}, {epsilon_label(settings.epsilon)}. {noise}: no guarantee."
    legend = "Logistic regression, fitted to each kind of data and scored on the real test set."
    draw_losses(workdir / "loss.png", log, title)
    images, labels = model.in_memory(rows, np.random.default_rng(settings.seed))
    draw_grid(workdir / "samples.png", images, labels, title)
    train, test = (read_all(each.images) for each in data)
    table = _score_images(train, test, Pixels(images, np.asarray(labels)), settings.lenet_steps)
    legend += "\nFID and KID are to that test set, on a LeNet-5's features."
    results = {"method": method, "privacy": privacy, "table": table}
    return results, f"{title}\n{legend}\n\n{text_table('Data', table)}"


def _score_images(train: Pixels, test: Pixels, made: Pixels, lenet_steps: int) -> Table:
    def records(images: np.ndarray, labels: np.ndarray) -> pearl.Record:
        rows = np.linspace(0, len(images) - 1, min(len(images), _CLASSIFIER_IMAGES)).astype(int)
        return pearl.Record(images[rows] / np.float32(255), labels[rows].astype(str))

    features = lenet_features(*train, lenet_steps)
    return {
        name: classifier_scores(records(*each), records(*test))
        | fidelity(features, test.images, each.images)
        for name, each in (("real", train), ("synthetic", made))
    }
