"""What a classifier predicts over two columns, with the data on top."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, ListedColormap
from matplotlib.patches import Ellipse

from .. import _input
from .. import _parameters as p
from .._base.internals import internals
from .._types import Array, Data, Label, Vector
from ._models import class_position, classes_of, having
from ._slices import Slice
from ._style import COLOURS, GREY, Axes, axes, colour, legend, marker, text

Columns = Sequence[str | int] | None
_RESOLUTION = 200


class _Plane:
    """Two numeric columns of a table."""

    def __init__(self, model: Any, X: Data, y: Vector, columns: Columns) -> None:
        self.classes = classes_of(having(model, "predict_proba", "a classifier"))
        self.slice = Slice(model, X)
        self.across, self.up = self.slice.choose(columns, 2, "columns")
        for variable in (self.across, self.up):
            if variable.levels and variable.kind != "boolean":
                raise ValueError(
                    f"this plot needs numbers or dates, and {variable.name!r} has levels: see "
                    "fitted_curve and partial_dependence"
                )
        _input.check_alignment(X=X, y=y)
        self._labels = None if y is None else np.asarray(y, object)
        if self._labels is not None and self._labels.shape != self.across.values.shape:
            raise ValueError(f"X has {len(self.across.values)} rows, but y has {len(self._labels)}")
        self.mesh = np.meshgrid(self.across.span(_RESOLUTION), self.up.span(_RESOLUTION))

    def axes(self, ax: Axes | None, note: str) -> Axes:
        size = (6.4 + 2.5 * (len(self.classes) > 5), 4.4)
        ax = axes(ax, self.across.title + note, self.up.title, size)
        self.across.format_axis(ax.xaxis)
        self.up.format_axis(ax.yaxis)
        return ax

    def table(self) -> Data:
        return self.slice.table(
            {
                variable.name: grid.ravel() > 0.5
                if variable.kind == "boolean"
                else variable.at_numbers(grid.ravel())
                for variable, grid in zip((self.across, self.up), self.mesh, strict=True)
            }
        )

    def image(self, ax: Axes, values: Array, palette: Any, **style: Any) -> Any:
        x, y = self.mesh
        extent = (x.min(), x.max(), y.min(), y.max())
        shaped = values.reshape(x.shape)
        return ax.imshow(shaped, palette, extent=extent, origin="lower", aspect="auto", **style)

    def scatter(self, ax: Axes) -> None:
        size = float(np.clip(16_000 / len(self.across.values), 9, 22))
        handles = []
        for index, label in enumerate(self.classes):
            rows = slice(0) if self._labels is None else self._labels == label
            style: dict[str, Any] = {"color": colour(index), "marker": marker(index), "ec": "white"}
            x = self.across.values[rows]
            handles.append(
                ax.scatter(x, self.up.values[rows], s=size, lw=0.3, clip_on=False, **style)
            )
        legend(ax, handles, self.classes)


def decision_regions(
    model: Any, X: Data, y: Vector = None, *, columns: Columns = None, ax: Axes | None = None
) -> Axes:
    """The class that is predicted over two columns.

    Any other columns are held at their median or commonest level.

    Parameters
    ----------
    model : classifier
        Any fitted classifier, of sapwood's or not.
    X
    y : vector, optional
        The labels, with which the rows are drawn too.
    columns : pair of names or positions, optional
        Two numeric or date columns. They can be left out if the model has only two.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> ax = sw.plot.decision_regions(sw.QuadraticDiscriminantAnalysis().fit(X, y), X, y)
    """
    plane = _Plane(model, X, y, columns)
    n_classes = len(plane.classes)
    codes = np.searchsorted(model.classes_, model.predict(plane.table()))
    ax = plane.axes(ax, plane.slice.note(2))
    palette = ListedColormap([colour(index) for index in range(n_classes)])
    limits = {"vmin": -0.5, "vmax": n_classes - 0.5}
    plane.image(ax, codes, palette, alpha=0.25, interpolation="nearest", **limits)
    plane.scatter(ax)
    if n_classes > len(COLOURS):
        _name_regions(ax, plane, codes)
    return ax


def _name_regions(ax: Axes, plane: _Plane, codes: Array) -> None:
    """Colours come round again, so each region of some size is named at its most central point."""
    points = np.column_stack([grid.ravel() for grid in plane.mesh])
    scaled = points / np.ptp(points, axis=0)
    for code in np.flatnonzero(np.bincount(codes) > 0.01 * len(codes)):
        inside = scaled[codes == code]
        central = ((inside - inside.mean(axis=0)) ** 2).sum(axis=1).argmin()
        x, y = points[codes == code][central]
        box = {"fc": "white", "ec": "none", "alpha": 0.7, "pad": 1}
        ax.text(x, y, text(plane.classes[code], 20), size=7, ha="center", va="center", bbox=box)


def probability_surface(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    label: Label | None = None,
    columns: Columns = None,
    ax: Axes | None = None,
) -> Axes:
    """The probability of one class over two columns, with a line where it is 0.5.

    Any other columns are held at their median or commonest level.

    Parameters
    ----------
    model : classifier
        Any fitted classifier, of sapwood's or not.
    X
    y : vector, optional
        The labels, with which the rows are drawn too.
    label : label, optional
        The class. By default, the last.
    columns : pair of names or positions, optional
        Two numeric or date columns. They can be left out if the model has only two.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> ax = sw.plot.probability_surface(sw.LogisticRegression().fit(X, y), X, y, label=7)
    """
    plane = _Plane(model, X, y, columns)
    classes = plane.classes
    index = len(classes) - 1 if label is None else class_position(classes, label)
    chances = model.predict_proba(plane.table())[:, index]
    ax = plane.axes(ax, plane.slice.note(2))
    rival = colour(1 - index) if len(classes) == 2 else GREY
    palette = LinearSegmentedColormap.from_list("", [rival, "white", colour(index)])
    image = plane.image(ax, chances, palette, vmin=0, vmax=1, alpha=0.4)
    if chances.min() < 0.5 < chances.max():
        shaped = chances.reshape(plane.mesh[0].shape)
        ax.contour(*plane.mesh, shaped, levels=[0.5], colors="black", linewidths=1)
    # A long legend takes the right side.
    side = "bottom" if len(classes) > 5 and y is not None else "right"
    title = f"probability of {text(classes[index])}"
    ax.figure.colorbar(image, ax=ax, label=title, location=side, aspect=30)
    if y is not None:
        plane.scatter(ax)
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
    """The ellipse that holds most of each class's Gaussian over two columns.

    Parameters
    ----------
    model : LinearDiscriminantAnalysis or QuadraticDiscriminantAnalysis
        The fitted model.
    X
    y : vector, optional
        The labels, with which the rows are drawn too.
    columns : pair of names or positions, optional
        Two numeric or date columns. They can be left out if the model has only two.
    level : float, default 0.95
        The share of each class that its ellipse holds.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_127()
    >>> ax = sw.plot.class_ellipses(sw.QuadraticDiscriminantAnalysis().fit(X, y), X, y)
    """
    level = p.checked("level", level, p.LEVEL)
    model = having(model, "terms_", "a discriminant analysis")
    plane = _Plane(model, X, y, columns)
    terms = [_term(model, plane.slice, one.name) for one in (plane.across, plane.up)]
    is_pooled = not hasattr(model, "covariances_")
    covariances = [model.covariance_] * len(plane.classes) if is_pooled else model.covariances_
    ax = plane.axes(ax, "")
    for index, mean in enumerate(model.means_[:, terms]):
        variances, directions = np.linalg.eigh(covariances[index][np.ix_(terms, terms)])
        width, height = 2 * np.sqrt(-2 * np.log1p(-level) * variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        style: dict[str, Any] = {"fill": False, "ec": colour(index), "lw": 2, "zorder": 3}
        ax.add_patch(Ellipse(mean, width, height, angle=angle, **style))
        ax.plot(*mean, "+", color="black", ms=10, zorder=4)
    plane.scatter(ax)
    return ax


def _term(model: Any, view: Slice, name: str) -> int:
    schema = internals(model)._schema
    if not (schema.named and name in schema.names):
        name = schema.names[list(view.kinds).index(name)]
    if name not in model.terms_:
        raise ValueError(f"the model has no term for column {name!r}: choose another")
    return int(model.terms_.index(name))
