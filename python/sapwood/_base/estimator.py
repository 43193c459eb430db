"""What every estimator shares: it holds its parameters and an immutable model from the core."""

import functools
import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar, cast

import numpy as np

from .. import _core, _input
from .._parameters import N_JOBS, NONE, PROGRESS, Form, Rule, checked, is_integer, plain, real
from .._reports.report import count, listing
from .._reports.table import Table
from .._types import Array, Data, Floats, Indices, Label, Progress, Vector
from .dependence import Varied, mean_outputs, partial_dependence
from .fitted import Fitted, Note
from .runtime import Job
from .sklearn import Compatible, not_fitted

_COLUMNS = Form(
    "a list of column names or positions, a boolean mask",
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
#: One row needs neither threads nor a progress bar, and setting them up would double its time.
_ONE_ROW_JOB = (1, None)
#: As in the core, a probability of this share of the largest differs from it only by rounding.
_TIED = 1 - 1e-12

_Method = TypeVar("_Method", bound=Callable[..., Any])


def on_snapshot(method: _Method) -> _Method:
    """For a method that reads the fitted state more than once, while another thread may refit."""

    @functools.wraps(method)
    def run(self: "Estimator", /, *arguments: Any, **options: Any) -> Any:
        return method(self._snapshot(), *arguments, **options)

    return cast(_Method, run)


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Compatible):
    n_jobs: int | None = -1
    progress: Progress = "auto"
    categorical_features: Sequence[str | int | bool] | None = None

    #: The core's name for the kind of model.
    _kind: ClassVar[str]
    _rules: ClassVar[dict[str, Rule]]
    #: Parameters of the core that this class does not let users set.
    _fixed: ClassVar[dict[str, Any]] = {}
    #: A parameter for which one fit serves many values, and how to pick the value to fit with.
    _shared_parameter: ClassVar[tuple[str, Callable[..., Any]] | None] = None

    def fit(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Self:
        """Learns from a table and its target. If that fails, an earlier fit stays whole.

        Parameters
        ----------
        X, y, sample_weight

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight)

    @on_snapshot
    def partial_dependence(
        self, X: Data, column: Varied, n_points: int | None = None, *, sample_weight: Vector = None
    ) -> Table:
        """The mean prediction over the rows of `X`, with a column or two set to some values.

        Parameters
        ----------
        X
        column : str or int, or a pair of them
            The column's name or position. A pair takes every combination of its values.
        n_points : int, optional
            The values are the column's levels, or its distinct values. If it has more of those than
            this, they are so many even steps from its 2.5% to its 97.5% quantile. By default 50,
            or 20 for each of a pair.
        sample_weight

        Returns
        -------
        Table
            Each `value`, with its `prediction`, or with `probability_<label>` for each class. A
            pair has `value_1` and `value_2`, and the second changes faster.
        """
        return partial_dependence(self, X, column, n_points, sample_weight)

    @on_snapshot
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fitted model to a file that `sapwood.load` and the Rust crate can read.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced only once the new one is whole.
        """
        self._model.save(path, json.dumps(self._fitted.note))

    @property
    def n_features_in_(self) -> int:
        """The number of columns seen in `fit`."""
        return self._schema.width

    @property
    @on_snapshot
    def feature_names_in_(self) -> Array:
        """The column names, if `fit` was given a frame."""
        if not self._schema.named:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame")
        return np.array(self._schema.names, dtype=object)

    @feature_names_in_.setter
    def feature_names_in_(self, names: None) -> None:
        # shap clears them so that scikit-learn's models take arrays in silence, as ours always do.
        if names is not None:
            raise AttributeError("feature_names_in_ is set by fit")

    @property
    def schema_(self) -> Table:
        """What the model expects: each column's `name`, `kind` and `levels`.

        The kinds are "number", "boolean", "date", "duration", "category" and "ordered".
        """
        columns = self._schema.columns
        return Table(
            {
                "name": [column["name"] for column in columns],
                "kind": [column["kind"] for column in columns],
                "levels": [list(column["levels"]) for column in columns],
            }
        )

    def _fit(self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None) -> Self:
        """The body of every public `fit`, whichever of these arguments that one takes."""
        params = self._core_params()
        X = _input.as_table(X)
        y = self._target_from(X, y)
        training, note = self._training(X, y, sample_weight, groups)
        params = self._for_target(self._sized(params, training.n_live_rows), y)
        with self._job("Fitting") as job:
            model = _core.fit(self._kind, params, training, job.handle)
        # On a copy, so that a warning raised as an error leaves this estimator as it was.
        fitted = self._snapshot()._adopt(model, note)
        for category, message in fitted._troubles():
            _input.warn_user(message, category)
        vars(self)["_fitted"] = fitted._fitted
        return self

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        """The warnings that `fit` gives about the model that it has found."""
        return []

    def _target_from(self, X: Data, y: Vector) -> Vector:
        """The target. Where `y` is None, an estimator with a formula may find it in `X`."""
        return y

    def _core_params(self) -> dict[str, Any]:
        given = {
            name: checked(name, getattr(self, name), *rule) for name, rule in self._rules.items()
        }
        return self._fixed | given

    def _sized(self, params: dict[str, Any], n_rows: int) -> dict[str, Any]:
        """The core's parameters for so many rows of positive weight."""
        return params

    def _for_target(self, params: dict[str, Any], y: Vector) -> dict[str, Any]:
        """The core's parameters for this target, whose type may declare an order of classes."""
        return params

    def _host_params(self) -> dict[str, Any]:
        host = {
            name: checked(name, getattr(self, name), *rule) for name, rule in HOST_RULES.items()
        }
        # The core keeps the seed that was drawn, which is not what the user asked for.
        return (
            host if is_integer(getattr(self, "random_state", 0)) else host | {"random_state": None}
        )

    def _training(
        self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None
    ) -> tuple[_input.Training, Note]:
        """The training data as the core takes them, and the note to keep with the model."""
        params = self._host_params()
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        schema, matrix = _input.learn(
            X, params["categorical_features"], self._fold.table, self._text_use(), self._threads()
        )
        training, label_type = self._with_target(schema, matrix, y, sample_weight, groups)
        return training, {"params": params, "label_type": label_type}

    @on_snapshot
    def _training_again(
        self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None
    ) -> _input.Training:
        """The training data once more, read by the fitted schema."""
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        y = self._target_from(X, y)
        return self._with_target(self._schema, self._matrix(X), y, sample_weight, groups)[0]

    def _with_target(
        self,
        schema: _input.Schema,
        matrix: _input.Matrix,
        y: Vector,
        sample_weight: Vector,
        groups: Vector,
    ) -> tuple[_input.Training, str | None]:
        """The training data for a table that has been read, and the NumPy type of any labels."""
        target = _input.read_target(y, self._is_classifier())
        training = _input.Training(
            matrix=matrix,
            schema=schema.with_classes(target.classes).for_core(),
            target=target.values,
            weights=_input.read_weights(sample_weight, len(target.values)),
            groups=_input.read_groups(groups, len(target.values)),
        )
        return training, target.label_type

    def _adopt(self, model: _core.Model, note: Note) -> Self:
        """Replaces the fitted state in one step, so that no call sees half of it."""
        vars(self)["_fitted"] = Fitted(model, note)
        return self

    def _snapshot(self) -> Self:
        """A shallow copy, which a later `fit` or `set_params` of this estimator does not change."""
        snapshot = object.__new__(type(self))
        snapshot.__dict__ = vars(self).copy()
        return snapshot

    def _with_model(self, model: _core.Model, **params: Any) -> Self:
        """A copy that holds a model derived from this one's, with the parameters that fit it."""
        return self._snapshot().set_params(**params)._adopt(model, self._fitted.note)

    def __sapwood_internals__(self) -> Self:
        return self._snapshot()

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

    def _job(self, title: str) -> Job:
        n_jobs = self.n_jobs if self.n_jobs == -1 else checked("n_jobs", self.n_jobs, *N_JOBS)
        return Job(title, self.progress, n_jobs, self._fold.share)

    def _threads(self) -> tuple[int, Any]:
        """For work too short for a progress bar."""
        return self._job("").quiet_handle

    def _text_use(self) -> _input.TextUse:
        """What the model can make of text with many levels."""
        return "many_levels"

    def _matrix(self, X: Data) -> _input.Matrix:
        """The numbers of `X`, in the model's column order and codes."""
        return self._encode(X, self._schema)

    def _encode(self, X: Data, schema: _input.Schema) -> _input.Matrix:
        unseen: Literal["warn", "refuse"] = "warn" if self._uses_missing() else "refuse"
        return _input.encode(X, schema, type(self).__name__, unseen, self._threads)

    def _apply(self, function: Any, X: Data, *arguments: Any) -> Any:
        """Calls a function of the core on the model and the rows of `X`."""
        return self._run(self._fitted, function, X, *arguments)

    def _run(self, fitted: Fitted, function: Any, X: Data, *arguments: Any) -> Any:
        matrix = self._encode(X, fitted.schema)
        if type(matrix) is np.ndarray and len(matrix) == 1:
            return function(fitted.model, matrix, *arguments, _ONE_ROW_JOB)
        with self._job("Predicting") as job:
            return function(fitted.model, matrix, *arguments, job.handle)

    def _outputs(self, X: Data) -> Floats:
        """For each row, the probability of each class, or one predicted value."""
        outputs: Floats = self._run(self._fitted, _core.Model.predict, X)
        return outputs

    def _outputs_for_each(self, X: Data, values: list[Any]) -> list[Floats]:
        """The outputs of separate fits with each value of the shared parameter."""
        raise NotImplementedError

    def _mean_outputs(
        self, matrix: _input.Matrix, positions: list[int], points: Floats, shares: Floats, job: Job
    ) -> Floats:
        """For each point, the mean outputs of the rows with its values in those columns."""
        return mean_outputs(self._model, matrix, positions, points, shares, job)

    def _decide(self, outputs: Floats) -> Array:
        """The prediction for each row of outputs."""
        raise NotImplementedError

    def _heading(self, title: str, *facts: str) -> str:
        sizes = [*facts, count(self.n_features_in_, "column")]
        if self._is_classifier():
            sizes.append(count(len(self._schema.classes), "class", "classes"))
        return f"{title}: {', '.join(sizes)}"

    def __sklearn_is_fitted__(self) -> bool:
        return "_fitted" in vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state.get("_fitted"), tuple):
            self._adopt(*state["_fitted"])


