"""Measuring a declared regression: a few steps of Newton's method on noised, clipped scores.

It starts from the fit to synthetic rows. Those also shape the clipping, say what it may cost, and
give the curvature, which one further measurement corrects. A Kalman filter pools the steps.

For privacy: every query is a sum of one vector for each person, which the curator clips. That
vector is a function of the person's own rows and of values that follow from earlier answers.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

import pearl
from pearl.queries import Outer
from pearlkit.inference import clipping, likelihood
from pearlkit.inference.declared import Declared
from pearlkit.inference.design import Design, Rows
from pearlkit.inference.likelihood import PRIOR, Model, at_least, by_person, inverse_root, times
from pearlkit.table import Table

Document = dict[str, Any]
# From a query's name, a topic and a way to make settings, to those that a resumed run made before.
Remember = Callable[[str, str, Callable[[], Document]], Document]

_STEPS = (0.07, 0.13, 0.25, 0.42)  # Shares of the analysis's budget.
_CURVATURE, _SPREAD = 0.09, 0.04
# Shares of people whose score is twice a synthetic one's, and whose outcome no one expected.
_DOUBLED, _SURPRISES = 0.03, 0.01
_CURVATURE_BOUNDS, _CURVATURE_NOISE = (2, 10), 0.12  # In mean norms, and of the information.
_MOST_LEVERAGE = 0.02
_OUTERMOST = 30  # People.
_CURVATURE_DOUBT, _UNSEEN = 0.15, 0.4


class Reference(NamedTuple):
    """Synthetic rows with the formula's columns, and how many real people one of theirs is."""

    table: Table
    weight: float


def measure_analysis(
    curator: pearl.Curator, design: Design, reference: Reference, remember: Remember
) -> Declared:
    """Spend all of a curator's budget. Each batch is a list of tables with whole people."""
    design = Design.from_json(remember("scores 1", "design", design.to_json))
    rows, size = _trimmed(design.rows(reference.table), reference.weight), design.size
    asking = _Asking(curator, design, remember, [])
    view = _View.of(design, likelihood.fit(design.family, rows), rows, reference.weight)
    error, curvature = PRIOR**2 * np.eye(size), _Curvature(np.eye(size), np.eye(size), 0.0)
    for i, share in enumerate(_STEPS):
        if i == 1:
            curvature = _curvature(asking, view)
        view, matrix, total, sigma = _scores(
            asking, f"scores {i + 1}", view, curvature.ratio, share
        )
        information, unmap = view.corrected(curvature.ratio), np.linalg.inv(matrix)
        gain = np.linalg.solve(
            information @ error @ information + sigma**2 * unmap.T @ unmap, information @ error
        ).T
        step = gain @ (total @ unmap)
        moved = view.moved(step)
        error = at_least(error - gain @ information @ error, 0)
        error += _step_error(view, moved, information, curvature.noise)
        view = moved
    information = view.corrected(curvature.ratio)
    inverse = np.linalg.inv(information)
    sampling = inverse @ _spread(asking, view, matrix) @ inverse
    # The estimate errs more than the filter thinks if the real curvature is flatter.
    stretch = np.linalg.solve(view.corrected(curvature.least), information)
    error = stretch @ error @ stretch.T + _clipping_error(view, matrix, inverse)
    return Declared(design, view.model.coefficients, error, sampling, information, asking.answers)


