"""A release's error bars as a page. It is made from accuracy.json alone."""

from collections import defaultdict

from pearlkit.errors import listed
from pearlkit.reports.pages import Block, Grid, Heading, Page, Points
from pearlkit.reports.rules import rule_text
from pearlkit.store.formats import Document

_NOISE = (
    "Too few rows hold each of these columns' values, apart from the commonest, to be told from "
    "the noise. Draw no conclusion from them."
)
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
    blocks: list[Block] = [
        "Each range holds the real table's figure with 95% confidence. It allows for the privacy "
        "noise, and not for the real table being a sample. It is about the rows that were used: "
        "with numbers clipped to their bounds and rare values "
        "merged.",
    ]
    if bars["holdout"]:
        blocks.append(
            f"About {bars['holdout']:.0%} of the people were set aside, and are not counted."
        )
    if bars["blank_rows"]:
        blocks.append(bars["blank_rows"])
    for name, own in bars.get("tables", {"": bars}).items():
        blocks += [Heading(f"The table {name}")] * bool(name) + _table(own)
    return Page("How far the synthetic table can be trusted", blocks, publishable=True)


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
    partners: dict[str, set[str]] = defaultdict(set)
    for each in bars["measured"]:
        for name in each["columns"]:
            partners[name] |= set(each["columns"]) - {name}
    rows = [
        [name, listed(sorted(partners[name]), 12, str) or "nothing"] for name in bars["columns"]
    ]
    own = bars["columns"].keys()
    pairs = len(bars["unmeasured"]) + sum(len(partners[name] & own) for name in own) // 2
    text = f"Of {pairs:,} pairs of columns, {pairs - len(bars['unmeasured']):,} were measured"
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
