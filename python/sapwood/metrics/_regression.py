"""Metrics for regression."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _parameters as p
from .._input import check_alignment, read_values, read_weights
from .._types import Floats, Vector
from ._common import Undefined, check_lengths, nan_if_undefined

#: Between these, a mean of squares has neither overflowed nor lost digits to underflow.
_SAFE_SQUARES = (1e-250, 1e250)
#: Weights are used as they are if their sum is between these.
_SAFE_TOTAL = (1e-12, 1e12)
_NEARLY_CONSTANT = 1e-6
#: Temporary arrays of this size stay in the cache, and BLAS sums them on one thread.
_BLOCK_ROWS = 1 << 13

#: A function of the truth and the prediction, row by row.
OfRows: TypeAlias = Callable[[Floats, Floats], Floats]


class Amounts(NamedTuple):
    """The rows that have any weight."""

    truth: Floats
    guess: Floats
    weights: Floats | None
    total_weight: float

    @classmethod
    def read(cls, y_true: Vector, y_pred: Vector, sample_weight: Vector) -> "Amounts":
        check_alignment(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
        truth = read_values(y_true, "y_true")
        guess = read_values(y_pred, "y_pred")
        check_lengths(len(truth), len(guess))
        weights = read_weights(sample_weight, len(truth))
        if weights is None:
            return cls(truth, guess, None, len(truth))
        kept = slice(None) if weights.all() else weights > 0
        total = float(weights.sum())
        if not _SAFE_TOTAL[0] < total < _SAFE_TOTAL[1]:
            weights, total = weights / total, 1.0
        return cls(truth[kept], guess[kept], weights[kept], total)

    def _blocks(self, of: OfRows) -> Iterator[tuple[Floats, Floats | None]]:
        for start in range(0, len(self.truth), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            weights = None if self.weights is None else self.weights[rows]
            yield of(self.truth[rows], self.guess[rows]), weights

    def _mean_of_sums(self, sums: Iterable[Any]) -> float:
        return float(sum(sums)) / self.total_weight

    def mean(self, of: OfRows) -> float:
        return self._mean_of_sums(
            values.sum() if weights is None else values @ weights
            for values, weights in self._blocks(of)
        )

    def mean_square(self, of: OfRows) -> float:
        return self._mean_of_sums(
            values @ (values if weights is None else values * weights)
            for values, weights in self._blocks(of)
        )

    def root_mean_square(self, of: OfRows) -> float:
        with np.errstate(over="ignore"):
            square = self.mean_square(of)
        if _SAFE_SQUARES[0] < square < _SAFE_SQUARES[1]:
            return math.sqrt(square)
        unit = float(abs(of(self.truth, self.guess)).max()) or 1.0
        return unit * math.sqrt(self.mean_square(lambda truth, guess: of(truth, guess) / unit))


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
    return Amounts.read(y_true, y_pred, sample_weight).mean_square(np.subtract)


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
    return Amounts.read(y_true, y_pred, sample_weight).root_mean_square(np.subtract)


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
    rows = Amounts.read(y_true, y_pred, sample_weight)
    return rows.mean(lambda truth, guess: abs(guess - truth))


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
    rows = Amounts.read(y_true, y_pred, sample_weight)
    return rows.mean(lambda truth, guess: (guess - truth) * ((guess > truth) - quantile))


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
    rows = Amounts.read(y_true, y_pred, sample_weight)
    centre = rows.mean(lambda truth, _: truth)
    spread = rows.root_mean_square(lambda truth, _: truth - centre)
    if spread < _NEARLY_CONSTANT * abs(centre):
        # The rounding of the mean matters here. From one of its values, a constant is exactly 0.
        offsets = rows._replace(truth=rows.truth - rows.truth[0])
        shift = offsets.mean(lambda truth, _: truth)
        spread = offsets.root_mean_square(lambda truth, _: truth - shift)
    if spread == 0:
        raise Undefined("the truth is the same in every row")
    return 1 - (rows.root_mean_square(np.subtract) / spread) ** 2
