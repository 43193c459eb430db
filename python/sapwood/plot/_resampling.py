"""Pictures of searches, comparisons and bootstraps."""

from typing import Any, Literal

import numpy as np

from .. import _input
from .._reports.report import listing
from .._reports.table import Table, format_cell
from .._types import Array
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    Axes,
    axes,
    colour,
    legend,
    marker,
    name_columns,
    name_rows,
    rows_size,
)


def tuning_curve(search: Any, *, parameter: str | None = None, ax: Axes | None = None) -> Axes:
    """A grid search's score against one parameter, with a line for each setting of the others.

    Parameters
    ----------
    search : GridSearch
        The fitted search.
    parameter : str, optional
        The parameter along the axis. By default, that with the most values.
    ax

    Examples
    --------
    >>> grid = {"n_neighbors": [5, 25, 65]}
    >>> search = sw.GridSearch(sw.KNeighborsClassifier(), grid, cv=3, random_state=1)
    >>> ax = sw.plot.tuning_curve(search.fit(*sw.datasets.load_mnist_27()))
    """
    results = search.results_
    names = results.columns[: results.columns.index(search.metric_)]
    if not names:
        raise ValueError("the search has no parameters to draw")
    if parameter is not None and parameter not in names:
        raise ValueError(f"parameter is {parameter!r}, but the grid has {listing(names)}")
    across = parameter or max(names, key=lambda name: len(set(map(repr, results[name]))))
    others = [name for name in names if name != across]
    settings = np.array(
        [
            ", ".join(f"{name}={format_cell(results[name][row])}" for name in others)
            for row in range(len(results))
        ]
    )
    ax = axes(ax, across, search.metric_, (6.4 + 2.5 * (len(set(settings)) > 4), 4.4))
    x = _place(ax, results[across])
    handles = []
    labels = []
    for index, setting in enumerate(dict.fromkeys(settings)):
        rows = np.flatnonzero(settings == setting)
        rows = rows[np.argsort(x[rows])]
        means = results[search.metric_][rows]
        errors = results["std_error"][rows]
        shade = colour(index)
        handles += ax.plot(x[rows], means, color=shade, marker=marker(index), ms=4)
        ax.fill_between(x[rows], means - errors, means + errors, color=shade, alpha=0.15, lw=0)
        labels.append(setting or "mean and standard error")
    best = ax.plot(x[search.best_index_], search.best_score_, "o", ms=12, mfc="none", mec="black")
    legend(ax, handles + best, [*labels, "chosen"])
    return ax


def _place(ax: Axes, values: Array) -> Array:
    """Each value's place along an axis that suits them."""
    if values.dtype.kind in "iuf":
        positive = np.unique(values[values > 0])
        if len(positive) > 2 and positive.max() > 5 * np.median(positive):
            ax.set_xscale("symlog", linthresh=positive.min())
        return values
    ticks = list(dict.fromkeys(map(format_cell, values)))
    name_columns(ax, ticks)
    return np.array([ticks.index(format_cell(value)) for value in values])


def comparison(table: Table, *, ax: Axes | None = None) -> Axes:
    """Each model's mean score, give or take one standard error.

    Parameters
    ----------
    table : Table
        The result of `compare`.
    ax

    Examples
    --------
    >>> models = {"Bayes": sw.NaiveBayes(), "tree": sw.DecisionTreeClassifier()}
    >>> ax = sw.plot.comparison(sw.compare(models, *sw.datasets.load_mnist_27(), random_state=1))
    """
    metric = table.columns[1]
    scores = table[metric]
    ax = axes(ax, f"{metric} ± one standard error", size=rows_size(len(table)))
    ax.errorbar(scores, range(len(table)), xerr=table["std_error"], fmt="o", color=BLUE, capsize=3)
    for row in np.flatnonzero(np.isnan(scores)).tolist():
        across = ax.get_yaxis_transform()
        ax.text(0.02, row, "no score: see its note", color=GREY, va="center", transform=across)
    ax.grid(axis="x", alpha=0.3)
    name_rows(ax, table["model"].tolist())
    return ax


def bootstrap_histogram(
    result: Any,
    *,
    method: Literal["percentile", "normal", "bca"] = "percentile",
    level: float = 0.95,
    element: int | str = 0,
    ax: Axes | None = None,
) -> Axes:
    """The replicates of a statistic, with its estimate and an interval.

    Parameters
    ----------
    result : Bootstrap
        The result of `bootstrap`.
    method : {"percentile", "normal", "bca"}, default "percentile"
        The kind of interval.
    level : float, default 0.95
        Its level.
    element : int or str, default 0
        Which one, by position or name, if the statistic has several.
    ax

    Examples
    --------
    >>> ax = sw.plot.bootstrap_histogram(sw.bootstrap(np.arange(50), np.mean, random_state=1))
    """
    columns = result.replicates.reshape(len(result.replicates), -1)
    names = [str(name) for name in getattr(result, "names", None) or ()]
    position = _input.find_column(element, names or ["statistic"] * columns.shape[1], "element")
    replicates = columns[:, position]
    finite = replicates[np.isfinite(replicates)]
    n_left_out = len(replicates) - len(finite)
    note = f" ({n_left_out:,} are not finite)" if n_left_out else ""
    ax = axes(ax, names[position] if names else "statistic", f"resamples{note}")
    # Replicates that differ only by rounding cannot be cut into bins.
    is_spread = len(finite) > 0 and np.ptp(finite) > 1e-12 * abs(finite).max()
    ax.hist(finite, bins=40 if is_spread else 1, color=BLUE, alpha=0.6)
    interval = result.interval(method, level).reshape(-1, 2)[position]
    limits = [ax.axvline(limit, color=ORANGE, ls="--") for limit in interval]
    estimate = ax.axvline(np.ravel(result.estimate)[position], color="black")
    legend(ax, [estimate, limits[0]], ["estimate", f"{100 * level:g}% {method} interval"])
    return ax
