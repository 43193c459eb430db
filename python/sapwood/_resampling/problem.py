"""Reads the arguments that all resampling functions share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from .. import _input
from .._base.estimator import Estimator
from .._base.fold import NO_FOLD, FoldContext
from .._base.formula import Target, left_columns
from .._base.reading import in_rows, numbered_as, refuse_target_as_predictor
from .._base.sklearn import clone, is_classifier
from .._base.subset import SharedTable, Subset
from .._input.sparse import is_sparse
from .._reports.table import Table
from .._types import Array, Data, Floats, Indices, Label, Vector
from ..metrics._common import align
from .own_loss import shared_loss
from .predictions import Needs
from .readers import has_left_side, readers_of
from .scoring import Metric, resolve, tie_breakers


class Given(NamedTuple):
    """The arguments as they came, with any rows that `missing="drop"` leaves out."""

    X: Data
    y: Vector
    sample_weight: Vector
    groups: Vector


@dataclass
class Problem:
    """What every task shares. Its rows are those that all the models can use."""

    X: Data
    #: The truth that models are fitted to, and that predictions are scored against.
    y: Array
    weights: Floats | None
    groups: Vector
    #: None for a regression.
    classes: Array | None
    metrics: list[Metric]
    #: `X`, or in nested resampling the table that it was cut from.
    table: _input.WholeTable
    given: Given
    #: The place of each row among the given ones. None if no row is left out.
    kept: Indices | None
    #: The columns of `X` that a formula's left side reads. No other model may see them.
    target_columns: list[str]
    #: The estimators that read `X`, where None is another library's.
    readers: list[Estimator | None]
    keeps_predictions: bool = False
    _tables: dict[bool, SharedTable] = field(default_factory=dict, init=False)

    @cached_property
    def needs(self) -> set[Needs]:
        return {metric.needs for metric in self.metrics}

    @property
    def n_dropped(self) -> int:
        return 0 if self.kept is None else _input.count_rows(self.given.X) - len(self.kept)

    @cached_property
    def codes(self) -> Array:
        """For a classification, each row's position in `classes`."""
        assert self.classes is not None
        return np.searchsorted(self.classes, self.y).astype(np.uint32)

    def __sizeof__(self) -> int:
        # Only Dask asks, to place and spill data.
        from dask.sizeof import sizeof

        tables = [self.X] if self.kept is None else [self.X, self.given.X]
        return sum(map(sizeof, [*tables, self.y, self.weights, self.groups]))

    def as_given(self, rows: Indices) -> Indices:
        """The numbers that the user knows these rows by."""
        return rows if self.kept is None else self.kept[rows]

    def table_for(self, estimator: Any) -> SharedTable:
        hides_target = bool(self.target_columns) and not has_left_side(estimator)
        if hides_target not in self._tables:
            X = _without_columns(self.X, self.target_columns) if hides_target else self.X
            self._tables.setdefault(hides_target, SharedTable(X))
        return self._tables[hides_target]

    def rows_for(self, estimator: Any, rows: Indices) -> Data:
        """Those rows of `X`: a copy in the user's own type, unless they are only read."""
        table = self.table_for(estimator)
        passes_them_on = hasattr(estimator, "estimator") or Needs.ESTIMATOR in self.needs
        if isinstance(estimator, Estimator) and not passes_them_on:
            return Subset(table, rows)
        return _input.take_rows(table.X, rows)


def read_problem(
    estimators: Sequence[Any],
    X: Data,
    y: Vector,
    *,
    scoring: Any,
    groups: Vector = None,
    sample_weight: Vector = None,
    positive: Label | None = None,
    context: FoldContext = NO_FOLD,
    are_fitted: bool = False,
    ranks_models: bool = False,
) -> Problem:
    """The estimators must all have one target. Their fits count only if they `are_fitted`."""
    given = Given(by_rows(X), _input.as_table(y), sample_weight, groups)
    _check_lengths(given)
    models = estimators if are_fitted else [clone(estimator) for estimator in estimators]
    readers = [reader for model in models for reader in readers_of(model)]
    if not are_fitted:
        _refuse_leaks(readers, given)
    ours = [reader for reader in readers if reader is not None]
    kept = _complete_rows(ours, given, are_fitted)
    classifies = is_classifier(estimators[0])
    truth, classes, weights = _shared_target(ours, given, kept, classifies)
    if are_fitted and classes is not None and hasattr(estimators[0], "classes_"):
        classes = np.array(align(None, y=classes, classes_=estimators[0].classes_)[0])
    metrics = resolve(scoring, truth, classes, positive, shared_loss(estimators))
    if ranks_models and all(hasattr(model, "predict_proba") for model in models):
        metrics += tie_breakers(metrics[0], truth, classes)
    X = in_rows(given.X, kept)
    return Problem(
        X=X,
        y=truth,
        weights=weights,
        groups=in_rows(groups, kept),
        classes=classes,
        metrics=metrics,
        table=context.table or _input.WholeTable(X),
        given=given,
        kept=kept,
        target_columns=_target_columns(ours, X),
        readers=readers,
    )


