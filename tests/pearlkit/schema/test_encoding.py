from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pearlkit.io.tables import open_table
from pearlkit.schema import (
    Categorical,
    Encoding,
    Numeric,
    Schema,
    count_invalid,
    match_header,
    read_schema,
)
from pearlkit.schema.rows import read_rows

SCHEMA = Schema(
    (
        Categorical("job", ("39", "NA"), nullable=True),
        Numeric("cost", -10, 10, nullable=True),
        Categorical("paid", ("no", "yes")),
        Numeric("age", 20, 60, integer=True),
    ),
    target="paid",
)
ENCODING = Encoding(SCHEMA)


Encoded = namedtuple("Encoded", "x labels clipped set_aside")


def encode(encoding, frame):
    parsed = read_rows(encoding.schema, frame)
    return Encoded(*encoding.vectors(parsed.rows), parsed.clipped, parsed.set_aside)


def frame_of(*rows):
    return pd.DataFrame(list(rows), columns=SCHEMA.names)


def read_back(column, cell, separator=","):
    """What one cell comes back as, or None if its row is set aside."""
    encoding, frame = Encoding(Schema((column,))), pd.DataFrame({column.name: [cell]})
    frame.attrs["separator"] = separator
    x, labels, _, _ = encode(encoding, frame)
    return next(iter(encoding.decode(x, labels)[column.name]), None)


def test_layout():
    frame = frame_of(["NA", "5", "yes", "30"], ["", "", "no", "60"])
    x, labels, clipped, set_aside = encode(ENCODING, frame)
    assert (ENCODING.num_numeric, ENCODING.category_sizes) == (2, (3, 2))
    assert (ENCODING.width, ENCODING.num_classes) == (7, 2)
    assert (x.dtype, labels.dtype) == (np.float32, np.int32)
    assert x.tolist() == [[0.75, 0.25, 0, 1, 0, 0, 1], [0, 1, 0, 0, 1, 1, 0]]
    assert labels.tolist() == [1, 0]
    assert not clipped
    assert not set_aside
    assert ENCODING.decode(x, labels).equals(frame)


def test_cells_outside_the_schema_are_clipped_or_set_aside():
    x, labels, clipped, set_aside = encode(
        ENCODING,
        frame_of(
            ["39", "-11", "no", "200"],
            ["39", "0", "yes", "30.2"],
            ["cook", "99", "no", "30"],
            ["39", "NaN", "no", "inf"],
            ["39", "1e999", "", ""],
        ),
    )
    assert x[:, :2].tolist() == [[0, 1], [0.5, 0.25]]
    assert labels.tolist() == [0, 1]
    assert dict(clipped) == {"cost": 1, "age": 2}
    assert dict(set_aside) == {"job": 1, "cost": 2, "age": 2, "paid": 1}


def test_a_semicolon_file_has_decimal_commas_and_its_short_row_is_counted_once(tmp_path):
    (tmp_path / "t.csv").write_text("job;cost;paid;age\n39,0;1,125;no;39,0\n39;1\n")
    (frame,) = open_table(tmp_path / "t.csv", SCHEMA.names).batches()
    x, labels, _, set_aside = encode(ENCODING, frame)
    assert ENCODING.decode(x, labels).to_numpy().tolist() == [["39", "1.125", "no", "39"]]
    assert dict(set_aside) == {"(wrong number of fields)": 1}


@pytest.mark.parametrize(
    ("cell", "separator", "options", "expected"),
    [
        (" +39.0 ", ",", {"integer": True}, "39"),
        ("1.5E3", ",", {}, "1500"),
        ("−1,5", ",", {}, "-1.5"),
        ("(1.5)", ",", {}, "-1.5"),
        ("1.5-", ",", {}, "-1.5"),
        ("１２", ",", {}, "12"),
        ("10²", ",", {}, None),
        ("0,125", ",", {}, "0.125"),
        ("1,234.5", ",", {}, "1234.5"),
        ("1.234,5", ";", {}, "1234.5"),
        ("1\xa0234,5", ";", {}, "1234.5"),
        ("1'234.5", ";", {}, "1234.5"),
        ("1,23,456", ",", {"max": 10**6}, "123456"),
        ("1,234", ",", {}, None),
        ("1,234", ",", {"max": 10}, None),
        ("1,234", "\t", {}, None),
        ("1,234", "\t", {"max": 10}, "1.234"),
        ("1,234", ";", {}, "1.234"),
        ("1,234", ",", {"integer": True}, "1234"),
        ("1.234", ";", {"integer": True}, "1234"),
        ("1.000", ",", {"integer": True}, "1"),
        ("1.000", ";", {"integer": True}, None),
        ("1,234", ",", {"decimal": "."}, "1234"),
        ("1,234", ",", {"decimal": ","}, "1.234"),
        ("1.234", ",", {"decimal": ","}, "1234"),
        ("1,2,3", ",", {}, None),
        ("1_000", ",", {}, None),
    ],
)
def test_spellings_of_numbers(cell, separator, options, expected):
    column = Numeric("n", **{"min": -9, "max": 5000} | options)
    assert read_back(column, cell, separator) == expected


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("39.0", "39"),
        ("1.0", "1.0"),
        ("1", "1"),
        ("1.00", None),
        ("7", None),
        ("TRUE", "true"),
        ("e\u0301", "é"),
    ],
)
def test_spellings_of_categories(cell, expected):
    assert read_back(Categorical("c", ("39", "1", "1.0", "007", "true", "é")), cell) == expected


