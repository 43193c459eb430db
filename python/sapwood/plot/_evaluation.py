"""Pictures of predictions against the truth."""

from typing import Any, Literal

import numpy as np

from .. import _input, metrics
from .._types import Floats, Label, Vector
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    SQUARE,
    Axes,
    add_curve,
    axes,
    dots,
    legend,
    name_columns,
    shortened,
    text,
)

#: More counts than this along a side would not be legible.
_MAX_COUNTED_CLASSES = 40
_UNIT = (-0.02, 1.02)


def predicted_vs_observed(y_true: Vector, y_pred: Vector, *, ax: Axes | None = None) -> Axes:
    """Each row's prediction against its target, with the line of perfect prediction.

    A target with a long tail gets logarithmic axes.

    Parameters
    ----------
    y_true, y_pred, ax

    Examples
    --------
    >>> X, y = sw.datasets.load_polls_2008()
    >>> ax = sw.plot.predicted_vs_observed(y, sw.LinearRegression().fit(X, y).predict(X))
    """
    _input.check_alignment(y_true=y_true, y_pred=y_pred)
    truth = _input.read_values(y_true, "y_true")
    predicted = _input.read_values(y_pred, "y_pred")
    if len(truth) != len(predicted) or not len(truth):
        raise ValueError(f"y_true has {len(truth)} rows, and y_pred has {len(predicted)}")
    ax = axes(ax, "observed", "predicted", SQUARE)
    ax.scatter(truth, predicted, **dots(len(truth)))
    if _is_skewed(truth, predicted):
        # Zeros have no logarithm, so they get a short linear stretch.
        for values, set_scale in ((truth, ax.set_xscale), (predicted, ax.set_yscale)):
            if values.min() > 0:
                set_scale("log")
            else:
                step = np.quantile(abs(values[values != 0]), 0.05) if values.any() else 1
                set_scale("symlog", linthresh=10 ** np.floor(np.log10(step)))
    else:
        ax.locator_params(nbins=5)
    # Each axis keeps the range of its own values, since predictions may spread far less.
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ticks = ax.xaxis.get_transform()
    low, high = ticks.transform(ax.get_xlim())
    line = ticks.inverted().transform(np.linspace(low, high, 200))
    ax.plot(line, line, color=GREY, ls=":")
    return ax


def _is_skewed(truth: Floats, predicted: Floats) -> bool:
    """Whether nine rows in ten would crowd into a tenth of a linear axis."""
    is_crowded = np.quantile(truth, 0.9) < 0.1 * truth.max() and truth.min() >= 0
    return bool(is_crowded and np.median(predicted) > 0)


def lift(
    y_true: Vector,
    y_pred: Vector,
    *,
    n_bins: int = 10,
    exposure: Vector = None,
    positive: Label | None = None,
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """Actual against expected, in bins of rising prediction. Use held-out rows.

    A model that tells rows apart has a steep curve, and one that is unbiased has two that agree.

    Parameters
    ----------
    y_true
    y_pred, n_bins, exposure
        As for `metrics.lift_table`.
    positive, sample_weight, ax

    Examples
    --------
    >>> X, y = sw.datasets.load_wages()
    >>> ax = sw.plot.lift(y, sw.LinearRegression().fit(X, y).predict(X))
    """
    table = metrics.lift_table(
        y_true,
        y_pred,
        n_bins=n_bins,
        exposure=exposure,
        positive=positive,
        sample_weight=sample_weight,
    )
    mean = "mean" if exposure is None else "mean for a unit of exposure"
    ax = axes(ax, "bin, from the lowest predictions to the highest", mean)
    handles = ax.plot(table["bin"], table["observed"], color=BLUE, marker="o", lw=2)
    handles += ax.plot(table["bin"], table["predicted"], color=ORANGE, marker="^", ls="--")
    overall = np.average(table["observed"], weights=table["weight"])
    handles.append(ax.axhline(overall, color=GREY, ls=":", lw=1))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    legend(ax, handles, ["observed", "predicted", "all rows"])
    return ax


def confusion_matrix(y_true: Any, y_pred: Vector = None, *, ax: Axes | None = None) -> Axes:
    """A heat map of counts, shaded by their share of each true class.

    Parameters
    ----------
    y_true : vector or ConfusionMatrix
        The observed labels, or the result of `metrics.confusion_matrix`.
    y_pred : vector, optional
        The predicted labels, if `y_true` is a vector.
    ax

    Examples
    --------
    >>> ax = sw.plot.confusion_matrix(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    """
    is_report = isinstance(y_true, metrics.ConfusionMatrix)
    report = y_true if is_report else metrics.confusion_matrix(y_true, y_pred)
    counts = report.counts
    n_classes = len(counts)
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, np.nan)
    side = min(3.4 + 0.3 * n_classes, 14)
    ax = axes(ax, "prediction", "truth", (side, side))
    ax.imshow(shares, "Blues", vmin=0, vmax=1)
    name_columns(ax, list(report.labels))
    ax.set_yticks(ax.get_xticks(), [label.get_text() for label in ax.get_xticklabels()])
    ax.set_xlim(-0.5, n_classes - 0.5)
    if n_classes <= _MAX_COUNTED_CLASSES:
        # Among many classes, zeros would hide the errors.
        for row, column in np.argwhere((counts > 0) | (n_classes <= 10)):
            shade = "white" if shares[row, column] > 0.55 else "black"
            number = text(counts[row, column].item())
            ax.text(column, row, number, ha="center", va="center", color=shade)
    return ax