def by_rows(data: Any) -> Any:
    """A table whose rows are cheap to take again and again: no stream, and sparse as CSR."""
    if is_sparse(data):
        return _input.take_rows(data, np.arange(data.shape[0]))
    return _input.as_table(data)


def _check_lengths(given: Given) -> None:
    _input.check_alignment(**given._asdict())
    n_rows = _input.count_rows(given.X)
    for name, vector in (("y", given.y), ("groups", given.groups)):
        if not isinstance(vector, str | None) and _input.count_rows(vector) != n_rows:
            raise ValueError(f"X has {n_rows} rows, but {name} has {_input.count_rows(vector)}")


def _refuse_leaks(readers: list[Estimator | None], given: Given) -> None:
    if getattr(given.y, "name", None) is None:
        return
    for reader in readers:
        read = None
        if reader is not None and (formula := reader._parsed()) is not None:
            names = _input.column_names(given.X)
            read = [names[position] for position in formula.used_columns(names)[0]]
        refuse_target_as_predictor(given.X, given.y, read)


def _complete_rows(readers: list[Estimator], given: Given, are_fitted: bool) -> Indices | None:
    """Those that no model drops, so that all are scored on the same rows."""
    X, y, weights, _ = given
    found = [
        reader._complete_rows(
            X, y, weights, reader._known_predictors(X) if are_fitted else reader._predictors(X)
        )
        for reader in readers
        if reader._drops_rows()
    ]
    if not found or len(rows := reduce(np.intersect1d, found)) == _input.count_rows(X):
        return None
    if not len(rows):
        raise ValueError("no row is complete in the columns of all the models")
    return rows


def _shared_target(
    readers: list[Estimator], given: Given, kept: Indices | None, classifies: bool
) -> tuple[Array, Array | None, Floats | None]:
    """Each kept row's value or label; any classes; and the weights, with any trials."""
    X, y, sample_weight, _ = given
    rows = np.arange(_input.count_rows(X)) if kept is None else kept

    def read(target: Target, weights: Floats | None) -> tuple[Array, Array | None, Floats | None]:
        if not classifies:
            return _input.read_values(target.values), None, weights
        classes, codes = _input.read_labels(target.values)
        return classes[codes], classes, weights

    sides = [
        reader._observed(X, y, sample_weight, scale=reader._left_scale(), rows=rows)
        for reader in readers
        if reader._has_left_side()
    ]
    if not sides and y is None:
        raise ValueError(
            "this requires y to be passed, but the target y is None: it may be left out only if "
            "a model has a formula with a left side, and is in no pipeline"
        )
    with numbered_as(kept):
        if not sides:
            weights = _input.read_weights(in_rows(sample_weight, kept), len(rows))
            return read(Target(in_rows(y, kept)), weights)
        first, *others = (read(side.target, side.weights) for side in sides)
    if not all(
        np.array_equal(first[0], other[0]) and _are_equal(first[2], other[2]) for other in others
    ):
        raise ValueError(
            "the models' targets differ, so their scores cannot be compared: give every formula "
            "the same left side"
        )
    return first


def _are_equal(first: Floats | None, second: Floats | None) -> bool:
    return first is second if first is None or second is None else np.array_equal(first, second)


def _target_columns(readers: list[Estimator], X: Data) -> list[str]:
    formulas = [formula for reader in readers if (formula := reader._parsed()) is not None]
    names = _input.column_names(X) if any(formula.response for formula in formulas) else []
    return [names[at] for at in sorted({at for one in formulas for at in left_columns(one, names)})]


def _without_columns(X: Data, names: list[str]) -> Data:
    """Of the user's own type, as far as that can be."""
    source = _input.open_table(X)
    if source.names is None:
        raise ValueError(
            f"a formula's left side reads {', '.join(names)} of a matrix that the other models "
            "would be given whole: pass a frame, or give every model a formula"
        )
    positions = [at for at, name in enumerate(source.names) if name not in names]
    others = [source.names[at] for at in positions]
    if hasattr(X, "iloc"):
        return X.iloc[:, positions]
    if hasattr(X, "select") and not isinstance(X, Mapping | Table):
        return X.select(others)
    return _input.select_columns(X, others)
