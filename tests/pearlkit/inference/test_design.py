import dataclasses

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from pearlkit.errors import UserError
from pearlkit.inference import likelihood
from pearlkit.inference.checking import check
from pearlkit.inference.design import Design
from pearlkit.inference.formula import parse
from pearlkit.table import Categorical, Identifier, Numeric, Table, Undeclared, Values

RNG, N = np.random.default_rng(0), 4000
AGE, WARD, STAGE = RNG.uniform(20, 90, N), RNG.integers(0, 3, N), RNG.integers(0, 3, N)
RISK = 0.03 * (AGE - 55) + 0.6 * (WARD == 1)
DEATH, LEAVE = RNG.weibull(1.5, N) * np.exp(-RISK / 1.5), RNG.uniform(0, 2, N)
FRAME = pd.DataFrame(
    {
        "age": np.where(RNG.random(N) < 0.1, np.nan, AGE),
        "ward": np.array(["north", "east", "south"])[WARD],
        "stage": np.array([1, 2, 10])[STAGE],
        "days": np.minimum(DEATH, LEAVE),
        "died": 1 * (DEATH < LEAVE),
        "visits": RNG.poisson(np.exp(RISK)),
    }
)
TABLE = Table.of(
    [
        Values.of(Numeric("age", 0, 99, nullable=True), FRAME.age.isna() - 1, FRAME.age),
        Values.of(Categorical("ward", ("north", "east", "south")), WARD),
        Values.of(Categorical("stage", ("1", "2", "10")), STAGE),
        Values.of(Numeric("days", 0, 2), numbers=FRAME.days),
        Values.of(Numeric("died", 0, 1, integer=True), numbers=FRAME.died),
        Values.of(Numeric("visits", 0, 99, integer=True), numbers=FRAME.visits),
        Values.of(Identifier("id"), numbers=np.arange(N)),
    ]
)


def fitted(text):
    design = Design.from_json(Design.of(parse(text), TABLE).to_json())
    found = likelihood.fit(design.family, design.rows(TABLE))
    return design, pd.Series(design.unscaled(found.coefficients), design.shown)


@pytest.mark.parametrize(
    ("text", "family", "model"),
    [
        ("died ~ age * ward + stage", "logit", smf.logit),
        ("visits ~ np.log(age) + C(stage) + C(ward, Treatment('south'))", "poisson", smf.poisson),
        ("days ~ age + I(age ** 2) + died", "linear", smf.ols),
        ("age ~ 0 + ward + visits", "linear", smf.ols),
    ],
)
def test_terms_have_the_names_and_values_that_statsmodels_gives(text, family, model):
    (design, ours), theirs = fitted(text), model(text, FRAME).fit(disp=0)
    assert design.family == family
    assert set(ours.index) == set(theirs.params.index)
    assert (abs(ours - theirs.params) / theirs.bse).max() < 0.1


@pytest.mark.parametrize("time", ["days", "days + 20000", "days - 1"])
def test_a_constant_hazard_in_each_span_gives_coxs_coefficients(time):
    known = FRAME.dropna()
    theirs = smf.phreg("days ~ age + ward", known, status=known.died).fit()
    ours = fitted(f"Surv({time}, died) ~ age + ward")[1][theirs.model.exog_names]
    assert (abs(ours - theirs.params) / theirs.bse).max() < 0.5


@pytest.mark.parametrize(
    "text",
    [
        "Surv(days, died) ~ bs(age, df=4) + ward:scale(visits)",
        "I(ward == 'east') ~ center(age) + C(visits) + log(days) + sqrt(age - 50)",
    ],
)
def test_a_row_has_the_same_score_bit_for_bit_among_any_others(text):
    design = Design.of(parse(text), TABLE)
    model = likelihood.Model(design.family, RNG.normal(size=design.size))
    wild = TABLE.replaced(Values.of(TABLE["age"].column, numbers=np.full(N, 1e300)))
    with np.errstate(all="ignore"):
        assert design.rows(wild).x.shape[1] == design.size
    whole = model.scores(rows := design.rows(TABLE))
    for kept in (np.arange(N) % 7 == 3, np.arange(N) == rows.person[-1], np.zeros(N, bool)):
        own = model.scores(design.rows(TABLE.take(kept)))
        assert np.array_equal(own, whole[kept[np.unique(rows.person)]])


