"""Learns what each column of a training table is."""

from collections.abc import Iterable
from typing import Any

from .. import _core
from .._types import Data
from .column import ONE_THREAD, Column, JobHandle
from .levels import FalseCategoryError, Review, TextUse, review, warn_of_lookalikes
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
    X: Data,
    categorical: Declared = None,
    whole: WholeTable | None = None,
    text_use: TextUse = "many_levels",
    job: JobHandle = ONE_THREAD,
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
    positions = range(source.n_columns) if source.sparse is None else sorted(declared)
    values: dict[int, Any] = {}
    reviews = {}
    texts: list[_core.Texts | None] = [None] * source.n_columns
    for position, column in zip(positions, source.columns(positions, declared, job), strict=True):
        name = source.name(position)
        column, in_whole = whole.widen(column, name) if whole else (column, None)
        described[position] = entry = describe(name, column, in_whole)
        values[position] = column.stored
        if not column.levels:
            continue
        reviews[name] = found = _reviewed(
            name, in_whole or column, whole if in_whole else None, text_use
        )
        entry |= {"kind": found.kind} | ({"keeps_text": True} if found.keeps_text else {})
        if found.kind == "text":
            entry["levels"] = []
            (read,) = _core.Reader([entry]).columns([0], [column.cells(name)], job)
            values[position], texts[position], _ = read
    if faults := [one.fault for one in reviews.values() if one.fault]:
        raise FalseCategoryError(faults)
    warn_of_lookalikes({name: one.lookalikes for name, one in reviews.items() if one.lookalikes})
    schema = Schema(described, named, [])
    if source.sparse is not None:
        return schema, Compressed.of(with_columns(source.sparse, values))
    return schema, from_columns(list(values.values()), texts)


def describe(name: str, column: Column, in_whole: Column | None = None) -> dict[str, Any]:
    """A column's entry in the schema."""
    kind = "category" if column.kind == "text" else column.kind
    entry: dict[str, Any] = {"name": name, "kind": kind, "levels": column.levels}
    if column.is_categorical:
        judged = in_whole or column
        entry["complete"] = bool(judged.counts().sum() == len(judged.values))
    if column.kind == "date":
        entry |= {"zoned": column.zone is not None, "zone": column.zone}
    if column.notation and any(part is not None for part in column.notation.values()):
        entry["notation"] = column.notation
    return entry


def review_column(name: str, column: Column, text_use: TextUse) -> Review:
    entry = {
        "name": name,
        "kind": column.kind,
        "levels": column.levels,
        "notation": column.notation,
    }
    return review(entry, column.counts(), len(column.values), text_use)


def _reviewed(name: str, column: Column, whole: WholeTable | None, text_use: TextUse) -> Review:
    """A column of `whole` is reviewed once, and only the first fold is told of its lookalikes."""
    if whole is None:
        return review_column(name, column, text_use)
    fresh: list[Review] = []

    def find() -> Review:
        fresh.append(review_column(name, column, text_use))
        return fresh[0]._replace(lookalikes=None)

    known = whole.once(f"review of {column.kind} for {text_use}", name, find)
    return fresh[0] if fresh else known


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
