import datetime

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pearlkit.schema.dates import is_day_first, read_date, spell_dates, step_of
from pearlkit.schema.kinds import kinds_of

SPELLINGS = ["%Y-%m-%d", "%d/%m/%Y", "%-m/%-d/%y", "%d-%^b-%Y", "%B %-d, %Y", "%Y%m%d"]
SPELLINGS += ["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M", "%m/%d/%Y %-I:%M %p"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(seconds=st.integers(0, 3 * 10**9))
def test_a_date_reads_back_as_it_was_spelled(spelling, seconds):
    seconds -= seconds % step_of(spelling)
    [cell] = spell_dates(np.array([seconds]), spelling).to_pylist()
    assert read_date(cell, is_day_first(spelling)).seconds == seconds


def test_spelling_agrees_with_the_standard_library():
    moment, spelling = datetime.datetime(2024, 2, 29, 0, 5, 9), "%d %b %Y %I:%M:%S %p"
    seconds = np.array([(moment - datetime.datetime(1970, 1, 1)).total_seconds()])
    assert spell_dates(seconds, spelling).to_pylist() == [moment.strftime(spelling)]


@pytest.mark.parametrize(
    "cell", ["2023-02-29", "31/04/2024", "1.5", "10-20", "25:00", "0000-00-00"]
)
def test_what_is_no_date(cell):
    assert read_date(cell, True) is read_date(cell, False) is None


@given(st.lists(st.text("0123456789.,-/: eE$%aZ\0é", max_size=12), min_size=1, max_size=8))
def test_a_cells_kind_depends_on_no_other_cell(cells):
    assert kinds_of(pa.array(cells)).tolist() == [kinds_of(pa.array([cell]))[0] for cell in cells]
