"""All that crosses the wall, and its stored form. It is safe to publish."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

import pearl
from pearl.images import frame
from pearl.images.survey import Survey
from pearl.tables.axes import Axis
from pearl.tables.histograms import Histograms
from pearl.tables.survey import TableSurvey
from pearlkit.errors import UserError
from pearlkit.store.formats import Document, flatten
from pearlkit.synthesis.domains import Domain, ImageDomain, domain_from_json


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
    document: Document = {
        "method": _METHODS[type(measured.answers)],
        "domain": measured.domain.to_json(),
        "rows": measured.rows,
        "sigmas": {each.query.name: each.sigma for each in measurements},
    }
    if isinstance(measured.answers, TableSurvey):
        document["histograms"] = [len(each.measurements) for each in measured.answers.columns]
    arrays = {
        "class_counts": measured.class_counts,
        "frame": measured.answers.frame,
        "totals": {each.query.name: each.total for each in measurements},
    }
    return document, flatten(arrays)


def restored(document: Document, arrays: dict[str, np.ndarray], key: jax.Array) -> Measured:
    """The inverse of `stored_form`, for what `synthesize` stores."""
    domain = domain_from_json(document["domain"])

    def measurement(query: Any) -> pearl.Measurement:
        total, sigma = arrays[f"totals/{query.name}"], document["sigmas"][query.name]
        return pearl.Measurement(query, total, sigma)

    answers: Survey | TableSurvey
    if document["method"] == "mixture":
        answers = _table_survey(document, arrays, measurement)
    elif document["method"] == "templates" and isinstance(domain, ImageDomain):
        answers = _image_survey(domain, arrays, measurement)
    else:
        raise UserError(
            "These measurements are of a kind that cannot be refitted. Upgrade pearlkit."
        )
    return Measured(domain, document["rows"], arrays["class_counts"], answers, key)


def _fields(kind: Any, arrays: dict[str, np.ndarray], place: str) -> Any:
    return kind(*(arrays[f"frame/{place}/{name}"] for name in kind._fields))


def _table_survey(
    document: Document, arrays: dict[str, np.ndarray], answer: Callable
) -> TableSurvey:
    def marginal(name: str) -> pearl.Marginal:
        columns = tuple(arrays[f"frame/marginals/{name}/columns"].tolist())
        groups = (arrays[f"frame/marginals/{name}/groups/{i}"] for i in range(len(columns)))
        return pearl.Marginal(name, columns, tuple(tuple(each.tolist()) for each in groups))

    rest = (answer(marginal(name)) for name in document["sigmas"])
    columns = [
        Histograms(_fields(Axis, arrays, f"axes/{j}"), list(itertools.islice(rest, count)))
        for j, count in enumerate(document["histograms"])
    ]
    return TableSurvey(columns, list(rest))


def _image_survey(domain: ImageDomain, arrays: dict[str, np.ndarray], answer: Callable) -> Survey:
    lens = frame.Lens(domain.shape, bool(arrays["frame/expose"]))
    parts = [arrays[f"frame/centre/means/{i}"] for i in range(2)]
    centre = frame.Centre(parts, arrays["frame/centre/radii"], arrays["frame/centre/shares"])
    axes, clusters = (
        _fields(frame.Axes, arrays, "axes"),
        _fields(frame.Clusters, arrays, "clusters"),
    )
    finish = _fields(frame.Finish, arrays, "finish")
    queries = (
        frame.means_query(lens, centre, len(axes.class_means)),
        frame.clusters_query("cluster embedding", lens, axes, clusters, len(axes.spreads), finish),
    )
    means, embedding = map(answer, queries)
    return Survey(centre, axes, clusters, finish, means, embedding, lens.expose)
