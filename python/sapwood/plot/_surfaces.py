"""What a model predicts over one or two columns, with the data on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.patches import Ellipse

from .. import _input
from .._table import Table
from .._types import Array, Data, Floats, Label, Vector
from ._style import BLUE, GREY, ORANGE, Axes, axes, colour, legend, line_style, marker, text, tuned

Columns = Sequence[str | int] | None
_RESOLUTION = 200


def _typed(numbers: Array, kind: str) -> Array:
    """Days as dates or durations, if the column holds those."""
    unit = {"date": "datetime64[ms]", "duration": "timedelta64[ms]"}.get(kind)
    return (numbers * 86_400e3).astype(np.int64).astype(unit) if unit else numbers


class _Slice:
    """Some numeric columns of a table. The others are held at their median or commonest level."""

    def __init__(self, X: Data, columns: Columns, n_wanted: int) -> None:
        self._X, self._source = X, _input.Source(X)
        names = self._source.all_names()
        chosen = (
            range(len(names))
            if columns is None
            else [_input.find_column(column, names, "columns") for column in columns]
        )
        if len(chosen) != n_wanted:
            raise ValueError(
                f"this plot is over {n_wanted} column(s), not {len(chosen)}: name the one(s) to use"
            )
        self.positions, self.names = list(chosen), [names[at] for at in chosen]
        read = [self._source.column(at) for at in chosen]
        for name, column in zip(self.names, read, strict=True):
            if column.is_categorical:
                raise ValueError(
                    f"this plot needs numbers or dates, and {name!r} is neither: see "
                    "partial_dependence"
                )
        self.values = [column.values for column in read]
        self._kinds = {at: column.kind for at, column in zip(chosen, read, strict=True)}

    def span(self, index: int, n_points: int) -> Floats:
        low, high = np.nanmin(self.values[index]), np.nanmax(self.values[index])
        margin = 0.04 * (high - low) or 0.5
        return np.linspace(low - margin, high + margin, n_points)

    def table(self, *grids: Array) -> Data:
        """Rows at which the chosen columns have these values, in a form that the model takes."""
        columns = {}
        for at, name in enumerate(self._source.all_names()):
            columns[name] = (
                _typed(grids[self.positions.index(at)].ravel(), self._kinds[at])
                if at in self.positions
                else np.repeat(self._typical(at), grids[0].size)
            )
        table = Table(columns)
        if self._source.names is None:
            return np.asarray(table)
        library = type(self._X).__module__.partition(".")[0]
        return getattr(table, f"to_{library}")() if library in ("pandas", "polars") else table

    def _typical(self, position: int) -> Array:
        column = self._source.column(position)
        if column.is_categorical:
            return np.array([column.levels[column.counts().argmax()]])
        present = np.sort(column.values[~np.isnan(column.values)])
        # An actual value, in case the model takes this column's numbers as categories.
        middle = present[len(present) // 2 :][:1] if len(present) else np.array([np.nan])
        return _typed(middle, column.kind)

    def axes(self, ax: Axes | None, y_label: str = "", *, holds_others: bool = True) -> Axes:
        has_others = holds_others and self._source.n_columns > len(self.names)
        note = " (other columns at typical values)" if has_others else ""
        ax = axes(ax, self.names[0] + note, y_label or self.names[1])
        for axis, kind in zip((ax.xaxis, ax.yaxis), self._kinds.values(), strict=False):
            if kind == "date":
                # Matplotlib too counts days from 1970.
                axis.set_major_locator(locator := AutoDateLocator(maxticks=8))
                axis.set_major_formatter(ConciseDateFormatter(locator))
        return ax

    def mesh(self) -> list[Array]:
        return list(np.meshgrid(self.span(0, _RESOLUTION), self.span(1, _RESOLUTION)))

    def scatter(self, ax: Axes, y: Vector, classes: Array) -> None:
        labels = None if y is None else np.asarray(y)
        size, handles = float(np.clip(16_000 / len(self.values[0]), 9, 22)), []
        for index, label in enumerate(classes):
            x, height = (
                values[:0] if labels is None else values[labels == label] for values in self.values
            )
            handles.append(
                ax.scatter(
                    x, height, s=size, color=colour(index), marker=marker(index), ec="white", lw=0.3
                )
            )
        legend(ax, handles, classes.tolist())


def decision_regions(
    model: Any, X: Data, y: Vector = None, *, columns: Columns = None, ax: Axes | None = None
) -> Axes:
    """The class that is predicted over two columns. Any others are held at typical values."""
    view, classes = _Slice(X, columns, 2), model.classes_
    ax, mesh = view.axes(ax), view.mesh()
    codes = np.searchsorted(classes, model.predict(view.table(*mesh))).reshape(mesh[0].shape)
    palette = ListedColormap([colour(index) for index in range(len(classes))])
    extent = (mesh[0].min(), mesh[0].max(), mesh[1].min(), mesh[1].max())
    ax.imshow(
        codes,
        palette,
        vmin=-0.5,
        vmax=len(classes) - 0.5,
        alpha=0.25,
        extent=extent,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    view.scatter(ax, y, classes)
    return ax


def probability_surface(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    label: Label | None = None,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """The probability of `label` (or the last class) over two columns, with a line at 0.5."""
    view, classes = _Slice(X, columns, 2), model.classes_.tolist()
    if label is not None and label not in classes:
        raise ValueError(f"label is {label!r}, but the classes are {classes}")
    index, ax, mesh = (
        len(classes) - 1 if label is None else classes.index(label),
        view.axes(ax),
        view.mesh(),
    )
    chances = model.predict_proba(view.table(*mesh))[:, index].reshape(mesh[0].shape)
    palette = LinearSegmentedColormap.from_list(
        "", [colour(1 - index) if len(classes) == 2 else GREY, "white", colour(index)]
    )
    extent = (mesh[0].min(), mesh[0].max(), mesh[1].min(), mesh[1].max())
    image = ax.imshow(
        chances, palette, vmin=0, vmax=1, alpha=0.4, extent=extent, origin="lower", aspect="auto"
    )
    if chances.min() < 0.5 < chances.max():
        ax.contour(*mesh, chances, levels=[0.5], colors="black", linewidths=1)
    ax.figure.colorbar(image, ax=ax, label=f"probability of {text(classes[index])}")
    if y is not None:
        view.scatter(ax, y, model.classes_)
    return ax


def class_ellipses(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    columns: Columns = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """For LDA or QDA, the ellipse that holds `level` of each class over two columns."""
    view, model = _Slice(X, columns, 2), tuned(model)
    names = (
        view.names if model._schema.named else [model._schema.names[at] for at in view.positions]
    )
    terms, ax = [model.terms_.index(name) for name in names], view.axes(ax, holds_others=False)
    covariances = (
        model.covariances_
        if hasattr(model, "covariances_")
        else [model.covariance_] * len(model.classes_)
    )
    for index, (mean, covariance) in enumerate(
        zip(model.means_[:, terms], covariances, strict=True)
    ):
        variances, directions = np.linalg.eigh(covariance[np.ix_(terms, terms)])
        width, height = 2 * np.sqrt(-2 * np.log1p(-level) * variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        ax.add_patch(
            Ellipse(mean, width, height, angle=angle, fill=False, ec=colour(index), lw=2, zorder=3)
        )
        ax.plot(*mean, "+", color="black", ms=10, zorder=4)
    view.scatter(ax, y, model.classes_)
    return ax


def fitted_curve(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    column: str | int | None = None,
    level: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction, or each class's probability, over one column.

    Any others are held at typical values. `level` adds a prediction interval.
    """
    view = _Slice(X, None if column is None else [column], 1)
    grid, classes = view.span(0, 2 * _RESOLUTION), getattr(model, "classes_", None)
    ax, table = (
        view.axes(ax, "prediction" if classes is None else "probability"),
        view.table(grid),
    )
    if classes is not None:
        lines = [
            ax.plot(grid, chances, **line_style(index))[0]
            for index, chances in enumerate(model.predict_proba(table).T)
        ]
        legend(ax, lines, classes.tolist())
        return ax
    if y is not None:
        ax.scatter(view.values[0], _input.read_values(y), s=12, color=BLUE, alpha=0.5, lw=0)
        ax.set_ylabel(text(getattr(y, "name", None) or "target"))
    if level is not None:
        ax.fill_between(
            grid, *model.predict_interval(table, level).T, color=ORANGE, alpha=0.2, lw=0
        )
    ax.plot(grid, model.predict(table), color=ORANGE, lw=2)
    return ax
