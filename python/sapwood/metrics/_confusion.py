"""The confusion table, with all that caret reports of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import MAX_CLASSES
from .._report import Report
from .._table import Table, format_cell
from .._types import Array, Floats, Label, Vector
from ._classes import RATES, Counts, read
from ._common import Labels, find_positive, ratio


def counts_table(labels: Any, counts: Array, **more: Floats) -> Table:
    """A confusion table whose corner names its axes."""
    is_whole = np.array_equal(counts, np.round(counts)) and counts.max() < 2**62
    columns = counts.astype(np.int64).T if is_whole else counts.T
    names = [f"{label} " if label in more else str(label) for label in labels]
    return Table(
        {"truth \\ prediction": list(labels)} | dict(zip(names, columns, strict=True)) | more
    )


@dataclass(repr=False, eq=False)
class ConfusionMatrix:
    """What `confusion_matrix` returns. It prints as a report."""

    labels: list[Label]
    positive: Label | None
    #: The truth is in rows, and the prediction in columns.
    counts: Array
    accuracy: float
    #: Exact (Clopper-Pearson), at 95%.
    accuracy_interval: tuple[float, float]
    #: The share of the commonest class.
    no_information_rate: float
    #: One-sided, that the accuracy is above the no-information rate.
    accuracy_p_value: float
    kappa: float
    #: That mistakes are as common in one direction as in the other.
    mcnemar_p_value: float
    #: Each class against the rest.
    by_class: Table

    def summary(self) -> Report:
        """The table and its statistics."""
        low, high = self.accuracy_interval
        overall = (
            f"Accuracy: {self.accuracy:.4f} (95% interval {low:.4f} to {high:.4f})\n"
            f"No-information rate: {self.no_information_rate:.4f}; "
            f"p-value that accuracy is higher: {format_cell(self.accuracy_p_value)}\n"
            f"Kappa: {self.kappa:.4f}\n"
            f"McNemar's test p-value: {format_cell(self.mcnemar_p_value)}"
        )
        table = (
            self.by_class
            if self.positive is None
            else self.by_class.take([self.labels.index(self.positive)])
        )
        if len(table) <= 8:
            measures = table.columns[1:]
            values = np.array([table[name] for name in measures]).T
            table = Table(
                {"as the positive class": measures}
                | dict(zip(map(str, table["class"]), values, strict=True))
            )
        has_blanks = any(np.isnan(self.by_class[name]).any() for name in RATES)
        blanks = "A rate is nan where no row is in its denominator." if has_blanks else ""
        return Report.of(counts_table(self.labels, self.counts), overall, table, blanks)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def confusion_matrix(
    y_true: Vector,
    y_pred: Vector,
    *,
    labels: Labels = None,
    positive: Label | None = None,
    sample_weight: Vector = None,
) -> ConfusionMatrix:
    """The counts of truth against prediction, with caret's statistics.

    `labels` sets the classes and their order. `positive` narrows the printed rates to that class.
    """
    from scipy import special

    found, truth, guess, weights = read(y_true, y_pred, labels, sample_weight)
    if positive is not None:
        positive = found[find_positive(found, positive)]
    n_classes, total = len(found), weights.sum()
    if n_classes > MAX_CLASSES:
        raise ValueError(f"there are {n_classes} classes and the limit is {MAX_CLASSES}")
    counts = np.bincount(truth * n_classes + guess, weights, n_classes**2).reshape(
        n_classes, n_classes
    )
    each = Counts.of(truth, guess, weights, n_classes)
    rates = {name: ratio(*parts(each)) for name, (parts, _) in RATES.items()}
    rates |= {
        "prevalence": (each.tp + each.fn) / total,
        "detection_rate": each.tp / total,
        "detection_prevalence": (each.tp + each.fp) / total,
        "balanced_accuracy": (rates["sensitivity"] + rates["specificity"]) / 2,
    }
    # The tests need counts. Weights that are not whole are scaled to their effective sample size.
    is_whole = np.array_equal(weights, np.round(weights))
    to_counts = 1.0 if is_whole else 1 / (weights @ (weights / total))
    right, wrong = each.tp.sum() * to_counts, each.fn.sum() * to_counts
    baseline = min(float(rates["prevalence"].max()), 1.0)
    return ConfusionMatrix(
        labels=found,
        positive=positive,
        counts=counts.astype(np.int64) if sample_weight is None else counts,
        accuracy=float(right / (right + wrong)),
        accuracy_interval=(
            float(special.betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
            float(special.betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
        ),
        no_information_rate=baseline,
        accuracy_p_value=float(special.betainc(right, wrong + 1, baseline)) if right else 1.0,
        kappa=each.kappa(),
        mcnemar_p_value=_mcnemar(counts * to_counts),
        by_class=Table({"class": found} | rates),
    )


def _mcnemar(counts: Array) -> float:
    """As R's mcnemar.test: corrected for continuity with two classes, and Bowker's with more."""
    from scipy import special

    pairs = np.triu_indices(len(counts), 1)
    gaps, sums = abs(counts - counts.T)[pairs], (counts + counts.T)[pairs]
    if len(gaps) == 1:
        gaps = np.maximum(gaps - 1, 0)
    return (
        float(special.chdtrc(len(gaps), ratio(gaps**2, sums).sum())) if len(gaps) else float("nan")
    )
