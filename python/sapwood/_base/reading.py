"""How an estimator's parameters pick the columns, the target and the rows of a user's table."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._reports.report import count
from .._types import Array, Data, Floats, Indices, Vector
from .formula import FORMULA, Target, are_same, left_columns, left_side, used_columns
from .runtime import Job
from .sklearn import Compatible
from .subset import SharedTable, Subset

_COLUMNS = p.Form(
    "a list of column names or positions, a boolean mask",
    lambda value: (
        isinstance(value, list | tuple | set | range | np.ndarray) or hasattr(value, "tolist")
    ),
    lambda value: [p.plain(column) for column in value],
)
CATEGORICAL: p.Rule = (_COLUMNS, p.NONE)
#: Parameters that name a column which is no predictor.
_ROLES = ("offset", "exposure")


class Predictors(NamedTuple):
    """The columns that a model reads, in all the rows."""

    schema: _input.Schema
    matrix: _input.Matrix
    #: The positions of those that are read, where a bare matrix has others too.
    used: list[int] | None = None


class Observed(NamedTuple):
    """The rows that a model can use, and their target."""

    #: None if that is all of them.
    rows: Indices | None
    n_dropped: int
    target: Target
    #: With any trials of the target.
    weights: Floats | None


class Reading(Compatible):
    """The part of an estimator that needs no fitted model."""

    formula: str | None
    categorical_features: Sequence[str | int | bool] | None
    _rules: ClassVar[dict[str, p.Rule]]

    def _job(self, title: str) -> Job:
        raise NotImplementedError

    def _threads(self) -> tuple[Any, Any]:
        """For work too short for a progress bar."""
        return self._job("").quiet_handle

    def _text_use(self) -> _input.TextUse:
        """What the model can make of text with many levels."""
        return "many_levels"

    def _parsed(self, kept: Sequence[str] = ()) -> _core.Formula | None:
        text = p.checked("formula", self.formula, *FORMULA)
        return None if text is None else _core.Formula(text, list(kept))

    def _has_terms(self) -> bool:
        """Whether the model takes the formula itself. Any other is fitted to its frame."""
        return "formula" in self._rules

    def _has_left_side(self) -> bool:
        formula = self._parsed()
        return formula is not None and formula.response is not None

    def _drops_rows(self) -> bool:
        missing = getattr(self, "missing", None)
        return isinstance(missing, str) and missing == "drop"

    def _roles(self, X: Data) -> dict[str, str]:
        """The name of the column that each of `offset` and `exposure` gives, if it is set."""
        given = {name: getattr(self, name, None) for name in _ROLES}
        if all(column is None for column in given.values()):
            return {}
        names = _input.column_names(X.table.X if isinstance(X, Subset) else X)
        return {
            role: names[_input.find_column(column, names, role)]
            for role, column in given.items()
            if column is not None
        }

    def _predictors(self, X: Data) -> Predictors:
        """Learns what the columns are that the model reads."""
        if isinstance(X, Subset):
            whole = self._shared_predictors(X.table)
            return whole._replace(matrix=_input.Picked.of(whole.matrix, X.rows))
        declared = p.checked("categorical_features", self.categorical_features, *CATEGORICAL)
        used = None
        if (formula := self._with_roles(X)) is not None:
            source = _input.open_table(X)
            X, declared, used = used_columns(formula, source, declared, self._has_terms())
        read = _input.learn(X, declared, self._fold.table, self._text_use(), self._threads())
        return Predictors(*read, used)

    def _shared_predictors(self, table: SharedTable) -> Predictors:
        """Those of a whole table, which all estimators that read it alike get from the first."""
        declared = p.checked("categorical_features", self.categorical_features, *CATEGORICAL)
        key: tuple[Any, ...] = (repr(declared), self._text_use())
        if self.formula is not None:
            key += (repr(self.formula), self._has_terms(), *self._roles(table.X).values())
        return table.once(key, self._predictors)

    def _with_roles(self, X: Data) -> _core.Formula | None:
        """The formula, which also keeps the columns of `offset` and `exposure`."""
        return None if self.formula is None else self._parsed(list(self._roles(X).values()))

    def _observed(
        self,
        X: Data,
        y: Vector,
        sample_weight: Vector,
        predictors: Predictors | None = None,
        scale: dict[str, Any] | None = None,
        rows: Indices | None = None,
    ) -> Observed:
        """`predictors` spares reading them again, and `scale` is that of an earlier left side.

        The `rows` to use are the complete ones under `missing="drop"`, unless they are given.
        """
        if rows is None and self._drops_rows() and not isinstance(X, Subset):
            rows = self._complete_rows(X, y, sample_weight, predictors or self._predictors(X))
        n_rows = len(X.rows) if isinstance(X, Subset) else _input.count_rows(X)
        if rows is not None and len(rows) == n_rows:
            rows = None
        with numbered_as(rows):
            n_used = n_rows if rows is None else len(rows)
            weights = _input.read_weights(in_rows(sample_weight, rows), n_used)
        target = self._target(X, y, weights, rows, scale)
        if target.trials is not None:
            weights = target.trials if weights is None else weights * target.trials
        return Observed(rows, n_rows - n_used, target, weights)

    def _target(
        self,
        X: Data,
        y: Vector,
        weights: Floats | None,
        rows: Indices | None,
        scale: dict[str, Any] | None,
    ) -> Target:
        """That of `rows`, which have these `weights`."""
        y = in_rows(y, rows)
        formula = self._parsed()
        if formula is None or formula.response is None or self._fold.has_read_left_side:
            if formula is not None and y is None:
                raise ValueError("the formula has no left side, so it requires y to be passed")
            return Target(y)
        if formula.response_has_trials and not str(getattr(self, "family", "")).endswith(
            "binomial"
        ):
            raise ValueError(
                "cbind(successes, failures) needs GeneralizedLinearRegression with "
                'family="binomial" or "quasibinomial"; several targets are not supported'
            )
        source = _input.open_table(X.table.X if isinstance(X, Subset) else X)
        if y is not None and not source.positions.keys() >= set(formula.response_names):
            if formula.response_column is None:
                raise ValueError(
                    f"X lacks the columns of the formula's left side, {formula.response}: add them "
                    "and leave y out, or pass its values as y and drop the left side"
                )
            return Target(y)
        rows = X.rows if isinstance(X, Subset) else rows
        if rows is not None:
            weights = np.bincount(rows, weights, source.n_rows).astype(np.float64)
        left = left_side(formula, source, weights, scale, self._threads())
        left = left._replace(values=in_rows(left.values, rows), trials=in_rows(left.trials, rows))
        with numbered_as(rows):
            if y is not None and not are_same(left.values, y, self._is_classifier()):
                raise ValueError(
                    f"y is not the formula's left side, {formula.response}: leave y out"
                )
        return left

    def _complete_rows(
        self, X: Data, y: Vector, sample_weight: Vector, predictors: Predictors
    ) -> Indices:
        """Those with every predictor that is read, their target and their weight."""
        source = _input.open_table(X)
        gaps = {"y": y, "sample_weight": sample_weight}
        columns = [_as_column(v, name, source.n_rows) for name, v in gaps.items() if v is not None]
        formula = self._parsed()
        columns += [source.column(at).values for at in left_columns(formula, source.all_names())]
        rows = _core.complete_rows(predictors.matrix, predictors.used, self._threads())
        for values in columns:
            rows = rows[~np.isnan(values[rows])]
        if not len(rows):
            raise _input.NoRowsError(
                'every row has a missing value, so missing="drop" leaves none: use fewer columns, '
                'or missing="impute"',
                source.n_rows,
            )
        return rows.astype(np.intp)


def _as_column(vector: Vector, name: str, n_rows: int) -> Array:
    """Numbers that are NaN where the vector is missing."""
    vector = _input.as_table(vector)
    if getattr(vector, "shape", ())[1:] == (1,):
        vector = np.asarray(vector)[:, 0]
    if isinstance(vector, str) or (length := _input.count_rows(vector)) != n_rows:
        found = "is text" if isinstance(vector, str) else f"has {length}"
        raise ValueError(f"X has {n_rows} rows, but {name} {found}")
    return _input.Source({name: vector}).column(0).values


def dropped_note(n_dropped: int) -> str:
    return f"Left out for missing values: {count(n_dropped, 'row')}" if n_dropped else ""


def in_rows(vector: Any, rows: Indices | None) -> Any:
    """Those rows of a vector or a table, where None stands for all."""
    return vector if rows is None else _input.take_rows(vector, rows)


@contextmanager
def numbered_as(rows: Indices | range | None) -> Iterator[None]:
    """Makes an error name a row of the user's table, and not its place among `rows`."""
    try:
        yield
    except _input.CellError as error:
        # A step of a pipeline may have added rows.
        if rows is None or error.row >= len(rows):
            raise
        raise error.with_row(rows[error.row]) from None


def refuse_target_as_predictor(X: Data, y: Vector, read: Sequence[str] | None) -> None:
    """Refuses a named `y` that is one of the columns that are `read`, where None stands for all."""
    name = getattr(y, "name", None)
    if (
        name is None
        or isinstance(X, np.ndarray | Subset)
        or (read is not None and str(name) not in read)
    ):
        return
    try:
        source = _input.open_table(X, {str(name)})
    except (TypeError, ValueError):
        # Only a pipeline could take it.
        return
    if source.names is None or str(name) not in source.positions:
        return
    column, target = source.column(source.positions[str(name)]), _input.Source({"y": y}).column(0)
    if column.levels == target.levels and np.array_equal(
        column.values, target.values, equal_nan=True
    ):
        raise ValueError(
            f"y is also the column {str(name)!r} of X, so the model would be given its own target: "
            f"drop that column from X, or leave y out and name it in a formula, as in '{name} ~ .'"
        )
