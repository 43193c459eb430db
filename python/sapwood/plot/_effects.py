"""How a prediction changes with one column."""

from typing import Any, Literal

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Array, Data, Floats, Label, Vector
from ._models import (
    classes_of,
    drawn_classes,
    has_log_link,
    having,
    offset_columns,
    output_name,
    target_and_name,
    usable_rows,
)
from ._slices import Slice, Variable
from ._style import (
    GREY,
    Axes,
    axes,
    colour,
    curves_size,
    dots,
    legend,
    line_style,
    marker,
    name_columns,
    text,
)

_N_POINTS = 400
_MAX_LEVELS = 40
_MAX_LINES = 8
#: The style of a lone curve, whose colour differs from that of the rows.
_BESIDE_DOTS = 1


def fitted_curve(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    column: str | int | None = None,
    by: str | int | None = None,
    label: Label | None = None,
    level: float | None = None,
    kind: Literal["prediction", "confidence"] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """An effect plot: the prediction, or the probability of classes, over one column.

    The other columns are held at their median or commonest level. It is the table's own column
    that varies, so a formula's squared term or spline draws a curve. The rows are drawn as they
    would be at the curve's exposure or offset.

    Parameters
    ----------
    model : estimator
        Any fitted model, of sapwood's or not.
    X
    y : vector, optional
        A numeric target, with which the rows are drawn too. A formula's left side serves as one.
    column : str or int, optional
        The column to vary; of a factor, its 40 commonest levels. It can be left out if the model
        has only one.
    by : str or int, optional
        A second column, to show an interaction. There is a curve for each of its 8 commonest
        levels, or for its 10%, 50% and 90% quantiles.
    label : label, optional
        The one class to draw. By default all are; with `by` or `level`, the second of two.
    level : float, optional
        Adds the interval that the model's `predict_interval` gives at this level.
    kind : {"prediction", "confidence"}, optional
        The kind of interval, for a model that has both.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_polls_2008()
    >>> ax = sw.plot.fitted_curve(sw.LinearRegression().fit(X, y), X, y, level=0.9)
    """
    X, y = usable_rows(model, X, y)
    view = Slice(model, X)
    (across,) = view.choose(column, 1, "column")
    second = None if by is None else view.choose([across.name, by], 2, "by")[1]
    classes = classes_of(model)
    is_one_class = label is not None or second is not None or level is not None
    drawn = drawn_classes(classes, label) if is_one_class else list(range(len(classes)))
    if len(drawn) > 1 and is_one_class:
        raise ValueError("by and level are for one class at a time: choose it with label=")
    if level is not None:
        p.checked("level", level, p.LEVEL)
        having(model, "predict_interval", "a model with predict_interval, to draw level=")

    x, varied, names = _steps(across)
    curves = []
    for name, held in _settings(second, len(x)):
        table = view.table({across.name: varied} | held)
        limits = None if level is None else _limits(model, table, level, kind, drawn)
        if classes:
            chances = model.predict_proba(table)
            curves += [(name if second else classes[at], chances[:, at], limits) for at in drawn]
        else:
            curves.append((name, model.predict(table), limits))

    note = view.note(1 if second is None else 2)
    y, output = (None, output_name(classes, drawn)) if classes else target_and_name(model, X, y)
    target = None if y is None else _read_target(X, y, len(across.values))
    varied_names = {across.name, second.name if second else None}
    if offsets := [name for name in offset_columns(model, X) if name not in varied_names]:
        held_offsets = view.choose(offsets, len(offsets), "offset")
        output += " at " + ", ".join(
            f"{one.name} = {text(one.held_value())}" for one in held_offsets
        )
        target = None if target is None else _at_held_offsets(model, view, held_offsets, target)
    ax = axes(ax, across.title + note, output, curves_size(len(curves), len(across.levels)))
    if target is not None:
        _scatter(ax, across, target, GREY if second else colour(0))
    handles = []
    for index, (_, values, limits) in enumerate(curves):
        style = line_style(index if classes or second else _BESIDE_DOTS)
        if across.levels:
            shift = 0.5 * (index - (len(curves) - 1) / 2) / len(curves)
            handles.append(_draw_points(ax, x + shift, values, limits, style["color"], index))
        else:
            handles.append(_draw_line(ax, x, values, limits, style))
    if across.levels:
        name_columns(ax, names)
    across.format_axis(ax.xaxis)
    if len(curves) > 1:
        legend(ax, handles, [name for name, *_ in curves], second.name if second else "")
    return ax


def _steps(across: Variable) -> tuple[Array, Any, list[Any]]:
    """The places along the axis, the column that has those values, and any names for them."""
    if not across.levels:
        grid = across.span(_N_POINTS)
        return grid, across.at_numbers(grid), []
    rows = across.level_rows(_MAX_LEVELS)
    return np.arange(len(rows)), across.at_rows(rows), [across.shown(row) for row in rows]


def _settings(second: Variable | None, n_points: int) -> list[tuple[Any, dict[str, Any]]]:
    """The name of each curve, and the column that is held for it."""
    if second is None:
        return [("", {})]
    is_few = second.levels or len(np.unique(second.values)) <= 4
    rows = second.level_rows(_MAX_LINES) if is_few else second.quantile_rows(0.1, 0.5, 0.9)
    distinct = {second.shown(row): row for row in rows}
    return [
        (name, {second.name: second.at_rows(np.full(n_points, row))})
        for name, row in distinct.items()
    ]


def _limits(model: Any, table: Data, level: float, kind: str | None, drawn: list[int]) -> Floats:
    options = {} if kind is None else {"kind": kind}
    limits: Floats = model.predict_interval(table, level, **options)
    if limits.ndim == 3:
        return limits[:, drawn[0]]
    # A two-class model's interval is that of its second class.
    return 1 - limits[:, ::-1] if drawn == [0] else limits


def _read_target(X: Data, y: Vector, n_rows: int) -> Floats:
    _input.check_alignment(X=X, y=y)
    target = _input.read_values(y)
    if len(target) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(target)}")
    return target


