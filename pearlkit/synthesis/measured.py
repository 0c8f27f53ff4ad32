"""All that crosses the wall, and its stored form. It is safe to publish."""

from typing import Any, NamedTuple

import jax
import numpy as np

import pearl
from pearl.images.survey import Survey
from pearl.tables.survey import TableSurvey
from pearlkit.store.formats import Document, flatten
from pearlkit.synthesis.domains import Domain


class Embedding(NamedTuple):
    """PEARL's one measurement, and the frequencies at which it was taken."""

    lengthscale: float
    frequencies: jax.Array
    embedding: pearl.Measurement

    @property
    def measurements(self) -> list[pearl.Measurement]:
        return [self.embedding]

    @property
    def frame(self) -> dict[str, Any]:
        return {"lengthscale": np.array(self.lengthscale), "frequencies": self.frequencies}


class Measured(NamedTuple):
    domain: Domain
    rows: float
    class_counts: np.ndarray
    answers: Embedding | Survey | TableSurvey
    key: jax.Array  # For the fit. It has no part in the noise.
    findings: Document | None = None  # Of a table, for its statement.


_METHODS = {Embedding: "pearl", Survey: "templates", TableSurvey: "mixture"}


def stored_form(measured: Measured) -> tuple[Document, dict[str, Any]]:
    """All that a fit needs, so that a better generator can be fitted at no further cost."""
    measurements = measured.answers.measurements
    document = {
        "method": _METHODS[type(measured.answers)],
        "domain": measured.domain.to_json(),
        "rows": measured.rows,
        "sigmas": {each.query.name: each.sigma for each in measurements},
    }
    arrays = {
        "class_counts": measured.class_counts,
        "frame": measured.answers.frame,
        "totals": {each.query.name: each.total for each in measurements},
    }
    return document, flatten(arrays)
