"""Spending one budget on people with histories: the lengths, and then table after table."""

import dataclasses

import jax
import numpy as np

import pearl
from pearl.histories.lengths import HISTOGRAM, Lengths
from pearl.histories.measuring import measure_histories
from pearl.privacy.curator import JournalError
from pearlkit.errors import naming
from pearlkit.synthesis.linked.history import Parent
from pearlkit.synthesis.linked.measured import INTERIM_ROUNDS, MeasuredHistory, MeasuredLinked
from pearlkit.synthesis.linked.model import LinkedModel
from pearlkit.synthesis.linked.private import Counted, PrivateLinked
from pearlkit.synthesis.linked.traits import first_shape, with_traits
from pearlkit.synthesis.measuring import Start
from pearlkit.synthesis.tables.method import TableMethod
from pearlkit.synthesis.tables.private import PrivateTable
from pearlkit.synthesis.tables.recipe import TableRecipe
from pearlkit.table import Numeric
from pearlkit.terminal import track

_PEOPLE = pearl.Marginal("rows", (0,), ((0,),))
_CLEAR, _LENGTHS_SHARES = 500, (0.01, 0.1)  # People over the noise on a class of lengths.
_HISTORY_WEIGHT = 2.2  # Of a table of histories, beside that of the people, in sharing the budget.
# A wider table learns each column less closely, down to these efforts for people and for histories.
_EFFORT_COLUMNS, _LEAST_EFFORTS = 4.5, (0.7, 0.4)
_KEYED_COLUMNS = 10  # A guess, where even the number of columns is private.
_MOST_ROWS, _MOST_CODES = 10**6, 10**8  # That are measured. Beyond that, people are sampled.
_OFF_LENGTHS = 0.45


@dataclasses.dataclass(frozen=True)
class LinkedMethod:
    data: PrivateLinked
    recipe: TableRecipe
    blank_is_person: bool = False

    def measure(self, curator: pearl.Curator, start: Start) -> MeasuredLinked:
        data, people = self.data, start.people.total.item()
        rng = np.random.default_rng(jax.random.key_data(start.query_key).tolist())
        counted = self._lengths(curator, people)
        first, model, histories = None, None, []
        for i, share in enumerate(curator.left * self._shares()):
            # The parts' shares are fixed first, so a resumed run gives each the same.
            part, role = curator.part(f"table {i + 1}: ", share), data.roles[i]
            start = start._replace(delta=curator.delta_left / (len(data.roles) - i))
            with naming(role.name if len(data.roles) > 1 else None):
                if i not in counted:
                    one_row = data.one_row(part, i, counted)
                    first = (
                        role,
                        _for_lengths(self._table(i, counted), counted).measure(one_row, start),
                    )
                    model = LinkedModel(role, first[1].interim, [])
                    continue
                histories.append(self._history(part, i, counted, model, start, rng))
            if model:
                is_parent = any(each.parent == i for each in data.roles)
                fitted = histories[-1].fit(model, rng, rounds=INTERIM_ROUNDS * is_parent)
                model = dataclasses.replace(model, histories=[*model.histories, fitted])
        rows = first[1].rows if first else histories[0].alone.rows * counted[0][1].mean
        facts = data.tables[0].table.hidden, self.blank_is_person
        return MeasuredLinked(first, histories, rows, self.recipe, start.fit_key, *facts)

    def _lengths(self, curator: pearl.Curator, people: float) -> Counted:
        data, counted = self.data, {}
        owned = [i for i, role in enumerate(data.roles) if i or len(data.roles) == 1]
        share = float(np.clip((_CLEAR * curator.sigma(1) / people) ** 2, *_LENGTHS_SHARES))
        for i in owned:
            role, query = (
                data.roles[i],
                dataclasses.replace(HISTOGRAM, name=f"rows in table {i + 1}"),
            )
            if curator.has_passed(query.name):
                raise JournalError("The journal is of a run that capped each person's rows.")
            answer = data.length_classes(curator, i).measure(query, min(share, 0.2 / len(owned)))
            lengths, name = Lengths.of(answer, may_be_empty=i > 0), f"rows of {role.name}"
            while any(name in each.table.public_names for each in data.tables):
                name += "'"
            counted[i] = Numeric(name, 0, lengths.last, integer=True), lengths
        return counted

    def _shares(self) -> np.ndarray:
        weights = np.sqrt([_width(each.table) for each in self.data.tables])
        weights[1:] *= _HISTORY_WEIGHT
        return weights / weights.sum()

    def _table(self, index: int, counted: Counted) -> TableMethod:
        """For one row of each person, with the columns that count its own tables' rows."""
        roles, table = self.data.roles, self.data.tables[index].table
        added = [column for i, (column, _) in counted.items() if roles[i].parent == index]
        effort = float(
            np.clip(_EFFORT_COLUMNS / _width(table), _LEAST_EFFORTS[index in counted], 1)
        )
        return TableMethod(table.with_added(added), self.recipe, roles[index].order, effort)

    def _history(
        self,
        curator: pearl.Curator,
        index: int,
        counted: Counted,
        above: LinkedModel | None,
        start: Start,
        rng: np.random.Generator,
    ) -> MeasuredHistory:
        data, role, plan = self.data, self.data.roles[index], self.recipe.histories
        method, one_row = self._table(index, counted), data.one_row(curator, index, counted)
        count = one_row.view(method.data.zeros).measure(_PEOPLE, self.recipe.rows_share)
        count = count._replace(total=count.total.clip(1))
        # One small table among several does not stop a release whose budget is partly spent.
        method = dataclasses.replace(method, may_be_blank=above is not None)
        alone, _ = method.measure_alone(one_row, start._replace(people=count), plan.columns_share)

        parent: Parent | None = None
        column, lengths = counted[index]
        people, each = start.people.total.item(), lengths.mean
        if above and role.parent is not None:
            parent, each = above.parent(role.parent), each * above.rows_each[role.parent]
        shape = first_shape(role, alone, lengths, column.name, parent)
        most = min(_MOST_ROWS, _MOST_CODES / (5 * len(shape.frame.columns)))
        share = min(most / (people * each), 1.0)
        histories = data.histories(curator, index, shape, parent, counted, share)
        shape = with_traits(
            histories, shape, parent, alone.rows * share, [c.name for c, _ in counted.values()]
        )

        known = MeasuredHistory(shape, alone, people * share)
        target = shape.domain.layout.index(method.data.target) if method.data.target else None
        rows = histories.view(lambda batch: batch.rows(shape, parent))
        owners = known.simulated(above, rng)
        joint = measure_histories(rows, shape.frame, *owners, known.rules, plan, rng, target)
        return known._replace(joint=list(track(joint, "Measuring histories")))


def _for_lengths(method: TableMethod, counted: Counted) -> TableMethod:
    """With a leaning to what goes with the longest histories, as all figures of rows rest on it."""
    if method.data.target is not None:
        return method
    own = [pair for pair in counted.values() if pair[0].name in method.data.added]
    longest = max(own, key=lambda pair: pair[1].mean)[0].name
    plan = dataclasses.replace(method.recipe.plan, off_target=_OFF_LENGTHS)
    data, recipe = (
        dataclasses.replace(method.data, target=longest),
        dataclasses.replace(method.recipe, plan=plan),
    )
    return dataclasses.replace(method, data=data, recipe=recipe)


def _width(table: PrivateTable) -> int:
    return _KEYED_COLUMNS if table.keyed else len(table.schema.names)
