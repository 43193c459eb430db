"""Metrics of probabilities and scores.

The prediction is a vector for the positive class, or a matrix with a column for each label: those
in `labels`, or else those in the truth, sorted, which is the order of `predict_proba`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._input import read_values
from .._parameters import LEVEL, checked
from .._table import Table
from .._types import Array, Floats, Indices, Label, Vector
from ._common import (
    Average,
    Labels,
    align,
    averaged,
    check_average,
    find_positive,
    ratio,
    undefined,
    weights_for,
)


@dataclass
class _Scored:
    labels: list[Label]
    truth: Indices
    scores: Floats
    weights: Floats

    @classmethod
    def read(
        cls, y_true: Vector, y_pred: Vector, labels: Labels, sample_weight: Vector
    ) -> "_Scored":
        found, (truth,) = align(labels, y_true=y_true)
        given = np.asarray(y_pred)
        scores: Floats = read_values(given.ravel(), "the predicted score").reshape(given.shape)
        if scores.ndim == 2 and scores.shape[1] == 1 and len(found) > 1:
            scores = scores[:, 0]
        if scores.ndim not in (1, 2) or (scores.ndim == 2 and scores.shape[1] != len(found)):
            raise ValueError(
                f"the prediction has shape {scores.shape}, but there are {len(found)} labels: "
                "name its columns with labels=model.classes_"
            )
        weights = weights_for(sample_weight, len(truth), len(scores))
        kept = weights > 0
        if scores.ndim == 1 and not kept.all():
            # The labels of rows with no weight go too.
            return cls.read(
                np.array(found, object)[truth[kept]], scores[kept], labels, weights[kept]
            )
        return cls(found, truth[kept], scores[kept], weights[kept])

    def binary(
        self, positive: Label | None, can_average: bool = False
    ) -> tuple[Array, Floats, Floats]:
        """Whether each row is positive, its score for that class, and its weight."""
        n_columns = len(self.labels)
        chosen = find_positive(self.labels, positive, can_average and self.scores.ndim == 2)
        if self.scores.ndim == 1:
            return self.truth == chosen, self.scores, self.weights
        scores = self.scores[:, chosen] if chosen < n_columns else np.zeros(len(self.truth))
        return self.truth == chosen, scores, self.weights

    def probabilities(self, positive: Label | None) -> tuple[Indices, Floats]:
        """The true column of each row, and a matrix of probabilities."""
        if self.scores.min() < -1e-9 or self.scores.max() > 1 + 1e-9:
            raise ValueError("probabilities must be from 0 to 1")
        if self.scores.ndim == 2 and positive is None:
            if not np.allclose(self.scores.sum(axis=1), 1, atol=1e-4):
                raise ValueError("each row of probabilities must sum to 1")
            return self.truth, self.scores
        is_positive, chances, _ = self.binary(positive)
        return is_positive.astype(np.intp), np.column_stack([1 - chances, chances])


def _cutoffs(is_positive: Array, scores: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Each distinct score, falling, with the positive and negative weight at or above it."""
    order = np.argsort(-scores, kind="stable")
    is_last = np.append(scores[order][1:] != scores[order][:-1], True)
    positives, negatives = (
        np.cumsum((weights * side)[order])[is_last] for side in (is_positive, ~is_positive)
    )
    return scores[order][is_last], positives, negatives


def _area_under_roc(is_positive: Array, scores: Floats, weights: Floats) -> float:
    _, tp, fp = _cutoffs(is_positive, scores, weights)
    return float(np.trapezoid(np.append(0, ratio(tp, tp[-1])), np.append(0, ratio(fp, fp[-1]))))


def _mean_precision(is_positive: Array, scores: Floats, weights: Floats) -> float:
    _, tp, fp = _cutoffs(is_positive, scores, weights)
    return float(np.sum(ratio(np.diff(tp, prepend=0), tp[-1]) * tp / (tp + fp)))


_ONE_CLASS = "the rows are all positive or all negative"


def _ranking(
    name: str,
    area: Callable[[Array, Floats, Floats], float],
    data: _Scored,
    positive: Label | None,
    average: Average,
) -> float:
    check_average(positive, average)
    if average is None:
        value = area(*data.binary(positive, can_average=True))
        return undefined(name, _ONE_CLASS) if np.isnan(value) else value
    if data.scores.ndim != 2:
        raise ValueError("average= needs a column of scores for each class")
    is_class = data.truth[:, None] == np.arange(len(data.labels))
    if average == "micro":
        value = area(
            is_class.ravel(), data.scores.ravel(), np.repeat(data.weights, len(data.labels))
        )
        return undefined(name, _ONE_CLASS) if np.isnan(value) else value
    areas = np.array(
        [
            area(mine, scores, data.weights)
            for mine, scores in zip(is_class.T, data.scores.T, strict=True)
        ]
    )
    value, blank = averaged(areas, data.weights @ is_class, average)
    return (
        value
        if blank is None
        else undefined(name, f"no row or every row is truly {data.labels[blank]!r}")
    )


