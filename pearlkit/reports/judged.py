"""What the pages of an evaluation call the data sets, and how they set figures side by side."""

from collections.abc import Mapping

import numpy as np

from pearlkit.evaluation.result import FRESH, JUDGED, REAL, SHUFFLED, SYNTHETIC, Figures

TITLES = {REAL: "Real", SYNTHETIC: "Synthetic", FRESH: "Held-out real", SHUFFLED: "Shuffled"}
HEADER = [TITLES[name] for name in JUDGED]


def row(title: str, figures: Figures, form: str = ".3f") -> list[str]:
    return [title, *(format(figures[name], form) for name in JUDGED)]


def kept_row(title: str, kept: float) -> list[str]:
    return row(title, {SYNTHETIC: kept, FRESH: 1, SHUFFLED: 0}, ".0%")


def as_bars(shares: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {TITLES[name].split()[0]: shares[name] for name in (REAL, SYNTHETIC, FRESH)}
