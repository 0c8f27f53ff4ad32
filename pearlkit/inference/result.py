"""What a release says of a regression."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np

_Z = 1.96


class Estimates(NamedTuple):
    """One entry for each term."""

    values: np.ndarray
    error: np.ndarray  # The variance about the real table's coefficient.
    sampling: np.ndarray  # The variance of that about the population's.
    supported: np.ndarray


class Term(NamedTuple):
    """One coefficient, with its 95% interval if the measurements support one.

    `widening` is that interval's width over the one that the real rows would have given.
    """

    name: str
    supported: bool
    estimate: float
    low: float | None
    high: float | None
    widening: float | None


def terms_of(names: list[str], found: Estimates) -> list[Term]:
    terms = []
    for name, value, error, sampling, supported in zip(names, *found, strict=True):
        margin, estimate = _Z * float(error + sampling) ** 0.5, float(value)
        widening = float(1 + error / sampling) ** 0.5 if sampling > 0 else None
        ends = (estimate - margin, estimate + margin, widening) if supported else (None,) * 3
        terms.append(Term(name, bool(supported), estimate, *ends))
    return terms


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Inference:
    formula: str
    family: str
    declared: bool
    terms: list[Term]
    remarks: list[str]  # What is needed to read the terms, such as each reference level.

    def __getitem__(self, name: str) -> Term:
        return {term.name: term for term in self.terms}[name]

    def to_json(self) -> dict[str, Any]:
        """What `pearlkit infer --json` prints."""
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(Inference)}
        return fields | {"terms": [term._asdict() for term in self.terms]}
