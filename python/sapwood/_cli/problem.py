"""Splits a table into predictors, target, weights, groups and times."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import sapwood as sw

from .._base.formula import left_side
from .._base.reading import numbered_as
from .._core import Formula
from .._input import CellError, FileTable, read_labels, spilling
from .._input.column import ONE_THREAD
from .._splitters.units import read_times
from .._types import Array, Indices, Label
from .reading import File, ReadSettings, Wanted, find_columns, read_table
from .target import (
    Task,
    column_of,
    count_classes,
    labelled_rows,
    read_target,
    refuse_false_category,
)
from .totals import refuse_totals


@dataclass(frozen=True)
class Roles:
    """What the user has said of the columns."""

    target: str | None = None
    task: Task | None = None
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    weights: str | None = None
    groups: str | None = None
    time: str | None = None
    exposure: str | None = None
    skip_unlabelled: bool = False
    formula: str | None = None

    @property
    def left_side(self) -> Formula | None:
        """The formula, if it has one."""
        formula = Formula(self.formula) if self.formula else None
        return formula if formula and formula.response else None

    def formula_names(self, column: str) -> bool:
        text = self.formula or ""
        return column in text and bool(re.search(rf"(?<![\w.]){re.escape(column)}(?![\w.])", text))


@dataclass
class Problem:
    X: FileTable
    #: None where the formula's left side gives it.
    y: Any
    task: Task
    #: The rows of each class; empty for a regression.
    classes: dict[Label, int]
    #: Its column, or the formula's left side.
    target_name: str
    formula: str | None
    categorical: list[str]
    exposure: str | None
    #: The columns that the user has asked for, which are never taken for ids.
    declared: set[str]
    weights_name: str | None
    weights: Any
    groups: Any
    #: Each row's place among the distinct times.
    times: Indices | None
    #: The columns of the files, and those of them that hold the target.
    file_columns: list[str]
    target_columns: list[str]
    has_header: bool
    #: Each row's place among the records of the files.
    rows: Indices | range

    @property
    def has_trials(self) -> bool:
        """Whether the target is `cbind(successes, failures)`."""
        return bool(self.formula and Formula(self.formula).response_has_trials)

    def folds(self, n_folds: int, within: int = 0) -> Any:
        """A `cv` for so many folds, which must fit inside the first of `within` outer ones."""
        if self.times is None:
            return n_folds
        n_times = int(self.times.max()) + 1
        n_times -= within * (n_times // (within + 1))
        return sw.TimeSeriesSplit(max(min(n_folds, n_times - 1), 1))

    @contextlib.contextmanager
    def numbered_as_in_files(self) -> Iterator[None]:
        with numbered_as(self.rows):
            yield


def read_problem(
    files: Sequence[File],
    settings: ReadSettings,
    roles: Roles,
    model_task: Task | None = None,
    *,
    may_spill: bool = False,
) -> Problem:
    """`model_task` is the only task that the model can do, if there is one.

    `may_spill` says that the model needs only a few passes over a large table.
    """
    left = roles.left_side
    sources = left.response_names if left else [roles.target or ""]
    spool = spilling.Spool(spilling.MAX_HELD_BYTES if may_spill else math.inf)
    data, sizes = read_table(files, settings, Wanted(sources), spool)
    if not len(data):
        raise ValueError(f"{files[0]} has no records")
    file_columns = data.column_names

    def own(*names: str | None) -> list[str]:
        return [find_columns([name], file_columns, files[0])[0] for name in names if name]

    def only(name: str | None) -> str | None:
        return own(name)[0] if name else None

    categorical, numeric, sources = own(*roles.categorical), own(*roles.numeric), own(*sources)
    weights, groups, time = map(only, (roles.weights, roles.groups, roles.time))
    exposure = only(roles.exposure)
    if both := set(categorical) & set(numeric):
        raise ValueError(f"{min(both)!r} cannot be both --numeric and --categorical")
    has_text = any(file.format != "parquet" for file in files)
    make_table = partial(spilling.SpillingTable, spool) if spool.has_spilled else FileTable
    table = make_table(data, settings.notation, numeric, categorical, infer=has_text)
    refuse_totals(table, files, sizes)
    table, rows = _labelled(table, sources, roles.skip_unlabelled)

    # A formula may use the weights or groups as well, as in an offset.
    others = {name for name in (weights, groups) if name and not roles.formula_names(name)}
    unused = {*own(roles.target, *roles.drop), *others - {exposure}}
    X = table.select([name for name in table.names if name not in unused])
    if exposure in unused:
        raise ValueError(f"the --exposure {exposure!r} cannot be the target, or be dropped")
    target = only(left.response_column if left else roles.target)
    model_task = "regression" if exposure else model_task
    with numbered_as(rows):
        if target:
            task, y, classes = read_target(table, target, roles.task, model_task)
        else:
            assert left is not None
            (task, classes), y = _judge_left_side(left, table, roles.task or model_task), None
        return Problem(
            X=X,
            y=y if roles.target else None,
            task=task,
            classes=classes,
            target_name=target or str(left and left.response),
            formula=roles.formula,
            categorical=[name for name in categorical if name not in unused],
            exposure=exposure,
            declared={
                *categorical,
                *numeric,
                *own(exposure),
                *filter(roles.formula_names, X.names),
            },
            weights_name=weights,
            weights=table.numbers(weights) if weights else None,
            groups=table.labels(groups) if groups else None,
            times=_read_times(table, time) if time else None,
            file_columns=file_columns,
            target_columns=sources,
            has_header=settings.header is not False,
            rows=rows,
        )


def _labelled(
    table: FileTable, sources: Sequence[str], may_skip: bool
) -> tuple[FileTable, Indices | range]:
    rows = labelled_rows(table, sources, may_skip)
    return (table, range(len(table))) if len(rows) == len(table) else (table.take(rows), rows)


def _judge_left_side(
    left: Formula, table: FileTable, task: Task | None
) -> tuple[Task, dict[Label, int]]:
    """For one that is more than a column: a comparison or a factor gives classes."""
    target = left_side(left, table, None, None, ONE_THREAD)
    values = np.asarray(target.values)
    if (target.levels or values.dtype.kind in "bO") and task != "regression":
        return "classification", count_classes(*read_labels(values), str(left.response))
    if task == "classification":
        raise ValueError("for classes, the left side of --formula must be a column or a comparison")
    return "regression", {}


def _read_times(table: FileTable, name: str) -> Indices:
    column = column_of(table, name)
    if (is_missing := np.isnan(column.values)).any():
        raise CellError(
            name, int(is_missing.argmax()), f"--time {name!r} is missing in row {{row}}"
        )
    values: Array = column.values
    if column.kind == "text":
        # Dates in a spelling that was not read would be put in the wrong order.
        refuse_false_category(column, name, "labels, rewrite them as in 2024-03", {"ids"})
        values = table.labels(name)
    times = read_times(values, len(values))
    if times.max() < 2:
        raise ValueError(f"--time {name!r} needs at least three different values")
    return times
