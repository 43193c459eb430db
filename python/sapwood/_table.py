"""The one type for tabular results."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np

from ._types import Array

_MOST_ROWS_SHOWN = 60
_MOST_COLUMNS_SHOWN = 20


def format_cell(value: Any) -> str:
    """A value as a table shows it: four digits, or all those before the point."""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e10 else f"{value:.4g}"
    return str(value).replace("\n", "\\n")


class Table:
    """Named columns of equal length. `table["name"]` is a NumPy array.

    It prints as aligned text, shows as HTML in notebooks, and can be passed to any model as `X`.
    """

    def __init__(self, columns: Mapping[str, Any]) -> None:
        self._columns = {name: _as_column(values) for name, values in columns.items()}
        if len({len(column) for column in self._columns.values()}) > 1:
            raise ValueError("the columns of a Table must have the same length")

    @property
    def columns(self) -> list[str]:
        """The column names."""
        return list(self._columns)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return len(self), len(self._columns)

    def __len__(self) -> int:
        return len(next(iter(self._columns.values()), ()))

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __getitem__(self, name: str) -> Array:
        if not isinstance(name, str):
            raise TypeError("index a Table by a column's name; take(), select() and drop() do more")
        if name not in self._columns:
            raise KeyError(f"no column {name!r}; the columns are {self.columns[:20]}")
        return self._columns[name]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        columns = list(self._columns.values())
        if any(column.dtype.kind not in "biuf" for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.asarray(np.column_stack(columns), dtype=dtype)

    def take(self, rows: Any) -> "Table":
        """The rows that a slice, an array of positions or a mask picks."""
        return Table({name: column[rows] for name, column in self._columns.items()})

    def select(self, *names: str) -> "Table":
        """Only these columns."""
        return Table({name: self[name] for name in names})

    def drop(self, *names: str) -> "Table":
        """All but these columns."""
        dropped = self.select(*names)._columns
        return self.select(*(name for name in self if name not in dropped))

    def to_pandas(self) -> Any:
        """A pandas DataFrame."""
        import pandas

        return pandas.DataFrame(self._columns)

    def to_polars(self) -> Any:
        """A polars DataFrame. A column that mixes types becomes text."""
        import polars

        def series(name: str, column: Array) -> polars.Series:
            if column.dtype != object:
                return polars.Series(name, column)
            if len({type(value) for value in column if value is not None}) > 1:
                return polars.Series(name, [None if v is None else str(v) for v in column])
            return polars.Series(name, column.tolist())

        return polars.DataFrame([series(*item) for item in self._columns.items()])

    def _cells(self, most_rows: int) -> list[tuple[list[str], bool]]:
        """For each column shown: its header and cells, and whether it is numeric."""
        edge, shown = most_rows // 2, []
        for name, column in list(self._columns.items())[:_MOST_COLUMNS_SHOWN]:
            cut = len(column) > most_rows
            values = [*column[:edge], "...", *column[-edge:]] if cut else column
            cells = [format_cell(name), *map(format_cell, values)]
            shown.append((cells, column.dtype.kind in "iuf"))
        return shown

    def _footer(self, most_rows: int) -> str:
        is_whole = len(self) <= most_rows and len(self._columns) <= _MOST_COLUMNS_SHOWN
        return "" if is_whole else f"[{len(self)} rows, {len(self._columns)} columns]"

    def to_text(self, most_rows: int = _MOST_ROWS_SHOWN) -> str:
        """Aligned text, with the middle left out if there are more than `most_rows` rows."""
        aligned = []
        for cells, is_numeric in self._cells(most_rows):
            width = max(map(len, cells))
            aligned.append([c.rjust(width) if is_numeric else c.ljust(width) for c in cells])
        lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
        return "\n".join([*lines, self._footer(most_rows)]).rstrip()

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        rows = zip(*(cells for cells, _ in self._cells(_MOST_ROWS_SHOWN)), strict=True)
        lines = []
        for index, row in enumerate(rows):
            tag = "td" if index else "th"
            lines.append("<tr>" + "".join(f"<{tag}>{escape(c)}</{tag}>" for c in row) + "</tr>")
        return f"<table>{''.join(lines)}</table>{self._footer(_MOST_ROWS_SHOWN)}"


def without_blanks(table: Table) -> Table:
    """Drops the columns that are NaN in every row."""
    return table.drop(
        *(n for n in table if table[n].dtype.kind == "f" and np.isnan(table[n]).all())
    )


def _as_column(values: Any) -> Array:
    if isinstance(values, list | tuple) and not all(
        isinstance(v, int | float | np.number) for v in values
    ):
        # NumPy would turn a mix of numbers and text into text.
        return np.fromiter(values, dtype=object, count=len(values))
    column = np.asarray(values)
    if column.ndim != 1:
        raise ValueError("each column of a Table must have one dimension")
    return column
