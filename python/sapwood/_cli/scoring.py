"""Scores a saved model on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._base.formula import left_side
from .._base.internals import internals
from .._base.reading import numbered_as
from .._core import Formula, complete_rows
from .._input import FileTable
from .._input.column import ONE_THREAD
from .._reports.report import count, listing
from .._resampling.own_loss import shared_loss
from .._resampling.predictions import predict
from .._resampling.scoring import resolve
from .._types import Array, Label
from .messages import say
from .reading import File, ReadSettings, find_columns, read_table, renamed
from .saved_model import SavedModel
from .target import class_position, find_positive, labelled_rows
from .totals import refuse_totals
from .validation import default_metrics


@dataclass
class Labelled:
    """Rows with their truth, as the model's own labels or on its own scale."""

    target: str
    X: FileTable
    y: Array
    weights: Any
    #: Each row's place among the records of the files.
    rows: Array


def read_labelled(
    saved: SavedModel,
    files: Sequence[File],
    settings: ReadSettings,
    target: str | None,
    weights: str | None,
    may_skip: bool,
) -> Labelled:
    inside: Any = internals(saved.model)
    left = None if target else _computed_target(saved.model)
    target = target or (left.response if left else saved.target)
    if not target:
        raise ValueError("this model's file does not name its target: give --target")
    sources = left.response_names if left else [target]
    wanted = saved.wanted(*sources)
    data, sizes = read_table(files, settings, wanted)
    if not len(data):
        raise ValueError(f"{files[0]} has no records")
    if weights is None and (weights := saved.training.get("weights")):
        say(f"weighting the rows by {weights!r}, as in training; --weights '' does not")
    names = list(dict.fromkeys([*wanted.columns, *([weights] if weights else [])]))
    data = renamed(data, find_columns(names, data.column_names, files[0]), names)
    has_text = any(file.format != "parquet" for file in files)
    table = FileTable(data, settings.notation, infer=has_text)
    refuse_totals(table, files, sizes)
    rows = labelled_rows(table, sources, may_skip)
    if inside._reader()._drops_rows():
        complete = complete_rows(inside._matrix(table), None, ONE_THREAD)
        n_labelled, rows = len(rows), np.intersect1d(rows, complete)
        if n_incomplete := n_labelled - len(rows):
            say(f"left out {count(n_incomplete, 'row')} with missing values, as in training")
    table = table if len(rows) == len(table) else table.take(rows)
    with numbered_as(rows):
        sample_weight = table.numbers(weights) if weights else None
        if left:
            reader = inside._reader()
            found = left_side(left, table, sample_weight, reader._left_scale(), ONE_THREAD)
            y = np.asarray(found.values)
            if found.trials is not None:
                sample_weight = found.trials * (1 if sample_weight is None else sample_weight)
        elif classes := inside._schema.classes:
            y = saved.model.classes_[_read_classes(table, target, classes)]
        else:
            y = table.numbers(target)
        return Labelled(target, table, y, sample_weight, rows)


def _computed_target(model: Any) -> Formula | None:
    """The formula, if its left side is more than a column."""
    formula = internals(model)._reader()._parsed()
    return formula if formula and formula.response and not formula.response_column else None


def _read_classes(table: FileTable, name: str, classes: list[Label]) -> Array:
    labels, codes = np.unique(table.labels(name), return_inverse=True)
    positions = []
    for label in labels.tolist():
        try:
            positions.append(class_position(label, classes))
        except ValueError:
            known = listing([*map(repr, classes)])
            raise ValueError(
                f"the target {name!r} holds {label!r}, but the model's classes are {known}"
            ) from None
    return np.array(positions)[codes]


def score(
    saved: SavedModel,
    data: Labelled,
    named: Sequence[str],
    added: Sequence[str],
    positive: str | None,
) -> dict[str, float]:
    """The `named` metrics, or else the usual ones; and the `added` ones too."""
    model = saved.model
    classes = getattr(model, "classes_", None)
    n_classes = 0 if classes is None else len(classes)
    usual = [*default_metrics(n_classes, [model]), "log_loss" if n_classes else "mae"]
    names = list(dict.fromkeys([*(named or usual), *added]))
    label = _positive(saved, data, positive) if n_classes == 2 or positive else None
    metrics = resolve(names, data.y, classes, label, shared_loss([model]))
    with numbered_as(data.rows):
        prediction = predict(model, data.X, classes, {metric.needs for metric in metrics})
    scores = {}
    for metric in metrics:
        scores[metric.name], reason = metric.of(data.y, prediction, data.weights)
        if reason:
            say(f"warning: {metric.name} is undefined: {reason}")
    return scores


def _positive(saved: SavedModel, data: Labelled, given: str | None) -> Label:
    """That of the threshold, or the rarer class in training, so that each month has the same."""
    inside = internals(saved.model)
    classes = inside._schema.classes
    if given is None and (threshold := inside._model.threshold()):
        return classes[threshold[1]]
    sizes = saved.training.get("class_rows") or [int((data.y == one).sum()) for one in classes]
    return find_positive(dict(zip(classes, sizes, strict=True)), given)
