"""An evaluation, for the terminal and as a page."""

from pathlib import Path

import numpy as np

from pearlkit.evaluation import images, relations, tables
from pearlkit.evaluation.judging import FRESH, JUDGED, SHUFFLED, SYNTHETIC, Evaluation
from pearlkit.reports.bars import draw_bars
from pearlkit.reports.comparison import where_blocks
from pearlkit.reports.figures import figure, shortened
from pearlkit.reports.images import draw_strips
from pearlkit.reports.pages import Block, Grid, Heading, Pictures, Points, Verdict, write_page
from pearlkit.reports.text import text_table
from pearlkit.store.formats import Document

_TITLES = {"real": "Real", SYNTHETIC: "Synthetic", FRESH: "Held-out real", SHUFFLED: "Shuffled"}
_HEADER = [_TITLES[name] for name in JUDGED]


def summary(findings: Document) -> str:
    rows = {name: dict(zip(_HEADER, own, strict=True)) for name, *own in _figures(findings)}
    verdicts = "\n".join(f"{each.title} {each.text}" for each in _verdicts(findings))
    return "\n\n".join([verdicts, text_table("", rows), *findings["limits"]])


def write_report(folder: Path, evaluation: Evaluation) -> None:
    findings, comparison, exhibits = evaluation
    (pictures := folder / "pictures").mkdir()
    blocks: list[Block] = [
        *_verdicts(findings),
        "Each figure stands beside two baselines. Held-out real records show the best that can be "
        "had. Real columns that were shuffled independently show what is worthless. A distance is "
        "the share of records that would have to move.",
        Grid(["", *_HEADER], _figures(findings)),
        Points(findings["limits"]),
    ]
    if isinstance(exhibits, images.Exhibits):
        blocks += _image_blocks(pictures, exhibits)
    blocks += [Heading("Where it differs from the real data")]
    blocks += where_blocks(pictures, comparison, ("the real data", "the synthetic data"))
    if isinstance(exhibits, tables.Exhibits):
        if len(exhibits.names) > 1:
            blocks += [*_subgroup_blocks(findings), *_pair_blocks(pictures, exhibits)]
        blocks += _column_blocks(pictures, exhibits, findings)
    write_page(folder / "report.html", "Is the synthetic data any good?", blocks, publishable=False)


def _verdicts(findings: Document) -> list[Verdict]:
    fine = "It keeps enough of what was checked below. Check what your own analysis needs."
    verdicts = [
        Verdict("Useful.", fine, True)
        if findings["useful"]
        else Verdict("Not useful.", " ".join(findings["faults"]), False),
        Verdict("It copies real records.", "Far more than chance would. Do not share it.", False)
        if findings["copies_rows"]
        else Verdict(
            "No copying shows.", "That is no proof of privacy: only a guarantee is.", True
        ),
    ]
    for name, count in findings.get("real_identifiers", {}).items():
        text = f"{count:,} synthetic cells of {name!r} also stand in the real table."
        verdicts += [Verdict("It repeats identifiers or text.", text, False)] * bool(count)
    return verdicts


def _figures(findings: Document) -> list[list[str]]:
    def row(title: str, own: Document, form: str) -> list[str]:
        return [title, *(format(own[name], form) for name in JUDGED)]

    rows = [
        row(f"Mean distance of a {name}", findings[f"{name}_distance"], ".3f")
        for name in ("column", "pair")
        if f"{name}_distance" in findings
    ]
    if (kept := findings["relations_kept"]) is not None:
        rows.append(row("Relations kept", {SYNTHETIC: kept, FRESH: 1, SHUFFLED: 0}, ".0%"))
    if auc := findings["auc"]:
        title = f"AUC on real records, for {auc['target']}"
        rows.append(row(title, auc | {FRESH: auc["real"]}, ".3f"))
    tests = findings["test"]
    rows.append(row("Two-sample test: p", {n: tests[n]["p_value"] for n in JUDGED}, ".3f"))
    if all(tests[name]["effect"] for name in JUDGED):
        rows.append(row("Its effect: MMD²", {n: tests[n]["effect"]["mmd2"] for n in JUDGED}, ".4f"))
    for kind, own in findings["copies"].items():
        rows.append(row(f"{kind.capitalize()} copies of one person's record", own, ".2%"))
    return rows


