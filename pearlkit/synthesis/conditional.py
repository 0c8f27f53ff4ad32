"""A generator that draws a record for a given class. Templates are one, and so is a network."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, Generic, Protocol, TypeVar

import jax
import numpy as np

import pearl
from pearl.embeddings.mixture import MixtureGenerator
from pearl.generators import Variables
from pearl.images.templates import TemplateGenerator
from pearl.photos.generator import PhotoGenerator
from pearl.privacy.journal import Entry
from pearlkit.errors import UserError
from pearlkit.store import formats
from pearlkit.store.files import new_file
from pearlkit.store.formats import Document
from pearlkit.synthesis.model import Conditions, class_index
from pearlkit.synthesis.sample_size import Size
from pearlkit.terminal import track
from pearlkit.training import Log, train

_VALUES_AT_ONCE = 2**20

Generator = pearl.ConditionalGenerator | TemplateGenerator | MixtureGenerator | PhotoGenerator


class Domain(Protocol):
    """What is public about records that are vectors: their form, and how to write them."""

    @property
    def width(self) -> int: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def size(self) -> Size: ...

    def decode(self, batches: Iterable[pearl.Record]) -> Any: ...

    def write(
        self, file: BinaryIO, path: Path, labels: np.ndarray, batches: Iterable[pearl.Record]
    ) -> None: ...

    def to_json(self) -> Document: ...


D = TypeVar("D", bound=Domain)


@dataclasses.dataclass(frozen=True)
class ConditionalModel(Generic[D]):
    domain: D
    generator: Generator
    variables: Variables
    form: Document  # Its method's name, and what that needs to build the generator again.

    @classmethod
    def from_stored(
        cls, path: Path, domain: D, generator: Generator, form: Document, arrays: Document
    ) -> "ConditionalModel[D]":
        like = jax.eval_shape(generator.init, jax.random.key(0))
        return cls(domain, generator, formats.unflatten(path, arrays, like), form)

    @property
    def size(self) -> Size:
        return self.domain.size

    def labels(self, rows: int, rng: np.random.Generator, label: str | None = None) -> np.ndarray:
        """`rows` class indices: of one class, or each as near to its share as rounding allows."""
        if label is not None:
            return np.full(rows, class_index(self.domain.classes, label))
        ends = np.rint(rows * np.cumsum(self.generator.class_shares)).astype(int)
        return rng.permutation(np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))

    def draw(self, labels: np.ndarray, rng: np.random.Generator) -> Iterator[pearl.Record]:
        """A record for each of the class indices, in batches."""
        # One size whatever the number of rows, so that one compiled program serves every call.
        size = int(np.clip(_VALUES_AT_ONCE // self.domain.width, 1, 4096))
        key, sample = jax.random.key(rng.integers(2**32)), self.generator.sample
        draw: Any = sample if isinstance(self.generator, PhotoGenerator) else jax.jit(sample)
        for start in track(range(0, len(labels), size), "Sampling"):
            batch = labels[start : start + size]
            x = draw(jax.random.fold_in(key, start), self.variables, np.resize(batch, size))
            yield pearl.Record(np.asarray(x)[: len(batch)], batch)

    def in_memory(
        self, rows: int, rng: np.random.Generator, label: str | None = None, where: Conditions = ()
    ) -> Any:
        _refuse(where)
        self.size.check_memory(rows)
        return self.domain.decode(self.draw(self.labels(rows, rng, label), rng))

    def write_sample(
        self,
        path: Path,
        rows: int,
        rng: np.random.Generator,
        label: str | None = None,
        where: Conditions = (),
    ) -> None:
        _refuse(where)
        labels = self.labels(rows, rng, label)
        with new_file(path) as file:
            self.domain.write(file, path, labels, self.draw(labels, rng))

    def save(self, path: Path) -> None:
        document = {"domain": self.domain.to_json(), "class_shares": self.generator.class_shares}
        arrays = formats.flatten(self.variables)
        formats.write_arrays(path, "generator", document | self.form, arrays)


def labels_of(classes: Sequence[str], indices: np.ndarray) -> np.ndarray | None:
    """Class indices as labels: integers if every class is one, and else text."""
    if not classes:
        return None
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in classes)
    return np.array(classes).astype(np.int64 if whole else str)[indices]


def public_of_labels(noun: str, classes: Sequence[str], entries: Sequence[Entry]) -> list[str]:
    is_declared = classes and not any(entry.kind == "keys" for entry in entries)
    return [
        f"Whether the {noun} have labels.",
        *["The declared set of labels."] * bool(is_declared),
    ]


def _refuse(where: Conditions) -> None:
    if where:
        raise UserError("This release takes no conditions on columns. For one class, use --label.")


def fit_variables(
    key: jax.Array,
    answers: Sequence[pearl.Measurement],
    rows: float,
    players: dict[str, Any],
    steps: int,
    folder: Path,
    start: Variables | None = None,
    **options: Any,
) -> tuple[Variables, Log]:
    """Run `pearl.fit`. `players` go to its `init` and its `step`, and `options` to its `step`."""
    init_key, key = jax.random.split(key)

    @jax.jit
    def step(i: int, state: pearl.fit.State) -> tuple[pearl.fit.State, pearl.fit.Info]:
        step_key = jax.random.fold_in(key, i)
        return pearl.fit.step(step_key, state, answers, rows, **players, **options)

    state = jax.jit(functools.partial(pearl.fit.init, **players))(init_key)
    state, log = train(step, state._replace(variables=start or state.variables), steps, folder)
    return state.variables, log
