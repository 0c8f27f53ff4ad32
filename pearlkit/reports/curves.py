"""Training curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pearlkit.reports.figures import BLUE, GREY, ORANGE, figure
from pearlkit.reports.images import show_rows

Log = Sequence[Mapping[str, float]]


def draw_power(
    path: Path, log: Log, names: Mapping[str, str], groups: Mapping[str, np.ndarray], title: str
) -> None:
    """The deep-kernel paper's Figure 1: images of each group, and the power during training.

    `names` says what to call the "target" and the "sensitive" attribute. Without `groups` of
    images, only the power is drawn.
    """
    steps = [row["step"] for row in log]
    with figure(path, 9.6 if groups else 6.4, 3.5, title) as canvas:
        if groups:
            left, right = canvas.subplots(1, 2)
            show_rows(left, groups, columns=6)
        else:
            right = canvas.subplots()
        for role, colour in (("target", BLUE), ("sensitive", ORANGE)):
            for kind, style in (("empirical", "-"), ("estimated", ":")):
                values = [row[f"validation_{role}_{kind}"] for row in log]
                right.plot(steps, values, style, color=colour, label=f"{names[role]}, {kind}")
        right.axhline(0.05, color=GREY, linewidth=0.8, label="a blind test, α = 0.05", zorder=0)
        ylabel = f"Test power on validation {'images' if groups else 'rows'}"
        right.set(xlabel="Step", ylabel=ylabel, ylim=(-0.02, 1.03))
        right.legend(loc="center right")


def draw_losses(path: Path, log: Log, title: str) -> None:
    """PEARL's loss, with the critic's weights and without."""
    steps = [row["step"] for row in log]
    with figure(path, 5.6, 3.5, title) as canvas:
        axes = canvas.subplots()
        axes.plot(steps, [row["loss"] for row in log], color=ORANGE, label="as minimised")
        axes.plot(steps, [row["distance"] for row in log], color=BLUE, label="with equal weights")
        axes.set(xlabel="Step", ylabel="Squared distance to the noised embedding", yscale="log")
        axes.legend()
