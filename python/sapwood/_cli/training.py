"""Splits a table into predictors, target, weights and groups, and says what it took each for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow
from pyarrow import compute

from .._input.containers import read_vector
from .._input.levels import find_false_category, lookalikes, warn_of_lookalikes
from .._report import count, listing
from .._types import Label
from .csv_file import ReadOptions, find_name
from .messages import false_category, say
from .reading import find_columns, read_table

Task = Literal["classification", "regression"]

#: Whole numbers with more distinct values than this are taken for amounts.
_MAX_NUMERIC_CLASSES = 10
#: So few distinct values say nothing unless each comes this often, on average.
_MIN_ROWS_IN_CLASS = 3
_MIN_NUMBERED_ROWS = 20
_PANDAS_INDEX = "__index_level_0__"


@dataclass(frozen=True)
class Roles:
    """What the user has said of the columns."""

    target: str | None = None
    task: Task | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    weights: str | None = None
    groups: str | None = None
    skip_unlabelled: bool = False
    formula: str | None = None

    @property
    def left_side(self) -> str:
        left, tilde, _ = (self.formula or "").partition("~")
        return left.strip() if tilde else ""


@dataclass
class Problem:
    X: pyarrow.Table
    #: None where the formula's left side gives it.
    y: Any
    task: Task
    categorical: list[str]
    weights: Any
    groups: Any
    #: The rows of each class; empty for a regression.
    classes: dict[Label, int]
    target_name: str


def read_problem(
    paths: Sequence[str], options: ReadOptions, roles: Roles, model_task: Task | None = None
) -> Problem:
    """`model_task` is the only task that the model can do, if there is one."""
    target_name = roles.target or roles.left_side.strip("`")
    labels = [*roles.categorical, *([roles.groups] if roles.groups else [])]
    table = read_table(paths, options, target_name, labels)
    if not len(table):
        raise ValueError(f"{paths[0]} has no records")

    def own(*names: str | None) -> list[str]:
        return find_columns([name for name in names if name], table.column_names, paths[0])

    target = own(roles.target)[0] if roles.target else find_name(target_name, table.column_names)
    task: Task = "regression"
    classes: dict[Label, int] = {}
    if target is not None:
        table = _labelled(table, target, roles.skip_unlabelled)
        task, classes = _judge_target(table[target], target, roles.task, model_task)
    elif roles.task == "classification":
        raise ValueError("for classes, the left side of --formula must be a column")
    unused = own(roles.target, roles.weights, roles.groups, *roles.drop)
    if roles.formula and roles.groups and roles.groups in roles.formula:
        unused.remove(own(roles.groups)[0])
    X = _without_useless(table.drop_columns(list(set(unused))), roles.formula is None)
    if not X.num_columns:
        raise ValueError(f"{paths[0]} has no columns to predict from; see --separator and --drop")
    return Problem(
        X=X,
        y=table[target] if roles.target else None,
        task=task,
        categorical=[name for name in own(*roles.categorical) if name in X.column_names],
        weights=table[own(roles.weights)[0]] if roles.weights else None,
        groups=table[own(roles.groups)[0]] if roles.groups else None,
        classes=classes,
        target_name=target or target_name,
    )


def _labelled(table: pyarrow.Table, target: str, may_skip: bool) -> pyarrow.Table:
    is_missing = compute.is_null(table[target], nan_is_null=True)
    rows = np.flatnonzero(is_missing.to_numpy())
    if not len(rows):
        return table
    if len(rows) == len(table):
        raise ValueError(f"the target {target!r} is missing in every row")
    if not may_skip:
        raise ValueError(
            f"the target {target!r} is missing in {count(len(rows), 'row')}, first in row "
            f"{rows[0] + 1}: leave them out with --skip-unlabelled, or if 'NA' is a class, say "
            "--missing ''"
        )
    say(f"left out {count(len(rows), 'row')} with no {target!r}")
    return table.filter(compute.invert(is_missing))


def _judge_target(
    values: pyarrow.ChunkedArray, name: str, asked: Task | None, model_task: Task | None
) -> tuple[Task, dict[Label, int]]:
    column = read_vector(values, f"the target {name!r}")
    if column.kind in ("date", "duration"):
        raise ValueError(f"the target {name!r} holds {column.kind}s, not numbers or classes")
    if column.is_categorical and asked != "classification":
        if found := find_false_category(column.levels, column.counts(), name):
            raise ValueError(false_category(found, "classes, use --task classification"))
        if "regression" in (asked, model_task):
            raise ValueError(
                f"the target {name!r} is text such as {column.levels[0]!r}, but this model "
                "predicts numbers"
            )
    task = asked or model_task
    if task is None:
        is_class = column.kind != "number" or _looks_like_classes(column.values)
        task = "classification" if is_class else "regression"
    is_guess = column.kind == "number" and not (asked or model_task)
    if task == "regression":
        say(f"regression: {name!r} is a number" + " (see --task)" * is_guess)
        return task, {}
    column = column.as_categories(name)
    if pair := lookalikes(column.levels):
        warn_of_lookalikes({name: pair})
    classes = dict(zip(column.levels, column.counts().tolist(), strict=True))
    described = listing([f"{label!r} ({n:,})" for label, n in classes.items()])
    sizes = count(len(classes), "class", "classes")
    say(f"classification: {name!r} has {sizes}, {described}" + " (see --task)" * is_guess)
    return task, classes


def _looks_like_classes(values: Any) -> bool:
    distinct = np.unique(values)
    limit = max(2, min(_MAX_NUMERIC_CLASSES, len(values) // _MIN_ROWS_IN_CLASS))
    return len(distinct) <= limit and bool((distinct == np.floor(distinct)).all())


def _without_useless(X: pyarrow.Table, uses_all: bool) -> pyarrow.Table:
    """Leaves out the columns that files gain in being saved, and points out row numbers."""
    useless = [
        name
        for name, column in zip(X.column_names, X.columns, strict=True)
        if column.null_count == len(X) or name == _PANDAS_INDEX
    ]
    if useless:
        say(f"left out columns that are empty or an index: {listing(list(map(repr, useless)))}")
    X = X.drop_columns(useless)
    for name, column in zip(X.column_names, X.columns, strict=True):
        is_candidate = pyarrow.types.is_integer(column.type) and len(X) >= _MIN_NUMBERED_ROWS
        if uses_all and is_candidate and (np.diff(column.to_numpy()) == 1).all():
            say(f"warning: column {name!r} counts the rows; if it is an id, --drop it")
    return X
