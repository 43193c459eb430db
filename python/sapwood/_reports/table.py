"""The one type for tabular results."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any, overload

import numpy as np

from .._types import Array

#: What a table shows unless it is asked for more.
MAX_ROWS_SHOWN = 60
_MAX_COLUMNS_SHOWN = 20
_MAX_ITEMS_SHOWN = 8


def format_cell(value: Any) -> str:
    """A value as a table shows it: four digits, or all those before the point."""
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e10 else f"{value:.4g}"
    if isinstance(value, list) and len(value) > _MAX_ITEMS_SHOWN:
        return f"{format_cell(value[:_MAX_ITEMS_SHOWN])[:-1]}, ... {len(value):,} in all]"
    return str(value).replace("\n", "\\n")


def format_p_value(value: Any) -> str:
    """One that is too small for a float is still not zero."""
    return "<1e-300" if isinstance(value, float) and value == 0 else format_cell(value)


class Table:
    """Named columns of equal length. `table["name"]` is a NumPy array.

    It prints as aligned text, shows as HTML in notebooks, and can be passed to any model as `X`.
    Indexing by a slice, an array of positions or a mask gives a table of those rows.

    Parameters
    ----------
    columns : mapping
        A list or one-dimensional array for each name.

    Examples
    --------
    >>> table = sw.Table({"name": ["ash", "oak", "yew"], "height": [35, 40, 20]})
    >>> table["height"]
    array([35, 40, 20])
    >>> table.sort("height", descending=True)[:2]
    name  height
    oak       40
    ash       35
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

    @overload
    def __getitem__(self, key: str) -> Array: ...
    @overload
    def __getitem__(self, key: slice | list[int] | list[bool] | Array) -> "Table": ...
    def __getitem__(self, key: Any) -> "Array | Table":
        if isinstance(key, str):
            return self._column(key)
        if isinstance(key, slice):
            return self.take(key)
        if np.ndim(key) == 1 and (np.asarray(key).dtype.kind in "biu" or not len(key)):
            return self.take(key)
        raise TypeError(
            "index a Table by a column's name, a slice, positions or a mask; "
            "select() and drop() pick several columns"
        )

    def _column(self, name: str) -> Array:
        if name not in self._columns:
            raise KeyError(f"no column {name!r}; the columns are {self.columns[:20]}")
        return self._columns[name]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        columns = list(self._columns.values())
        if any(column.dtype.kind not in "biuf" for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.asarray(np.column_stack(columns), dtype=dtype)

    def take(self, rows: Any) -> "Table":
        """The rows that a slice, an array of positions or a mask picks.

        Parameters
        ----------
        rows : slice or array
            As NumPy takes it.
        """
        return Table({name: column[rows] for name, column in self._columns.items()})

    def sort(self, *names: str, descending: bool = False) -> "Table":
        """The rows in the order of these columns. Ties keep their order; missing values go last.

        Parameters
        ----------
        *names : str
            The columns; each later one breaks the ties of those before it.
        descending : bool, default False
            Whether the largest comes first.
        """
        if not names:
            raise TypeError("sort needs the name of a column")
        keys = [_sort_key(self._column(name), name, descending) for name in reversed(names)]
        return self.take(np.lexsort(keys))

    def select(self, *names: str) -> "Table":
        """Only these columns.

        Parameters
        ----------
        *names : str
            The columns to keep, in this order.
        """
        return Table({name: self._column(name) for name in names})

    def drop(self, *names: str) -> "Table":
        """All but these columns.

        Parameters
        ----------
        *names : str
            The columns to leave out.
        """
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

    def _cells(self, max_rows: int | None) -> list[tuple[list[str], bool]]:
        """For each column shown: its header and cells, and whether it is numeric."""
        max_columns = None if max_rows is None else _MAX_COLUMNS_SHOWN
        shown = []
        for name, column in list(self._columns.items())[:max_columns]:
            values = column
            if max_rows is not None and len(column) > max_rows:
                head = column[: (max_rows + 1) // 2]
                tail = column[len(column) - max_rows // 2 :]
                values = _as_column([*head, "...", *tail])
            written = format_p_value if name == "p_value" else format_cell
            cells = [format_cell(name), *map(written, values)]
            shown.append((cells, column.dtype.kind in "iuf"))
        return shown

    def _footer(self, max_rows: int | None) -> str:
        n_rows, n_columns = self.shape
        is_whole = max_rows is None or (n_rows <= max_rows and n_columns <= _MAX_COLUMNS_SHOWN)
        return "" if is_whole else f"[{n_rows} rows, {n_columns} columns]"

    def to_text(self, max_rows: int | None = MAX_ROWS_SHOWN) -> str:
        """Aligned text.

        Parameters
        ----------
        max_rows : int or None, default 60
            A longer table has its middle left out. None shows every row, and every column too.
        """
        aligned = []
        for cells, is_numeric in self._cells(max_rows):
            width = max(map(len, cells))
            aligned.append([c.rjust(width) if is_numeric else c.ljust(width) for c in cells])
        lines = ["  ".join(row).rstrip() for row in zip(*aligned, strict=True)]
        return "\n".join([*lines, self._footer(max_rows)]).rstrip()

    def __repr__(self) -> str:
        return self.to_text()

    def _to_html(self, max_rows: int | None) -> str:
        rows = zip(*(cells for cells, _ in self._cells(max_rows)), strict=True)
        lines = []
        for index, row in enumerate(rows):
            tag = "td" if index else "th"
            lines.append("<tr>" + "".join(f"<{tag}>{escape(c)}</{tag}>" for c in row) + "</tr>")
        return f"<table>{''.join(lines)}</table>{self._footer(max_rows)}"

    def _repr_html_(self) -> str:
        return self._to_html(MAX_ROWS_SHOWN)


def _sort_key(column: Array, name: str, descending: bool) -> Array:
    """Integers that sort as the column should."""
    is_missing = column != column
    if column.dtype == object:
        is_missing |= np.array([value is None for value in column], dtype=bool)
    try:
        ranks = np.unique(column[~is_missing], return_inverse=True)[1]
    except TypeError:
        raise TypeError(f"column {name!r} mixes values that have no common order") from None
    key = np.full(len(column), len(column))
    key[~is_missing] = -ranks if descending else ranks
    return key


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
