"""What was measured for an analysis that was declared. It is safe to publish."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from pearlkit.inference.design import Design
from pearlkit.inference.likelihood import Model, is_estimable, variances
from pearlkit.inference.result import Estimates, Inference, terms_of

_ARRAYS = ("coefficients", "error", "sampling", "information")


@dataclasses.dataclass(frozen=True)
class Declared:
    """All of it is for the design's scaled rows.

    Attributes:
        coefficients: The estimate of the real table's.
        error: Its covariance about those, from the noise, the clipping and the unfinished descent.
        sampling: The covariance of the real table's coefficients about the population's.
        information: The real table's.
        answers: The noised sums that gave all this, each with its query.
    """

    design: Design
    coefficients: np.ndarray
    error: np.ndarray
    sampling: np.ndarray
    information: np.ndarray
    answers: list[dict[str, Any]]

    @property
    def model(self) -> Model:
        return Model(self.design.family, self.coefficients)

    @property
    def score_error(self) -> np.ndarray:
        """The real people's scores at the estimate sum to 0, with this covariance."""
        return self.information @ self.error @ self.information

    @property
    def estimates(self) -> Estimates:
        unscaling = self.design.unscaling
        spreads = variances(unscaling, self.error), variances(unscaling, self.sampling)
        supported = is_estimable(unscaling, self.error + np.linalg.inv(self.information))
        return Estimates(self.design.unscaled(self.coefficients), *spreads, supported)

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in _ARRAYS}
        return {"design": self.design.to_json(), **arrays, "answers": self.answers}

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        arrays = (np.array(document[name], float) for name in _ARRAYS)
        return cls(Design.from_json(document["design"]), *arrays, document["answers"])  # type: ignore[arg-type,call-arg]


def inference_of(design: Design, found: Estimates, declared: bool) -> Inference:
    terms = terms_of(design.shown, found)
    return Inference(design.formula.text, design.family, declared, terms, design.remarks)


def conclusions(analyses: Sequence[Declared]) -> list[dict[str, Any]]:
    return [inference_of(each.design, each.estimates, True).to_json() for each in analyses]
