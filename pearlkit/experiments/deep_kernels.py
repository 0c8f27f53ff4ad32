"""Deka and Sutherland (2022): a kernel on 3D Shapes that sees one factor and not another."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
import optax

import pkernel
from pearlkit.evaluation.kernels import power, svm_accuracy
from pearlkit.experiments.pairs import Groups, Pair, read_groups, rows_of, split_rows
from pearlkit.io.sources import open_images
from pearlkit.reports.curves import draw_power
from pearlkit.reports.text import text_table
from pearlkit.settings import require, require_positive
from pearlkit.store.formats import Document
from pearlkit.terminal import track
from pearlkit.training import Log, train
from pkernel import hiding

_ROLES = ("target", "sensitive")
_VALIDATION_TRIALS = 200
_CHUNK = 256

Embed = Callable[[hiding.State, np.ndarray], np.ndarray]


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/shapes.py explains each field."""

    data: str
    seed: int
    target: Pair
    sensitive: Pair
    others: tuple[Pair, ...]
    objective: Literal["non_saturating", "published"]
    sensitive_weight: float
    m: int
    decay: float
    widths: tuple[int, ...]
    features: int
    steps: int
    batch_size: int
    learning_rate: float
    train_images: int
    validation_images: int
    test_images: int
    test_size: int
    trials: int

    def __post_init__(self) -> None:
        require_positive(self, "sensitive_weight", "features", "steps", "learning_rate", "trials")
        for name in ("m", "batch_size", "test_size"):
            require(getattr(self, name) >= 4, name, getattr(self, name), "at least 4")
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require(0 <= self.decay < 1, "decay", self.decay, "at least 0 and under 1")
        require(min(self.widths, default=0) > 0, "widths", self.widths, "positive")
        distinct = self.target.attribute != self.sensitive.attribute
        require(distinct, "sensitive.attribute", self.sensitive.attribute, "other than the target")


class Data(NamedTuple):
    name: str
    splits: dict[str, list[Groups]]  # The target's images, the sensitive's and, in test, others'.


def load(settings: Settings) -> Data:
    images = open_images(settings.data)
    split = split_rows(len(images), np.random.default_rng(settings.seed))
    pairs, for_tests = (settings.target, settings.sensitive), max(settings.test_size, 5)
    wanted = {
        "train": (pairs, settings.batch_size, settings.train_images),
        "validation": (pairs, for_tests, settings.validation_images),
        "test": (pairs + settings.others, for_tests, settings.test_images),
    }
    rows = {
        name: [rows_of(images, split[name], pair, least, most) for pair in pairs]
        for name, (pairs, least, most) in wanted.items()
    }
    return Data(images.name, read_groups(images, rows))


def run(settings: Settings, data: Data, workdir: Path) -> tuple[Document, str]:
    train_key, test_key = jax.random.split(jax.random.key(settings.seed))
    kernel = pkernel.DeepKernel(pkernel.ConvFeaturizer(settings.widths, settings.features))
    embed = _embedder(kernel)
    state, log = _train(train_key, settings, data, kernel, embed, workdir)

    pairs = (settings.target, settings.sensitive, *settings.others)
    names = [f"{pair.attribute} ({role})" for pair, role in zip(pairs, _ROLES, strict=False)]
    names += [pair.attribute for pair in settings.others]
    table = {}
    for name, groups in track(zip(names, data.splits["test"], strict=True), "Testing", len(names)):
        x, y = (embed(state, images) for images in groups)
        estimated, empirical = power(test_key, x, y, settings.test_size, settings.trials)
        table[name] = {
            "Power est.": estimated,
            "Emp. power": empirical,
            "SVM acc.": svm_accuracy(x, y),
        }

    title = f"Objective: {settings.objective}. Data: {data.name}."
    examples = {
        f"{pair.attribute} = {value}": images
        for pair, groups in zip(pairs, data.splits["validation"], strict=False)
        for value, images in zip(pair.values, groups, strict=True)
    }
    draw_power(workdir / "power.png", log, dict(zip(_ROLES, names, strict=False)), examples, title)
    method = f"{settings.trials} tests at α = 0.05, each on {settings.test_size} images a group."
    results = {"data": data.name, "objective": settings.objective, "table": table}
    return results, f"{title}\n{method}\n\n{text_table('Attribute', table)}"


def _train(
    key: jax.Array,
    settings: Settings,
    data: Data,
    kernel: pkernel.DeepKernel,
    embed: Embed,
    workdir: Path,
) -> tuple[hiding.State, Log]:
    init_key, step_key, validation_key = jax.random.split(key, 3)
    optimizer = optax.adam(optax.cosine_decay_schedule(settings.learning_rate, settings.steps))
    objective: pkernel.Objective = (
        pkernel.Published()
        if settings.objective == "published"
        else pkernel.NonSaturating(weight=settings.sensitive_weight)
    )
    parts: dict[str, Any] = {"kernel": kernel, "optimizer": optimizer, "objective": objective}
    # The four groups share one batch, since batch norm would erase what differs between batches.
    pools = [pool for groups in data.splits["train"] for pool in groups]
    codes = np.repeat([[0, 1, -1, -1], [-1, -1, 0, 1]], settings.batch_size, axis=1)

    def draw(i: int) -> np.ndarray:
        choose = functools.partial(np.random.default_rng([settings.seed, i]).choice, replace=False)
        return np.concatenate([choose(pool, settings.batch_size) for pool in pools])

    @jax.jit
    def update(i: int, state: hiding.State, images: jax.Array) -> tuple[hiding.State, hiding.Info]:
        batch, key = hiding.Batch(images / 255, *codes), jax.random.fold_in(step_key, i)
        return hiding.step(key, state, batch, **parts, m=settings.m, decay=settings.decay)

    def validate(state: hiding.State) -> dict[str, float]:
        row: dict[str, float] = {}
        for role, groups in zip(_ROLES, data.splits["validation"], strict=True):
            x, y = (embed(state, images) for images in groups)
            found = power(validation_key, x, y, settings.test_size, _VALIDATION_TRIALS)
            row |= {f"validation_{role}_{kind}": value for kind, value in found._asdict().items()}
        return row

    state = jax.jit(functools.partial(hiding.init, **parts))(init_key, draw(0) / np.float32(255))
    return train(
        lambda i, state: update(i, state, draw(i)), state, settings.steps, workdir, validate
    )


def _embedder(kernel: pkernel.DeepKernel) -> Embed:
    chunk = jax.jit(lambda state, images: hiding.embed(state, images / 255, kernel=kernel))

    def embed(state: hiding.State, images: np.ndarray) -> np.ndarray:
        starts = range(0, len(images), _CHUNK)
        return np.concatenate([chunk(state, images[start : start + _CHUNK]) for start in starts])

    return embed
