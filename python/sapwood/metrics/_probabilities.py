"""Metrics of probabilities: how close they are, and whether they mean what they say."""

from typing import Literal

import numpy as np

from .. import _parameters as p
from .._reports.table import Table
from .._types import Floats, Label, Vector
from ._binomial import Trials, are_counts
from ._bins import rising_bins
from ._common import Labels, rescaled
from ._scored import Scored


def log_loss(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """Minus the mean log probability of the true class. Each counts as at least 2.2e-16.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's probability, or a column for each class, found by name if named by
        label.
    positive, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.log_loss([0, 1], [0.5, 0.5])
    0.693...
    """
    data = Scored.read(y_true, y_pred, labels, sample_weight)
    truth, chances = data.probabilities(positive)
    own = np.clip(chances[np.arange(len(truth)), truth], np.finfo(np.float64).eps, 1)
    return float(np.average(-np.log(own), weights=rescaled(data.weights)))


def brier(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """The mean squared error of the probabilities: of one of two classes, or summed over more.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's probability, or a column for each class, found by name if named by
        label.
    positive, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.brier([0, 1], [0.5, 1.0])
    0.125
    """
    data = Scored.read(y_true, y_pred, labels, sample_weight)
    truth, chances = data.probabilities(positive)
    errors = chances.copy()
    errors[np.arange(len(truth)), truth] -= 1
    squares = np.einsum("ij,ij->i", errors, errors)
    total = float(np.average(squares, weights=rescaled(data.weights)))
    return total / 2 if chances.shape[1] == 2 else total


def calibration_table(
    y_true: Vector,
    y_pred: Vector,
    *,
    n_bins: int = 10,
    strategy: Literal["quantile", "uniform"] = "quantile",
    level: float = 0.95,
    positive: Label | None = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> Table:
    """How often the positive class occurs among rows with like probabilities. Use held-out rows.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The positive class's probability, or a column for each class, found by name if named by
        label.
    n_bins : int, default 10
        The number of bins. Equal probabilities share one, and empty ones are left out.
    strategy : {"quantile", "uniform"}, default "quantile"
        Bins of equal weight, or of equal width.
    level : float, default 0.95
        The chance that a bin's interval holds its true rate.
    positive, labels, sample_weight

    Returns
    -------
    Table
        For each bin: the mean `predicted` probability; the `observed` rate, with its exact
        interval from `conf_low` to `conf_high`; the `count` of rows or weight; and `min_predicted`
        and `max_predicted`.

    Examples
    --------
    >>> table = sw.metrics.calibration_table([0, 0, 0, 1], [0.1, 0.3, 0.6, 0.8], n_bins=2)
    >>> table.select("predicted", "observed", "count")
    predicted  observed  count
          0.2         0      2
          0.7       0.5      2
    """
    n_bins = p.checked("n_bins", n_bins, p.integer(1))
    p.checked("strategy", strategy, p.one_of("quantile", "uniform"))
    level = p.checked("level", level, p.LEVEL)
    data = Scored.read(y_true, y_pred, labels, sample_weight)
    data.check_range()
    is_positive, chances, weights = data.binary(positive)
    bins = rising_bins(chances, weights, n_bins, strategy)

    def means(values: Floats) -> list[float]:
        return [float(np.average(values[rows], weights=rescaled(weights[rows]))) for rows in bins]

    trials = Trials.counted if are_counts(weights) else Trials.effective
    limits = np.array([trials(is_positive[rows], weights[rows]).interval(level) for rows in bins])
    counts = np.array([weights[rows].sum() for rows in bins])
    return Table(
        {
            "predicted": means(chances),
            "observed": means(is_positive),
            "conf_low": limits[:, 0],
            "conf_high": limits[:, 1],
            "count": counts.astype(np.int64) if sample_weight is None else counts,
            "min_predicted": [chances[rows[0]] for rows in bins],
            "max_predicted": [chances[rows[-1]] for rows in bins],
        }
    )
