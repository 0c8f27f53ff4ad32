"""Making a generator's rows agree with the analyses that were measured.

A few rows of each block give way to rows of a second block. Most stay, and so does their balance.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy

from pearlkit.inference import calibration
from pearlkit.inference.declared import Declared
from pearlkit.inference.design import Design
from pearlkit.inference.likelihood import Model
from pearlkit.table import Table
from pearlkit.table.table import joined


class Tilt(NamedTuple):
    fits: list[tuple[Design, Model]]
    slopes: np.ndarray

    @classmethod
    def of(cls, analyses: Sequence[Declared], sample: Table, people: float) -> Self:
        fits = [(each.design, each.model) for each in analyses]
        doubt = scipy.linalg.block_diag(*(each.score_error for each in analyses)) / people
        return cls(fits, calibration.slopes(row_scores(fits, sample), doubt))

    def applied(self, block: Table, spare: Table, rng: np.random.Generator) -> Table:
        """About as many rows as the block has, in no order."""
        both = joined([block, spare])
        chances = calibration.weights(row_scores(self.fits, both), self.slopes)
        chances[len(block) :] -= 1
        return both.take(rng.permutation(np.flatnonzero(rng.random(len(both)) < chances)))

    def to_json(self) -> dict[str, Any]:
        fits = [[design.to_json(), model.coefficients.tolist()] for design, model in self.fits]
        return {"fits": fits, "slopes": self.slopes.tolist()}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        fits = [
            (Design.from_json(design), Model(design["family"], np.array(coefficients, float)))
            for design, coefficients in document["fits"]
        ]
        return cls(fits, np.array(document["slopes"], float))


def row_scores(fits: Sequence[tuple[Design, Model]], table: Table) -> np.ndarray:
    """(n, all the fits' sizes), with zeros where a row lacks a value that a fit needs."""
    parts = [np.zeros((len(table), 0))]
    for design, model in fits:
        rows = design.rows(dataclasses.replace(table, person=None))
        parts.append(np.zeros((len(table), design.size)))
        parts[-1][np.unique(rows.person)] = model.scores(rows)
    return np.hstack(parts)
