"""What a release of histories says of its people and tables. It follows from noised answers."""

from collections.abc import Sequence

from pearlkit.store.formats import Document
from pearlkit.synthesis.linked.history import Shape
from pearlkit.synthesis.linked.structure import Role
from pearlkit.synthesis.tables.domain import DECLARED

_WEIGHTED = (
    "People with many rows are weighted, so that no one counts for more than one person in any "
    "measurement. Each synthetic person has a made-up identifier and a history of their own."
)
_LINKED = (
    "A row of a later table was left out if its key was blank, or in no row of its parent table. "
    "Of rows that repeat a unit in the first table, only the first was used. A row that does not "
    "name its person is that of the one person who has its key."
)
_ORDERED = (
    "Rows that tie in the order kept that of their file. A row with a blank in an order of numbers "
    "or dates had no part in how rows follow each other."
)
_NAMES = "The names of the tables, and the columns that link them."


def linked_claims(
    tables: Sequence[tuple[Role, Document]], shapes: Sequence[Shape], blank_is_person: bool
) -> Document:
    """From each table's own claims. Among several, a column is named as table.column."""
    roles, unit = [role for role, _ in tables], tables[0][0].key
    by_role = {shape.role.name: shape for shape in shapes}
    found: Document = {}
    described = {}
    for i, (role, own) in enumerate(tables):
        added = {shape.counted for shape in shapes if shape.role.parent == i}
        keys = {role.key for role in roles}
        declared = {n: each for n, each in own["declared"].items() if n not in added | keys}
        own = own | {"declared": declared} | _of_history(by_role.get(role.name))
        links = role.to_json([role.name for role in roles])
        described[role.name] = links | {"columns": declared, "rules": own["rules"]}
        for key, value in (own if len(tables) == 1 else _qualified(role.name, own)).items():
            found[key] = (
                found.get(key, {}) | value
                if isinstance(value, dict)
                else [*found.get(key, []), *value]
            )
    headers = dict.fromkeys(own["taken_as_public"][0] for _, own in tables)
    public = [*headers, *[DECLARED] * bool(found["declared"] or found["rules"])]
    rules = [_WEIGHTED, *[_LINKED] * (len(tables) > 1), *[_ORDERED] * any(r.order for r in roles)]
    found["unit"] = {
        "column": unit,
        "blank_is_person": blank_is_person,
        "blank_rows": f"Each row whose {unit!r} is blank was declared to be another person."
        if blank_is_person
        else f"Rows whose {unit!r} is blank were left out, since they may be one person's.",
        "output": " ".join(rules),
    }
    if len(tables) == 1:
        return found | {"taken_as_public": public, "order": roles[0].order}
    return found | {"taken_as_public": [*public, _NAMES], "tables": described}


def _of_history(shape: Shape | None) -> Document:
    if shape is None:
        return {}
    names = list(shape.frame.columns)
    bounds = [
        {"column": column, "at_most" if sign > 0 else "at_least": by}
        for column, by, sign in shape.bounds
    ]
    return {"lasting": [names[j] for j in shape.frame.lasting], "owners_bounds": bounds}


def _qualified(table: str, claims: Document) -> Document:
    def renamed(value: Document | list) -> Document | list:
        if isinstance(value, dict):
            return {f"{table}.{name}": own for name, own in value.items()}
        return [
            {"table": table} | own if isinstance(own, dict) else f"{table}.{own}" for own in value
        ]

    return {key: renamed(value) for key, value in claims.items()}
