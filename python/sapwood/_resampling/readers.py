"""Finds the estimators of sapwood's that read the user's table, inside whatever wraps them."""

import itertools
from collections.abc import Mapping
from typing import Any

from .. import _parameters as p
from .._base.estimator import Estimator
from .._base.sklearn import clone

Candidate = dict[str, Any]

#: The parameters that decide a model's target, its rows, and the loss by which it is scored.
_DECISIVE = ("formula", "missing", "loss", "family", "power", "quantile")


def expand(grid: Any) -> list[Candidate]:
    candidates = []
    for part in [grid] if isinstance(grid, Mapping) else grid:
        if not isinstance(part, Mapping):
            raise TypeError("param_grid must map parameter names to lists of values")
        for name, values in part.items():
            is_list = hasattr(values, "__len__") and not isinstance(values, str | Mapping)
            if not is_list or not len(values):
                raise ValueError(f"param_grid[{name!r}] must be a list of one or more values")
        candidates += [
            dict(zip(part, map(p.plain, values), strict=True))
            for values in itertools.product(*part.values())
        ]
    if not candidates:
        raise ValueError("param_grid is empty")
    return candidates


def with_params(estimator: Any, params: Candidate) -> Any:
    copy = clone(estimator)
    copy.set_params(**{name: clone(value) for name, value in params.items()})
    return copy


def one_for_each_problem(estimator: Any, candidates: list[Candidate]) -> list[Any]:
    """Enough of the candidates to show every target, choice of rows and loss."""
    distinct = {
        repr([item for item in params.items() if item[0].endswith(_DECISIVE)]): params
        for params in candidates
    }
    return [with_params(estimator, params) for params in distinct.values()]


def readers_of(estimator: Any) -> list[Estimator | None]:
    """One for each kind of candidate in a search. None is a foreign model or a pipeline."""
    own = getattr(estimator, "__dict__", {})
    if "best_estimator_" in own:
        return readers_of(own["best_estimator_"])
    if "param_grid" in own:
        models = one_for_each_problem(own["estimator"], expand(own["param_grid"]))
        return [reader for model in models for reader in readers_of(model)]
    if isinstance(estimator, Estimator) and (
        estimator.__sklearn_is_fitted__() or "estimator" not in own
    ):
        return [estimator._reader()]
    return readers_of(own["estimator"]) if "estimator" in own else [None]


def has_left_side(estimator: Any) -> bool:
    """Whether a formula inside it finds the target among the table's columns."""
    return any(reader is not None and reader._has_left_side() for reader in readers_of(estimator))
