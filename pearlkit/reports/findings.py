"""What an evaluation found, in plain words: the part that comes before any figure is explained."""

from pearlkit.errors import listed
from pearlkit.evaluation.result import (
    FRESH,
    REAL,
    SHUFFLED,
    SYNTHETIC,
    BrokenFact,
    Classifier,
    Compared,
    Evaluation,
    Facts,
    Figures,
    ImageExhibits,
    TableExhibits,
)
from pearlkit.reports.figures import shortened
from pearlkit.reports.pages import Block, Grid, Heading, Verdict
from pearlkit.table.bins import BLANK
from pearlkit.terminal import inert_line

_PLAIN_DISTANCE = 0.02  # Of a column, beyond that of held-out rows.
_CELL, _PRINTED = 40, 3  # Characters, and facts.
_EASE = ((0.9, "easily"), (0.7, "often"), (0.6, "sometimes"), (0.0, "only barely"))


def findings(found: Evaluation) -> list[str]:
    lines = [_impossible(found.facts)] if found.facts else []
    lines += map(_agreement, found.analyses)
    if found.classifier:
        lines.append(_told_apart(found.classifier))
    if found.table and isinstance(found.exhibits, TableExhibits):
        lines += _worst_column(found.exhibits, found.table.columns)
    if (kept := found.relations_kept) is not None:
        between = "pixels" if isinstance(found.exhibits, ImageExhibits) else "columns"
        lines.append(f"It keeps {min(max(kept, 0), 1):.0%} of the relations between {between}.")
    if auc := found.auc:
        lines.append(
            f"A model that learns {auc.target!r} from it has an AUC of {auc.synthetic:.2f} on real "
            f"records. One that learns from real records has {auc.real:.2f}."
        )
    return lines


def findings_text(found: Evaluation) -> str:
    """For the terminal, with the worst facts and one example of each."""
    lines = [f"- {line}" for line in findings(found)]
    broken = found.facts.broken[:_PRINTED] if found.facts else []
    facts = [f"    {line}" for fact in broken for line in _lines(fact)]
    return "\n".join([*lines[:1], *facts, *lines[1:]])


def evidence_blocks(found: Evaluation) -> list[Block]:
    """What stands behind the findings."""
    blocks: list[Block] = []
    if found.facts and found.facts.broken:
        blocks.append(Heading("Facts that the synthetic rows break"))
        blocks.append(
            "Each was found in one half of the real records and confirmed in the other. Some may "
            "be habits of this data and not laws, which only you can tell."
        )
        for fact in found.facts.broken:
            blocks += [Verdict(f"{_rates(fact)}:", fact.text, None), _examples(fact)]
        if more := found.facts.unlisted:
            blocks.append(f"{_others(more)} broken less often, and not listed.")
    for each in found.analyses:
        blocks += [Heading("A regression, real beside synthetic"), each.formula, _terms(each)]
    if found.classifier and found.classifier.clues:
        rows = [[clue.column, f"{clue.auc_drop:.3f}"] for clue in found.classifier.clues]
        blocks += [
            Heading("What gives the synthetic rows away"),
            "The classifier was scored on people whom it had not seen. These are the columns that "
            "it can least do without. A column may be right by itself, and wrong beside another.",
            Grid(["Column", "AUC lost if it is shuffled"], rows),
        ]
    return blocks


def percent(share: float) -> str:
    """
    >>> [percent(share) for share in (0.625, 0.0456, 0.0002, 1e-5, 0.9996, 1)]
    ['62%', '4.6%', '0.02%', 'under 0.01%', 'over 99%', '100%']
    """
    if 0 < share < 1e-4:
        return "under 0.01%"
    if 0.99 < share < 1:
        return "over 99%"
    return format(share, ".0%" if share >= 0.1 or not share else ".1%" if share >= 0.01 else ".2%")


