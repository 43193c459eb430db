"""What every estimator shares: it holds its parameters and an immutable model from the core."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from . import _core, _input
from ._dependence import partial_dependence
from ._parameters import N_JOBS, NONE, PROGRESS, Form, Rule, checked, is_integer, plain
from ._report import count
from ._runtime import Job
from ._sklearn import Compatible, not_fitted
from ._table import Table
from ._types import Array, Data, Floats, Progress, Vector

_COLUMNS = Form(
    "a list of column names or positions",
    lambda value: (
        isinstance(value, list | tuple | set | range | np.ndarray) or hasattr(value, "tolist")
    ),
    lambda value: [plain(column) for column in value],
)
#: Parameters that only Python uses. A model file keeps them in its note.
HOST_RULES: dict[str, Rule] = {
    "n_jobs": N_JOBS,
    "progress": PROGRESS,
    "categorical_features": (_COLUMNS, NONE),
}


def count_live_rows(training: Any) -> int:
    *_, target, weights = training
    return len(target) if weights is None else int(np.count_nonzero(weights))


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Compatible):
    n_jobs: int | None = -1
    progress: Progress = "auto"
    categorical_features: Sequence[str | int] | None = None

    #: The core's name for the kind of model.
    _kind: ClassVar[str]
    _rules: ClassVar[dict[str, Rule]]
    #: Parameters of the core that this class does not let users set.
    _fixed: ClassVar[dict[str, Any]] = {}
    #: A parameter for which one fit serves many values, and how to pick the value to fit with.
    _shared_parameter: ClassVar[tuple[str, Any] | None] = None

    def fit(self, X: Data, y: Vector, sample_weight: Vector = None) -> Self:
        """Learns from the table `X` and the target `y`. A zero weight equals dropping the row."""
        params = self._core_params()
        data, note = self._training(X, y, sample_weight)
        params = self._sized(params, count_live_rows(data))
        with self._job("Fitting") as job:
            model = _core.fit(self._kind, params, data, job.handle)
        return self._adopt(model, note)

    def partial_dependence(self, X: Data, column: str | int, n_points: int = 50) -> Table:
        """The mean prediction over the rows of `X`, with `column` set to each of some values.

        The values are its levels, or its distinct values, or if those are many `n_points` from its
        2.5% to its 97.5% quantile. They are in the column `value`; beside it is `prediction`, or
        `probability_<label>` for each class.
        """
        return partial_dependence(self, X, column, n_points)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fitted model to a file that `sapwood.load` and the Rust crate can read."""
        try:
            self._model.save(path, json.dumps(self._note))
        except OSError as error:
            raise type(error)(f"cannot write {os.fspath(path)!r}: {error}") from None

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return len(self._schema.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The column names, if `fit` was given a frame."""
        if not self._schema.named:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame")
        return np.array(self._schema.names, dtype=object)

    def _core_params(self) -> dict[str, Any]:
        given = {
            name: checked(name, getattr(self, name), *rule) for name, rule in self._rules.items()
        }
        return self._fixed | given

    def _sized(self, params: dict[str, Any], n_rows: int) -> dict[str, Any]:
        """The core's parameters for so many rows of positive weight."""
        return params

    def _host_params(self) -> dict[str, Any]:
        host = {
            name: checked(name, getattr(self, name), *rule) for name, rule in HOST_RULES.items()
        }
        # The core keeps the seed that was drawn, which is not what the user asked for.
        return (
            host if is_integer(getattr(self, "random_state", 0)) else host | {"random_state": None}
        )

    def _training(self, X: Data, y: Vector, sample_weight: Vector) -> tuple[Any, dict[str, Any]]:
        """The training data as the core takes them, and the note to keep with the model."""
        params = self._host_params()
        _input.check_alignment(X, y)
        schema, matrix = _input.learn(X, params["categorical_features"])
        target, label_type = self._target(y, schema)
        weights = _input.read_weights(sample_weight, len(target))
        return (matrix, schema.for_core(), target, weights), {
            "params": params,
            "label_type": label_type,
        }

    def _target(self, y: Vector, schema: _input.Schema) -> tuple[Array, str | None]:
        """The values or class codes, and the NumPy type of any labels, which go into `schema`."""
        if not self._is_classifier():
            return _input.read_values(y), None
        classes, codes = _input.read_labels(y)
        schema.classes = classes.tolist()
        return codes.astype(np.uint32), _input.type_name(classes)

    def _adopt(self, model: _core.Model, note: dict[str, Any]) -> Self:
        """The one step that changes the fitted state, so that a failed `fit` leaves it whole."""
        self._fitted = _Fitted(model, note)
        return self

    def _training_again(self, X: Data, y: Vector, sample_weight: Vector) -> Any:
        """The training data once more, read by the fitted schema."""
        schema = replace(self._schema)
        target = self._target(y, schema)[0]
        return (
            self._matrix(X),
            schema.for_core(),
            target,
            _input.read_weights(sample_weight, len(target)),
        )

    def _twin(self) -> Self:
        """An unfitted copy that shares the parameters' values."""
        return type(self)(**self.get_params(deep=False))

    def _sibling(self, model: _core.Model, **params: Any) -> Self:
        """A copy of this estimator that holds another model."""
        return self._twin().set_params(**params)._adopt(model, self._note)

    @property
    def _state(self) -> "_Fitted":
        try:
            return self._fitted
        except AttributeError:
            raise not_fitted(self) from None

    @property
    def _model(self) -> _core.Model:
        return self._state.model

    @property
    def _schema(self) -> _input.Schema:
        return self._state.schema

    @property
    def _note(self) -> dict[str, Any]:
        return self._state.note

    def _job(self, title: str) -> Job:
        n_jobs = self.n_jobs if self.n_jobs == -1 else checked("n_jobs", self.n_jobs, *N_JOBS)
        return Job(title, self.progress, n_jobs)

    def _matrix(self, X: Data) -> _input.Matrix:
        return _input.encode(X, self._schema, type(self).__name__)

    def _apply(self, function: Any, X: Data, *arguments: Any) -> Any:
        """Calls a function of the core on the model and the rows of `X`."""
        matrix = self._matrix(X)
        with self._job("Predicting") as job:
            return function(self._model, matrix, *arguments, job.handle)

    def _outputs(self, X: Data) -> Floats:
        outputs: Floats = self._apply(_core.Model.predict, X)
        return outputs

    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        """The outputs of separate fits with each value of the shared parameter."""
        raise NotImplementedError

    def _heading(self, title: str, *facts: str) -> str:
        sizes = [*facts, count(self.n_features_in_, "column")]
        if self._is_classifier():
            sizes.append(count(len(self._schema.classes), "class", "classes"))
        return f"{title}: {', '.join(sizes)}"

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        # Only the model file's bytes and plain values, so that a pickle outlives our classes.
        state = dict(vars(self))
        if "_fitted" in state:
            state["_fitted"] = (self._model, self._note)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_fitted" in state:
            self._fitted = _Fitted(*state["_fitted"])


class _Fitted:
    def __init__(self, model: _core.Model, note: dict[str, Any]) -> None:
        self.model, self.note = model, note
        self.schema = _input.Schema(**model.schema())
        self.classes = _input.typed_labels(self.schema.classes, note.get("label_type"))


class Classifier(Estimator):
    def _is_classifier(self) -> bool:
        return True

    @property
    def classes_(self) -> Array:
        """The sorted class labels."""
        return self._state.classes

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return self._outputs(X)

    def predict(self, X: Data) -> Array:
        """The most probable class; the first in `classes_`, if several are."""
        return self._decide(self._outputs(X))

    def _decide(self, outputs: Floats) -> Array:
        labels: Array = self.classes_[outputs.argmax(axis=1)]
        return labels

    def score(self, X: Data, y: Vector, sample_weight: Vector = None) -> float:
        """The accuracy of the predictions for `X`."""
        from .metrics import accuracy

        return accuracy(y, self.predict(X), sample_weight=sample_weight)


class Regressor(Estimator):
    def _is_classifier(self) -> bool:
        return False

    def predict(self, X: Data) -> Floats:
        """The predicted value for each row."""
        return self._outputs(X)[:, 0]

    def score(self, X: Data, y: Vector, sample_weight: Vector = None) -> float:
        """The R² of the predictions for `X`."""
        from .metrics import r2

        return r2(y, self.predict(X), sample_weight=sample_weight)
