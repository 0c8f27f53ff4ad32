"""The settings and the data of one deep-kernel run."""

import dataclasses
from typing import NamedTuple

import numpy as np

from pearlkit.experiments import ablations
from pearlkit.experiments.pairs import Groups, Pair, read_groups, rows_of, split_rows
from pearlkit.io.sources import open_images
from pearlkit.settings import require, require_positive

ROLES = ("target", "sensitive")


@dataclasses.dataclass(frozen=True)
class Settings:
    """configs/shapes.py explains each field."""

    data: str
    seed: int
    target: Pair
    sensitive: Pair
    others: tuple[Pair, ...]
    objective: ablations.Name
    sensitive_weight: float
    m: int
    first_m: int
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
        require(self.first_m == 0 or self.first_m >= 2, "first_m", self.first_m, "0, or 2 or more")
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require(0 <= self.decay < 1, "decay", self.decay, "at least 0 and under 1")
        require(min(self.widths, default=0) > 0, "widths", self.widths, "positive")
        distinct = self.target.attribute != self.sensitive.attribute
        require(distinct, "sensitive.attribute", self.sensitive.attribute, "other than the target")

    @property
    def pairs(self) -> dict[str, Pair]:
        """By their names in a table: the target, the sensitive attribute, and the others."""
        roles = zip((self.target, self.sensitive), ROLES, strict=True)
        trained = {f"{pair.attribute} ({role})": pair for pair, role in roles}
        return trained | {pair.attribute: pair for pair in self.others}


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
        "test": (tuple(settings.pairs.values()), for_tests, settings.test_images),
    }
    rows = {
        name: [rows_of(images, split[name], pair, least, most) for pair in pairs]
        for name, (pairs, least, most) in wanted.items()
    }
    return Data(images.name, read_groups(images, rows))
