"""Fits one model to a problem, or ranks several."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

import sapwood as sw

from .._core import folded, parse_number
from .._input import read_values
from .._reports.report import listing
from .._reports.table import Table
from .._types import Label, Progress
from .messages import say
from .models import FAMILIES, make
from .training import Problem


@dataclass(frozen=True)
class Decision:
    """How a classifier's probabilities are to become a prediction."""

    calibration: Literal["sigmoid", "isotonic"] | None = None
    threshold: float | None = None
    positive: str | None = None


def fit(model: Any, problem: Problem, decision: Decision, seed: int, progress: Progress) -> Any:
    if problem.task != "classification" and decision != Decision():
        raise ValueError("calibration, thresholds and costs need a target of classes")
    positive = None if decision.threshold is None else find_positive(problem, decision.positive)
    takes = inspect.signature(model.fit).parameters
    if problem.weights is not None and "sample_weight" not in takes:
        raise ValueError(f"a {type(model).__name__} takes no --weights")
    extras = {} if problem.weights is None else {"sample_weight": problem.weights}
    if problem.groups is not None:
        if decision.calibration or "groups" in takes:
            extras["groups"] = problem.groups
        else:
            say(
                "warning: this model does not use --groups; any error that its summary reports "
                "takes the rows as independent, so see 'sapwood compare --groups'"
            )
    model.set_params(progress=progress)
    if decision.calibration:
        model = sw.calibrate(
            model, problem.X, problem.y, method=decision.calibration, random_state=seed, **extras
        )
    else:
        model.fit(problem.X, problem.y, **extras)
    if decision.threshold is not None:
        say(f"predicting {positive!r} at a probability of {decision.threshold:.4g} or more")
        model = model.with_threshold(decision.threshold, positive=positive)
    return model


def find_positive(problem: Problem, given: str | None) -> Label:
    """The class that the user has named, or else the rarer of the two."""
    classes = problem.classes
    if len(classes) != 2:
        raise ValueError(f"this needs two classes, and {problem.target_name!r} has {len(classes)}")
    if given is None:
        return min(reversed(classes), key=classes.__getitem__)
    if given in classes:
        return given
    for label in classes:
        if folded(str(label)) == folded(given) or label == parse_number(given):
            return label
    raise ValueError(f"--positive {given} is not a class: {listing(list(map(repr, classes)))}")


def candidates(problem: Problem, names: Sequence[str], seed: int) -> dict[str, Any]:
    """The families that were asked for, or all that suit the problem."""
    return {
        name: make(name, problem.task, problem.categorical, seed, family.for_comparison)
        for name, family in FAMILIES.items()
        if (name in names if names else _suits(name, problem))
    }


def _suits(name: str, problem: Problem) -> bool:
    if FAMILIES[name].only_task not in (None, problem.task):
        return False
    if name == "glm":
        # Its default family is for counts.
        values = read_values(problem.y)
        return bool(((values >= 0) & (values == np.floor(values))).all())
    return name != "knn" or problem.weights is None


def compare(
    models: dict[str, Any],
    problem: Problem,
    *,
    metrics: Sequence[str],
    positive: str | None,
    n_folds: int,
    seed: int,
    progress: Progress,
) -> Table:
    is_binary = len(problem.classes) == 2
    # Accuracy cannot tell models apart when one class is rare, and one tree's log loss is infinite.
    default = ["brier", *["roc_auc"] * is_binary, "accuracy"] if problem.classes else ["rmse", "r2"]
    return sw.compare(
        models,
        problem.X,
        problem.y,
        cv=n_folds,
        scoring=list(metrics) or default,
        groups=problem.groups,
        sample_weight=problem.weights,
        positive=find_positive(problem, positive) if is_binary or positive else None,
        random_state=seed,
        progress=progress,
    )
