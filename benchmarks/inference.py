"""How often `pearlkit infer` holds the real table's coefficients, and how wide it is.

    python benchmarks/inference.py DATA --out runs/inference [--only adult liver] [--runs 10]

DATA holds tables/adult, tables/acs, as_published/hotel_bookings.csv.gz and linked/liver. Each run
is the whole command at ε = 1, with no schema and one declared analysis. Every release is then also
asked the table's other formulas. The real coefficients are statsmodels', on the file as pandas
reads it. Finished releases in the folder are used again.
"""

import argparse
import itertools
import re
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from commands import command

import pearlkit

# For each table: its file, the analyses that are declared in turn, and more that never are.
TABLES = {
    "adult": (
        "tables/adult/train.csv.gz",
        [
            "logit: income ~ age + sex + race + hours_per_week + education_num + capital_gain",
            "linear: hours_per_week ~ age + I(age ** 2) + sex + relationship + income",
            "logit: income ~ age * sex + marital_status + capital_loss",
        ],
        [
            "logit: income ~ age + sex + education_num",
            "linear: age ~ marital_status + sex",
            "linear: education_num ~ income + sex + age + hours_per_week",
            "logit: sex ~ occupation + income",
        ],
    ),
    "acs": (
        "tables/acs/train.csv.gz",
        [
            "linear: PINCP ~ AGEP + C(SEX) + EDU + C(OWN_RENT)",
            "logit: I(DPHY == 1) ~ AGEP + C(SEX) + C(MSP) + PINCP_DECILE",
            "poisson: NOC ~ AGEP + C(SEX) + POVPIP + I(HISP > 0) + I(OWN_RENT == 2)",
        ],
        [
            "linear: AGEP ~ C(MSP) + C(SEX)",
            "linear: PINCP_DECILE ~ EDU + C(SEX) + AGEP",
            "logit: I(OWN_RENT == 1) ~ POVPIP + AGEP + NPF",
        ],
    ),
    "hotel": (
        "as_published/hotel_bookings.csv.gz",
        [
            "logit: is_canceled ~ lead_time + hotel + deposit_type + customer_type + adr"
            " + I(children > 0) + is_repeated_guest + total_of_special_requests"
            " + stays_in_week_nights + I(previous_cancellations > 0) + I(booking_changes > 0)",
            "linear: adr ~ hotel + I(adults > 1) + children + lead_time + customer_type",
            "poisson: total_of_special_requests ~ hotel + customer_type + lead_time + is_canceled",
        ],
        [
            "logit: is_canceled ~ lead_time + hotel + total_of_special_requests",
            "linear: lead_time ~ customer_type + deposit_type + hotel",
            "linear: stays_in_week_nights ~ hotel + lead_time + is_repeated_guest",
        ],
    ),
    "liver": (
        "linked/liver/patients.csv.gz",
        [
            "cox: Surv(futime, status) ~ age + male + bmi + I(bmi > 30)",
            "logit: status ~ age * male + bmi + height",
            "linear: weight ~ height + age + male + status",
        ],
        [
            "cox: Surv(futime, status) ~ age + male",
            "linear: bmi ~ age + male",
            "linear: futime ~ age + status + male",
        ],
    ),
    "bank": (
        "tables/bank/train.csv.gz",
        [
            "logit: y ~ age + contact + poutcome + duration + euribor3m + campaign",
            "linear: duration ~ age + marital + y + housing",
            "poisson: previous ~ age + contact + euribor3m + y",
        ],
        [
            "logit: y ~ duration + euribor3m + contact",
            "linear: age ~ marital + job",
            "linear: euribor3m ~ contact + poutcome + y + age",
            "logit: contact ~ month + y",
        ],
    ),
    "magic": (
        "tables/magic/train.csv.gz",
        [
            "logit: klass ~ fLength + fWidth + fSize + fConc + fAlpha + fDist",
            "linear: fLength ~ fWidth + fSize + fDist + klass",
        ],
        [
            "logit: klass ~ fAlpha + fLength",
            "linear: fSize ~ fConc + klass + fDist",
            "linear: fAlpha ~ klass + fSize + fDist + fM3Long",
        ],
    ),
}


def plain(name: str) -> str:
    """patsy needs identifiers."""
    return re.sub(r"\W", "_", name).replace("class", "klass")


