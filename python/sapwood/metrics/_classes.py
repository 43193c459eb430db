"""Metrics of predicted labels. All come from the same four counts for each class."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._parameters import checked, real
from .._types import Floats, Indices, Label, Vector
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
class Counts:
    """Each class against the rest: true and false positives and negatives."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @classmethod
    def of(cls, truth: Indices, guess: Indices, weights: Floats, n_classes: int) -> "Counts":
        def by_class(codes: Indices, chosen: Any) -> Floats:
            return np.bincount(codes, weights * chosen, n_classes).astype(np.float64)

        tp, fp, fn = (
            by_class(truth, truth == guess),
            by_class(guess, truth != guess),
            by_class(truth, truth != guess),
        )
        # Subtraction leaves dust where weights are not whole, so count whether any row is a true
        # negative.
        involved = np.bincount(truth, weights > 0, n_classes) + np.bincount(
            guess, (weights > 0) & (truth != guess), n_classes
        )
        return cls(
            tp,
            fp,
            fn,
            np.where(involved < np.count_nonzero(weights), weights.sum() - tp - fp - fn, 0.0),
        )

    def kappa(self) -> float:
        total = (self.tp + self.fn).sum()
        actual, predicted = (self.tp + self.fn) / total, (self.tp + self.fp) / total
        return float(1 - ratio(self.fn.sum() / total, actual @ (1 - predicted)))


#: The numerator and denominator of each rate, and what an empty denominator means.
RATES: dict[str, tuple[Callable[[Counts], tuple[Floats, Floats]], str]] = {
    "sensitivity": (lambda c: (c.tp, c.tp + c.fn), "no row is truly {}"),
    "specificity": (lambda c: (c.tn, c.tn + c.fp), "every row is truly {}"),
    "precision": (lambda c: (c.tp, c.tp + c.fp), "no row is predicted as {}"),
    "negative_predictive_value": (lambda c: (c.tn, c.tn + c.fn), "every row is predicted as {}"),
    "f1": (lambda c: (2 * c.tp, 2 * c.tp + c.fp + c.fn), "no row is, or is predicted as, {}"),
}


def read(
    y_true: Vector, y_pred: Vector, labels: Labels, sample_weight: Vector
) -> tuple[list[Label], Indices, Indices, Floats]:
    """The labels, and the truth, prediction and weight of each row that has any weight."""
    found, (truth, guess) = align(labels, y_true=y_true, y_pred=y_pred)
    weights = weights_for(sample_weight, len(truth), len(guess))
    if weights.all():
        return found, truth, guess, weights
    names, kept = np.array(found, dtype=object), weights > 0
    return read(names[truth[kept]], names[guess[kept]], labels, weights[kept])


def _counts(y_true: Vector, y_pred: Vector, sample_weight: Vector) -> Counts:
    labels, *rows = read(y_true, y_pred, None, sample_weight)
    return Counts.of(*rows, n_classes=len(labels))  # type: ignore[arg-type, misc]


def _rate(
    name: str,
    parts: Callable[[Counts], tuple[Floats, Floats]],
    reason: str,
    rows: tuple[list[Label], Indices, Indices, Floats],
    positive: Label | None,
    average: Average,
) -> float:
    check_average(positive, average)
    labels, truth, guess, weights = rows
    chosen = None if average else find_positive(labels, positive)
    counts = Counts.of(truth, guess, weights, len(labels))
    top, bottom = parts(counts)
    blank: int | None
    if chosen is not None or average == "micro":
        value = float(
            ratio(top.sum(), bottom.sum()) if chosen is None else ratio(top, bottom)[chosen]
        )
        blank = (chosen or 0) if np.isnan(value) else None
    else:
        value, blank = averaged(ratio(top, bottom), counts.tp + counts.fn, average)
    return value if blank is None else undefined(name, reason.format(repr(labels[blank])))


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


def _rate_metric(name: str, description: str) -> Rate:
    def metric(
        y_true: Vector,
        y_pred: Vector,
        *,
        positive: Label | None = None,
        average: Average = None,
        labels: Labels = None,
        sample_weight: Vector = None,
    ) -> float:
        return _rate(
            name, *RATES[name], read(y_true, y_pred, labels, sample_weight), positive, average
        )

    metric.__name__ = metric.__qualname__ = name
    metric.__doc__ = description
    return metric


sensitivity = _rate_metric("sensitivity", "The share of positives that are found: the recall.")
specificity = _rate_metric("specificity", "The share of negatives that are predicted negative.")
precision = _rate_metric("precision", "The share of predicted positives that are positive.")
negative_predictive_value = _rate_metric(
    "negative_predictive_value", "The share of predicted negatives that are negative."
)
f1 = _rate_metric("f1", "The harmonic mean of precision and sensitivity.")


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
    """The harmonic mean of precision and sensitivity, the second counting `beta` times."""
    square = checked("beta", beta, real(0)) ** 2

    def parts(c: Counts) -> tuple[Floats, Floats]:
        return (1 + square) * c.tp, (1 + square) * c.tp + square * c.fn + c.fp

    return _rate(
        "f_beta",
        parts,
        RATES["f1"][1],
        read(y_true, y_pred, labels, sample_weight),
        positive,
        average,
    )


def accuracy(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The share of rows that are predicted correctly."""
    counts = _counts(y_true, y_pred, sample_weight)
    return float(counts.tp.sum() / (counts.tp.sum() + counts.fn.sum()))


def balanced_accuracy(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """The mean sensitivity of the classes that truly occur."""
    counts = _counts(y_true, y_pred, sample_weight)
    sensitivities = ratio(counts.tp, counts.tp + counts.fn)
    if np.isfinite(sensitivities).sum() < 2:
        return undefined("balanced_accuracy", "only one class truly occurs")
    return float(np.nanmean(sensitivities))


def kappa(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """Cohen's kappa: the agreement beyond that of chance, as a share of the most possible."""
    value = _counts(y_true, y_pred, sample_weight).kappa()
    return undefined("kappa", "only one class occurs") if np.isnan(value) else value


def matthews(y_true: Vector, y_pred: Vector, *, sample_weight: Vector = None) -> float:
    """Matthews' correlation between the truth and the prediction."""
    c = _counts(y_true, y_pred, sample_weight)
    actual, predicted = c.tp + c.fn, c.tp + c.fp
    if min(np.count_nonzero(actual), np.count_nonzero(predicted)) < 2:
        return undefined("matthews", "the truth or the prediction is the same in every row")
    agreement, actual, predicted = (
        c.tp.sum() / actual.sum(),
        actual / actual.sum(),
        predicted / actual.sum(),
    )
    return float(
        (agreement - actual @ predicted)
        / np.sqrt((1 - actual @ actual) * (1 - predicted @ predicted))
    )
