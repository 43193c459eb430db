"""Tells records from the other lines below a header, in text files and workbooks alike."""

import numpy as np
import pyarrow
from pyarrow import compute

from ..._core import folded
from ..._reports.report import count, listing
from ..._types import Array, Indices
from ..messages import say
from .files import File

_MAX_LINES_NAMED = 8
_MAX_SUSPECTS = 20


class RecordFilter:
    """Passes over empty rows and says so, since results then have fewer rows than the file."""

    def __init__(self, file: File, names: list[str], has_header: bool) -> None:
        self._file = file
        self._names = set(names) if has_header and len(names) > 1 else set()
        self._empty_lines: list[int] = []
        self._n_empty = 0

    def pass_over(self, lines: Indices) -> None:
        self._n_empty += len(lines)
        self._empty_lines = sorted([*self._empty_lines, *lines[:_MAX_LINES_NAMED].tolist()])
        del self._empty_lines[_MAX_LINES_NAMED:]

    def records(self, batch: pyarrow.RecordBatch, lines: Indices) -> pyarrow.RecordBatch:
        """`lines` has the line on which each row begins."""
        self._refuse_second_header(batch, lines)
        empty = _empty_rows(batch)
        if not len(empty):
            return batch
        self.pass_over(lines[empty])
        return batch.take(np.delete(np.arange(len(batch)), empty))

    def _refuse_second_header(self, batch: pyarrow.RecordBatch, lines: Indices) -> None:
        if not self._names or not pyarrow.types.is_string(batch.column(0).type):
            return
        first_cells = compute.utf8_trim(batch.column(0), " \ufeff")
        suspects = _where(compute.is_in(first_cells, pyarrow.array(self._names, pyarrow.string())))
        # A first column that often holds a column's name is data.
        for row in suspects[:_MAX_SUSPECTS]:
            cells = (str(column[int(row)].as_py()).lstrip("\ufeff") for column in batch.columns)
            if set(map(folded, cells)) == set(map(folded, self._names)):
                raise ValueError(
                    f"{self._file} has a second header in line {lines[row]:,}: delete that line, "
                    "or give each table as a file of its own"
                )

    def report(self, n_above: int) -> None:
        parts = [f"{count(n_above, 'line')} above the table"] if n_above else []
        if self._n_empty:
            named = listing([*map(str, self._empty_lines)])
            more = ", ..." if self._n_empty > len(self._empty_lines) else ""
            lines = "line" if self._n_empty == 1 else "lines"
            parts.append(f"{count(self._n_empty, 'empty row')} ({lines} {named}{more})")
        if parts:
            say(f"{self._file}: passed over {' and '.join(parts)}")


def _empty_rows(batch: pyarrow.RecordBatch) -> Indices:
    """Each column is looked at only in the rows that are empty so far."""
    rows = np.arange(len(batch))
    for position in range(batch.num_columns):
        column = batch.column(position)
        cells = column.take(rows) if len(rows) < len(column) else column
        if pyarrow.types.is_string(cells.type):
            rows = rows[compute.binary_length(compute.ascii_trim_whitespace(cells)).to_numpy() == 0]
        else:
            rows = rows[_where(cells.is_null())]
        if not len(rows):
            break
    return rows


def _where(mask: pyarrow.BooleanArray) -> Array:
    return np.flatnonzero(mask.to_numpy(zero_copy_only=False))