def test_a_persons_rows_give_one_score():
    design = Design.of(parse("died ~ ward"), TABLE)
    model, paired = likelihood.Model("logit", np.ones(3)), np.arange(N) // 2
    scores = model.scores(design.rows(dataclasses.replace(TABLE, person=paired)))
    assert np.allclose(scores, model.scores(design.rows(TABLE)).reshape(-1, 2, 3).sum(1))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("a-b ~ class + emp.rate + `c d`:Q('e`f')", ("a-b", "class", "emp.rate", "c d", "e`f")),
        ("y ~ log(a-b) + I(x^2) + I(_1_ == '_0_ a-b')", ("y", "a-b", "x", "_1_")),
        ("y ~ (é + x + z)**2 - z - x:z - é:z - 1", ("y", "é", "x")),
    ],
)
def test_any_name_can_be_written_and_a_formula_survives_being_stored(text, columns):
    formula = parse(text, [*columns, "z"])
    assert formula.columns == columns
    assert parse(formula.text).is_like(formula)


def test_braces_stay_one_factor():
    assert parse(parse("y ~ a + {a**2} + {a*b}").text).is_like(parse("y ~ a + I(a**2) + I(a*b)"))


def test_true_and_false_are_one_and_zero():
    table = TABLE.replaced(Values.of(Categorical("died", ("True", "false")), 1 - FRAME.died))
    for text in ("died ~ age", "I(died == 1) ~ age", "age ~ I(2 * died)"):
        rows = (Design.of(parse(text), own).rows(own) for own in (table, TABLE))
        assert all(map(np.array_equal, *rows))


def test_the_order_of_terms_does_not_matter():
    assert parse("y ~ a * b").is_like(parse("y~b:a + b + a"))
    assert not parse("y ~ a * b").is_like(parse("y ~ a + b"))


@pytest.mark.parametrize(
    "code",
    ["open({}, 'w')", "I(open({}, 'w').write('x'))", "{{open({}, 'w')}}", "C(open({}, 'w'))"],
)
def test_a_formula_is_never_run(code, tmp_path):
    with pytest.raises(UserError):
        Design.of(parse(f"died ~ {code.format(repr(str(tmp_path / 'ran')))}"), TABLE)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("died", "cannot be read"),
        ("died ~ (age", "cannot be read"),
        ("died ~ died", "other than its outcome"),
        ("ward ~ age", "Compare it"),
        ("logit: visits ~ age", "two values"),
        ("cox: days ~ age", "Surv"),
        ("Surv(days) ~ age", "a time and an event"),
        ("died ~ id", "identifier"),
        ("died ~ C(age)", "from 2 to 60"),
        ("died ~ log(ward)", "holds no numbers"),
        ("died ~ I(ward == 'nort')", "Did you mean 'north'"),
        ("died ~ C(ward, Treatment('west'))", "no level 'west'"),
        ("died ~ exp(age)", "not understood"),
        ("died ~ I(age ** 99999999)", "not understood"),
        ("died ~ (age + ward)**99", "too many"),
    ],
)
def test_a_mistake_is_named_before_any_row_is_read(text, cause):
    with pytest.raises(UserError, match=cause):
        check(formula := parse(text), [TABLE[name].column for name in formula.columns])


def test_an_undeclared_column_may_be_anything_but_its_formula_must_make_sense():
    columns = [Undeclared(name) for name in "yab"]
    check(parse("I(y == 'yes') ~ C(a, Treatment('x')) + bs(b, df=4) + log(b)"), columns)
    check(parse("Surv(a, y == 2) ~ bs(log(b), df=4) + I((b - 1) ** 4)"), columns)
    with pytest.raises(UserError, match="not understood"):
        check(parse("y ~ a + cos(b)"), columns)
