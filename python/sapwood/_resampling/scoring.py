"""Turns `scoring` into metrics that know their direction and what they need from a model."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _input, metrics
from .._types import Array, Label, Vector
from ..metrics._common import Undefined, find_positive
from .own_loss import OwnLoss
from .predictions import Needs, Prediction

_DEVIANCES = ("poisson_deviance", "gamma_deviance", "tweedie_deviance")
_LOWER_IS_BETTER = ("log_loss", "brier", "mse", "rmse", "mae", "pinball", *_DEVIANCES)
_OF_PROBABILITIES = ("log_loss", "brier")
_OF_SCORES = ("roc_auc", "average_precision")
_OF_REGRESSION = ("rmse", "mse", "mae", "r2", "pinball", *_DEVIANCES)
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
_NAMES = _OF_LABELS + _OF_SCORES + _OF_PROBABILITIES + _OF_REGRESSION
_NEEDS = (
    dict.fromkeys(_OF_LABELS, Needs.LABELS)
    | dict.fromkeys(_OF_SCORES, Needs.SCORES)
    | dict.fromkeys(_OF_PROBABILITIES, Needs.PROBABILITIES)
)
#: scikit-learn's metrics that take scores under the name `y_pred`, in some version.
_FOREIGN_OF_SCORES = ("log_loss", "d2_log_loss_score", "d2_brier_score", "brier_score_loss")
#: The names that a function gives to an argument of scores.
_SCORES_ARGUMENT = re.compile(r"prob|decision|logit|y_score|^scores?$")
#: The share of the way to the mean that the truth is moved, to stand for a good prediction.
_INWARDS = 1e-6


class Score(NamedTuple):
    value: float
    #: Why the value is NaN.
    reason: str = ""


@dataclass
class Metric:
    name: str
    function: Callable[..., Any]
    needs: Needs = Needs.VALUES
    #: None if it could not be told.
    greater_is_better: bool | None = True
    options: dict[str, Any] = field(default_factory=dict)
    #: Whether nobody asked for it, and it only ranks models that tie on the first metric.
    only_breaks_ties: bool = False

    def __call__(self, *arguments: Any, weights: Vector) -> Score:
        if weights is not None and not np.any(weights):
            return Score(np.nan, "the rows have no weight")
        options = self.options if weights is None else self.options | {"sample_weight": weights}
        try:
            value = float(self.function(*arguments, **options))
        except Undefined as reason:
            return Score(np.nan, str(reason))
        return Score(value, "the function gave NaN" if np.isnan(value) else "")

    def of(self, truth: Vector, prediction: Prediction, weights: Vector) -> Score:
        if self.needs is Needs.VALUES:
            return self(truth, prediction.values, weights=weights)
        if self.needs is Needs.LABELS:
            return self(truth, prediction.coded or prediction.values, weights=weights)
        return self(truth, prediction.scores, weights=weights)

    @property
    def ranks_rows(self) -> bool:
        """Whether it compares the scores of rows of different classes."""
        return self.needs is Needs.SCORES or self.name.startswith(_OF_SCORES)

    @property
    def sign(self) -> int:
        """Times a value, this is larger for the better one."""
        if self.greater_is_better is None:
            raise ValueError(
                f"cannot tell whether a larger {self.name} is better: set its greater_is_better "
                "attribute"
            )
        return 1 if self.greater_is_better else -1


def resolve(
    scoring: Any, y: Vector, classes: Array | None, positive: Label | None, loss: OwnLoss | None
) -> list[Metric]:
    """The metrics that `scoring` names.

    `classes` is None for a regression, and `loss` is what the models minimise, if they share it.
    """
    if scoring is None:
        scoring = "accuracy" if classes is not None else loss.metric if loss else "rmse"
    if positive is not None and classes is not None:
        find_positive(classes.tolist(), positive)
    given = list(scoring) if isinstance(scoring, list | tuple) else [scoring]
    found = [_metric(one, y, classes, positive) for one in given]
    if not found:
        raise ValueError("scoring lists no metric")
    for index, metric in enumerate(found):
        if loss and metric.function is inspect.unwrap(getattr(metrics, loss.metric)):
            metric.options = loss.options | metric.options
        if metric.name in [earlier.name for earlier in found[:index]]:
            metric.name += f"_{index + 1}"
    return found


def tie_breakers(first: Metric, y: Vector, classes: Array | None) -> list[Metric]:
    """On rare classes every model may have the accuracy of a constant. Their log losses differ."""
    if classes is None or first.needs is Needs.PROBABILITIES:
        return []
    return [replace(_metric("log_loss", y, classes, None), only_breaks_ties=True)]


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
        return _custom(given, y, classes)
    takes = inspect.signature(getattr(metrics, name)).parameters if name in _NAMES else {}
    if not takes or not options.keys() <= takes.keys():
        raise ValueError(
            f"no metric is called {given!r}; there are {', '.join(_NAMES)}. "
            "Those with a positive class also take the endings _macro, _weighted and _micro"
        )
    if classes is None and name not in _OF_REGRESSION:
        raise ValueError(f"{name} scores classes, but the estimator is a regressor")
    if classes is not None and "labels" in takes:
        options.setdefault("labels", classes.tolist())
        if "average" not in options and name not in _OF_PROBABILITIES:
            options.setdefault("positive", positive)
    metric = Metric(
        given if isinstance(given, str) else name,
        inspect.unwrap(getattr(metrics, name)),
        _NEEDS.get(name, Needs.VALUES),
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


def _custom(function: Callable[..., Any], y: Vector, classes: Array | None) -> Metric:
    inner = getattr(function, "_score_func", getattr(function, "func", function))
    name = getattr(inner, "__name__", "score").strip("<>")
    positional = [
        one
        for one in inspect.signature(function).parameters.values()
        if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)
    ]
    required = [one.name for one in positional if one.default is one.empty]
    if len(required) == 3 or required[:1] == ["estimator"]:
        prefix = "neg_" if getattr(function, "_sign", 1) < 0 else ""
        return Metric(prefix + name, function, Needs.ESTIMATOR)
    names_scores = len(positional) > 1 and _SCORES_ARGUMENT.search(positional[1].name)
    if classes is not None and (names_scores or name in _FOREIGN_OF_SCORES):
        raise ValueError(
            f"{name} needs probabilities or scores, but a function is given predicted labels: name "
            f"one of {', '.join(_OF_SCORES + _OF_PROBABILITIES)}, or pass a scorer made by "
            "scikit-learn's make_scorer with response_method="
        )
    direction = getattr(function, "greater_is_better", None)
    if direction is None:
        direction = _is_greater_for_the_truth(function, np.asarray(y), classes is None)
    return Metric(name, function, Needs.VALUES, direction)


def _is_greater_for_the_truth(
    function: Callable[..., Any], truth: Array, are_numbers: bool
) -> bool | None:
    """A metric is better for the truth than for the truth shuffled. None if that does not tell."""
    # A deviance takes no prediction on the edge of the range, such as a count of zero.
    good = truth + _INWARDS * (truth.mean() - truth) if are_numbers else truth
    order = np.argsort(_input.read_codes(truth, "y", len(truth))[0], kind="stable")
    shuffled = good.copy()
    shuffled[order] = good[np.roll(order, len(truth) // 2)]
    with np.errstate(all="ignore"):
        perfect = float(function(truth, good))
        poor = float(function(truth, shuffled))
    # A function that ignores the order of the rows differs only by rounding.
    return perfect > poor if abs(perfect - poor) > 1e-12 * abs(poor) else None
