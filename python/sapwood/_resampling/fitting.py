"""Fits any estimator, and hands the weights and groups to the parts of it that need them."""

import inspect
import sys
from collections.abc import Iterator
from typing import Any

from .._base.fold import FoldContext, in_fold
from .._base.sklearn import Compatible, clone
from .._splitters import row_pairs
from .._types import Data, Vector

#: What scikit-learn means by `cv=None`.
_FOREIGN_FOLDS = 5


def _own(estimator: Any) -> dict[str, Any]:
    """Its attributes, without those that a wrapper lends from the estimator inside it."""
    return getattr(estimator, "__dict__", {})


def steps(estimator: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each step of a pipeline, however nested, with the prefix of its parameters."""
    if "steps" not in _own(estimator):
        yield prefix, estimator
        return
    for name, step in estimator.steps:
        yield from steps(step, f"{prefix}{name}__")


def last_step(estimator: Any) -> tuple[str, Any]:
    return list(steps(estimator))[-1]


def fit(
    estimator: Any, X: Data, y: Vector, weights: Vector, groups: Vector, context: FoldContext
) -> Any:
    """Fits a copy. Any resampling that it does in its turn keeps the groups whole."""
    model = in_fold(clone(estimator), context)
    sklearn = sys.modules.get("sklearn")
    is_routed = bool(sklearn and sklearn.get_config()["enable_metadata_routing"])
    extras = {}
    if weights is not None:
        name = _weights_argument(model)
        extras["sample_weight" if is_routed else name] = weights
    if groups is not None:
        _give_foreign_folds(model, X, y, groups)
        prefix, final = last_step(model)
        takes_groups = "groups" in inspect.signature(final.fit).parameters
        if is_routed and not (takes_groups and final is model):
            if _routes_groups(model):
                extras["groups"] = groups
        elif takes_groups:
            extras[f"{prefix}groups"] = groups
    model.fit(X, y, **extras)
    return model


def _weights_argument(model: Any) -> str:
    prefix, final = last_step(model)
    takes = inspect.signature(final.fit).parameters
    if "sample_weight" in takes:
        return f"{prefix}sample_weight"
    if not any(one.kind == one.VAR_KEYWORD for one in takes.values()):
        raise TypeError(f"{type(final).__name__} takes no sample_weight")
    # A wrapper such as a search hands its further arguments to the estimator inside it.
    inner = _own(final).get("estimator", _own(final).get("regressor"))
    return prefix + (_weights_argument(inner) if "steps" in _own(inner) else "sample_weight")


def _routes_groups(model: Any) -> bool:
    from sklearn.utils.metadata_routing import get_routing_for_object

    return bool(get_routing_for_object(model).consumes("fit", ["groups"]))


def _give_foreign_folds(model: Any, X: Data, y: Vector, groups: Vector) -> None:
    """Sets the `cv` of other libraries' estimators to row pairs, since most take no groups."""
    for _, step in steps(model):
        if hasattr(step, "fit_resample"):
            # Later steps see other rows.
            return
        if isinstance(step, Compatible) or "cv" not in _own(step) or isinstance(step.cv, str):
            continue
        forms = getattr(step, "_parameter_constraints", {}).get("cv", ["cv_object"])
        if "cv_object" in forms:
            cv = _FOREIGN_FOLDS if step.cv is None else step.cv
            step.cv = list(row_pairs(cv, X, y, groups, random_state=0, may_use_fewer=True))
