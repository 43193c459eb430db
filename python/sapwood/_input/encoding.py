"""Holds a table to a fitted model's schema: columns by name, categories by value."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .._reports.report import listing
from .._types import Data, Floats, Label
from .cells import LevelReader, Reader, TimeReader, Unreadable, UnseenLevel
from .column import Column
from .errors import CategoryWarning, CellError, all_faults, unseen_warning, warn_user
from .matrix import Matrix, from_columns
from .records import encode_few
from .schema import Schema
from .source import Source, open_table
from .sparse import Compressed, with_columns
from .text import folded

#: The core's code for a level that the schema does not list.
_UNSEEN = -1.0
_FLOAT64 = np.dtype(np.float64)


@dataclass
class _Fault(Exception):
    """The first value of a column that cannot be read."""

    row: int
    cause: Unreadable


def encode(
    X: Data, schema: Schema, model_name: str, unseen: Literal["warn", "refuse"] = "warn"
) -> Matrix:
    """The numbers of a table, in the schema's column order and codes."""
    if (
        type(X) is np.ndarray
        and X.dtype is _FLOAT64
        and schema.is_numeric
        and X.shape[1:] == (schema.width,)
        and X.flags.aligned
    ):
        return X
    if (few := encode_few(X, schema)) is not None:
        return few
    source = open_table(X, schema.positions if schema.named else None)
    positions = _find_columns(source, schema, model_name)
    if schema.is_numeric and (matrix := source.numeric_matrix()) is not None:
        if isinstance(positions, range):
            return matrix
        assert not isinstance(matrix, Compressed), "a sparse matrix has no names"
        return matrix[:, positions]
    columns = _read_columns(source, positions, schema, unseen)
    if source.sparse is not None:
        return Compressed.of(with_columns(source.sparse, columns))
    return from_columns(list(columns.values()))


def _find_columns(source: Source, schema: Schema, model_name: str) -> range | list[int]:
    """Where the source has each of the schema's columns."""
    advice = "; a Series is one column, and frame.iloc[[row]] one row" if source.is_series else ""
    if not schema.named or source.names is None or source.names == schema.names:
        if source.n_columns != schema.width:
            raise ValueError(
                f"X has {source.n_columns} features, but {model_name} is expecting "
                f"{schema.width} features as input{advice}"
            )
        return range(schema.width)
    if absent := [name for name in schema.names if name not in source.positions]:
        similar = {folded(name): name for name in source.names if name not in schema.positions}
        described = [
            f"{name!r} (it has {similar[folded(name)]!r})"
            if folded(name) in similar
            else repr(name)
            for name in absent
        ]
        raise ValueError(
            f"X lacks columns that the model was fitted on: {listing(described)}{advice}"
        )
    return [source.positions[name] for name in schema.names]


def _read_columns(
    source: Source, positions: Sequence[int], schema: Schema, unseen: Literal["warn", "refuse"]
) -> dict[int, Floats]:
    """By the schema's position. A sparse matrix keeps its numeric columns, so they are left out."""
    columns = {}
    faults: dict[str, _Fault] = {}
    found: dict[str, Counter[Label]] = {}
    for at, (position, reader) in enumerate(zip(positions, schema.readers, strict=True)):
        if source.sparse is not None and not isinstance(reader, LevelReader | TimeReader):
            continue
        name = schema.names[at]
        column = source.column(position)
        if isinstance(reader, LevelReader):
            column = _as_levels(column, name)
        try:
            columns[at] = _conform(column, reader, unseen)
        except _Fault as fault:
            faults[name] = fault
            continue
        if isinstance(reader, LevelReader) and (is_unseen := columns[at] == _UNSEEN).any():
            codes, counts = np.unique(column.values[is_unseen], return_counts=True)
            levels = [column.levels[int(code)] for code in codes]
            found[name] = Counter(dict(zip(levels, counts.tolist(), strict=True)))
    if faults:
        raise _error(faults)
    if found:
        warn_user(unseen_warning(found), CategoryWarning)
    return columns


def _error(faults: dict[str, _Fault]) -> ValueError:
    if len(faults) > 1:
        lines = [f"column {name!r} {one.cause}{one.cause.advice}" for name, one in faults.items()]
        return ValueError(all_faults(lines))
    ((name, fault),) = faults.items()
    template = f"column {name!r} {fault.cause} in row {{row}}{fault.cause.advice}"
    return CellError(name, fault.row, template)


def _as_levels(column: Column, name: str) -> Column:
    if column.kind == "boolean":
        return Column("text", column.values, [False, True])
    return column.as_categories(name) if column.kind == "number" else column


def _conform(column: Column, reader: Reader, unseen: Literal["warn", "refuse"]) -> Floats:
    is_missing = np.isnan(column.values)
    values = column.values
    if column.is_categorical:
        if not isinstance(reader, LevelReader) or column.levels != reader.levels:
            values = _read_levels(column, reader, unseen)
    elif not is_missing.all():
        _check_kind(column, reader, int(is_missing.argmin()))
    if isinstance(reader, LevelReader) and is_missing.any():
        return np.where(is_missing, reader.missing, values)
    return values


def _read_levels(column: Column, reader: Reader, unseen: Literal["warn", "refuse"]) -> Floats:
    numbers = np.full(len(column.levels), np.nan)
    causes = {}
    for code in np.flatnonzero(column.counts()).tolist():
        try:
            numbers[code] = reader.read(column.levels[code])
        except Unreadable as cause:
            if isinstance(cause, UnseenLevel) and unseen == "warn":
                numbers[code] = _UNSEEN
            else:
                causes[code] = cause.with_traceback(None)
    if causes:
        row = int(np.isin(column.values, list(causes)).argmax())
        raise _Fault(row, causes[int(column.values[row])])
    return column.recoded(numbers)


def _check_kind(column: Column, reader: Reader, row: int) -> None:
    """Refuses numbers, dates or durations that are not what training had. `row` holds one."""
    example = _example(column, row)
    try:
        if isinstance(reader, TimeReader) and reader.kind == column.kind:
            reader.check_zone(column.zoned, example)
        elif isinstance(reader, TimeReader) or column.kind in ("date", "duration"):
            raise Unreadable(
                f"held {reader.holds} in training, but now holds {column.kind}s ({example})"
            )
    except Unreadable as cause:
        raise _Fault(row, cause) from None


def _example(column: Column, row: int) -> str:
    value = float(column.values[row])
    if column.kind == "date":
        moment = np.datetime64(round(value * 86_400), "s")
        return str(np.datetime_as_string(moment, timezone="UTC" if column.zoned else "naive"))
    return f"{value:g} days" if column.kind == "duration" else f"{value:g}"
