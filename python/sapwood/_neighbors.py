"""Exact nearest neighbours."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Classifier, Estimator, Regressor, on_snapshot
from ._report import Report, count
from ._types import Data, Floats, Indices, Vector


@dataclass(kw_only=True, eq=False, repr=False)
class Neighbors(Estimator):
    n_neighbors: int = field(default=5, kw_only=False)
    weights: Literal["uniform", "distance"] = "uniform"
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    standardize: bool = False
    algorithm: Literal["auto", "brute", "kd_tree"] = "auto"

    _kind = "Neighbors"
    _shared_parameter = ("n_neighbors", max)
    _rules: ClassVar = {
        "n_neighbors": (p.integer(1),),
        "weights": (p.one_of("uniform", "distance"),),
        "metric": (p.one_of("euclidean", "manhattan", "cosine"),),
        "standardize": (p.BOOLEAN,),
        "algorithm": (p.one_of("auto", "brute", "kd_tree"),),
    }

    def fit(self, X: Data, y: Vector) -> Self:  # type: ignore[override]
        """Keeps the rows of `X` and the target `y`, and indexes them."""
        return self._fit(X, y)

    @on_snapshot
    def kneighbors(self, X: Data = None, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """The distances and row numbers of exactly k neighbours, nearest first, ties by row number.

        With no `X`, those of each training row other than itself.
        """
        k = self._model.describe()[1]["n_neighbors"] if n_neighbors is None else n_neighbors
        k, matrix = (
            p.checked("n_neighbors", k, p.integer(1)),
            None if X is None else self._matrix(X),
        )
        with self._job("Searching") as job:
            distances, rows = _core.neighbors_search(self._model, matrix, k, job.handle)
        return distances, rows.astype(np.intp)

    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        return np.hsplit(self._apply(_core.neighbors_predict_each, X, values), len(values))

    @on_snapshot
    def summary(self) -> Report:
        """The settings."""
        (n_rows, uses_tree), params = _core.neighbors_facts(self._model), self._model.describe()[1]
        scaling = "standardised" if params["standardize"] else "in their own units"
        return Report.of(
            self._heading("Nearest neighbours", count(n_rows, "row")),
            f"Neighbours: {params['n_neighbors']} and any tied with the last, {params['weights']} "
            "weights\n"
            f"Distance: {params['metric']}, with numeric columns {scaling}\n"
            f"Search: {'k-d tree' if uses_tree else 'brute force'}",
        )


class KNeighborsClassifier(Neighbors, Classifier):
    """The vote of the nearest rows, and of all that are tied with the last, as in caret's knn3.

    `standardize=True` divides numeric columns by their standard deviations in the training rows.
    Categorical columns are one-hot coded. `algorithm` changes the speed and never the answer.
    """


class KNeighborsRegressor(Neighbors, Regressor):
    """The mean of the nearest rows, and of all that are tied with the last.

    `standardize=True` divides numeric columns by their standard deviations in the training rows.
    Categorical columns are one-hot coded. `algorithm` changes the speed and never the answer.
    """
