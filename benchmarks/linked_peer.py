"""MOSTLY AI's engine with its differential privacy, on the households and their members.

    python benchmarks/linked_peer.py FOLDER OUT [--minutes 5]

It needs an environment of its own, with `mostlyai-engine`. Score OUT as any release's public/.
Each of its two models gets half of ε and of δ.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

_KEY = "hhID"


def generated(
    table: pd.DataFrame, minutes: float, owners: pd.DataFrame | None, **links: Any
) -> Any:
    from mostlyai import engine
    from mostlyai.engine.domain import DifferentialPrivacyConfig

    privacy = DifferentialPrivacyConfig(
        max_epsilon=0.4, value_protection_epsilon=0.1, delta=5e-6, noise_multiplier=4
    )
    with tempfile.TemporaryDirectory() as work:
        engine.split(table, workspace_dir=work, model_type="TABULAR", **links)
        engine.analyze(differential_privacy=privacy, workspace_dir=work)
        engine.encode(workspace_dir=work)
        engine.train(max_training_time=minutes, differential_privacy=privacy, workspace_dir=work)
        size = len(table) if owners is None else None
        engine.generate(ctx_data=owners, sample_size=size, workspace_dir=work)
        return pd.read_parquet(Path(work, "SyntheticData"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--minutes", type=float, default=5, help="the most for each model")
    given = parser.parse_args()
    households, persons = (
        pd.read_csv(given.folder / f"{name}.csv.gz", dtype=str, keep_default_na=False)
        for name in ("households", "persons")
    )
    first = generated(households, given.minutes, None, tgt_primary_key=_KEY)
    links = {"ctx_data": households, "ctx_primary_key": _KEY, "tgt_context_key": _KEY}
    second = generated(persons, given.minutes, first, **links)
    given.out.mkdir()
    first.to_csv(given.out / "households.csv", index=False)
    second.to_csv(given.out / "persons.csv", index=False)
