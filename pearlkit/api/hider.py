"""`pearlkit hide` and `transform` as a scikit-learn transformer."""

import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pearlkit.api.data import open_data, path_of
from pearlkit.errors import UserError
from pearlkit.hiding.fitting import fit
from pearlkit.hiding.problem import Options
from pearlkit.hiding.sources import (
    Labels,
    column_name,
    column_of,
    columns_of,
    features,
    gathered,
    typed_problem,
)
from pearlkit.io.data import Source, holds_embeddings, open_inputs
from pearlkit.io.images.image_set import ImageSet
from pearlkit.io.tables.header import Layout
from pearlkit.io.tables.raw import RawTable
from pearlkit.reports.hiding import audit_page, summary
from pearlkit.settings import require
from pearlkit.store import encoders
from pearlkit.table.cells import Cells
from pearlkit.table.notation import Conventions
from pearlkit.table.people import People
from pearlkit.terminal import reporting


class Hider(TransformerMixin, BaseEstimator):
    """Features that hide sensitive attributes, and keep `y` or, with no `y`, all that they can.

    This is not differential privacy. Some rows are held out for an audit, and `fit` fails if that
    finds a leak. In a notebook, a fitted one shows as the audit's page. See docs/hide.md.

    Args:
        sensitive: The column or columns of `X` to hide. Or pass `sensitive_features` to `fit`.
        max_leak: The greatest AUC that an attacker should reach on any group. By default it is
            0.52 with a `y`, and 0.55 without.
        features: How many features to make. With this, or with no `y`, they are general-purpose
            and have no certificate.
        fairness: "parity" hides the groups outright, "equalised-odds" within each class of `y`.
        cells: The most clusters, and so the most values that the features may take. By default 8,
            or twice the classes.
        unit: The column of `X` that names each row's person, if people have several rows.
        per_row: Each row is another person. Without this or `unit`, a column that could name
            people who repeat stops `fit`.
        blank_is_person: A row whose `unit` is blank is a person of its own, and is not left out.
        decimal: "." or ",": how to read 1,234, where text leaves that open.
        day_first: How to read 01/02/2024, where text leaves that open.
        layout: For a table file that is ambiguous, any of `header_row`, `separator`, `sheet`,
            `totals` and `quotes`, which mean what the command's flags do.
        random_state: An integer that decides the split and the training, or None for a new one.
        verbose: Print progress and notes.

    Attributes:
        audit_: What `audit.json` holds. `summary()` puts it in words.
        notes_: What the command would have told the operator during `fit`. They are never saved.
        n_features_in_: The number of columns of the table or the (n, d) array that `fit` saw.
        feature_names_in_: Their names, if it was a table whose names are all strings.
    """

    def __init__(
        self,
        sensitive: str | Sequence[str] | None = None,
        *,
        max_leak: float | None = None,
        features: int | None = None,
        fairness: Literal["parity", "equalised-odds"] = Options.fairness,
        cells: int | None = Options.cells,
        unit: str | None = None,
        per_row: bool = False,
        blank_is_person: bool = False,
        decimal: str | None = None,
        day_first: bool | None = None,
        layout: Mapping[str, Any] | None = None,
        random_state: int | None = Options.seed,
        verbose: bool = False,
    ) -> None:
        self.sensitive = sensitive
        self.max_leak = max_leak
        self.features = features
        self.fairness = fairness
        self.cells = cells
        self.unit = unit
        self.per_row = per_row
        self.blank_is_person = blank_is_person
        self.decimal = decimal
        self.day_first = day_first
        self.layout = layout
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sensitive_features: Any = None) -> Self:
        """Learn the features, and audit them.

        Args:
            X: A pandas, Polars or Arrow table, an (n, d) array of embeddings, an array of images,
                or the path of anything that the command reads. A column that merely repeats `y`
                or a sensitive feature is not an input.
            y: The target of each row, or the name of the column that holds it, or None.
            sensitive_features: A value to hide, or a row of them, for each row of `X`.
        """
        options, names = self._options(y is not None), self._names()
        target = column_name(y) if np.isscalar(y) else None
        unit = None if self.unit is None else column_name(self.unit)
        people = People(unit, bool(self.per_row), bool(self.blank_is_person))
        with reporting(self.verbose) as notes:
            source = self._open(X, [*names, *filter(None, (target, unit))])
            inputs, columns, unnamed = gathered(*source)
            rows = len(inputs if isinstance(inputs, ImageSet) else next(iter(inputs.values())))
            sensitive = [(name, column_of(columns, name)) for name in names]
            if sensitive_features is not None:
                sensitive += _columns(sensitive_features, "sensitive", rows)
            if not sensitive:
                raise UserError(
                    "There is nothing to hide. Set `sensitive` or `sensitive_features`."
                )
            kept = (target, column_of(columns, target)) if target else _target(y, rows)
            labels = Labels(kept, sensitive, None if unit is None else column_of(columns, unit))
            problem = typed_problem(inputs, labels, people, self._conventions(), options, unnamed)
            encoder, audit = fit(problem, options)
        self.encoder_, self.audit_, self.notes_ = encoder, audit.to_json(), notes
        self._record_columns(X, source.inputs)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The features, row for row.

        Args:
            X: Any kind that `fit` takes. It needs neither the target nor a sensitive column.
        """
        check_is_fitted(self)
        with reporting(self.verbose):
            names = self.encoder_.inputs.names
            if (path := path_of(X)) and holds_embeddings(path):
                data = open_inputs(path, names, Layout())
            else:
                data = self._open(self._by_position(X), names).inputs
            return np.concatenate(list(features(self.encoder_, data, self._conventions())))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each feature, such as p_yes for a class's probability, or z_age.

        Args:
            input_features: The columns that `fit` saw, which are only checked.
        """
        check_is_fitted(self)
        if input_features is not None:
            given = list(input_features)
            if given != list(getattr(self, "feature_names_in_", given)):
                raise UserError("input_features is not equal to feature_names_in_. Leave it out.")
            if len(given) != (count := getattr(self, "n_features_in_", len(given))):
                raise UserError(f"input_features should have length equal to {count}, as X had.")
        return np.array(self.encoder_.feature_names, object)

    def summary(self) -> str:
        """The audit, as `pearlkit hide` prints it."""
        check_is_fitted(self)
        return summary(self.audit_)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `load` and `pearlkit transform` read.

        Args:
            folder: It must be new or empty.
        """
        check_is_fitted(self)
        # NumPy's numbers and pandas' indexes, as JSON.
        config = json.loads(json.dumps(self.get_params(), default=lambda value: value.tolist()))
        with encoders.claim_folder(Path(folder), config):
            audit_page(self.audit_).save(Path(folder))
            encoders.write(Path(folder), encoders.Saved(self.encoder_, self.audit_, config))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """A fitted hider, with the settings that it was fitted with.

        Args:
            folder: One that `save` or `pearlkit hide` wrote.
        """
        encoder, audit, config = encoders.read(Path(folder))
        hider = cls(**{name: config[name] for name in cls().get_params() if name in config})
        hider.encoder_, hider.audit_, hider.notes_ = encoder, audit, []
        return hider

    def _repr_html_(self) -> str | None:
        return self._repr_mimebundle_().get("text/html")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """A notebook asks for this first. Until `fit`, it is scikit-learn's diagram."""
        if not hasattr(self, "audit_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": repr(self), "text/html": audit_page(self.audit_)._repr_html_()}

    def _open(self, X: Any, known: Sequence[str]) -> Source:
        if isinstance(X, pd.DataFrame):
            X = X.rename(columns=column_name)
            if X.columns.has_duplicates:
                raise UserError("X has columns of the same name. Give each its own.")
        source = open_data(X, "X", known, Layout(**(self.layout or {})))
        if isinstance(source.inputs, np.ndarray):
            _check_array(source.inputs)
        return source

    def _by_position(self, X: Any) -> Any:
        """As in scikit-learn, columns go by their places if only `fit` or only `X` names them."""
        names = getattr(self, "feature_names_in_", None)
        if isinstance(X, np.ndarray) and names is not None and X.shape[1:] == names.shape:
            return pd.DataFrame(X, columns=names)
        if isinstance(X, pd.DataFrame) and X.shape[1] == getattr(
            self.encoder_.inputs, "unnamed", 0
        ):
            is_named = set(self.encoder_.inputs.names) <= set(map(column_name, X.columns))
            return X if is_named else X.set_axis(range(X.shape[1]), axis=1)
        return X

    def _record_columns(self, X: Any, data: RawTable | np.ndarray | ImageSet) -> None:
        for name in ("n_features_in_", "feature_names_in_"):  # Of an earlier fit.
            if hasattr(self, name):
                delattr(self, name)
        if isinstance(data, np.ndarray):
            self.n_features_in_ = data.shape[1]
        elif isinstance(data, RawTable):
            names = list(X.columns if isinstance(X, pd.DataFrame) else data.header)
            self.n_features_in_ = len(names)
            if all(isinstance(name, str) for name in names):
                self.feature_names_in_ = np.array(names, object)

    def _options(self, has_target: bool) -> Options:
        seed = secrets.randbits(32) if self.random_state is None else self.random_state
        require(isinstance(seed, int | np.integer), "random_state", seed, "an integer or None")
        return Options.given(
            has_target,
            max_leak=None if self.max_leak is None else float(self.max_leak),
            fairness=self.fairness,
            cells=None if self.cells is None else int(self.cells),
            features=None if self.features is None else int(self.features),
            seed=int(seed),
        )

    def _conventions(self) -> Conventions:
        return Conventions(self.decimal, self.day_first)

    def _names(self) -> list[str]:
        names: Any = () if self.sensitive is None else self.sensitive
        return [column_name(name) for name in ([names] if np.isscalar(names) else names)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def _check_array(x: np.ndarray) -> None:
    """In the words that scikit-learn's own estimators use."""
    if x.dtype.kind == "c":
        raise UserError("Complex data not supported. Give its real and imaginary parts as columns.")
    if not x.shape[1]:
        raise UserError(f"X has 0 feature(s) (shape={x.shape}) while a minimum of 1 is required.")


def _target(y: Any, rows: int) -> tuple[str, Cells] | None:
    if y is None:
        return None
    if len(columns := _columns(y, "y", rows)) != 1:
        raise UserError(f"y has {len(columns)} columns. Give one value for each row.")
    return columns[0]


def _columns(values: Any, name: str, rows: int) -> list[tuple[str, Cells]]:
    """Values by position, with their own names if they have any."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    elif hasattr(values, "__array__") and not isinstance(
        values, pd.Series | pd.DataFrame | pd.Index
    ):
        values = np.asarray(values)
    frame = pd.DataFrame(values)
    if len(frame) != rows:
        raise UserError(f"X has {rows} rows but {name} has {len(frame)}. Give one for each row.")
    unnamed = (name if frame.shape[1] == 1 else f"{name} {i}" for i in range(frame.shape[1]))
    frame.columns = [
        own if isinstance(own, str) else other for own, other in zip(frame, unnamed, strict=True)
    ]
    return list(columns_of(frame).items())
