"""People with histories: a lone table of them, or linked tables, each of which is judged."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pearlkit.errors import UserError, naming
from pearlkit.evaluation import judging
from pearlkit.evaluation.analyses import Analysis, with_analyses
from pearlkit.evaluation.histories import judge_histories
from pearlkit.evaluation.linking import Joined, Link, Loaded, join, shared_keys
from pearlkit.evaluation.owners import Owned
from pearlkit.evaluation.pooling import pooled_tables
from pearlkit.evaluation.result import Evaluation, Histories, LinkedEvaluation
from pearlkit.evaluation.tables import NO_TARGET, evaluate_table
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.table.pooling import NothingToCompare, Pooled
from pearlkit.terminal import note

_MADE = 1  # Among the sources, which are the real, the synthetic and any held-out data.
_SOURCES = ("real", "synthetic", "held-out")
_NO_STEPS = "Too few histories have several rows, so no transitions were judged."


class Task(NamedTuple):
    """What a model is to predict in one table, and from which columns it may not."""

    target: str | None
    not_features: tuple[str, ...]
    analyses: Sequence[Analysis] = ()

    @property
    def needed(self) -> list[str | None]:
        """The columns that are never taken for identifiers."""
        return [self.target, *(name for each in self.analyses for name in each.formula.columns)]


def with_own_histories(
    found: Evaluation, pooled: Pooled, order: str | None, rng: np.random.Generator
) -> Evaluation:
    """For a lone table, whose people are those of its rows."""
    people = np.arange(len(pooled.table)) if pooled.table.person is None else pooled.table.person
    sources = (np.flatnonzero(pooled.sources == i) for i in range(len(_SOURCES)))
    sides = [Owned.by_person(rows, people[rows]) for rows in sources]
    if all(len(own.rows) == len(own.person) for own in sides):
        return found
    return _with(found, judge_histories(pooled.table.columns, order, sides, rng))


def evaluate_linked(
    sources: Sequence[Mapping[str, Loaded]],
    links: Mapping[str, Link],
    tasks: Mapping[str, Task],
    people: People,
    conventions: Conventions,
    rng: np.random.Generator,
) -> LinkedEvaluation:
    """`sources` are the real tables, the synthetic ones and any held-out ones, in that order.

    `links` starts with the people's table. A table that it lacks is judged by itself.
    """
    joins = [
        join(own, links, people.blank_is_person or i == _MADE) for i, own in enumerate(sources)
    ]
    first, keys = next(iter(links)), _keys(sources[0], links)
    counts = (int((own[first].person >= 0).sum()) for own in joins)
    judging.check_sizes(dict(zip(_SOURCES, counts, strict=False)))
    _tell_of_strays(joins, links)
    tables, histories, limits = {}, {}, []
    for name, task in tasks.items():
        link, loaded = links.get(name), [own[name] for own in sources]
        if link is None:
            limits.append(
                f"{name!r} lacks the unit {people.unit!r}, so it was judged by itself, as if each "
                'row were a person. To link it, name its "parent" and "key" in a schema.'
            )
        own, order = [each[name] for each in joins] if link else [], link and link.order
        pooled = None
        with naming(name):
            try:
                pooled = _pooled(
                    loaded, own, keys[name], (*task.needed, order), people, conventions
                )
                found = evaluate_table(pooled, task.target, task.not_features, rng)
                tables[name] = with_analyses(found, pooled, task.analyses)
            except NothingToCompare as error:  # A rare kind of event must not stop the rest.
                limits.append(f"The columns of {name!r} were not judged. {error}")
        if link and link.parent:
            sides = _sides(pooled, own, [each[link.parent] for each in joins])
            columns = pooled.table.columns if pooled and name in tables else {}
            parent, orphans = link.parent, int((own[_MADE].owner < 0).sum())
            histories[name] = judge_histories(
                columns, order, sides, rng, None if parent == first else parent, orphans
            )
            if name in tables:
                tables[name] = _with(tables[name], histories[name])
    if not tables:
        raise UserError(" ".join(limits))
    return LinkedEvaluation(list(tasks), tables, histories, _shared_limits(tables) + limits)


def _with(found: Evaluation, histories: Histories) -> Evaluation:
    faults = found.faults + histories.faults
    limits = found.limits + ([] if histories.succession else [_NO_STEPS])
    return dataclasses.replace(found, faults=faults, limits=limits, histories=histories)


def _keys(real: Mapping[str, Loaded], links: Mapping[str, Link]) -> dict[str, set[str]]:
    """Made-up keys differ from real ones by their nature, even where no schema names them."""
    declared, unit = {link.key for link in links.values()}, next(iter(links.values())).key
    found = shared_keys(real)
    for name, own in found.items():
        own -= {*declared, links[name].order if name in links else None}
        for key in sorted(own):
            note(f"Column {key!r} of {name!r} looks like a key, so it is not compared.")
    return {name: (own | declared) - {unit} for name, own in found.items()}


def _tell_of_strays(joins: Sequence[Mapping[str, Joined]], links: Mapping[str, Link]) -> None:
    for i, (source, tables) in enumerate(zip(_SOURCES, joins, strict=False)):
        for name, (parent, key, _) in links.items():
            if strays := int((tables[name].person < 0).sum()):
                why = f"no row in {parent!r}" if parent else f"a blank or repeated {key!r}"
                fate = "" if i == _MADE else ", and are left out"
                note(f"{strays:,} {source} rows of {name!r} have {why}{fate}.")


def _pooled(
    loaded: Sequence[Loaded],
    joins: Sequence[Joined],
    keys: Collection[str],
    needed: Sequence[str | None],
    people: People,
    conventions: Conventions,
) -> Pooled:
    """Without the real rows that are nobody's, which no generator was given."""
    judging.check_sizes({n: own.size for n, own in zip(_SOURCES, loaded, strict=False)})
    real, made, *fresh = (own.raw for own in loaded)
    if set(real.header) <= {*keys, people.unit}:
        raise NothingToCompare("It holds only keys.")
    people = people if people.unit in real.header else People(per_row=True)
    held_out = fresh[0] if fresh else None
    pooled = pooled_tables(real, made, held_out, people, conventions, needed, keys)
    if not joins:
        return pooled
    own = (each.person[pooled.places[pooled.sources == i]] for i, each in enumerate(joins))
    person = np.concatenate(list(own))
    kept = (person >= 0) | (pooled.sources == _MADE)
    table = dataclasses.replace(pooled.table, person=person).take(kept)
    left_out = {name: cells[kept] for name, cells in pooled.left_out.items()}
    return Pooled(table, pooled.sources[kept], pooled.places[kept], left_out)


def _sides(pooled: Pooled | None, own: Sequence[Joined], above: Sequence[Joined]) -> list[Owned]:
    sides = []
    for i, ((owner, _), parent) in enumerate(zip(own, above, strict=True)):
        rows = np.flatnonzero(pooled.sources == i) if pooled else np.arange(len(owner))
        owners = owner[pooled.places[rows]] if pooled else owner
        sides.append(Owned.by_parent(rows, owners, parent.person))
    return sides


def _shared_limits(tables: Mapping[str, Evaluation]) -> list[str]:
    """Each is said once, and with its tables' names unless it holds for all."""
    is_trained = any(own.auc for own in tables.values())
    said: dict[str, list[str]] = {}
    for name, own in tables.items():
        for limit in own.limits:
            if not (is_trained and limit == NO_TARGET):
                said.setdefault(limit, []).append(name)
    return [
        limit if len(names) == len(tables) else f"{', '.join(names)}: {limit}"
        for limit, names in said.items()
    ]
