"""Every job gets the same typed table from each ordinary way of saving it."""

import json

import jax
import numpy as np
import pandas as pd
import pytest

import pearl
from pearlkit.errors import UserError
from pearlkit.hiding.inputs import TableInputs
from pearlkit.io.tables.frames import frame_table
from pearlkit.io.tables.reading import open_table
from pearlkit.synthesis.tables.counts import private_counts
from pearlkit.synthesis.tables.reading import read_private
from pearlkit.table import Schema
from pearlkit.table.cells import gather
from pearlkit.table.exact import typed
from pearlkit.table.infer import infer
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.table.pooling import pool
from pearlkit.table.zones import offsets_at

N, RNG = 400, np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "amount": RNG.uniform(200, 4000, N).round(2),
        "count": RNG.integers(200, 4000, N),
        "born": pd.Timestamp("1935-01-01") + pd.to_timedelta(RNG.integers(0, 22_000, N), "D"),
        "seen": pd.Timestamp("2023-01-01", tz="UTC")
        + pd.to_timedelta(RNG.integers(0, 3 * 10**7, N), "s"),
        "stay": pd.to_timedelta(RNG.integers(1, 10**6, N), "s"),
        "city": RNG.choice(["Zürich", "Bern", "St. Gallen\nOst"], N),
        "insured": RNG.random(N) < 0.5,
        "weight": np.where(RNG.random(N) < 0.2, np.nan, RNG.normal(70, 9, N).round(1)),
    }
)


def csv(frame=CLEAN, **options):
    return lambda path: frame.to_csv(path, index=False, **options)


def changed(**columns):
    return csv(CLEAN.assign(**columns))


def german(number):
    return f"{number:_}".replace(".", ",").replace("_", ".")


def json_lines(path):
    text = CLEAN.astype(dict.fromkeys(("born", "seen", "stay"), str))
    records = ({k: v for k, v in row.items() if v == v} for row in text.to_dict("records"))
    path.write_text("\n".join(map(json.dumps, records)))


def with_totals(path):
    lines = CLEAN.to_csv(index=False).partition("\n")
    path.write_text(f"{lines[0]}\n(EUR),,,,,,,kg\n{lines[2]}Total,840000,,,,,,\n")


SAVED = {
    "CSV": csv(),
    "Parquet": lambda path: CLEAN.astype({"weight": "float32"}).to_parquet(path),
    "JSON Lines": json_lines,
    "totals and units": with_totals,
    "semicolons": csv(sep=";", decimal=",", encoding="utf-16"),
    "German": csv(
        CLEAN.assign(amount=CLEAN.amount.map(german), count=CLEAN["count"].map(german)),
        sep=";",
        decimal=",",
    ),
    "currency": changed(amount=CLEAN.amount.map("${:,.2f}".format)),
    "thousands": changed(count=CLEAN["count"].map("{:,}".format)),
    "day first": changed(born=CLEAN.born.dt.strftime("%d/%m/%Y")),
    "month first": changed(born=CLEAN.born.dt.strftime("%m/%d/%Y")),
    "short years": changed(born=CLEAN.born.dt.strftime("%d.%m.%y")),
    "named months": changed(born=CLEAN.born.dt.strftime("%d %b %Y")),
    "local times": changed(seen=CLEAN.seen.dt.tz_convert("America/New_York")),
    "lower case": changed(city=CLEAN.city.str.lower()),
    "TRUE": changed(insured=CLEAN.insured.astype(str).str.upper()),
    "flags": changed(insured=CLEAN.insured.astype(int)),
    "NA": csv(na_rep="NA"),
}


@pytest.fixture(params=SAVED)
def respelled(request, tmp_path):
    SAVED[request.param](tmp_path / "table")
    return open_table(tmp_path / "table")


def assert_is_clean(table):
    """The numbers are the frame's, and the categories part the rows as its own do."""
    for name in ("amount", "count", "weight"):
        np.testing.assert_array_equal(table[name].numbers, CLEAN[name])
    np.testing.assert_array_equal(table["stay"].numbers, CLEAN.stay.dt.total_seconds())
    np.testing.assert_array_equal(table["born"].numbers, (CLEAN.born - pd.Timestamp(0)).dt.days)
    seconds = (CLEAN.seen - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    if zone := table["seen"].column.zone:
        seconds += offsets_at(seconds.to_numpy(), zone)
    assert np.ptp(table["seen"].numbers - seconds) == 0  # They may be on another clock.
    for name in ("city", "insured"):
        cells = np.nan_to_num(table[name].numbers) + table[name].codes
        np.testing.assert_array_equal(pd.factorize(cells)[0], pd.factorize(CLEAN[name])[0])
    assert "st. gallen\nost" in [name.lower() for name in table["city"].column.categories]


def test_hide_and_schema(respelled):
    assert_is_clean(*typed([gather(respelled).records()], Conventions()))


def test_test_and_evaluate(respelled):
    pooled = pool({"a": frame_table(CLEAN), "b": respelled}, People(), Conventions())
    assert (pooled.left_out, len(pooled.table)) == ({}, 2 * N)
    for values in pooled.table.columns.values():
        np.testing.assert_array_equal(*np.split(values.numbers, 2))
        np.testing.assert_array_equal(*np.split(values.codes, 2))


def test_transform(respelled):
    (table,) = typed([gather(frame_table(CLEAN)).columns], Conventions())
    inputs = TableInputs.learn(list(table.columns.values()))
    found = inputs.encode(inputs.read(gather(respelled).records(), Conventions()))
    np.testing.assert_array_equal(found, inputs.encode(table))


def test_synthesize(respelled):
    data = read_private(respelled, Schema.from_json({}, respelled.header), People(), Conventions())
    budget = {"epsilon": 3000, "delta": 0.2, "threshold_delta": 0.1}
    noise, journal = pearl.KeyedNoise(jax.random.key(0)), pearl.MemoryJournal()
    curator = pearl.Curator(data.batches, **budget, journal=journal, noise=noise)
    counts = private_counts(data.undeclared(curator), data.schema, N, 0.1)
    schema = infer(data.schema, counts, data.separator, Conventions()).schema
    assert_is_clean(*data.tables(curator, schema)._batches())


def test_points_that_group_thousands_are_asked_about_or_known_from_training():
    clean, pointed = CLEAN[["count"]], CLEAN[["count"]].map(german)
    columns = gather(frame_table(pointed)).columns
    with pytest.raises(UserError, match="--decimal"):
        typed([columns], Conventions())
    (table,) = typed([gather(frame_table(clean)).columns], Conventions())
    known = TableInputs.learn([table["count"]]).read(columns, Conventions())
    for each in (known, *typed([columns], Conventions(decimal=","))):
        np.testing.assert_array_equal(each["count"].numbers, clean["count"])


def test_categories_that_one_source_tells_apart_stay_apart():
    a, b = (pd.DataFrame({"genes": cells * 9}) for cells in (["AA", "Aa", "aa"], ["AA", "AA"]))
    pooled = pool({"a": frame_table(a), "b": frame_table(b)}, People(), Conventions())
    assert pooled.table["genes"].column.categories == ("AA", "Aa", "aa")
