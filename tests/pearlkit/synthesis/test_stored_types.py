"""Types come back as they went in. The real rows stand in for a sample, so nothing is fitted."""

import datetime as dt
import io
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pearlkit.errors import UserError
from pearlkit.io.tables.frames import frame_table
from pearlkit.io.tables.reading import open_table
from pearlkit.synthesis.tables.domain import TableDomain
from pearlkit.table import Categorical, Identifier, Numeric, Table, Text, Values
from pearlkit.table.cells import gather
from pearlkit.table.exact import typed
from pearlkit.table.notation import Conventions
from pearlkit.table.restoring import released_form

DAYS = [dt.date(2024, 1, 31), dt.date(2024, 7, 1), None]
MOMENTS = pd.to_datetime(["2024-01-31 08:20:01", "2024-07-01 23:00:00", None])
TIMES, STAYS = [dt.time(8, 20), dt.time(23, 0, 1), None], pd.to_timedelta([90, 86_401, None], "s")
MONEY = [Decimal("1984.02"), Decimal("-0.10"), None]


def domain_of(raw, schema):
    """As a release stores and loads it."""
    headings = () if raw.headings == schema.names else raw.headings
    form = raw.form and released_form(raw.form, raw.orders, schema)
    text = json.dumps(TableDomain(schema, headings, form).to_json(), allow_nan=False)
    assert "SECRET" not in text
    return TableDomain.from_json(json.loads(text))


def round_trip(source):
    raw = open_table(source) if isinstance(source, Path) else frame_table(source)
    (table,) = typed([gather(raw).records()], Conventions())
    return domain_of(raw, table.schema), table


def returned(source):
    domain, table = round_trip(source)
    return domain.frame(table)


def in_parquet(domain, table):
    file = io.BytesIO()
    domain.write_rows(file, Path("x.parquet"), [table.take(np.arange(0)), table])
    return pq.read_table(file)


def made_from(cells, column, codes=None, numbers=None):
    """The one column that a release of `cells` gives for these codes and numbers."""
    table = Table.of([Values.of(column, codes, numbers)])
    frame = pa.table({"x": cells}) if isinstance(cells, pa.Array) else pd.DataFrame({"x": cells})
    return domain_of(frame_table(frame), table.schema).frame(table)["x"]


def test_pandas_types():
    columns = {
        "int8": np.int8([-128, 0, 127]),
        "uint64": np.uint64([1, 2, 2**40]),
        "float16": np.float16([0.1, 2, np.nan]),
        "float32": np.float32([0.1, np.inf, np.nan]),
        "whole": [1.0, 2.0, np.nan],
        "compact dates": [20240131, 20240701, 20240702],
        "bool": [True, False, True],
        "boolean": pd.array([True, False, None]),
        "Int16": pd.array([1, 2, 3], "Int16"),
        "UInt8": pd.array([1, 255, None], "UInt8"),
        "Float32": pd.array([0.1, 2, None], "Float32"),
        "digits": pd.array(["1", "25", None], "string"),
        "string": pd.array(["a", "NA", None], "string[python]"),
        "arrow string": pd.array(["2024-01-31", "2024-07-01", None], "string[pyarrow]"),
        "ordered": pd.Categorical(["low", "high", None], ["low", "high"], ordered=True),
        "codes": pd.Categorical([3, 1, None], pd.Index([3, 1], "int16")),
        "halves": pd.Categorical([0.5, 1.0, 0.5]),
        "flags": pd.Categorical([True, False, None]),
        "visits": pd.Categorical(MOMENTS.tz_localize("Europe/Oslo")),
        "cut": pd.cut([1, 7, 12], [0, 5, 10, 20]),
        "period": pd.PeriodIndex(["2024-02", "2024-07", None], freq="M"),
        "moment": MOMENTS.as_unit("ms"),
        "day": pd.to_datetime(DAYS).as_unit("ns"),
        "zone": MOMENTS.tz_localize("America/New_York"),
        "stay": STAYS.as_unit("s"),
        "date objects": DAYS,
        "time objects": TIMES,
        "flag objects": [True, False, None],
        "decimal": pd.array(MONEY, pd.ArrowDtype(pa.decimal128(6, 2))),
    }
    frame = pd.DataFrame(columns)
    pd.testing.assert_frame_equal(returned(frame), frame, check_exact=True)


