"""Exact nearest neighbours."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, Estimator, Regressor, on_snapshot
from .._base.fitted import Note
from .._base.reading import Observed
from .._reports.report import Report, count
from .._types import Data, Floats, Indices, Vector


@dataclass(kw_only=True, eq=False, repr=False)
class Neighbors(Estimator):
    """What both kinds of neighbours share.

    Parameters
    ----------
    n_neighbors : int, default 5
        How many rows count. Distances within a relative 1e-9 of the last are tied with it.
    weights : {"uniform", "distance"}, default "uniform"
        "distance" weighs each by the inverse of its distance. Any at distance zero count alone.
    metric : {"euclidean", "manhattan", "cosine"}, default "euclidean"
        Categorical columns are measured as if one-hot coded. The cosine distance is one less the
        cosine of the angle between two rows, and 1 if either is all zeros.
    standardize : bool, default False
        Whether numeric columns are divided by their standard deviations in the training rows.
        They are not centred, so a sparse table stays sparse.
    algorithm : {"auto", "brute", "kd_tree"}, default "auto"
        It changes the speed, and never the answer. A sparse table that is over 90% zeros always
        gets an inverted index.
    """

    n_neighbors: int = field(default=5, kw_only=False)
    weights: Literal["uniform", "distance"] = "uniform"
    metric: Literal["euclidean", "manhattan", "cosine"] = "euclidean"
    standardize: bool = False
    algorithm: Literal["auto", "brute", "kd_tree"] = "auto"
    missing: Literal["error", "impute", "drop"] = "error"

    _kind = "Neighbors"
    _shared_parameter = ("n_neighbors", max)
    _rules: ClassVar = {
        "n_neighbors": (p.integer(1),),
        "weights": (p.one_of("uniform", "distance"),),
        "metric": (p.one_of("euclidean", "manhattan", "cosine"),),
        "standardize": (p.BOOLEAN,),
        "algorithm": (p.one_of("auto", "brute", "kd_tree"),),
        "missing": p.MISSING,
    }

    def fit(self, X: Data, y: Vector = None) -> Self:  # type: ignore[override]
        """Keeps the rows of `X` and the target `y`, and indexes them.

        Parameters
        ----------
        X, y
        """
        return self._fit(X, y)

    @on_snapshot
    def kneighbors(self, X: Data = None, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """The distances and row numbers of exactly k neighbours, nearest first, ties by row number.

        Parameters
        ----------
        X : table, optional
            The rows to search for. By default, each training row, leaving out itself.
        n_neighbors : int, optional
            How many to find. By default, as many as the model was fitted with.
        """
        if n_neighbors is None:
            n_neighbors = self._model.describe()[1]["n_neighbors"]
        k = p.checked("n_neighbors", n_neighbors, p.integer(1))
        matrix = None if X is None else self._frame(X)
        with self._job("Searching") as job:
            distances, rows = _core.neighbors_search(self._model, matrix, k, job.handle)
        dropped = self._fitted.note.get("dropped_rows", [])
        if dropped:
            rows = np.delete(np.arange(rows.max(initial=0) + 1 + len(dropped)), dropped)[rows]
        return distances, rows.astype(np.intp)

    def _rows_note(self, observed: Observed) -> Note:
        """`kneighbors` numbers rows as the user's table does."""
        if observed.rows is None:
            return {}
        all_rows = np.arange(len(observed.rows) + observed.n_dropped)
        return {"dropped_rows": np.delete(all_rows, observed.rows).tolist()}

    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        return np.hsplit(self._apply(_core.neighbors_predict_each, X, values), len(values))

    @on_snapshot
    def summary(self) -> Report:
        """The settings."""
        n_rows, search = _core.neighbors_facts(self._model)
        params = self._model.describe()[1]
        scaling = "standardised" if params["standardize"] else "in their own units"
        return Report.of(
            self._heading("Nearest neighbours", count(n_rows, "row")),
            f"Neighbours: {params['n_neighbors']} and any tied with the last, {params['weights']} "
            "weights\n"
            f"Distance: {params['metric']}, with numeric columns {scaling}\n"
            f"Search: {search}",
        )


class KNeighborsClassifier(Neighbors, Classifier):
    """The vote of the nearest rows, and of all that are tied with the last, as in caret's knn3.

    Parameters
    ----------
    n_neighbors, weights, metric, standardize, algorithm
    missing, n_jobs, progress, categorical_features, formula

    Examples
    --------
    >>> model = sw.KNeighborsClassifier(65).fit(*sw.datasets.load_mnist_27())
    >>> model.score(*sw.datasets.load_mnist_27("test"))
    0.825
    """


class KNeighborsRegressor(Neighbors, Regressor):
    """The mean of the nearest rows, and of all that are tied with the last.

    Parameters
    ----------
    n_neighbors, weights, metric, standardize, algorithm
    missing, n_jobs, progress, categorical_features, formula

    Examples
    --------
    >>> model = sw.KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 90])
    >>> model.predict([[0.4]]).tolist()
    [15.0]
    """
