"""Metrics for regression."""

import numpy as np

from .. import _parameters as p
from .._input import check_alignment, read_values
from .._types import Floats, Vector
from ._common import Undefined, nan_if_undefined, weights_for


def _read(y_true: Vector, y_pred: Vector, sample_weight: Vector) -> tuple[Floats, Floats, Floats]:
    """The truth, the errors, and each row's share of the weight, for rows that have any."""
    check_alignment(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    truth = read_values(y_true, "y_true")
    guess = read_values(y_pred, "y_pred")
    weights = weights_for(sample_weight, len(truth), len(guess))
    kept = weights > 0
    return truth[kept], (guess - truth)[kept], weights[kept] / weights.sum()


def _root_mean_square(values: Floats, shares: Floats) -> float:
    # Scaled first, so that squares neither overflow nor vanish.
    largest = abs(values).max()
    return float(largest * np.sqrt(np.sum(shares * (values / largest) ** 2))) if largest else 0.0


def mse(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean squared error.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.mse([1, 2, 3, 4], [1, 2, 3, 8])
    4.0
    """
    _, errors, shares = _read(y_true, y_pred, sample_weight)
    return float(np.sum(shares * errors**2))


def rmse(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The root of the mean squared error.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.rmse([1, 2, 3, 4], [1, 2, 3, 8])
    2.0
    """
    return _root_mean_square(*_read(y_true, y_pred, sample_weight)[1:])


def mae(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean absolute error.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.mae([1, 2, 3, 4], [1, 2, 3, 8])
    1.0
    """
    _, errors, shares = _read(y_true, y_pred, sample_weight)
    return float(np.sum(shares * abs(errors)))


def pinball(
    y_true: Vector, y_pred: Vector, *, quantile: float = 0.5, sample_weight: Vector = None
) -> float:
    """The mean pinball loss, which the true quantile makes least.

    Parameters
    ----------
    y_true, y_pred
    quantile : float, default 0.5
        The level that `y_pred` is meant to cover.
    sample_weight

    Examples
    --------
    >>> sw.metrics.pinball([1, 2, 3, 4], [1, 2, 3, 8], quantile=0.75)
    0.25
    """
    quantile = p.checked("quantile", quantile, p.LEVEL)
    _, errors, shares = _read(y_true, y_pred, sample_weight)
    return float(np.sum(shares * np.maximum((1 - quantile) * errors, -quantile * errors)))


@nan_if_undefined
def r2(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The share of the variance that the prediction explains. Negative if the mean is better.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.r2([1, 2, 3, 4], [1, 2, 3, 5])
    0.8
    """
    truth, errors, shares = _read(y_true, y_pred, sample_weight)
    offsets = truth - truth[0]
    spread = _root_mean_square(offsets - np.sum(shares * offsets), shares)
    if spread == 0:
        raise Undefined("the truth is the same in every row")
    return 1 - (_root_mean_square(errors, shares) / spread) ** 2
