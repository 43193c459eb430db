"""Splits a table into predictors, target, weights and groups, and says what it took each for."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow
from pyarrow import compute

from .._core import Formula
from .._input import CellError
from .._input.containers import read_vector
from .._input.levels import find_false_category, lookalikes, warn_of_lookalikes
from .._reports.report import count, listing
from .._types import Indices, Label
from .csv_file import ReadOptions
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
    def left_side(self) -> Formula | None:
        """The formula, if it has one."""
        formula = Formula(self.formula) if self.formula else None
        return formula if formula and formula.response else None

    def formula_names(self, column: str) -> bool:
        return re.search(rf"(?<![\w.]){re.escape(column)}(?![\w.])", self.formula or "") is not None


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
    #: Each row's place among the records of the files.
    rows: Indices

    @contextlib.contextmanager
    def numbered_as_in_files(self) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            raise error.with_row(self.rows[error.row]) from None


def read_problem(
    paths: Sequence[str], options: ReadOptions, roles: Roles, model_task: Task | None = None
) -> Problem:
    """`model_task` is the only task that the model can do, if there is one."""
    left = roles.left_side
    sources = left.response_names if left else [roles.target]
    labels = [*roles.categorical, *([roles.groups] if roles.groups else [])]
    table = read_table(paths, options, next(iter(sources), None), labels)
    if not len(table):
        raise ValueError(f"{paths[0]} has no records")

    def own(*names: str | None) -> list[str]:
        return find_columns([name for name in names if name], table.column_names, paths[0])

    counters = _row_counters(table)
    rows = np.arange(len(table))
    for name in own(*sources):
        labelled = _labelled_rows(table[name], name, roles.skip_unlabelled)
        rows = rows[np.isin(rows, labelled)]
    table = table if len(rows) == len(table) else table.take(rows)
    task: Task = "regression"
    classes: dict[Label, int] = {}
    (target,) = own(left.response_column if left else roles.target) or [""]
    if target:
        if pyarrow.types.is_decimal(table[target].type):
            numbers = pyarrow.array(read_vector(table[target], target).values)
            table = table.set_column(table.column_names.index(target), target, numbers)
        task, classes = _judge_target(table[target], target, roles.task, model_task)
    elif left and left.response_is_boolean and "regression" not in (roles.task, model_task):
        task = "classification"
        # They are not counted, and of two equal classes the second is the positive one.
        classes = {False: 0, True: 0}
        say(f"classification: {left.response} is true or false")
    elif "classification" in (roles.task, model_task):
        raise ValueError("for classes, the left side of --formula must be a column or a comparison")
    # A formula may use the weights or groups as well, as in an offset.
    others = (name for name in own(roles.weights, roles.groups) if not roles.formula_names(name))
    X = _without_useless(table.drop_columns(list({*own(roles.target, *roles.drop), *others})))
    for name in counters:
        if name in X.column_names and roles.formula is None:
            say(f"warning: column {name!r} counts the rows; if it is an id, --drop it")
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
        target_name=target,
        rows=rows,
    )


def _labelled_rows(values: pyarrow.ChunkedArray, target: str, may_skip: bool) -> Indices:
    is_missing = compute.is_null(values, nan_is_null=True).to_numpy()
    rows = np.flatnonzero(is_missing)
    if not len(rows):
        return np.arange(len(values))
    if len(rows) == len(values):
        raise ValueError(f"the target {target!r} is missing in every row")
    if not may_skip:
        raise ValueError(
            f"the target {target!r} is missing in {count(len(rows), 'row')}, first in row "
            f"{rows[0] + 1}: leave them out with --skip-unlabelled, or if 'NA' is a class, say "
            "--missing ''"
        )
    say(f"left out {count(len(rows), 'row')} with no {target!r}")
    return np.flatnonzero(~is_missing)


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


def _without_useless(X: pyarrow.Table) -> pyarrow.Table:
    """Leaves out the columns that files gain in being saved."""
    useless = [
        name
        for name, column in zip(X.column_names, X.columns, strict=True)
        if column.null_count == len(X) or name == _PANDAS_INDEX
    ]
    if useless:
        say(f"left out columns that are empty or an index: {listing(list(map(repr, useless)))}")
    return X.drop_columns(useless)


def _row_counters(table: pyarrow.Table) -> list[str]:
    """In a sorted file such a column gives the target away, and flatters every score."""
    return [
        name
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pyarrow.types.is_integer(column.type)
        and len(column) >= _MIN_NUMBERED_ROWS
        and (np.diff(column.to_numpy()) == 1).all()
    ]
