"""Turns `scoring` into metrics that know their direction and what they need from a model."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import _input, metrics
from .._types import Array, Floats, Label, Vector
from ..metrics._common import Undefined, find_positive

_LOWER_IS_BETTER = ("log_loss", "brier", "mse", "rmse", "mae")
_OF_PROBABILITIES = ("log_loss", "brier")
_OF_SCORES = ("roc_auc", "average_precision")
_OF_QUANTITIES = ("rmse", "mse", "mae", "r2")
_OF_LABELS = (
    "accuracy",
    "balanced_accuracy",
    "kappa",
    "matthews",
    "sensitivity",
    "specificity",
    "precision",
    "negative_predictive_value",
    "f1",
    "f_beta",
)
_NAMES = _OF_LABELS + _OF_SCORES + _OF_PROBABILITIES + _OF_QUANTITIES


@dataclass
class Prediction:
    """What a model says of some rows. `scores` has a column for each class of the whole data."""

    values: Array
    scores: Floats | None = None


@dataclass
class Metric:
    name: str
    function: Callable[..., Any]
    #: "values", "scores", "probabilities", or "estimator" for a scikit-learn scorer.
    needs: str = "values"
    #: None if it could not be told.
    greater_is_better: bool | None = True
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, *arguments: Any, weights: Vector) -> tuple[float, str]:
        """The value, and if it is undefined, the reason."""
        options = self.options if weights is None else self.options | {"sample_weight": weights}
        try:
            value = float(self.function(*arguments, **options))
        except Undefined as reason:
            return float("nan"), str(reason)
        return value, "the function gave NaN" if np.isnan(value) else ""

    def of(self, truth: Vector, prediction: Prediction, weights: Vector) -> tuple[float, str]:
        if weights is not None and not np.any(weights):
            return float("nan"), "the rows have no weight"
        return self(
            truth,
            prediction.values if self.needs == "values" else prediction.scores,
            weights=weights,
        )

    @property
    def sign(self) -> int:
        """Times a value, this is larger for the better one."""
        if self.greater_is_better is None:
            raise ValueError(
                f"cannot tell whether a larger {self.name} is better: set its greater_is_better "
                "attribute"
            )
        return 1 if self.greater_is_better else -1


def resolve(scoring: Any, y: Vector, classes: Array | None, positive: Label | None) -> list[Metric]:
    """The metrics that `scoring` names. `classes` is None for a regression."""
    if scoring is None:
        scoring = "rmse" if classes is None else "accuracy"
    if positive is not None and classes is not None:
        find_positive(classes.tolist(), positive)
    given = list(scoring) if isinstance(scoring, list | tuple) else [scoring]
    found = [_metric(one, y, classes, positive) for one in given]
    if not found:
        raise ValueError("scoring lists no metric")
    for index, metric in enumerate(found):
        if metric.name in [earlier.name for earlier in found[:index]]:
            metric.name += f"_{index + 1}"
    return found


def _metric(given: Any, y: Vector, classes: Array | None, positive: Label | None) -> Metric:
    options: dict[str, Any]
    function = getattr(given, "func", given)
    if isinstance(given, str):
        name, _, average = (
            given.rpartition("_")
            if given.endswith(("_macro", "_weighted", "_micro"))
            else (given, "", "")
        )
        options = {"average": average} if average else {}
    elif not callable(given):
        raise TypeError(
            f"scoring must be a metric's name, a callable or a list of them, not {given!r}"
        )
    elif any(function is getattr(metrics, name) for name in _NAMES):
        name, options = function.__name__, dict(getattr(given, "keywords", {}))
    else:
        return _custom(given, y)
    takes = inspect.signature(getattr(metrics, name)).parameters if name in _NAMES else {}
    if not takes or not options.keys() <= takes.keys():
        raise ValueError(
            f"no metric is called {given!r}; there are {', '.join(_NAMES)}. "
            "Those with a positive class also take the endings _macro, _weighted and _micro"
        )
    if classes is None and name not in _OF_QUANTITIES:
        raise ValueError(f"{name} scores classes, but the estimator is a regressor")
    if classes is not None and "labels" in takes:
        options.setdefault("labels", classes.tolist())
        if "average" not in options and name not in _OF_PROBABILITIES:
            options.setdefault("positive", positive)
    needs = (
        "probabilities"
        if name in _OF_PROBABILITIES
        else "scores"
        if name in _OF_SCORES
        else "values"
    )
    metric = Metric(
        given if isinstance(given, str) else name,
        inspect.unwrap(getattr(metrics, name)),
        needs,
        name not in _LOWER_IS_BETTER,
        options,
    )
    if classes is not None:
        # A missing positive= is reported now, and not as the failure of a fold.
        try:
            metric.of(classes, Prediction(classes, np.eye(len(classes))), None)
        except ValueError as error:
            advice = f"scoring='{name}_macro', '{name}_weighted' or '{name}_micro'"
            raise ValueError(f"for {name}, {re.sub('average=.*', advice, str(error))}") from None
    return metric


def _custom(function: Callable[..., Any], y: Vector) -> Metric:
    inner = getattr(function, "_score_func", getattr(function, "func", function))
    name = getattr(inner, "__name__", "score").strip("<>")
    parameters = inspect.signature(function).parameters.values()
    required = [
        one
        for one in parameters
        if one.default is one.empty and one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
    ]
    if len(required) == 3 or (required and required[0].name == "estimator"):
        return Metric(
            ("neg_" if getattr(function, "_sign", 1) < 0 else "") + name, function, "estimator"
        )
    if name == "log_loss" or (
        len(required) == 2 and required[1].name.startswith(("y_score", "y_prob"))
    ):
        raise ValueError(
            f"{name} needs probabilities, but a function is given predictions: name one of "
            f"{', '.join(_OF_SCORES + _OF_PROBABILITIES)}, or pass a scikit-learn scorer"
        )
    direction = getattr(function, "greater_is_better", None)
    if direction is None:
        # A metric is better for the truth itself than for the truth shuffled.
        truth = np.asarray(y)
        order = np.argsort(_input.read_codes(y, "y", len(truth))[0], kind="stable")
        shuffled = truth.copy()
        shuffled[order] = truth[np.roll(order, len(truth) // 2)]
        with np.errstate(all="ignore"):
            gain = float(function(y, truth)) - float(function(y, shuffled))
        direction = gain > 0 if abs(gain) > 1e-12 * abs(float(function(y, shuffled))) else None
    return Metric(name, function, "values", direction)