ARROW = pa.table(
    {
        "int8": pa.array([1, -5, None], pa.int8()),
        "float32": pa.array([0.1, 2, None], pa.float32()),
        "bool": [True, False, None],
        "decimal": pa.array(MONEY, pa.decimal128(38, 18)),
        "large": pa.array(["1", "b", None], pa.large_string()),
        "binary": [b"a", b"b", None],
        "date": DAYS,
        "time": pa.array(TIMES, pa.time32("ms")),
        "zone": pa.array(MOMENTS.tz_localize("Asia/Kolkata"), pa.timestamp("ms", "Asia/Kolkata")),
        "stay": pa.array(STAYS, pa.duration("ms")),
        "grade": pa.DictionaryArray.from_arrays(
            pa.array([0, 1, None], pa.int32()), ["low", "high"], ordered=True
        ),
    }
)


def test_arrow_types_in_memory_and_in_parquet():
    required = pa.field("required", pa.uint16(), nullable=False)
    real = ARROW.append_column(required, pa.array([1, 2, 3], pa.uint16()))
    assert returned(real.to_reader()).equals(real)
    assert in_parquet(*round_trip(real)).combine_chunks().equals(real)


def test_polars_types():
    real = pl.from_arrow(ARROW).with_columns(
        pl.col("grade").cast(pl.Enum(["low", "high"])), ward=pl.col("large").cast(pl.Categorical)
    )
    for made in (returned(real), returned(real.lazy())):
        assert made.schema == real.schema
        assert made.equals(real)
    views = pa.table(real.drop("grade", "ward"))  # The width of a dictionary's codes is private.
    assert returned(views).equals(views)


@pytest.mark.parametrize(
    "real",
    [
        np.float32([[0.1, 1], [2, np.nan]]),
        np.array([[True], [False]]),
        np.array([["a", "1"], ["b", ""]]),
        np.array([["a", 1], ["b", 2]], object),
        np.array([(1, "a", "2024-01-31"), (2, "b", "2024-07-01")], ">i2,U1,M8[D]"),
    ],
)
def test_array_types(real):
    made = returned(real)
    assert (type(made), made.dtype) == (np.ndarray, real.dtype.newbyteorder("="))
    np.testing.assert_array_equal(made, real)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([7, 0]),
        pd.Index([" a", 1.5], name="measure"),
        pd.Index([None, 1], object),
        pd.Index(["a", "a"]),
        pd.Index([("a", 1), ("a", 2)], tupleize_cols=False),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2)], names=["what", None]),
        pd.to_datetime(["2024-01-31", "2024-07-01"]),
    ],
)
def test_labels(labels):
    frame = pd.DataFrame([[1, 2], [3, 4]], columns=labels)
    pd.testing.assert_frame_equal(returned(frame), frame)


@pytest.mark.parametrize("frame", [pd.Series([1]), pl.Series([1]), np.zeros(3), {"a": [1]}])
def test_what_is_no_table_is_explained(frame):
    with pytest.raises(UserError, match="Give a pandas, Polars or Arrow table"):
        frame_table(frame)


def test_a_text_file_is_typed_in_parquet_by_its_schema(tmp_path):
    rows = ["31/01/2024,1,0.5,007,True,08:20:00,$5", "01/07/2024,2,NA,012,False,09:00:00,$7"]
    (tmp_path / "a.csv").write_text("\n".join(["day,n,x,zip,ok,at,paid", *rows * 5]))
    made = in_parquet(*round_trip(tmp_path / "a.csv"))
    kinds = ["date32[day]", "int64", "double", "string", "bool", "time64[us]", "string"]
    assert list(map(str, made.schema.types)) == kinds
    assert list(made.to_pylist()[1].values()) == [DAYS[1], 2, None, "012", False, dt.time(9), "$7"]


