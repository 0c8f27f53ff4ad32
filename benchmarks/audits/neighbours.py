"""Data sets that differ by one person, and that lead a release to ask every kind of query."""

from typing import Any

import numpy as np
import pandas as pd

from pearlkit.io.embeddings import EmbeddingSet
from pearlkit.io.images.image_set import in_memory

PEOPLE = 1500
VECTORS = ("templates", "photographs", "embeddings", "wide embeddings")
DECLARED = {
    "cost": {"min": 0, "max": 1000},
    # So many pairs are too many for a table of counts, so their lookup uses a threshold.
    "postcode": {"values": [f"P{i}" for i in range(400)]},
    "town": {"values": [f"T{i}" for i in range(100)]},
}
LINKS = {"tables": {"visits": {"order": "day"}, "lines": {"parent": "visits", "key": "visit"}}}
ANALYSES = ("Surv(day, ward) ~ end", "I(drug == 'a') ~ day + ward")  # Of the linked tables.
# The added person breaks each of these, and no one else does.
RULES = [
    {"column": "total", "formula": "fee + tip"},
    {"date": ["year", "month", "day"]},
    {"column": "quarter", "formula": "quarter(date(due_year, due_month, due_day))"},
    {"column": "town", "determined_by": "postcode"},
    {"column": "ward", "determined_by": "clinic"},
    {"column": "least", "at_most": "most"},
]


def neighbours() -> tuple[pd.DataFrame, pd.DataFrame]:
    """With one row for each person."""
    people = _people(np.random.default_rng(0), PEOPLE)
    first = people.loc[0]
    person = people.loc[[0]].assign(
        id=PEOPLE,
        total=first.total + 7,
        month=2,
        day=30,
        quarter=first.quarter % 4 + 1,
        town="T1" if first.town == "T0" else "T0",
        ward="north" if first.ward == "south" else "south",
        least=first.most + 1,
        left=first.came,
        job="rare 1",
        pet="yak",
        hobby="quidditch",
        product_code="Y1",
    )
    return people, pd.concat([person.astype(people.dtypes), people])  # The types are public.


def linked_neighbours() -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """The added person has thousands of rows in every table, and breaks each trait of histories.

    Their rows come last, so that everyone else gets the same coins from one seed.
    """
    rng = np.random.default_rng(0)
    end, lengths = rng.integers(300, 1000, PEOPLE), rng.integers(0, 7, PEOPLE)
    owner = np.repeat(np.arange(PEOPLE), lengths)
    visit = np.repeat(np.arange(len(owner)), rng.integers(1, 3, len(owner)))
    without = {
        "people": pd.DataFrame({"id": np.arange(PEOPLE), "end": end}),
        "visits": pd.DataFrame(
            {
                "id": owner,
                "visit": np.arange(len(owner)),
                "day": rng.integers(0, end[owner]),
                "ward": np.where(owner % 2, "north", "south"),
            }
        ),
        "lines": pd.DataFrame({"visit": visit, "drug": rng.choice(["a", "b", "c"], len(visit))}),
    }
    many = np.arange(3000)
    person = {
        "people": {"id": PEOPLE, "end": 300 + many},
        "visits": {
            "id": PEOPLE,
            "visit": 10**6 + many,
            "day": 400 + many // 9,
            "ward": np.where(many, "north", "south"),
        },
        "lines": {"visit": 10**6 + many.repeat(2), "drug": "a"},
    }
    return without, {n: pd.concat([own, pd.DataFrame(person[n])]) for n, own in without.items()}


def vector_neighbours(kind: str) -> tuple[Any, Any]:
    """Labelled records of one of the `VECTORS`. The added one comes first, and is far from all."""
    n = 1700 if kind == "photographs" else 400  # Enough for two clusters in each class.
    rng, labels = np.random.default_rng(0), np.arange(n) % 2
    if kind.endswith("embeddings"):
        x = 50 + rng.normal(labels[:, None], size=(n, 1025 if kind.startswith("wide") else 8))
        x[0] = 1e6 * rng.normal(size=x.shape[1])
        whole: Any = EmbeddingSet.of(kind, lambda: x, labels)
    else:
        x = rng.integers(100, 156, (n, 16, 16, 3), np.uint8)
        x = x * (np.arange(16) < 8)[:, None] if kind == "templates" else x
        x[0] = 255 * rng.integers(0, 2, (16, 16, 3))
        whole = in_memory(kind, x, {"label": labels})
    return whole.take(np.arange(1, n)), whole


def _people(rng: np.random.Generator, n: int) -> pd.DataFrame:
    def days(start: str, most: int) -> pd.DatetimeIndex:
        return pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, most, n), "D")

    ids, nights = np.arange(n), rng.integers(1, 9, n)
    fee, tip = rng.integers(1, 60, (2, n))
    least, most = np.sort(rng.integers(0, 90, (2, n)), axis=0)
    postcode, clinic = rng.integers(0, 12, (2, n))
    born, due, came = days("1990-01-01", 1400), days("2005-01-01", 1400), days("2021-01-01", 700)
    left = came + pd.to_timedelta(np.where(ids % 3, nights, rng.integers(0, 12, n)), "D")
    called = days("2015-01-01", 700) + pd.to_timedelta(15 * rng.integers(0, 96, n), "min")
    price = np.where(ids % 8, rng.choice(np.arange(99, 900, 70), n), rng.integers(99, 900, n))
    gain = rng.integers(1, 60, n)
    gain[1:21] = np.outer([-3, 3], 10 ** np.arange(3, 13)).ravel()  # Too thin for any grid.
    return pd.DataFrame(
        {
            "id": ids,
            "fee": fee,
            "tip": tip,
            "total": fee + tip,
            "year": born.year,
            "month": born.month,
            "day": born.day,
            "due_year": due.year,
            "due_month": due.month,
            "due_day": due.day,
            "quarter": due.quarter,
            "nights": nights,
            "came": came.strftime("%Y-%m-%d"),
            "left": left.strftime("%Y-%m-%d"),
            "called": called.tz_localize("UTC").tz_convert("Europe/Berlin").astype(str),
            "postcode": [f"P{i}" for i in postcode],
            "town": [f"T{i // 3}" for i in postcode],
            "clinic": [f"clinic {chr(97 + i)}" for i in clinic],
            "ward": np.where(clinic < 6, "north", "south"),
            "least": least,
            "most": most,
            "price": price,
            "gain": gain,
            "dose": rng.choice([0.5, 2.5, 700], n),
            "cost": rng.choice([0, 40], n),
            "job": [f"rare {i // 6}" if i % 2 else "Ann" for i in ids],
            "hobby": [f"rare {i // 6}" if i % 2 else "chess" for i in rng.permutation(ids)],
            "product_code": [f"X{i // 3}" for i in ids],
            "pet": np.where(ids == 1, "yak", "cat"),  # The added person is the second with a yak.
        }
    )
