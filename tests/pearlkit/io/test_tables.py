import datetime
import gzip
import io
import json
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pearlkit.errors import UserError
from pearlkit.io import limits
from pearlkit.io.header import Layout
from pearlkit.io.records import read_records
from pearlkit.io.tables import frame_table, open_table
from pearlkit.io.values import MALFORMED
from pearlkit.io.writing import table_suffix, write_table

NAMES = ("name", "code", "note")
ROWS = [["José", "007", "NA"], ["Zoë", "", "None"], ["Ann", "39", "?"]]
CLEAN = "name,code,note\nJosé,007,NA\nZoë,,None\nAnn,39,?\n"


def rows_of(table):
    return [row for frame in table.batches(2) for row in frame.to_numpy().tolist()]


@pytest.fixture
def opened(tmp_path):
    def open_data(data, columns=NAMES, **layout):
        path = tmp_path / "table"
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return open_table(path, columns, Layout(**layout))

    return open_data


def workbook(*sheets, edit=lambda sheet: None):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
        edit(sheet)
    book.save(file)
    return file.getvalue()


FORMS = {
    "clean": CLEAN,
    "JSON Lines": "".join(json.dumps(dict(zip(NAMES, r, strict=True))) + "\n\n" for r in ROWS),
    "xlsx": workbook([["Visits"], [], NAMES, *ROWS[:2], [], ["Ann", 39.0, "?"]]),
    "gzip": gzip.compress(CLEAN.encode()),
    **{code: CLEAN.encode(code) for code in ("utf-8-sig", "cp1252", "utf-16", "utf-32")},
    **{f"no mark, {code}": CLEAN.encode(code) for code in ("utf-16-le", "utf-16-be")},
    **{f"ends {end!r}": CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", ",,\n")},
    **{f"separator {sep!r}": CLEAN.replace(",", sep) for sep in (";", "\t", "|", ", ", " , ")},
    "no last line end": CLEAN.rstrip(),
    "declared": "sep=:\n" + CLEAN.replace(",", ":"),
    "titles": '"Visits, by name\n\nname;2024\n,,\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "only rows end in a separator": CLEAN.replace("NA\n", "NA,\n"),
    "only the header ends in one": CLEAN.replace("note", "note,"),
    "padded quotes": CLEAN.replace("code", ' "code" ').replace("007", ' "007" '),
    "row numbers": ",name,code,note\n0,José,007,NA\n1,Zoë,,None\n2,Ann,39,?\n",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("known", [NAMES, ()], ids=["known", "unknown"])
def test_an_ordinary_file_reads_as_the_clean_one(opened, form, known):
    table = opened(FORMS[form], known)
    assert table.header == NAMES
    assert rows_of(table) == ROWS


def test_batches_have_the_size_asked_for_and_start_afresh(opened):
    table = opened(CLEAN.replace(",", ";"), columns=())
    assert [len(frame) for frame in table.batches(2)] == [2, 1]
    assert rows_of(table) == ROWS


def test_a_header_alone_has_no_batches(opened):
    assert rows_of(opened("name,code,note")) == []


def test_known_names_settle_the_separator(opened):
    table = opened("size, in cm, rounded;age\n1,5;3\n", ["size, in cm, rounded", "age"])
    assert rows_of(table) == [["1,5", "3"]]


def test_one_column_keeps_its_commas_and_quoted_blanks(opened):
    assert rows_of(opened('PAR1\n1,5\n\n""\n"a"\n', ["PAR1"])) == [["1,5"], [""], ["a"]]


def test_a_stray_byte_changes_only_its_own_row(opened):
    data = CLEAN.encode().replace(b"note\n", b"note\nRen\xe9,1,\x81\n")
    assert rows_of(opened(data)) == [["René", "1", "\ufffd"], *ROWS]


def test_quoted_cells_hold_separators_quotes_and_lines(opened):
    table = opened('"a\r\nb",c\r\n"x,\r\n\r\n""y""",1\r\n2,5" disk\r\n', ["a\nb", "c"])
    assert rows_of(table) == [['x,\n\n"y"', "1"], ["2", '5" disk']]


@pytest.mark.parametrize("lines", [2, 30_000])
def test_a_quoted_cell_cannot_add_rows(opened, lines):
    cell = "\n".join(["Eve,1,x"] * lines)
    assert rows_of(opened(f'{CLEAN}Eve,1,"\n{cell}\n"\n')) == [*ROWS, ["Eve", "1", cell]]


@pytest.mark.parametrize("later", ['Bo,"1",x', '"Bo",1,x', 'Bo,1,"x\ny"', 'Bo,1,5"', 'Bo,"1,x'])
def test_an_unclosed_quote_leaves_other_rows_alone(opened, later):
    others = f"{CLEAN}{later}\n"
    expected = rows_of(opened(others))
    assert len(expected) == 4
    table = opened(others.replace("note\n", 'note\nEve,"1,x\n'))
    assert rows_of(table) == [["Eve", '"1', "x"], *expected]


def test_two_stray_quotes_that_make_a_valid_record_are_reported(opened, capsys):
    table = opened(CLEAN + 'Eve,"1,x\nBo,2,x\nCy,3",x\n')
    assert rows_of(table) == [*ROWS, ["Eve", "1,x\nBo,2,x\nCy,3", "x"]]
    assert "Lines 5 to 7" in capsys.readouterr().err


@given(st.text(alphabet='a," \x00', max_size=12), st.integers(0, 3))
def test_an_odd_line_does_not_change_the_others(odd, position):
    lines = ["1,2,3\n", '"4","5,5","6"\n', '7,"8""",9\n']
    expected = [["1", "2", "3"], ["4", "5,5", "6"], ["7", '8"', "9"]]
    alone = list(read_records(iter([odd + "\n"]), ",", 3))
    lines.insert(position, odd + "\n")
    assert list(read_records(iter(lines), ",", 3)) == [
        *expected[:position],
        *alone,
        *expected[position:],
    ]


def test_quotes_that_never_balance_do_not_pull_in_the_whole_file():
    lines = iter(['a","b\n'] * 100)
    assert next(read_records(lines, ",", 2)) == ['a"', '"b']
    assert len(list(lines)) > 90


def test_a_row_of_the_wrong_width_keeps_its_place(opened):
    table = opened(CLEAN.replace("note\n", "note\na,b\na,b,c,d\n"))
    assert rows_of(table) == [[MALFORMED] * 3, [MALFORMED] * 3, *ROWS]


def test_parquet_cells_become_text(opened):
    columns = {
        "kind": pa.DictionaryArray.from_arrays([1, None], ["unused", "NA"]),
        "count": pa.array([2**60 + 1, None]),
        "share": pa.array([0.1, 39], pa.float32()),
        "flag": pa.array([True, False]),
        "raw": pa.array([b"\xe9", "é".encode()]),
        "list": pa.array([[1], None]),
        "__index_level_0__": pa.array([5, 6]),
    }
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file)
    assert rows_of(opened(file.getvalue())) == [
        ["NA", "1152921504606846977", "0.1", "true", "é", "[1]"],
        ["", "", "39", "false", "é", ""],
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\n,,\n", "is empty"),
        (b"PK\x03\x04\x14\x00", "Save the sheet as CSV"),
        (b"\xd0\xcf\x11\xe0\xa1", "Excel"),
        (b"\x89PNG\x00\x01\x02", "not text"),
        (b"PAR1\x00\x01\x02\x03PAR1", "damaged Parquet"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"Ann,39,?\nBo,40,?\n", "--no-header"),
        (b"a,b\n", "only one row"),
        pytest.param(b"name," * 6000 + b"\n", "limit is 5,000", id="wide"),
        pytest.param(gzip.compress(b"x" * 2**24 + b"\n", 1), "over 16 MiB", id="long"),
    ],
)
def test_a_file_that_is_no_table_is_explained(opened, data, message):
    with pytest.raises(UserError, match=message):
        opened(data)


