"""Which rows of the judged tables are impossible."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from pearlkit.evaluation.facts.combinations import combinations
from pearlkit.evaluation.facts.conditions import scopes
from pearlkit.evaluation.facts.dependencies import dependencies
from pearlkit.evaluation.facts.domains import domains
from pearlkit.evaluation.facts.equations import equations
from pearlkit.evaluation.facts.fact import Fact
from pearlkit.evaluation.facts.listing import listing
from pearlkit.evaluation.facts.orders import orders
from pearlkit.evaluation.facts.variables import Variable, variables_of
from pearlkit.evaluation.picks import Tables, taken
from pearlkit.evaluation.result import FRESH, JUDGED, SHUFFLED, SYNTHETIC, Facts
from pearlkit.table.pooling import Pooled

_MOST_CELLS = 2**21  # Of each half of the real rows.
_FEWEST_ROWS, _BASELINE_ROWS = 3000, 20_000
_EXCESS = 5  # A judged table must break a fact so many times more often than real rows do.
_ALPHA = 0.002  # The false discovery rate, for each of the five searches.


class _Rows(NamedTuple):
    """Where the parts stand in the one table that holds them all. The real rows come first."""

    mining: slice
    confirming: slice
    judged: dict[str, slice]
    people: np.ndarray

    @property
    def real(self) -> slice:
        return slice(0, self.confirming.stop)


def find_facts(
    pooled: Pooled, real: np.ndarray, tables: Tables, people: np.ndarray, rng: np.random.Generator
) -> Facts:
    """`real` has all the real rows of `pooled`, in a random order."""
    width = len(pooled.table.columns)
    size = max(_MOST_CELLS // width, _FEWEST_ROWS)
    person = np.unique(people[real], return_inverse=True)[1]
    second = rng.permutation(person.max() + 1)[person] % 2 == 1
    parts = [np.tile(real[own][:size, None], width) for own in (~second, second)]
    few = min(size, _BASELINE_ROWS)
    parts += [tables[SYNTHETIC][: 2 * size], tables[FRESH][:few], tables[SHUFFLED][:few]]
    ends = np.cumsum([0, *map(len, parts)]).tolist()
    mining, confirming, *others = map(slice, ends[:-1], ends[1:])
    sources = np.concatenate([own[:, 0] for own in parts])
    rows = _Rows(mining, confirming, dict(zip(JUDGED, others, strict=True)), people[sources])

    table = taken(pooled.table, *parts)
    # A column that is blank in every synthetic row, as free text is, claims nothing.
    made = rows.judged[SYNTHETIC]
    blank = {name for name, own in table.columns.items() if own.holds("")[made].all()}
    variables = [own for own in variables_of(table, rows.real) if blank.isdisjoint(own.columns)]
    faulted: dict[str, list[Fact]] = {name: [] for name in JUDGED}
    for proposed in _proposals(variables, mining) if confirming.stop > mining.stop else ():
        for name, own in _faulted(proposed, rows).items():
            faulted[name] += own
    counted = {name: _counted(faulted[name], rows.real, rows.judged[name]) for name in JUDGED}
    shown, more = listing(counted[SYNTHETIC][0], table, rows.real, made, pooled.places[sources])
    return Facts({name: share for name, (_, share) in counted.items()}, shown, more)


def _proposals(variables: Sequence[Variable], mining: slice) -> Iterator[Sequence[Fact]]:
    """Each search's, from the facts that say most to those that say least."""
    categories = scopes(variables, mining)
    yield list(domains(variables, mining))
    yield list(equations(variables, categories, mining))
    yield list(orders(variables, categories, mining))
    yield list(dependencies(variables, mining))
    yield combinations(variables, mining)


def _faulted(proposed: Sequence[Fact], rows: _Rows) -> dict[str, list[Fact]]:
    """For each judged table, the confirmed facts that it breaks too often for chance.

    No fact has seen the confirming rows. So if a table's rows are real ones too, it is only chance
    whether a person who breaks the fact is among these or those, and Fisher's test is exact.
    """
    parts = [rows.confirming, *rows.judged.values()]
    people = [np.unique(rows.people[own], return_inverse=True)[1] for own in parts]
    sizes, crowds = np.array(list(map(len, people))), [own.max() + 1 for own in people]
    breakers = np.zeros((len(proposed), len(parts)), int)
    for fact, own in zip(proposed, breakers, strict=True):
        mask = fact.broken()
        counts = np.array([np.count_nonzero(mask[part]) for part in parts])
        allowed = fact.allowed * sizes[0] / rows.mining.stop
        if counts[0] > allowed + 2 * allowed**0.5:
            continue
        able = counts / sizes >= max(_EXCESS * counts[0] / sizes[0], fact.least_share)
        for i in (0, *np.flatnonzero(able)):
            is_single = crowds[i] == sizes[i]
            own[i] = counts[i] if is_single else len(np.unique(people[i][mask[parts[i]]]))
    found = {}
    for i, name in enumerate(rows.judged, 1):
        p_values = _fisher(breakers[:, 0], breakers[:, i], crowds[0], crowds[i])
        plain = stats.false_discovery_control(p_values) <= _ALPHA if proposed else []
        found[name] = [proposed[j].completed(rows.real) for j in np.flatnonzero(plain).tolist()]
    return found


def _fisher(real: np.ndarray, judged: np.ndarray, reals: int, judgeds: int) -> np.ndarray:
    """One-sided p-values, for so many breakers among so many people."""
    p_values, some = np.ones(len(real)), judged > 0
    # The short tail is summed: that so few of the breakers are real.
    p_values[some] = stats.hypergeom.cdf(real[some], reals + judgeds, (real + judged)[some], reals)
    return p_values.clip(0, 1)


def _counted(facts: Sequence[Fact], real: slice, judged: slice) -> tuple[list[Fact], float]:
    """The facts that count, and the share of the judged rows that break any.

    Many facts with a few exceptions each could together call real rows impossible. So a fact
    counts only if the judged rows that it adds far outnumber the real ones.
    """

    def margin(mask: np.ndarray) -> float:
        return _share(mask[judged]) - _EXCESS * _share(mask[real])

    margins, kept, covered = [margin(fact.broken()) for fact in facts], [], np.zeros(1, bool)
    for j in np.argsort(np.negative(margins), kind="stable"):
        mask = facts[j].broken()
        if margins[j] > 0 and margin(mask & ~covered) >= 0:
            kept.append(j)
            covered = covered | mask
    return [facts[j] for j in sorted(kept)], _share(covered[judged]) if kept else 0.0


def _share(mask: np.ndarray) -> float:
    return int(np.count_nonzero(mask)) / len(mask)
