"""What was measured of a table, and the chain that is fitted to it."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import jax
import numpy as np

import pearl
from pearl import tables
from pearl.privacy.journal import Entry
from pearl.tables.axes import Axis
from pearl.tables.estimator import Step
from pearl.tables.measurements import Histograms, TableMeasurements
from pearlkit.reports.accuracy import accuracy_page
from pearlkit.store.formats import Document, write_json
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.tables.domain import DECLARED, HEADER, TableDomain
from pearlkit.synthesis.tables.error_bars import error_bars
from pearlkit.synthesis.tables.model import TableModel
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.synthesis.tables.stored_chain import read_dependencies, read_marginal
from pearlkit.synthesis.tables.zeros import rule_terms
from pearlkit.table.table import joined
from pearlkit.training import Log, train


@dataclasses.dataclass(frozen=True)
class MeasuredTable:
    domain: TableDomain
    answers: TableMeasurements
    recipe: TableRecipe
    key: jax.Array  # For the fit. It has no part in the noise.
    hidden: Sequence[str] = ()
    findings: Document = dataclasses.field(default_factory=dict)

    @property
    def rows(self) -> float:
        return self.answers.rows

    def claims(self, entries: Sequence[Entry]) -> Document:
        found = self.findings
        public = [HEADER, DECLARED] if found["declared"] or found["rules"] else [HEADER]
        hidden = {"hidden": list(self.hidden)} if self.hidden else {}
        return {"taken_as_public": public} | found | hidden

    def fit(self, folder: Path) -> tuple[TableModel, Log]:
        answers, recipe, log = self.answers, self.recipe, Log()

        def loop(step: Step, state: pearl.fit.State, steps: int) -> pearl.fit.State:
            state, log[:] = train(step, state, steps, folder)
            return state

        rules = rule_terms(self.domain.layout.modelled, answers.axes, answers.linked)
        sizes = {"components": recipe.components, "steps": recipe.steps}
        model = TableModel(self.domain, tables.fit(self.key, answers, rules, **sizes, loop=loop))
        return with_hiding(model, self.hidden), log

    def accuracy(self, model: TableModel, privacy: Document, rows: int, seed: int) -> Document:
        """The error bars, beside the first of the `rows` rows that `seed` gives."""
        sample = joined(itertools.islice(model.sample(rows, np.random.default_rng(seed)), 2))
        blank_rows = privacy.get("unit", {}).get("blank_rows")
        facts = {"holdout": privacy.get("holdout", 0), "blank_rows": blank_rows}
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
        return cls(domain, answers, recipe, key, hidden)


def with_hiding(model: TableModel, hidden: Sequence[str]) -> TableModel:
    if not hidden:
        return model
    from pearlkit.synthesis.tables.fairness import fit_hiding  # Slow to import.

    return fit_hiding(model, list(hidden), np.random.default_rng())