def test_a_wrong_path_is_explained(tmp_path):
    with pytest.raises(UserError, match="does not exist"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(UserError, match="folder"):
        open_table(tmp_path)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet"])
def test_what_is_written_reads_back(opened, suffix):
    awkward = [['a,"b"', "c\td", "e\nf"], ["", "", ""]]
    file = io.BytesIO()
    write_table(file, (pd.DataFrame(rows, columns=NAMES) for rows in (ROWS, awkward)), suffix)
    assert rows_of(opened(file.getvalue())) == ROWS + awkward


def test_gzip_output_holds_no_name_and_no_time(tmp_path):
    with (tmp_path / "secret.csv.gz").open("wb") as file:
        write_table(file, [pd.DataFrame(ROWS, columns=NAMES)], table_suffix(Path(file.name)))
    data = (tmp_path / "secret.csv.gz").read_bytes()
    assert data[3:8] == bytes(5)
    assert gzip.decompress(data).decode() == CLEAN


def test_an_unknown_suffix_writes_nothing():
    file = io.BytesIO()
    with pytest.raises(UserError, match=r"'\.xlsx'.*\.parquet"):
        write_table(file, [pd.DataFrame(ROWS)], ".xlsx")
    assert file.getvalue() == b""


@pytest.mark.realdata
def test_bank_as_published_reads_as_pandas_reads_it(real_data):
    path = real_data("as_published/bank-additional-full.csv")
    frame = pd.concat(open_table(path).batches(), ignore_index=True)
    assert frame.equals(pd.read_csv(path, sep=";", dtype=str, keep_default_na=False))


def test_one_null_does_not_change_how_other_numbers_are_spelled(tmp_path):
    for values in ([12345678901, 7], [12345678901, 7, None]):
        frame = pd.DataFrame({"n": values})
        frame.to_parquet(tmp_path / "t.parquet")
        for table in (open_table(tmp_path / "t.parquet"), frame_table(frame)):
            assert next(table.batches()).n.tolist()[:2] == ["12345678901", "7"]


def test_no_object_in_a_frame_raises():
    cells = [Decimal("sNaN"), 10**5000, Path("\udc80"), [1], "fine"]
    (batch,) = frame_table(pd.DataFrame({"x": pd.Series(cells, dtype=object)})).batches()
    assert batch.x.tolist() == [MALFORMED, MALFORMED, "?", "[1]", "fine"]


@pytest.mark.parametrize(
    "text",
    [
        "Ann,39\nBo,40\n",
        "Ann Lee,F\nBo Ek,F\nCy Li,M\n",
        "Ann Lee,Oslo\nBo Ek,Rome\nCy Li,Lima\n",
        "Ann,NA\nBo,40\nCy,41\n",
        "Ann,2024-01-02\nBo,2024-01-03\n",
        "Exported by,Ann Lee\nname,age\nBo,40\nCy,41\nDi,42\n",
    ],
)
def test_a_first_row_that_may_be_a_person_needs_a_flag(opened, text):
    with pytest.raises(UserError, match=r"--no-header.*--header-row 1"):
        opened(text, ())
    assert opened(text, (), header_row=0).header == ("column_1", "column_2")
    assert len(rows_of(opened(text, (), header_row=0))) == text.count("\n")
    assert len(rows_of(opened(text, (), header_row=2))) == text.count("\n") - 2


def test_without_a_header_a_schema_names_the_columns_and_a_junk_line_is_skipped(opened):
    table = opened("|junk\n" + CLEAN.partition("\n")[2].replace(",", ", "), header_row=0)
    assert (table.header, rows_of(table)) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("a b c d\n1  2 3 x \n4 5 6 y\n", [["1", "2", "3", "x"], ["4", "5", "6", "y"]]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", [["1,5", "2,5"], ["3,5", "4,5"]]),
        ("cost\n1,5\n2,5\n3,25\n", [["1,5"], ["2,5"], ["3,25"]]),
        ("a,b\n1,x;y\n2,x;y\n", [["1", "x;y"], ["2", "x;y"]]),
    ],
)
def test_the_separator_is_found_with_no_known_name(opened, text, rows):
    assert rows_of(opened(text, ())) == rows


