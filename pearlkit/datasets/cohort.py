"""Made-up linked tables of patients, their visits and their labs. No row is about anyone."""

import numpy as np
import pandas as pd

_FIRST_DAY, _ENROLLING, _STUDY = np.datetime64("2015-01-01"), 1826, 3652  # Days, to 2024-12-31.
_YEAR = 365.25
_CLINICS = np.array(["General", "Cardiology", "Diabetes", "Kidney", "Emergency"])
_STAYING = 0.6  # The chance that a visit is to the clinic of the one before it.


def cohort(patients: int, seed: int = 0) -> dict[str, pd.DataFrame]:
    """The tables "patients", "visits" and "labs", with the key `patient_id` and the order `date`.

    Some patients have no rows, and a few have very many. Each has a lasting level of HDL, which is
    higher in women, and an eGFR that falls with the years. No row lies outside `enrolled` and
    `followup_end`, and the outcome "died" is only ever a patient's last visit.

    Args:
        patients: How many people the tables are about.
        seed: The same seed gives the same tables.
    """
    rng = np.random.default_rng(seed)
    people = _people(patients, rng)
    columns = {
        "patient_id": people.key,
        "sex": np.where(people.female, "F", "M"),
        "age": people.age,
        "smoker": np.where(people.smoker, "yes", "no"),
        "diabetes": np.where(people.diabetic, "yes", "no"),
        "enrolled": _dates(people.start),
        "followup_end": _dates(people.start + people.span),
    }
    return {
        "patients": pd.DataFrame(columns),
        "visits": _visits(people, rng),
        "labs": _labs(people, rng),
    }


def _people(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """With what the tables only hint at: each one's need of care, and their lasting levels."""
    age, female = rng.normal(56, 15, n).clip(18, 95).astype(int), rng.random(n) < 0.52
    smoker, diabetic = rng.random(n) < np.where(female, 0.16, 0.24), rng.random(n) < age / 300
    need = rng.lognormal(0, 0.9, n) * (age / 56) * np.where(diabetic, 1.7, 1)
    start = rng.integers(0, _ENROLLING, n)
    followed = np.minimum(_STUDY - start, 30 + rng.exponential(12 * _YEAR, n))
    hazard = 0.01 * np.exp((age - 56) / 14) * np.where(smoker, 1.8, 1) * np.sqrt(need)
    lifetime = 30 + rng.exponential(_YEAR / hazard)
    columns = {
        "key": [f"P{number:07}" for number in np.sort(rng.choice(10 * n, n, replace=False))],
        "age": age,
        "female": female,
        "smoker": smoker,
        "diabetic": diabetic,
        "need": need,
        "start": start,
        "span": np.minimum(followed, lifetime).astype(int),
        "dies": lifetime < followed,
        "hdl": rng.lognormal(np.log(np.where(female, 58, 46) - 4 * smoker), 0.2),
        "egfr": rng.normal(130 - 0.8 * age, 11),
    }
    return pd.DataFrame(columns)


def _rows(people: pd.DataFrame, yearly: float, rng: np.random.Generator) -> pd.DataFrame:
    """Each one's row, again for each of some days before their last. The index names them."""
    who = np.repeat(people.index, rng.poisson(yearly * people.need * people.span / _YEAR))
    rows = people.loc[who].assign(day=rng.integers(0, people.span.to_numpy()[who]))
    return rows[~pd.Index(who * _STUDY + rows.day.to_numpy()).duplicated()]


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[np.lexsort((rows.day, rows.index))].reset_index(drop=True)


def _visits(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    deaths = people[people.dies]
    rows = _in_order(pd.concat([_rows(people, 0.5, rng), deaths.assign(day=deaths.span)]))
    n, died = len(rows), rows.day == rows.span
    liking = [np.full(n, 3), rows.age / 50, 4 * rows.diabetic, 2 * (rows.egfr < 70), np.ones(n)]
    chosen = (np.column_stack(liking) / rng.exponential(size=(n, len(_CLINICS)))).argmax(1)
    stays = ~rows.key.ne(rows.key.shift()).to_numpy(bool) & (rng.random(n) < _STAYING)
    clinic = _CLINICS[chosen[np.maximum.accumulate(np.where(stays, 0, np.arange(n)))]]
    clinic[died & (rng.random(n) < 0.7)] = "Emergency"
    admitted = rng.random(n) < np.where(clinic == "Emergency", 0.4, 0.06)
    columns = {
        "patient_id": rows.key,
        "date": _dates(rows.start + rows.day),
        "clinic": clinic,
        "outcome": np.select([died, admitted], ["died", "admitted"], "home"),
        "cost": rng.lognormal(np.where(died | admitted, 7.8, 5), 0.6).round().astype(int),
    }
    return pd.DataFrame(columns)


def _labs(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    rows = _in_order(_rows(people, 0.6, rng))
    fall = np.where(rows.diabetic, 3, 1.5) * rows.day / _YEAR
    columns = {
        "patient_id": rows.key,
        "date": _dates(rows.start + rows.day),
        "hdl": (rows.hdl * rng.lognormal(0, 0.07, len(rows))).round().astype(int),
        "egfr": rng.normal(rows.egfr - fall, 3).clip(5).round().astype(int),
    }
    return pd.DataFrame(columns)


def _dates(days: pd.Series) -> np.ndarray:
    return (_FIRST_DAY + np.arange(_STUDY + 1)).astype(str)[days]
