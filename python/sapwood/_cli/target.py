"""Reads the target, and says whether it took it for classes or for numbers."""

import re
from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np

from .. import _input
from .._input import FileTable
from .._input.column import Column
from .._input.levels import find_false_category, lookalikes, warn_of_lookalikes
from .._reports.report import count, listing
from .._types import Array, Floats, Indices, Label
from .messages import false_category, say

Task = Literal["classification", "regression"]

#: Whole numbers with more distinct values than this are taken for amounts.
_MAX_NUMERIC_CLASSES = 10
#: So few distinct values say nothing unless each comes this often, on average.
_MIN_ROWS_IN_CLASS = 3
#: How pandas writes an integer in a column that has had missing values.
_WHOLE_FLOAT = re.compile(r"-?(0|[1-9]\d*)([.,]0+)?")


def column_of(table: FileTable, name: str) -> Column:
    return table.column(table.names.index(name))


def labelled_rows(table: FileTable, names: Sequence[str], may_skip: bool) -> Indices:
    """The rows that have a value in each of the target's columns."""
    is_labelled = np.ones(len(table), bool)
    for name in names:
        is_missing = np.isnan(column_of(table, name).values)
        if is_missing.all():
            raise ValueError(f"the target {name!r} is missing in every row")
        if n_missing := int(is_missing.sum()):
            if not may_skip:
                raise ValueError(
                    f"the target {name!r} is missing in {count(n_missing, 'row')}, first in row "
                    f"{is_missing.argmax() + 1}: leave them out with --skip-unlabelled, or if 'NA' "
                    "is a class, say --missing ''"
                )
            say(f"left out {count(n_missing, 'row')} with no {name!r}")
        is_labelled &= ~is_missing
    return np.flatnonzero(is_labelled)


def read_target(
    table: FileTable, name: str, asked: Task | None, model_task: Task | None
) -> tuple[Task, Array, dict[Label, int]]:
    """The task, each row's value or label, and the rows of each class."""
    column = column_of(table, name)
    if column.kind in ("date", "duration"):
        raise ValueError(f"the target {name!r} holds {column.kind}s, not numbers or classes")
    task = asked or model_task
    if column.is_categorical and asked != "classification":
        refuse_false_category(column, name, "classes, use --task classification")
        if task == "regression":
            raise ValueError(
                f"the target {name!r} is text such as {column.levels[0]!r}, but this model "
                "predicts numbers"
            )
    is_guess = column.kind == "number" and task is None
    if task is None:
        is_class = column.kind != "number" or _looks_like_classes(column.values)
        task = "classification" if is_class else "regression"
    if task == "regression":
        say(f"regression: {name!r} is a number" + " (see --task)" * is_guess)
        return task, table.numbers(name), {}
    labels, codes = _input.read_labels(table.labels(name), f"the target {name!r}")
    if column.kind == "number" and _are_whole_floats(labels):
        labels, codes = _input.read_labels(column.values.astype(np.int64))
    return task, labels[codes], count_classes(labels, codes, name, is_guess)


def count_classes(
    labels: Array, codes: Indices, name: str, is_guess: bool = False
) -> dict[Label, int]:
    classes = dict(zip(labels.tolist(), np.bincount(codes).tolist(), strict=True))
    if pair := lookalikes(list(classes)):
        warn_of_lookalikes({name: pair})
    described = listing([f"{label!r} ({n:,})" for label, n in classes.items()])
    sizes = count(len(classes), "class", "classes")
    say(f"classification: {name!r} has {sizes}, {described}" + " (see --task)" * is_guess)
    return classes


def refuse_false_category(
    column: Column, name: str, otherwise: str, allowed: Collection[str] = ()
) -> None:
    """Judges a text column as a predictor would be judged."""
    found = find_false_category(column.levels, column.counts(), name)
    if found and found.holds not in allowed:
        raise ValueError(false_category(found, otherwise))


def _looks_like_classes(values: Floats) -> bool:
    distinct = np.unique(values)
    limit = max(2, min(_MAX_NUMERIC_CLASSES, len(values) // _MIN_ROWS_IN_CLASS))
    return len(distinct) <= limit and bool((distinct == np.floor(distinct)).all())


def _are_whole_floats(labels: Array) -> bool:
    return all(_WHOLE_FLOAT.fullmatch(str(label)) and len(str(label)) < 16 for label in labels)


def find_positive(classes: dict[Label, int], given: str | None) -> Label:
    """The class that the user has named, or else the rarer of the two."""
    if len(classes) != 2:
        raise ValueError(f"a positive class needs two classes, and the target has {len(classes)}")
    if given is None:
        return min(reversed(classes), key=classes.__getitem__)
    try:
        return list(classes)[class_position(given, list(classes))]
    except ValueError:
        known = listing(list(map(repr, classes)))
        raise ValueError(f"--positive {given} is not a class: {known}") from None


def class_position(label: Label, classes: list[Label]) -> int:
    """A label is matched as a predictor's level would be. It is a ValueError if none matches."""
    schema = _input.Schema([{"name": "y", "kind": "category", "levels": classes}], True, [])
    return int(_input.matrix_column(_input.encode({"y": [label]}, schema, "", "refuse"), 0)[0])
