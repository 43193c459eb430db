"""The fits that serve the candidates of a grid, and which candidates are the simpler."""

import itertools
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._base.estimator import Estimator
from .._types import Data
from .fitting import last_step
from .folds import Family
from .predictions import Needs
from .readers import Candidate, with_params
from .study import Study

_SIMPLER_IF_LARGER = frozenset(
    (
        "alpha",
        "ccp_alpha",
        "cp",
        "l1",
        "l2",
        "laplace",
        "min_samples_leaf",
        "min_samples_split",
        "n_neighbors",
        "shrinkage",
    )
)
_SIMPLER_IF_SMALLER = frozenset(
    ("C", "degree", "max_depth", "max_features", "max_leaf_nodes", "n_components", "n_estimators")
)


def share_work(
    study: Study, estimator: Any, candidates: list[Candidate]
) -> tuple[list[Family], list[int]]:
    """The fits that are needed, and the candidates in the order that they serve them."""
    members: dict[Any, list[int]] = {}
    models = [with_params(estimator, params) for params in candidates]
    shared = [None if Needs.ESTIMATOR in study.problem.needs else _shared(one) for one in models]
    for index, (params, own) in enumerate(zip(candidates, shared, strict=True)):
        key = index if own is None else _identity(params, without=own[0])
        members.setdefault(key, []).append(index)
    families = []
    for indices in members.values():
        family = Family(study.seeded(models[indices[0]]))
        if served := [own for index in indices if (own := shared[index])]:
            name, _, pick = served[0]
            family.values = [value for _, value, _ in served]
            family.estimator.set_params(**{name: pick(family.values)})
        families.append(family)
    return families, list(itertools.chain(*members.values()))


def _shared(model: Any) -> tuple[str, Any, Callable[..., Any]] | None:
    """A parameter of which one fit serves many values: its name, its value, and how to pick."""
    prefix, final = last_step(model)
    if not isinstance(final, Estimator) or final._shared_parameter is None:
        return None
    name, pick = final._shared_parameter
    value = p.plain(getattr(final, name))
    p.checked(name, value, *final._rules[name])
    # A value such as "auto" needs a fit of its own.
    return (prefix + name, value, pick) if isinstance(value, numbers.Real) else None


def _identity(params: Candidate, without: str) -> frozenset[Any]:
    # Values of one grid are the same objects in every candidate, whatever their type.
    return frozenset(
        (name, repr(value) if np.isscalar(value) else id(value))
        for name, value in params.items()
        if name != without
    )


def complexity(name: str, value: Any, X: Data) -> float:
    """Smaller is simpler. Where that is not known, all are equal and the earlier candidate wins."""
    name = name.rpartition("__")[2]
    if name == "max_features" and isinstance(value, str | float) and value:
        n_columns = len(_input.column_names(X))
        named = {"sqrt": np.sqrt(n_columns), "log2": np.log2(n_columns)}
        value = int(named.get(value, 0) if isinstance(value, str) else value * n_columns)
    if name in _SIMPLER_IF_SMALLER:
        return float(value) if isinstance(value, int | float) else np.inf
    return -float(value) if name in _SIMPLER_IF_LARGER and isinstance(value, int | float) else 0.0