def test_value_labels_come_back_in_the_order_of_their_values(tmp_path):
    grades = pd.Categorical(["low", "high"] * 5, ["low", "SECRET", "high"])
    frame = pd.DataFrame({"grade": grades, "age": np.int8(range(90, 100))})
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels={"age": {0: "SECRET"}})
    made = returned(tmp_path / "a.dta")
    assert (list(made.grade.cat.categories), made.age.dtype) == (["low", "high"], "int64")


def test_stored_categories_are_no_quantity():
    frame = pd.DataFrame({"n": [1, 2, 30], "day": MOMENTS, "text": ["1,234", "1.234", "5"]})
    _, table = round_trip(frame.astype("category"))
    assert {type(column) for column in table.schema.columns} == {Categorical}


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("route", ["memory", "parquet", "plain parquet", "feather"])
def test_an_order_of_first_appearance_is_sorted(tmp_path, ordered, route):
    cells = pa.DictionaryArray.from_arrays([None, 0, 2], ["b", "SECRET", "a"], ordered=ordered)
    real, path = pa.table({"x": cells}), tmp_path / "table"
    pq.write_table(real, path, use_dictionary=route == "parquet", row_group_size=1)
    if route == "feather":
        real.to_pandas().to_feather(path)
    made = returned(real).to_pandas() if route == "memory" else returned(path)
    is_stored = ordered and route != "plain parquet"
    assert list(made.x.cat.categories) == (["b", "a"] if is_stored else ["a", "b"])


def test_the_order_does_not_show_whether_a_row_holds_a_declared_level():
    column = Categorical("x", ("c", "a", "b"))
    for cells in (["b", "c"], ["a", "b", "c"]):
        assert list(made_from(pd.Categorical(cells), column, [0]).cat.categories) == ["a", "b", "c"]


def test_a_declared_level_takes_its_stored_place_however_it_is_spelled():
    cells = pd.Categorical([True], [True, False], ordered=True)
    made = made_from(cells, Categorical("x", ("false", "true")), [0, 1])
    assert (made.tolist(), list(made.cat.categories)) == ([False, True], [True, False])


@pytest.mark.parametrize(
    ("dtype", "column", "codes", "numbers", "expected"),
    [
        ("int8", Numeric("x", -999, 999), None, [-999, 1.6, 999], np.int8([-128, 2, 127])),
        ("int8", Numeric("x", 500, 999, True), None, [500], [500]),
        ("int64", Numeric("x", 0, 1e30), None, [1e30], [2**63 - 1024]),
        ("uint8", Numeric("x", -9, 9, True), None, [-9], np.uint8([0])),
        ("float16", Numeric("x", 0, 1e6), None, [1e6], np.float16([65504])),
        ("int8", Numeric("x", 0, 9, True, True), [0, -1], [np.nan, 1], pd.array([None, 1], "Int8")),
        ("int64", Numeric("x", 0, 9, words=("-99",)), [0, -1], [np.nan, 1], [-99, 1]),
        ("bool", Categorical("x", ("1",), True), [0, 1], None, pd.array([True, None])),
        ("int64", Categorical("x", ("1", "unknown")), [0, 1], None, ["1", "unknown"]),
        ("int8", Categorical("x", ("1", "300")), [0, 1], None, [1, 300]),
        ("category", Categorical("x", ("1", "(other)")), [0, 1], None, pd.Categorical([1, None])),
        ("category", Identifier("x"), None, [1, 2], [1, 2]),
        ("int8", Identifier("x"), None, range(1, 201), range(1, 201)),
        ("str", Identifier("x"), None, [482193e9 + 1], ["SYN-482193-0000001"]),
        ("int8", Text("x"), [-1], None, pd.array([None], "Int8")),
    ],
)
def test_what_a_type_cannot_hold(dtype, column, codes, numbers, expected):
    made = made_from(pd.Series([1]).astype(dtype), column, codes, numbers)
    pd.testing.assert_series_equal(made, pd.Series(expected, name="x"), check_exact=True)


