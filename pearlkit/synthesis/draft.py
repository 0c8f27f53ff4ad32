"""`pearlkit schema`: a schema to edit, read from the rows with no noise. It is not private."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pyarrow as pa

import pearl
from pearl.privacy.noise import NoNoise
from pearlkit.schema import Categorical, Column, Identifier, Numeric, Undeclared
from pearlkit.schema.cells import category_key, quantities
from pearlkit.schema.names import names_a_code
from pearlkit.store.files import require_new, whole_file
from pearlkit.synthesis.discovery.learning import learn
from pearlkit.synthesis.private import Options, open_private_table

_MOST_VALUES = 1000
_WARNING = (
    "A DRAFT THAT HOLDS REAL VALUES. Do not publish it. For each column, either check that its "
    'values or bounds are public knowledge and write "public": true, or delete its entry, so that '
    "it is learned privately."
)


def write_draft(source: Path, options: Options, out: Path) -> None:
    require_new(out)
    data = open_private_table(source, options)
    # The curator needs a finite budget. At this one its thresholds and allowances for noise vanish.
    curator = pearl.Curator(
        data.batches,
        epsilon=1e6,
        delta=0.4,
        threshold_delta=0.3,
        journal=pearl.MemoryJournal(),
        noise=NoNoise(),
    )
    people = max(sum(len(data.zeros(batch)) for batch in data.batches()), 1)
    learned = learn(
        data.people(curator), data.schema, people, 0.3, data.separator, data.conventions
    )
    entries = []
    for j, column in enumerate(learned.schema.columns):
        if isinstance(column, Categorical | Numeric):
            cells = pa.chunked_array([batch.columns[j].dictionary for batch in data.batches()])
            column = _exact(column, cells.unique(), data.separator)
        spec = column.to_json()
        if isinstance(column, Categorical | Numeric):
            spec = {"public": False} | spec
        entries.append(f"    {_json(column.name)}: {_json(spec)}")
    columns = ",\n".join(entries)
    text = f'{{\n  "description": {_json(_WARNING)},\n  "columns": {{\n{columns}\n  }}\n}}\n'
    with whole_file(out) as file:
        file.write(text.encode())


def _exact(column: Categorical | Numeric, cells: pa.Array, separator: str) -> Column:
    """With every value that occurs, unless no one could check so many, or with its extremes."""
    keys = sorted({category_key(cell) for cell in cells.to_pylist()})
    if isinstance(column, Categorical):
        if len(keys) > _MOST_VALUES:
            return Identifier(column.name) if names_a_code(column.name) else Undeclared(column.name)
        return Categorical(column.name, tuple(filter(None, keys)), "" in keys)
    numbers = quantities(cells, column, separator).clip(-1e15, 1e15)
    kind = int if column.integer else float
    low, high = kind(np.nanmin(numbers)), kind(np.nanmax(numbers))
    return dataclasses.replace(column, min=low, max=high, nullable="" in keys, other=None)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
