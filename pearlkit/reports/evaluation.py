"""An evaluation, for the terminal and as a page."""

from typing import BinaryIO

import numpy as np

from pearlkit.evaluation import relations
from pearlkit.evaluation.result import (
    FRESH,
    JUDGED,
    REAL,
    SHUFFLED,
    SYNTHETIC,
    EmbeddingExhibits,
    Evaluation,
    Figures,
    ImageExhibits,
    Subgroup,
    TableExhibits,
)
from pearlkit.reports.bars import draw_bars
from pearlkit.reports.comparison import where_blocks
from pearlkit.reports.figures import figure, shortened
from pearlkit.reports.findings import evidence_blocks, findings, findings_text
from pearlkit.reports.heatmaps import draw_heatmaps
from pearlkit.reports.histories import history_blocks, history_figures
from pearlkit.reports.images import draw_strips
from pearlkit.reports.judged import HEADER, TITLES, as_bars, kept_row, row
from pearlkit.reports.pages import Block, Grid, Heading, Page, Picture, Pictures, Points, Verdict
from pearlkit.reports.text import text_table

TITLE = "Is the synthetic data any good?"
BASELINES = (
    "Each figure stands beside two baselines. Held-out real records show the best that can be "
    "had. Real columns that were shuffled independently show what is worthless. A distance is "
    "the share of records that would have to move."
)
_AXES = "On the real embeddings' first two principal axes"
_EVERY_PAIR = "The distance of every pair"


def summary(found: Evaluation) -> str:
    verdicts = "\n".join(f"{each.title} {each.text}" for each in _verdicts(found))
    parts = [verdicts, findings_text(found), figure_text("", figure_rows(found)), *found.limits]
    return "\n\n".join(filter(None, parts))


def figure_text(corner: str, rows: list[list[str]]) -> str:
    return text_table(corner, {name: dict(zip(HEADER, own, strict=True)) for name, *own in rows})


def evaluation_page(found: Evaluation) -> Page:
    blocks: list[Block] = [
        *_verdicts(found),
        *finding_blocks(found),
        *evidence_blocks(found),
        Heading("The figures"),
        BASELINES,
        Grid(["", *HEADER], figure_rows(found)),
        Points(found.limits),
        *(history_blocks(found.histories) if found.histories else []),
        *exhibit_blocks(found),
    ]
    return Page(TITLE, blocks, publishable=False)


def finding_blocks(found: Evaluation) -> list[Block]:
    return [Heading("What was found"), Points(lines)] if (lines := findings(found)) else []


def exhibit_blocks(found: Evaluation) -> list[Block]:
    exhibits = found.exhibits
    blocks = _image_blocks(exhibits) if isinstance(exhibits, ImageExhibits) else []
    if isinstance(exhibits, EmbeddingExhibits):
        blocks.append(Picture.drawn("axes.png", _AXES, _draw_points, exhibits.points))
    if found.table and isinstance(exhibits, TableExhibits):
        if len(exhibits.names) > 1:
            blocks += [*_subgroup_blocks(found.table.worst_subgroups), *_pair_blocks(exhibits)]
        blocks += _column_blocks(exhibits, found.table.columns)
    blocks.append(Heading("Where the two-sample test finds it different"))
    return blocks + where_blocks(found.tests[SYNTHETIC], ("the real data", "the synthetic data"))


def _verdicts(found: Evaluation) -> list[Verdict]:
    return main_verdicts(found.faults, found.copies_rows) + identifier_verdicts(found)


def main_verdicts(faults: list[str], copies_rows: bool) -> list[Verdict]:
    fine = "It keeps enough of what was checked below. Check what your own analysis needs."
    return [
        Verdict("Not useful.", " ".join(faults), False)
        if faults
        else Verdict("Useful.", fine, True),
        Verdict("It copies real records.", "Far more than chance would. Do not share it.", False)
        if copies_rows
        else Verdict(
            "No copying shows.", "That is no proof of privacy: only a guarantee is.", True
        ),
    ]


def identifier_verdicts(found: Evaluation) -> list[Verdict]:
    verdicts = []
    for name, count in found.table.real_identifiers.items() if found.table else ():
        if count:
            text = f"{count:,} synthetic cells of {name!r} also stand in the real table."
            verdicts.append(Verdict("It repeats identifiers or text.", text, False))
    return verdicts


def figure_rows(found: Evaluation) -> list[list[str]]:
    rows = []
    if found.facts:
        rows.append(row("Impossible rows", found.facts.impossible, ".1%"))
    if found.classifier:
        rows.append(row("AUC of telling it from real rows", found.classifier.auc))
    if found.table:
        rows.append(row("Mean distance of a column", found.table.column_distance))
        rows.append(row("Mean distance of a pair", found.table.pair_distance))
    if (kept := found.relations_kept) is not None:
        rows.append(kept_row("Relations kept", kept))
    if found.histories:
        rows += history_figures(found.histories)
    if auc := found.auc:
        aucs = {SYNTHETIC: auc.synthetic, FRESH: auc.real, SHUFFLED: auc.shuffled}
        rows.append(row(f"AUC on real records, for {auc.target}", aucs))
    rows.append(row("Two-sample test: p", {n: test.p_value for n, test in found.tests.items()}))
    effects = {name: test.effect.mmd2 for name, test in found.tests.items() if test.effect}
    if len(effects) == len(JUDGED):
        rows.append(row("Its effect: MMD²", effects, ".4f"))
    for kind, own in found.copies.items():
        rows.append(row(f"{kind.capitalize()} copies of one person's record", own, ".2%"))
    return rows


