"""Picks rows of any table or vector, and keeps its type."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._table import Table
from .._types import Indices
from .source import as_array, as_narwhals


def count_rows(data: Any) -> int:
    if hasattr(data, "shape"):
        return int(data.shape[0])
    if isinstance(data, Mapping):
        return len(next(iter(data.values()), ()))
    return len(data if hasattr(data, "__len__") else np.asarray(data))


def take_rows(data: Any, rows: Indices) -> Any:
    """The given rows, by position. None stays None."""
    if data is None:
        return None
    if isinstance(data, Table):
        return data.take(rows)
    if hasattr(data, "tocsr"):
        return data.tocsr()[rows]
    if isinstance(data, Mapping):
        return {name: take_rows(column, rows) for name, column in data.items()}
    if isinstance(data, list | tuple | range):
        return [data[row] for row in rows]
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if (wrapped := as_narwhals(data)) is not None:
        return wrapped[rows].to_native()
    return np.asanyarray(data)[rows]


def with_column_shuffled(data: Any, position: int, rows: Indices) -> Any:
    """A copy of a table in which one column has the values of `rows`."""
    if isinstance(data, Table | Mapping):
        columns = {name: data[name] for name in data}
        name = list(columns)[position]
        columns[name] = take_rows(columns[name], rows)
        return Table(columns) if isinstance(data, Table) else columns
    if hasattr(data, "iloc"):
        shuffled = data.copy(deep=False)
        shuffled.isetitem(position, data.iloc[rows, position].array)
        return shuffled
    if (frame := as_narwhals(data)) is not None:
        return frame.with_columns(frame.get_column(frame.columns[position])[rows]).to_native()
    matrix = as_array(data, "X").copy()
    matrix[:, position] = matrix[rows, position]
    return matrix
