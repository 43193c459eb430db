"""Partial dependence on one column or on two."""

from typing import Any, NamedTuple

import numpy as np

from .._base.dependence import Varied, varied_positions
from .._base.internals import internals
from .._types import Array, Data, Floats, Label, Vector
from ._models import drawn_classes, output_name
from ._style import (
    Axes,
    axes,
    columns_width,
    curves_size,
    legend,
    line_style,
    marker,
    name_columns,
    show_dates,
    text,
)

#: If one of two columns has no more values than this, each gets a curve.
_MAX_LINES = 6
_MAX_NAMED_ROWS = 25


class _Axis(NamedTuple):
    """A column, and the values that it was set to."""

    column: dict[str, Any]
    values: Array

    @property
    def title(self) -> str:
        return f"{self.column['name']}{', in days' if self.column['kind'] == 'duration' else ''}"

    @property
    def has_levels(self) -> bool:
        return bool(self.column["levels"]) or self.column["kind"] == "boolean"

    @property
    def places(self) -> Array:
        return np.arange(len(self.values)) if self.has_levels else self.values

    @property
    def names(self) -> list[Any]:
        is_date = self.column["kind"] == "date"
        return list((self.values.astype("datetime64[D]") if is_date else self.values).tolist())

    def label_x(self, ax: Axes) -> None:
        if self.has_levels:
            name_columns(ax, self.names)
        if self.column["kind"] == "date":
            show_dates(ax.xaxis)


def partial_dependence(
    model: Any,
    X: Data,
    column: Varied,
    *,
    label: Label | None = None,
    sample_weight: Vector = None,
    ax: Axes | None = None,
) -> Axes:
    """The mean prediction over the rows of `X`, as one or two columns are varied.

    Parameters
    ----------
    model : estimator
        A fitted model of sapwood's, or a search over one.
    X
    column : str or int, or a pair of them
        The column's name or position. A pair gives a heat map; or, if one of the two has up to six
        values, a curve for each of those.
    label : label, optional
        The one class to draw. By default, the second of two, or all of more.
    sample_weight, ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> forest = sw.RandomForestClassifier(20, random_state=1).fit(X, y)
    >>> sw.plot.partial_dependence(forest, X, "linoleic", label="Sardinia").get_ylabel()
    'mean probability of Sardinia'
    >>> ax = sw.plot.partial_dependence(forest, X, ["linoleic", "oleic"], label="Sardinia")
    """
    schema = internals(model)._schema
    columns = [schema.columns[position] for position in varied_positions(schema, column)]
    drawn = drawn_classes(schema.classes, label) or [0]
    if len(columns) == 2 and len(drawn) > 1:
        raise ValueError("two columns are drawn for one class at a time: choose it with label=")
    table = model.partial_dependence(X, column, sample_weight=sample_weight)
    means = np.array([table[table.columns[len(columns) + index]] for index in drawn])
    output = f"mean {output_name(schema.classes, drawn)}"
    if len(columns) == 1:
        return _curves(ax, _Axis(columns[0], table["value"]), means, output, schema.classes)
    n_second = np.count_nonzero(table["value_1"] == table["value_1"][0])
    first = _Axis(columns[0], table["value_1"][::n_second])
    second = _Axis(columns[1], table["value_2"][:n_second])
    surface = means.reshape(-1, n_second).T
    if len(second.values) > _MAX_LINES >= len(first.values):
        first, second, surface = second, first, surface.T
    if len(second.values) > _MAX_LINES:
        return _heat_map(ax, first, second, surface, output)
    return _curves(ax, first, surface, output, second.names, second.title)


def _curves(
    ax: Axes | None, across: _Axis, curves: Floats, output: str, names: list[Any], title: str = ""
) -> Axes:
    ax = axes(ax, across.title, output, curves_size(len(curves), len(across.column["levels"])))
    lines = []
    for index, heights in enumerate(curves):
        style = line_style(index)
        if across.has_levels or len(heights) == 1:
            style |= {"ls": "none", "marker": marker(index)}
        lines += ax.plot(across.places, heights, **style)
    across.label_x(ax)
    if len(curves) > 1 or title:
        legend(ax, lines, names, title)
    return ax


def _heat_map(ax: Axes | None, across: _Axis, up: _Axis, surface: Floats, output: str) -> Axes:
    ax = axes(ax, across.title, up.title, (columns_width(len(across.column["levels"])), 4.8))
    mesh = ax.pcolormesh(across.places, up.places, surface, shading="nearest", cmap="viridis")
    ax.figure.colorbar(mesh, ax=ax, label=text(output, 70), aspect=30)
    across.label_x(ax)
    if up.has_levels:
        step = (len(up.values) - 1) // _MAX_NAMED_ROWS + 1
        ax.set_yticks(up.places[::step], [text(name, 24) for name in up.names[::step]], size=8)
        if step > 1:
            ax.set_ylabel(f"{ax.get_ylabel()} (1 in {step} is named)")
    if up.column["kind"] == "date":
        show_dates(ax.yaxis)
    return ax
