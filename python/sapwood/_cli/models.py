"""The families of models by name, and how options become their parameters."""

import ast
import contextlib
import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import sapwood as sw

from .problem import Problem
from .target import Task


@dataclass(frozen=True)
class Family:
    #: The names of its public classes; None where it cannot do the task.
    classifier: str | None
    regressor: str | None
    #: What `compare` sets, so that the family gets a fair trial on a table as it comes.
    for_comparison: dict[str, Any] = field(default_factory=dict)

    @property
    def only_task(self) -> Task | None:
        if self.classifier and self.regressor:
            return None
        return "classification" if self.classifier else "regression"

    def task_for(self, params: dict[str, Any]) -> Task | None:
        """The only task for which it has these parameters, if there is just one."""
        kinds: dict[Task, str | None] = {
            "classification": self.classifier,
            "regression": self.regressor,
        }
        tasks = [task for task, kind in kinds.items() if params.keys() <= _parameters(kind)]
        return self.only_task or (tasks[0] if len(tasks) == 1 else None)

    @property
    def takes_exposure(self) -> bool:
        return "exposure" in _parameters(self.regressor)


def _parameters(kind: str | None) -> set[str]:
    return set(inspect.signature(getattr(sw, kind)).parameters) if kind else set()


_IMPUTE = {"missing": "impute"}
#: Without it, one level that a class lacks makes a covariance singular.
_SHRINK = {"shrinkage": 0.1}

FAMILIES = {
    "forest": Family("RandomForestClassifier", "RandomForestRegressor"),
    "boosting": Family("GradientBoostingClassifier", "GradientBoostingRegressor"),
    "tree": Family("DecisionTreeClassifier", "DecisionTreeRegressor"),
    "linear": Family(None, "LinearRegression", _IMPUTE),
    "logistic": Family("LogisticRegression", None, _IMPUTE),
    "glm": Family(None, "GeneralizedLinearRegression", _IMPUTE),
    "knn": Family("KNeighborsClassifier", "KNeighborsRegressor", _IMPUTE | {"standardize": True}),
    "naive-bayes": Family("NaiveBayes", None),
    "lda": Family("LinearDiscriminantAnalysis", None, _IMPUTE | _SHRINK),
    "qda": Family("QuadraticDiscriminantAnalysis", None, _IMPUTE | _SHRINK),
}


def default_family(problem: Problem, params: dict[str, Any]) -> str:
    if not problem.formula:
        return "boosting"
    if problem.task == "classification":
        return "logistic"
    is_glm = problem.exposure or problem.has_trials or "family" in params
    return "glm" if is_glm else "linear"


def make(name: str, problem: Problem, seed: int, params: dict[str, Any], n_folds: int = 0) -> Any:
    """`n_folds` is the number in which it will be cross-validated, if it will."""
    family = FAMILIES[name]
    task = problem.task
    kind = family.classifier if task == "classification" else family.regressor
    if kind is None:
        others = ", ".join(key for key, one in FAMILIES.items() if one.only_task in (None, task))
        raise ValueError(f"--model {name} does no {task}; these do: {others}")
    if problem.exposure and not family.takes_exposure:
        others = ", ".join(key for key, one in FAMILIES.items() if one.takes_exposure)
        raise ValueError(f"--model {name} takes no --exposure; these do: {others}")
    defaults: dict[str, Any] = {"categorical_features": problem.categorical or None}
    defaults |= {"random_state": seed, "formula": problem.formula}
    if problem.exposure:
        defaults |= {"exposure": problem.exposure, "loss": "poisson"}
    if problem.has_trials:
        defaults["family"] = "binomial"
    if problem.times is not None:
        # A row that is out of bag is predicted from later ones too.
        defaults["oob_score"] = False
    own = _parameters(kind)
    model = getattr(sw, kind)(**{key: value for key, value in defaults.items() if key in own})
    model.set_params(**params)
    if problem.times is not None and cross_validates(model):
        if not isinstance(model.cv, int):
            raise ValueError("with --time, cv can only be a number of folds")
        model.set_params(cv=problem.folds(model.cv, within=n_folds))
    return model


def cross_validates(model: Any) -> bool:
    """Whether its own `fit` uses its `cv`."""
    params = model.get_params(deep=False)
    if "l1" in params:
        return "cv" in (params["l1"], params["l2"])
    return params.get("cv") is not None and params.get("n_estimators", "auto") == "auto"


def candidates(problem: Problem, names: Sequence[str], seed: int, n_folds: int) -> dict[str, Any]:
    """The families that were asked for, or all that suit the problem."""
    return {
        name: make(name, problem, seed, family.for_comparison, n_folds)
        for name, family in FAMILIES.items()
        if (name in names if names else _suits(name, problem))
    }


def _suits(name: str, problem: Problem) -> bool:
    if problem.exposure:
        return FAMILIES[name].takes_exposure
    if FAMILIES[name].only_task not in (None, problem.task):
        return False
    if name == "glm":
        # Its default family is for counts.
        return bool(((problem.y >= 0) & (problem.y == np.floor(problem.y))).all())
    return name != "knn" or problem.weights is None


def parse_settings(settings: Sequence[str]) -> dict[str, Any]:
    """From NAME=VALUE, where the value is JSON, a Python literal, or else plain text."""
    params = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"{setting!r} is not NAME=VALUE, as in max_depth=5.")
        params[name.strip().replace("-", "_")] = _parse_value(text.strip())
    return params


def _parse_value(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return parse(text)
    return text
