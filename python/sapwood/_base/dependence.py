"""Partial dependence: a model's mean prediction as one or two columns are varied."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._reports.table import Table
from .._types import Array, Data, Floats, Vector
from .internals import Internals
from .runtime import Job

#: One column or a pair, by name or position.
Varied: TypeAlias = str | int | Sequence[str | int]

#: For one column, and for each of two.
_DEFAULT_POINTS = {1: 50, 2: 20}
_MAX_CELLS = 1_000_000


def varied_positions(schema: _input.Schema, column: Varied) -> list[int]:
    given = list(column) if isinstance(column, list | tuple | np.ndarray) else [column]
    positions = [schema.position(p.plain(one), "column") for one in given]
    if len(set(positions)) != len(positions) or len(positions) not in _DEFAULT_POINTS:
        raise ValueError(f"column must be one column or two different ones, not {column!r}")
    return positions


def partial_dependence(
    model: Internals, X: Data, column: Varied, n_points: int | None, sample_weight: Vector = None
) -> Table:
    positions = varied_positions(model._schema, column)
    described = [model._schema.columns[position] for position in positions]
    n_steps = p.checked("n_points", n_points, p.integer(2), p.NONE)
    _input.check_alignment(X=X, sample_weight=sample_weight)
    matrix = model._matrix(X)
    columns = [_input.matrix_column(matrix, position) for position in positions]
    if not (n_rows := len(columns[0])):
        raise ValueError("X has no rows to average over")
    weights = _input.read_weights(sample_weight, n_rows)
    if weights is None:
        weights = np.ones(n_rows)
    kept = weights > 0
    grids = [
        _grid(values[kept], weights[kept], one, n_steps or _DEFAULT_POINTS[len(positions)])
        for values, one in zip(columns, described, strict=True)
    ]
    if len(grids) == 2 and (n_cells := len(grids[0]) * len(grids[1])) > _MAX_CELLS:
        raise ValueError(f"the two columns have {n_cells:,} pairs of values: the most is 1,000,000")
    points = np.column_stack([axis.ravel() for axis in np.meshgrid(*grids, indexing="ij")])
    with model._job("Averaging") as job:
        means = model._mean_outputs(matrix, positions, points, weights / weights.sum(), job)
    headings = ["value"] if len(positions) == 1 else ["value_1", "value_2"]
    headings += [f"probability_{label}" for label in model._schema.classes] or ["prediction"]
    return Table(dict(zip(headings, [*map(_as_given, points.T, described), *means.T], strict=True)))


def mean_outputs(
    model: _core.Model,
    matrix: _input.Matrix,
    positions: list[int],
    points: Floats,
    shares: Floats,
    job: Job,
) -> Floats:
    """For any model: it predicts all rows at each point."""
    means = []
    for point in points:
        changed = matrix
        for position, value in zip(positions, point, strict=True):
            changed = _input.with_constant_column(changed, position, value)
        means.append((model.predict(changed, job.quiet_handle) * shares[:, None]).sum(axis=0))
        job.show(len(means), len(points))
    return np.array(means)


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
    if column["levels"]:
        return [column["levels"][code] for code in grid.astype(np.intp)]
    return grid.astype(bool) if column["kind"] == "boolean" else grid
