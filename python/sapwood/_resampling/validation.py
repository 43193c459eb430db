"""Cross-validation of one estimator."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import _parameters as p
from .._base.reading import dropped_note
from .._base.sklearn import is_classifier
from .._reports.report import Report, count
from .._reports.table import Table
from .._splitters import BootstrapSplit
from .._types import Array, Data, Floats, Label, Progress, Seed, Vector
from .folds import Family, Fold
from .predictions import Needs, Prediction
from .problem import Problem, read_problem
from .scoring import Metric
from .study import Study

#: The share of the rows that a bootstrap sample holds.
_DRAWN = 0.632
#: The score with no information is the mean over so many shuffles of the predictions.
_N_SHUFFLES = 20


@dataclass(repr=False, eq=False)
class CrossValidation:
    """What `cross_validate` returns. `result["accuracy"]` is that metric's score on each fold."""

    #: A row for each fold, with a column for each metric, `fit_time` and `predict_time`.
    folds: Table
    #: By metric: the mean over the folds on which it is defined, and the standard error of that.
    mean: dict[str, float]
    std_error: dict[str, float]
    #: By metric: the folds on which it is undefined, and why.
    n_undefined: dict[str, int]
    reasons: dict[str, str]
    #: By metric, for `BootstrapSplit`: .632 of the held-out score plus .368 of the training score.
    estimate_632: dict[str, float] | None = None
    #: The same, with less of the training score the more that the model overfits.
    estimate_632_plus: dict[str, float] | None = None
    #: The rows that `missing="drop"` left out of every fold.
    n_dropped: int = 0
    #: The rows that repeat another, and that no fold parts from it.
    n_copies: int = 0

    def __getitem__(self, metric: str) -> Floats:
        return self.folds[metric]

    def summary(self) -> Report:
        """Each metric's mean and standard error."""
        columns = {
            "mean": self.mean,
            "std_error": self.std_error,
            "estimate_632_plus": self.estimate_632_plus,
        }
        table = Table(
            {"metric": list(self.mean)}
            | {name: list(by.values()) for name, by in columns.items() if by}
        )
        notes = [
            f"{name} is undefined on {count(n, 'fold')}: {self.reasons[name]}"
            for name, n in self.n_undefined.items()
            if n
        ]
        notes.append(dropped_note(self.n_dropped))
        if self.n_copies:
            notes.append(f"Kept with the row that they repeat: {count(self.n_copies, 'row')}")
        return Report.of(
            f"Cross-validation on {count(len(self.folds), 'fold')}",
            table,
            "\n".join(filter(None, notes)),
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def cross_validate(
    estimator: Any,
    X: Data,
    y: Vector = None,
    *,
    cv: Any = 10,
    scoring: Any = None,
    groups: Vector = None,
    sample_weight: Vector = None,
    positive: Label | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
    client: Any = None,
) -> CrossValidation:
    """Scores an estimator on held-out rows. A fold that fails is an error.

    Weights count in both fitting and scoring. `groups` also go to an estimator that takes them.
    `random_state` seeds the folds, and any model that has no seed of its own.

    Parameters
    ----------
    estimator : estimator
        One of sapwood's or scikit-learn's, or a pipeline. If it has a formula with a left side,
        `y` may be left out.
    X, y, cv, scoring, groups, sample_weight, positive, random_state, n_jobs, progress, client

    Returns
    -------
    CrossValidation
        `result["rmse"]` is the score on each fold, and `folds` a table of scores and times. These
        are dicts by metric: `mean`, in which each fold counts by its weight; `std_error`, which
        allows for the rows that the fits share; `n_undefined` and `reasons`; and for
        `BootstrapSplit`, `estimate_632` and `estimate_632_plus`. `n_dropped` counts the rows that
        `missing="drop"` left out, and `n_copies` those that were kept with the row they repeat.

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> result = sw.cross_validate(sw.LogisticRegression(), X, y, random_state=1)
    >>> round(result.mean["accuracy"], 1), len(result["accuracy"])
    (0.8, 10)
    """
    problem = read_problem(
        [estimator],
        X,
        y,
        scoring=scoring,
        groups=groups,
        sample_weight=sample_weight,
        positive=positive,
    )
    study = Study(
        problem, random_state=random_state, n_jobs=n_jobs, progress=progress, client=client
    )
    study.divide(cv)
    family = Family(study.seeded(estimator))
    (outcomes,) = study.run([family])
    scores = {one.metric.name: one for one in study.summarise(outcomes)}
    columns = {
        "fold": np.arange(1, len(outcomes) + 1),
        **{name: one.by_fold for name, one in scores.items()},
        "fit_time": [outcome.fit_time for outcome in outcomes],
        "predict_time": [outcome.predict_time for outcome in outcomes],
    }
    result = CrossValidation(
        folds=Table(columns),
        mean={name: one.mean for name, one in scores.items()},
        std_error={name: one.std_error for name, one in scores.items()},
        n_undefined={name: one.n_undefined for name, one in scores.items()},
        reasons={name: one.reason for name, one in scores.items()},
        n_dropped=problem.n_dropped,
        n_copies=study.n_copies,
    )
    if isinstance(cv, BootstrapSplit):
        _add_632_estimates(result, study, family)
    return result


def _add_632_estimates(result: CrossValidation, study: Study, family: Family) -> None:
    """As in Efron and Tibshirani (1997)."""
    problem = study.problem
    problem.keeps_predictions = True
    rows = np.arange(len(problem.y))
    ((apparent,),) = study.run([family], [Fold("the fit to all rows", rows, rows)])
    result.estimate_632 = {}
    result.estimate_632_plus = {}
    for metric, (training, _) in zip(problem.metrics, apparent.scores, strict=True):
        held_out = result.mean[metric.name]
        estimate = _DRAWN * held_out + (1 - _DRAWN) * training
        result.estimate_632[metric.name] = estimate
        room = _score_with_no_information(problem, metric, apparent.prediction) - training
        overfit = float(np.clip((held_out - training) / room, 0, 1)) if room else 0.0
        extra_share = (1 - _DRAWN) * _DRAWN * overfit / (1 - (1 - _DRAWN) * overfit)
        result.estimate_632_plus[metric.name] = estimate + extra_share * overfit * room


def _score_with_no_information(problem: Problem, metric: Metric, prediction: Prediction) -> float:
    if metric.needs is Needs.ESTIMATOR:
        return float("nan")
    rng = np.random.default_rng(0)
    shuffled = (prediction.take(rng.permutation(len(problem.y))) for _ in range(_N_SHUFFLES))
    return float(np.mean([metric.of(problem.y, one, problem.weights).value for one in shuffled]))


def cross_val_predict(
    estimator: Any,
    X: Data,
    y: Vector = None,
    *,
    cv: Any = 10,
    method: Literal["predict", "predict_proba"] = "predict",
    groups: Vector = None,
    sample_weight: Vector = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
    client: Any = None,
) -> Array:
    """Each row's prediction from the model that did not see it.

    Parameters
    ----------
    estimator : estimator
        One of sapwood's or scikit-learn's, or a pipeline.
    X, y, cv
    method : {"predict", "predict_proba"}, default "predict"
        Probabilities have a column for each class of `y`, sorted. A class that a fold's training
        rows lack gets zero.
    groups, sample_weight, random_state, n_jobs, progress, client

    Returns
    -------
    numpy.ndarray
        In the order of the rows. Those that no fold tests, such as the first block of a
        `TimeSeriesSplit` or those that `missing="drop"` leaves out, get NaN, or None in place
        of a label.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 2, 4, 6, 8, 10]
    >>> sw.cross_val_predict(sw.LinearRegression(), X, y, cv=sw.TimeSeriesSplit(2))
    array([nan, nan,  4.,  6.,  8., 10.])
    """
    p.checked("method", method, p.one_of("predict", "predict_proba"))
    if method == "predict_proba" and not is_classifier(estimator):
        raise ValueError("method='predict_proba' needs a classifier")
    problem = read_problem(
        [estimator],
        X,
        y,
        scoring="brier" if method == "predict_proba" else None,
        groups=groups,
        sample_weight=sample_weight,
    )
    problem.keeps_predictions = True
    study = Study(
        problem, random_state=random_state, n_jobs=n_jobs, progress=progress, client=client
    )
    study.divide(cv, tests_all_rows=True)
    if np.bincount(np.concatenate([fold.test for fold in study.folds])).max() > 1:
        raise ValueError("cross_val_predict needs folds that test each row at most once")
    (outcomes,) = study.run([Family(study.seeded(estimator))])
    rows, prediction = study.held_out(outcomes)
    found = prediction.values if prediction.scores is None else prediction.scores
    rows, n_rows = problem.as_given(rows), len(problem.y) + problem.n_dropped
    if len(rows) == n_rows:
        return found[np.argsort(rows)]
    are_labels = problem.classes is not None and method == "predict"
    padded = np.full((n_rows, *found.shape[1:]), None if are_labels else np.nan)
    padded[rows] = found
    return padded