@dataclasses.dataclass(frozen=True)
class _View:
    """The synthetic people under a model."""

    design: Design
    model: Model
    rows: Rows
    weight: float
    scores: np.ndarray
    information: np.ndarray

    @classmethod
    def of(cls, design: Design, model: Model, rows: Rows, weight: float) -> "_View":
        information = model.information(rows, weight) + np.eye(design.size) / PRIOR**2
        # In a thin tail, a few synthetic rows that no real one is like could outweigh all others.
        leverage = np.square(rows.x @ inverse_root(information)).sum(1) * model.moments(rows)[1]
        weights = weight / (leverage / _MOST_LEVERAGE).clip(1)
        information = model.information(rows, weights) + np.eye(design.size) / PRIOR**2
        return cls(design, model, rows, weight, model.scores(rows), information)

    def moved(self, step: np.ndarray) -> "_View":
        model = self.model._replace(coefficients=self.model.coefficients + step)
        return self.of(self.design, model, self.rows, self.weight)

    def possible(self) -> tuple[np.ndarray, np.ndarray]:
        """Scores and their weights, with a few that are larger than any synthetic person's."""
        some = self.rows.x[:: len(self.rows.y) // len(self.scores)]
        parts = [self.scores, 2 * self.scores, some * (2 if self.design.family == "linear" else 1)]
        weights = np.repeat([1, _DOUBLED, _SURPRISES], list(map(len, parts)))
        return np.vstack(parts), self.weight * weights

    def corrected(self, correction: np.ndarray) -> np.ndarray:
        """The real people's information, from its ratio to the synthetic ones'."""
        root = np.linalg.inv(inverse_root(self.information))
        return root @ correction @ root


def _trimmed(rows: Rows, weight: float) -> Rows:
    """A generator's outermost numbers are mostly noise, and would set the clipping for all."""

    def trimmed(column: np.ndarray) -> np.ndarray:
        ends, inner = np.quantile(column, [[share, 1 - share], [8 * share, 1 - 8 * share]])
        return column.clip(*ends) if inner[0] < inner[1] and len(np.unique(column)) > 2 else column

    share = min(_OUTERMOST / weight / len(np.unique(rows.person)), 0.01)
    return rows._replace(x=np.apply_along_axis(trimmed, 0, rows.x), y=trimmed(rows.y))


class _Asking(NamedTuple):
    curator: pearl.Curator
    design: Design
    remember: Remember
    answers: list[Document]

    def ask(
        self,
        name: str,
        share: float,
        settings: Callable[[], Sequence[np.ndarray]],
        vectors: Callable[[Model, Rows], np.ndarray],
        is_square: bool = False,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """Σ vectors @ matrix, or their outer squares. `settings` are coefficients and that matrix.

        Returns those two as they were used, the noised sum and its σ.
        """
        made = self.remember(name, "map", lambda: {"settings": [a.tolist() for a in settings()]})
        coefficients, matrix = map(np.array, made["settings"])
        model = Model(self.design.family, coefficients)

        def mapped(tables: Sequence[Table]) -> np.ndarray:
            with np.errstate(all="ignore"):
                own = (times(vectors(model, self.design.rows(each)), matrix) for each in tables)
                return np.concatenate(list(own)).astype(np.float32)

        query = pearl.Query(name, (lambda v: Outer(v, v)) if is_square else (lambda v: v), 1.0)
        _, total, sigma = self.curator.view(mapped).measure(query, share)
        total = total.reshape(matrix.shape if is_square else -1)
        self.answers.append({"name": name, **made, "total": total.tolist(), "sigma": sigma})
        return coefficients, matrix, total, sigma


def _scores(
    asking: _Asking, name: str, view: _View, correction: np.ndarray, share: float
) -> tuple[_View, np.ndarray, np.ndarray, float]:
    def settings() -> list[np.ndarray]:
        influence = np.linalg.inv(view.corrected(correction))
        sigma = asking.curator.sigma(sum(_STEPS[1:]))
        return [view.model.coefficients, clipping.best_map(*view.possible(), influence, sigma)]

    coefficients, *answer = asking.ask(name, share, settings, Model.scores)
    if (coefficients != view.model.coefficients).any():  # Resumed on a machine that fits otherwise.
        view = view.moved(coefficients - view.model.coefficients)
    return view, *answer  # type: ignore[return-value]


class _Curvature(NamedTuple):
    """The real information over the synthetic one."""

    ratio: np.ndarray
    least: np.ndarray  # If the real people lack some of what was clipped from the synthetic ones.
    noise: float  # In each entry.


def _curvature(asking: _Asking, view: _View) -> _Curvature:
    root, people = inverse_root(view.information), view.weight * len(view.scores)

    def settings() -> list[np.ndarray]:
        noise = asking.curator.sigma(_CURVATURE) * len(root) ** 1.5 / people
        bound = len(root) * np.clip(_CURVATURE_NOISE / noise, *_CURVATURE_BOUNDS)
        scale = np.sqrt(people / bound)
        return [view.model.coefficients, scale * root]

    coefficients, matrix, total, sigma = asking.ask("curvature", _CURVATURE, settings, _roots, True)
    own = _roots(view.model._replace(coefficients=coefficients), view.rows) @ matrix
    expected = view.weight * _clipped_square(own)
    # What is clipped is taken to be in the same ratio as what is not.
    scale = inverse_root(expected + sigma * np.sqrt(len(root)) * np.eye(len(root)))
    noise = sigma * float(np.square(scale).sum() / len(root)) / 2**0.5
    change = scale @ (total - expected) @ scale
    ratio = at_least(np.eye(len(root)) + change, max(noise * len(root) ** 0.5, 0.02))
    whole = inverse_root(view.weight * own.T @ own + sigma * np.eye(len(root)))
    half = np.linalg.inv(inverse_root(ratio))
    kept = (1 - _UNSEEN) * np.eye(len(root)) + _UNSEEN * whole @ expected @ whole
    return _Curvature(ratio, half @ kept @ half, noise)


def _roots(model: Model, rows: Rows) -> np.ndarray:
    """(people, p) whose outer squares are, on average, each one's information.

    Of several rows, one is picked in proportion to its slope, by a race with coins of its own.
    """
    slopes = model.moments(rows)[1]
    order = np.lexsort(
        (np.random.default_rng().exponential(size=len(slopes)) / slopes, rows.person)
    )
    first = order[np.diff(rows.person, prepend=-1) != 0]
    return rows.x[first] * np.sqrt(by_person(slopes, rows.person))[:, None]


def _spread(asking: _Asking, view: _View, matrix: np.ndarray) -> np.ndarray:
    """The sum of the outer squares of the real people's scores."""
    settings = [view.model.coefficients, matrix]
    _, matrix, total, sigma = asking.ask("spread", _SPREAD, lambda: settings, Model.scores, True)
    expected = view.weight * _clipped_square(view.scores @ matrix)
    # Where the noise hides the real spread, the synthetic one stands in.
    values, vectors = np.linalg.eigh(expected)
    # It is less sure where people have several rows, since it rests on how alike those are.
    doubt = min(0.12 * (len(view.rows.y) / len(view.scores)) ** 2, 2) * np.outer(values, values)
    change = (vectors.T @ (total - expected) @ vectors) * doubt / (doubt + sigma**2)
    unmap = np.linalg.inv(matrix)
    return unmap.T @ at_least(expected + vectors @ change @ vectors.T, 0) @ unmap


def _clipped_square(vectors: np.ndarray) -> np.ndarray:
    return (vectors.T / np.square(vectors).sum(1).clip(1)) @ vectors


def _step_error(view: _View, moved: _View, information: np.ndarray, noise: float) -> np.ndarray:
    """A step misses by as much as the curvature is wrong, or changes along it."""
    step, inverse = moved.model.coefficients - view.model.coefficients, np.linalg.inv(information)
    bend = inverse @ (moved.information - view.information) @ step / 2
    length = step @ view.information @ step
    scattered = (noise**2 + _CURVATURE_DOUBT**2 / len(step)) * length
    along = np.outer(bend, bend) + _CURVATURE_DOUBT**2 * np.outer(step, step)
    return along + np.diag(bend**2) + scattered * inverse @ view.information @ inverse


def _clipping_error(view: _View, matrix: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """What clipping takes from the synthetic people shows about how far it may bias the real."""
    scores, weights = view.possible()
    lost = weights * clipping.taken(scores, matrix)
    shifts = scores @ inverse
    sizes = clipping.DOUBT * lost @ abs(shifts)
    # Coefficients that are hard to tell apart are shifted together.
    together = (shifts.T * lost) @ shifts + 1e-300 * np.eye(len(sizes))
    return together * np.outer(*[sizes / np.sqrt(np.diag(together))] * 2)
