"""What `hide` and `Hider` are given, typed: inputs, a target, sensitive columns and people."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pearlkit.errors import UserError, listed, suggest
from pearlkit.hiding.encoder import Encoder
from pearlkit.hiding.eraser import Eraser
from pearlkit.hiding.inputs import ImageInputs, TableInputs
from pearlkit.hiding.problem import Options, Problem, problem_of
from pearlkit.io.embeddings import Mapped
from pearlkit.io.images.channels import folder_as
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.tables.frames import frame_table
from pearlkit.io.tables.raw import RawTable
from pearlkit.table import Column, Numeric, Table, Values
from pearlkit.table.cells import Cells, Columns, gather
from pearlkit.table.exact import typed
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People, number_people, person_keys, tell_of_blanks
from pearlkit.table.repeats import check_no_one_repeats
from pearlkit.terminal import track

_BATCH = 4096


class Labels(NamedTuple):
    """Columns with their names, which need not differ from the inputs'."""

    target: tuple[str, Cells] | None
    sensitive: list[tuple[str, Cells]]
    unit: Cells | None


class Gathered(NamedTuple):
    inputs: dict[str, Cells] | ImageSet
    columns: dict[str, Cells]  # All that may be named as the target, as sensitive or as the unit.
    unnamed: int  # The width of an array, or 0.


def gathered(data: RawTable | np.ndarray | ImageSet, beside: pd.DataFrame) -> Gathered:
    """`beside` has the arrays of labels that come with embeddings or images."""
    if isinstance(data, ImageSet):
        return Gathered(data, columns_of(beside), 0)
    if isinstance(data, RawTable):
        columns = gather(data).records()
        return Gathered(columns, columns, 0)
    inputs = gather(array_table(data)).columns
    return Gathered(inputs, inputs if beside.empty else columns_of(beside), data.shape[1])


def columns_of(frame: pd.DataFrame) -> dict[str, Cells]:
    return gather(frame_table(frame)).columns if frame.shape[1] else {}


def column_name(name: Any) -> str:
    """The columns of an array, and any whose names are not strings, are x0, x1, …."""
    return name if isinstance(name, str) else f"x{name}"


def array_table(x: np.ndarray) -> RawTable:
    return frame_table(pd.DataFrame(x).rename(columns=column_name))


def column_of(columns: Columns, name: str) -> Cells:
    if name not in columns:
        hint = suggest(name, columns) or f" There are: {listed(columns, 30) or 'none'}."
        raise UserError(f"There is no column named {name!r}.{hint}")
    return columns[name]


def typed_problem(
    inputs: dict[str, Cells] | ImageSet,
    labels: Labels,
    people: People,
    conventions: Conventions,
    options: Options,
    unnamed: int = 0,
) -> Problem:
    """A column of `inputs` that merely repeats one of the labels is not used."""
    named = [*filter(None, [labels.target]), *labels.sensitive]
    for name, cells in labels.sensitive:
        if labels.target and _is_same(cells, labels.target[1]):
            raise UserError(
                f"The target {labels.target[0]!r} is the sensitive column {name!r}, so it cannot "
                "be both kept and hidden. Name two different columns."
            )
    person = None
    if labels.unit is not None:
        person = number_people(labels.unit, people.blank_is_person)
        tell_of_blanks(str(people.unit), person)
    data: list[Values] | ImageSet
    if isinstance(inputs, ImageSet):
        data, known = inputs, _typed({}, named, conventions)
    else:
        taken = [cells for _, cells in named] + ([] if labels.unit is None else [labels.unit])
        used = {n: own for n, own in inputs.items() if not any(_is_same(own, t) for t in taken)}
        if people.is_unsaid:
            check_no_one_repeats(used)
        columns = _typed(used, named, conventions)
        data, known = columns[: len(used)], columns[len(used) :]
    target = known.pop(0) if labels.target else None
    return problem_of(data, target, known, person, options, unnamed)


def features(
    encoder: Encoder | Eraser,
    data: RawTable | np.ndarray | ImageSet | Mapped,
    conventions: Conventions,
) -> Iterator[np.ndarray]:
    """Row for row, in batches. A row that is no record keeps its place, with blank cells."""
    inputs = encoder.inputs
    take: Callable[[np.ndarray], Any]
    if isinstance(data, ImageSet):
        if isinstance(inputs, ImageInputs):
            data = folder_as(data, inputs.shape[-1])
        size, take = len(data), data.read
    elif not isinstance(inputs, TableInputs):
        raise UserError(f"This encoder was fitted to images of shape {inputs.shape}. Give those.")
    elif isinstance(data, RawTable):
        table = inputs.read(_with_blanks(data, inputs.names), conventions)
        size, take = len(table), table.take
    else:
        size, take = data.shape[0], _array_reader(data, inputs, conventions)
    for start in track(range(0, max(size, 1), _BATCH), "Encoding"):
        yield encoder.transform(take(np.arange(start, min(start + _BATCH, size))))


def _array_reader(
    x: np.ndarray | Mapped, inputs: TableInputs, conventions: Conventions
) -> Callable[[np.ndarray], Table]:
    """Floats are typed a batch at a time. Text is typed whole, since one cell may settle all."""
    if inputs.unnamed and x.shape[1] != inputs.unnamed:
        raise UserError(
            f"X has {x.shape[1]} features, but Hider is expecting {inputs.unnamed} "
            "features as input. Give just the columns that it was fitted to."
        )
    read = x.rows if isinstance(x, Mapped) else x.__getitem__
    kinds = inputs.schema.columns
    plain = all(isinstance(c, Numeric) and not (c.date or c.duration) for c in kinds)
    if not (inputs.unnamed and plain and read(np.arange(0)).dtype.kind == "f"):
        whole = array_table(read(np.arange(x.shape[0])))
        return inputs.read(_with_blanks(whole, inputs.names), conventions).take
    places = [int(name.removeprefix("x")) for name in inputs.names]
    return lambda rows: Table.of(map(_floats, kinds, np.array(read(rows).T[places], float)))


def _floats(column: Column, numbers: np.ndarray) -> Values:
    """A NaN is a blank, and an infinity is unknown."""
    blank = column.categories.index("") if "" in column.categories else -1
    codes = np.where(np.isnan(numbers), blank, -1)
    return Values.of(column, codes, np.where(np.isfinite(numbers), numbers, np.nan))


def _with_blanks(raw: RawTable, names: Sequence[str]) -> dict[str, Cells]:
    """Records that name their own columns leave out those that are blank."""
    columns, is_record = gather(raw.respelled(names))
    if raw.keyed and not set(names).isdisjoint(columns):
        return dict.fromkeys(names, Cells.blank(len(is_record))) | columns
    return columns


def _typed(
    inputs: dict[str, Cells], labels: list[tuple[str, Cells]], conventions: Conventions
) -> list[Values]:
    """The inputs and then the labels. Typed together, they settle each other's decimal marks."""
    columns = dict(inputs)
    for name, cells in labels:
        while name in columns:
            name += "'"
        columns[name] = cells
    (table,) = typed([columns], conventions, needed=list(columns)[len(inputs) :])
    return list(table.columns.values())


def _is_same(first: Cells, second: Cells) -> bool:
    def agree(rows: np.ndarray) -> bool:
        a, b = (own.spread(person_keys(own)) for own in (first.take(rows), second.take(rows)))
        return np.array_equal(a, b)

    return first is second or (
        agree(np.arange(min(len(first), 20))) and agree(np.arange(len(first)))
    )
