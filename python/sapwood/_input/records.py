"""Reads rows cell by cell, where a column's fixed cost would dwarf a prediction's."""

from typing import Any

import numpy as np

from .._types import Data, Floats
from .cells import library_of, pandas_arrays
from .schema import Schema

#: Past this, an array or a frame is quicker to read by column.
FEW_ROWS = 16


def encode_rows(X: Data, schema: Schema) -> Floats | None:
    """The matrix of records or a few rows. None leaves all else, and every message, to columns."""
    if type(X) is dict:
        return schema.reader.rows(X) if schema.named else None
    if type(X) is list:
        if not X or (type(X[0]) is dict and schema.named and all(type(row) is dict for row in X)):
            return schema.reader.rows(X)
        is_few = len(X) <= FEW_ROWS and all(type(row) in (list, tuple) for row in X)
        return schema.reader.rows(X) if is_few else None
    if len(getattr(X, "shape", ())) != 2 or not 0 < X.shape[0] <= FEW_ROWS:
        return None
    if type(X) is np.ndarray:
        is_mixed = X.dtype == object or (X.dtype.kind in "fiuU" and not schema.is_numeric)
        return schema.reader.rows(X.tolist()) if is_mixed else None
    if schema.named and library_of(X) == "polars":
        return schema.reader.rows(X.to_dicts())
    if schema.named and library_of(X) == "pyarrow":
        records = X.to_pylist()
        return schema.reader.rows(records) if len(records[0]) == X.num_columns else None
    return _encode_pandas(X, schema) if schema.named and library_of(X) == "pandas" else None


def _encode_pandas(frame: Any, schema: Schema) -> Floats | None:
    if frame.columns.nlevels > 1:
        return None
    arrays = dict(zip(_values_of(frame.columns.array), pandas_arrays(frame), strict=True))
    if len(arrays) < frame.shape[1] or not arrays.keys() >= schema.positions.keys():
        return None
    columns = [_values_of(arrays[name]) for name in schema.names]
    return schema.reader.rows(list(zip(*columns, strict=True)))


def _values_of(array: Any) -> Any:
    """The cells of one of pandas' arrays, by the quickest way for its type."""
    if type(array) is np.ndarray:
        return array.tolist()
    if getattr(array.dtype, "storage", None) == "pyarrow":
        return array.__arrow_array__().to_pylist()
    # Its own tolist would convert all the levels of a Categorical.
    return [array[row] for row in range(len(array))]
