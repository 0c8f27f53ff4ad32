"""Spending a budget on a table: its people, columns, exact relations and marginals."""

import dataclasses
from typing import NamedTuple

import pearl
from pearl.tables.histograms import count_rows, measure_columns
from pearl.tables.measurements import TableMeasurements
from pearl.tables.measuring import measure_jointly, recounted
from pearlkit.errors import UserError
from pearlkit.synthesis.measuring import NOISY, Start
from pearlkit.synthesis.tables import findings
from pearlkit.synthesis.tables.arrays import to_arrays
from pearlkit.synthesis.tables.counts import TooSmallError, private_counts
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.forms import forms_of, thresholds
from pearlkit.synthesis.tables.keys import common_keys
from pearlkit.synthesis.tables.layout import Layout
from pearlkit.synthesis.tables.measured import MeasuredTable
from pearlkit.synthesis.tables.orders import learn_dependencies, learn_orders
from pearlkit.synthesis.tables.private import PrivateTable
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.synthesis.tables.relations import learn_formulas
from pearlkit.synthesis.tables.timing import learn_dates
from pearlkit.synthesis.tables.zeros import rule_terms
from pearlkit.table import Categorical, Numeric, Schema, Text, Undeclared
from pearlkit.table.enforcing import check_rules
from pearlkit.table.infer import Inferred, infer
from pearlkit.table.restoring import released_form
from pearlkit.terminal import note, track

_KEYS_DELTA = 0.25


@dataclasses.dataclass(frozen=True)
class TableMethod:
    data: PrivateTable
    recipe: TableRecipe
    order: str | None = None  # Of the histories from which each person's row is taken.
    effort: float = 1.0  # On learning the columns, as `private_counts` takes it.
    may_be_blank: bool = False  # Whether the run goes on if no column can be learned.

    def measure(self, curator: pearl.Curator, start: Start) -> MeasuredTable:
        measured, (arrays, signal, count) = self.measure_alone(curator, start)
        answers, layout, plan = measured.answers, measured.domain.layout, self.recipe.plan
        width = _width(layout) - len(answers.dependencies)
        rounds = plan.rounds(width, signal, count.total.item())
        target = None if self.data.target is None else layout.index(self.data.target)
        rules = rule_terms(layout.modelled, answers.axes, answers.linked)
        joint = measure_jointly(
            start.query_key, arrays, layout.modelled.names, answers, rounds, plan, target, rules
        )
        answers = answers._replace(joint=list(track(joint, "Measuring relations", rounds)))
        return dataclasses.replace(measured, answers=recounted(answers, count))

    def measure_alone(
        self, curator: pearl.Curator, start: Start, share: float | None = None
    ) -> tuple[MeasuredTable, "_Rest"]:
        """The columns, their exact relations and, for that share of what is left, histograms."""
        data, delta, people = self.data, start.delta, start.people.total.item()
        if data.keyed:
            keys = common_keys(data.keys(curator), data.named, people, _KEYS_DELTA * delta)
            data, delta = data.with_keys(keys), (1 - _KEYS_DELTA) * delta
        delta /= max(sum(thresholds(data.schema)), 1)
        order = [] if self.order is None else [self.order]
        learned = _learn_columns(curator, data, people, delta, self)
        found = findings.findings(data.schema, learned)
        findings.tell_operator(found)

        tables, count = data.tables(curator, learned.schema), count_rows([start.people])
        schema = learn_formulas(tables, learned.schema, people, order)
        layout, spans = learn_dates(tables, schema, people, self.order)
        forms = forms_of(layout.modelled)
        forms |= {name: span for name, span in (learned.spans | spans).items() if name in forms}
        encode, plan, rows = layout.encode, self.recipe.plan, count.total.item()
        arrays = tables.view(lambda table: to_arrays(encode(table)), keep=True)
        signal = rows / curator.sigma(curator.left)
        if signal < 50 * _width(layout) ** 0.5:
            note(NOISY)
        share = share or (plan.columns_share if plan.rounds(_width(layout), signal, rows) else 1)
        measured = measure_columns(arrays, forms, count, curator.left * share, delta)
        answers = TableMeasurements(0, list(track(measured, "Measuring columns", len(forms))), [])
        answers, layout = learn_dependencies(arrays, layout, recounted(answers, count), order)
        layout = learn_orders(tables, layout, answers)

        found["learned_rules"] = findings.learned_rules(data.schema, layout.schema)
        shown = Schema(tuple(c for c in learned.schema.columns if c.name not in data.added))
        form = released_form(data.form, data.orders, shown) if data.form else None
        headings = () if data.headings == shown.names else data.headings
        domain = TableDomain(layout.schema, headings, form, layout.dates)
        alone = MeasuredTable(domain, answers, self.recipe, start.fit_key, data.hidden, found)
        return alone, _Rest(arrays, signal, count)


class _Rest(NamedTuple):
    """What the relations are then measured with."""

    arrays: pearl.Curator
    signal: float
    people: pearl.Measurement


def _width(layout: Layout) -> int:
    return sum(form != 1 for form in forms_of(layout.modelled).values())


def _learn_columns(
    curator: pearl.Curator, data: PrivateTable, people: float, delta: float, method: TableMethod
) -> Inferred:
    schema, needed = data.schema, [*data.needed, *filter(None, [method.order])]
    try:
        counts = private_counts(data.undeclared(curator), schema, people, delta, method.effort)
    except TooSmallError:
        if not method.may_be_blank:
            raise
        note("Warning: too few people have rows in this table for its columns to be learned.")
        columns = (Text(c.name) if isinstance(c, Undeclared) else c for c in schema.columns)
        schema, counts = Schema(tuple(columns)), {}
    learned = infer(schema, counts, data.separator, data.conventions, needed, data.categorical)
    check_rules(learned.schema)
    is_measured = (isinstance(c, Categorical | Numeric) for c in learned.schema.columns)
    if not (method.may_be_blank or any(is_measured)):
        raise UserError(
            "No column has values that enough people share to be shown at this budget. Declare "
            "columns with --schema, or use more rows or a larger --epsilon, and a new output "
            "folder. What was spent so far adds to the next run's cost."
        )
    return learned
