"""Fits one model to a problem."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

import sapwood as sw

from .._types import Progress
from .messages import say
from .models import cross_validates
from .problem import Problem
from .target import find_positive

_CALIBRATION_FOLDS = 5


@dataclass(frozen=True)
class Decision:
    """How a classifier's probabilities are to become a prediction."""

    calibration: Literal["sigmoid", "isotonic"] | None = None
    threshold: float | None = None
    positive: str | None = None


def fit(model: Any, problem: Problem, decision: Decision, seed: int, progress: Progress) -> Any:
    if problem.task != "classification" and decision != Decision():
        raise ValueError("calibration, thresholds and costs need a target of classes")
    positive = None
    if decision.threshold is not None:
        positive = find_positive(problem.classes, decision.positive)
    takes = inspect.signature(model.fit).parameters
    if problem.weights is not None and "sample_weight" not in takes:
        raise ValueError(f"a {type(model).__name__} takes no --weights")
    extras: dict[str, Any] = {} if problem.weights is None else {"sample_weight": problem.weights}
    if problem.groups is not None:
        if decision.calibration or "groups" in takes:
            extras["groups"] = problem.groups
        else:
            say(
                "warning: this model does not use --groups; any error in its own summary "
                "takes the rows as independent"
            )
    if problem.times is not None and (decision.calibration or cross_validates(model)):
        extras["groups"] = problem.times
    model.set_params(progress=progress)
    if decision.calibration:
        extras["cv"] = problem.folds(_CALIBRATION_FOLDS)
        model = sw.calibrate(
            model, problem.X, problem.y, method=decision.calibration, random_state=seed, **extras
        )
    else:
        model.fit(problem.X, problem.y, **extras)
    if decision.threshold is not None:
        say(f"predicting {positive!r} at a probability of {decision.threshold:.4g} or more")
        model = model.with_threshold(decision.threshold, positive=positive)
    return model