def test_times_and_decimals_do_not_wrap_round():
    late = Numeric("x", 0, 2_000_000, True, date="%Y-%m-%d")
    assert made_from(MOMENTS.as_unit("ns"), late, None, [2_000_000])[0].year == 2262
    money = made_from(pa.array(MONEY, pa.decimal128(6, 2)), Numeric("x", 0, 1e6), None, [1e6])
    assert money.to_pylist() == [Decimal("9999.99")]


@pytest.mark.parametrize(
    "column",
    [
        Categorical("x", ("a", "(other)", "1", "2024-01-31"), True),
        Categorical("x", ("1", "01", "(other)")),
        Categorical("x", (), True),
        Numeric("x", -1e300, 1e300, nullable=True, words=("(other)",)),
        Numeric("x", -1e12, 1e12, duration=True),
        Numeric("x", -700_000, 2_900_000, True, date="%d/%m/%Y"),
        Numeric("x", 0, 86_399, True, date="%H:%M:%S"),
        Identifier("x"),
        Text("x"),
    ],
)
def test_any_description_of_any_type_gives_rows(column):
    """The budget is spent by then, so nothing may fail."""
    codes = [*range(len(column.categories)), -1, -1]
    ends = [column.min, column.max] if isinstance(column, Numeric) else [1, 2]
    numbers = np.append(np.full(len(codes) - 2, np.nan), ends)
    if isinstance(column, Categorical | Text):
        numbers[:] = np.nan
    table = Table.of([Values.of(column, codes, numbers)])
    odd = [pd.cut([1], [0, 5]), pd.PeriodIndex(["2024-02"], freq="M"), np.float16([1]), DAYS]
    sources = [pd.DataFrame({"x": cells}) for cells in odd]
    sources += [pa.table({"x": cells}) for cells in ARROW.columns]
    enum = pl.DataFrame({"x": ["a"]}, {"x": pl.Enum(["a"])})
    halves = pa.DictionaryArray.from_arrays([0], np.float16([1]))
    sources += [enum, pa.table(enum), pa.table({"x": halves}), np.ones(1, [("x", "S1")])]
    for source in sources:
        domain = domain_of(frame_table(source), table.schema)
        assert len(domain.frame(table)) == len(in_parquet(domain, table)) == len(table)


def published_form(frame, *values):
    schema = Table.of([Values.of(Categorical("x", values), [0])]).schema
    return domain_of(frame_table(frame), schema).to_json()["form"]


@pytest.mark.parametrize(
    ("levels", "with_one_more", "values"),
    [
        (["a", "c"], [" z", "a", "c"], ("a", "b", "c")),
        (["a", "b"], ["C", "a", "b"], ("a", "b", "c")),
        (["lo", "mid", "hi"], ["lo", "mid", "hi", "lo "], ("hi", "lo", "mid")),
        (["lo", "mid", "hi"], [" hi", "lo", "mid", "hi"], ("hi", "lo", "mid")),
        (["2", "10", "1"], ["1.0", "2", "10", "1"], ("1", "10", "2")),
        (list(map(str, range(126))), list(map(str, range(127))), ("1", "2")),
    ],
)
@pytest.mark.parametrize("kind", [pd.DataFrame, lambda x: pa.table(pd.DataFrame(x))])
def test_one_persons_level_changes_nothing_that_is_published(levels, with_one_more, values, kind):
    without, present = (
        published_form(kind({"x": pd.Categorical(own, own, ordered=True)}), *values)
        for own in (levels, with_one_more)
    )
    assert without == present
