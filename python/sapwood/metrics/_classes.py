"""Metrics of predicted labels. All come from the same four counts for each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from .._input import check_alignment
from .._parameters import checked, real
from .._types import Floats, Indices, Label, Vector
from ._common import (
    Average,
    Labels,
    Undefined,
    align,
    averaged,
    check_average,
    find_positive,
    nan_if_undefined,
    ratio,
    rescaled,
    weights_for,
)


class Labelled(NamedTuple):
    """The rows that have any weight, with the truth and the prediction as positions in `labels`."""

    labels: list[Label]
    truth: Indices
    guess: Indices
    weights: Floats


def read(y_true: Vector, y_pred: Vector, labels: Labels, sample_weight: Vector) -> Labelled:
    check_alignment(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
    found, (truth, guess) = align(labels, y_true=y_true, y_pred=y_pred)
    weights = weights_for(sample_weight, len(truth), len(guess))
    if weights.all():
        return Labelled(found, truth, guess, weights)
    names = np.array(found, dtype=object)
    kept = weights > 0
    return read(names[truth[kept]], names[guess[kept]], labels, weights[kept])


@dataclass
class Counts:
    """Each class against the rest: true and false positives and negatives, in a common unit."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, rows: Labelled) -> "Counts":
        weights = rescaled(rows.weights)
        is_wrong = rows.truth != rows.guess

        def by_class(codes: Indices, amounts: Any) -> Floats:
            return np.bincount(codes, amounts, len(rows.labels)).astype(np.float64)

        tp = by_class(rows.truth, weights * ~is_wrong)
        fp = by_class(rows.guess, weights * is_wrong)
        fn = by_class(rows.truth, weights * is_wrong)
        # Subtraction leaves dust where weights are not whole, so count whether any row is a true
        # negative.
        n_involved = by_class(rows.truth, None) + by_class(rows.guess, is_wrong)
        tn = np.where(n_involved < len(weights), weights.sum() - tp - fp - fn, 0.0)
        return cls(tp, fp, fn, tn)

    def shares(self) -> tuple[Floats, Floats]:
        """Each class's share of the truth, and of the prediction."""
        total = (self.tp + self.fn).sum()
        return (self.tp + self.fn) / total, (self.tp + self.fp) / total

    def accuracy(self) -> float:
        return float(self.tp.sum() / (self.tp.sum() + self.fn.sum()))

    def kappa(self) -> float:
        actual, predicted = self.shares()
        error_rate = self.fn.sum() / (self.tp + self.fn).sum()
        return float(1 - ratio(error_rate, actual @ (1 - predicted)))


#: The numerator and denominator of each rate, and what an empty denominator means.
RATES: dict[str, tuple[Callable[[Counts], tuple[Floats, Floats]], str]] = {
    "sensitivity": (lambda c: (c.tp, c.tp + c.fn), "no row is truly {}"),
    "specificity": (lambda c: (c.tn, c.tn + c.fp), "every row is truly {}"),
    "precision": (lambda c: (c.tp, c.tp + c.fp), "no row is predicted as {}"),
    "negative_predictive_value": (lambda c: (c.tn, c.tn + c.fn), "every row is predicted as {}"),
    "f1": (lambda c: (2 * c.tp, 2 * c.tp + c.fp + c.fn), "no row is, or is predicted as, {}"),
}


def _rate(
    parts: Callable[[Counts], tuple[Floats, Floats]],
    reason: str,
    rows: Labelled,
    positive: Label | None,
    average: Average,
) -> float:
    check_average(positive, average)
    chosen = 0 if average else find_positive(rows.labels, positive)
    counts = Counts.of(rows)
    top, bottom = parts(counts)
    if average is None:
        value = float(ratio(top, bottom)[chosen])
    elif average == "micro":
        value = float(ratio(top.sum(), bottom.sum()))
    else:
        value, blank = averaged(ratio(top, bottom), counts.tp + counts.fn, average)
        if blank is not None:
            raise Undefined(reason.format(repr(rows.labels[blank])))
    if np.isnan(value):
        raise Undefined(reason.format(repr(rows.labels[chosen])))
    return value


