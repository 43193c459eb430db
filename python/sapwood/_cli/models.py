"""The families of models by name, and how options become their parameters."""

import ast
import contextlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sapwood as sw

from .training import Task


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


def make(name: str, task: Task, categorical: list[str], seed: int, params: dict[str, Any]) -> Any:
    family = FAMILIES[name]
    kind = family.classifier if task == "classification" else family.regressor
    if kind is None:
        others = ", ".join(key for key, one in FAMILIES.items() if one.only_task in (None, task))
        raise ValueError(f"--model {name} does no {task}; these do: {others}")
    model = getattr(sw, kind)(categorical_features=categorical or None)
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return model.set_params(**params)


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
