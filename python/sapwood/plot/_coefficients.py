"""A linear model's coefficients, and how the lasso shrinks them."""

from typing import Any

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.internals import internals
from .._reports.table import Table
from .._types import Label
from ._models import class_position, classes_of, having
from ._style import (
    BLUE,
    GREY,
    ORANGE,
    Axes,
    axes,
    colour,
    legend,
    line_style,
    marker,
    name_rows,
    rows_size,
)

_LINEAR = "a linear, logistic or generalised linear regression"
_INTERCEPT = "(Intercept)"


def coefficients(
    model: Any, *, top: int = 30, label: Label | None = None, ax: Axes | None = None
) -> Axes:
    """Each term's estimate, with its 95% interval if it has one.

    The intercept is left out, as are terms that are aliased or that the lasso set to zero.

    Parameters
    ----------
    model : estimator
        A fitted linear, logistic or generalised linear regression.
    top : int, default 30
        The most terms to draw: those of largest test statistic; for a lasso path, those that
        are in most of it; and otherwise those of largest estimate.
    label : label, optional
        Of a logistic regression with over two classes, the one to draw. By default, all.
    ax

    Examples
    --------
    >>> ax = sw.plot.coefficients(sw.LogisticRegression().fit(*sw.datasets.load_mnist_27()))
    """
    top = p.checked("top", top, p.integer(1))
    model = having(model, "coefficients_", _LINEAR)
    table = _labelled(model)
    strengths = _strengths(model, table)
    classes = list(dict.fromkeys(table["class"].tolist())) if "class" in table else []
    if label is not None:
        class_position(classes_of(model), label)
        if label not in classes:
            raise ValueError(f"label is {label!r}, which is the reference and has no coefficients")
        classes = [label]
        table = table[table["class"] == label]
    is_estimated = np.nan_to_num(table["estimate"]) != 0
    table = table[is_estimated & (table["term"] != _INTERCEPT)]
    estimated = list(dict.fromkeys(table["term"].tolist()))
    chosen = set(sorted(estimated, key=lambda term: -strengths[term])[:top])
    terms = [term for term in estimated if term in chosen]

    x_label = "estimate, with 95% interval" if np.isfinite(table["conf_low"]).any() else "estimate"
    width, height = rows_size(len(terms) * min(max(len(classes) / 2, 1), 2))
    ax = axes(ax, x_label, size=(width + 2.5 * (len(classes) > 5), max(height, len(classes) / 4)))
    ax.axvline(0, color=GREY, lw=1)
    table = table[np.isin(table["term"], terms)]
    parts = [table[table["class"] == one] for one in classes] or [table]
    handles = []
    for index, part in enumerate(parts):
        shift = 0.6 * (index - (len(parts) - 1) / 2) / len(parts)
        rows = np.array([terms.index(term) for term in part["term"]]) + shift
        ax.hlines(rows, part["conf_low"], part["conf_high"], color=colour(index))
        style: dict[str, Any] = {"color": colour(index), "marker": marker(index), "ms": 5}
        handles += ax.plot(part["estimate"], rows, ls="none", **style)
    name_rows(ax, terms or ["no term is estimated"])
    if len(classes) > 1:
        legend(ax, handles, classes)
    elif terms:
        # Units differ, so an estimate that matters may be too small to see.
        beside = ax.secondary_yaxis("right")
        beside.set_yticks(range(len(terms)), [f"{one:.3g}" for one in table["estimate"]], size=8)
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
    ax.locator_params(axis="x", nbins=5)
    if len(terms) < len(estimated):
        ax.set_title(f"{len(terms)} of {len(estimated):,} terms", size=10)
    return ax


def _labels(model: Any) -> list[str]:
    """The terms as reports write them, with a column's name apart from its level."""
    return list(_core.linear_labels(internals(model)._model)[0])


