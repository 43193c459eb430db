"""One sheet of a workbook, read by calamine."""

import datetime
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import pyarrow
import python_calamine

from ..._input.column import EXACT_INTEGERS
from ..._reports.report import listing
from . import header as headers
from .files import File
from .header import Row, Wanted
from .records import RecordFilter
from .settings import ReadSettings


def read_workbook(
    file: File, settings: ReadSettings, wanted: Wanted
) -> Generator[pyarrow.RecordBatch, None, None]:
    grid = _read_sheet(file, settings.sheet)
    start = settings.skip or 0
    rows = [
        Row([_as_text(cell, ".") for cell in cells], line, line)
        for line, cells in enumerate(grid[start : start + headers.MAX_ROWS_SEARCHED], start + 1)
        if any(cell != "" for cell in cells)
    ]
    if not rows:
        raise ValueError(f"the sheet of {file} is empty; see --sheet")
    has_header = settings.header is not False
    first = rows[0]
    if has_header and settings.skip is None:
        if found := headers.find_header(rows, wanted):
            headers.refuse_records_above(found, rows, file)
        first = found or headers.widest_row(rows[:20])
    n_read = first.first_line if has_header else first.first_line - 1
    # A sheet has margins, which are no columns.
    columns = [
        cells
        for cells in zip(*grid[first.first_line - 1 :], strict=True)
        if any(cell != "" for cell in cells)
    ]
    if has_header:
        names = headers.column_names([_as_text(cells[0], ".").strip() for cells in columns], file)
    else:
        names = headers.names_by_position(len(columns), wanted, file)
    arrays = [_as_array(cells[has_header:], settings.decimal or ".") for cells in columns]
    records = RecordFilter(file, names, has_header)
    yield records.records(pyarrow.record_batch(arrays, names), np.arange(n_read, len(grid)) + 1)
    records.report(first.first_line - 1)


def _read_sheet(file: File, name: str | None) -> list[list[Any]]:
    try:
        with python_calamine.CalamineWorkbook.from_path(file.path) as book:
            if name is not None and name not in book.sheet_names:
                sheets = listing([*map(repr, book.sheet_names)])
                raise ValueError(f"{file} has no sheet {name!r}; --sheet may be {sheets}")
            sheet = book.get_sheet_by_name(name or book.sheet_names[0], load_merged_cells=False)
            return sheet.to_python(skip_empty_area=False)
    except python_calamine.CalamineError as error:
        raise ValueError(f"{file} cannot be read as a workbook: {error}") from None


def _as_array(cells: Sequence[Any], decimal: str) -> pyarrow.Array:
    """A column of one type keeps it. Any other is text, as it would be in a CSV file."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types and types <= {int, float}:
        numbers = pyarrow.array(values, pyarrow.float64())
        return numbers.cast("int64") if all(map(_is_whole, filter(None, values))) else numbers
    if types and types <= {datetime.date, datetime.datetime}:
        return pyarrow.array(np.array(values, "datetime64[us]"))
    if types in ({bool}, {datetime.timedelta}):
        return pyarrow.array(values)
    return pyarrow.array([_as_text(cell, decimal) for cell in cells], pyarrow.string())


def _is_whole(number: float) -> bool:
    return abs(number) < EXACT_INTEGERS and number == int(number)


def _as_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if _is_whole(cell) else repr(cell).replace(".", decimal)
    return str(cell)
