"""The settings and the data of one deep-kernel run."""

import dataclasses
import functools
import math
from typing import Any, NamedTuple

import flax.linen as nn
import numpy as np

from pearlkit.errors import UserError, listed
from pearlkit.experiments import ablations
from pearlkit.experiments.featurizers import check_featurizer
from pearlkit.experiments.pairs import Groups, Pair, chosen, read_groups, rows_of
from pearlkit.experiments.records import Records, attribute_of, open_records
from pearlkit.experiments.splits import split_rows
from pearlkit.io.images.image_set import ImageSet
from pearlkit.settings import require, require_positive
from pearlkit.terminal import note

ROLES = ("target", "sensitive")
_FRESH = 4  # Tests' worth of records, with fewer of which the trials are much the same test.
_LARGE_BYTES = 2**31
_MOST = {"train_images": "batch_size", "validation_images": "test_size", "test_images": "test_size"}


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
    attributes: str = ""
    image_size: int = 0
    unit: str = ""
    ignore: tuple[str, ...] = ()
    held_out: float = 0.1
    featurizer: Any = None

    def __post_init__(self) -> None:
        require_positive(self, "sensitive_weight", "features", "steps", "learning_rate", "trials")
        for name in ("m", "batch_size", "test_size"):
            require(getattr(self, name) >= 4, name, getattr(self, name), "at least 4")
        require(self.first_m == 0 or self.first_m >= 2, "first_m", self.first_m, "0, or 2 or more")
        require(self.seed >= 0, "seed", self.seed, "0 or more")
        require(0 <= self.decay < 1, "decay", self.decay, "at least 0 and under 1")
        require(min(self.widths, default=0) > 0, "widths", self.widths, "positive")
        require(self.image_size >= 0, "image_size", self.image_size, "0 or more")
        require(0 < self.held_out < 0.5, "held_out", self.held_out, "between 0 and 0.5")
        for name, size in _MOST.items():
            most, least = getattr(self, name), max(getattr(self, size), 5 * (size == "test_size"))
            require(most >= least, name, most, f"at least {size}, and at least {least}")
        usable = self.featurizer is None or isinstance(self.featurizer, nn.Module)
        require(usable, "featurizer", self.featurizer, "a Flax module, as in Network(), or None")
        distinct = self.target.attribute != self.sensitive.attribute or not self.target.attribute
        require(distinct, "sensitive.attribute", self.sensitive.attribute, "other than the target")

    @property
    def pairs(self) -> dict[str, Pair]:
        """By their names in a table: the target, the sensitive attribute, and the others."""
        roles = zip((self.target, self.sensitive), ROLES, strict=True)
        trained = {f"{pair.attribute} ({role})": pair for pair, role in roles}
        return trained | {pair.attribute: pair for pair in self.others}


class Data(NamedTuple):
    """Each split has the target's two groups, the sensitive's and, in "test", the others'."""

    name: str
    splits: dict[str, list[Groups]]  # Of uint8 images, or of float32 vectors.
    pairs: dict[str, Pair]  # The settings', with any values that were chosen.

    @property
    def holds_images(self) -> bool:
        return self.splits["train"][0][0].ndim == 4


def load(settings: Settings) -> Data:
    records = open_records(settings.data, settings.attributes, settings.image_size)
    attribute = functools.partial(_attribute, records)
    unit = attribute(settings.unit) if settings.unit else None
    train, validation, test = split_rows(len(records), [settings.held_out] * 2, settings.seed, unit)
    pairs = {
        name: chosen(pair, attribute(pair.attribute)[train])
        for name, pair in settings.pairs.items()
    }
    every, for_tests = list(pairs.values()), max(settings.test_size, 5)
    wanted = {
        "train": (train, every[:2], settings.batch_size, settings.train_images),
        "validation": (validation, every[:2], for_tests, settings.validation_images),
        "test": (test, every, for_tests, settings.test_images),
    }
    rows = {
        name: [rows_of(attribute(pair.attribute), part, pair, least, most) for pair in own]
        for name, (part, own, least, most) in wanted.items()
    }
    read = records.reader(train, _left_out(settings, records))
    if settings.featurizer is not None:
        check_featurizer(settings.featurizer, read(train[:1]).shape[1:])
    _note_sizes(settings, records, rows)
    return Data(records.name, read_groups(read, rows), pairs)


def _attribute(records: Records, name: str) -> np.ndarray:
    if not name:
        raise UserError(
            "Name two attributes, with --config.target.attribute=NAME and "
            f"--config.sensitive.attribute=NAME. {records.name} has: "
            f"{listed(records.attributes, 60, show=str) or 'none'}."
        )
    return attribute_of(records.attributes, name, records.name)


def _left_out(settings: Settings, records: Records) -> list[str]:
    """The columns of a table that the network does not see."""
    names = [settings.target.attribute, settings.sensitive.attribute, settings.unit]
    hidden = [_attribute(records, name) for name in (*filter(None, names), *settings.ignore)]
    return [name for name, own in records.attributes.items() if any(own is h for h in hidden)]


def _note_sizes(settings: Settings, records: Records, rows: dict[str, list[Groups]]) -> None:
    fewest = min(len(first) for first, _ in rows["test"])
    if fewest < _FRESH * settings.test_size:
        note(
            f"Warning: tests of {settings.test_size} draw from as few as {fewest} records a group, "
            "so they overlap and the powers are rough. Lower test_size, or hold out more."
        )
    count = sum(2 * len(first) for groups in rows.values() for first, _ in groups)
    each = math.prod(records.inputs.shape) if isinstance(records.inputs, ImageSet) else 0
    if count * each > _LARGE_BYTES:
        note(
            f"The images take {count * each / 1e9:.1f} GB of memory. To use less, set image_size "
            "or lower train_images."
        )