def _named(name: str, fact: str) -> str:
    return f"{shortened(str(name), 24)}: {fact}" if name else fact


def roc_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    name: str = "",
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve, with its area. Call it again with `ax` to add a model.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The scores of the positive class, or a column for each class.
    positive
    name : str, optional
        The curve's name in the legend.
    sample_weight, ax

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> ax = None
    >>> for name, model in {"Bayes": sw.NaiveBayes(), "logistic": sw.LogisticRegression()}.items():
    ...     chances = model.fit(X, y).predict_proba(X)
    ...     ax = sw.plot.roc_curve(y, chances, positive=7, name=name, ax=ax)
    """
    options: dict[str, Any] = {"positive": positive, "sample_weight": sample_weight}
    curve = metrics.roc_curve(y_true, y_pred, **options)
    label = _named(name, f"AUC {metrics.roc_auc(y_true, y_pred, **options):.3f}")
    ax = axes(ax, "1 - specificity", "sensitivity", SQUARE)
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    add_curve(ax, curve["false_positive_rate"], curve["true_positive_rate"], label)
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return ax


def precision_recall_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    name: str = "",
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """Precision against recall, above the prevalence. Call it again with `ax` to add a model.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The scores of the positive class, or a column for each class.
    positive
    name : str, optional
        The curve's name in the legend.
    sample_weight, ax

    Examples
    --------
    >>> ax = sw.plot.precision_recall_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8], name="forest")
    """
    options: dict[str, Any] = {"positive": positive, "sample_weight": sample_weight}
    curve = metrics.precision_recall_curve(y_true, y_pred, **options)
    area = metrics.average_precision(y_true, y_pred, **options)
    ax = axes(ax, "recall", "precision", SQUARE)
    ax.axhline(curve["precision"][-1], color=GREY, ls=":", lw=1)
    recall = np.append(0, curve["recall"])
    precision = np.append(curve["precision"][0], curve["precision"])
    label = _named(name, f"average precision {area:.3f}")
    add_curve(ax, recall, precision, label, drawstyle="steps-pre")
    ax.set(xlim=_UNIT, ylim=_UNIT)
    return ax


def calibration(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    n_bins: int = 10,
    strategy: Literal["quantile", "uniform"] = "quantile",
    name: str = "",
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """The observed rate against the predicted probability, in bins, with 95% intervals.

    Use held-out rows. Call it again with `ax` to add a model.

    Parameters
    ----------
    y_true
    y_pred : vector or table
        The probability of the positive class, or a column for each class.
    positive
    n_bins, strategy
        As for `metrics.calibration_table`.
    name : str, optional
        The curve's name in the legend.
    sample_weight, ax

    Examples
    --------
    >>> model = sw.NaiveBayes().fit(*sw.datasets.load_mnist_27("train"))
    >>> X, y = sw.datasets.load_mnist_27("test")
    >>> ax = sw.plot.calibration(y, model.predict_proba(X), positive=7, n_bins=5)
    """
    options: dict[str, Any] = {"positive": positive, "sample_weight": sample_weight}
    table = metrics.calibration_table(y_true, y_pred, n_bins=n_bins, strategy=strategy, **options)
    ax = axes(ax, "predicted probability", "observed rate", SQUARE)
    ax.axline((0, 0), slope=1, color=GREY, ls=":", lw=1)
    shade = add_curve(ax, table["predicted"], table["observed"], name, marker="o", ms=4, lw=1.5)
    ax.vlines(table["predicted"], table["conf_low"], table["conf_high"], color=shade, lw=1)
    # The probabilities of a rare event would fill only a corner of the unit square.
    largest = min(max(ax.dataLim.xmax, ax.dataLim.ymax), 1)
    limits = (-0.02 * largest, 1.04 * largest)
    ax.set(xlim=limits, ylim=limits)
    return ax
