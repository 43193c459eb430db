"""The four plots of residuals that R draws for a regression."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .. import _parameters as p
from .._reports.table import Table
from .._types import Data, Floats, Vector
from ._models import having
from ._style import GREY, ORANGE, Axes, axes, dots, name_points

_N_NAMED_ROWS = 3
#: The share of the rows in each local line, as in R's `lowess`.
_SPAN = 2 / 3
_COOKS_CONTOURS = (0.5, 1.0)


def diagnostics(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    which: Literal["residuals", "normal", "spread", "leverage"] | None = None,
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """R's four diagnostic plots. The three most extreme rows in each are numbered, from 0.

    Parameters
    ----------
    model : estimator
        A fitted linear, logistic or generalised linear regression.
    X, y
        The rows that it was fitted on.
    which : {"residuals", "normal", "spread", "leverage"}, optional
        Only this one. They show a curve that the model lacks, tails that are not normal, a
        variance that changes, and rows that sway the fit.
    sample_weight : vector, optional
        The weights that it was fitted with.
    ax : matplotlib.axes.Axes, optional
        The axes to draw on. For all four, their place is divided and they become the first.

    Returns
    -------
    matplotlib.axes.Axes
        Those of the first plot. Their `figure` holds all four.

    Examples
    --------
    >>> X, y = sw.datasets.load_polls_2008()
    >>> ax = sw.plot.diagnostics(sw.LinearRegression().fit(X, y), X, y)
    """
    p.checked("which", which, p.one_of(*_PANELS), p.NONE)
    model = having(model, "diagnostics", "a linear, logistic or generalised linear regression")
    table = model.diagnostics(X, y, sample_weight=sample_weight)
    if which is not None:
        ax = axes(ax)
        _PANELS[which](ax, table)
        return ax
    ax = axes(ax, size=(9, 7))
    place = ax.get_subplotspec()
    if place is None:
        raise ValueError("ax is in no grid, so it cannot be divided: choose one plot with which=")
    grid = place.subgridspec(2, 2)
    ax.set_subplotspec(grid[0])
    panels = [ax, *(ax.figure.add_subplot(grid[index]) for index in range(1, 4))]
    for panel, draw in zip(panels, _PANELS.values(), strict=True):
        draw(panel, table)
    return ax


def _scatter(ax: Axes, x: Floats, y: Floats, extremeness: Floats) -> None:
    ax.scatter(x, y, **dots(len(x)))
    rows = np.flatnonzero(np.isfinite(x) & np.isfinite(y) & np.isfinite(extremeness))
    named = rows[np.argsort(-extremeness[rows], kind="stable")[:_N_NAMED_ROWS]]
    name_points(ax, x[named], y[named], named.tolist())
    ax.locator_params(nbins=6)


def _add_trend(ax: Axes, x: Floats, y: Floats) -> None:
    """Local straight lines, with tricube weights."""
    is_finite = np.isfinite(x) & np.isfinite(y)
    x = x[is_finite]
    y = y[is_finite]
    if len(x) < 10:
        return
    grid = np.unique(np.quantile(x, np.linspace(0, 1, 40)))
    heights = []
    for centre in grid:
        distances = abs(x - centre)
        # A little wider, so that the rows at the edge count when values are tied.
        reach = 1.001 * np.quantile(distances, _SPAN) or 1.0
        offsets = np.clip(x - centre, -reach, reach) / reach
        roots = (1 - abs(offsets) ** 3) ** 1.5
        heights.append(np.linalg.lstsq(np.column_stack([roots, roots * offsets]), roots * y)[0][0])
    ax.plot(grid, heights, color=ORANGE, lw=1.5)


def _residuals(ax: Axes, table: Table) -> None:
    axes(ax, "fitted value", "residual")
    ax.axhline(0, color=GREY, ls=":", lw=1)
    _scatter(ax, table["fitted"], table["residual"], abs(table["residual"]))
    _add_trend(ax, table["fitted"], table["residual"])


def _normal(ax: Axes, table: Table) -> None:
    from scipy.special import ndtri

    axes(ax, "normal quantile", "standardised residual")
    residuals = table["std_residual"]
    rows = np.flatnonzero(np.isfinite(residuals))
    if not len(rows):
        return
    # R's `ppoints`.
    offset = 3 / 8 if len(rows) <= 10 else 1 / 2
    levels = (np.arange(1, len(rows) + 1) - offset) / (len(rows) + 1 - 2 * offset)
    quantiles = np.full(len(residuals), np.nan)
    quantiles[rows[np.argsort(residuals[rows], kind="stable")]] = ndtri(levels)
    _scatter(ax, quantiles, residuals, abs(residuals))
    low, high = np.quantile(residuals[rows], [0.25, 0.75])
    ax.axline((ndtri(0.25), low), (ndtri(0.75), high), color=GREY, ls=":", lw=1)


def _spread(ax: Axes, table: Table) -> None:
    axes(ax, "fitted value", "√|standardised residual|")
    roots = np.sqrt(abs(table["std_residual"]))
    _scatter(ax, table["fitted"], roots, roots)
    _add_trend(ax, table["fitted"], roots)


def _leverage(ax: Axes, table: Table) -> None:
    axes(ax, "leverage (dashes: Cook's distance of 0.5 and 1)", "standardised residual")
    leverages = table["leverage"]
    ax.axhline(0, color=GREY, ls=":", lw=1)
    _scatter(ax, leverages, table["std_residual"], table["cooks_distance"])
    _add_trend(ax, leverages, table["std_residual"])
    ax.set_xlim(0, ax.get_xlim()[1])
    ax.set_ylim(ax.get_ylim())
    n_terms = np.nansum(leverages)
    grid = np.linspace(0, min(ax.get_xlim()[1], 1), 101)[1:]
    for distance in _COOKS_CONTOURS:
        heights = np.sqrt(distance * n_terms * (1 - grid) / grid)
        ax.plot(grid, np.column_stack([heights, -heights]), color=GREY, ls="--", lw=1)


_PANELS: dict[str, Callable[[Axes, Table], None]] = {
    "residuals": _residuals,
    "normal": _normal,
    "spread": _spread,
    "leverage": _leverage,
}
