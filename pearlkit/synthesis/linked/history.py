"""One table of histories: what is public about it, and its rows for any owners."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pearl.histories import drawing
from pearl.histories.frame import Frame, Owners
from pearl.histories.lengths import Lengths
from pearl.tables.axes import Axis
from pearl.tables.chain import Dependency
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.arrays import from_arrays, to_arrays
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.finishing import rounded
from pearlkit.synthesis.tables.layout import Layout
from pearlkit.table import Table
from pearlkit.table.amounts import amounts_of, per_amount


class Parent(NamedTuple):
    """The table whose rows own another's."""

    layout: Layout
    axes: Sequence[Axis]


class Bound(NamedTuple):
    """A column never lies above its owner's column `by`, or with a `sign` of −1 never below it."""

    column: str
    by: str
    sign: int


@dataclasses.dataclass(frozen=True)
class Shape:
    """All of it follows from noised answers.

    Attributes:
        counted: The column of the parent that holds the class of each owner's number of rows.
    """

    role: Role
    domain: TableDomain
    lengths: Lengths
    counted: str
    frame: Frame
    dependencies: Sequence[Dependency] = ()
    bounds: Sequence[Bound] = ()

    @property
    def as_parent(self) -> Parent:
        return Parent(self.domain.layout, list(self.frame.columns.values()))

    def owners(
        self, parent: Parent | None, above: Table | None, lengths: np.ndarray, person: np.ndarray
    ) -> Owners:
        """From the owners' own rows, each on its own."""
        levels = np.zeros((len(lengths), len(self.frame.parents)), np.int16)
        low, high = np.full(len(lengths), -np.inf), np.full(len(lengths), np.inf)
        if parent is None or above is None:
            return Owners(levels, lengths, person, low, high)
        modelled = parent.layout.encode(above)
        arrays = dict(zip(modelled.schema.names, to_arrays(modelled), strict=True))
        for j, (name, axis) in enumerate(self.frame.parents.items()):
            levels[:, j] = axis.levels_of(arrays[name])
        for column, by, sign in self.bounds:
            if self.frame.timing and column == self.role.order:
                time = self.domain.layout.modelled.columns[self.frame.timing.column]
                limits = amounts_of(above[by]) * per_amount(time)
                low, high = (
                    (low, np.fmin(high, limits)) if sign > 0 else (np.fmax(low, limits), high)
                )
        return Owners(levels, lengths, person, low, high)


class History(NamedTuple):
    """A fitted generator of one table's rows."""

    shape: Shape
    generator: drawing.Generator

    def rows(
        self,
        parent: Parent | None,
        above: Table | None,
        lengths: np.ndarray,
        rng: np.random.Generator,
    ) -> tuple[Table, np.ndarray]:
        """Rows in their order, owner after owner, and the index of each one's owner."""
        shape, layout, some = self.shape, self.shape.domain.layout, np.flatnonzero(lengths)
        above = None if above is None else above.take(some)
        axes = shape.as_parent.axes

        def decoded(arrays: list[np.ndarray]) -> Table:
            modelled = from_arrays(layout.modelled, arrays)
            return layout.decode(modelled.replaced(*map(rounded, modelled.columns.values())), axes)

        def valid(arrays: list[np.ndarray], owner: np.ndarray) -> np.ndarray:
            found = layout.valid(table := decoded(arrays))
            for column, by, sign in shape.bounds:
                assert above is not None
                found &= ~(sign * (amounts_of(table[column]) - amounts_of(above[by])[owner]) > 0)
            return found

        if not len(some):
            return decoded([np.zeros(0, float if len(axis.edges) else int) for axis in axes]), some
        owners = shape.owners(parent, above, lengths[some], np.arange(len(some)))
        arrays, owner = drawing.sample(
            shape.frame, self.generator, shape.dependencies, owners, rng, valid
        )
        table = decoded(arrays)
        if shape.role.order is not None:
            order = np.lexsort((amounts_of(table[shape.role.order]), owner))
            table, owner = table.take(order), owner[order]
        return table, some[owner]
