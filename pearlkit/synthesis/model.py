"""A fitted generator with all that it needs to make records, and its stored form."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import jax
import numpy as np

import pearl
from pearl.generators import Variables
from pearlkit.store import formats
from pearlkit.store.files import whole_file
from pearlkit.synthesis.domains import Domain, domain_from_json
from pearlkit.terminal import track

_VALUES_AT_ONCE = 2**20


@dataclasses.dataclass(frozen=True)
class Model:
    domain: Domain
    noise: int
    class_shares: tuple[float, ...]
    variables: Variables

    @property
    def generator(self) -> pearl.Generator:
        return pearl.ConditionalGenerator(self.domain.network(self.noise), self.class_shares)

    def sample(self, rows: int, rng: np.random.Generator) -> Iterator[pearl.Record]:
        """`rows` records in batches, with each class as near to its share as rounding allows."""
        ends = np.rint(rows * np.cumsum(self.class_shares)).astype(int)
        labels = rng.permutation(np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0)))
        size = min(rows, max(_VALUES_AT_ONCE // self.domain.width, 1))
        key, draw = jax.random.key(rng.integers(2**32)), jax.jit(self.generator.sample)
        for start in track(range(0, rows, size), "Sampling"):
            batch = labels[start : start + size]
            x = draw(jax.random.fold_in(key, start), self.variables, np.resize(batch, size))
            yield pearl.Record(np.asarray(x)[: len(batch)], batch)

    def write_sample(self, path: Path, rows: int, rng: np.random.Generator) -> None:
        with whole_file(path) as file:
            self.domain.write(file, path, self.sample(rows, rng))

    def save(self, path: Path) -> None:
        document = {
            "method": "pearl",
            "domain": self.domain.to_json(),
            "noise": self.noise,
            "class_shares": self.class_shares,
        }
        formats.write_arrays(path, "generator", document, formats.flatten(self.variables))

    @classmethod
    def load(cls, path: Path) -> "Model":
        document, arrays = formats.read_arrays(path, "generator")
        domain, shares = domain_from_json(document["domain"]), tuple(document["class_shares"])
        model = cls(domain, document["noise"], shares, variables={})
        form = jax.eval_shape(model.generator.init, jax.random.key(0))
        return dataclasses.replace(model, variables=formats.unflatten(path, arrays, form))
