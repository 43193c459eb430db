"""Explanations of trees and forests."""

from typing import Any

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Estimator
from ._table import Table
from ._types import Data, Floats


class TreeBased(Estimator):
    def _uses_missing(self) -> bool:
        return True

    def shap_values(self, X: Data) -> Floats:
        """Exact path-dependent SHAP values: (rows, columns), or (rows, columns, classes).

        Over the columns they sum to the prediction, or the probability, less `expected_value_`.
        """
        values: Floats = self._apply(_core.shap_values, X)[0]
        return values if self._is_classifier() else values[:, :, 0]

    @property
    def expected_value_(self) -> Any:
        """The mean prediction over the training rows; for a classifier, one for each class."""
        expected = self._apply(_core.shap_values, np.empty((0, self.n_features_in_)))[1]
        return np.array(expected) if self._is_classifier() else expected[0]

    def partial_dependence(self, X: Data, column: str | int, n_points: int = 50) -> Table:
        """The mean prediction over the rows of `X`, with `column` set to each of some values.

        The values are its levels, or its distinct values, or if those are many `n_points` from its
        2.5% to its 97.5% quantile. They are in the column `value`; beside it is `prediction`, or
        `probability_<label>` for each class.
        """
        position = self._schema.position(column, "column")
        n_points = p.checked("n_points", n_points, p.integer(2))
        columns = self._matrix(X)
        matrix = np.array(
            np.transpose(columns) if isinstance(columns, list) else columns, np.float64
        )
        if not len(matrix):
            raise ValueError("X has no rows to average over")
        levels = self._schema.columns[position]["levels"]
        present = matrix[np.isfinite(matrix[:, position]), position]
        grid = np.arange(len(levels), dtype=np.float64) if levels else np.unique(present)
        if not levels and len(grid) > n_points:
            low, high = np.quantile(present, [0.025, 0.975])
            grid = (
                np.linspace(low, high, n_points)
                if low < high
                else np.linspace(grid[0], grid[-1], n_points)
            )
        means = np.empty((len(grid), max(len(self._schema.classes), 1)))
        with self._job("Averaging") as job:
            for index, value in enumerate(grid):
                matrix[:, position] = value
                means[index] = self._model.predict(matrix, job.quiet_handle).mean(axis=0)
                job.show(index + 1, len(grid))
        names = [f"probability_{label}" for label in self._schema.classes] or ["prediction"]
        return Table({"value": levels or grid} | dict(zip(names, means.T, strict=True)))
