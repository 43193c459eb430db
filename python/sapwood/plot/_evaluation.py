"""Pictures of predictions against the truth, and of resampling results."""

from typing import Any, Literal

import numpy as np

from .. import _input, metrics
from .._table import Table
from .._types import Label, Vector
from ..metrics._common import ratio
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    Axes,
    axes,
    colour,
    legend,
    marker,
    name_rows,
    rows_size,
    text,
)

_SQUARE = (4.8, 4.6)


def predicted_vs_observed(y_true: Vector, y_pred: Vector, *, ax: Axes | None = None) -> Axes:
    """Each row's prediction against its target, with the line of perfect prediction."""
    truth, ax = _input.read_values(y_true, "y_true"), axes(ax, "observed", "predicted", _SQUARE)
    ax.scatter(
        truth,
        _input.read_values(y_pred, "y_pred"),
        s=12,
        color=BLUE,
        alpha=float(np.clip(300 / len(truth), 0.05, 0.6)),
        lw=0,
    )
    ax.axline((truth.mean(), truth.mean()), slope=1, color=GREY, ls=":")
    ax.set_aspect("equal", "datalim")
    return ax


def confusion_matrix(y_true: Any, y_pred: Vector = None, *, ax: Axes | None = None) -> Axes:
    """A heat map of counts, shaded by share of each true class. It also takes a finished report."""
    report = (
        y_true
        if isinstance(y_true, metrics.ConfusionMatrix)
        else metrics.confusion_matrix(y_true, y_pred)
    )
    labels, side = (
        [text(label, 20) for label in report.labels],
        min(3.4 + 0.35 * len(report.labels), 14),
    )
    ax, shares = (
        axes(ax, "prediction", "truth", (side, side)),
        ratio(report.counts, report.counts.sum(axis=1, keepdims=True)),
    )
    ax.imshow(shares, "Blues", vmin=0, vmax=1)
    is_long = max(map(len, labels)) > 4
    ax.set_xticks(
        range(len(labels)), labels, rotation=40 * is_long, ha="right" if is_long else "center"
    )
    ax.set_yticks(range(len(labels)), labels)
    for (row, column), number in np.ndenumerate(
        report.counts if len(labels) <= 25 else np.empty((0, 0))
    ):
        ax.text(
            column,
            row,
            text(number.item()),
            ha="center",
            va="center",
            color="white" if shares[row, column] > 0.55 else "black",
        )
    return ax


def _add_curve(ax: Axes, x: Vector, y: Vector, label: str, **style: Any) -> None:
    """Adds to the curves that earlier calls drew, so that models can be overlaid."""
    earlier = [line for line in ax.lines if line.get_gid() == "curve"]
    (line,) = ax.plot(x, y, color=colour(len(earlier)), lw=2, gid="curve", label=label, **style)
    legend(ax, [*earlier, line], [one.get_label() for one in (*earlier, line)])
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def roc_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    name: str = "",
    ax: Axes | None = None,
) -> Axes:
    """The ROC curve of scores for the positive class. Call it again with `ax` to add a model."""
    curve, area = (
        metrics.roc_curve(y_true, y_pred, positive=positive),
        metrics.roc_auc(y_true, y_pred, positive=positive),
    )
    ax = axes(ax, "1 - specificity", "sensitivity", _SQUARE)
    ax.plot([0, 1], [0, 1], color=GREY, ls=":", lw=1)
    _add_curve(
        ax,
        curve["false_positive_rate"],
        curve["true_positive_rate"],
        f"{name} AUC {area:.3f}".strip(),
    )
    return ax


def precision_recall_curve(
    y_true: Vector,
    y_pred: Vector,
    *,
    positive: Label | None = None,
    name: str = "",
    ax: Axes | None = None,
) -> Axes:
    """Precision against recall for the positive class. Call it again with `ax` to add a model."""
    curve = metrics.precision_recall_curve(y_true, y_pred, positive=positive)
    area, ax = (
        metrics.average_precision(y_true, y_pred, positive=positive),
        axes(ax, "recall", "precision", _SQUARE),
    )
    ax.axhline(curve["precision"][-1], color=GREY, ls=":", lw=1)
    recall, precision = (
        np.append(0, curve["recall"]),
        np.append(curve["precision"][0], curve["precision"]),
    )
    _add_curve(
        ax, recall, precision, f"{name} average precision {area:.3f}".strip(), drawstyle="steps-pre"
    )
    return ax


def tuning_curve(search: Any, *, parameter: str | None = None, ax: Axes | None = None) -> Axes:
    """A grid search's score against one parameter, with a line for each setting of the others."""
    results = search.results_
    names = results.columns[: results.columns.index(search.metric_)]
    across = parameter or max(names, key=lambda name: len(set(map(repr, results[name]))))
    values, ax = results[across], axes(ax, across, search.metric_)
    if values.dtype.kind in "iuf":
        x = values
        positive = np.unique(values[values > 0])
        if len(positive) > 2 and positive.max() > 5 * np.median(positive):
            ax.set_xscale("symlog", linthresh=positive.min())
    else:
        ticks = list(dict.fromkeys(map(text, values)))
        x = np.array([ticks.index(text(value)) for value in values])
        ax.set_xticks(range(len(ticks)), ticks)
    settings = np.array(
        [
            ", ".join(f"{n}={results[n][row]}" for n in names if n != across)
            for row in range(len(results))
        ]
    )
    handles, labels = [], []
    for index, setting in enumerate(dict.fromkeys(settings)):
        rows = np.flatnonzero(settings == setting)
        rows = rows[np.argsort(x[rows])]
        means, errors = results[search.metric_][rows], results["std_error"][rows]
        handles += ax.plot(x[rows], means, color=colour(index), marker=marker(index), ms=4)
        ax.fill_between(
            x[rows], means - errors, means + errors, color=colour(index), alpha=0.15, lw=0
        )
        labels.append(setting or "mean and standard error")
    handles += ax.plot(
        x[search.best_index_], search.best_score_, "o", ms=12, mfc="none", mec="black"
    )
    legend(ax, handles, [*labels, "chosen"])
    return ax


def comparison(table: Table, *, ax: Axes | None = None) -> Axes:
    """The result of `compare`: each model's mean score, give or take one standard error."""
    metric = table.columns[1]
    ax = axes(ax, f"{metric} ± one standard error", size=rows_size(len(table)))
    ax.errorbar(
        table[metric], range(len(table)), xerr=table["std_error"], fmt="o", color=BLUE, capsize=3
    )
    for row in np.flatnonzero(np.isnan(table[metric])).tolist():
        ax.text(
            0.02,
            row,
            "no score: see its note",
            color=GREY,
            va="center",
            transform=ax.get_yaxis_transform(),
        )
    ax.grid(axis="x", alpha=0.3)
    name_rows(ax, table["model"].tolist())
    return ax


def bootstrap_histogram(
    result: Any,
    *,
    method: Literal["percentile", "normal", "bca"] = "percentile",
    level: float = 0.95,
    element: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """The replicates, with the estimate and an interval. `element` picks one of a vector."""
    ax = axes(ax, "statistic", "resamples")
    ax.hist(
        result.replicates.reshape(len(result.replicates), -1)[:, element],
        bins=40,
        color=BLUE,
        alpha=0.6,
    )
    limits = [
        ax.axvline(limit, color=ORANGE, ls="--")
        for limit in result.interval(method, level).reshape(-1, 2)[element]
    ]
    estimate = ax.axvline(np.ravel(result.estimate)[element], color="black")
    legend(ax, [estimate, limits[0]], ["estimate", f"{100 * level:g}% {method} interval"])
    return ax