def _impossible(facts: Facts) -> str:
    if not facts.broken:
        return "No impossible rows show: it keeps the facts that were found in the real rows."
    count = len(facts.broken) + facts.unlisted
    return (
        f"Impossible rows: {percent(facts.impossible[SYNTHETIC])} of the synthetic rows break "
        f"{'a fact that holds' if count == 1 else 'facts that hold'} in nearly all real rows."
    )


def _agreement(compared: Compared) -> str:
    terms = compared.terms
    held = sum(own.synthetic[1] <= own.real[0] <= own.synthetic[2] for own in terms)
    text = (
        f"In {inert_line(compared.formula)}, ordinary intervals from the synthetic rows hold "
        f"{held} of the {len(terms)} real coefficients."
    )
    given = [own.inferred[0] <= own.real[0] <= own.inferred[1] for own in terms if own.inferred]
    return f"{text} Those of `infer` hold {sum(given)} of {len(given)}." if given else text


def _terms(compared: Compared) -> Grid:
    def shown(figures: list[float]) -> str:
        return "{:.3g} ({:.3g} to {:.3g})".format(*figures)

    rows = [
        [name, shown(real), shown(made), "{:.3g} to {:.3g}".format(*given) if given else ""]
        for name, real, made, given in compared.terms
    ]
    width = 3 + any(row[-1] for row in rows)
    header = ["Term", "Real", "Synthetic", "The interval of infer"]
    return Grid(header[:width], [row[:width] for row in rows])


def _told_apart(classifier: Classifier) -> str:
    auc = classifier.auc
    scores = (
        f"Its AUC is {auc[SYNTHETIC]:.2f}, where 0.5 is guessing and 1 is certainty. Held-out real "
        f"rows give {auc[FRESH]:.2f}, and shuffled ones {auc[SHUFFLED]:.2f}."
    )
    if not classifier.tells_apart:
        return f"A classifier cannot tell synthetic rows from real ones. {scores}"
    ease = next(word for least, word in _EASE if auc[SYNTHETIC] >= least)
    names = [clue.column for clue in classifier.clues[:3]]
    by = f", mostly by {listed(names)}" if names else ""
    return f"A classifier can {ease} tell synthetic rows from real ones{by}. {scores}"


def _worst_column(exhibits: TableExhibits, distances: dict[str, Figures]) -> list[str]:
    excess = {name: own[SYNTHETIC] - own[FRESH] for name, own in distances.items()}
    name = max(excess, key=excess.__getitem__)
    if excess[name] < _PLAIN_DISTANCE:
        return []
    j, shares = exhibits.names.index(name), exhibits.shares
    real, made = (shares[n].single[shares[n].owners == j] for n in (REAL, SYNTHETIC))
    i = abs(real - made).argmax()
    return [
        f"Column {name!r} is furthest from the real one: {shortened(exhibits.bins[j][i], _CELL)!r} "
        f"is {percent(real[i])} of the real rows and {percent(made[i])} of the synthetic ones."
    ]


def _rates(fact: BrokenFact) -> str:
    real = f"{percent(fact.real)} of real ones" if fact.real else "no real one"
    return f"Broken by {percent(fact.synthetic)} of synthetic rows, and by {real}"


def _others(count: int) -> str:
    return "One more fact is" if count == 1 else f"{count:,} more facts are"


def _lines(fact: BrokenFact) -> list[str]:
    row, cells, expected = fact.examples[0]
    shown = inert_line(", ".join(f"{name} = {_cell(cell)}" for name, cell in cells.items()))
    instead = f" The fact would give {expected}." if expected else ""
    return [fact.text, f"  {_rates(fact)}.", f"  Row {row} has {shown}.{instead}"]


def _examples(fact: BrokenFact) -> Grid:
    """Each example runs downwards, since many long names would not fit side by side."""
    rows = [[name, *(_cell(each.cells[name]) for each in fact.examples)] for name in fact.columns]
    if any(each.expected for each in fact.examples):
        rows.append(["The fact would give", *(each.expected or "" for each in fact.examples)])
    return Grid(["For example, synthetic", *(f"row {each.row}" for each in fact.examples)], rows)


def _cell(text: str) -> str:
    return shortened(text, _CELL) or BLANK
