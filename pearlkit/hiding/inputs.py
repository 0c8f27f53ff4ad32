"""An encoder's inputs as arrays: a table's rows as vectors, or images as they are."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pearlkit.errors import UserError, listed, suggest
from pearlkit.hiding.untyped import as_days, upgraded
from pearlkit.io.tables.frames import frame_table
from pearlkit.table import Categorical, Column, Numeric, Schema, Table, Values
from pearlkit.table.cells import Cells, Columns, gather
from pearlkit.table.exact import typed_as, with_extremes
from pearlkit.table.format import text_frame
from pearlkit.table.notation import Conventions
from pearlkit.table.vectors import Atom, Axis, Curve, Indicator, ramps, score, vectors
from pearlkit.table.words import MISSING, loose_key
from pearlkit.terminal import note

_MOST_VALUES = 100  # In one column's one-hot code.
_FEWEST_ROWS = 10  # That hold a value which gets an axis of its own.
_KNOTS = 16
_EMBEDDING_COLUMNS = 64  # With more numeric columns than this, each is only standardised.
_SLIPS, _FEW_SLIPS = 0.02, 2  # A share of a column's cells, and a number, that may be typos.
_AXES = {kind.__name__: kind for kind in (Indicator, Atom, Curve)}


@dataclasses.dataclass(frozen=True)
class TableInputs:
    """A value that training did not see has no axis, and a missing number counts as the median.

    Attributes:
        schema: Of the columns that are used, with only the categories that have an axis.
        rare: For each of them, the share of the training rows whose category has none.
        unnamed: How many columns an array had, which are known only by their places; or 0.
        untyped: Whether it was stored in format 1, which does not say which numbers are times.
    """

    schema: Schema
    axes: Sequence[Axis]
    rare: dict[str, float]
    unnamed: int = 0
    untyped: bool = False

    @classmethod
    def learn(cls, columns: Sequence[Values], unnamed: int = 0) -> "TableInputs":
        detailed = sum(isinstance(each.column, Numeric) for each in columns) <= _EMBEDDING_COLUMNS
        axes = {values.name: _axes(values, detailed) for values in columns}
        used = [values for values in columns if axes[values.name]]
        if not used:
            raise UserError(
                "Besides the target and the sensitive columns, no column holds numbers or values "
                "that repeat, so there is nothing to encode. Add such columns."
            )
        if unused := [name for name, own in axes.items() if not own]:
            note(f"Not used, as identifiers, free text or constants: {listed(unused)}.")
        rare = {
            each.name: float(np.mean(~(each.is_number | each.holds("", *_common_categories(each)))))
            for each in used
        }
        schema = Schema(tuple(map(_stored, used)))
        return cls(schema, list(itertools.chain(*axes.values())), rare, unnamed)

    @property
    def names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.axes),)

    def read(self, columns: Columns, conventions: Conventions) -> Table:
        """New rows, in any spelling of the types that were learned."""
        if missing := [name for name in self.names if name not in columns]:
            raise UserError(
                f"The data lacks column {missing[0]!r}, which the encoder reads."
                f"{suggest(missing[0], set(columns) - set(self.names))} Add it, blank if unknown."
            )
        table = typed_as(columns, self.schema, conventions)
        table = as_days(table, columns) if self.untyped else table
        for name, values in table.columns.items():
            _check_unknown(values, columns[name], self.rare.get(name, 0.0))
        return table

    def encode(self, table: Any) -> np.ndarray:
        """From `read`, or from a table with the types that were learned."""
        if not isinstance(table, Table):
            raise UserError("This encoder was fitted to a table or to embeddings, not to images.")
        if self.untyped and table.schema != self.schema:  # It was fitted to that table's text.
            table = self.read(gather(frame_table(text_frame(table))).columns, Conventions())
        return vectors(table, self.axes)

    def to_json(self) -> dict[str, Any]:
        axes = [{"kind": type(axis).__name__, **axis._asdict()} for axis in self.axes]
        facts = {name: getattr(self, name) for name in ("rare", "unnamed", "untyped")}
        return {"schema": self.schema.to_json(), "axes": axes, **facts}


@dataclasses.dataclass(frozen=True)
class ImageInputs:
    shape: tuple[int, ...]
    names = ()  # Of the columns that it reads.

    def encode(self, images: Any) -> np.ndarray:
        if isinstance(images, Table) or images.shape[1:] != self.shape:
            raise UserError(f"This encoder was fitted to images of shape {self.shape}. Give those.")
        return images

    def to_json(self) -> dict[str, Any]:
        return {"shape": self.shape}


Inputs = TableInputs | ImageInputs


def inputs_from_json(document: dict[str, Any]) -> Inputs:
    if "shape" in document:
        return ImageInputs(tuple(document["shape"]))
    if "schema" not in document:
        return TableInputs(*upgraded(document["columns"]), {}, document["unnamed"], untyped=True)
    axes = [_AXES[axis.pop("kind")](**axis) for axis in document["axes"]]
    facts = (document[name] for name in ("rare", "unnamed", "untyped"))
    return TableInputs(Schema.from_json(document["schema"]), axes, *facts)


def _axes(values: Values, detailed: bool) -> list[Axis]:
    """`40` in a column of hours is both a quantity and a common value."""
    name, known = values.name, values.numbers[values.is_number]
    axes: list[Axis] = [Indicator(name, [category]) for category in _common_categories(values)]
    if detailed:
        numbers, counts = np.unique(known, return_counts=True)
        axes += [Atom(name, number) for number in numbers[np.sort(_common(counts))].tolist()]
    if not len(known) or not np.ptp(known):
        return axes
    centre = float(np.median(known))
    if detailed:
        quantiles = np.quantile(np.unique(known), np.linspace(0, 1, 5))  # For sparse tails.
        knots = np.union1d(np.quantile(known, np.linspace(0, 1, _KNOTS)), quantiles)
        axes += ramps(name, knots.tolist(), centre)
    spread = float(np.diff(np.quantile(known, [0.025, 0.975]))[0] / 4 or np.ptp(known))
    return [*axes, score(name, centre, spread)]


def _common(counts: np.ndarray) -> np.ndarray:
    top = np.argsort(-counts, kind="stable")[:_MOST_VALUES]
    return top[counts[top] >= _FEWEST_ROWS]


def _common_categories(values: Values) -> list[str]:
    return sorted(values.column.categories[code] for code in _common(values.category_counts()))


def _stored(values: Values) -> Column:
    """Without the rare categories, which could name someone."""
    column, categories = with_extremes(values), _common_categories(values)
    words, nullable = tuple(filter(None, categories)), "" in categories
    if isinstance(column, Numeric):
        return dataclasses.replace(column, words=words, nullable=nullable, other=None)
    assert isinstance(column, Categorical)
    return Categorical(
        column.name, words, nullable, column.other if column.other in words else None
    )


def _check_unknown(values: Values, cells: Cells, rare: float) -> None:
    """Many numbers that cannot be read stop the run, since the features would ignore them."""
    unknown = cells.take(values.is_unknown)
    odd = {
        name: int(count)
        for name, count in zip(unknown.names, unknown.counts, strict=True)
        if loose_key(name) not in MISSING
    }
    expected = (_SLIPS + 2 * rare) * len(values)
    if isinstance(column := values.column, Numeric):
        digits = [name for name in odd if any(map(str.isdigit, name))]
        count = sum(odd[name] for name in digits)
        if count > max(expected, _FEW_SLIPS) or (count == len(values) > 0 and not rare):
            kind = "dates" if column.date else "durations" if column.duration else "numbers"
            raise UserError(
                f"The encoder reads column {values.name!r} as {kind}, and {count:,} of its cells "
                f"cannot be read so, such as {listed(digits, 3)}. Repair them, or make them blank."
            )
    if (count := sum(odd.values())) > 2 * rare * len(values):
        note(
            f"Column {values.name!r}: {count:,} cells, such as {listed(odd, 3)}, are none that "
            "training saw often. They count as unknown."
        )
