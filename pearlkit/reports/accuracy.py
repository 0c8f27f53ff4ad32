"""A release's error bars as a page. It is made from accuracy.json alone."""

from collections import defaultdict
from collections.abc import Mapping
from typing import BinaryIO

from pearlkit.errors import listed
from pearlkit.reports.figures import figure, shortened
from pearlkit.reports.inference import inference_blocks
from pearlkit.reports.pages import Block, Grid, Heading, Page, Picture, Points, Verdict
from pearlkit.reports.rules import rule_text
from pearlkit.store.formats import Document

_NOISE = (
    "Too few rows hold each of these columns' values, apart from the commonest, to be told from "
    "the noise. Draw no conclusion from them."
)
_STANDARD_ERRORS = (
    "They take synthetic rows for real ones, so their intervals are too narrow and their p-values "
    "too small. Use `pearlkit infer` for a regression, and `pearlkit replicates` for any other "
    "statistic. Neither needs more than this folder."
)
_RANGES = (
    "Each range below holds the real table's figure with 95% confidence. It allows for the privacy "
    "noise, and not for the real table being a sample. It is about the rows that were used: with "
    "numbers clipped to their bounds and rare values merged."
)
_MEASURED, _MOST_DRAWN = "The pairs of columns that were measured together", 50
_ONE_ROW = (
    "The counts and means below are of one random row of each person who has any, in the real "
    "table and in the synthetic one. Figures over all rows lean towards people with many, and have "
    "no range."
)
_RULES = (
    "Each was declared, or was learned from noised counts. A few real rows in a hundred may break "
    "a learned rule. A computed column has no range below, and is as good as those it comes from."
)


def accuracy_page(bars: Document) -> Page:
    tables, analyses = bars.get("tables", {"": bars}), bars["analyses"]
    blocks: list[Block] = [
        Heading("What may be concluded"),
        Points(_conclusions(tables, len(analyses))),
        Verdict("Ordinary standard errors are wrong here.", _STANDARD_ERRORS, False),
    ]
    for name, own in tables.items():
        blocks.append(Picture.drawn("measured.png", _MEASURED, _draw_measured, name, own))
    for each in analyses:
        blocks += [Heading("A declared analysis"), *inference_blocks(each)]
    blocks += [Heading("The ranges of counts and means"), _RANGES]
    if bars["holdout"]:
        blocks.append(
            f"About {bars['holdout']:.0%} of the people were set aside, and are not counted."
        )
    if bars["blank_rows"]:
        blocks.append(bars["blank_rows"])
    for name, own in tables.items():
        blocks += [Heading(f"The table {name}")] * bool(name) + _table(own)
    return Page("How far the synthetic table can be trusted", blocks, publishable=True)


def _conclusions(tables: Mapping[str, Document], analyses: int) -> list[str]:
    measured, pairs = map(sum, zip(*map(_pairs, tables.values()), strict=True))
    noisy = [name for own in tables.values() for name in own["mostly_noise"]]
    points = ["A single column's counts and mean can be trusted, within the ranges on this page."]
    if analyses:
        points.append("So can each declared analysis, within the intervals below.")
    if pairs:
        points.append(
            f"Of {pairs:,} pairs of columns, {measured:,} were measured, which are dark in the "
            "chart. Their relations are about right, though often a little too weak."
        )
    if measured < pairs:
        points.append("Conclude nothing from any other relation, nor from its absence.")
    if any(own["rules"] for own in tables.values()):
        points.append("A column that follows from another by a rule has that other's relations.")
    if noisy:
        points.append(f"Conclude nothing from {listed(noisy)}, in which noise hides the values.")
    return points


def _partners(bars: Document) -> dict[str, set[str]]:
    partners: dict[str, set[str]] = defaultdict(set)
    for each in bars["measured"]:
        for name in each["columns"]:
            partners[name] |= set(each["columns"]) - {name}
    return partners


def _pairs(bars: Document) -> tuple[int, int]:
    """Those that were measured, and all."""
    partners, own = _partners(bars), bars["columns"].keys()
    measured = sum(len(partners[name] & own) for name in own) // 2
    return measured, measured + len(bars["unmeasured"])


def _draw_measured(file: BinaryIO, table: str, bars: Document) -> None:
    partners, unmeasured = _partners(bars), {name for pair in bars["unmeasured"] for name in pair}
    # A column that another determines is in no pair, and has that other's relations.
    names = [name for name in bars["columns"] if partners[name] or name in unmeasured]
    names = sorted(names, key=lambda name: -len(partners[name]))[:_MOST_DRAWN] or [""]
    marks = [[1 if b in partners[a] else 0.25 * (a == b) for b in names] for a in names]
    side, texts = min(2.6 + 0.16 * len(names), 8), [shortened(name, 24) for name in names]
    with figure(file, side + 1.2, side, f"{_MEASURED}{', in ' * bool(table)}{table}") as canvas:
        axes = canvas.subplots()
        axes.pcolormesh(marks, cmap="Blues", vmin=-0.05, vmax=1.2, edgecolors="white", lw=1)
        ticks = [place + 0.5 for place in range(len(names))]
        axes.set_xticks(ticks, texts, rotation=90, fontsize=7)
        axes.set_yticks(ticks, texts, fontsize=7)
        axes.set(aspect="equal", ylim=(len(names), 0), frame_on=False)


def _table(bars: Document) -> list[Block]:
    blocks: list[Block] = [f"Counts are out of about {bars['rows']:,} rows."]
    if bars.get("one_row_each"):
        blocks.append(_ONE_ROW)
    if bars["mostly_noise"]:
        blocks += [Heading("Columns that are mostly noise"), _NOISE, Points(bars["mostly_noise"])]
    if bars["rules"]:
        rules = Points(list(map(rule_text, bars["rules"])))
        blocks += [Heading("Rules that the rows keep"), _RULES, rules]
    blocks += _relations(bars)
    for name, column in bars["columns"].items():
        rows = [_row(_name(each), each) for each in column["counts"]]
        if column.get("mean"):
            rows.append(_row("The mean", column["mean"]))
        blocks += [Heading(name), Grid(["Value", "Synthetic", "The real one lies in"], rows)]
    return blocks


def _relations(bars: Document) -> list[Block]:
    partners, (measured, pairs) = _partners(bars), _pairs(bars)
    rows = [
        [name, listed(sorted(partners[name]), 12, str) or "nothing"] for name in bars["columns"]
    ]
    text = f"Of {pairs:,} pairs of columns, {measured:,} were measured"
    if bars["measured"]:
        margin = max(each["margin"] for each in bars["measured"])
        text += f", in tables whose counts are each good to ±{margin:,.0f}"
    return [
        Heading("Which relations were measured"),
        f"{text}. Any other relation follows from those, or was lost: draw no conclusion from it, "
        "nor from its absence. accuracy.json lists both kinds.",
        Grid(["Column", "Was measured together with"], rows),
    ]


def _name(count: Document) -> str:
    if "values" in count:
        return listed(count["values"], 3, lambda value: value or "(blank)")
    return " to ".join(dict.fromkeys(_figure(count[end]) for end in ("from", "to")))


def _row(name: str, figures: Document) -> list[str]:
    made, low, high = (_figure(figures[key]) for key in ("synthetic", "low", "high"))
    return [name, made, f"{low} to {high}"]


def _figure(value: float | str) -> str:
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 12):.4g}"
