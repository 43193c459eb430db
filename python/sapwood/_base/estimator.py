"""What every estimator shares: it holds its parameters and an immutable model from the core."""

import json
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core, _input
from .._parameters import checked, real
from .._reports.report import count, listing
from .._reports.table import Table
from .._types import Array, Data, Floats, Indices, Label, Progress, Vector
from .dependence import Varied, mean_outputs, partial_dependence
from .reading import dropped_note, in_rows, numbered_as
from .runtime import Job
from .state import on_snapshot as on_snapshot
from .training import Trainable

#: As in the core, a probability of this share of the largest differs from it only by rounding.
TIED = 1 - 1e-12
#: For a `loss` or a `family`: the metric, and the parameter that both of them take.
_LOSS_METRICS = {
    "quantile": ("pinball", "quantile"),
    "absolute_error": ("mae", None),
    "poisson": ("poisson_deviance", None),
    "quasipoisson": ("poisson_deviance", None),
    "negative_binomial": ("poisson_deviance", None),
    "gamma": ("gamma_deviance", None),
    "tweedie": ("tweedie_deviance", "power"),
}


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Trainable):
    formula: str | None = None
    n_jobs: int | None = -1
    progress: Progress = "auto"
    categorical_features: Sequence[str | int | bool] | None = None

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
        X, _, sample_weight = self._usable(X, None, sample_weight)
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

    @property
    def frame_columns_(self) -> list[str]:
        """The columns that importances, SHAP values and class means belong to.

        They are those that a `formula` lists or computes. With no formula, and in a linear model,
        they are the columns that are read of `X`.
        """
        return list(self._frame_schema.names)

    @property
    def n_dropped_(self) -> int:
        """The number of rows that `missing="drop"` left out of the fit."""
        return int(self._fitted.note.get("n_dropped", 0))

    def _target_from(self, X: Data, y: Vector) -> Vector:
        """The target in each row. Where `y` is None, a formula may find it in `X`."""
        reader = self._reader()
        return reader._target(X, y, None, None, reader._left_scale()).values

    def _reader(self) -> "Estimator":
        """The estimator whose parameters say how a table is read."""
        return self

    def _usable(self, X: Data, y: Vector, weights: Vector = None) -> tuple[Data, Vector, Vector]:
        """The arguments, without the rows that `missing="drop"` would leave out of a fit."""
        if not (reader := self._reader())._drops_rows():
            return X, y, weights
        X = _input.as_table(X)
        _input.check_alignment(X=X, y=y, sample_weight=weights)
        rows = reader._complete_rows(X, y, weights, reader._known_predictors(X))
        return in_rows(X, rows), in_rows(y, rows), in_rows(weights, rows)

    def predict(self, X: Data) -> Array:
        raise NotImplementedError

    def _scored(self, metric: Callable[..., float], X: Data, y: Vector, weights: Vector) -> float:
        """A metric of the predictions, in the rows that a fit would use."""
        X = _input.as_table(X)
        _input.check_alignment(X=X, y=y, sample_weight=weights)
        reader = self._reader()
        if reader.formula is None and not reader._drops_rows():
            return metric(y, self.predict(X), sample_weight=weights)
        predictors = reader._known_predictors(X) if reader._drops_rows() else None
        observed = reader._observed(X, y, weights, predictors, reader._left_scale())
        with numbered_as(observed.rows):
            predicted = self.predict(in_rows(X, observed.rows))
            return metric(observed.target.values, predicted, sample_weight=observed.weights)

    def __sapwood_internals__(self) -> Self:
        return self._snapshot()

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
        sizes = [*facts, count(self._frame_schema.width, "column")]
        if self._is_classifier():
            sizes.append(count(len(self._schema.classes), "class", "classes"))
        return "\n".join([f"{title}: {', '.join(sizes)}", *self._remarks()])

    def _remarks(self) -> list[str]:
        """The lines below a summary's title that say how the table was read."""
        transformation = self._fitted.transformation
        formula = f"Formula: {transformation.formula}" if transformation else ""
        return [remark for remark in (formula, dropped_note(self.n_dropped_)) if remark]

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

    def _with_settings(self, model: _core.Model) -> _core.Model:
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
        return model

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
            return (outputs[:, 0] < outputs[:, 1] * TIED).astype(np.intp)
        return np.asarray((outputs >= outputs.max(axis=1, keepdims=True) * TIED).argmax(axis=1))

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

        return self._scored(accuracy, X, y, sample_weight)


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

    def _own_loss(self) -> tuple[str, dict[str, Any]] | None:
        """The metric that it minimises, with its options; None for the squared error."""
        name = str(getattr(self, "loss", None) or getattr(self, "family", None))
        if name not in _LOSS_METRICS:
            return None
        metric, parameter = _LOSS_METRICS[name]
        return metric, {parameter: getattr(self, parameter)} if parameter else {}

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

        return self._scored(r2, X, y, sample_weight)
