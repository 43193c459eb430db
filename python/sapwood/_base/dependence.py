"""Partial dependence: a model's mean prediction as one column is varied."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._reports.table import Table
from .._types import Array, Data, Floats, Vector

if TYPE_CHECKING:
    from .internals import Internals


def partial_dependence(
    model: "Internals", X: Data, column: str | int, n_points: int, sample_weight: Vector = None
) -> Table:
    position = model._schema.position(column, "column")
    described = model._schema.columns[position]
    n_points = p.checked("n_points", n_points, p.integer(2))
    _input.check_alignment(X=X, sample_weight=sample_weight)
    matrix = model._matrix(X)
    values = _input.matrix_column(matrix, position)
    if not len(values):
        raise ValueError("X has no rows to average over")
    weights = _input.read_weights(sample_weight, len(values))
    if weights is None:
        weights = np.ones(len(values))
    grid = _grid(values[weights > 0], weights[weights > 0], described, n_points)
    shares = weights / weights.sum()
    means = np.empty((len(grid), max(len(model._schema.classes), 1)))
    with model._job("Averaging") as job:
        for index, value in enumerate(grid):
            changed = _input.with_constant_column(matrix, position, value)
            outputs = model._model.predict(changed, job.quiet_handle)
            means[index] = (outputs * shares[:, None]).sum(axis=0)
            job.show(index + 1, len(grid))
    names = [f"probability_{label}" for label in model._schema.classes] or ["prediction"]
    return Table({"value": _as_given(grid, described)} | dict(zip(names, means.T, strict=True)))


def _grid(values: Floats, weights: Floats, column: dict[str, Any], n_points: int) -> Floats:
    if column["levels"]:
        return np.arange(len(column["levels"]), dtype=np.float64)
    is_present = np.isfinite(values)
    distinct, codes = np.unique(values[is_present], return_inverse=True)
    if not len(distinct):
        raise ValueError(f"column {column['name']!r} has only missing values in X")
    if len(distinct) <= n_points:
        return distinct
    # Weights count as repeats of rows, unless they are too small to be counts.
    repeats = weights[is_present] / min(weights.mean(), 1)
    low, high = _quantiles(distinct, np.bincount(codes, repeats), np.array([0.025, 0.975]))
    if low == high:
        low, high = distinct[[0, -1]]
    return np.asarray(np.linspace(low, high, n_points))


def _quantiles(distinct: Floats, repeats: Array, levels: Floats) -> Floats:
    """NumPy's default quantiles of the rising values, each repeated so many times."""
    ends = np.cumsum(repeats)
    ranks, fractions = np.divmod(levels * max(ends[-1] - 1, 0), 1)
    below = distinct.take(np.searchsorted(ends, ranks, "right"), mode="clip")
    above = distinct.take(np.searchsorted(ends, ranks + 1, "right"), mode="clip")
    return np.asarray(below + fractions * (above - below))


def _as_given(grid: Floats, column: dict[str, Any]) -> Any:
    if column["kind"] == "date":
        return np.round(grid * 86_400e3).astype("datetime64[ms]")
    return grid.astype(bool) if column["kind"] == "boolean" else column["levels"] or grid