def _subgroup_blocks(subgroups: list[Subgroup]) -> list[Block]:
    rows = [
        [column, value, f"{share:.1%}", *(f"{each:.3f}" for each in distances)]
        for column, value, share, *distances in subgroups
    ]
    return [
        Heading("The worst-served subgroups"),
        "Within each group, the mean distance of the other columns.",
        Grid(["Column", "Value", "Of real rows", *HEADER], rows),
    ]


def _pair_blocks(exhibits: TableExhibits) -> list[Block]:
    names, _, shares = exhibits
    real, pairs = shares[REAL], np.transpose(np.triu_indices(len(names), 1))
    distances = {name: relations.distances(real, shares[name]) for name in JUDGED}
    blocks: list[Block] = [
        Heading("Pairs of columns"),
        Picture.drawn("pairs.png", _EVERY_PAIR, _draw_distances, names, distances),
        "The strongest pairs, then the worst:",
    ]
    strongest = np.argsort(-real.by_pair(abs(real.dependence))[*pairs.T])[:2]
    worst = np.argsort((distances[FRESH] - distances[SYNTHETIC])[*pairs.T])[:2]
    for i, j in pairs[list(dict.fromkeys([*strongest, *worst]))]:
        file, description = f"pair-{i + 1}-{j + 1}.png", f"{names[i]} and {names[j]} together"
        blocks.append(Picture.drawn(file, description, _draw_pair, exhibits, i, j))
    return blocks


def _draw_distances(file: BinaryIO, names: list[str], distances: dict[str, np.ndarray]) -> None:
    top = max(0.02, *(np.quantile(own, 0.98) for own in distances.values()))
    ticks = np.arange(0, len(names), len(names) // 25 + 1)
    texts = [shortened(names[j], 16) for j in ticks]
    with figure(file, 7.6, 3.5, _EVERY_PAIR) as canvas:
        panels = canvas.subplots(1, 3, sharey=True)
        for axes, (name, own) in zip(panels, distances.items(), strict=True):
            shown = axes.imshow(own, cmap="Oranges", vmin=0, vmax=top)
            axes.set_xticks(ticks, texts, rotation=90, fontsize=6)
            axes.set_yticks(ticks, texts, fontsize=6)
            axes.set_title(TITLES[name])
        canvas.colorbar(shown, ax=panels, shrink=0.6)


def _draw_pair(file: BinaryIO, exhibits: TableExhibits, i: int, j: int) -> None:
    names, bins, shares = exhibits
    pair = np.ix_(shares[REAL].owners == i, shares[REAL].owners == j)
    joints = {TITLES[name]: own.joint[pair] for name, own in shares.items()}
    title = f"{shortened(names[i], 30)} by {shortened(names[j], 30)}"
    draw_heatmaps(file, title, (bins[i], bins[j]), joints)


def _column_blocks(exhibits: TableExhibits, distances: dict[str, Figures]) -> list[Block]:
    names, bins, shares = exhibits
    pictures = []
    for j in sorted(range(len(names)), key=lambda j: -distances[names[j]][SYNTHETIC]):
        bars = as_bars({name: own.single[own.owners == j] for name, own in shares.items()})
        file, description = f"column-{j + 1}.png", f"The shares of {names[j]}"
        pictures.append(Picture.drawn(file, description, draw_bars, names[j], bins[j], bars))
    text = "From the worst down. Shuffling leaves a column's shares as they are."
    return [Heading("Each column"), text, Pictures(pictures)]


def _draw_points(file: BinaryIO, points: dict[str, np.ndarray]) -> None:
    with figure(file, 7.6, 2.4, _AXES) as canvas:
        panels = canvas.subplots(1, len(points), sharex=True, sharey=True)
        for axes, (name, own) in zip(panels, points.items(), strict=True):
            axes.scatter(own[:, 0], own[:, -1], s=2, alpha=0.4, linewidths=0)
            axes.set(title=TITLES[name], xticks=[], yticks=[])


def _image_blocks(exhibits: ImageExhibits) -> list[Block]:
    samples = {TITLES[name]: own[:10] for name, own in exhibits.images.items()}
    closest = dict(zip(("Synthetic", "Real"), exhibits.closest, strict=True))
    blocks: list[Block] = [Heading("The images")]
    for file, title, strips in (
        ("samples.png", "At random", samples),
        ("closest.png", "The nearest to being copies", closest),
    ):
        blocks.append(Picture.drawn(file, title, draw_strips, title, strips))
    return blocks
