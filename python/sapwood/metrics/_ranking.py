"""Metrics of how well scores rank the positive rows above the negative ones."""

from collections.abc import Callable

import numpy as np

from .._parameters import LEVEL, checked
from .._types import Floats, Label, Vector
from ._common import (
    Average,
    Labels,
    Undefined,
    averaged,
    check_average,
    nan_if_undefined,
    ratio,
    rescaled,
    warn_undefined,
)
from ._scored import Binary, Scored

ONE_CLASS = "the rows are all positive or all negative"


def _area_under_roc(rows: Binary) -> float:
    _, tp, fp = rows.cutoffs()
    return float(np.trapezoid(np.append(0, ratio(tp, tp[-1])), np.append(0, ratio(fp, fp[-1]))))


def _mean_precision(rows: Binary) -> float:
    _, tp, fp = rows.cutoffs()
    return float(np.sum(ratio(np.diff(tp, prepend=0), tp[-1]) * tp / (tp + fp)))


def _ranking(
    area: Callable[[Binary], float], data: Scored, positive: Label | None, average: Average
) -> float:
    check_average(positive, average)
    if average is None:
        value = area(data.binary(positive, can_average=True))
    elif data.scores.ndim != 2:
        raise ValueError("average= needs a column of scores for each class")
    else:
        value = _over_classes(area, data, average)
    if np.isnan(value):
        raise Undefined(ONE_CLASS)
    return value


def _over_classes(area: Callable[[Binary], float], data: Scored, average: Average) -> float:
    weights = rescaled(data.weights)
    is_class = data.truth[:, None] == np.arange(len(data.labels))
    if average == "micro":
        return area(Binary(is_class.ravel(), data.scores.ravel(), weights.repeat(len(data.labels))))
    columns = zip(is_class.T, data.scores.T, strict=True)
    areas = np.array([area(Binary(is_own, scores, weights)) for is_own, scores in columns])
    value, blank = averaged(areas, weights @ is_class, average)
    if blank is not None:
        raise Undefined(f"no row or every row is truly {data.labels[blank]!r}")
    return value


@nan_if_undefined
def roc_auc(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    average: Average = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, average, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    0.75
    >>> sw.metrics.roc_auc(["no", "yes"], {"yes": [0.2, 0.9], "no": [0.8, 0.1]})
    1.0
    """
    data = Scored.read(y_true, y_pred, labels, sample_weight)
    if positive is None and average is None and data.scores.shape[1:] == (2,):
        # With a column for each of two classes, both have the same area.
        positive = data.labels[1]
    return _ranking(_area_under_roc, data, positive, average)


@nan_if_undefined
def average_precision(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    average: Average = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The mean, over positive rows, of the precision at each one's score.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, average, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.average_precision([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    0.833...
    """
    data = Scored.read(y_true, y_pred, labels, sample_weight)
    return _ranking(_mean_precision, data, positive, average)


def roc_auc_interval(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    level: float = 0.95,
) -> tuple[float, float]:
    """DeLong's confidence interval for the area under the ROC curve, as pROC gives it.

    It assumes independent rows, and is too narrow with under about 20 in either class.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, labels
    level : float, default 0.95
        The chance that the interval holds the true area.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> sw.metrics.roc_auc_interval(y, X["height"], positive="Male")
    (0.7..., 0.8...)
    """
    from scipy import special

    level = checked("level", level, LEVEL)
    is_positive, scores, _ = Scored.read(y_true, y_pred, labels, None).binary(positive)
    cases = np.sort(scores[is_positive])
    controls = np.sort(scores[~is_positive])
    if min(len(cases), len(controls)) < 2:
        warn_undefined("roc_auc_interval", "it needs two positive and two negative rows")
        return float("nan"), float("nan")
    beaten = _placements(cases, controls)
    beating = _placements(controls, cases)
    error = np.sqrt(beaten.var(ddof=1) / len(cases) + beating.var(ddof=1) / len(controls))
    margin = error * special.ndtri((1 + level) / 2)
    return float(max(beaten.mean() - margin, 0)), float(min(beaten.mean() + margin, 1))


def _placements(own: Floats, others: Floats) -> Floats:
    """The share of the sorted `others` that each score beats, with a tie as half."""
    below = np.searchsorted(others, own, "left")
    return (below + np.searchsorted(others, own, "right")) / (2 * len(others))
