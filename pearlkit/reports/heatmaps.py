"""The shares of every two bins, side by side for a few data sets."""

from collections.abc import Mapping, Sequence
from typing import BinaryIO

import numpy as np

from pearlkit.reports.figures import figure, shortened


def draw_heatmaps(
    file: BinaryIO,
    title: str,
    bins: Sequence[Sequence[str]],
    joints: Mapping[str, np.ndarray],
    labels: Sequence[str] = ("", ""),
) -> None:
    """`bins` and `labels` are those down, then those across. The first data set sets the scale."""
    top = next(iter(joints.values())).max() ** 0.5
    down, across = ([shortened(name, 24 if any(labels) else 16) for name in own] for own in bins)
    with figure(file, 7.6, 3.1 if any(labels) else 2.9, title) as canvas:
        panels = canvas.subplots(1, len(joints), sharey=True)
        for axes, (name, own) in zip(panels, joints.items(), strict=True):
            axes.imshow(own**0.5, cmap="Blues", vmin=0, vmax=top, aspect="auto")
            axes.set_xticks(range(len(across)), across, rotation=90, fontsize=6)
            axes.set_yticks(range(len(down)), down, fontsize=6)
            axes.set(title=name, xlabel=labels[1])
        panels[0].set_ylabel(labels[0])
