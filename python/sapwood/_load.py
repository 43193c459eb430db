"""Turns a model file back into an estimator."""

import json
import os
from importlib import import_module
from typing import Any

from . import _core
from ._base.estimator import Classifier, Estimator
from ._base.training import HOST_RULES
from ._models.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ._models.forest import RandomForestClassifier, RandomForestRegressor
from ._models.generative import (
    LinearDiscriminantAnalysis,
    NaiveBayes,
    QuadraticDiscriminantAnalysis,
)
from ._models.glm import GeneralizedLinearRegression
from ._models.linear import LinearRegression
from ._models.logistic import LogisticRegression
from ._models.neighbors import KNeighborsClassifier, KNeighborsRegressor
from ._models.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._parameters import checked, decoded
from ._splitters import from_saved_form

ESTIMATORS: tuple[type[Estimator], ...] = (
    RandomForestClassifier,
    RandomForestRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    KNeighborsClassifier,
    KNeighborsRegressor,
    LinearRegression,
    LogisticRegression,
    GeneralizedLinearRegression,
    NaiveBayes,
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a model file. Loading runs no code from the file.

    Parameters
    ----------
    path : str or path
        A file that `save`, the command line or the Rust crate wrote, in this or an earlier version.

    Returns
    -------
    estimator
        Of the class that was saved, with its parameters.

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or is from a later version.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> sw.NaiveBayes().fit(X, y).save("heights.sapwood")
    >>> sw.load("heights.sapwood").predict({"height": 75})
    array(['Male'], dtype=object)
    """
    model, text = _core.load(path)
    estimator = _estimator_of(model, text)
    if (method := model.calibration()) is None:
        return estimator
    # By its public name, as resampling loads late.
    calibrated = import_module("sapwood").CalibratedClassifier(
        estimator._without_threshold(),
        method=method,
        n_jobs=estimator.n_jobs,
        progress=estimator.progress,
    )
    if settings := estimator._fitted.note.get("calibration"):
        calibrated.set_params(cv=from_saved_form(settings["cv"]), random_state=settings.get("seed"))
        if settings["cv"] == "prefit":
            calibrated.set_params(estimator=estimator)
    return calibrated._wrap(estimator, model, estimator._fitted.note)


def _estimator_of(model: _core.Model, text: str) -> Any:
    kind, params = model.describe()
    classifies = bool(model.schema()["classes"])
    estimator = next(
        cls
        for cls in ESTIMATORS
        if (cls._kind, issubclass(cls, Classifier)) == (kind, classifies)
        and cls._fixed.get("covariance") in (None, params.get("covariance"))
    )()
    estimator.set_params(
        **{name: decoded(params[name], rule) for name, rule in estimator._rules.items()}
    )
    if (transformation := model.transformation()) is not None:
        estimator.set_params(formula=transformation.formula)
    if not text.startswith('{"params":'):
        # A Rust program wrote the file, and any note is its own.
        return estimator._adopt(model, {"params": {}})
    try:
        note = json.loads(text)
        for name, value in note["params"].items():
            if value:
                checked(name, value, *(estimator._rules | HOST_RULES)[name])
            estimator.set_params(**{name: value})
        if "cv" in note:
            estimator.set_params(cv=from_saved_form(note["cv"]))
        if "calibration" in note:
            from_saved_form(note["calibration"]["cv"])
        return estimator._adopt(model, note)
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise ValueError(f"the model file is damaged: inconsistent note ({error})") from None
