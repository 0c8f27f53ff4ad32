"""A chain as the arrays of a stored file."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pearl.marginals import Marginal
from pearl.tables import Chain, Dependency, Link, Term
from pearl.tables.axes import Axis
from pearl.tables.chain import reordered
from pearlkit.store.formats import flatten
from pearlkit.synthesis.tables.zeros import rule_terms
from pearlkit.table import Schema

Arrays = Mapping[str, np.ndarray]


def chain_arrays(chain: Chain) -> dict[str, Any]:
    links = [
        link._asdict() | {"terms": [_term_arrays(term) for term in link.terms]}
        for link in chain.links
    ]
    return flatten(chain._asdict() | {"links": links})


def read_chain(arrays: Arrays, schema: Schema) -> Chain:
    """`schema` is of the modelled columns."""
    columns = range(len(schema.columns))
    axes = [Axis(*(arrays[f"axes/{j}/{name}"] for name in Axis._fields)) for j in columns]
    if "chances/0" in arrays:  # Format 1 holds a mixture, which is a chain with only its rules.
        rules = [reordered(columns, term) for term in rule_terms(schema, axes, columns)]
        links = [
            Link(j, arrays[f"chances/{j}"], [r for r in rules if r.marginal.columns[-1] == j])
            for j in columns
        ]
    else:
        links = read_links(arrays)
    dependencies = read_dependencies(arrays, "dependencies")
    if len(links) + len(dependencies) != len(axes):
        raise ValueError("Each column must be drawn once.")
    return Chain(axes, arrays["weights"], links, dependencies)


def read_links(arrays: Arrays) -> list[Link]:
    return [_link(arrays, place) for place in _places(arrays, "links", "base")]


def read_dependencies(arrays: Arrays, place: str) -> list[Dependency]:
    found = (
        [arrays[f"{own}/{name}"] for name in Dependency._fields]
        for own in _places(arrays, place, "source")
    )
    return [Dependency(int(source), int(column), *rest) for source, column, *rest in found]


def read_marginal(arrays: Arrays, place: str, name: str = "") -> Marginal:
    columns = tuple(arrays[f"{place}/columns"].tolist())
    groups = (arrays[f"{place}/groups/{i}"] for i in range(len(columns)))
    return Marginal(name, columns, tuple(tuple(each.tolist()) for each in groups))


def _term_arrays(term: Term) -> dict[str, Any]:
    columns, groups = term.marginal.columns, term.marginal.groups
    return {
        "columns": np.array(columns),
        "groups": [*map(np.array, groups)],
        "factors": term.factors,
    }


def _link(arrays: Arrays, place: str) -> Link:
    terms = [
        Term(read_marginal(arrays, own), arrays[f"{own}/factors"])
        for own in _places(arrays, f"{place}/terms", "factors")
    ]
    return Link(int(arrays[f"{place}/column"]), arrays[f"{place}/base"], terms)


def _places(arrays: Arrays, place: str, field: str) -> Iterator[str]:
    """Of the items of a list, each of which has that field."""
    numbered = (f"{place}/{i}" for i in itertools.count())
    return itertools.takewhile(lambda own: f"{own}/{field}" in arrays, numbered)
