"""What a run may claim, written from the curator's own book."""

from collections.abc import Sequence

import pearl
from pearlkit.store.formats import Document
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.model import Measurements

_NEIGHBOURS = {
    "add-remove": "Data sets that differ by adding or removing one record.",
    "replace": "Data sets of one size that differ by replacing one record, as in the PEARL paper.",
}


def statement(budget: Budget, measured: Measurements, entries: Sequence[pearl.Entry]) -> Document:
    total, found = pearl.compose(entry.mu for entry in entries), measured.claims(entries)
    guarantee = (
        "(epsilon, delta)-differential privacy for each record. A person who has several records "
        "is protected less."
    )
    between = _NEIGHBOURS[measured.recipe.neighbours]
    if "unit" in found:
        guarantee = "(epsilon, delta)-differential privacy for each person, with all their rows."
        between = (
            f"Data sets that differ by all the rows with one value of {found['unit']['column']!r}"
            f"{', in every table' * ('tables' in found)}. "
            "Values that differ only in case, spacing or the spelling of a number count as one."
        )
        if found["unit"]["blank_is_person"]:
            between += " Or by one row in which that is blank."
    if not all(entry.private for entry in entries):
        guarantee = (
            "None. The noise has the scale of this budget but came from a seed, so that the "
            "experiment repeats. Use this only on public data."
        )
    faults = "broken quotes" if "declared" in found else "NaN values or mixed scales"
    return {
        "epsilon": budget.epsilon,
        "delta": budget.delta,
        "guarantee": guarantee,
        "neighbours": between,
        "taken_as_public": [
            *found.pop("taken_as_public"),
            f"That the data is well formed: within the size limits, with no {faults}, and with "
            "nothing that stopped the run before its first query.",
        ],
        **found,
        "mu": total,
        "queries": [
            {
                "name": entry.name,
                "kind": entry.kind,
                "sensitivity": entry.sensitivity,
                "mu": entry.mu,
                "threshold_delta": entry.delta,
                "share": round((entry.mu / total) ** 2, 6),
            }
            for entry in entries
        ],
    }
