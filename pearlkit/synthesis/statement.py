"""What a run may claim, written from the curator's own book."""

from collections.abc import Sequence

import pearl
from pearlkit.store.formats import Document
from pearlkit.synthesis.budget import Budget
from pearlkit.synthesis.domains import Domain, ImageDomain

_NEIGHBOURS = {
    "add-remove": "Data sets that differ by adding or removing one record.",
    "replace": "Data sets of one size that differ by replacing one record, as in the PEARL paper.",
}


def statement(
    budget: Budget, neighbours: str, domain: Domain, entries: Sequence[pearl.Entry]
) -> Document:
    total = pearl.compose(entry.mu for entry in entries)
    guarantee = (
        "(epsilon, delta)-differential privacy for each record. A person who has several records "
        "is protected less."
        if all(entry.private for entry in entries)
        else "None. The noise has the scale of this budget but came from a seed, so that the "
        "experiment repeats. Use this only on public data."
    )
    public = [
        "The schema, with all its values and bounds.",
        "The file's header and dialect, or the types of a DataFrame's or Parquet file's columns.",
    ]
    if isinstance(domain, ImageDomain):
        public = ["The images' height, width and channels.", "Whether the images have labels."]
        if domain.classes and not any(entry.kind == "keys" for entry in entries):
            public.append("The declared set of labels.")
    return {
        "epsilon": budget.epsilon,
        "delta": budget.delta,
        "guarantee": guarantee,
        "neighbours": _NEIGHBOURS[neighbours],
        "taken_as_public": [
            *public,
            "That the file is well formed: no broken quotes, NaN pixels or mixed scales.",
        ],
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
