import numpy as np
import pandas as pd
import pytest

from pearlkit.api.example import write_cohort
from pearlkit.datasets.cohort import cohort
from pearlkit.errors import UserError

TABLES = cohort(3000)
PATIENTS = TABLES["patients"].set_index("patient_id")


def joined(name):
    return TABLES[name].join(PATIENTS, on="patient_id")


@pytest.mark.parametrize("name", ["visits", "labs"])
def test_rows_lie_within_the_follow_up_and_lengths_have_a_long_tail(name):
    rows = joined(name)
    assert PATIENTS.index.is_unique
    assert rows.date.between(rows.enrolled, rows.followup_end).all()
    assert not rows.duplicated(["patient_id", "date"]).any()
    lengths = rows.patient_id.value_counts().reindex(PATIENTS.index, fill_value=0)
    assert 0.1 < (lengths == 0).mean() < 0.3
    assert lengths.max() > 15 * lengths.median()


def test_a_death_ends_every_history():
    visits = joined("visits")
    deaths = visits[visits.outcome == "died"]
    assert 0.05 < len(deaths) / len(PATIENTS) < 0.2
    assert deaths.index.isin(visits.drop_duplicates("patient_id", keep="last").index).all()
    assert (deaths.date == deaths.followup_end).all()


def test_levels_last_differ_by_sex_and_have_a_trend():
    labs = joined("labs")
    levels = labs.groupby(["sex", "patient_id"]).hdl.mean()
    assert levels["F"].mean() - levels["M"].mean() == pytest.approx(12.5, abs=1.5)
    assert labs.hdl.corr(labs.groupby("patient_id").hdl.shift()) > 0.85
    others = labs[labs.diabetes == "no"]
    years = (pd.to_datetime(others.date) - pd.Timestamp(0)).dt.days / 365.25
    x, y = (
        each - each.groupby(others.patient_id).transform("mean") for each in (years, others.egfr)
    )
    assert np.polyfit(x, y, 1)[0] == pytest.approx(-1.5, abs=0.1)


@pytest.mark.parametrize(("patients", "seed"), [(1, 6), (40, 0)])  # The first has no visit.
def test_a_seed_gives_the_same_files_in_a_new_folder(tmp_path, patients, seed):
    paths = write_cohort(tmp_path / "set", patients, seed)
    assert [path.name for path in paths] == ["patients.csv", "visits.csv", "labs.csv"]
    for path, table in zip(paths, cohort(patients, seed).values(), strict=True):
        assert path.read_text() == table.to_csv(index=False, lineterminator="\n")
    with pytest.raises(UserError):
        write_cohort(tmp_path / "set", patients)
