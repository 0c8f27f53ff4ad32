"""What synthetic records are worth, measured against real ones."""

import itertools
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, roc_auc_score

from pearl import Record
from pearlkit.schema import Categorical, Encoding

BINS = 32


def classifier_scores(train: Record, test: Record) -> dict[str, float]:
    """Logistic regression fitted to `train` and scored on `test`; its AUC too, for two classes."""
    if len(np.unique(train.label)) < 2:
        return {"accuracy": float(np.mean(test.label == train.label[0]))}
    x, x_test = (records.x.reshape(len(records.x), -1) for records in (train, test))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(max_iter=200).fit(x, train.label)
    scores = {"accuracy": float(accuracy_score(test.label, model.predict(x_test)))}
    if len(model.classes_) == len(np.unique(test.label)) == 2:
        scores["auc"] = float(roc_auc_score(test.label, model.decision_function(x_test)))
    return scores


def binned(encoding: Encoding, records: Record) -> dict[str, np.ndarray]:
    """Each column as codes: a category's index, or one of `BINS` equal bins, or `BINS` if blank."""
    frame, codes = encoding.decode(*records), {}
    for column in encoding.schema.columns:
        cells = frame[column.name]
        if isinstance(column, Categorical):
            codes[column.name] = cells.map({v: i for i, v in enumerate(column.levels)}).to_numpy(
                int
            )
        else:
            numbers = cells.replace("", "nan").to_numpy(float)
            share = (numbers - column.min) / (column.max - column.min or 1)
            bins = np.minimum(np.floor(share * BINS), BINS - 1)
            codes[column.name] = np.nan_to_num(bins, nan=BINS).astype(int)
    return codes


def mean_tvd(real: dict[str, np.ndarray], synthetic: dict[str, np.ndarray], order: int) -> float:
    """The mean total variation distance over all marginals of `order` binned columns.

    >>> mean_tvd({"a": np.array([0, 0, 1, 1])}, {"a": np.array([0, 1, 1, 1])}, order=1)
    0.25
    """
    distances = []
    for names in itertools.combinations(real, min(order, len(real))):
        shape = [1 + max(real[name].max(), synthetic[name].max()) for name in names]
        cells = (
            np.ravel_multi_index([t[name] for name in names], shape) for t in (real, synthetic)
        )
        p, q = (np.bincount(each, minlength=int(np.prod(shape))) / len(each) for each in cells)
        distances.append(np.abs(p - q).sum() / 2)
    return float(np.mean(distances))
