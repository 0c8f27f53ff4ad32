"""What a table's release says of its own columns and people. It follows from noised answers."""

from pearlkit.errors import listed
from pearlkit.schema import Identifier, Numeric, Schema, Text, Undeclared
from pearlkit.store.formats import Document
from pearlkit.synthesis.discovery.learning import Learned
from pearlkit.terminal import note


def findings(
    declared: Schema, learned: Learned, unit: str | None, cap: int, kept: float
) -> Document:
    columns = learned.schema.columns
    known = (c for c in declared.columns if not isinstance(c, Undeclared) and c.name != unit)
    found: Document = {
        "declared": {column.name: column.to_json() for column in known},
        "learned": {
            column.name: _kind(column)
            for column in columns
            if isinstance(declared[column.name], Undeclared)
        },
        "suppressed_share": learned.suppressed,
        "made_up": [column.name for column in columns if isinstance(column, Identifier)],
        "blanked": [column.name for column in columns if isinstance(column, Text)],
        "rules": [rule.to_json() for rule in declared.rules],
    }
    if unit is not None:
        found["unit"] = {
            "column": unit,
            "most_rows": cap,
            "share_of_rows_kept": round(kept, 2),
            "output": "Each synthetic row has a made-up identifier of its own. A person's history "
            "is not kept.",
        }
    return found


def tell_operator(found: Document) -> None:
    for kind in ("numbers", "dates", "categories"):
        if names := [name for name, own in found["learned"].items() if own == kind]:
            note(f"Learned as {kind}: {listed(names, most=200)}.")
    if found["made_up"]:
        note(f"Identifiers, which are made up: {listed(found['made_up'], most=200)}.")
    if found["blanked"]:
        note(f"Left blank, as free text or too rare to name: {listed(found['blanked'], most=200)}.")
    for name, share in found["suppressed_share"].items():
        note(f"Column {name!r}: about {share:.1%} of people have a value too rare to be named.")
    if unit := found.get("unit"):
        note(
            f"Each person counts with at most {unit['most_rows']} of their rows, chosen at "
            f"random, which keeps about {unit['share_of_rows_kept']:.0%} of all rows. People with "
            "more rows weigh less than in the real table, so what is typical of them comes out "
            f"too rare. {unit['output']}"
        )


def _kind(column: object) -> str:
    if isinstance(column, Numeric):
        return "dates" if column.date else "numbers"
    return {Identifier: "identifiers", Text: "text"}.get(type(column), "categories")