class Classifier(Estimator):
    #: The value and the positive label. It is a setting, so a clone or a new fit keeps it.
    _threshold: tuple[float, Label] | None = None

    def _is_classifier(self) -> bool:
        return True

    @property
    def classes_(self) -> Array:
        """The sorted class labels."""
        return self._fitted.classes

    def predict_proba(self, X: Data) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X

        Returns
        -------
        ndarray of shape (rows, classes)
            Its columns are in the order of `classes_`.
        """
        return self._outputs(X)

    def predict(self, X: Data) -> Array:
        """The most probable class; the first in `classes_`, if several are.

        After `with_threshold`, the positive class wherever its probability reaches the threshold.

        Parameters
        ----------
        X

        Returns
        -------
        ndarray of shape (rows,)
            Labels, of the type that `fit` was given.
        """
        fitted = self._fitted
        labels: Array = fitted.classes.take(self._run(fitted, _core.Model.predict_codes, X))
        return labels

    @on_snapshot
    def with_threshold(self, threshold: float, positive: Label | None = None) -> Self:
        """A copy of a two-class model that predicts the positive class at or above `threshold`.

        Its probabilities are unchanged. The threshold is saved with it, and stays through
        resampling and any new `fit`.

        Parameters
        ----------
        threshold : float
            A probability, such as `metrics.best_threshold` gives.
        positive

        Examples
        --------
        >>> model = sw.LogisticRegression().fit(*sw.datasets.load_heights())
        >>> model.predict({"height": 66}).tolist()
        ['Male']
        >>> model.with_threshold(0.25, positive="Female").predict({"height": 66}).tolist()
        ['Female']
        """
        from ..metrics._common import find_positive

        # Just above 1 stands for never.
        value = checked("threshold", threshold, real(0, math.nextafter(1, 2)))
        labels = self.classes_.tolist()
        if len(labels) != 2:
            raise ValueError(f"a threshold needs two classes, but the model has {len(labels)}")
        position = find_positive(labels, positive, can_average=False)
        return self._with_model(self._model.with_threshold(value, position))

    @property
    def threshold_(self) -> float | None:
        """The probability from which `predict` gives the positive class, after `with_threshold`."""
        threshold = self._model.threshold()
        return threshold[0] if threshold else None

    def _without_threshold(self) -> Self:
        """An unfitted copy."""
        fresh = self.__sklearn_clone__()
        vars(fresh).pop("_threshold", None)
        return fresh

    def _adopt(self, model: _core.Model, note: Note) -> Self:
        if stored := model.threshold():
            self._threshold = (stored[0], model.schema()["classes"][stored[1]])
        elif self._threshold:
            value, positive = self._threshold
            labels = model.schema()["classes"]
            if len(labels) != 2 or positive not in labels:
                raise ValueError(
                    f"this model has a threshold for {positive!r} against one other class, but y "
                    f"has {listing([repr(label) for label in labels])}"
                )
            model = model.with_threshold(value, labels.index(positive))
        return super()._adopt(model, note)

    @on_snapshot
    def _decide(self, outputs: Floats) -> Array:
        return self.classes_[self._choose(outputs)]

    def _choose(self, outputs: Floats) -> Indices:
        """The position of each row's predicted class, by the core's rule."""
        if threshold := self._model.threshold():
            value, positive = threshold
            return np.where(outputs[:, positive] >= value, positive, 1 - positive)
        if outputs.shape[1] == 2:
            # NumPy is slow along a short axis.
            return (outputs[:, 0] < outputs[:, 1] * _TIED).astype(np.intp)
        return np.asarray((outputs >= outputs.max(axis=1, keepdims=True) * _TIED).argmax(axis=1))

    def _heading(self, title: str, *facts: str) -> str:
        heading = super()._heading(title, *facts)
        if self._threshold is None:
            return heading
        value, positive = self._threshold
        return f"{heading}\nPredicts {positive!r} where its probability is at least {value:.4g}"

    def score(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> float:
        """The accuracy of the predictions.

        Parameters
        ----------
        X, y, sample_weight

        Returns
        -------
        float
        """
        from ..metrics import accuracy

        X = _input.as_table(X)
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight)
        return accuracy(self._target_from(X, y), self.predict(X), sample_weight=sample_weight)


class Regressor(Estimator):
    def _is_classifier(self) -> bool:
        return False

    def predict(self, X: Data) -> Floats:
        """The predicted value for each row.

        Parameters
        ----------
        X

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._decide(self._outputs(X))

    def _decide(self, outputs: Floats) -> Floats:
        return outputs[:, 0]

    def score(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> float:
        """The R² of the predictions.

        Parameters
        ----------
        X, y, sample_weight

        Returns
        -------
        float
        """
        from ..metrics import r2

        X = _input.as_table(X)
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight)
        return r2(self._target_from(X, y), self.predict(X), sample_weight=sample_weight)
