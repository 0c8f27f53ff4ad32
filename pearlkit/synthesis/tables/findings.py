"""What a table's release says of its own columns and people. It follows from noised answers."""

from pearlkit.errors import listed
from pearlkit.reports.rules import rule_text
from pearlkit.store.formats import Document
from pearlkit.table import Identifier, Numeric, Schema, Text, Undeclared
from pearlkit.table.infer import Inferred
from pearlkit.terminal import note


def findings(declared: Schema, learned: Inferred) -> Document:
    columns = learned.schema.columns
    known = (c for c in declared.columns if not isinstance(c, Undeclared))
    found: Document = {
        "declared": {column.name: column.to_json() for column in known},
        "learned": {
            column.name: _kind(column)
            for column in columns
            if isinstance(declared[column.name], Undeclared)
        },
        "suppressed_share": learned.suppressed,
        "clipped_share": {
            name: {"about": share, "margin": margin}
            for name, (share, margin) in learned.clipped.items()
        },
        "mostly_noise": learned.noisy,
        "made_up": [column.name for column in columns if isinstance(column, Identifier)],
        "blanked": [column.name for column in columns if isinstance(column, Text)],
        "rules": [rule.to_json() for rule in declared.rules],
    }
    return found


def learned_rules(declared: Schema, learned: Schema) -> list[Document]:
    """The rules that the curator confirmed, of which the operator is told."""
    rules = [rule.to_json() for rule in learned.rules[len(declared.rules) :]]
    for rule in rules:
        note(f"Learned a rule: {rule_text(rule)}")
    return rules


def tell_operator(found: Document) -> None:
    for kind in ("numbers", "dates", "durations", "categories"):
        if names := [name for name, own in found["learned"].items() if own == kind]:
            note(f"Learned as {kind}: {listed(names, most=200)}.")
    if found["made_up"]:
        note(f"Identifiers, which are made up: {listed(found['made_up'], most=200)}.")
    if found["blanked"]:
        note(f"Left blank, as free text or too rare to name: {listed(found['blanked'], most=200)}.")
    for name, share in found["suppressed_share"].items():
        note(f"Column {name!r}: about {share:.1%} of people have a value too rare to be named.")
    if found["mostly_noise"]:
        note(f"Mostly noise, as too few people have a number: {listed(found['mostly_noise'])}.")


def _kind(column: object) -> str:
    if isinstance(column, Numeric):
        return "dates" if column.date else "durations" if column.duration else "numbers"
    return {Identifier: "identifiers", Text: "text"}.get(type(column), "categories")
