"""Real and synthetic columns, side by side."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pearlkit.reports.figures import BLUE, GREY, figure

_ACROSS = 4


def draw_marginals(
    path: Path, real: Mapping[str, np.ndarray], synthetic: Mapping[str, np.ndarray], title: str
) -> None:
    """A histogram of each column's codes."""
    down = math.ceil(len(real) / _ACROSS)
    with figure(path, 10, 0.9 + 1.6 * down, title) as canvas:
        for i, name in enumerate(real):
            axes = canvas.add_subplot(down, _ACROSS, i + 1, title=name, xticks=[])
            edges = np.arange(max(real[name].max(), synthetic[name].max()) + 2)
            p, q = (np.histogram(t[name], edges, density=True)[0] for t in (real, synthetic))
            marks = [
                axes.stairs(p, edges, fill=True, color=GREY, alpha=0.5),
                axes.stairs(q, edges, color=BLUE, linewidth=1.3),
            ]
        canvas.legend(marks, ["real", "synthetic"], loc="outside lower center", ncols=2)
