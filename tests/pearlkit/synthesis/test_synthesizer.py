import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pearlkit import Synthesizer
from pearlkit.errors import UserError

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
    assert [made[name].dtype for name in ("a", "b", "visits")] == ["int64", "bool", "float64"]
    assert list(made.odd.cat.categories) == ["yes", "no"]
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


def small(kind):
    """The same people in each kind of table, with a rare and an unused level where it has any."""
    rng, n = np.random.default_rng(0), 600
    grades = ["SECRET rare", *rng.choice(["low", "high"], n - 1)]
    levels = ["low", "SECRET unused", "high", "SECRET rare"]
    columns = {
        "id": np.arange(n, dtype=np.int32),
        "grade": pd.Categorical(grades, levels, ordered=True),
        "dose": pd.Categorical(rng.choice([20, 5], n), [20, 987654321, 5]),
    }
    frame = pd.DataFrame(columns)
    match kind:
        case "pandas":
            return frame.set_axis([0, ("grade", 1), "dose"], axis=1)
        case "polars":
            return pl.from_pandas(frame).cast({"grade": pl.Enum(levels)}).lazy()
        case "array":
            return np.column_stack([frame.id, frame.grade.cat.codes, frame.dose]).astype(np.int16)
    return frame


def refitted(data, folder, unit, target):
    """What a loaded copy samples, once all that is kept has been searched for private levels."""
    fitted = Synthesizer(8, unit=unit, target=target).fit(data)
    fitted.save(folder / "model")
    kept = [pickle.dumps(fitted), *(path.read_bytes() for path in (folder / "model").iterdir())]
    assert not any(b"SECRET" in each or b"987654321" in each for each in kept)
    return Synthesizer.load(folder / "model").sample(200, seed=0)


def test_labels_and_released_levels_come_back_in_pandas_and_in_parquet(tmp_path, cli):
    made = refitted(small("pandas"), tmp_path, unit=0, target=("grade", 1))
    assert list(made) == [0, ("grade", 1), "dose"]
    assert (made[0].dtype, made[0].is_unique) == ("int32", True)
    assert made[("grade", 1)].dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert list(made.dose.cat.categories) == [20, 5]
    assert cli("sample", tmp_path / "model", "--rows", 9, "--out", tmp_path / "a.parquet")[0] == 0
    ordered = pa.dictionary(pa.int32(), pa.string(), ordered=True)
    assert pq.read_schema(tmp_path / "a.parquet").types == [pa.int64(), ordered, pa.int64()]


def test_polars_comes_back_as_polars(tmp_path):
    made = refitted(small("polars"), tmp_path, unit="id", target="grade")
    assert made.schema == {"id": pl.Int32, "grade": pl.Enum(["low", "high"]), "dose": pl.Int64}


def test_an_array_comes_back_as_one_and_its_columns_go_by_number(tmp_path):
    made = refitted(small("array"), tmp_path, unit=0, target=1)
    assert (type(made), made.shape, made.dtype) == (np.ndarray, (200, 3), np.int64)


def test_a_path_comes_back_as_pandas(tmp_path):
    small("file").to_parquet(tmp_path / "rows")
    made = refitted(tmp_path / "rows", tmp_path, unit="id", target="grade")
    assert made.grade.dtype == pd.CategoricalDtype(["low", "high"], ordered=True)
    assert list(made.dose.cat.categories) == [5, 20]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda new: new.sample(5), "Call `fit`"),
        (lambda new: new.fit(np.zeros(5)), "a row for each record"),
        (lambda new: new.fit(pd.DataFrame({"a": [1], "B": [2]})), "Did you mean 'B'"),
        (lambda new: new.load("nowhere"), "holds no generator"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(UserError, match=message):
        mistake(Synthesizer(1, schema=SCHEMA))
