"""A synthetic table from any tool, beside held-out real rows and independently shuffled columns."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from pearlkit.comparison.samples import Sample, table_sample
from pearlkit.errors import UserError, suggest
from pearlkit.evaluation import judging, relations
from pearlkit.evaluation.classifier import tell_apart
from pearlkit.evaluation.facts.search import find_facts
from pearlkit.evaluation.picks import Tables, taken
from pearlkit.evaluation.relations import Shares
from pearlkit.evaluation.result import (
    FRESH,
    JUDGED,
    REAL,
    SHUFFLED,
    SYNTHETIC,
    Auc,
    Evaluation,
    Facts,
    Figures,
    Subgroup,
    TableExhibits,
    TableFigures,
)
from pearlkit.evaluation.table_copies import copying, shared_cells
from pearlkit.evaluation.utility import features_of, taught_auc
from pearlkit.table import Values
from pearlkit.table.bins import by_quantile
from pearlkit.table.pooling import Pooled

_MOST_ROWS, _TRAINING_ROWS = 100_000, 20_000
_MOST_MEAN, _MOST_WORST = 0.05, 0.5  # Columns' distances, beyond those of held-out rows.
_NOISE = 0.8  # Over √rows, it is the mean distance that chance may add in a small table.
_SMALLEST_GROUP = 30
_MOST_IMPOSSIBLE = 0.09  # Just under a tenth, since the search may miss a few rows.
NO_TARGET = "No --target was given, so no model was trained."
_NO_CLASSIFIER = "There are too few people for a classifier to learn to tell the rows apart."


def evaluate_table(
    pooled: Pooled, target: str | None, ignored: tuple[str, ...], rng: np.random.Generator
) -> Evaluation:
    """`pooled` has the real table, the synthetic one and any held-out one, in that order."""
    columns, names = list(pooled.table.columns.values()), list(pooled.table.columns)
    if target is not None and target not in names:
        raise UserError(f"The target {target!r} is not a column of values.{suggest(target, names)}")
    people = np.arange(len(pooled.table)) if pooled.table.person is None else pooled.table.person
    whole, made, fresh = (rng.permutation(np.flatnonzero(pooled.sources == i)) for i in range(3))
    real, limits = whole, []
    if not (held_out := len(fresh) > 0):
        aside = judging.set_aside(people[whole], rng)
        real, fresh, limits = whole[~aside], whole[aside], [judging.NO_HOLDOUT]
    judging.check_sizes({"real": len(real), "synthetic": len(made), "held-out": len(fresh)})
    rows = {REAL: real, SYNTHETIC: made, FRESH: fresh}
    tables = {name: np.tile(own[:_MOST_ROWS, None], len(names)) for name, own in rows.items()}
    tables[SHUFFLED] = rng.permuted(tables[REAL], axis=0)

    exhibits = _exhibits(columns, tables)
    identifiers = {n: shared_cells(cells, whole, made) for n, cells in pooled.left_out.items()}
    figures = _figures(exhibits, len(real), identifiers)
    kept = relations.share_kept(*(exhibits.shares[name].dependence for name in (REAL, *JUDGED)))
    auc = None if target is None else _auc(columns, tables, names.index(target), ignored)
    if auc is None:
        limits.append(NO_TARGET)
    copied = copying(pooled.table, tables, whole, made, people, held_out)
    # With random numbers of their own, so that they move no other figure.
    for_facts, for_classifier = rng.spawn(2)
    facts = find_facts(pooled, whole, tables, people, for_facts)
    if (classifier := tell_apart(columns, tables, people, for_classifier)) is None:
        limits.append(_NO_CLASSIFIER)
    misplaced = _column_faults(figures.columns, min(len(tables[name]) for name in JUDGED))
    return Evaluation(
        faults=_fact_faults(facts) + misplaced + judging.faults(kept, auc),
        copies_rows=copied.found,
        copies=copied.rates,
        limits=limits,
        rows={REAL: len(whole), SYNTHETIC: len(made), FRESH: len(fresh) if held_out else 0},
        auc=auc,
        relations_kept=kept,
        tests=judging.tests(_samples(pooled, tables, people), rng),
        table=figures,
        exhibits=exhibits,
        facts=facts,
        classifier=classifier,
    )


def _exhibits(columns: list[Values], tables: Tables) -> TableExhibits:
    codes, bins = zip(*map(by_quantile, columns), strict=True)
    coded, sizes = np.column_stack(codes), np.array(list(map(len, bins)))
    # Equally many rows of each, or the smallest would look the worst by chance alone.
    size = min(len(tables[name]) for name in JUDGED)
    cut = {name: own if name == REAL else own[:size] for name, own in tables.items()}
    shares = {
        name: Shares.of(np.take_along_axis(coded, own, 0), sizes) for name, own in cut.items()
    }
    return TableExhibits([column.name for column in columns], list(bins), shares)


def _figures(exhibits: TableExhibits, rows: int, identifiers: dict[str, int]) -> TableFigures:
    names, bins, shares = exhibits
    real, apart = shares[REAL], ~np.eye(len(names), dtype=bool)
    distances = {name: relations.distances(real, shares[name]) for name in JUDGED}
    groups = {name: relations.subgroup_distances(real, shares[name]) for name in JUDGED}
    large = np.flatnonzero((real.single * rows >= _SMALLEST_GROUP) & (real.single >= 0.005))
    worst = large[np.argsort((groups[FRESH] - groups[SYNTHETIC])[large])[:10]]
    values = [value for own in bins for value in own]
    subgroups = [
        Subgroup(names[real.owners[i]], values[i], real.single[i], *(groups[n][i] for n in JUDGED))
        for i in worst
    ]
    return TableFigures(
        real_identifiers=identifiers,
        column_distance={name: own.diagonal().mean() for name, own in distances.items()},
        pair_distance={n: own[apart].sum() / max(apart.sum(), 1) for n, own in distances.items()},
        columns={
            column: {name: own[j, j] for name, own in distances.items()}
            for j, column in enumerate(names)
        },
        worst_subgroups=subgroups,
    )


def _fact_faults(facts: Facts) -> list[str]:
    if (share := facts.impossible[SYNTHETIC]) <= _MOST_IMPOSSIBLE:
        return []
    return [f"{share:.0%} of its rows are impossible: they break facts that real rows keep."]


def _column_faults(columns: dict[str, Figures], rows: int) -> list[str]:
    excess = {name: own[SYNTHETIC] - own[FRESH] for name, own in columns.items()}
    worst, mean = max(excess, key=excess.__getitem__), np.mean(list(excess.values()))
    if mean <= max(_MOST_MEAN, _NOISE / rows**0.5) and excess[worst] <= _MOST_WORST:
        return []
    return [f"It misplaces {mean:.0%} of a column's cells, and {excess[worst]:.0%} in {worst!r}."]


def _auc(columns: list[Values], tables: Tables, target: int, ignored: tuple[str, ...]) -> Auc:
    """The AUC on the held-out rows, of boosting that has learned from each other table."""
    used = [j for j, column in enumerate(columns) if j != target and column.name not in ignored]
    if not (features := features_of(columns, used)).cells:
        raise UserError("There is no other column from which to predict the target.")
    classes = by_quantile(columns[target], 8).codes

    def labelled(name: str) -> tuple[np.ndarray, np.ndarray]:
        own = tables[name][:_TRAINING_ROWS]
        return features.of(own), classes[own[:, target]]

    kinds = features.are_categories
    model = HistGradientBoostingClassifier(
        max_iter=60, categorical_features=kinds, early_stopping=False, random_state=0
    )
    aucs = (taught_auc(model, *labelled(n), *labelled(FRESH)) for n in (REAL, SYNTHETIC, SHUFFLED))
    return Auc(columns[target].name, *aucs)


def _samples(pooled: Pooled, tables: Tables, people: np.ndarray) -> dict[str, Sample]:
    """One row of each person, so that rows are independent. One shape needs one compilation."""
    single = dict(tables)
    for name in (REAL, FRESH):
        firsts = np.unique(people[tables[name][:, 0]], return_index=True)[1]
        single[name] = tables[name][np.sort(firsts)]
    size, samples = min(judging.TEST_ROWS, *map(len, single.values())), {}
    for name in JUDGED:
        both = single[REAL][:size], single[name][:size]
        places = pooled.places[np.concatenate(both)[:, 0]]
        second = np.arange(2 * size) >= size
        samples[name] = table_sample(taken(pooled.table, *both), second, places)
    return samples
