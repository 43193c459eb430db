"""The confusion table, with all that caret reports of it."""

from functools import cached_property
from typing import Any

import numpy as np

from .._reports.report import Report, count
from .._reports.table import Table, format_cell
from .._types import Array, Floats, Label, Vector
from ._binomial import Trials, are_counts
from ._classes import RATES, Counts, Labelled, read
from ._common import Labels, find_positive, ratio, rescaled

#: With more classes, a report lists the commonest mistakes in place of the whole table.
_MAX_CLASSES_SHOWN = 19
_N_MISTAKES_SHOWN = 20
#: With more, a report has a row of rates for each class in place of a column.
_MAX_CLASSES_ACROSS = 8
#: The square table then takes 2 GB.
_MAX_CLASSES_IN_SQUARE = 16_384


def counts_table(labels: Any, counts: Array, **more: Floats) -> Table:
    """A confusion table whose corner names its axes."""
    is_whole = np.array_equal(counts, np.round(counts)) and counts.max() < 2**62
    columns = counts.astype(np.int64).T if is_whole else counts.T
    names = [f"{label} " if label in more else str(label) for label in labels]
    return Table(
        {"truth \\ prediction": list(labels)} | dict(zip(names, columns, strict=True)) | more
    )


class ConfusionMatrix:
    """What `confusion_matrix` returns. It prints as a report.

    Attributes
    ----------
    labels : list
        The classes, in order.
    positive : label or None
        The class whose rates are printed.
    accuracy, kappa : float
        As the metrics of these names give them.
    accuracy_interval : tuple of float
        Exact (Clopper-Pearson), at 95%.
    no_information_rate : float
        The share of the commonest class.
    accuracy_p_value : float
        One-sided, that the accuracy is above the no-information rate.
    mcnemar_p_value : float
        That mistakes are as common in one direction as in the other. As in R, it is NaN if some
        two classes are never confused.
    by_class : Table
        The rates of each class against the rest.
    cells : Table
        The `truth`, `prediction` and `count` of each cell that is not empty.

    Examples
    --------
    >>> matrix = sw.metrics.confusion_matrix(["a", "a", "b"], ["a", "b", "b"])
    >>> matrix.cells
    truth  prediction  count
    a      a               1
    a      b               1
    b      b               1
    """

    def __init__(self, _rows: Labelled, _positive: Label | None, _is_weighted: bool) -> None:
        self.labels, truth, guess, weights = _rows
        self.positive = _positive
        places, cell_of_row = np.unique(truth * len(self.labels) + guess, return_inverse=True)
        self._places = np.divmod(places, len(self.labels))
        names = np.array(self.labels, object)
        self.cells = Table(
            {
                "truth": names[self._places[0]],
                "prediction": names[self._places[1]],
                "count": np.bincount(cell_of_row, weights if _is_weighted else None),
            }
        )
        counts = Counts.of(_rows)
        self.accuracy = counts.accuracy()
        self.kappa = counts.kappa()
        self.by_class = _rates_by_class(self.labels, counts)
        self.no_information_rate = min(float(self.by_class["prevalence"].max()), 1.0)
        count_trials = Trials.counted if are_counts(weights) else Trials.effective
        trials = count_trials(truth == guess, weights)
        self.accuracy_interval = trials.interval(0.95)
        self.accuracy_p_value = trials.p_value_above(self.no_information_rate)
        self.mcnemar_p_value = _mcnemar(_rows)

    @cached_property
    def counts(self) -> Array:
        """The square table, with the truth in rows and the prediction in columns."""
        n_classes = len(self.labels)
        if n_classes > _MAX_CLASSES_IN_SQUARE:
            raise ValueError(
                f"there are {n_classes:,} classes, and the limit for a square table is "
                f"{_MAX_CLASSES_IN_SQUARE:,}: use cells"
            )
        counts = np.zeros((n_classes, n_classes), self.cells["count"].dtype)
        counts[self._places] = self.cells["count"]
        return counts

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
        has_blanks = any(np.isnan(self.by_class[name]).any() for name in RATES)
        blanks = "A rate is nan where no row is in its denominator." if has_blanks else ""
        return Report.of(*self._counts_shown(), overall, self._rates_shown(), blanks)

    def _counts_shown(self) -> tuple["str | Table", ...]:
        if len(self.labels) <= _MAX_CLASSES_SHOWN:
            return (counts_table(self.labels, self.counts),)
        mistakes = self.cells.take(self._places[0] != self._places[1])
        commonest = np.argsort(-mistakes["count"], kind="stable")[:_N_MISTAKES_SHOWN]
        heading = "the commonest mistakes" if len(mistakes) else "no mistakes"
        return f"{count(len(self.labels), 'class', 'classes')}; {heading}", mistakes.take(commonest)

    def _rates_shown(self) -> Table:
        table = self.by_class
        if self.positive is not None:
            table = table.take([self.labels.index(self.positive)])
        if len(table) > _MAX_CLASSES_ACROSS:
            return table
        measures = table.columns[1:]
        values = np.array([table[name] for name in measures]).T
        columns = dict(zip(map(str, table["class"]), values, strict=True))
        return Table({"as the positive class": measures} | columns)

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

    The interval and the tests assume independent rows. They take whole-number weights for repeated
    rows, and allow for the unevenness of other weights.

    Parameters
    ----------
    y_true, y_pred, labels
    positive : label, optional
        Narrows the printed rates to this class.
    sample_weight

    Examples
    --------
    >>> matrix = sw.metrics.confusion_matrix([0, 0, 1, 1, 1], [0, 0, 0, 1, 1])
    >>> matrix.counts
    array([[2, 0],
           [1, 2]])
    >>> matrix.accuracy
    0.8
    """
    rows = read(y_true, y_pred, labels, sample_weight)
    if positive is not None:
        positive = rows.labels[find_positive(rows.labels, positive)]
    return ConfusionMatrix(rows, positive, sample_weight is not None)


def _rates_by_class(labels: list[Label], counts: Counts) -> Table:
    rates = {name: ratio(*parts(counts)) for name, (parts, _) in RATES.items()}
    actual, predicted = counts.shares()
    rates |= {
        "prevalence": actual,
        "detection_rate": counts.tp / (counts.tp + counts.fn).sum(),
        "detection_prevalence": predicted,
        "balanced_accuracy": (rates["sensitivity"] + rates["specificity"]) / 2,
    }
    return Table({"class": labels} | rates)


def _mcnemar(rows: Labelled) -> float:
    """As R's mcnemar.test: corrected for continuity with two classes, and Bowker's with more."""
    from scipy import special

    n_classes = len(rows.labels)
    n_pairs = n_classes * (n_classes - 1) // 2
    is_wrong = rows.truth != rows.guess
    truth = rows.truth[is_wrong]
    guess = rows.guess[is_wrong]
    keys = np.minimum(truth, guess) * n_classes + np.maximum(truth, guess)
    confused, pairs = np.unique(keys, return_inverse=True)
    if n_pairs == 0 or len(confused) < n_pairs:
        return float("nan")
    weights = rows.weights[is_wrong]
    if not are_counts(rows.weights):
        # Each pair's mistakes are scaled to their effective number.
        weights = rescaled(weights)
        weights = (
            weights * ratio(np.bincount(pairs, weights), np.bincount(pairs, weights**2))[pairs]
        )
    gaps = abs(np.bincount(pairs, np.where(truth < guess, weights, -weights)))
    if n_pairs == 1:
        gaps = np.maximum(gaps - 1, 0)
    return float(special.chdtrc(n_pairs, np.sum(gaps * ratio(gaps, np.bincount(pairs, weights)))))
