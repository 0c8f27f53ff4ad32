import pickle

import numpy as np
import pandas as pd
import pytest

from pearlkit.errors import UserError
from pearlkit.synthesis import Synthesizer

pytestmark = pytest.mark.usefixtures("quick_recipes")

SCHEMA = {
    "columns": {
        "a": {"values": [0, 1]},
        "b": {"values": [False, True]},
        "odd": {"values": ["no", "yes"]},
        "shop": {"values": [f"s{i}" for i in range(2000)]},
        "region": {"values": ["north", "south"]},
        "visits": {"min": 0, "max": 1000, "integer": True, "nullable": True},
    }
}


@pytest.fixture(scope="module")
def fitted(quick_recipes):
    """`odd` depends on `a` and `b` together, and on neither alone."""
    rng, n = np.random.default_rng(0), 40_000
    a, b, shop = rng.integers(0, 2, n), rng.random(n) < 0.5, rng.integers(0, 150, n)
    columns = {
        "a": a,
        "b": b,
        "odd": pd.Categorical(np.where(a ^ b, "yes", "no"), ["yes", "no", "SECRET"]),
        "shop": [f"s{i}" for i in shop],
        "region": np.where(shop % 2, "north", "south"),
        "visits": np.where(rng.random(n) < 0.2, np.nan, rng.poisson(3, n)),
    }
    frame = pd.DataFrame(columns, index=[f"SECRET{i}" for i in range(n)])
    return Synthesizer(2, schema=SCHEMA, target="odd").fit(frame)


def test_a_frame_comes_back_typed_with_its_three_way_relation(fitted):
    made = fitted.sample(seed=0)
    assert len(made) == pytest.approx(40_000, abs=50)
    assert [made[name].dtype for name in ("a", "b", "visits")] == ["int64", "bool", "Int64"]
    assert ((made.a ^ made.b) == (made.odd == "yes")).mean() > 0.9
    assert made.visits.isna().mean() == pytest.approx(0.2, abs=0.01)
    assert made.visits.median() == 3


def test_a_column_of_thousands_of_categories_keeps_a_relation(fitted):
    made = fitted.sample(seed=0)
    shop = made.shop.str[1:].astype(int)
    assert (shop < 150).mean() > 0.97
    assert ((shop % 2 == 1) == (made.region == "north")).mean() > 0.85


def test_what_is_saved_loads_and_holds_no_private_text(fitted, tmp_path, cli, contents):
    fitted.save(tmp_path / "model")
    loaded = Synthesizer.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.sample(99, seed=1), fitted.sample(99, seed=1))
    assert loaded.privacy == fitted.privacy
    assert set(loaded.sample(50, label="yes").odd) == {"yes"}
    assert not any(
        b"SECRET" in data for data in [*contents(tmp_path).values(), pickle.dumps(fitted)]
    )
    assert cli("sample", tmp_path / "model", "--rows", 5, "--out", tmp_path / "more.csv")[0] == 0
    with pytest.raises(UserError, match="already exists"):
        fitted.save(tmp_path / "model")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda new: new.sample(5), "Call `fit`"),
        (lambda new: new.fit(np.zeros((5, 2))), "Expected a pandas DataFrame"),
        (lambda new: new.fit(pd.DataFrame({"a": [1], "B": [2]})), "Did you mean 'B'"),
        (lambda new: new.load("nowhere"), "holds no generator"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(UserError, match=message):
        mistake(Synthesizer(1, schema=SCHEMA))
