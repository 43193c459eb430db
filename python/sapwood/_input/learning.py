"""Learns what each column of a training table is."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import _core
from .._types import Data
from .column import Column
from .errors import shown
from .levels import (
    FalseCategory,
    FalseCategoryError,
    find_false_category,
    lookalikes,
    warn_of_lookalikes,
)
from .matrix import Matrix, from_columns
from .schema import Schema, find_column
from .source import Source, open_table
from .sparse import Compressed, with_columns
from .whole import WholeTable

#: What `categorical_features` holds: names and positions, or a mask.
Declared = Iterable[str | int | bool] | None


def declared_positions(source: Source, categorical: Declared) -> set[int]:
    """The columns that `categorical_features` picks."""
    given = list(categorical or ())
    if not given or not all(isinstance(entry, bool) for entry in given):
        return {find_column(entry, source.positions, "categorical_features") for entry in given}
    if len(given) != source.n_columns:
        raise ValueError(
            f"categorical_features is a mask of length {len(given)}, but X has "
            f"{source.n_columns} columns"
        )
    return {position for position, is_picked in enumerate(given) if is_picked}


def learn(
    X: Data, categorical: Declared = None, whole: WholeTable | None = None
) -> tuple[Schema, Matrix]:
    """The schema of a training table, and its numbers."""
    source = open_table(X)
    _check_size(source)
    declared = declared_positions(source, categorical)
    named = source.names is not None
    if not declared and (matrix := source.numeric_matrix()) is not None:
        is_plain = not named and not source.boolean_positions()
        return Schema(source.n_columns if is_plain else _as_numbers(source), named, []), matrix
    described = _as_numbers(source)
    columns = {}
    review = _Review(whole)
    for position in range(source.n_columns) if source.sparse is None else sorted(declared):
        name = source.name(position)
        column = source.column(position)
        if position in declared:
            column = _as_declared(column, name)
        column, in_whole = whole.widen(column, name) if whole else (column, None)
        if column.levels:
            is_plain_text = position not in declared and column.kind == "text"
            review.add(name, column, in_whole, is_plain_text=is_plain_text)
        described[position] = describe(name, column, in_whole)
        columns[position] = column.values
    review.finish()
    schema = Schema(described, named, [])
    if source.sparse is not None:
        return schema, Compressed.of(with_columns(source.sparse, columns))
    return schema, from_columns(list(columns.values()))


def describe(name: str, column: Column, in_whole: Column | None = None) -> dict[str, Any]:
    """A column's entry in the schema."""
    kind = "category" if column.kind == "text" else column.kind
    entry: dict[str, Any] = {"name": name, "kind": kind, "levels": column.levels}
    if column.is_categorical:
        entry["complete"] = not np.isnan((in_whole or column).values).any()
    if column.kind == "date":
        entry["zoned"] = column.zoned
    return entry


def _as_numbers(source: Source) -> list[dict[str, Any]]:
    described: list[dict[str, Any]] = [
        {"name": name, "kind": "number", "levels": []} for name in source.all_names()
    ]
    for position in source.boolean_positions() if source.is_numeric else ():
        described[position]["kind"] = "boolean"
    return described


def _check_size(source: Source) -> None:
    for size, unit in ((source.n_rows, "sample"), (source.n_columns, "feature")):
        if size == 0:
            shape = (source.n_rows, source.n_columns)
            raise ValueError(f"X has 0 {unit}(s) (shape={shape}) while a minimum of 1 is required.")
    if source.n_columns > _core.MAX_COLUMNS:
        raise ValueError(f"X has {source.n_columns} columns and the limit is {_core.MAX_COLUMNS}")
    if source.n_rows > _core.MAX_ROWS:
        raise ValueError(f"X has {source.n_rows} rows and the limit is {_core.MAX_ROWS}")


def _as_declared(column: Column, name: str) -> Column:
    if column.kind in ("date", "duration"):
        raise ValueError(
            f"column {name!r} holds {column.kind}s: make it text to use it as categories"
        )
    return column.as_categories(name)


def _refuse_inexact_levels(levels: list[Any], name: str) -> None:
    """Refuses numeric levels that the core could not keep apart."""
    too_long = (one for one in levels if isinstance(one, int) and not -(2**63) <= one < 2**64)
    if (example := next(too_long, None)) is not None or len(set(levels)) < len(levels):
        raise ValueError(
            f"column {name!r} has levels with more digits than 64 bits hold "
            f"({shown(example or levels[0])}): make it text"
        )


class _Review:
    """Gathers what is wrong with the levels of all columns, for one error or one warning."""

    def __init__(self, whole: WholeTable | None) -> None:
        self._whole = whole
        self._faults: list[FalseCategory] = []
        self._lookalikes: dict[str, tuple[str, str]] = {}

    def add(
        self, name: str, column: Column, in_whole: Column | None, *, is_plain_text: bool
    ) -> None:
        judged = in_whole or column

        def find_fault() -> FalseCategory | None:
            if not isinstance(judged.levels[0], str):
                _refuse_inexact_levels(judged.levels, name)
                return None
            if pair := lookalikes(judged.levels):
                self._lookalikes[name] = pair
            if is_plain_text:
                return find_false_category(judged.levels, judged.counts(), name)
            return None

        if self._whole and in_whole:
            fault = self._whole.once(f"fault if {is_plain_text=}", name, find_fault)
        else:
            fault = find_fault()
        if fault:
            self._faults.append(fault)

    def finish(self) -> None:
        if self._faults:
            raise FalseCategoryError(self._faults)
        warn_of_lookalikes(self._lookalikes)
