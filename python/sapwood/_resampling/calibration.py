"""Calibrates a classifier's probabilities on rows that it was not fitted to."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._base.estimator import Classifier, Estimator, on_snapshot
from .._base.fitted import Note
from .._base.internals import find_internals
from .._base.reading import numbered_as
from .._base.sklearn import clone
from .._base.training import rows_digest
from .._base.warnings import recording
from .._reports.report import Report, listing
from .._splitters import saved_form
from .._types import Data, Floats, Indices, Progress, Seed, Vector
from . import fitting, out_of_bag
from .curves import fit_curves
from .folds import Family, fit_all_rows
from .grid_search import GridSearch
from .once import warning_once
from .problem import Problem, read_problem
from .study import Study

Method = Literal["sigmoid", "isotonic"]
#: A fitted classifier; the problem; and some of its rows, with their held-out probabilities.
_Basis = tuple[Any, Problem, tuple[Indices, Floats]]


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
    cv : int, splitter, row pairs, "oob" or "prefit", default 5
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
    #: The inner estimator has its own of these.
    categorical_features: None = field(default=None, init=False)
    formula: None = field(default=None, init=False)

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
        X, y = _input.as_table(X), _input.as_table(y)
        if _is_prefit(self.cv):
            fitted, problem, held_out = self._as_fitted(X, y, sample_weight, groups)
        else:
            fitted, problem, held_out = self._fitted_afresh(X, y, sample_weight, groups)
        rows, chances = held_out
        assert problem.classes is not None
        weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
        truth = np.searchsorted(problem.classes, problem.y[rows])
        kept = weights > 0
        if len(np.unique(truth[kept])) < 2:
            raise ValueError("calibration needs more than one class among the held-out rows")
        curves = fit_curves(method, truth[kept], chances[kept], weights[kept])
        base: Any = find_internals(fitted)
        seed = p.plain(self.random_state) if p.is_integer(self.random_state) else None
        note = base._fitted.note | {"calibration": {"cv": saved_form(self.cv), "seed": seed}}
        return self._wrap(base, base._model.with_calibration(curves), note)

    def _as_fitted(self, X: Data, y: Vector, sample_weight: Vector, groups: Vector) -> _Basis:
        """The classifier as it is, and its predictions for these rows."""
        fitted = _fitted_inside(self.estimator)
        if fitted is None:
            raise ValueError("cv='prefit' needs a fitted classifier")
        if groups is not None:
            raise ValueError("cv='prefit' makes no folds, so it takes no groups")
        if _compare_rows(fitted, X, y, sample_weight) == "same":
            raise ValueError(
                "cv='prefit' needs rows that the classifier was not fitted to, and these are its "
                "training rows: hold some out, or give cv a number of folds"
            )
        problem = read_problem(
            [fitted], X, y, scoring="brier", sample_weight=sample_weight, are_fitted=True
        )
        assert problem.classes is not None
        if len(problem.classes) > len(fitted.classes_):
            unknown = set(problem.classes.tolist()) - set(fitted.classes_.tolist())
            raise ValueError(
                f"y has classes that the classifier lacks: {listing(sorted(map(repr, unknown)))}"
            )
        with numbered_as(problem.kept):
            return fitted, problem, (np.arange(len(problem.y)), fitted.predict_proba(problem.X))

    def _fitted_afresh(self, X: Data, y: Vector, sample_weight: Vector, groups: Vector) -> _Basis:
        """A copy that is fitted to all the rows, and others' predictions for held-out rows."""
        _check_refit(self.estimator, X, y, sample_weight)
        estimator = _bare(self.estimator)
        problem = read_problem(
            [estimator],
            X,
            y,
            scoring="brier",
            groups=groups,
            sample_weight=sample_weight,
            context=self._fold,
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
            problem = out_of_bag.independent_rows(estimator, study, self._fold)
            fitted = fitting.fit(estimator, problem.X, problem.y, problem.weights, None, self._fold)
            (held_out,) = out_of_bag.outputs_for_each(fitted, problem, [estimator.n_estimators])
        else:
            held_out = _cross_validated(study, estimator, self.cv)
            fitted = fit_all_rows(estimator, problem, self._fold)
        return fitted, problem, held_out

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

    def _reader(self) -> Estimator:
        reader: Estimator = self.estimator_ if self.__sklearn_is_fitted__() else self._inner()
        return reader

    def _remarks(self) -> list[str]:
        # The summary of the classifier inside has them.
        return []

    def __sklearn_clone__(self) -> Self:
        fresh = super().__sklearn_clone__()
        if _is_prefit(self.cv):
            # Its fit is a parameter here. That never changes, so copies can share it.
            fresh.estimator = _fitted_inside(self.estimator) or fresh.estimator
        return fresh

    def _encode(self, X: Data, schema: _input.Schema) -> _input.Matrix:
        matrix: _input.Matrix = self._inner()._encode(X, schema)
        return matrix


def _is_prefit(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "prefit"


def _fitted_inside(classifier: Any) -> Classifier | None:
    """The fitted classifier with no calibration or threshold, if there is one."""
    _bare(classifier)
    fitted: Any = find_internals(classifier)
    if fitted is None or not fitted.__sklearn_is_fitted__():
        return None
    fitted = fitted._reader()
    bare: Classifier = fitted._without_threshold()
    return bare._adopt(fitted._model.uncalibrated(), fitted._fitted.note)


def _compare_rows(fitted: Classifier, X: Data, y: Vector, weights: Vector) -> str:
    """Whether the rows are the "same" as its training rows, "other" and no more, or "unknown"."""
    if (seen := fitted._fitted.note.get("seen")) is None:
        return "unknown"
    try:
        with recording():
            digest = rows_digest(fitted._read_again(X, y, weights, framed=False)[0])
    except ValueError:
        # It cannot read them, as when they have other columns.
        return "unknown"
    return "same" if digest == seen else "other" if digest[0] <= seen[0] else "unknown"


def _check_refit(classifier: Any, X: Data, y: Vector, weights: Vector) -> None:
    """To fit afresh on the rows that were held out for calibration would throw the fit away."""
    if (fitted := _fitted_inside(classifier)) is None:
        return
    advice = (
        "calibrate would fit this fitted classifier again, on these rows alone. To calibrate it as "
        "it is, pass cv='prefit'; to fit it again, pass an unfitted one"
    )
    relation = _compare_rows(fitted, X, y, weights)
    if relation == "other":
        raise ValueError(advice)
    if relation == "unknown":
        _input.warn_user(advice.replace("would fit", "fits"), UserWarning)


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
        One of sapwood's, or a `GridSearch` of one. A copy is fitted to `X`, unless `cv="prefit"`; a
        fitted classifier is then refused with other rows, unless they are more than it had. No
        earlier calibration or threshold is used.
    X, y
    method : {"sigmoid", "isotonic"}, default "sigmoid"
        A smooth curve, which keeps the order of the rows; or rising steps of any shape, which need
        some hundreds of rows in each class.
    cv : int, splitter, row pairs, "oob" or "prefit", default 5
        As in `cross_validate`. With "oob", a forest is fitted only once, and is calibrated on its
        out-of-bag rows. That assumes independent rows, and takes no groups. With "prefit", a
        fitted classifier stays as it is, and `X` must be rows that it has not seen.
    groups, sample_weight, random_state, n_jobs, progress, client

    Returns
    -------
    CalibratedClassifier
        `estimator_` is the classifier inside it.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> balanced = sw.LogisticRegression(class_weight="balanced")
    >>> model = sw.calibrate(balanced, X, y, random_state=1)
    >>> model.predict_proba(X).mean(axis=0).round(2)
    array([0.23, 0.77])
    """
    calibrated = CalibratedClassifier(
        classifier,
        method=method,
        cv=cv,
        random_state=random_state,
        n_jobs=n_jobs,
        progress=progress,
        client=client,
    ).fit(X, y, sample_weight, groups)
    # The result must not follow later changes to the user's own classifier.
    own = _fitted_inside(classifier) if _is_prefit(cv) else _bare(classifier)
    return calibrated.set_params(estimator=own)
