"""What boosting's parameters may be, and how they are written for the core."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _parameters as p
from .._splitters import FOLDS
from .tree_based import AMOUNT, SHARE_OF_ROWS

LOSS_NAMES = {
    "squared_error": "mean squared error",
    "absolute_error": "mean absolute error",
    "huber": "mean Huber loss",
    "poisson": "mean Poisson deviance",
    "gamma": "mean gamma deviance",
    "tweedie": "mean Tweedie deviance",
    "quantile": "mean pinball loss",
    "log_loss": "log loss",
}
LOG_LINK_LOSSES = ("poisson", "gamma", "tweedie")


def _is_column(value: Any) -> bool:
    return isinstance(value, str) or (p.is_integer(value) and value >= 0)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range) or np.ndim(value) > 0


def _is_direction(value: Any) -> bool:
    return np.ndim(value) == 0 and value in (1, -1, 0)


_AUTO = p.one_of("auto")
_SHARE = p.Form(
    "a number in (0, 1]", lambda value: p.real(0, 1).accepts(value) and value > 0, float
)
_FALSE = p.Form("False", lambda value: p.BOOLEAN.accepts(value) and not value, bool)
_COLUMN = p.Form("a column's name or position", _is_column, p.plain)
_DIRECTIONS_BY_COLUMN = p.Form(
    "a mapping from column to 1, -1 or 0",
    lambda value: (
        isinstance(value, Mapping)
        and all(map(_is_column, value))
        and all(map(_is_direction, value.values()))
    ),
    lambda value: [(p.plain(column), int(direction)) for column, direction in value.items()],
    dict,
    tag="by_column",
)
_DIRECTIONS_IN_ORDER = p.Form(
    "a list with one of those for each column",
    lambda value: _is_list(value) and all(map(_is_direction, value)),
    lambda value: [int(direction) for direction in value],
    tag="in_order",
)
_GROUPS = p.Form(
    "a list of groups of column names or positions",
    lambda value: (
        _is_list(value) and all(_is_list(group) and all(map(_is_column, group)) for group in value)
    ),
    lambda value: [sorted(map(p.plain, group), key=str) for group in value],
    tag="groups",
)

RULES: dict[str, p.Rule] = {
    "n_estimators": (_AUTO, p.integer(1, tag="count")),
    "learning_rate": (_SHARE, _AUTO),
    "max_depth": (p.integer(1), p.NONE, _AUTO),
    "max_leaf_nodes": (p.integer(2), p.NONE),
    "min_samples_leaf": (p.integer(1), SHARE_OF_ROWS, p.NONE),
    "max_features": (*AMOUNT, _AUTO),
    "subsample": (_SHARE, _AUTO),
    "l2": (p.real(0), p.NONE),
    "max_bins": (p.integer(2),),
    "monotonic_cst": (_DIRECTIONS_BY_COLUMN, _DIRECTIONS_IN_ORDER, p.NONE),
    "interaction_cst": (p.one_of("no_interactions", "pairwise"), _GROUPS, p.NONE),
    "derive": (_AUTO, _FALSE),
    "offset": (_COLUMN, p.NONE),
    "cv": FOLDS,
    "random_state": p.RANDOM_STATE,
}
REGRESSION_RULES: dict[str, p.Rule] = {
    "loss": (p.one_of(*(name for name in LOSS_NAMES if name != "log_loss")),),
    "quantile": (p.LEVEL,),
    "power": (p.real(1, 2),),
    "exposure": (_COLUMN, p.NONE),
    "quantiles": (p.BOOLEAN,),
}
