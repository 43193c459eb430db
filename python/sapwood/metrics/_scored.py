"""Reads probabilities and scores.

The prediction is a vector for the positive class, or has a column for each label. Columns that are
named by label are found by name. Others are in the order of `labels`, or else of the truth's sorted
labels, which is that of `predict_proba`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import _input
from .._types import Array, Floats, Indices, Label, Vector
from ._columns import match_columns
from ._common import Labels, align, find_positive, weights_for

#: How far rounding may carry a probability outside 0 to 1.
_RANGE_TOLERANCE = 1e-9
#: Probabilities that were written with five digits still sum to 1.
_SUM_TOLERANCE = 1e-4


class Cutoffs(NamedTuple):
    """Each distinct score, falling, with the positive and negative weight at or above it."""

    thresholds: Floats
    tp: Floats
    fp: Floats


class Binary(NamedTuple):
    """One class against the rest."""

    is_positive: Array
    scores: Floats
    weights: Floats

    def cutoffs(self) -> Cutoffs:
        order = np.argsort(-self.scores, kind="stable")
        falling = self.scores[order]
        is_last = np.append(falling[1:] != falling[:-1], True)
        tp = np.cumsum((self.weights * self.is_positive)[order])
        fp = np.cumsum((self.weights * ~self.is_positive)[order])
        return Cutoffs(falling[is_last], tp[is_last], fp[is_last])


@dataclass
class Scored:
    """The rows that have any weight."""

    labels: list[Label]
    truth: Indices
    scores: Floats
    weights: Floats

    @classmethod
    def read(
        cls, y_true: Vector, y_pred: Vector, labels: Labels, sample_weight: Vector
    ) -> "Scored":
        _input.check_alignment(y_true=y_true, y_pred=y_pred, sample_weight=sample_weight)
        found, (truth,) = align(labels, y_true=y_true)
        given, order = _as_array(y_pred, found, may_add_labels=labels is None)
        if order != found:
            found, (truth,) = align(order, y_true=y_true)
        scores: Floats = _input.read_values(given.ravel(), "the predicted score").reshape(
            given.shape
        )
        if scores.ndim == 2 and scores.shape[1] == 1 and len(found) > 1:
            scores = scores[:, 0]
        if scores.ndim not in (1, 2) or (scores.ndim == 2 and scores.shape[1] != len(found)):
            raise ValueError(
                f"the prediction has shape {scores.shape}, but there are {len(found)} labels: "
                "name its columns with labels=model.classes_"
            )
        weights = weights_for(sample_weight, len(truth), len(scores))
        if weights.all():
            return cls(found, truth, scores, weights)
        kept = weights > 0
        if scores.ndim == 1:
            # The labels of rows with no weight go too.
            names = np.array(found, object)
            return cls.read(names[truth[kept]], scores[kept], labels, weights[kept])
        return cls(found, truth[kept], scores[kept], weights[kept])

    def binary(self, positive: Label | None, can_average: bool = False) -> Binary:
        n_columns = len(self.labels)
        chosen = find_positive(self.labels, positive, can_average and self.scores.ndim == 2)
        if self.scores.ndim == 1:
            return Binary(self.truth == chosen, self.scores, self.weights)
        scores = self.scores[:, chosen] if chosen < n_columns else np.zeros(len(self.truth))
        return Binary(self.truth == chosen, scores, self.weights)

    def check_range(self) -> None:
        if self.scores.min() < -_RANGE_TOLERANCE or self.scores.max() > 1 + _RANGE_TOLERANCE:
            raise ValueError("probabilities must be from 0 to 1")

    def probabilities(self, positive: Label | None) -> tuple[Indices, Floats]:
        """The true column of each row, and a matrix of probabilities."""
        self.check_range()
        if self.scores.ndim == 2 and positive is None:
            if not np.allclose(self.scores.sum(axis=1), 1, atol=_SUM_TOLERANCE):
                raise ValueError("each row of probabilities must sum to 1")
            return self.truth, self.scores
        is_positive, chances, _ = self.binary(positive)
        return is_positive.astype(np.intp), np.column_stack([1 - chances, chances])


def _as_array(
    y_pred: Vector, labels: list[Label], may_add_labels: bool
) -> tuple[Array, list[Label]]:
    """The scores, and the labels of their columns."""
    if not (isinstance(y_pred, Mapping) or hasattr(y_pred, "columns")):
        return np.asarray(y_pred), labels
    names = _input.column_names(y_pred)
    places = match_columns(names, labels) if len(names) > 1 and labels else None
    if places is not None:
        labels = sorted(places) if may_add_labels else labels
        names = [names[places[label]] for label in labels]
    columns = _input.select_columns(y_pred, names)
    values = [_input.read_values(columns[name], f"the score {name!r}") for name in names]
    return np.column_stack(values), labels
