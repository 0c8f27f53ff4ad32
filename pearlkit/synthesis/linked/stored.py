"""A table of histories as a document and arrays, in a file of a generator or of measurements."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pearl.histories.drawing import Generator
from pearl.histories.frame import Frame, Timing
from pearl.histories.lengths import Lengths
from pearl.tables import Chain
from pearl.tables.axes import Axis
from pearlkit.store.formats import Document, flatten
from pearlkit.synthesis.linked.history import Bound, History, Shape
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.synthesis.tables.stored_chain import chain_arrays, read_dependencies, read_links

Arrays = Mapping[str, Any]


def nested(parts: Sequence[Arrays]) -> dict[str, Any]:
    """
    >>> unnested(nested([{"a": 1}, {"a": 2}]), 2)
    [{'a': 1}, {'a': 2}]
    """
    return {f"parts/{i}/{name}": own for i, part in enumerate(parts) for name, own in part.items()}


def unnested(arrays: Arrays, count: int) -> list[dict[str, Any]]:
    return [
        {name.removeprefix(start): own for name, own in arrays.items() if name.startswith(start)}
        for start in (f"parts/{i}/" for i in range(count))
    ]


def history_json(history: History) -> Document:
    shape, frame = history.shape, history.shape.frame
    return {
        "role": shape.role._asdict(),
        "domain": shape.domain.to_json(),
        "last_length": shape.lengths.last,
        "counted": shape.counted,
        "bounds": [bound._asdict() for bound in shape.bounds],
        "parents": list(frame.parents),
        "linked": list(frame.linked),
        "lasting": list(frame.lasting),
        "timing": frame.timing and {"column": frame.timing.column, "step": frame.timing.step},
    }


def history_arrays(history: History) -> dict[str, Any]:
    shape, frame = history.shape, history.shape.frame
    chain = Chain(shape.as_parent.axes, np.ones(1), history.generator.links, shape.dependencies)
    more = {"parents": list(frame.parents.values()), "timing": frame.axes[frame.gap :: 2]}
    return chain_arrays(chain) | flatten(
        more | {"lengths": shape.lengths.counts, "clock": history.generator.clock}
    )


def read_history(document: Document, arrays: Arrays) -> History:
    def axis(place: str) -> Axis:
        return Axis(*(arrays[f"{place}/{name}"] for name in Axis._fields))

    role, domain = Role(**document["role"]), TableDomain.from_json(document["domain"])
    columns = {name: axis(f"axes/{j}") for j, name in enumerate(domain.layout.modelled.names)}
    parents = {name: axis(f"parents/{j}") for j, name in enumerate(document["parents"])}
    timing = document["timing"] and Timing(
        gaps=axis("timing/0"), spans=axis("timing/1"), **document["timing"]
    )
    kinds = document["linked"], document["lasting"], role.order is not None
    shape = Shape(
        role,
        domain,
        Lengths(arrays["lengths"], document["last_length"]),
        document["counted"],
        Frame(columns, parents, *kinds, timing),
        read_dependencies(arrays, "dependencies"),
        [Bound(**each) for each in document["bounds"]],
    )
    return History(shape, Generator(read_links(arrays), arrays["clock"]))