def roc_auc(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    average: Average = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The area under the ROC curve: the chance that a positive row outscores a negative one."""
    data = _Scored.read(y_true, y_pred, labels, sample_weight)
    if positive is None and average is None and data.scores.shape[1:] == (2,):
        # With a column for each of two classes, both have the same area.
        positive = data.labels[1]
    return _ranking("roc_auc", _area_under_roc, data, positive, average)


def average_precision(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    average: Average = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The mean, over positive rows, of the precision at each one's score."""
    return _ranking(
        "average_precision",
        _mean_precision,
        _Scored.read(y_true, y_pred, labels, sample_weight),
        positive,
        average,
    )


def roc_auc_interval(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    level: float = 0.95,
) -> tuple[float, float]:
    """DeLong's confidence interval for the area under the ROC curve, as pROC gives it."""
    from scipy import special

    is_positive, scores, _ = _Scored.read(y_true, y_pred, labels, None).binary(positive)
    cases, controls = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if min(len(cases), len(controls)) < 2:
        return (undefined("roc_auc_interval", "it needs two positive and two negative rows"),) * 2

    def placements(own: Floats, others: Floats) -> Floats:
        return (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")) / (
            2 * len(others)
        )

    beaten, beating = placements(cases, controls), placements(controls, cases)
    error = np.sqrt(beaten.var(ddof=1) / len(cases) + beating.var(ddof=1) / len(controls))
    margin = error * special.ndtri((1 + checked("level", level, LEVEL)) / 2)
    return float(max(beaten.mean() - margin, 0)), float(min(beaten.mean() + margin, 1))


def threshold_table(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """Sensitivity, specificity, precision and F1 if scores from each `threshold` up count as
    positive.
    """
    thresholds, tp, fp = _cutoffs(
        *_Scored.read(y_true, y_pred, labels, sample_weight).binary(positive)
    )
    if tp[-1] == 0 or fp[-1] == 0:
        undefined("sensitivity" if tp[-1] == 0 else "specificity", _ONE_CLASS)
    return Table(
        {
            "threshold": thresholds,
            "sensitivity": ratio(tp, tp[-1]),
            "specificity": ratio(fp[-1] - fp, fp[-1]),
            "precision": tp / (tp + fp),
            "f1": 2 * tp / (tp + fp + tp[-1]),
        }
    )


def roc_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """The `false_positive_rate` and `true_positive_rate` at each `threshold`, from (0, 0) to (1,
    1).
    """
    table = threshold_table(
        y_true, y_pred, positive=positive, labels=labels, sample_weight=sample_weight
    )
    return Table(
        {
            "threshold": np.append(np.inf, table["threshold"]),
            "false_positive_rate": np.append(0, 1 - table["specificity"]),
            "true_positive_rate": np.append(0, table["sensitivity"]),
        }
    )


def precision_recall_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """The `recall` and `precision` at each `threshold`, from the highest down."""
    table = threshold_table(
        y_true, y_pred, positive=positive, labels=labels, sample_weight=sample_weight
    )
    return Table(
        {
            "threshold": table["threshold"],
            "recall": table["sensitivity"],
            "precision": table["precision"],
        }
    )


def log_loss(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """Minus the mean log probability of the true class. Each counts as at least 2.2e-16."""
    data = _Scored.read(y_true, y_pred, labels, sample_weight)
    truth, chances = data.probabilities(positive)
    own = np.clip(chances[np.arange(len(truth)), truth], np.finfo(np.float64).eps, 1)
    return float(np.average(-np.log(own), weights=data.weights))


def brier(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The mean squared error of the probabilities: of one of two classes, or summed over more."""
    data = _Scored.read(y_true, y_pred, labels, sample_weight)
    truth, chances = data.probabilities(positive)
    squares = ((chances - (truth[:, None] == np.arange(chances.shape[1]))) ** 2).sum(axis=1)
    return float(np.average(squares, weights=data.weights)) / (2 if chances.shape[1] == 2 else 1)