def test_repeated_names_are_numbered(opened):
    assert opened("a,b,a\n1,2,3\n", ()).header == ("a", "b", "a.2")


def test_a_sheet_keeps_its_dates_and_its_shown_zeros(opened):
    def edit(sheet):
        sheet["B2"].number_format = "00000"

    rows = [["day", "zip"], [datetime.date(2024, 2, 1), 501]]
    assert rows_of(opened(workbook(rows, edit=edit), ())) == [["2024-02-01", "00501"]]
    with pytest.raises(UserError, match="--sheet"):
        opened(workbook(rows, rows))
    assert opened(workbook(rows, [NAMES, *ROWS]), sheet="Sheet2").header == NAMES


def test_one_records_own_key_is_not_in_the_header(opened):
    table = opened('{"Ann Lee": 1, "b": 2, "a": 1}\n[]\n' + '{"a": true, "b": null}\n' * 3)
    assert table.header == ("a", "b")
    assert rows_of(table)[:3] == [["1", "2"], [MALFORMED] * 2, ["true", ""]]


def test_a_bomb_is_refused(opened, monkeypatch):
    monkeypatch.setattr(limits, "_SMALL", 2**20)
    with pytest.raises(UserError, match="unpacks to over"):
        rows_of(opened(gzip.compress(CLEAN.encode() + (b" " * 9999 + b"\n") * 1000)))


