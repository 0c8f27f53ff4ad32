"""The guarantee on one page, in plain words. It is made from privacy.json alone."""

import math
import re
from collections import defaultdict

from pearlkit.errors import listed
from pearlkit.evaluation.odds import best_attack
from pearlkit.reports.pages import Block, Grid, Heading, Page, Points
from pearlkit.store.formats import Document

_PURPOSES = {  # The first pattern that fits a query's name counts.
    r"analysis \d+: .*": "Measuring the declared analyses",
    r"rows.*|class counts": "Counting people, rows and classes",
    r"(formula|part of a date|order|dependency) \d+, .*|date of .*|lookup of .*": (
        "Finding exact relations, such as sums and the parts of dates"
    ),
    r"column \d+, changes": "Finding what stays the same within a history",
    r"column .*\), (grid \d|point masses)|column .*\)": "Measuring each column",
    r"column .*|lists of keys|other keys": "Learning the columns' types and values",
    r"choice \d+": "Choosing which relations to measure",
    r"marginal .*": "Measuring relations between columns",
    r".*": "Measuring what the records look like",
}
_MERGED, _CLIPPED = "suppressed_share", "clipped_share"
_LOST = (
    "A value that too few people share cannot be shown. It is merged into (other), or into a "
    "common value. A number beyond the last that enough people reach is clipped to that bound. "
    "These shares of people come from noised counts, and each margin is for 95% confidence."
)
_HASHES = "Each has this SHA-256 hash. A file with another has been changed since."
_NOT_PROMISED = [
    "What is true of large groups is meant to show, and may be applied to anyone.",
    "Each further release about these people adds its own ε. A ledger keeps the total.",
    "A synthetic record may match a real one by chance. That does not show who took part.",
    "The data is approximate, and least accurate for small groups.",
    "Only this release's files are covered, and nothing else that was made from the real data.",
]


def statement_page(privacy: Document) -> Page:
    blocks: list[Block] = [Heading("What is released"), *_contents(privacy)]
    blocks += [Heading("Who is protected"), _who(privacy)]
    blocks += [Heading("How strongly"), *_odds(privacy)]
    blocks += [Heading("Where the budget went"), _spending(privacy["queries"])]
    blocks += _lost(privacy)
    blocks += [Heading("What was taken as public"), Points(_public(privacy))]
    blocks += [Heading("What is not promised"), Points(_NOT_PROMISED)]
    if files := privacy.get("files"):
        hashes = Points([f"{name}: {digest}" for name, digest in files.items()])
        blocks += [Heading("The files that this covers"), _HASHES, hashes]
    return Page("Privacy statement", blocks, publishable=True)


def _contents(privacy: Document) -> list[Block]:
    made = f"made by pearlkit {privacy.get('pearlkit', '')}".strip()
    if not (tables := privacy.get("contents")):
        return [
            f"Synthetic {_records(privacy)}, {made}, with their generator and its measurements."
        ]
    noun = "A synthetic table" if len(tables) == 1 else "Synthetic tables"
    points = [f"The table {name!r} has {listed(own, 200)}." for name, own in tables.items()]
    points += [f"The analysis {formula} was measured." for formula in privacy["analyses"]]
    if hidden := privacy.get("hidden"):
        points.append(f"The target was made to say little of {listed(hidden)}.")
    return [f"{noun}, {made}, with the generator and its noised measurements.", Points(points)]


def _records(privacy: Document) -> str:
    return privacy.get("records", "records")


def _who(privacy: Document) -> str:
    if unit := privacy.get("unit"):
        sentences = [
            f"Each person, named by the column {unit['column']!r}, with all their rows together.",
            privacy.get("tables") and f"That covers the tables {listed(privacy['tables'], 50)}.",
            unit.get("blank_rows"),
            unit.get("most_rows") and f"At most {unit['most_rows']} of a person's rows were used.",
            unit["output"],
        ]
        return " ".join(filter(None, sentences))
    if "declared" not in privacy:
        return f"Each of the {_records(privacy)}. A person who has several is protected less."
    return (
        "Each row. No column was named as identifying people, so a person who has several rows is "
        "protected less."
    )


def _odds(privacy: Document) -> list[Block]:
    epsilon, delta, mu = (privacy[name] for name in ("epsilon", "delta", "mu"))
    slack = sum(query["threshold_delta"] for query in privacy["queries"])
    beyond, right, found = best_attack(epsilon, mu, slack)
    odds = "At so large an ε, there is no useful bound on their odds."
    if epsilon < 20 and beyond < 0.1:
        odds = (
            f"Their odds can grow at most {math.ceil(10 * math.exp(epsilon)) / 10:,.1f} times, "
            f"but for a chance of under one in {10 ** min(int(-math.log10(beyond)), 12):,}."
        )

    def at_most(probability: float) -> str:
        return f"{math.ceil(1000 * probability) / 10:g}%"

    return [
        f"The release is differentially private, with ε = {epsilon:g} and δ = {delta:g}. Take an "
        "attacker who knows everyone else's data, and wants to learn whether yours was used.",
        Points(
            [
                odds,
                f"From even odds, they are right at most {at_most(right)} of the time.",
                "If they wrongly accuse 1% of those who were not in the data, they find at most "
                f"{at_most(found)} of those who were.",
            ]
        ),
    ]


def _spending(queries: list[Document]) -> Grid:
    shares = defaultdict(list)
    for query in queries:
        name = re.sub(r"^table \d+: (gaps, |spans, )?", "", query["name"])
        fits = (text for form, text in _PURPOSES.items() if re.fullmatch(form, name, re.S))
        shares[next(fits)].append(query["share"])
    rows = [[text, str(len(own)), f"{sum(own):.1%}"] for text, own in shares.items()]
    return Grid(["Purpose", "Noised queries", "Share"], rows)


def _lost(privacy: Document) -> list[Block]:
    """What learning the columns left out of them. A release that learned none has no such part."""
    merged, clipped = (privacy.get(key, {}) for key in (_MERGED, _CLIPPED))
    noisy, blanked = privacy.get("mostly_noise", []), privacy.get("blanked", [])

    def remark(name: str) -> str:
        if name in noisy or name in blanked:
            return "Mostly noise" if name in noisy else "Left blank"
        return "Mostly merged" if merged.get(name, 0) > 0.5 else ""

    rows = [
        [
            name,
            f"about {merged[name]:.1%}" if name in merged else "",
            "{about:.1%} ± {margin:.1%}".format(**clipped[name]) if name in clipped else "",
            remark(name),
        ]
        for name in privacy.get("learned", {})
        if name in merged or name in clipped or remark(name)
    ]
    table = Grid(["Column", "Merged", "Clipped", "Remark"], rows)
    return [Heading("What was merged or clipped"), _LOST, table] if rows else []


def _public(privacy: Document) -> list[str]:
    points = list(privacy["taken_as_public"])
    if declared := privacy.get("declared"):
        points.append(f"The schema declared {listed(declared, 15)}. privacy.json has the details.")
    return points
