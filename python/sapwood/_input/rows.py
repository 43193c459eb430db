"""Picks rows of any table or vector, and keeps its type."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._reports.table import Table
from .._types import Indices
from .cells import library_of
from .containers import as_array, as_narwhals, as_table, read_vector
from .source import Source, as_records, is_record
from .sparse import checked_sparse, is_sparse, with_columns


def count_rows(data: Any) -> int:
    if isinstance(data, Source):
        return data.n_rows
    if hasattr(data := as_table(data), "shape"):
        return int(data.shape[0])
    if isinstance(data, Mapping):
        return 1 if is_record(data) else len(next(iter(data.values()), ()))
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def take_rows(data: Any, rows: Indices) -> Any:
    """The given rows, by position. None stays None."""
    if data is None:
        return None
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, Table | Source):
        return data.take(rows)
    if is_sparse(data):
        return _like(data, checked_sparse(data).tocsr()[rows])
    if isinstance(data, Mapping):
        if is_record(data):
            return take_rows([data], rows)
        return {name: take_rows(column, rows) for name, column in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if library_of(data := as_table(data)) == "pandas":
        return data.take(rows)
    if library_of(data) == "pyarrow":
        return _take_arrow(data, rows)
    if (wrapped := as_narwhals(data)) is not None:
        return wrapped[rows].to_native()
    return np.asanyarray(data)[rows]


def _take_arrow(data: Any, rows: Indices) -> Any:
    if not hasattr(data, "column_names"):
        return _takeable(data).take(rows)
    pyarrow = sys.modules["pyarrow"]
    columns = [_takeable(column) for column in data.columns]
    fields = [field.with_type(own.type) for field, own in zip(data.schema, columns, strict=True)]
    return pyarrow.table(columns, pyarrow.schema(fields, data.schema.metadata)).take(rows)


def _takeable(column: Any) -> Any:
    """pyarrow cannot take rows of views, and would join ordered dictionaries in another order."""
    pyarrow = sys.modules["pyarrow"]
    plain = {"string_view": pyarrow.large_string(), "binary_view": pyarrow.large_binary()}
    dtype = column.type
    if not pyarrow.types.is_dictionary(dtype):
        return column.cast(plain[str(dtype)]) if str(dtype) in plain else column
    has_orders = dtype.ordered and getattr(column, "num_chunks", 1) > 1
    if not has_orders and str(dtype.value_type) not in plain:
        return column
    read = read_vector(column, "X")
    codes = pyarrow.array(read.values, from_pandas=True).cast("int32")
    return pyarrow.DictionaryArray.from_arrays(codes, read.levels, ordered=dtype.ordered)


def _like(original: Any, matrix: Any) -> Any:
    """A sparse matrix stays a matrix, since `*` means another thing for an array."""
    from scipy import sparse

    return sparse.csr_matrix(matrix) if isinstance(original, sparse.spmatrix) else matrix


def with_column_shuffled(data: Any, position: int, rows: Indices) -> Any:
    """A copy of a table in which one column has the values of `rows`."""
    if isinstance(data, Source):
        return data.with_column_shuffled(position, rows)
    source = Source(data := as_table(data))
    if records := as_records(data):
        return _with_key_shuffled(records, source.name(position), rows)
    shuffled = take_rows(source.raw_column(position), rows)
    if source.sparse is not None:
        return _like(data, with_columns(source.sparse, {position: shuffled}).tocsr())
    if source.is_series:
        return shuffled.set_axis(data.index) if hasattr(data, "iloc") else shuffled
    if isinstance(data, Table | Mapping):
        # Without its index, which would no longer agree with those of the other columns.
        columns = {name: data[name] for name in data}
        columns[list(columns)[position]] = getattr(shuffled, "array", shuffled)
        return Table(columns) if isinstance(data, Table) else columns
    if hasattr(data, "iloc"):
        frame = data.copy(deep=False)
        frame.isetitem(position, shuffled.array)
        return frame
    if library_of(data) == "pyarrow":
        position = data.column_names.index(source.name(position))
        return data.set_column(position, data.field(position).with_type(shuffled.type), shuffled)
    if (frame := as_narwhals(data)) is not None:
        return frame.with_columns(frame.get_column(frame.columns[position])[rows]).to_native()
    array = as_array(data, "X").copy()
    array[source.names[position] if source.names else (slice(None), position)] = shuffled
    return array


def _with_key_shuffled(
    records: list[Mapping[Any, Any]], name: str, rows: Indices
) -> list[dict[Any, Any]]:
    key = next(key for record in records for key in record if str(key) == name)
    return [
        {**record, key: records[row].get(key)} for record, row in zip(records, rows, strict=True)
    ]