def test_an_ambiguous_number_is_explained_once(capsys):
    encode(Encoding(Schema((Numeric("dose", 0, 5000),))), pd.DataFrame({"dose": ["1,234"] * 2}))
    message = capsys.readouterr().err
    assert message.count("'dose'") == 1
    assert '"decimal": ","' in message


def test_a_constant_and_a_numeric_target_are_features():
    encoding = Encoding(Schema((Numeric("n", 2.5, 2.5),), target="n"))
    assert (encoding.width, encoding.num_classes) == (1, 1)
    assert encode(encoding, pd.DataFrame({"n": ["2.5"]})).x.tolist() == [[0]]
    assert encoding.decode([[0.7]], [0])["n"].tolist() == ["2.5"]


def test_a_table_with_only_a_target():
    encoding = Encoding(Schema((Categorical("c", ("a",), nullable=True),), target="c"))
    x, labels, _, _ = encode(encoding, pd.DataFrame({"c": ["", "a"]}))
    assert (x.shape, labels.tolist()) == ((2, 0), [1, 0])
    assert encoding.decode(x, labels)["c"].tolist() == ["", "a"]


def test_no_rows():
    x, labels, _, _ = encode(ENCODING, frame_of())
    assert x.shape == (0, 7)
    assert ENCODING.decode(x, labels).shape == (0, 4)


@pytest.mark.parametrize(
    ("x", "labels", "message"),
    [([[0] * 6], [0], "shapes"), ([[np.nan] * 7], [0], "NaN"), ([[0] * 7], [2], "Labels")],
)
def test_decode_refuses_what_stands_for_no_row(x, labels, message):
    with pytest.raises(ValueError, match=message):
        ENCODING.decode(x, labels)


def test_count_invalid():
    frame = frame_of(["", "", "no", "39.0"], ["39.0", "11", "", "30.5"], ["NA", "nan", "no", ""])
    assert count_invalid(SCHEMA, frame) == 6


@st.composite
def columns(draw, name):
    nullable, kind = draw(st.booleans()), draw(st.sampled_from(["text", "integer", "float"]))
    if kind == "text":
        values = st.text('ab1.,"é', min_size=1, max_size=3)
        return Categorical(name, tuple(draw(st.lists(values, min_size=1, unique=True))), nullable)
    bound = st.integers(-(2**53), 2**53) if kind == "integer" else st.floats(-1e300, 1e300)
    return Numeric(name, *sorted([draw(bound), draw(bound)]), kind == "integer", nullable)


@given(st.tuples(*map(columns, "abcd")), st.sampled_from([None, "a"]), st.data())
def test_any_vector_decodes_to_a_valid_row_that_survives_a_round_trip(columns, target, data):
    encoding = Encoding(Schema(columns, target))
    elements = st.floats(0, 1, width=32) | st.floats(
        allow_nan=False, allow_infinity=False, width=32
    )
    x = data.draw(arrays(np.float32, (5, encoding.width), elements=elements))
    labels = np.arange(5) % encoding.num_classes
    frame = encoding.decode(x, labels)
    assert count_invalid(encoding.schema, frame) == 0
    encoded = encode(encoding, frame)
    assert not encoded.clipped + encoded.set_aside
    assert_same_rows(encoding.schema, encoding.decode(encoded.x, encoded.labels), frame)


def assert_same_rows(schema, actual, expected):
    for column in schema.columns:
        pair = actual[column.name], expected[column.name]
        if isinstance(column, Categorical):
            assert pair[0].tolist() == pair[1].tolist()
        else:
            numbers = ([float(cell or "nan") for cell in cells.tolist()] for cells in pair)
            np.testing.assert_allclose(*numbers, rtol=1e-15, atol=6e-7 * (column.max - column.min))


@pytest.mark.realdata
@pytest.mark.parametrize(
    ("name", "shape"),
    [("adult", (32561, 108)), ("bank", (32950, 63)), ("magic", (15216, 10)), ("acs", (27253, 138))],
)
def test_real_tables_survive_a_round_trip(real_data, name, shape):
    folder = real_data(f"tables/{name}")
    schema = read_schema(folder / "domain.json")
    table = open_table(folder / "train.csv.gz", schema.names)
    encoding = Encoding(match_header(schema, table.header))
    x, labels, clipped, set_aside = encode(encoding, pd.concat(table.batches()))
    assert x.shape == shape
    assert not clipped + set_aside
    expected = pd.read_csv(folder / "train.csv.gz", dtype=str, keep_default_na=False)
    assert_same_rows(schema, encoding.decode(x, labels), expected)
