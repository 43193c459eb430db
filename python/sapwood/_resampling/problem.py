"""Reads the arguments that all resampling functions share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _input
from .._base.internals import target_of
from .._base.sklearn import is_classifier
from .._input.sparse import is_sparse
from .._types import Array, Data, Label, Vector
from ..metrics._common import align
from .folds import Problem
from .grid import expand, one_for_each_formula
from .own_loss import shared_loss
from .scoring import resolve


def read_problem(
    estimators: Sequence[Any],
    X: Data,
    y: Vector,
    *,
    scoring: Any,
    groups: Vector = None,
    sample_weight: Vector = None,
    positive: Label | None = None,
    more_classes: Any = None,
    table: _input.WholeTable | None = None,
) -> Problem:
    """The estimators must all have one target. `more_classes` may be absent from it."""
    X = by_rows(X)
    _input.check_alignment(X, y, sample_weight=sample_weight, groups=groups)
    targets = [y] if y is not None else [one for model in estimators for one in _targets(model, X)]
    if any(target is None for target in targets):
        raise ValueError(
            "this requires y to be passed, but the target y is None: it may be left out only if "
            "every model has a formula with a left side, and is in no pipeline"
        )
    classifies = is_classifier(estimators[0])
    truth, classes = _read_target(targets[0], classifies)
    for other in targets[1:]:
        if other is not targets[0] and not np.array_equal(
            _read_target(other, classifies)[0], truth
        ):
            raise ValueError(
                "the models' targets differ, so their scores cannot be compared: give every "
                "formula the same left side"
            )
    n_rows = _input.count_rows(X)
    if len(truth) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(truth)}")
    if groups is not None and _input.count_rows(groups) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but groups has {_input.count_rows(groups)}")
    if more_classes is not None:
        classes = np.array(align(None, y=classes, classes_=more_classes)[0])
    own_table = _input.WholeTable(X)
    return Problem(
        X=X,
        y=truth,
        y_for_fit=truth if y is not None else None,
        weights=_input.read_weights(sample_weight, n_rows),
        groups=groups,
        classes=classes,
        metrics=resolve(scoring, truth, classes, positive, shared_loss(estimators)),
        table=table or own_table,
        own_table=own_table,
    )


def _targets(estimator: Any, X: Data) -> list[Vector]:
    """What its formula's left side holds, or None; for a search, that of each formula it tries."""
    own = getattr(estimator, "__dict__", {})
    if "param_grid" not in own:
        return [target_of(estimator, X, None)]
    if "best_estimator_" in own:
        return _targets(own["best_estimator_"], X)
    models = one_for_each_formula(own["estimator"], expand(own["param_grid"]))
    return [target for model in models for target in _targets(model, X)]


def by_rows(data: Any) -> Any:
    """A table whose rows are cheap to take again and again: no stream, and sparse as CSR."""
    if is_sparse(data):
        return _input.take_rows(data, np.arange(data.shape[0]))
    return _input.as_table(data)


def _read_target(y: Vector, classifies: bool) -> tuple[Array, Array | None]:
    """Each row's value or label, and any classes."""
    if not classifies:
        return _input.read_values(y), None
    classes, codes = _input.read_labels(y)
    return classes[codes], classes