class Rate(Protocol):
    def __call__(
        self,
        y_true: Vector,
        y_pred: Vector,
        *,
        positive: Label | None = None,
        average: Average = None,
        labels: Labels = None,
        sample_weight: Vector = None,
    ) -> float: ...


def _rate_metric(name: str, description: str, example: str) -> Rate:
    def metric(
        y_true: Vector,
        y_pred: Vector,
        *,
        positive: Label | None = None,
        average: Average = None,
        labels: Labels = None,
        sample_weight: Vector = None,
    ) -> float:
        return _rate(*RATES[name], read(y_true, y_pred, labels, sample_weight), positive, average)

    metric.__name__ = name
    metric.__qualname__ = name
    metric.__doc__ = f"""{description}

    Parameters
    ----------
    y_true, y_pred, positive, average, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.{name}([0, 0, 1, 1, 1], [0, 0, 0, 1, 1])
    {example}
    """
    return nan_if_undefined(metric)


sensitivity = _rate_metric(
    "sensitivity", "The share of positives that are found: the recall.", "0.666..."
)
specificity = _rate_metric(
    "specificity", "The share of negatives that are predicted negative.", "1.0"
)
precision = _rate_metric("precision", "The share of predicted positives that are positive.", "1.0")
negative_predictive_value = _rate_metric(
    "negative_predictive_value", "The share of predicted negatives that are negative.", "0.666..."
)
f1 = _rate_metric("f1", "The harmonic mean of precision and sensitivity.", "0.8")


@nan_if_undefined
def f_beta(
    y_true: Vector,
    y_pred: Vector,
    *,
    beta: float = 1.0,
    positive: Label | None = None,
    average: Average = None,
    labels: Labels = None,
    sample_weight: Vector = None,
) -> float:
    """A weighted harmonic mean of precision and sensitivity.

    Parameters
    ----------
    y_true, y_pred
    beta : float, default 1
        How many times as much sensitivity counts.
    positive, average, labels, sample_weight

    Examples
    --------
    >>> sw.metrics.f_beta([0, 0, 1, 1, 1], [0, 0, 0, 1, 1], beta=2)
    0.714...
    """
    square = checked("beta", beta, real(0)) ** 2

    def parts(c: Counts) -> tuple[Floats, Floats]:
        return (1 + square) * c.tp, (1 + square) * c.tp + square * c.fn + c.fp

    rows = read(y_true, y_pred, labels, sample_weight)
    return _rate(parts, RATES["f1"][1], rows, positive, average)


def accuracy(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The share of rows that are predicted correctly.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.accuracy(["a", "b", "b", "c"], ["a", "b", "c", "c"])
    0.75
    """
    rows = read(y_true, y_pred, None, sample_weight)
    return float(np.sum(rows.weights * (rows.truth == rows.guess)) / rows.weights.sum())


@nan_if_undefined
def balanced_accuracy(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean sensitivity of the classes that truly occur.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.balanced_accuracy([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    counts = Counts.of(read(y_true, y_pred, None, sample_weight))
    sensitivities = ratio(counts.tp, counts.tp + counts.fn)
    if np.isfinite(sensitivities).sum() < 2:
        raise Undefined("only one class truly occurs")
    return float(np.nanmean(sensitivities))


@nan_if_undefined
def kappa(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """Cohen's kappa: the agreement beyond that of chance, as a share of the most possible.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.kappa([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    """
    value = Counts.of(read(y_true, y_pred, None, sample_weight)).kappa()
    if np.isnan(value):
        raise Undefined("only one class occurs")
    return value


@nan_if_undefined
def matthews(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """Matthews' correlation between the truth and the prediction.

    Parameters
    ----------
    y_true, y_pred, sample_weight

    Examples
    --------
    >>> sw.metrics.matthews([0, 0, 1, 1], [0, 0, 0, 1])
    0.577...
    """
    counts = Counts.of(read(y_true, y_pred, None, sample_weight))
    actual, predicted = counts.shares()
    if min(np.count_nonzero(actual), np.count_nonzero(predicted)) < 2:
        raise Undefined("the truth or the prediction is the same in every row")
    spread = np.sqrt((1 - actual @ actual) * (1 - predicted @ predicted))
    return float((counts.accuracy() - actual @ predicted) / spread)
