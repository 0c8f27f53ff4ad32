"""The quick version of benchmarks/privacy_audits.py. The attacked noise is unseeded, as in use."""

import numpy as np
import pytest
from audits import bounds, neighbours, planted, queries, releases
from audits.replays import LeakError

from pearl.privacy.sums import GRID

DRAWS = 500  # Each bound then lies over six standard deviations from where a test would fail.
FORMULA, RARE = ("fee", "tip", "total"), ("pet",)
CLUSTERS = {"axes", "k-means", "cluster means"}
CHOICES = {
    *("formula, choice", "part of a date, choice", "date, anchor, choice", "date, formula, choice"),
    *("dependency, choice", "order, choice", "choice"),
}
OF_A_COLUMN = (
    *("kinds", "decimals", "spellings", "sizes", "values", "rarer values", "rarest values"),
    *("distinct values", "distinct rare values", "distinct codes", "offsets", "zones", "multiples"),
    *("finer sizes", "ends", "lower tail", "upper tail", "every number", "other numbers"),
    *("point masses", "grid"),
)
KINDS = {
    *("rows", "column", "lookup", "marginal"),
    *("formula, votes", "split date, votes", "part of a date, votes", "dependency, exceptions"),
    *("date, spread", "date, distance", "date, formula, votes"),
    *("order, votes", "order, votes again"),
    *(f"column, {what}" for what in OF_A_COLUMN),
    *CHOICES,
}
OF_HISTORIES = {
    *("rows in table", "gaps, grid", "spans, grid", "column, changes", "order, across tables"),
    *("marginal", "choice", "analysis: scores", "analysis: curvature", "analysis: spread"),
}


@pytest.fixture(scope="module")
def audited():
    return queries.audit_table()


def caught(pairs):
    return {
        kind
        for kind, pair in queries.one_of_each_kind(pairs).items()
        if queries.sampled_mu(pair, DRAWS) > queries.exact_mu(pair)
    }


def test_a_bound_is_just_under_the_truth():
    without, present = np.random.default_rng(0).normal([[0], [1]], size=(2, 100_000)) > 0.5
    assert 0.95 < bounds.least_mu(without, present) < 1
    assert 0.75 < bounds.least_epsilon(without, present, delta=0) < np.log(0.6915 / 0.3085)


@pytest.mark.slow
def test_the_added_person_moves_every_kind_of_query(audited):
    assert KINDS - set(queries.one_of_each_kind(audited.pairs)) == set()


@pytest.mark.slow
def test_no_query_shows_more_than_it_booked(audited):
    assert [pair.entry.name for pair in queries.over_their_booking(audited.pairs)] == []
    assert caught(audited.pairs) == set()


@pytest.mark.slow
def test_the_one_exception_to_a_relation_shows_no_more_than_was_booked(audited):
    assert [rule for rule in neighbours.RULES if rule not in audited.rules] == []
    counts = (p for p in audited.pairs if queries.kind_of(p).endswith(("votes", "exceptions")))
    broken = [pair for pair in counts if pair.without[-1] == 0 < pair.present[-1]]
    assert len(broken) == len(neighbours.RULES)
    for pair in broken:
        assert pair.present[-1] == pair.entry.sensitivity * GRID
        assert queries.exact_mu(pair) == pytest.approx(pair.entry.mu)
        assert queries.sampled_mu(pair, DRAWS) <= pair.entry.mu
    lookups = {pair.entry.kind for pair in audited.pairs if queries.kind_of(pair) == "lookup"}
    assert lookups == {"sum", "keys"}


@pytest.mark.slow
def test_halved_noise_is_caught_in_every_kind_of_query(audited):
    with planted.halved_noise():
        assert KINDS - caught(audited.pairs) == set()


@pytest.mark.slow
def test_too_large_a_sensitivity_is_caught():
    with planted.tripled_scores():
        over = queries.over_their_booking(queries.audit_table().pairs)
    assert set(map(queries.kind_of, over)) >= CHOICES


@pytest.mark.slow
def test_a_person_with_thousands_of_rows_in_every_table_shows_no_more_than_was_booked():
    traits, pairs = queries.audit_linked()
    assert {"table": "visits", "column": "day", "at_most": "end"} in traits
    assert {"lasting": ["visits.ward"]} in traits
    assert [pair.entry.name for pair in queries.over_their_booking(pairs)] == []
    later = [pair for pair in pairs if not pair.entry.name.startswith("table 1")]
    assert OF_HISTORIES - set(queries.one_of_each_kind(later)) == set()
    clipped = [pair for pair in later if queries.kind_of(pair) == "marginal"]
    assert {pair.entry.name[:7] for pair in clipped} == {"table 2", "table 3"}
    assert min(queries.exact_mu(pair) / pair.entry.mu for pair in clipped) > 0.99
    assert caught(clipped) == set()


@pytest.mark.slow
def test_rows_that_are_not_weighted_by_person_are_caught():
    with planted.unclipped_histories(), planted.unclipped_scores():
        over = queries.over_their_booking(queries.audit_linked().pairs)
    assert set(map(queries.kind_of, over)) == {"marginal", "analysis: scores", "analysis: spread"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "own"),
    [
        ("templates", {"ground", "centre", "radii", "axes", "k-means", "cluster embedding"}),
        ("photographs", CLUSTERS | {"spreads", "radius of activations", "activations", "gradient"}),
        ("embeddings", {"lengths", "distances", "spreads", "radius", "gradient", "accuracy"}),
        ("wide embeddings", {"subspace", "axes"}),
    ],
)
def test_an_outlying_image_or_embedding_shows_no_more_than_was_booked(kind, own):
    pairs = queries.audit_vectors(kind)
    assert queries.over_their_booking(pairs) == []
    assert {"rows", "class counts", "class means", *own} <= set(queries.one_of_each_kind(pairs))


@pytest.mark.slow
def test_a_gradient_that_is_not_clipped_is_caught():
    with planted.trusted_bounds():
        over = queries.over_their_booking(queries.audit_vectors("embeddings"))
    assert "gradient" in set(map(queries.kind_of, over))


@pytest.mark.parametrize(
    ("bug", "columns"),
    [(planted.rules_without_exceptions, FORMULA), (planted.no_thresholds, RARE)],
)
@pytest.mark.slow
def test_a_release_that_gives_the_exception_away_is_caught(bug, columns):
    queries.audit_table(columns)
    with bug(), pytest.raises(LeakError):
        queries.audit_table(columns)


@pytest.mark.slow
def test_no_attack_on_a_release_shows_more_than_its_epsilon():
    assert max(releases.audit_release(releases.without_generator, 50).values()) <= 1


@pytest.mark.parametrize(
    ("bug", "attack"),
    [
        (planted.categories_without_noise, "the person's category"),
        (planted.exact_count, "the number of rows"),
    ],
)
@pytest.mark.slow
def test_a_leak_in_a_release_is_caught(bug, attack):
    with bug():
        assert releases.audit_release(releases.without_generator, 50)[attack] > 1
