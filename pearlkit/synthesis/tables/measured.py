"""What was measured of a table, and the chain that is fitted to it."""

import dataclasses
import functools
import itertools
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

import pearl
from pearl import tables
from pearl.privacy.journal import Entry
from pearl.tables.axes import Axis
from pearl.tables.chain import Term
from pearl.tables.estimator import Loop, Step
from pearl.tables.measurements import Histograms, TableMeasurements
from pearlkit.inference.declared import Declared, conclusions
from pearlkit.inference.tilting import Tilt
from pearlkit.reports.accuracy import accuracy_page
from pearlkit.store.formats import Document, write_json
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.linked.structure import LONE
from pearlkit.synthesis.tables.domain import DECLARED, TableDomain
from pearlkit.synthesis.tables.error_bars import error_bars
from pearlkit.synthesis.tables.model import TableModel
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.synthesis.tables.stored_chain import read_dependencies, read_marginal
from pearlkit.synthesis.tables.zeros import rule_terms
from pearlkit.table import Schema, Table
from pearlkit.table.table import joined
from pearlkit.training import Log, train

_REFERENCE_ROWS, _TILT_ROWS = 40_000, 100_000


@dataclasses.dataclass(frozen=True)
class MeasuredTable:
    domain: TableDomain
    answers: TableMeasurements
    recipe: TableRecipe
    key: jax.Array  # For the fit. It has no part in the noise.
    hidden: Sequence[str] = ()
    findings: Document = dataclasses.field(default_factory=dict)
    analyses: Sequence[Declared] = ()

    @property
    def rows(self) -> float:
        return self.answers.rows

    @property
    def schemas(self) -> list[Schema]:
        return [self.domain.schema]

    @property
    def contents(self) -> dict[str, list[str]]:
        """The columns of each published table."""
        return {LONE: list(self.domain.schema.names)}

    @property
    def rules(self) -> list[Term]:
        return rule_terms(self.domain.layout.modelled, self.answers.axes, self.answers.linked)

    @functools.cached_property
    def interim(self) -> TableModel:
        """A quick generator, of the rows by which further queries are chosen."""
        return TableModel(self.domain, tables.fit(self.key, self.answers, self.rules, components=1))

    def reference(
        self, names: Collection[str], rng: np.random.Generator, model: Any = None
    ) -> tuple[Table, float]:
        """Synthetic rows of those columns, and how many real ones each stands for."""
        sample = joined((model or self.interim).sample(_REFERENCE_ROWS, rng))
        return sample.select(names), self.rows / len(sample)

    def claims(self, entries: Sequence[Entry]) -> Document:
        found = self.findings
        public = [self.domain.header, *[DECLARED] * bool(found["declared"] or found["rules"])]
        hidden = {"hidden": list(self.hidden)} if self.hidden else {}
        return {"taken_as_public": public} | found | hidden

    def fit(self, folder: Path) -> tuple[TableModel, Log]:
        log = Log()

        def loop(step: Step, state: pearl.fit.State, steps: int) -> pearl.fit.State:
            state, log[:] = train(step, state, steps, folder)
            return state

        return with_hiding(self.fitted(loop), self.hidden), log

    def fitted(self, loop: Loop | None = None) -> TableModel:
        """A chain, whose rows are brought into agreement with the analyses."""
        sizes = {"components": self.recipe.components, "steps": self.recipe.steps}
        chain = tables.fit(self.key, self.answers, self.rules, **sizes, loop=loop)
        model = TableModel(self.domain, chain)
        if not self.analyses:
            return model
        rng = np.random.default_rng(jax.random.key_data(self.key).tolist())
        sample = joined(model.sample(_TILT_ROWS, rng))
        return dataclasses.replace(model, tilt=Tilt.of(self.analyses, sample, self.rows))

    def accuracy(self, model: TableModel, privacy: Document, rows: int, seed: int) -> Document:
        """The error bars, beside the first of the `rows` rows that `seed` gives."""
        sample = joined(itertools.islice(model.sample(rows, np.random.default_rng(seed)), 2))
        blank_rows = privacy.get("unit", {}).get("blank_rows")
        facts = {"holdout": privacy.get("holdout", 0), "blank_rows": blank_rows}
        facts["analyses"] = conclusions(self.analyses)
        return facts | error_bars(self.answers, self.domain.layout, sample)

    def describe(
        self, folder: Path, model: TableModel, privacy: Document, rows: int, seed: int
    ) -> None:
        bars = self.accuracy(model, privacy, rows, seed)
        write_json(folder / "accuracy.json", "accuracy", bars)
        accuracy_page(bars).write(folder / "accuracy.html")

    def stored(self) -> Stored:
        answers = self.answers
        document = {"method": "mixture", "domain": self.domain.to_json(), "rows": self.rows}
        document["histograms"] = [len(each.measurements) for each in answers.columns]
        document["analyses"] = [each.to_json() for each in self.analyses]
        return Stored.of(document, np.array([self.rows]), answers.frame, answers.measurements)

    @classmethod
    def restored(
        cls, stored: Stored, recipe: TableRecipe, key: jax.Array, hidden: Sequence[str]
    ) -> Self:
        document, arrays = stored

        rest = (
            stored.answer(read_marginal(arrays, f"frame/marginals/{name}", name))
            for name in document["sigmas"]
        )
        columns = [
            Histograms(stored.fields(Axis, f"axes/{j}"), list(itertools.islice(rest, count)))
            for j, count in enumerate(document["histograms"])
        ]
        dependencies = read_dependencies(arrays, "frame/dependencies")
        answers = TableMeasurements(document["rows"], columns, list(rest), dependencies)
        domain = TableDomain.from_json(document["domain"])
        analyses = list(map(Declared.from_json, document.get("analyses", ())))
        return cls(domain, answers, recipe, key, hidden, analyses=analyses)


def with_hiding(model: TableModel, hidden: Sequence[str]) -> TableModel:
    if not hidden:
        return model
    from pearlkit.synthesis.tables.fairness import fit_hiding  # Slow to import.

    return fit_hiding(model, list(hidden), np.random.default_rng())
