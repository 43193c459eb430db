"""Pictures of which columns matter, and how."""

from typing import Any

import numpy as np

from .. import _input
from .._table import Table
from .._types import Data, Floats, Label
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    Axes,
    axes,
    legend,
    line_style,
    marker,
    name_rows,
    rows_size,
    text,
    tuned,
)


def importance(source: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """Bars for the `top` columns, from a table of importances or from a tree or forest."""
    if not isinstance(source, Table):
        names = getattr(
            source, "feature_names_in_", [f"x{at}" for at in range(source.n_features_in_)]
        )
        source = Table({"feature": names, "importance": source.feature_importances_})
    table = source.take(np.argsort(-source["importance"], kind="stable")[:top])
    ax = axes(ax, "importance", size=rows_size(len(table)))
    errors = table["std_error"] if "std_error" in table.columns else None
    ax.barh(range(len(table)), table["importance"], xerr=errors, color=BLUE, ecolor=GREY)
    name_rows(ax, table["feature"].tolist())
    return ax


def importance_image(source: Any, shape: tuple[int, int], *, ax: Axes | None = None) -> Axes:
    """The importance of pixel columns as an image, from a tree, a forest or a vector in column
    order.
    """
    ax = axes(ax, size=(5.2, 4.4))
    image = ax.imshow(np.reshape(getattr(source, "feature_importances_", source), shape), "viridis")
    ax.figure.colorbar(image, ax=ax, label="importance")
    ax.set_axis_off()
    return ax


def partial_dependence(model: Any, X: Data, column: str | int, *, ax: Axes | None = None) -> Axes:
    """The mean prediction as one column is varied."""
    table, schema = model.partial_dependence(X, column), tuned(model)._schema
    described = schema.columns[schema.position(column, "column")]
    ax = axes(ax, described["name"], "mean probability" if schema.classes else "mean prediction")
    x = np.arange(len(table)) if described["levels"] else table["value"]
    lines = []
    for index, name in enumerate(table.columns[1:]):
        points: dict[str, Any] = (
            {"ls": "none", "marker": marker(index)} if described["levels"] else {}
        )
        lines += ax.plot(x, table[name], **line_style(index) | points)
    if described["levels"]:
        some = slice(None, None, len(x) // 30 + 1)
        ax.set_xticks(
            x[some], [text(level, 20) for level in table["value"][some]], rotation=40, ha="right"
        )
    if schema.classes:
        legend(ax, lines, schema.classes)
    return ax


def _shap(model: Any, X: Data, label: Label | None) -> tuple[Floats, float, str]:
    """The values and the expected value for one output, and its name."""
    values, classes = model.shap_values(X), tuned(model)._schema.classes
    if not classes:
        return values, model.expected_value_, "prediction"
    if label is not None and label not in classes:
        raise ValueError(f"label is {label!r}, but the classes are {classes}")
    # With more than two classes, the one that these rows are most likely to be.
    likeliest = int((values.sum(axis=1).mean(axis=0) + model.expected_value_).argmax())
    index = classes.index(label) if label is not None else 1 if len(classes) == 2 else likeliest
    return values[:, :, index], model.expected_value_[index], f"probability of {classes[index]}"


def _numbers(model: Any, X: Data) -> Floats:
    matrix = tuned(model)._matrix(X)
    return np.asarray(np.transpose(matrix) if isinstance(matrix, list) else matrix, np.float64)


def shap_summary(
    model: Any, X: Data, *, label: Label | None = None, top: int = 15, ax: Axes | None = None
) -> Axes:
    """Each row's SHAP value for the `top` columns, coloured by its value; grey if unordered."""
    (values, _, output), numbers = _shap(model, X, label), _numbers(model, X)
    order = np.argsort(-abs(values).mean(axis=0), kind="stable")[:top]
    ax, rng = (
        axes(ax, f"SHAP value: effect on the {output}", size=rows_size(len(order) + 2)),
        np.random.default_rng(0),
    )
    ax.axvline(0, color=GREY, lw=1, zorder=0)
    for row, at in enumerate(order):
        own, ordered = numbers[:, at], np.sort(numbers[:, at][~np.isnan(numbers[:, at])])
        is_grey = np.isnan(own) | (tuned(model)._schema.columns[at]["kind"] == "category")
        ranks = (np.searchsorted(ordered, own, "left") + np.searchsorted(ordered, own, "right")) / (
            2 * len(ordered) or 1
        )
        # Points spread further where there are more of them.
        bins = ((values[:, at] - values.min()) / (np.ptp(values) or 1) * 60).astype(np.intp)
        heights = row + rng.uniform(-0.38, 0.38, len(own)) * np.sqrt(
            np.bincount(bins)[bins] / np.bincount(bins).max()
        )
        ax.scatter(values[is_grey, at], heights[is_grey], s=8, color=GREY, alpha=0.6, lw=0)
        points = ax.scatter(
            values[~is_grey, at],
            heights[~is_grey],
            s=8,
            c=ranks[~is_grey],
            cmap="viridis",
            vmin=0,
            vmax=1,
            lw=0,
        )
    ax.figure.colorbar(points, ax=ax, label="the column's value", aspect=30).set_ticks(
        [0, 1], labels=["low", "high"]
    )
    name_rows(ax, [tuned(model)._schema.names[at] for at in order])
    return ax


def shap_row(
    model: Any,
    X: Data,
    row: int = 0,
    *,
    label: Label | None = None,
    top: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """How each column moves one row's prediction away from the expected value."""
    chosen = _input.take_rows(X, np.array([row % _input.count_rows(X)]))
    (values, expected, output), numbers = _shap(model, chosen, label), _numbers(model, chosen)[0]
    order = np.argsort(-abs(values[0]), kind="stable")
    names = [_describe(tuned(model)._schema.columns[at], numbers[at]) for at in order[:top]]
    steps = values[0, order[:top]].tolist()
    if len(order) > top:
        names, steps = (
            [*names, f"{len(order) - top} other column(s)"],
            [*steps, values[0, order[top:]].sum()],
        )
    ax, ends = axes(ax, output, size=rows_size(len(names) + 2)), expected + np.cumsum(steps)
    bars = ax.barh(
        range(len(steps)),
        steps,
        left=ends - steps,
        color=[ORANGE if step > 0 else BLUE for step in steps],
    )
    ax.bar_label(
        bars, ["+" * (step > 0) + text(float(f"{step:.3g}")) for step in steps], padding=3, size=8
    )
    ax.axvline(expected, color=GREY, ls=":", zorder=0)
    ax.set_title(
        f"from an expected {text(expected)} to "
        f"{text(ends[-1] * (abs(ends[-1]) > 1e-12 * abs(expected)))}",
        size=10,
    )
    ax.use_sticky_edges = False
    ax.margins(x=0.15)
    name_rows(ax, names)
    return ax


def _describe(column: dict[str, Any], number: float) -> str:
    if np.isnan(number):
        shown = "missing"
    elif column["levels"]:
        shown = column["levels"][int(number)] if number >= 0 else "unseen"
    else:
        shown = str(np.datetime64(int(number), "D")) if column["kind"] == "date" else text(number)
    return f"{column['name']} = {shown}"
