"""An evaluation of linked tables, for the terminal and as one page."""

from pearlkit.evaluation.result import LinkedEvaluation
from pearlkit.reports.evaluation import (
    BASELINES,
    TITLE,
    exhibit_blocks,
    figure_rows,
    figure_text,
    finding_blocks,
    identifier_verdicts,
    main_verdicts,
)
from pearlkit.reports.findings import evidence_blocks, findings_text
from pearlkit.reports.histories import history_blocks, history_figures
from pearlkit.reports.judged import HEADER
from pearlkit.reports.pages import Block, Grid, Heading, Page, Picture, Pictures, Points, Verdict
from pearlkit.terminal import inert_line


def linked_summary(found: LinkedEvaluation) -> str:
    verdicts = "\n".join(f"{each.title} {each.text}" for each in _verdicts(found))
    tables = [figure_text(name, rows) for name, rows in _figures(found).items()]
    said = [f"{inert_line(name)}:\n{findings_text(own)}" for name, own in found.tables.items()]
    return "\n\n".join([verdicts, *said, *tables, *found.limits])


def linked_page(found: LinkedEvaluation) -> Page:
    blocks: list[Block] = [*_verdicts(found)]
    for part in (finding_blocks, evidence_blocks):
        blocks += _by_table(found, [(name, part(own)) for name, own in found.tables.items()])
    blocks += [Heading("The figures"), BASELINES]
    blocks += [Grid([name, *HEADER], rows) for name, rows in _figures(found).items()]
    blocks.append(Points(found.limits))
    # All histories come first, since they are what sets linked tables apart.
    parts = [(name, history_blocks(own)) for name, own in found.histories.items()]
    parts += [(name, exhibit_blocks(own)) for name, own in found.tables.items()]
    return Page(TITLE, blocks + _by_table(found, parts), publishable=False)


def _by_table(found: LinkedEvaluation, parts: list[tuple[str, list[Block]]]) -> list[Block]:
    return [_of_table(block, n, found.names.index(n) + 1) for n, own in parts for block in own]


def _verdicts(found: LinkedEvaluation) -> list[Verdict]:
    verdicts = main_verdicts(found.faults, found.copies_rows)
    for name, own in found.histories.items():
        if own.orphans:
            text = f"{own.orphans:,} synthetic rows of {name!r} have no row in the table above."
            verdicts.append(Verdict("It has orphans.", text, False))
    for name, table in found.tables.items():
        verdicts += [v._replace(text=f"{name}: {v.text}") for v in identifier_verdicts(table)]
    return verdicts


def _figures(found: LinkedEvaluation) -> dict[str, list[list[str]]]:
    rows = {name: history_figures(own) for name, own in found.histories.items()}
    rows |= {name: figure_rows(own) for name, own in found.tables.items()}
    return {name: rows[name] for name in found.names if name in rows}


def _of_table(block: Block, name: str, number: int) -> Block:
    """A picture's file gets the table's number, since a user's name may not suit a file."""

    def renamed(picture: Picture) -> Picture:
        return Picture(
            f"table-{number}-{picture.name}", f"{name}: {picture.description}", picture.png
        )

    match block:
        case Heading():
            return Heading(f"{name}: {block.text}")
        case Picture():
            return renamed(block)
        case Pictures():
            return Pictures(list(map(renamed, block.items)))
    return block
