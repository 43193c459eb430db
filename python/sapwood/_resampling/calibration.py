"""Calibrates a classifier's probabilities on rows that it was not fitted to."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._base.estimator import Classifier, on_snapshot
from .._base.fitted import Note
from .._base.internals import find_internals
from .._base.sklearn import clone
from .._reports.report import Report
from .._types import Data, Floats, Indices, Progress, Seed, Vector
from . import fitting, out_of_bag
from .curves import fit_curves
from .folds import Family, fit_all_rows
from .grid_search import GridSearch
from .once import warning_once
from .problem import read_problem
from .study import Study

Method = Literal["sigmoid", "isotonic"]


@dataclass(kw_only=True, eq=False, repr=False)
class CalibratedClassifier(Classifier):
    """What `calibrate` returns: a classifier, and the curves that calibrate its probabilities.

    It is an estimator, so resampling it calibrates afresh within each fold. It saves as one file.

    Parameters
    ----------
    estimator : classifier
        One of sapwood's, or a `GridSearch` of one.
    method : {"sigmoid", "isotonic"}, default "sigmoid"
        As in `calibrate`.
    cv : int, splitter, row pairs or "oob", default 5
        As in `calibrate`.
    random_state, n_jobs, progress, client

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> model = sw.CalibratedClassifier(sw.KNeighborsClassifier(3))
    >>> sw.cross_validate(model, X, y, cv=3, scoring="log_loss").mean["log_loss"] < 0.5
    True
    """

    estimator: Any = field(kw_only=False)
    method: Method = "sigmoid"
    cv: Any = 5
    random_state: Seed = None
    client: Any = None
    #: The inner estimator has its own.
    categorical_features: None = field(default=None, init=False)

    @warning_once
    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Fits a copy of the classifier to all the rows, and the curves to held-out predictions.

        Parameters
        ----------
        X, y, sample_weight, groups
        """
        method = p.checked("method", self.method, p.one_of("sigmoid", "isotonic"))
        estimator = _bare(self.estimator)
        problem = read_problem(
            [estimator],
            X,
            y,
            scoring="brier",
            groups=groups,
            sample_weight=sample_weight,
            table=self._fold.table,
        )
        study = Study(
            problem,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            progress=self.progress,
            client=self.client,
            outer=self._fold.share,
        )
        estimator = estimator if self.random_state is None else study.seeded(estimator)
        if out_of_bag.is_requested(self.cv):
            problem = out_of_bag.independent_rows(estimator, problem, self._fold)
            fitted = fitting.fit(estimator, problem.X, problem.y, problem.weights, None, self._fold)
            (held_out,) = out_of_bag.outputs_for_each(fitted, problem, [estimator.n_estimators])
        else:
            held_out = _cross_validated(study, estimator, self.cv)
            fitted = fit_all_rows(estimator, problem, y, self._fold)
        rows, chances = held_out
        weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
        truth = _input.read_labels(problem.y)[1][rows]
        kept = weights > 0
        if len(np.unique(truth[kept])) < 2:
            raise ValueError("calibration needs more than one class among the held-out rows")
        curves = fit_curves(method, truth[kept], chances[kept], weights[kept])
        base: Any = find_internals(fitted)
        return self._wrap(base, base._model.with_calibration(curves), base._fitted.note)

    def _wrap(self, base: Classifier, model: _core.Model, note: Note) -> Self:
        """Takes a calibrated model, and the estimator whose parameters its inner model has."""
        unfitted = base._without_threshold()
        vars(self).update(vars(self._snapshot()._adopt(model, note)), _base=unfitted)
        return self

    @property
    @on_snapshot
    def estimator_(self) -> Classifier:
        """The fitted classifier before calibration, with its coefficients or explanations."""
        model = self._model.uncalibrated()
        base: Classifier = vars(self)["_base"]
        return base._snapshot()._adopt(model, self._fitted.note)

    @on_snapshot
    def summary(self) -> Report:
        """The calibration, and the summary of the classifier before it."""
        heading = self._heading("Calibrated classifier", f"{self._model.calibration()} method")
        inner: Any = self.estimator_
        return Report.of(heading, "Before calibration:", *inner.summary()._parts)

    def _inner(self) -> Any:
        """What reads the user's table."""
        estimator = vars(self).get("_base", self.estimator)
        return estimator.estimator if isinstance(estimator, GridSearch) else estimator

    def _uses_missing(self) -> bool:
        return bool(self._inner()._uses_missing())

    def _target_from(self, X: Data, y: Vector) -> Vector:
        return self._inner()._target_from(X, y)

    def _encode(self, X: Data, schema: _input.Schema) -> _input.Matrix:
        matrix: _input.Matrix = self._inner()._encode(X, schema)
        return matrix


def _bare(classifier: Any) -> Any:
    """The estimator to calibrate, without an earlier calibration, or a threshold on its scale."""
    if isinstance(classifier, CalibratedClassifier):
        return _bare(classifier.estimator)
    if isinstance(classifier, GridSearch):
        return clone(classifier).set_params(estimator=_bare(classifier.estimator))
    if not isinstance(classifier, Classifier):
        raise TypeError(
            "calibrate takes one of sapwood's classifiers, or a GridSearch of one, not "
            f"{type(classifier).__name__}"
        )
    return classifier._without_threshold()


def _cross_validated(study: Study, estimator: Any, cv: Any) -> tuple[Indices, Floats]:
    """The test rows of every fold, and their probabilities."""
    study.problem.keeps_predictions = True
    study.divide(cv)
    (outcomes,) = study.run([Family(study.seeded(estimator))])
    rows, prediction = study.held_out(outcomes)
    assert prediction.scores is not None
    return rows, prediction.scores


def calibrate(
    classifier: Any,
    X: Data,
    y: Vector = None,
    method: Method = "sigmoid",
    cv: Any = 5,
    *,
    groups: Vector = None,
    sample_weight: Vector = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
    client: Any = None,
) -> CalibratedClassifier:
    """Fits a copy of a classifier, with probabilities that match how often each class occurs.

    The curves are learnt from predictions for held-out rows, never for training ones. They undo the
    effect of `class_weight` and `priors` on the probabilities. With more than two classes each has
    its own curve, and a row is then scaled to sum to 1.

    Parameters
    ----------
    classifier : classifier
        One of sapwood's, or a `GridSearch` of one. Only its parameters are used: any earlier fit,
        calibration or threshold is not. So pass all the training rows.
    X, y
    method : {"sigmoid", "isotonic"}, default "sigmoid"
        A smooth curve, which keeps the order of the rows; or rising steps of any shape, which need
        some hundreds of rows in each class.
    cv : int, splitter, row pairs or "oob", default 5
        As in `cross_validate`. With "oob", a forest is fitted only once, and is calibrated on its
        out-of-bag rows. That assumes independent rows, and takes no groups.
    groups, sample_weight, random_state, n_jobs, progress, client

    Returns
    -------
    CalibratedClassifier
        Fitted to all the rows. `estimator_` is the classifier inside it.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> balanced = sw.LogisticRegression(class_weight="balanced")
    >>> model = sw.calibrate(balanced, X, y, random_state=1)
    >>> model.predict_proba(X).mean(axis=0).round(2)
    array([0.23, 0.77])
    """
    return CalibratedClassifier(
        _bare(classifier),
        method=method,
        cv=cv,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
        client=client,
    ).fit(X, y, sample_weight, groups)
