"""Permutation importance for any fitted model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._base.fold import FoldContext, in_fold
from .._base.internals import find_internals
from .._base.runtime import Share
from .._input.sparse import is_sparse
from .._reports.table import Table
from .._splitters import KFold
from .._types import Data, Floats, Indices, Label, Progress, Seed, Vector
from .predictions import Needs, Prediction, predict
from .problem import Problem, read_problem
from .readers import has_left_side
from .replicates import Replicates
from .sparse_columns import SparseColumns
from .tasks import run_tasks

#: The standard error comes from scoring blocks of rows apart.
_MAX_BLOCKS = 20
_MIN_BLOCK_ROWS = 5


def permutation_importance(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    sample_weight: Vector = None,
    positive: Label | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
) -> Table:
    """How much worse the score gets when each column is shuffled. Use held-out rows.

    Parameters
    ----------
    model : estimator
        A fitted model of sapwood's or scikit-learn's, or a pipeline.
    X, y, scoring
    n_repeats : int, default 5
        How many times each column is shuffled.
    sample_weight, positive, random_state, n_jobs, progress

    Returns
    -------
    Table
        `feature`, `importance` and `std_error`, most important first. The error covers both the
        shuffling and the choice of rows, which it takes to be independent.

    Examples
    --------
    >>> model = sw.LogisticRegression().fit(*sw.datasets.load_mnist_27())
    >>> X, y = sw.datasets.load_mnist_27("test")
    >>> sw.permutation_importance(model, X, y, random_state=1).columns
    ['feature', 'importance', 'std_error']
    """
    n_repeats = p.checked("n_repeats", n_repeats, p.integer(1))
    seed = p.checked("random_state", random_state, *p.RANDOM_STATE)
    problem = read_problem(
        [model],
        X,
        y,
        scoring=scoring,
        sample_weight=sample_weight,
        positive=positive,
        are_fitted=True,
    )
    if len(problem.metrics) > 1:
        raise ValueError("permutation_importance takes one metric")
    shuffling = _Shuffling(model, problem, n_repeats, seed)
    positions = range(len(shuffling.names))
    found = run_tasks(
        _Shuffling.importance, shuffling, positions, n_jobs=n_jobs, progress=progress, client=None
    )
    means, errors = np.array(found).T
    table = Table({"feature": shuffling.names, "importance": means, "std_error": errors})
    return table.take(np.argsort(-means, kind="stable"))


class _Shuffling:
    """Scores a model on all the rows and on blocks of them, before and after a shuffle."""

    def __init__(self, model: Any, problem: Problem, n_repeats: int, seed: int) -> None:
        # A scorer gets the target that has been read, on whatever scale a formula gave it.
        self._context = FoldContext(has_read_left_side=has_left_side(model))
        self._model = model = in_fold(model, self._context)
        self._problem = problem
        self._metric = problem.metrics[0]
        self._n_repeats = n_repeats
        self._seed = seed
        self._baseline = self._predict(model, problem.X)
        self._sparse = SparseColumns(problem.X) if is_sparse(problem.X) else None
        self.names = _input.column_names(problem.X)
        own = find_internals(model)
        is_by_name = own is not None and own._schema.named and _input.open_table(problem.X).names
        #: Others, such as a formula's target, are left alone.
        self._used = set(own._schema.names if own and is_by_name else self.names)
        #: All the rows, then each block.
        self._parts = [np.arange(len(problem.y)), *_blocks(problem, seed)]
        self._scores = np.array(
            [self._score(model, problem.X, self._baseline, rows) for rows in self._parts]
        )
        weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
        self._block_weights = np.array([weights[rows].sum() for rows in self._parts[1:]])

    def importance(self, position: int, share: Share) -> tuple[float, float]:
        """That of one column, with its standard error."""
        if self.names[position] not in self._used:
            return 0.0, 0.0
        model = in_fold(self._model, replace(self._context, share=share))
        rng = np.random.default_rng([self._seed, position])
        orders = (rng.permutation(len(self._problem.y)) for _ in range(self._n_repeats))
        losses = np.mean([self._losses(model, position, order) for order in orders], axis=0)
        return losses[0], Replicates(losses[1:], self._block_weights).mean_and_error()[1]

    def _losses(self, model: Any, position: int, order: Indices) -> Floats:
        """How much worse each part scores once the column has the values of the rows `order`."""
        is_scorer = self._metric.needs is Needs.ESTIMATOR
        if self._sparse is not None and not is_scorer:
            table = None
            prediction = self._predict_changed(model, *self._sparse.changed_rows(position, order))
        else:
            table = _input.with_column_shuffled(self._problem.X, position, order)
            prediction = self._baseline if is_scorer else self._predict(model, table)
        has_changed = prediction.differs_from(self._baseline) | is_scorer
        scores = self._scores.copy()
        if has_changed.any():
            for index, rows in enumerate(self._parts):
                if has_changed[rows].any():
                    scores[index] = self._score(model, table, prediction, rows)
        # Adding zero keeps a column that changes nothing from printing as -0.
        return np.asarray(self._metric.sign * (self._scores - scores) + 0.0)

    def _predict(self, model: Any, table: Data) -> Prediction:
        return predict(model, table, self._problem.classes, self._problem.needs)

    def _predict_changed(self, model: Any, rows: Indices, table: Data) -> Prediction:
        """The first predictions, with new ones for some rows."""
        if not len(rows):
            return self._baseline
        sources = np.arange(len(self._problem.y))
        sources[rows] = len(sources) + np.arange(len(rows))
        return Prediction.joined([self._baseline, self._predict(model, table)]).take(sources)

    def _score(self, model: Any, table: Data, prediction: Prediction, rows: Indices) -> float:
        y = self._problem.y[rows]
        weights = _input.take_rows(self._problem.weights, rows)
        if self._metric.needs is not Needs.ESTIMATOR:
            return self._metric.of(y, prediction.take(rows), weights).value
        return self._metric(model, _input.take_rows(table, rows), y, weights=weights).value


def _blocks(problem: Problem, seed: int) -> Iterator[Indices]:
    """Random blocks of the rows that have weight. Each holds every class, if it can."""
    rows = np.arange(len(problem.y)) if problem.weights is None else np.flatnonzero(problem.weights)
    n_blocks = min(_MAX_BLOCKS, len(rows) // _MIN_BLOCK_ROWS)
    labels = None if problem.classes is None else problem.y[rows]
    if labels is not None and problem.metrics[0].ranks_rows:
        n_blocks = min(n_blocks, int(np.bincount(_input.read_labels(labels)[1]).min()))
    if n_blocks > 1:
        for _, block in KFold(n_blocks, random_state=seed).split(rows, labels):
            yield rows[block]