def real_fit(real: pd.DataFrame, text: str) -> pd.DataFrame:
    """Each term's coefficient, and the width of its usual 95% interval."""
    family, _, formula = text.partition(": ")
    outcome, _, terms = formula.partition(" ~ ")
    used = real[[name for name in real if re.search(rf"\b{name}\b", formula)]]
    for name, cells in used.items():  # In the ACS, N stands among numbers for "does not apply".
        numbers = pd.to_numeric(cells, errors="coerce")
        if numbers.notna().any() and f"C({name})" not in formula:
            used = used.assign(**{name: numbers})
    used = used.dropna()
    if family == "cox":
        duration, event = re.findall(r"\w+", outcome)[1:]
        fit = smf.phreg(f"{duration} ~ {terms}", used, status=used[event], ties="efron").fit()
        names = fit.model.exog_names
    else:
        y = used[outcome] if outcome in used else used.eval(outcome[1:])
        y = y if pd.api.types.is_numeric_dtype(y) else y == y.max()
        model = {"linear": smf.ols, "logit": smf.logit, "poisson": smf.poisson}[family]
        fit = model(f"y_ ~ {terms}", used.assign(y_=y * 1.0)).fit(
            **({} if family == "linear" else {"disp": 0, "maxiter": 100})
        )
        names = fit.params.index
    found = pd.DataFrame({"real": np.asarray(fit.params), "width": 3.92 * np.asarray(fit.bse)})
    return found.set_axis([term_key(name) for name in names])


def term_key(name: str) -> str:
    return ":".join(sorted(name.replace("[T.True]", "").replace(".0]", "]").split(":")))


def pair_distance(real: pd.DataFrame, made: pd.DataFrame) -> float:
    """The mean total variation distance of pairs of columns, with numbers in up to 10 bins."""
    codes = {}
    for name in real.columns.drop("id", errors="ignore"):
        both = pd.concat([real[name], made[name]])
        if (numbers := pd.to_numeric(both, errors="coerce")).nunique() > 20:
            edges = np.unique(numbers[: len(real)].quantile(np.arange(1, 10) / 10))
            both = pd.Series(np.searchsorted(edges, numbers)).where(numbers.notna().to_numpy())
        elif numbers.notna().any():
            both = numbers
        codes[name] = pd.factorize(both, use_na_sentinel=False)[0]
    signs = np.repeat([1 / len(real), -1 / len(made)], [len(real), len(made)])
    pairs = itertools.combinations(codes.values(), 2)
    return float(
        np.mean([abs(np.bincount(a * (b.max() + 1) + b, signs)).sum() / 2 for a, b in pairs])
    )


def released(source: Path, out: Path, *flags: object) -> Path:
    if not (out / "public").exists():
        command("synthesize", source, "--per-row", "--epsilon", 1, "--out", out, *flags)
    return out / "public"


def intervals(name: str, data: Path, out: Path, runs: int, plain_runs: int) -> Iterator[dict]:
    path, declared, others = TABLES[name]
    source = out / f"{name}.csv"
    if not source.exists():
        cells = pd.read_csv(data / path, dtype=str, keep_default_na=False)
        cells.rename(columns=plain).to_csv(source, index=False)
    real = pd.read_csv(source)
    fits = {text: real_fit(real, text) for text in (*declared, *others)}
    for run in range(-plain_runs, runs):
        own = [declared[run % len(declared)]] * (run >= 0)
        public = released(source, out / f"{name}{run}", *(f"--analysis={each}" for each in own))
        made = pd.read_csv(public / "synthetic.csv")
        facts = {"table": name, "run": run, "pairs": pair_distance(real, made)}
        release = pearlkit.Synthesizer.load(public)
        for text in own or fits:
            start, found = time.time(), release.infer(text)
            terms = found.to_frame().rename(index=term_key).join(fits[text], how="inner")
            if own:
                terms["on_rows"] = real_fit(made, text).real
            more = {"formula": text, "declared": found.declared, "seconds": time.time() - start}
            yield from terms.reset_index(names="term").assign(**facts, **more).to_dict("records")


def figures(terms: pd.DataFrame) -> pd.Series:
    shown = terms[terms.supported]
    low, high = shown.low.astype(float), shown.high.astype(float)
    return pd.Series(
        {
            "releases": len(terms[["table", "run"]].drop_duplicates()),
            "intervals": len(shown),
            "supported": terms.supported.mean(),
            "hold the real": shown.real.between(low, high).mean(),
            "median width": ((high - low) / shown.width).median(),
            "wrong sign": ((low * shown.real < 0) & (high * shown.real < 0)).mean(),
            "rows' error, in SE": (3.92 * abs(terms.on_rows - terms.real) / terms.width).median(),
            "pairs": terms.groupby(["table", "run"]).pairs.first().mean(),
            "seconds": terms.seconds.median(),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES)[:4])
    parser.add_argument("--runs", type=int, default=12, help="with a declared analysis")
    parser.add_argument("--plain-runs", type=int, default=3, help="with none")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    counts = options.runs, options.plain_runs
    every = (intervals(name, options.data, options.out, *counts) for name in options.only)
    terms = pd.DataFrame(itertools.chain(*every))
    terms = terms if "on_rows" in terms else terms.assign(on_rows=np.nan)
    terms.to_csv(options.out / f"terms of {' '.join(options.only)}.csv", index=False)
    print(terms.groupby(["declared", "table"])[terms.columns].apply(figures).round(4).to_string())
    print(terms.groupby("declared")[terms.columns].apply(figures).round(4).to_string())
