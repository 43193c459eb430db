"""Fits and scores candidates on one fold."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .._base.fold import FoldContext
from .._base.reading import numbered_as
from .._base.runtime import Share
from .._base.subset import CodedLabels, Subset
from .._types import Indices, Vector
from ..metrics._common import Coded
from .fitting import fit
from .predictions import Needs, Prediction, predict, predict_for_each
from .problem import Problem
from .readers import has_left_side
from .scoring import Metric, Score


@dataclass
class Fold:
    name: str
    test: Indices
    #: None stands for all other rows, so that leave-one-out does not hold rows squared.
    train: Indices | None

    def training_rows(self, n_rows: int) -> Indices:
        if self.train is not None:
            return self.train
        is_training = np.ones(n_rows, bool)
        is_training[self.test] = False
        return np.flatnonzero(is_training)


@dataclass
class Family:
    """Candidates that one fit serves: `estimator`, with its shared parameter at each value."""

    estimator: Any
    values: list[Any] | None = None
    #: Its name among the models that are compared. Then its failure does not stop the others.
    name: str | None = None


@dataclass
class Outcome:
    """One candidate on one fold."""

    scores: list[Score]
    fit_time: float = 0.0
    predict_time: float = 0.0
    prediction: Prediction | None = None


def run_fold(
    problem: Problem, task: tuple[Family, Fold], share: Share
) -> list[Outcome] | Exception:
    """An outcome for each candidate in the family."""
    family, fold = task
    try:
        return _run_fold(problem, family, fold, share)
    except Exception as error:
        error.add_note(f"This happened in {fold.name} of {family.estimator!r}.")
        if family.name is None:
            raise
        return error


def fit_all_rows(estimator: Any, problem: Problem, context: FoldContext) -> Any:
    """The model that the user keeps. It reads their own arguments, as far as it can."""
    X, y, weights, groups = problem.given
    if not has_left_side(estimator):
        if problem.target_columns:
            X = problem.table_for(estimator).X
            y, weights, groups = problem.y, problem.weights, problem.groups
        # A categorical target's own order decides the reference class of a logistic fit.
        elif problem.kept is None and not _input.declared_classes(y):
            y, weights = problem.y, problem.weights
    return fit(estimator, X, y, weights, groups, context)


def _fit_rows(problem: Problem, estimator: Any, rows: Indices, share: Share) -> Any:
    X = problem.rows_for(estimator, rows)
    weights, groups = (_input.take_rows(part, rows) for part in (problem.weights, problem.groups))
    y: Vector
    if isinstance(X, Subset) and problem.classes is not None:
        y = CodedLabels(problem.classes, problem.codes[rows])
    else:
        y = problem.y[rows]
    # A copy of a row on each side of an inner split would reward a model for remembering it.
    groups_are_copies = groups is None and _has_repeats(rows)
    context = FoldContext(
        problem.table,
        share,
        groups_are_copies,
        has_left_side(estimator),
        only_predicts=isinstance(X, Subset),
    )
    with numbered_as(problem.as_given(rows)):
        return fit(estimator, X, y, weights, rows if groups_are_copies else groups, context)


def _has_repeats(rows: Indices) -> bool:
    return not (rows[1:] > rows[:-1]).all() and bool(np.bincount(rows).max() > 1)


def _run_fold(problem: Problem, family: Family, fold: Fold, share: Share) -> list[Outcome]:
    started = time.perf_counter()
    model = _fit_rows(problem, family.estimator, fold.training_rows(len(problem.y)), share)
    fitted = time.perf_counter()
    X = problem.rows_for(family.estimator, fold.test)
    y = problem.y[fold.test]
    weights = _input.take_rows(problem.weights, fold.test)
    with numbered_as(problem.as_given(fold.test)):
        if family.values is None:
            predictions = [predict(model, X, problem.classes, problem.needs)]
        else:
            each = predict_for_each(model, X, family.values, problem.classes, problem.needs)
            predictions = list(each)
    predicted = time.perf_counter()
    coded = None if problem.classes is None else Coded.read(y, "y")

    def score(metric: Metric, prediction: Prediction) -> Score:
        if metric.needs is Needs.ESTIMATOR:
            return metric(model, X, y, weights=weights)
        return metric.of(y if metric.needs is Needs.VALUES else coded, prediction, weights)

    return [
        Outcome(
            scores=[score(metric, prediction) for metric in problem.metrics],
            fit_time=fitted - started,
            predict_time=predicted - fitted,
            prediction=prediction if problem.keeps_predictions else None,
        )
        for prediction in predictions
    ]
