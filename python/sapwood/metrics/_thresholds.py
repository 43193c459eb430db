"""What each threshold on a score would decide, and which is the best."""

import numpy as np

from .._parameters import checked, real
from .._reports.table import Table
from .._types import Label, Vector
from ._common import Labels, ratio, rescaled, warn_undefined
from ._ranking import ONE_CLASS
from ._scored import Scored

#: Costs within this relative distance are tied, so that rounding does not choose among them.
_COST_TOLERANCE = 1e-12


def threshold_table(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """Rates and counts if the scores at or above each threshold count as positive.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, labels, sample_weight

    Returns
    -------
    Table
        For each distinct score, from the highest down: `threshold`, `sensitivity`, `specificity`,
        `precision`, `f1`, and the rows or weight of `true_positives`, `false_positives`,
        `false_negatives` and `true_negatives`.

    Examples
    --------
    >>> table = sw.metrics.threshold_table([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])
    >>> table.select("threshold", "sensitivity", "false_positives")
    threshold  sensitivity  false_positives
          0.8          0.5                0
          0.4          0.5                1
          0.3            1                1
          0.1            1                2
    """
    rows = Scored.read(y_true, y_pred, labels, sample_weight).binary(positive)
    thresholds, tp, fp = rows.cutoffs()
    if tp[-1] == 0 or fp[-1] == 0:
        warn_undefined("sensitivity" if tp[-1] == 0 else "specificity", ONE_CLASS)
    fn = tp[-1] - tp
    tn = fp[-1] - fp
    count_type = np.int64 if sample_weight is None else np.float64
    return Table(
        {
            "threshold": thresholds,
            "sensitivity": ratio(tp, tp[-1]),
            "specificity": ratio(tn, fp[-1]),
            "precision": tp / (tp + fp),
            "f1": tp / (tp + (fp + fn) / 2),
            "true_positives": tp.astype(count_type),
            "false_positives": fp.astype(count_type),
            "false_negatives": fn.astype(count_type),
            "true_negatives": tn.astype(count_type),
        }
    )


def best_threshold(
    y_true: Vector,
    scores: Vector,
    false_positive_cost: float = 1,
    false_negative_cost: float = 1,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The threshold of least total cost, if the scores at or above it count as positive.

    Use held-out scores, such as those of `cross_val_predict`. Well calibrated probabilities need no
    search: their best threshold is `false_positive_cost` over the sum of the two costs.

    Parameters
    ----------
    y_true
    scores : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    false_positive_cost, false_negative_cost : float, default 1
        The cost of a false alarm, and of a miss.
    positive, labels, sample_weight

    Returns
    -------
    float
        One of the scores: the highest, if several cost the same. If it is cheapest to call no row
        positive, the next number above all the scores.

    Examples
    --------
    >>> sw.metrics.best_threshold([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8], false_negative_cost=5)
    0.3
    """
    alarm = checked("false_positive_cost", false_positive_cost, real(0))
    miss = checked("false_negative_cost", false_negative_cost, real(0))
    if alarm == miss == 0:
        raise ValueError("false_positive_cost and false_negative_cost cannot both be 0")
    rows = Scored.read(y_true, scores, labels, sample_weight).binary(positive)
    thresholds, tp, fp = rows._replace(weights=rescaled(rows.weights)).cutoffs()
    if tp[-1] == 0 or fp[-1] == 0:
        raise ValueError(f"no threshold can be chosen, because {ONE_CLASS}")
    alarm, miss = rescaled(np.array([alarm, miss]))
    costs = alarm * np.append(0, fp) + miss * (tp[-1] - np.append(0, tp))
    candidates = np.append(np.nextafter(thresholds[0], np.inf), thresholds)
    return float(candidates[np.argmax(costs <= costs.min() * (1 + _COST_TOLERANCE))])


def roc_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """The `false_positive_rate` and `true_positive_rate` at each `threshold`, starting from 0.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])["true_positive_rate"]
    array([0. , 0.5, 0.5, 1. , 1. ])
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
    """The `recall` and `precision` at each `threshold`, from the highest down.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's score, or a column for each class, found by name if named by label.
    positive, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.precision_recall_curve([0, 0, 1, 1], [0.1, 0.4, 0.3, 0.8])["recall"]
    array([0.5, 0.5, 1. , 1. ])
    """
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
