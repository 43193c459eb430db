"""Pictures of which columns matter."""

from typing import Any, NamedTuple

import numpy as np

from .. import _input
from .. import _parameters as p
from .._base.internals import internals
from .._models.boosting import Boosting
from .._reports.report import count
from .._reports.table import Table, format_cell
from .._types import Data, Floats, Indices, Label
from ._models import class_position, having
from ._style import BLUE, GREY, ORANGE, Axes, axes, name_rows, rows_size, shortened, text

_TREES = "a tree, a forest or a boosted model"


def importance(source: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Bars for the most important columns, with standard errors if there are any.

    Parameters
    ----------
    source : Table or estimator
        The result of `permutation_importance` or of a model's `importance`, or a model that has
        `feature_importances_`.
    top : int, default 20
        The number of columns.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> ax = sw.plot.importance(sw.RandomForestClassifier(20, random_state=1).fit(X, y))
    """
    top = p.checked("top", top, p.integer(1))
    if not isinstance(source, Table):
        model = having(source, "feature_importances_", f"a table of importances, or {_TREES}")
        numbered = [f"x{at}" for at in range(model.n_features_in_)]
        names = getattr(model, "frame_columns_", None) or getattr(
            model, "feature_names_in_", numbered
        )
        source = Table({"feature": names, "importance": model.feature_importances_})
    table = source.take(np.argsort(-source["importance"], kind="stable")[:top])
    ax = axes(ax, "importance", size=rows_size(len(table)))
    errors = table["std_error"] if "std_error" in table.columns else None
    ax.barh(range(len(table)), table["importance"], xerr=errors, color=BLUE, ecolor=GREY)
    name_rows(ax, table["feature"].tolist())
    return ax


def importance_image(source: Any, shape: tuple[int, int], *, ax: Axes | None = None) -> Axes:
    """The importance of pixel columns, as an image.

    Parameters
    ----------
    source : estimator or vector
        A model that has `feature_importances_`, or a value for each column.
    shape : pair of int
        The height and width of the image, whose rows follow one another in the columns.
    ax

    Examples
    --------
    >>> ax = sw.plot.importance_image(np.arange(16), (4, 4))
    """
    if hasattr(source, "fit"):
        source = having(source, "feature_importances_", _TREES).feature_importances_
    if np.size(source) != np.prod(shape):
        raise ValueError(f"shape is {shape}, but there are {np.size(source)} columns")
    ax = axes(ax, size=(5.2, 4.4))
    image = ax.imshow(np.reshape(source, shape), "viridis")
    ax.figure.colorbar(image, ax=ax, label="importance")
    ax.set_axis_off()
    return ax


class _Shap(NamedTuple):
    """The explanation of one output."""

    values: Floats
    expected: float
    output: str


def _shap(model: Any, X: Data, label: Label | None) -> _Shap:
    model = having(model, "shap_values", _TREES)
    classes = internals(model)._schema.classes
    index = None if label is None else class_position(classes, label)
    values = model.shap_values(X)
    expected = model.expected_value_
    if not len(values):
        raise ValueError("X has no rows to explain")
    is_boosted = isinstance(model, Boosting)
    if not classes:
        is_logged = is_boosted and model.loss == "poisson"
        return _Shap(values, expected, "log of the prediction" if is_logged else "prediction")
    if index is None:
        likeliest = int((values.sum(axis=1).mean(axis=0) + expected).argmax())
        index = 1 if len(classes) == 2 else likeliest
    link = "log odds" if len(classes) == 2 else "score"
    scale = link if is_boosted else "probability"
    return _Shap(values[:, :, index], expected[index], f"{scale} of {classes[index]}")


def _numbers(model: Any, X: Data, positions: Indices) -> list[Floats]:
    """Some columns, as the model reads them."""
    matrix = internals(model)._frame(X)
    return [_input.matrix_column(matrix, position) for position in positions.tolist()]


def shap_summary(
    model: Any, X: Data, *, label: Label | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Each row's SHAP value for the columns that matter most.

    A point's colour is the rank of the row's value, or grey if that is missing or unordered.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest or boosted model.
    X
    label : label, optional
        The class. By default the second of two, or of more the likeliest for these rows.
    top : int, default 15
        The number of columns.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> forest = sw.RandomForestClassifier(20, random_state=1).fit(X, y)
    >>> ax = sw.plot.shap_summary(forest, X, label="Sardinia")
    """
    top = p.checked("top", top, p.integer(1))
    values, _, output = _shap(model, X, label)
    order = np.argsort(-abs(values).mean(axis=0), kind="stable")[:top]
    columns = internals(model)._frame_schema.columns
    ax = axes(ax, f"SHAP value: effect on the {output}", size=rows_size(len(order) + 2))
    ax.axvline(0, color=GREY, lw=1, zorder=0)
    rng = np.random.default_rng(0)
    for row, (at, numbers) in enumerate(zip(order, _numbers(model, X, order), strict=True)):
        effects = values[:, at]
        # Points spread further where there are more of them.
        bins = ((effects - values.min()) / (np.ptp(values) or 1) * 60).astype(np.intp)
        crowding = np.bincount(bins)[bins] / np.bincount(bins).max()
        heights = row + rng.uniform(-0.38, 0.38, len(effects)) * np.sqrt(crowding)
        is_grey = np.isnan(numbers) | (columns[at]["kind"] == "category")
        ax.scatter(effects[is_grey], heights[is_grey], s=8, color=GREY, alpha=0.6, lw=0)
        shades: dict[str, Any] = {"c": _ranks(numbers[~is_grey]), "vmin": 0, "vmax": 1}
        points = ax.scatter(effects[~is_grey], heights[~is_grey], s=8, lw=0, **shades)
    bar = ax.figure.colorbar(points, ax=ax, label="the column's value", aspect=30)
    bar.set_ticks([0, 1], labels=["low", "high"])
    ax.locator_params(axis="x", nbins=6)
    name_rows(ax, [columns[at]["name"] for at in order])
    return ax


def _ranks(numbers: Floats) -> Floats:
    """From 0 for the least to 1 for the greatest, however many rows share those."""
    ordered = np.sort(numbers)
    ranks = np.searchsorted(ordered, numbers, "left") + np.searchsorted(ordered, numbers, "right")
    if not len(ranks) or not np.ptp(ranks):
        return np.full(len(ranks), 0.5)
    return np.asarray((ranks - ranks.min()) / np.ptp(ranks))


def shap_row(
    model: Any,
    X: Data,
    row: int = 0,
    *,
    label: Label | None = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """How each column moves one row's prediction away from the expected value.

    Parameters
    ----------
    model : estimator
        A fitted tree, forest or boosted model.
    X
    row : int, default 0
        The row's position in `X`.
    label : label, optional
        The class. By default the second of two, or of more the likeliest for this row.
    top : int, default 10
        The number of columns with a bar of their own. The others share one.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> ax = sw.plot.shap_row(sw.RandomForestClassifier(20, random_state=1).fit(X, y), X, 3)
    """
    top = p.checked("top", top, p.integer(1))
    n_rows = _input.count_rows(X)
    if not p.is_integer(row) or not -n_rows <= row < n_rows:
        raise ValueError(f"row is {row!r}, but must be a position among {count(n_rows, 'row')}")
    chosen = _input.take_rows(X, np.array([row % n_rows]))
    (values,), expected, output = _shap(model, chosen, label)
    order = np.argsort(-abs(values), kind="stable")
    columns = internals(model)._frame_schema.columns
    numbers = _numbers(model, chosen, order[:top])
    names = [_describe(columns[at], own[0]) for at, own in zip(order[:top], numbers, strict=True)]
    steps = values[order[:top]]
    if len(order) > top:
        names.append(count(len(order) - top, "other column"))
        steps = np.append(steps, values[order[top:]].sum())
    ends = expected + np.cumsum(steps)
    ax = axes(ax, output, size=rows_size(len(names) + 2))
    shades = [ORANGE if step > 0 else BLUE for step in steps]
    bars = ax.barh(range(len(steps)), steps, left=ends - steps, color=shades)
    labels = [("+" if step > 0 else "") + text(float(f"{step:.3g}")) for step in steps]
    ax.bar_label(bars, labels, padding=3, size=8)
    ax.axvline(expected, color=GREY, ls=":", zorder=0)
    # What is left of a sum that cancels is rounding.
    end = ends[-1] if abs(ends[-1]) > 1e-12 * abs(expected) else 0.0
    ax.set_title(f"from an expected {text(expected)} to {text(end)}", size=10)
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    ax.locator_params(axis="x", nbins=6)
    name_rows(ax, names)
    return ax


def _describe(column: dict[str, Any], number: float) -> str:
    if np.isnan(number):
        shown = "missing"
    elif column["levels"]:
        shown = str(column["levels"][int(number)]) if number >= 0 else "unseen"
    elif column["kind"] == "date":
        shown = str(np.datetime64(int(np.floor(number)), "D"))
    elif column["kind"] == "boolean":
        shown = str(bool(number))
    else:
        shown = format_cell(number) + (" days" if column["kind"] == "duration" else "")
    shown = shortened(shown, 18)
    return f"{shortened(column['name'], 37 - len(shown))} = {shown}"
