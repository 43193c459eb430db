"""Learns what each column is at fit, and holds later tables to it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._parameters import is_integer
from .._report import listing
from .._types import Array, Data, Floats, Label
from .column import Column
from .source import Source, is_table

#: What the core reads: a matrix, or separate columns.
Matrix: TypeAlias = Array | list[Floats]

_UNSEEN = -1.0
_NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?\s*")
_ISO_DATE = re.compile(r"\s*\d{4}-\d\d-\d\d([T ].*)?")


@dataclass
class Schema:
    """The core's schema: a dict of name, kind and levels for each column."""

    columns: list[dict[str, Any]]
    named: bool
    classes: list[Label]

    @cached_property
    def names(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @cached_property
    def is_numeric(self) -> bool:
        return all(column["kind"] == "number" for column in self.columns)

    def position(self, column: str | int, argument: str) -> int:
        """Where a column is, given its name or position."""
        return find_column(column, self.names, argument)

    def for_core(self) -> dict[str, Any]:
        return {"columns": self.columns, "named": self.named, "classes": self.classes}


def find_column(column: Any, names: list[str], argument: str) -> int:
    """The position of a column that is given by name or position."""
    if is_integer(column) and -len(names) <= column < len(names):
        return int(column) % len(names)
    if isinstance(column, str) and column in names:
        return names.index(column)
    raise ValueError(
        f"{argument} has {column!r}, which is not one of the columns: {listing(names)}"
    )


class WholeTable:
    """The table that a fold was cut from."""

    def __init__(self, X: Data) -> None:
        self._X = X

    def __reduce__(self) -> tuple[Any, ...]:
        return WholeTable, (self._X,)

    @cached_property
    def _source(self) -> Source | None:
        return Source(self._X) if is_table(self._X) else None

    def widen(self, column: Column, name: str) -> tuple[Column, Column]:
        """A fold's column with the kind and levels of the whole, and the column to judge it by."""
        is_blank = bool(np.isnan(column.values).all())
        source = self._source if column.is_categorical or is_blank else None
        if source is None or name not in (names := source.all_names()):
            return column, column
        whole = source.column(names.index(name))
        whole = whole.as_categories(name) if column.levels else whole
        codes = {level: code for code, level in enumerate(whole.levels)}
        if not all(level in codes for level in column.levels):
            # A step of a pipeline has made another column of this name.
            return column, column
        values = column.recoded([codes[level] for level in column.levels])
        return Column(
            whole.kind if is_blank else column.kind, values, whole.levels
        ), whole if column.kind == "text" or is_blank else column


def declared_positions(source: Source, categorical: Iterable[str | int] | None) -> set[int]:
    """The columns that `categorical_features` lists."""
    names = source.all_names() if categorical else []
    return {find_column(column, names, "categorical_features") for column in categorical or ()}


def learn(
    X: Data, categorical: Iterable[str | int] | None = None, whole: WholeTable | None = None
) -> tuple[Schema, Matrix]:
    """The schema of a training table, and its numbers."""
    source = Source(X)
    for size, unit in ((source.n_rows, "sample"), (source.n_columns, "feature")):
        if size == 0:
            shape = (source.n_rows, source.n_columns)
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    if source.n_columns > _core.MAX_COLUMNS:
        raise ValueError(f"X has {source.n_columns} columns and the limit is {_core.MAX_COLUMNS}")
    if source.n_rows > _core.MAX_ROWS:
        raise ValueError(f"X has {source.n_rows} rows and the limit is {_core.MAX_ROWS}")
    names = source.all_names()
    declared = declared_positions(source, categorical)
    described: list[dict[str, Any]] = [{"name": n, "kind": "number", "levels": []} for n in names]
    schema = Schema(described, source.names is not None, [])
    if not declared and (matrix := source.numeric_matrix()) is not None:
        return schema, matrix
    columns = []
    for position, description in enumerate(described):
        column = source.column(position)
        if position in declared:
            if column.kind in ("date", "duration"):
                raise ValueError(
                    f"column {names[position]!r} holds {column.kind}s: make it text to use it as "
                    "categories"
                )
            column = column.as_categories(names[position])
        column, judged = whole.widen(column, names[position]) if whole else (column, column)
        if position not in declared and judged.kind == "text" and judged.levels:
            refuse_false_categories(judged.levels, judged.counts(), names[position])
        description |= {"kind": column.kind.replace("text", "category"), "levels": column.levels}
        columns.append(column.values)
    return schema, _as_matrix(columns)


def refuse_false_categories(texts: list[Label], counts: Array, name: str) -> None:
    """Refuses text that is really numbers, dates or ids, given the rows that hold each text."""
    levels, n_present = np.array(texts, dtype=object), counts.sum()

    def mostly(pattern: re.Pattern[str]) -> tuple[bool, Array]:
        matches = np.array([pattern.fullmatch(level) is not None for level in levels], dtype=bool)
        return bool(matches.mean() > 0.5 or counts[matches].sum() > n_present / 2), matches

    is_numbers, numbers = mostly(_NUMBER)
    if is_numbers:
        odd = [level for level in levels[numbers] if "," in level] or levels
        example = levels[~numbers][0] if not numbers.all() else odd[0]
        cause = f"is text that is mostly numbers (it holds {example!r}): convert it to numbers"
    elif mostly(_ISO_DATE)[0]:
        cause = f"is text that holds dates (such as {levels[0]!r}): convert it to dates"
    elif n_present >= 100 and len(levels) >= 0.95 * n_present:
        cause = "is text that differs in nearly every row, like an id: drop it"
    else:
        return
    raise ValueError(f"column {name!r} {cause}, or list it in categorical_features")


def encode(X: Data, schema: Schema, model_name: str, whole: WholeTable | None = None) -> Matrix:
    """The numbers of a table, in the schema's column order and codes."""
    source, width = Source(X), len(schema.columns)
    positions: Iterable[int] = range(width)
    is_in_order = not schema.named or source.names is None or source.names == schema.names
    if not is_in_order:
        found = {name: position for position, name in enumerate(source.names or ())}
        if absent := [repr(name) for name in schema.names if name not in found]:
            raise ValueError(f"X lacks columns that the model was fitted on: {listing(absent)}")
        positions = [found[name] for name in schema.names]
    elif source.n_columns != width:
        raise ValueError(
            f"X has {source.n_columns} features, but {model_name} is expecting {width} features as "
            "input"
        )
    if schema.is_numeric and (matrix := source.numeric_matrix()) is not None:
        return matrix if is_in_order else matrix[:, list(positions)]
    pairs = zip(positions, schema.columns, strict=True)
    return _as_matrix(
        [_conform(source.column(position), expected, whole) for position, expected in pairs]
    )


def _holds(kind: str, levels: list[Label]) -> str:
    if kind in ("date", "duration"):
        return f"{kind}s"
    return "text" if levels and isinstance(levels[0], str) else "numbers"


def _conform(column: Column, expected: dict[str, Any], whole: WholeTable | None) -> Floats:
    was, now = _holds(expected["kind"], expected["levels"]), _holds(column.kind, column.levels)
    is_categorical = expected["kind"] in ("category", "ordered")
    if np.isnan(column.values).all():
        return column.values
    if was == "text" and column.kind == "number" and whole:
        # The table's column mixes text and numbers, and this fold got only numbers.
        column, now = column.as_categories(expected["name"]), was
        column.levels = [str(level) for level in column.levels]
    if was != now and (expected["levels"] or not is_categorical):
        raise ValueError(f"column {expected['name']!r} held {was} in training, but now holds {now}")
    if not is_categorical:
        return column.recoded(column.levels) if column.is_categorical else column.values
    column = column.as_categories(expected["name"])
    codes = {level: code for code, level in enumerate(expected["levels"])}
    return column.recoded([codes.get(level, _UNSEEN) for level in column.levels])


def _as_matrix(columns: list[Floats]) -> Matrix:
    # Separate columns spare a copy, but the core borrows each at a cost that grows with their
    # number.
    return columns if len(columns) <= 256 else np.array(columns).T
