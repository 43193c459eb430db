"""Reads a few rows cell by cell, since a column's fixed cost would dwarf a prediction's."""

import struct
from typing import Any

import numpy as np

from .._types import Data, Floats
from .cells import Unreadable
from .schema import Schema
from .series import library_of, pandas_arrays

#: Past this, reading by column is quicker.
FEW_ROWS = 16
_PLAIN_NUMBERS = frozenset([float, int, bool])


def encode_few(X: Data, schema: Schema) -> Floats | None:
    """The matrix of a few rows. None leaves all else, and every message, to the general way."""
    try:
        if type(X) is dict and schema.named:
            return _encode_record(X, schema)
        records = _as_records(X, schema) if schema.named else None
        if records:
            rows = [_encode_record(record, schema) for record in records]
            return rows[0] if len(rows) == 1 else np.concatenate(rows)
        if (lists := _as_lists(X, schema)) is None:
            return None
        if not lists:
            return np.empty((0, schema.width))
        readers = schema.cell_readers
        return np.array(
            [[read(cell) for cell, (_, read) in zip(row, readers, strict=True)] for row in lists]
        )
    except (Unreadable, KeyError, TypeError, ValueError, OverflowError, struct.error):
        return None


def _encode_record(record: dict[Any, Any], schema: Schema) -> Floats:
    pick, others = schema.record_plan
    *cells, _ = pick(record)
    for position, read in others:
        cells[position] = read(cells[position])
    if not _PLAIN_NUMBERS.issuperset(map(type, cells)):
        cells = [read(record[name]) for name, read in schema.cell_readers]
    # Twice as quick as np.array, which would first look for a common type and shape.
    return np.ndarray((1, len(cells)), np.float64, struct.pack(f"{len(cells)}d", *cells))


def _as_lists(X: Data, schema: Schema) -> list[Any] | None:
    """The rows of a table that is read by position."""
    if type(X) is np.ndarray:
        is_mixed = X.dtype == object or (X.dtype.kind in "fiuU" and not schema.is_numeric)
        return X.tolist() if is_mixed and X.ndim == 2 and 0 < len(X) <= FEW_ROWS else None
    is_short = type(X) is list and len(X) <= FEW_ROWS
    return X if is_short and all(type(row) in (list, tuple) for row in X) else None


def _as_records(X: Data, schema: Schema) -> Any:
    """The rows of a table that is read by name. None also for a frame that repeats a name."""
    if type(X) is list:
        return X if len(X) <= FEW_ROWS and all(type(row) is dict for row in X) else None
    library = library_of(X)
    if not library or len(getattr(X, "shape", ())) != 2 or not 0 < len(X) <= FEW_ROWS:
        return None
    if library == "polars":
        return X.to_dicts()
    if library == "pyarrow":
        records = X.to_pylist()
        return records if len(records[0]) == X.num_columns else None
    arrays = dict(zip(_values_of(X.columns.array), pandas_arrays(X), strict=True))
    if len(arrays) < X.shape[1]:
        return None
    rows = zip(*[_values_of(arrays[name]) for name in schema.names], strict=True)
    return [dict(zip(schema.names, row, strict=True)) for row in rows]


def _values_of(array: Any) -> Any:
    """The cells of one of pandas' arrays, by the quickest way for its type."""
    if type(array) is np.ndarray:
        return array.tolist()
    if getattr(array.dtype, "storage", None) == "pyarrow":
        return array.__arrow_array__().to_pylist()
    # Its own tolist would convert all the levels of a Categorical.
    return [array[row] for row in range(len(array))]