def test_a_spreadsheet_runs_no_cell_that_is_written(opened):
    cells = ["=1+1", "@A1", "-2+3", "+cmd|x", "x;=1", "-1.5e3", "-", "<=50K"]
    file = io.BytesIO()
    write_table(file, [pd.DataFrame({"=name": cells})])
    lines = ["'=name", "'=1+1", "'@A1", "'-2+3", "'+cmd|x", '"x;=1"', "-1.5e3", "-", "<=50K"]
    assert file.getvalue().decode().split() == lines
    table = opened(file.getvalue(), (), header_row=1)
    assert (table.header, rows_of(table)) == (("=name",), [[cell] for cell in cells])


@given(
    st.sampled_from(sorted(FORMS)), st.integers(0, 200), st.binary(max_size=4), st.integers(0, 9)
)
def test_a_damaged_file_is_read_or_explained(tmp_path_factory, form, at, noise, lost):
    data, path = FORMS[form], tmp_path_factory.getbasetemp() / "damaged"
    data = data.encode() if isinstance(data, str) else data
    path.write_bytes(data[:at] + noise + data[at + lost :])
    try:
        table = open_table(path)
        widths = {len(row) for row in rows_of(table)}
    except UserError:
        return
    assert widths <= {len(table.header)}


def test_a_person_whose_cell_is_a_known_name_is_not_the_header(opened):
    rows = [f"{i},P{i},{i % 50},non-smoker" for i in range(99)]
    rows[50] = "50,Alice,47,smoker"
    table = opened("\n".join([",name,age,smoker", *rows]), ["smoker"])
    assert (table.header, len(rows_of(table))) == (("name", "age", "smoker"), 99)


def test_a_header_with_a_blank_name_is_not_a_title(opened):
    rows = ["name,age,ward,", "Alice,>89,HIV,notes", *(f"P{i},{i},A,x" for i in range(99))]
    assert opened("\n".join(rows), ()).header == ("name", "age", "ward")
    with pytest.raises(UserError, match="--no-header"):
        opened("\n".join(rows[1:]), ())


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "Alice", "age": 1},\n{"name": "Bo", "age": 2},\n{"name": "Cy", "age": 3}]',
        '[\n{"name": "Alice", "age": 1},\n{"name": "Bo", "age": 2}\n]',
        '{"Alice": {"a": 1, "b": 2}}\n{"Bo": {"a": 1, "b": 2}}\n{"Cy": {"a": 1, "b": 2}}',
    ],
)
def test_json_is_never_read_as_text(opened, text):
    with pytest.raises(UserError, match="looks like JSON"):
        opened(text, ())


def test_a_key_of_one_persons_many_records_needs_a_schema(opened):
    records = [{"id": i} for i in range(500)] + [{"id": "Alice", "load": 1}] * 25
    text = "\n".join(map(json.dumps, records))
    assert (opened(text, ()).header, opened(text, ["load"]).header) == (("id",), ("id", "load"))


def test_no_nested_parquet_cell_raises(tmp_path):
    days = pa.array([[0], [3_000_000], None], pa.list_(pa.date32()))
    pq.write_table(pa.table({"days": days}), tmp_path / "a")
    assert rows_of(open_table(tmp_path / "a")) == [
        ["[datetime.date(1970, 1, 1)]"],
        [MALFORMED],
        [""],
    ]
