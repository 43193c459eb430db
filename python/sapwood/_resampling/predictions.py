"""What any fitted model says of some rows, in one form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np

from .._base.estimator import Estimator
from .._types import Array, Data, Floats, Indices
from ..metrics._common import Coded


class Needs(Enum):
    """What a metric is given."""

    VALUES = auto()
    #: The values, for one of our metrics of classes, which also takes them as `Coded`.
    LABELS = auto()
    #: Anything that ranks the rows.
    SCORES = auto()
    PROBABILITIES = auto()
    #: The model and the table, as a scikit-learn scorer is.
    ESTIMATOR = auto()


@dataclass
class Prediction:
    values: Array
    #: A column for each class of the whole data, if a metric needs them.
    scores: Floats | None = None
    #: The values again, if they are labels whose positions are known.
    coded: Coded | None = None

    @classmethod
    def joined(cls, parts: Sequence["Prediction"]) -> "Prediction":
        scores = [part.scores for part in parts if part.scores is not None]
        values = np.concatenate([part.values for part in parts])
        return cls(values, np.concatenate(scores) if scores else None)

    def take(self, rows: Indices) -> "Prediction":
        return Prediction(self.values[rows], None if self.scores is None else self.scores[rows])

    def differs_from(self, other: "Prediction") -> Array:
        """For each row."""
        differs: Array = self.values != other.values
        if self.scores is None:
            return differs
        return np.asarray(differs | (self.scores != other.scores).any(axis=1))


def _aligned(scores: Floats, own_classes: Array, classes: Array, absent: float = 0.0) -> Floats:
    """Scores with a column for each of `classes`, for a model that may have seen only some."""
    positions = {label: position for position, label in enumerate(classes.tolist())}
    full = np.full((len(scores), len(classes)), absent)
    full[:, [positions[label] for label in np.asarray(own_classes).tolist()]] = scores
    return full


def from_outputs(
    model: Any, outputs: Floats, classes: Array | None, needs: set[Needs]
) -> Prediction:
    """From the probabilities or values that one of our own models gave."""
    if classes is None:
        return Prediction(model._decide(outputs))
    codes = model._choose(outputs)
    prediction = Prediction(model.classes_[codes], coded=Coded.among(model.classes_, codes))
    if needs & {Needs.SCORES, Needs.PROBABILITIES}:
        prediction.scores = _aligned(outputs, model.classes_, classes)
    return prediction


def predict(model: Any, X: Data, classes: Array | None, needs: set[Needs]) -> Prediction:
    if isinstance(model, Estimator):
        return from_outputs(model, model._outputs(X), classes, needs)
    prediction = Prediction(np.asarray(model.predict(X)))
    if classes is None or not needs & {Needs.SCORES, Needs.PROBABILITIES}:
        return prediction
    if hasattr(model, "predict_proba"):
        prediction.scores = _aligned(model.predict_proba(X), model.classes_, classes)
    elif Needs.PROBABILITIES in needs or not hasattr(model, "decision_function"):
        raise TypeError(f"{type(model).__name__} gives no probabilities")
    else:
        scores = np.asarray(model.decision_function(X))
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        prediction.scores = _aligned(scores, model.classes_, classes, scores.min() - 1)
    return prediction


def predict_for_each(
    model: Any, X: Data, values: list[Any], classes: Array | None, needs: set[Needs]
) -> Iterator[Prediction]:
    """For each value of the shared parameter of our estimator, which may end a pipeline."""
    while not isinstance(model, Estimator):
        X = model[:-1].transform(X) if len(model.steps) > 1 else X
        model = model[-1]
    for outputs in model._outputs_for_each(X, values):
        yield from_outputs(model, outputs, classes, needs)
