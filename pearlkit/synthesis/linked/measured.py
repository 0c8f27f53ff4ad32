"""What was measured of people with histories, and the generators that are fitted to it."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax
import numpy as np

import pearl
from pearl.histories import fitting
from pearl.histories.drawing import Generator
from pearl.histories.frame import Owners, one_each
from pearl.marginals import Clipped
from pearl.privacy.journal import Entry
from pearl.tables.chain import Term
from pearlkit.inference.declared import Declared, conclusions
from pearlkit.reports.accuracy import accuracy_page
from pearlkit.store.formats import Document, flatten, write_json
from pearlkit.synthesis.answers import Stored
from pearlkit.synthesis.linked import stored
from pearlkit.synthesis.linked.claims import linked_claims
from pearlkit.synthesis.linked.history import History, Shape
from pearlkit.synthesis.linked.joining import with_owners
from pearlkit.synthesis.linked.model import LinkedModel, LoneModel, shown_domains
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.error_bars import error_bars
from pearlkit.synthesis.tables.measured import MeasuredTable, with_hiding
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.synthesis.tables.stored_chain import read_marginal
from pearlkit.synthesis.tables.zeros import rule_terms
from pearlkit.table import Schema, Table
from pearlkit.table.table import joined
from pearlkit.terminal import track
from pearlkit.training import Log

_CELLS = 600_000  # Of the rows that are simulated, in the columns that are drawn.
_SIMULATED = (30_000, 100_000)
_REFERENCE_ROWS = 80_000
INTERIM_ROUNDS = 4


class MeasuredHistory(NamedTuple):
    """One table's answers.

    Attributes:
        alone: Its columns' histograms, of one row of each person who has any.
        people: The noised number of those who were measured, with rows here or not.
        joint: Clipped marginals of the frame's variables.
    """

    shape: Shape
    alone: MeasuredTable
    people: float
    joint: Sequence[pearl.Measurement] = ()

    @property
    def rules(self) -> list[Term]:
        answers = self.alone.answers
        return rule_terms(self.shape.domain.layout.modelled, answers.axes, answers.linked)

    def simulated(
        self, above: LinkedModel | None, rng: np.random.Generator
    ) -> tuple[Owners, float]:
        """Owners that have rows, drawn from the tables `above`, and how many each stands for."""
        shape, place = self.shape, self.shape.role.parent
        rows = np.clip(_CELLS / max(len(shape.frame.drawn), 1), *_SIMULATED)
        rows = min(rows, max(4 * self.people * shape.lengths.mean, 2000))
        each = shape.lengths.mean * (above.rows_each[place] if above and place else 1)
        people = int(np.clip(rows / each, 200, 2 * _SIMULATED[1]))
        parent, table, person = None, None, np.arange(people)
        if above is None or place is None:
            classes = shape.lengths.draw_classes(people, rng)
        else:
            parent, (table, person) = above.parent(place), above.owners(place, people, rng)
            classes = table[shape.counted].numbers.astype(int)
        lengths = shape.lengths.draw(classes, rng)
        lengths[0] = max(lengths[0], not lengths.any())
        owners = shape.owners(parent, table, lengths, person)
        return owners.take(lengths > 0), self.people / people

    def fit(self, above: LinkedModel | None, rng: np.random.Generator, **rounds: Any) -> History:
        owners, weight = self.simulated(above, rng)
        fitted = fitting.fit(
            self.shape.frame, self.joint, owners, weight, self.rules, rng, **rounds
        )
        return History(self.shape, fitted)

    def error_bars(self, sample: Table) -> Document:
        """Beside one row of each person of a sample, since that is what the histograms count."""
        assert sample.person is not None
        rows = one_each(sample.person, np.random.default_rng(0))
        bars = error_bars(self.alone.answers, self.shape.domain.layout, sample.take(rows))
        names = [variable.name for variable in self.shape.frame.variables]
        measured = [
            {
                "columns": [names[j] for j in query.marginal.columns],
                "groups": query.marginal.shape,
                "margin": round(1.96 * sigma, 1),
            }
            for query, _, sigma in self.joint
        ]
        seen = {
            frozenset(p) for each in measured for p in itertools.combinations(each["columns"], 2)
        }
        others = [pair for pair in bars["unmeasured"] if frozenset(pair) not in seen]
        return bars | {"measured": measured, "unmeasured": others, "one_row_each": True}

    def stored(self) -> Stored:
        history, alone = History(self.shape, Generator((), np.zeros((2, 0)))), self.alone.stored()
        queries = [[query.name, query.bound, sigma] for query, _, sigma in self.joint]
        joint = [
            {"columns": np.array(m.columns), "groups": [*map(np.array, m.groups)], "total": total}
            for (m, _), total, _ in self.joint
        ]
        document = {"alone": alone.document, "people": self.people, "joint": queries}
        parts = [stored.history_arrays(history), alone.arrays, flatten(joint)]
        return Stored(stored.history_json(history) | document, stored.nested(parts))

    @classmethod
    def restored(cls, found: Stored, recipe: TableRecipe, key: jax.Array) -> Self:
        document, (own, alone, joint) = found.document, stored.unnested(found.arrays, 3)
        answers = [
            pearl.Measurement(
                Clipped(read_marginal(joint, str(i), name), bound), joint[f"{i}/total"], sigma
            )
            for i, (name, bound, sigma) in enumerate(document["joint"])
        ]
        table = MeasuredTable.restored(Stored(document["alone"], alone), recipe, key, ())
        return cls(stored.read_history(document, own).shape, table, document["people"], answers)


@dataclasses.dataclass(frozen=True)
class MeasuredLinked:
    """A lone table of histories, or a `first` table of people and the tables of their rows."""

    first: tuple[Role, MeasuredTable] | None
    histories: Sequence[MeasuredHistory]
    rows: float  # Of a lone table, or else the people.
    recipe: TableRecipe
    key: jax.Array  # For the fit. It has no part in the noise.
    hidden: Sequence[str] = ()
    blank_is_person: bool = False
    analyses: Sequence[Declared] = ()

    @property
    def domain(self) -> TableDomain:
        """Of the first table."""
        return self.first[1].domain if self.first else self.histories[0].shape.domain

    @property
    def roles(self) -> list[Role]:
        return [*([self.first[0]] if self.first else []), *(h.shape.role for h in self.histories)]

    @property
    def schemas(self) -> list[Schema]:
        people, shapes = self.domain if self.first else None, [h.shape for h in self.histories]
        return [domain.schema for domain in shown_domains(people, shapes)]

    @property
    def contents(self) -> dict[str, list[str]]:
        """The columns of each published table."""
        return {r.name: list(s.names) for r, s in zip(self.roles, self.schemas, strict=True)}

    @property
    def people(self) -> MeasuredTable:
        """The first of several tables, with the analyses that need no other."""
        assert self.first is not None
        names = {*self.schemas[0].names}
        own = [each for each in self.analyses if {*each.design.formula.columns} <= names]
        return dataclasses.replace(self.first[1], analyses=own)

    def reference(
        self, places: dict[str, int], rng: np.random.Generator, model: Any = None
    ) -> tuple[Table, float]:
        """Synthetic rows of those columns, with their people, and how many real ones each is."""
        if self.first is None:
            model = model or LoneModel.of(self.histories[0].fit(None, rng, rounds=INTERIM_ROUNDS))
            table = joined(model.sample(_REFERENCE_ROWS, rng))
            person = np.unique(table[model.unit].numbers, return_inverse=True)[1]
            return Table.of((table[name] for name in places), person), self.rows / len(table)
        if not (deepest := max(places.values())):
            return self.first[1].reference(places, rng, model and model.people)
        if model is None:
            model = LinkedModel(self.first[0], self.first[1].interim, [])
            for each in self.histories[:deepest]:
                fitted = each.fit(model, rng, rounds=INTERIM_ROUNDS)
                model = dataclasses.replace(model, histories=[*model.histories, fitted])
        block = next(model.sample(int(_REFERENCE_ROWS / max(model.rows_each)) + 1, rng))
        owners = [table.person for table in block]
        table = with_owners(self.roles, places, owners, lambda i, name: block[i][name])
        return table.take(np.argsort(np.asarray(table.person))), self.rows / len(block[0])

    def claims(self, entries: Sequence[Entry]) -> Document:
        tables = [(each.shape.role, each.alone.claims(entries)) for each in self.histories]
        if self.first:
            tables.insert(0, (self.first[0], self.first[1].claims(entries)))
        shapes = [each.shape for each in self.histories]
        hidden = {"hidden": list(self.hidden)} if self.hidden else {}
        return linked_claims(tables, shapes, self.blank_is_person) | hidden

    def fit(self, folder: Path) -> tuple[Any, Log]:
        rng = np.random.default_rng(jax.random.key_data(self.key).tolist())
        if self.first is None:
            return with_hiding(LoneModel.of(self.histories[0].fit(None, rng)), self.hidden), Log()
        people, log = self.people.fit(folder)
        model = LinkedModel(self.first[0], people, [])
        for each in track(self.histories, "Fitting histories"):
            model = dataclasses.replace(model, histories=[*model.histories, each.fit(model, rng)])
        return model, log

    def accuracy(self, model: Any, privacy: Document, rows: int, seed: int) -> Document:
        """The error bars, beside the first of the `rows` records that `seed` gives."""
        block = next(iter(model.sample(rows, np.random.default_rng(seed))))
        facts = {"holdout": privacy.get("holdout", 0), "blank_rows": privacy["unit"]["blank_rows"]}
        facts["analyses"] = conclusions(self.analyses)
        if self.first is None:
            return facts | self.histories[0].error_bars(block)
        role, people = self.first
        tables = {role.name: error_bars(people.answers, people.domain.layout, block[0])}
        for each, table in zip(self.histories, block[1:], strict=True):
            if len(table):
                tables[each.shape.role.name] = each.error_bars(table)
        for each in self.histories:  # A class of lengths would read as a number of rows.
            owners = tables.get(model.roles[each.shape.role.parent].name, {})
            owners.get("columns", {}).pop(each.shape.counted, None)
        return facts | {"tables": tables}

    def describe(self, folder: Path, model: Any, privacy: Document, rows: int, seed: int) -> None:
        bars = self.accuracy(model, privacy, rows, seed)
        write_json(folder / "accuracy.json", "accuracy", bars)
        accuracy_page(bars).write(folder / "accuracy.html")

    def stored(self) -> Stored:
        parts = [each.stored() for each in self.histories]
        parts += [self.first[1].stored()] if self.first else []
        document = {
            "method": "histories",
            "rows": self.rows,
            "first": self.first and self.first[0]._asdict(),
        }
        document["analyses"] = [each.to_json() for each in self.analyses]
        document["parts"] = [part.document for part in parts]
        return Stored(document, stored.nested([part.arrays for part in parts]))

    @classmethod
    def restored(
        cls, found: Stored, recipe: TableRecipe, key: jax.Array, hidden: Sequence[str]
    ) -> Self:
        document, first = found.document, None
        parts = list(
            map(Stored, document["parts"], stored.unnested(found.arrays, len(document["parts"])))
        )
        if document["first"]:
            first = Role(**document["first"]), MeasuredTable.restored(parts.pop(), recipe, key, ())
        histories = [MeasuredHistory.restored(part, recipe, key) for part in parts]
        analyses = list(map(Declared.from_json, document.get("analyses", ())))
        return cls(first, histories, document["rows"], recipe, key, hidden, analyses=analyses)
