"""Shuffles one column of a sparse table at the cost of the rows that change."""

from typing import Any

import numpy as np

from .._input.sparse import dense_column
from .._types import Indices


class SparseColumns:
    def __init__(self, by_rows: Any) -> None:
        self._by_rows = by_rows
        self._by_columns = by_rows.tocsc()

    def changed_rows(self, position: int, order: Indices) -> tuple[Indices, Any]:
        """The rows that change if the column takes the values of `order`, and their new table."""
        old = dense_column(self._by_columns, position)
        new = old[order]
        rows = np.flatnonzero(new != old)
        if not len(rows):
            return rows, None
        table = self._by_rows[rows]
        table.data[table.indices == position] = 0
        places = (np.full(len(rows), position), np.arange(len(rows) + 1))
        indices, starts = (part.astype(table.indices.dtype) for part in places)
        return rows, table + type(table)((new[rows], indices, starts), table.shape)
