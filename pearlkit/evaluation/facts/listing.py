"""A few of the broken facts, worst first and without repetition, in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pearlkit.evaluation.facts.combinations import Combination
from pearlkit.evaluation.facts.fact import Fact
from pearlkit.evaluation.result import BrokenFact, ImpossibleRow
from pearlkit.table import Table, Values
from pearlkit.table.format import shown

_LISTED, _SPELT = 6, 2  # Entries, and the combinations of one entry that get a sentence.
_EXAMPLES, _CANDIDATES = 3, 12
_EXPLAINED = 0.7  # Of its rows. A fact that other facts explain so well is their consequence.
_VAGUER = 0.75  # A rule is preferred to combinations, unless those account for many more rows.


class _Entry(NamedTuple):
    """One fact, or the combinations of one pair of variables, from the worst down."""

    facts: list[Fact]
    bits: np.ndarray  # The judged rows that break any.

    @property
    def rows(self) -> int:
        return _count(self.bits)


def listing(
    facts: Sequence[Fact], table: Table, real: slice, judged: slice, places: np.ndarray
) -> tuple[list[BrokenFact], int]:
    """The worst, and how many more there are. `places` are the rows' places in their files."""
    entries = sorted(_distinct(list(_entries(facts, judged))), key=lambda entry: -entry.rows)
    worst = [_described(own.facts, table, real, judged, places) for own in entries[:_LISTED]]
    return worst, len(entries) - len(worst)


def _entries(facts: Sequence[Fact], judged: slice) -> Iterator[_Entry]:
    groups = defaultdict(list)
    for fact in facts:
        key = frozenset(fact.variables) if isinstance(fact, Combination) else fact
        groups[key].append(fact)
    for group in groups.values():
        bits = np.stack([np.packbits(fact.broken()[judged]) for fact in group])
        chosen, covered = [], np.zeros_like(bits[0])
        while (gains := np.bitwise_count(bits & ~covered).sum(1)).any():
            chosen.append(group[best := gains.argmax()])
            covered = covered | bits[best]
        yield _Entry(chosen, covered)


def _distinct(entries: list[_Entry]) -> Iterator[_Entry]:
    """Without those whose rows mostly break worse facts about the same columns."""
    blamed: dict[str, np.ndarray] = {}
    for entry in sorted(entries, key=lambda entry: -_weight(entry)):
        columns = entry.facts[0].columns
        known = np.bitwise_or.reduce([blamed.get(name, entry.bits & 0) for name in columns])
        if _count(entry.bits & known) < _EXPLAINED * entry.rows:
            blamed |= {name: blamed.get(name, entry.bits) | entry.bits for name in columns}
            yield entry


def _weight(entry: _Entry) -> float:
    return entry.rows * (_VAGUER if isinstance(entry.facts[0], Combination) else 1)


def _described(
    facts: list[Fact], table: Table, real: slice, judged: slice, places: np.ndarray
) -> BrokenFact:
    masks = [fact.broken() for fact in facts]
    clauses = [fact.clause(not mask[real].any()) for fact, mask in zip(facts, masks, strict=True)]
    sentences = [f"{clause[0].upper()}{clause[1:]}." for clause in clauses[:_SPELT]]
    if rest := len(facts) - len(sentences):
        others = "one more combination" if rest == 1 else f"{rest} more combinations"
        sentences.append(f"The same goes for {others} of the two.")
    # The examples take turns among the facts that are spelt out.
    rows = [judged.start + np.flatnonzero(mask[judged])[:_CANDIDATES] for mask in masks[:_SPELT]]
    turns = sorted((turn, i, row) for i, own in enumerate(rows) for turn, row in enumerate(own))
    columns = facts[0].columns
    examples = [
        ImpossibleRow(
            int(places[row]) + 1,
            {name: _cell(table[name], row) for name in columns},
            facts[i].expected(row),
        )
        for _, i, row in turns
    ]
    broken = np.logical_or.reduce(masks)
    shares = float(broken[real].mean()), float(broken[judged].mean())
    return BrokenFact(facts[0].kind, " ".join(sentences), columns, *shares, _varied(examples))


def _cell(values: Values, row: int) -> str:
    """Dates are all spelt alike, whatever their files did."""
    if np.isnan(number := values.numbers[row]):
        return (*values.column.categories, "")[values.codes[row]]
    return shown(number, values.column, exactly=True)


def _varied(examples: list[ImpossibleRow]) -> list[ImpossibleRow]:
    """The first few, with rows that repeat another's cells last."""
    cells = [each.cells for each in examples]
    order = sorted(range(len(cells)), key=lambda i: cells[i] in cells[:i])
    return [examples[i] for i in order[:_EXAMPLES]]


def _count(bits: np.ndarray) -> int:
    return int(np.bitwise_count(bits).sum())
