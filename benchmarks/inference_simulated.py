"""How often `infer` holds the true coefficients of a known model.

    python benchmarks/inference_simulated.py [--runs 12] [--people 20000]

Each run releases new people, with no schema and one declared analysis of each family.
"""

import argparse

import numpy as np
import pandas as pd

import pearlkit

TERMS = "age + male + dose + ward"
SLOPES = {"age": 0.02, "male": 0.4, "dose": -0.1, "ward[T.b]": 0.3, "ward[T.c]": -0.5}
OUTCOMES = ("linear: score", "logit: ill", "poisson: visits", "cox: Surv(days, died)")


def people(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """The predictors are related, the dose is skewed, and the hazard rises with time."""
    age, male = rng.integers(20, 80, n), rng.integers(0, 2, n)
    dose = rng.gamma(2, 0.5 + age / 60 + male / 3).round(1)
    ward = np.array(list("abc"))[np.digitize(rng.random(n) + age / 500, [0.7, 1.0])]
    x = np.column_stack([age, male, dose, ward == "b", ward == "c"])
    risk = x @ np.array(list(SLOPES.values())) - 1
    death, leaving = 2000 * rng.weibull(1.3, n) * np.exp(-risk / 1.3), rng.uniform(0, 2000, n)
    outcomes = {
        "score": (risk + rng.standard_t(5, n)).round(2),
        "ill": 1 * (rng.logistic(size=n) < risk),
        "visits": rng.poisson(np.exp(risk)),
        "days": np.ceil(np.minimum(death, leaving)),
        "died": 1 * (death < leaving),
    }
    return pd.DataFrame({"age": age, "male": male, "dose": dose, "ward": ward} | outcomes)


def run(epsilon: float, seed: int, n: int) -> pd.DataFrame:
    formulas = [f"{outcome} ~ {TERMS}" for outcome in OUTCOMES]
    release = pearlkit.Synthesizer(epsilon, per_row=True, analyses=formulas)
    release.fit(people(np.random.default_rng([seed, int(10 * epsilon)]), n))
    found = map(release.infer, formulas)
    terms = pd.concat(each.to_frame().assign(family=each.family) for each in found)
    terms = terms.join(pd.Series(SLOPES, name="true"), how="inner")
    return terms.assign(epsilon=epsilon)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument("--people", type=int, default=20_000)
    options = parser.parse_args()
    for epsilon in (0.3, 1, 10):
        terms = pd.concat(run(epsilon, seed, options.people) for seed in range(options.runs))
        shown = terms[terms.supported]
        held = shown.true.between(shown.low, shown.high)
        print(
            f"ε = {epsilon}: {len(shown)} of {len(terms)} terms have an interval, "
            f"{held.mean():.3f} of which hold the truth, at {shown.widening.median():.2f} times "
            f"the real width. By family: {held.groupby(shown.family).mean().round(2).to_dict()}",
            flush=True,
        )
