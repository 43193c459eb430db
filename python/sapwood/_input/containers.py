"""Tells apart the containers that users bring, and gives each a plain form."""

import importlib.util
from collections.abc import Mapping
from itertools import chain
from typing import Any

import numpy as np

from .._reports.table import Table
from .._types import Array, Data, Vector
from .cells import Cells, array_cells, library_of, series_cells
from .column import EXACT_INTEGERS, Column, read_columns
from .sparse import is_sparse

_NATIVE_TYPES = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))
_PLAIN = (np.ndarray, list, tuple, Mapping, Table)


def as_table(data: Data) -> Data:
    """What only offers the Arrow stream interface, read now, since a stream may not repeat."""
    if type(data).__module__.startswith("narwhals.") and hasattr(data, "to_native"):
        data = data.to_native()
    if library_of(data) == "pyarrow":
        if hasattr(data, "read_all"):
            return data.read_all()
        is_batch = type(data).__name__ == "RecordBatch"
        return importlib.import_module("pyarrow").table(data) if is_batch else data
    if library_of(data) or not hasattr(data, "__arrow_c_stream__"):
        return data
    if importlib.util.find_spec("pyarrow"):
        pyarrow = importlib.import_module("pyarrow")
        try:
            return pyarrow.RecordBatchReader.from_stream(data).read_all()
        except pyarrow.ArrowInvalid:
            # It is one column.
            return pyarrow.chunked_array(data)
    if importlib.util.find_spec("polars"):
        return importlib.import_module("polars").DataFrame(data)
    raise TypeError(f"reading a {type(data).__name__} needs pyarrow or polars: install either")


def as_narwhals(data: Any) -> Any:
    """A narwhals frame or series, or None for anything else. Arrays do not pay for the import."""
    if isinstance(data, _PLAIN):
        return None
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(as_table(data), pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("a lazy frame must be collected first; for Dask, see sapwood.dask")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def is_vector(data: Any) -> bool:
    """Whether it is a sequence of cells, as against one cell or a matrix."""
    if hasattr(data, "shape"):
        return len(data.shape) == 1
    return hasattr(data, "__len__") and not isinstance(data, str | bytes | Mapping | set)


def as_array(data: Any, name: str) -> Array:
    """An array in which text, booleans and large integers stay what they were."""
    if is_sparse(data):
        raise TypeError(f"{name} cannot be a sparse matrix: call toarray()")
    try:
        if isinstance(data, list | tuple):
            return _from_lists(data)
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)


def _from_lists(data: list[Any] | tuple[Any, ...]) -> Array:
    types = set(map(type, data))
    if types and all(issubclass(one, list | tuple) for one in types):
        if len(set(map(len, data))) > 1:
            raise ValueError
        types = set(map(type, chain.from_iterable(data)))
    # NumPy would pad all text to the longest, and give a mixture one type.
    has_text = any(issubclass(one, str | bytes) for one in types)
    if has_text or (len(types) > 1 and types & {bool, np.bool_, np.timedelta64}):
        return np.array(data, dtype=object)
    array = np.asarray(data)
    may_have_integers = any(issubclass(one, int | np.integer) for one in types)
    if may_have_integers and array.dtype.kind == "f" and (abs(array) >= EXACT_INTEGERS).any():
        return np.array(data, dtype=object)
    return array


def vector_cells(values: Vector, name: str) -> Cells:
    """One column, whatever holds it."""
    if not isinstance(values, _PLAIN) and library_of(values := as_table(values)):
        return series_cells(values, name)
    array = as_array(values, f"column {name!r}")
    if array.ndim != 1:
        raise TypeError(
            f"in column {name!r}, each cell must be a string, a number or a date, not a list"
        )
    return array_cells(array, name)


def read_vector(values: Vector, name: str) -> Column:
    return read_columns([vector_cells(values, name)])[0]


def readable(matrix: Array) -> Array:
    """A numeric matrix in a type that the core reads; copied only if it is in another."""
    if isinstance(matrix, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(matrix.astype(np.float64), np.nan))
    if matrix.dtype in _NATIVE_TYPES and matrix.flags.aligned:
        return matrix
    if matrix.dtype == bool:
        return matrix.astype(np.uint8)
    # float32 holds every 16-bit value exactly.
    return matrix.astype(np.float32 if matrix.dtype.itemsize <= 2 else np.float64)
