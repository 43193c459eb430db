"""The part of an estimator that holds a fitted model, and calls it on new rows."""

import functools
from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar, cast

import numpy as np

from .. import _core, _input
from .._input.column import ONE_THREAD
from .._parameters import N_JOBS, checked
from .._types import Data, Progress
from .fitted import Fitted, Note
from .formula import frame_of
from .reading import Reading
from .runtime import Job
from .sklearn import not_fitted
from .subset import Subset

_Method = TypeVar("_Method", bound=Callable[..., Any])


def on_snapshot(method: _Method) -> _Method:
    """For a method that reads the fitted state more than once, while another thread may refit."""

    @functools.wraps(method)
    def run(self: "WithModel", /, *arguments: Any, **options: Any) -> Any:
        return method(self._snapshot(), *arguments, **options)

    return cast(_Method, run)


class WithModel(Reading):
    n_jobs: int | None
    progress: Progress

    def _adopt(self, model: _core.Model, note: Note) -> Self:
        """Replaces the fitted state in one step, so that no call sees half of it."""
        note = dict(note)
        # A new model of a formula's frame gets its formula here.
        if (transformation := note.pop("transformation", None)) is not None:
            model = transformation.before(model)
        vars(self)["_fitted"] = Fitted(self._with_settings(model), note)
        return self

    def _with_settings(self, model: _core.Model) -> _core.Model:
        """The model with what this estimator keeps from fit to fit."""
        return model

    def _snapshot(self) -> Self:
        """A shallow copy, which a later `fit` or `set_params` of this estimator does not change."""
        snapshot = object.__new__(type(self))
        snapshot.__dict__ = vars(self).copy()
        return snapshot

    def _with_model(self, model: _core.Model, **params: Any) -> Self:
        """A copy that holds a model derived from this one's, with the parameters that fit it."""
        return self._snapshot().set_params(**params)._adopt(model, self._fitted.note)

    @property
    def _fitted(self) -> Fitted:
        """A method that reads this, `_model` or `_schema` twice must be `on_snapshot`."""
        fitted: Fitted | None = vars(self).get("_fitted")
        if fitted is None:
            raise not_fitted(self)
        return fitted

    @property
    def _model(self) -> _core.Model:
        return self._fitted.model

    @property
    def _schema(self) -> _input.Schema:
        return self._fitted.schema

    @property
    def _frame_schema(self) -> _input.Schema:
        """The columns that the core's functions for this family of models take and describe."""
        return self._fitted.frame_schema

    def _left_scale(self) -> dict[str, Any] | None:
        fitted: Fitted | None = vars(self).get("_fitted")
        return fitted.note.get("left_side") if fitted else None

    def _job(self, title: str) -> Job:
        n_jobs = self.n_jobs if self.n_jobs == -1 else checked("n_jobs", self.n_jobs, *N_JOBS)
        return Job(title, self.progress, n_jobs, self._fold.share)

    def _matrix(self, X: Data) -> _input.Matrix:
        """The numbers of `X`, in the model's column order and codes."""
        return self._encode(X, self._schema)

    def _encode(self, X: Data, schema: _input.Schema) -> _input.Matrix:
        if isinstance(X, Subset):
            # The model was fitted to other rows of the same table, so it has the table's schema.
            return self._predictors(X).matrix
        if schema.named and schema.width == 1 and schema.names == [_core.NO_COLUMN]:
            return np.zeros((_input.open_table(X).n_rows, 1))
        unseen: Literal["warn", "refuse"] = "warn" if self._uses_missing() else "refuse"
        return _input.encode(X, schema, type(self).__name__, unseen, self._threads)

    def _frame(self, X: Data, fitted: Fitted | None = None) -> _input.Matrix:
        """The numbers of `X` in the columns of `_frame_schema`."""
        fitted = fitted or self._fitted
        matrix = self._encode(X, fitted.schema)
        if fitted.transformation is None:
            return matrix
        return frame_of(matrix, fitted.transformation, None, self._threads())

    def _apply(self, function: Any, X: Data, *arguments: Any) -> Any:
        """Calls one of the core's functions for this family on the model and the rows of `X`."""
        fitted = self._fitted
        return self._call(fitted, function, self._frame(X, fitted), *arguments)

    def _run(self, fitted: Fitted, method: Any, X: Data) -> Any:
        """Calls a method that every model has, which takes the raw columns."""
        return self._call(fitted, method, self._encode(X, fitted.schema))

    def _call(self, fitted: Fitted, function: Any, matrix: _input.Matrix, *arguments: Any) -> Any:
        if type(matrix) is np.ndarray and len(matrix) == 1:
            # To set up threads and a progress bar would double one row's time.
            return function(fitted.model, matrix, *arguments, ONE_THREAD)
        with self._job("Predicting") as job:
            return function(fitted.model, matrix, *arguments, job.handle)