def _at_held_offsets(model: Any, view: Slice, offsets: list[Variable], target: Floats) -> Floats:
    """Each row's target as it would be at the curve's exposure or offset, and not at its own."""
    rows = np.flatnonzero(np.isfinite(sum(one.values for one in offsets)))
    own = np.full(len(target), np.nan)
    own[rows] = model.predict(view.table({one.name: one.at_rows(rows) for one in offsets}))
    (held,) = model.predict(view.table({one.name: one.held(1) for one in offsets}))
    if not has_log_link(model):
        return np.asarray(target + held - own)
    return np.asarray(target * held / np.where(own > 0, own, np.nan))


def _scatter(ax: Axes, across: Variable, target: Floats, shade: str) -> None:
    x = across.values
    if across.levels:
        places = np.full(len(across.levels) + 1, np.nan)
        codes = x[across.level_rows(_MAX_LEVELS)].astype(np.intp)
        places[codes] = np.arange(len(codes))
        x = places[np.nan_to_num(x, nan=-1).astype(np.intp)]
        x += np.random.default_rng(0).uniform(-0.2, 0.2, len(x))
    ax.scatter(x, target, **dots(len(x), shade))


def _draw_line(
    ax: Axes, x: Array, values: Floats, limits: Floats | None, style: dict[str, Any]
) -> Any:
    if limits is not None:
        ax.fill_between(x, limits[:, 0], limits[:, 1], color=style["color"], alpha=0.2, lw=0)
    return ax.plot(x, values, **style)[0]


def _draw_points(
    ax: Axes, x: Array, values: Floats, limits: Floats | None, shade: str, index: int
) -> Any:
    if limits is not None:
        ax.vlines(x, limits[:, 0], limits[:, 1], color=shade, lw=2)
    return ax.plot(x, values, ls="none", marker=marker(index), color=shade)[0]
