"""The part of an evaluation that is about histories: lengths, transitions and a few whole ones."""

from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from pearlkit.evaluation.result import REAL, SYNTHETIC, Example, Histories, Succession
from pearlkit.reports.bars import draw_bars
from pearlkit.reports.figures import BLUE, GREEN, ORANGE, figure, shortened
from pearlkit.reports.heatmaps import draw_heatmaps
from pearlkit.reports.judged import HEADER, TITLES, as_bars, kept_row, row
from pearlkit.reports.pages import Block, Grid, Heading, Picture, Pictures

_COLOURS, _MARKERS = (BLUE, ORANGE, GREEN, "#cc79a7", "#3b3b3b"), "os^Dv"


def history_figures(found: Histories) -> list[list[str]]:
    rows = [row("Distance of the numbers of rows", found.lengths.distance)]
    if steps := found.succession:
        rows.append(row("Mean distance of a column's transitions", steps.distance))
        if steps.kept is not None:
            rows.append(kept_row("Transitions kept", steps.kept))
        if steps.gaps:
            rows.append(row("Distance of the gaps", steps.gaps.distance))
    return rows


def history_blocks(found: Histories) -> list[Block]:
    owner = "person" if found.parent is None else f"row of {found.parent}"
    steps, means = found.succession, found.mean_rows
    bars = [("lengths.png", f"Rows for each {owner}", found.lengths)]
    if steps and steps.gaps:
        title = "Days between rows" if steps.in_days else f"Gaps in {steps.order}"
        bars.append(("gaps.png", title, steps.gaps))
    pictures = [
        Picture.drawn(file, title, draw_bars, title, own.bins, as_bars(own.shares))
        for file, title, own in bars
    ]
    blocks: list[Block] = [
        Heading("Histories"),
        f"On average, a real {owner} has {means[REAL]:,.2f} rows, and a synthetic one "
        f"{means[SYNTHETIC]:,.2f}. The shuffled baseline here gives each as many real rows as "
        "before, but anyone's.",
        Pictures(pictures),
    ]
    return blocks + (_step_blocks(steps, owner) if steps else [])


def _step_blocks(steps: Succession, owner: str) -> list[Block]:
    blocks: list[Block] = [
        f"Transitions: a column's value in one row against that in the next, by {steps.order}."
        if steps.order
        else f"With no order, a transition is between two rows of one {owner}, taken at random.",
        Grid(
            ["Distance of the transitions", *HEADER],
            [row(name, own.distance) for name, own in steps.columns.items()],
        ),
        "The columns whose rows are most related, then the worst:",
    ]
    labels = ("This row", "The next row") if steps.order else ("One row", "Another")
    for name in steps.telling:
        bins, shares, _ = steps.columns[name]
        file = f"transitions-{list(steps.columns).index(name) + 1}.png"
        joints = {TITLES[each]: own for each, own in shares.items()}
        title = f"Transitions of {shortened(name, 40)}"
        blocks.append(
            Picture.drawn(file, title, draw_heatmaps, title, (bins, bins), joints, labels)
        )
    return [
        *blocks,
        "A few histories, from short to long. Each has a colour, and none on the left is related "
        "to one on the right.",
        Picture.drawn("histories.png", "A few whole histories", _draw_examples, steps),
    ]


def _draw_examples(file: BinaryIO, steps: Succession) -> None:
    levels, histories = steps.examples
    with figure(file, 7.6, 0.9 + 1.7 * len(levels), "A few whole histories") as canvas:
        panels = canvas.subplots(len(levels), 2, sharex=True, sharey="row", squeeze=False)
        for pair, (column, names) in zip(panels, levels.items(), strict=True):
            for axes, own in zip(pair, histories.values(), strict=True):
                for i, example in enumerate(own):
                    _draw_example(axes, example, i, column, bool(names), steps.order is not None)
            pair[0].set_ylabel(shortened(column, 24))
            if names:
                pair[0].set_yticks(range(len(names)), [shortened(n, 24) for n in names], fontsize=7)
        for top, bottom, name in zip(panels[0], panels[-1], histories, strict=True):
            top.set_title(TITLES[name])
            bottom.set_xlabel(_clock(steps))
            if not steps.order:
                bottom.set_xticks(range(1, len(_COLOURS) + 1))
            elif not steps.gaps:
                bottom.xaxis.set_major_locator(MaxNLocator(integer=True))


def _draw_example(
    axes: Axes, example: Example, i: int, column: str, is_binned: bool, is_ordered: bool
) -> None:
    # Nudged, or one history would hide another in the same bins.
    heights = example.heights[column] + (0.08 * (i - 2) if is_binned else 0)
    places = example.times if is_ordered else i + 1 + np.linspace(-0.3, 0.3, len(heights) + 2)[1:-1]
    width = 0.8 if is_ordered else 0
    axes.plot(
        places, heights, color=_COLOURS[i], marker=_MARKERS[i], ms=3.5, lw=width, zorder=9 - i
    )


def _clock(steps: Succession) -> str:
    if not steps.order:
        return "History"
    if not steps.gaps:
        return "Rows since the first"
    return f"{'Days' if steps.in_days else shortened(steps.order, 24)} since the first row"