def _subgroup_blocks(findings: Document) -> list[Block]:
    rows = [
        [each["column"], each["value"], f"{each['share']:.1%}", *(f"{each[n]:.3f}" for n in JUDGED)]
        for each in findings["worst_subgroups"]
    ]
    return [
        Heading("The worst-served subgroups"),
        "Within each group, the mean distance of the other columns.",
        Grid(["Column", "Value", "Of real rows", *_HEADER], rows),
    ]


def _pair_blocks(folder: Path, exhibits: tables.Exhibits) -> list[Block]:
    names, _, shares = exhibits
    real, size = shares["real"], len(names)
    distances = {name: relations.distances(real, shares[name]) for name in JUDGED}
    top = max(0.02, *(np.quantile(own, 0.98) for own in distances.values()))
    ticks = np.arange(0, size, size // 25 + 1)
    with figure(folder / "pairs.png", 7.6, 3.5, "The distance of every pair") as canvas:
        panels = canvas.subplots(1, 3, sharey=True)
        for axes, (name, own) in zip(panels, distances.items(), strict=True):
            shown = axes.imshow(own, cmap="Oranges", vmin=0, vmax=top)
            labels = [shortened(names[j], 16) for j in ticks]
            axes.set_xticks(ticks, labels, rotation=90, fontsize=6)
            axes.set_yticks(ticks, labels, fontsize=6)
            axes.set_title(_TITLES[name])
        canvas.colorbar(shown, ax=panels, shrink=0.6)
    pairs, blocks = np.transpose(np.triu_indices(size, 1)), []
    strongest = np.argsort(-real.by_pair(abs(real.dependence))[*pairs.T])[:2]
    worst = np.argsort((distances[FRESH] - distances[SYNTHETIC])[*pairs.T])[:2]
    for i, j in pairs[list(dict.fromkeys([*strongest, *worst]))]:
        _draw_pair(path := folder / f"pair-{i + 1}-{j + 1}.png", exhibits, i, j)
        blocks.append(Pictures({path: f"{names[i]} and {names[j]} together"}))
    every = Pictures({folder / "pairs.png": "The distance of every pair"})
    return [Heading("Pairs of columns"), every, "The strongest pairs, then the worst:", *blocks]


def _draw_pair(path: Path, exhibits: tables.Exhibits, i: int, j: int) -> None:
    names, bins, shares = exhibits
    cells = np.ix_(shares["real"].owners == i, shares["real"].owners == j)
    top = shares["real"].joint[cells].max() ** 0.5
    with figure(
        path, 7.6, 2.9, f"{shortened(names[i], 30)} by {shortened(names[j], 30)}"
    ) as canvas:
        for axes, (name, own) in zip(
            canvas.subplots(1, 4, sharey=True), shares.items(), strict=True
        ):
            axes.imshow(own.joint[cells] ** 0.5, cmap="Blues", vmin=0, vmax=top, aspect="auto")
            down, across = ([shortened(label, 16) for label in bins[k]] for k in (i, j))
            axes.set_xticks(range(len(across)), across, rotation=90, fontsize=6)
            axes.set_yticks(range(len(down)), down, fontsize=6)
            axes.set_title(_TITLES[name])


def _column_blocks(folder: Path, exhibits: tables.Exhibits, findings: Document) -> list[Block]:
    names, bins, shares = exhibits
    distances, pictures = findings["columns"], {}
    for j in sorted(range(len(names)), key=lambda j: -distances[names[j]][SYNTHETIC]):
        shown = ("real", SYNTHETIC, FRESH)
        bars = {_TITLES[n].split()[0]: shares[n].single[shares[n].owners == j] for n in shown}
        draw_bars(path := folder / f"column-{j + 1}.png", names[j], bins[j], bars)
        pictures[path] = f"The shares of {names[j]}"
    text = "From the worst down. Shuffling leaves a column's shares as they are."
    return [Heading("Each column"), text, Pictures(pictures)]


def _image_blocks(folder: Path, exhibits: images.Exhibits) -> list[Block]:
    samples = {_TITLES[name]: own[:10] for name, own in exhibits.images.items()}
    closest = dict(zip(("Synthetic", "Real"), exhibits.closest, strict=True))
    blocks: list[Block] = [Heading("The images")]
    for name, title, strips in (
        ("samples", "At random", samples),
        ("closest", "The nearest to being copies", closest),
    ):
        draw_strips(folder / f"{name}.png", title, strips)
        blocks.append(Pictures({folder / f"{name}.png": title}))
    return blocks
