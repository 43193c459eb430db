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
        rows = _as_rows(X, schema)
        if not rows:
            return None if rows is None else np.empty((0, schema.width))
        readers = schema.cell_readers
        return np.array(
            [[read(cell) for cell, (_, read) in zip(row, readers, strict=True)] for row in rows]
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


def _as_rows(X: Data, schema: Schema) -> list[Any] | None:
    """Each row's cells in the schema's order."""
    if type(X) is np.ndarray:
        is_mixed = X.dtype == object or (X.dtype.kind in "fiuU" and not schema.is_numeric)
        return X.tolist() if is_mixed and X.ndim == 2 and 0 < len(X) <= FEW_ROWS else None
    if type(X) is list:
        if len(X) > FEW_ROWS:
            return None
        if all(type(row) in (list, tuple) for row in X):
            return X
        records = X if all(type(row) is dict for row in X) else None
    elif not library_of(X) or len(getattr(X, "shape", ())) != 2 or not 0 < len(X) <= FEW_ROWS:
        return None
    else:
        records = _records_of_frame(X, schema)
    if records is None or not schema.named:
        return None
    return [[record[name] for name in schema.names] for record in records]


def _records_of_frame(frame: Any, schema: Schema) -> Any:
    """None for a frame that repeats a name."""
    library = library_of(frame)
    if library == "polars":
        return frame.to_dicts()
    if library == "pyarrow":
        records = frame.to_pylist()
        return records if records and len(records[0]) == frame.num_columns else None
    arrays = dict(zip(frame.columns.tolist(), pandas_arrays(frame), strict=True))
    if len(arrays) < len(frame.columns):
        return None
    return [{name: arrays[name][row] for name in schema.names} for row in range(len(frame))]
