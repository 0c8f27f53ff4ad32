"""What synthetic records teach a classifier, scored on real ones."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import threadpoolctl
from sklearn.exceptions import ConvergenceWarning

from pearlkit.evaluation.ranking import target_scores
from pearlkit.table import Values
from pearlkit.table.bins import binned

_ONE_BIN, _MOST_CATEGORIES = np.zeros(1), 60


class Features(NamedTuple):
    """What boosting sees of pooled columns: the numbers of each, and its categories."""

    owners: np.ndarray  # The column of each feature.
    cells: list[np.ndarray]
    are_categories: np.ndarray

    def of(self, table: np.ndarray) -> np.ndarray:
        """For a table that picks its cells from the pooled columns."""
        parts = [own[table[:, j]] for j, own in zip(self.owners, self.cells, strict=True)]
        return np.nan_to_num(np.column_stack(parts), nan=-1e300)


def features_of(columns: Sequence[Values], used: Iterable[int]) -> Features:
    used = list(used)
    numeric = [j for j in used if columns[j].is_number.any()]
    worded = [j for j in used if columns[j].column.categories]
    cells = [columns[j].numbers for j in numeric]
    cells += [binned(columns[j], _ONE_BIN, _MOST_CATEGORIES).codes for j in worded]
    return Features(np.array(numeric + worded), cells, np.arange(len(cells)) >= len(numeric))


def taught_auc(
    model: Any, x: np.ndarray, y: np.ndarray, x_test: np.ndarray, y_test: np.ndarray
) -> float:
    """Each class against the rest, averaged by size. A class that was not taught scores 0.5."""
    if len(np.unique(y)) < 2:
        return 0.5
    with (
        threadpoolctl.threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        probabilities = model.fit(x, y).predict_proba(x_test)
    classes, codes = np.unique(y_test, return_inverse=True)
    return target_scores(codes, probabilities @ (model.classes_[:, None] == classes))["auc"]