def _labelled(model: Any) -> Table:
    table = model.coefficients_
    labels = _labels(model)
    columns = {name: table[name] for name in table}
    return Table(columns | {"term": labels * (len(table) // len(labels))})


def _strengths(model: Any, table: Table) -> dict[str, float]:
    """How much each term matters, by a measure that is free of its units if there is one."""
    if hasattr(model, "path_"):
        path = model.path_coef_
        n_steps = (path != 0).reshape(len(path), -1, path.shape[-1]).any(axis=1).sum(axis=0)
        return dict(zip(_labels(model)[-len(n_steps) :], n_steps.tolist(), strict=True))
    has_tests = np.isfinite(table["statistic"]).any()
    sizes = np.nan_to_num(abs(table["statistic" if has_tests else "estimate"]))
    # In rising order, so that a term keeps the largest among its classes.
    order = np.argsort(sizes)
    return dict(zip(table["term"][order].tolist(), sizes[order].tolist(), strict=True))


def _penalty(model: Any) -> str:
    """The one that falls along the path; if both do, the lasso's."""
    return "l1" if "l1" in model.path_ else "l2"


def _path_axes(ax: Axes | None, model: Any, y_label: str, width: float = 6.4) -> Axes:
    """Penalties that fall to the right, with the number of terms above."""
    path, name = model.path_, _penalty(model)
    if not (path[name] > 0).all():
        raise ValueError("there is no path to draw, since no term is related to the target y")
    ax = axes(ax, name, y_label, (width, 4.4))
    ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    some = np.unique(np.linspace(0, len(path) - 1, 8).astype(np.intp))
    above = ax.secondary_xaxis("top")
    above.set_xticks(path[name][some], [str(number) for number in path["n_nonzero"][some]])
    above.set_xticks([], minor=True)
    above.set_xlabel("terms in the model")
    return ax


def lasso_path(
    model: Any, *, top: int = 10, label: Label | None = None, ax: Axes | None = None
) -> Axes:
    """Each coefficient as the penalty falls, with a line at the penalty that was chosen.

    If the penalty is per standard deviation, as it is by default, so are the coefficients.

    Parameters
    ----------
    model : estimator
        A linear, logistic or generalised linear regression, with "cv" or "path" as `l1` or `l2`.
    top : int, default 10
        The number of terms to name: the first to enter. The others are grey.
    label : label, optional
        Of a logistic regression with over two classes, the one to draw. By default, the last.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> model = sw.LinearRegression(l1="path")
    >>> ax = sw.plot.lasso_path(model.fit(X.drop("oleic"), X["oleic"]))
    """
    top = p.checked("top", top, p.integer(1))
    model = having(model, "path_coef_", _LINEAR)
    values = model.path_coef_
    classes = classes_of(model)
    index = len(classes) - 1 if label is None else class_position(classes, label)
    y_label = "coefficient"
    if len(classes) > 2:
        values = values[:, index]
        y_label += f" for {classes[index]}"
    elif classes:
        # `coef_` is for the second of two classes.
        values = values[:, 0] if index == 1 else -values[:, 0]
        y_label += f" for {classes[index]}"
    if spreads := _core.linear_path_spreads(internals(model)._model):
        values = values * spreads[-values.shape[1] :]
        y_label += ", per standard deviation"
    terms = _labels(model)[-values.shape[1] :]
    entered = np.flatnonzero(values.any(axis=0))
    # Those that enter together, as all do in a ridge, go by their last size.
    entered = entered[np.argsort(-abs(values[-1, entered]), kind="stable")]
    entered = entered[np.argsort((values[:, entered] != 0).argmax(axis=0), kind="stable")]

    penalties = model.path_[_penalty(model)]
    ax = _path_axes(ax, model, y_label, 6.4 + 2 * (min(len(entered), top) > 4))
    handles = [
        ax.plot(penalties, values[:, term], **line_style(rank))[0]
        for rank, term in enumerate(entered[:top])
    ]
    labels = [terms[term] for term in entered[:top]]
    # Rare levels enter last with huge coefficients, which would flatten the terms that matter.
    ax.set_ylim(ax.get_ylim())
    ax.plot(penalties, values[:, entered[top:]], color=GREY, lw=0.5, alpha=0.3, zorder=1)
    if "cv_error" in model.path_:
        handles.append(ax.axvline(getattr(model, f"{_penalty(model)}_"), color=GREY, ls=":"))
        labels.append("chosen")
    legend(ax, handles, labels)
    return ax


def lasso_error(model: Any, *, ax: Axes | None = None) -> Axes:
    """The cross-validated error as the penalty falls, give or take a standard error.

    Parameters
    ----------
    model : estimator
        A linear, logistic or generalised linear regression, with "cv" as `l1` or `l2`.
    ax

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> model = sw.LinearRegression(l1="cv", random_state=1)
    >>> ax = sw.plot.lasso_error(model.fit(X.drop("oleic"), X["oleic"]))
    """
    model = having(model, "path_", _LINEAR)
    path = model.path_
    if "cv_error" not in path:
        raise ValueError('this plot needs a model that was fitted with l1="cv" or l2="cv"')
    penalties = path[_penalty(model)]
    errors = path["cv_error"]
    margins = path["cv_std_error"]
    is_least_squares = not classes_of(model) and not hasattr(model, "family")
    loss = "mean squared error" if is_least_squares else "mean deviance"
    ax = _path_axes(ax, model, f"cross-validated {loss}")
    ax.fill_between(penalties, errors - margins, errors + margins, color=BLUE, alpha=0.2, lw=0)
    ax.plot(penalties, errors, color=BLUE, lw=2)
    least = ax.axvline(penalties[np.nanargmin(errors)], color=GREY, ls=":")
    chosen = ax.axvline(getattr(model, f"{_penalty(model)}_"), color=ORANGE, ls="--")
    legend(ax, [chosen, least], ["chosen", "least error"])
    return ax
