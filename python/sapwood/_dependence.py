"""Partial dependence: a model's mean prediction as one column is varied."""

import numpy as np

from . import _parameters as p
from ._internals import Internals
from ._table import Table
from ._types import Data


def partial_dependence(model: Internals, X: Data, column: str | int, n_points: int) -> Table:
    position = model._schema.position(column, "column")
    n_points = p.checked("n_points", n_points, p.integer(2))
    columns = model._matrix(X)
    matrix = np.array(np.transpose(columns) if isinstance(columns, list) else columns, np.float64)
    if not len(matrix):
        raise ValueError("X has no rows to average over")
    levels = model._schema.columns[position]["levels"]
    present = matrix[np.isfinite(matrix[:, position]), position]
    grid = np.arange(len(levels), dtype=np.float64) if levels else np.unique(present)
    if not levels and len(grid) > n_points:
        low, high = np.quantile(present, [0.025, 0.975])
        grid = (
            np.linspace(low, high, n_points)
            if low < high
            else np.linspace(grid[0], grid[-1], n_points)
        )
    means = np.empty((len(grid), max(len(model._schema.classes), 1)))
    with model._job("Averaging") as job:
        for index, value in enumerate(grid):
            matrix[:, position] = value
            means[index] = model._model.predict(matrix, job.quiet_handle).mean(axis=0)
            job.show(index + 1, len(grid))
    names = [f"probability_{label}" for label in model._schema.classes] or ["prediction"]
    is_date = model._schema.columns[position]["kind"] == "date"
    values = np.round(grid * 86_400e3).astype("datetime64[ms]") if is_date else levels or grid
    return Table({"value": values} | dict(zip(names, means.T, strict=True)))
