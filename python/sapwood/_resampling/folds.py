"""Fits and scores candidates on one fold."""

import inspect
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _input
from .._estimator import Estimator
from .._fold import FoldContext, in_fold
from .._runtime import Share
from .._sklearn import clone
from .._types import Array, Data, Floats, Indices, Vector
from .scoring import Metric, Prediction


@dataclass
class Problem:
    """What every task shares."""

    X: Data
    y: Vector
    weights: Floats | None
    groups: Vector
    #: None for a regression.
    classes: Array | None
    metrics: list[Metric]
    #: `X`, or in nested resampling the table that it was cut from.
    table: _input.WholeTable
    keeps_predictions: bool = False

    @property
    def needs(self) -> set[str]:
        return {metric.needs for metric in self.metrics}


@dataclass
class Fold:
    name: str
    test: Indices
    #: None stands for all other rows, so that leave-one-out does not hold rows squared.
    train: Indices | None

    def training_rows(self, n_rows: int) -> Indices:
        return np.delete(np.arange(n_rows), self.test) if self.train is None else self.train


@dataclass
class Family:
    """Candidates that one fit serves: `estimator`, with its shared parameter at each value."""

    estimator: Any
    values: list[Any] | None = None
    #: Whether a failure is handed back, so that other families can go on.
    may_fail: bool = False


@dataclass
class Outcome:
    """One candidate on one fold."""

    scores: list[tuple[float, str]] = field(default_factory=list)
    fit_time: float = 0.0
    predict_time: float = 0.0
    prediction: Prediction | None = None


def last_step(estimator: Any) -> tuple[str, Any]:
    """The prefix of the final estimator's parameters in a pipeline, and that estimator."""
    if hasattr(estimator, "steps"):
        return f"{estimator.steps[-1][0]}__", estimator.steps[-1][1]
    return "", estimator


def fit(
    estimator: Any, X: Data, y: Vector, weights: Vector, groups: Vector, context: FoldContext
) -> Any:
    """Fits a copy, handing over the weights, and the groups if it resamples in its turn."""
    model = in_fold(clone(estimator), context)
    sklearn = sys.modules.get("sklearn")
    prefix, final = last_step(model)
    if sklearn and sklearn.get_config()["enable_metadata_routing"]:
        prefix = ""
    takes = inspect.signature(final.fit).parameters
    extras = {}
    if weights is not None:
        if "sample_weight" not in takes and not any(
            one.kind == one.VAR_KEYWORD for one in takes.values()
        ):
            raise TypeError(f"{type(final).__name__} takes no sample_weight")
        extras[f"{prefix}sample_weight"] = weights
    if groups is not None and ("groups" in takes or hasattr(final, "refit")):
        extras[f"{prefix}groups"] = groups
    model.fit(X, y, **extras)
    return model


def aligned(scores: Floats, own_classes: Array, classes: Array, absent: float = 0.0) -> Floats:
    """Scores with a column for each of `classes`, for a model that may have seen only some."""
    positions = {label: position for position, label in enumerate(classes.tolist())}
    full = np.full((len(scores), len(classes)), absent)
    full[:, [positions[label] for label in np.asarray(own_classes).tolist()]] = scores
    return full


def from_outputs(model: Any, outputs: Floats, classes: Array | None) -> Prediction:
    """From the probabilities or values that one of our own models gave."""
    if classes is None:
        return Prediction(outputs[:, 0])
    return Prediction(model._decide(outputs), aligned(outputs, model.classes_, classes))


def predict(model: Any, X: Data, classes: Array | None, needs: set[str]) -> Prediction:
    if isinstance(model, Estimator):
        return from_outputs(model, model._outputs(X), classes)
    prediction = Prediction(np.asarray(model.predict(X)))
    if classes is None or not needs & {"scores", "probabilities"}:
        return prediction
    if hasattr(model, "predict_proba"):
        prediction.scores = aligned(model.predict_proba(X), model.classes_, classes)
    elif "probabilities" in needs or not hasattr(model, "decision_function"):
        raise TypeError(f"{type(model).__name__} gives no probabilities")
    else:
        scores = np.asarray(model.decision_function(X))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        prediction.scores = aligned(scores, model.classes_, classes, scores.min() - 1)
    return prediction


def score(
    problem: Problem, model: Any, X: Data, y: Vector, weights: Vector, prediction: Prediction
) -> list[tuple[float, str]]:
    return [
        metric(model, X, y, weights=weights)
        if metric.needs == "estimator"
        else metric.of(y, prediction, weights)
        for metric in problem.metrics
    ]


def run_fold(
    problem: Problem, task: tuple[Family, Fold], share: Share
) -> list[Outcome] | Exception:
    """An outcome for each candidate in the family."""
    family, fold = task
    try:
        return _run_fold(problem, family, fold, FoldContext(problem.table, share))
    except Exception as error:
        if family.may_fail:
            return error
        error.add_note(f"This happened in {fold.name} of {family.estimator!r}.")
        raise


@contextmanager
def _numbered_as(rows: Indices) -> Iterator[None]:
    """Makes an error name a row of the user's table, and not its place in the fold."""
    try:
        yield
    except _input.CellError as error:
        if error.row >= len(rows):
            # A step of a pipeline has added rows.
            raise
        raise error.with_row(rows[error.row]) from None


def _predict_each(problem: Problem, family: Family, model: Any, X: Data) -> list[Prediction]:
    if family.values is None:
        return [predict(model, X, problem.classes, problem.needs)]
    final = last_step(model)[1]
    inputs = model[:-1].transform(X) if len(getattr(model, "steps", ())) > 1 else X
    outputs = final._outputs_for_each(inputs, family.values)
    return [from_outputs(final, one, problem.classes) for one in outputs]


def _run_fold(problem: Problem, family: Family, fold: Fold, context: FoldContext) -> list[Outcome]:
    whole = (problem.X, problem.y, problem.weights, problem.groups)
    train = fold.training_rows(_input.count_rows(problem.X))
    X_train, y_train, weights_train, groups = (_input.take_rows(part, train) for part in whole)
    X, y, weights = (_input.take_rows(part, fold.test) for part in whole[:3])
    started = time.perf_counter()
    with _numbered_as(train):
        model = fit(family.estimator, X_train, y_train, weights_train, groups, context)
    fitted = time.perf_counter()
    with _numbered_as(fold.test):
        predictions = _predict_each(problem, family, model, X)
    times = fitted - started, time.perf_counter() - fitted
    return [
        Outcome(
            score(problem, model, X, y, weights, one),
            *times,
            one if problem.keeps_predictions else None,
        )
        for one in predictions
    ]
