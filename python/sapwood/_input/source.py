"""One view of every kind of table that users bring."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._reports.table import Table
from .._types import Array, Data, Indices, Vector
from .alignment import check_alignment
from .cells import Cells, library_of, pandas_arrays
from .column import ONE_THREAD, Column, JobHandle, read_columns
from .containers import as_array, as_narwhals, as_table, is_vector, readable, vector_cells
from .sparse import Compressed, checked_sparse, dense_column, is_sparse

_RESHAPE = (
    "Reshape your data: reshape(-1, 1) or frame[[name]] makes one column, "
    "and reshape(1, -1) or frame.iloc[[row]] one row"
)


class Source:
    """A table whose columns can be read by position. No column is read until it is asked for.

    If `wanted` is given, other columns may repeat a name, and in a dict hold anything.
    """

    #: None for a bare matrix.
    names: list[str] | None = None
    n_rows: int
    n_columns: int
    #: The table, if it is a sparse matrix.
    sparse: Any = None
    is_series = False
    _array: Array | None = None
    _pandas: Any = None
    _arrow: list[_core.ArrowColumn] | None = None
    _get: Callable[[int], Vector]

    def __init__(self, X: Data, wanted: Collection[str] | None = None) -> None:
        if isinstance(X, str):
            raise TypeError(f"X is the text {X!r}: pass a table")
        X = as_table(X)
        self._wanted = wanted
        if isinstance(X, np.void):
            X = np.atleast_1d(X)
        if is_sparse(X):
            self._from_sparse(X)
        elif isinstance(X, Mapping | Table):
            self._from_mapping(X)
        elif isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
            self._from_mapping({name: X[name] for name in X.dtype.names})
        elif (records := as_records(X)) is not None:
            self._from_records(records)
        elif library_of(X) == "pandas" and hasattr(X, "columns"):
            self._pandas = X
            keys = X.columns.tolist()
            self._name_columns(keys, len(X), lambda position: X[keys[position]])
        elif library_of(X) == "pyarrow" and hasattr(X, "column_names"):
            self._from_arrow(X)
        elif (wrapped := as_narwhals(X)) is None:
            self._from_array(as_array(X, "X"))
        elif hasattr(wrapped, "columns"):
            keys = wrapped.columns
            self._name_columns(keys, len(wrapped), lambda position: X[keys[position]])
        else:
            self._name_columns([wrapped.name], len(wrapped), lambda _: X)
            self.is_series = True
            if wrapped.name in (None, ""):
                self.names = None

    def _name_columns(self, keys: list[Any], n_rows: int, get: Callable[[int], Vector]) -> None:
        self.names = [str(key) for key in keys]
        self.n_rows = n_rows
        self.n_columns = len(keys)
        self._get = get
        for name, n_columns in Counter(self.names).items():
            if n_columns > 1 and (self._wanted is None or name in self._wanted):
                raise ValueError(f"two columns are named {name!r}")

    def _from_array(self, array: Array) -> None:
        _check_dimensions(array.ndim)
        self._array = array
        self.n_rows, self.n_columns = array.shape
        self._get = lambda position: array[:, position]

    def _from_arrow(self, table: Any) -> None:
        """The index of a pandas frame is no column, unless it is wanted by name."""
        columns, index = _core.arrow_table(table)
        hidden = {name for name in index if name not in (self._wanted or ())}
        names = table.column_names
        kept = [position for position, name in enumerate(names) if name not in hidden]
        self._arrow = [columns[position] for position in kept]
        self._name_columns([names[at] for at in kept], len(table), lambda at: table[kept[at]])

    def _from_sparse(self, matrix: Any) -> None:
        _check_dimensions(matrix.ndim)
        self.sparse = checked_sparse(matrix)
        self.n_rows, self.n_columns = matrix.shape

    def _from_mapping(self, X: Any) -> None:
        entries = {key: X[key] for key in X}
        wanted = self._wanted
        if wanted and set(map(str, entries)).issuperset(wanted):
            entries = {key: entry for key, entry in entries.items() if str(key) in wanted}
        if is_record(entries):
            _refuse_columns_in_record(entries)
            self._from_records([entries])
            return
        columns = list(entries.values())
        for key, column in entries.items():
            if not is_vector(column) or len(column) != len(columns[0]):
                raise ValueError(
                    f"the columns of X must be sequences of the same length, and {key!r} is not"
                )
        check_alignment(X=entries)
        self._name_columns(list(entries), len(columns[0]) if columns else 0, columns.__getitem__)

    def _from_records(self, records: list[Mapping[Any, Any]]) -> None:
        known: dict[Any, Any] = {}
        for record in records:
            known.update(record)
        keys = list(known)

        def get(position: int) -> list[Any]:
            key = keys[position]
            for row, record in enumerate(records):
                if key not in record:
                    raise ValueError(
                        f"record {row} of X has no key {key!r}; None marks a missing value"
                    )
            return [record[key] for record in records]

        self._name_columns(keys, len(records), get)

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def all_names(self) -> list[str]:
        return self.names or [f"x{position}" for position in range(self.n_columns)]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.all_names())}

    def numeric_matrix(self) -> Array | Compressed | None:
        """The whole table, if it is all numbers and booleans and cheap to get as one matrix."""
        if self.sparse is not None:
            return Compressed.of(self.sparse)
        if not self.is_numeric:
            return None
        if self._array is not None:
            return readable(self._array)
        return readable(self._pandas.to_numpy(None if len(self._types) == 1 else np.float64))

    @cached_property
    def _types(self) -> set[Any]:
        if self._pandas is not None:
            return set(self._pandas.dtypes)
        matrix = self.sparse if self._array is None else self._array
        return set() if matrix is None else {matrix.dtype}

    @property
    def is_numeric(self) -> bool:
        """Whether there is a `numeric_matrix`."""
        return bool(self._types) and all(
            isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in self._types
        )

    def boolean_positions(self) -> list[int]:
        """The columns of `numeric_matrix` that hold booleans."""
        if np.dtype(bool) not in self._types:
            return []
        if self._pandas is None:
            return list(range(self.n_columns))
        return [at for at, dtype in enumerate(self._pandas.dtypes) if dtype.kind == "b"]

    @cached_property
    def _by_column(self) -> Any:
        return self.sparse.tocsc()

    @cached_property
    def _arrays(self) -> list[Any]:
        return pandas_arrays(self._pandas)

    def raw_column(self, position: int) -> Vector:
        """The column as its own library holds it."""
        if self.sparse is not None:
            return dense_column(self._by_column, position)
        return self._get(position)

    def cells(self, position: int, as_categories: bool = False) -> Cells:
        """The column as the core takes it. `as_categories` says that its values serve as levels."""
        name = self.name(position)
        if self._arrow is not None:
            cells = Cells(name, self._arrow[position])
        else:
            values = self.raw_column(position) if self._pandas is None else self._arrays[position]
            cells = vector_cells(values, name)
        return cells.as_categorical() if as_categories else cells

    def columns(
        self, positions: Sequence[int], declared: Collection[int] = (), job: JobHandle = ONE_THREAD
    ) -> list[Column]:
        """Each by its own kind, or as categories if its position is among the `declared`."""
        return read_columns([self.cells(at, at in declared) for at in positions], job)

    def column(self, position: int) -> Column:
        return self.columns([position])[0]

    def take(self, rows: Indices) -> "Source":
        """For a kind of source that users' code holds in place of a table."""
        raise NotImplementedError

    def with_column_shuffled(self, position: int, rows: Indices) -> "Source":
        raise NotImplementedError


def _refuse_columns_in_record(record: Mapping[Any, Any]) -> None:
    columns = [key for key, entry in record.items() if is_vector(entry)]
    if columns:
        single = next(key for key in record if key not in columns)
        n_rows = len(record[columns[0]])
        raise ValueError(
            f"X mixes columns and single values: {single!r} is one value, but {columns[0]!r} has "
            f"{n_rows}. Give every column a value for each row, as with [value] * {n_rows}"
        )


def _check_dimensions(ndim: int) -> None:
    if ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but has {ndim} dimension(s). {_RESHAPE}"
        )


def _as_record(row: Any) -> Mapping[Any, Any] | None:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_fields"):
        return dict(zip(row._fields, row, strict=True))
    # A row of a pandas frame.
    is_named = (
        hasattr(row, "iloc") and row.ndim == 1 and all(isinstance(key, str) for key in row.index)
    )
    return dict(row.items()) if is_named else None


def as_records(X: Data) -> list[Mapping[Any, Any]] | None:
    """A list of rows that name their cells, as mappings; None for any other table."""
    if not isinstance(X, list | tuple) or not X or _as_record(X[0]) is None:
        return None
    records = []
    for position, row in enumerate(X):
        if (record := _as_record(row)) is None:
            raise TypeError(f"X is a list of records, but row {position} is not one")
        records.append(record)
    return records


def is_record(entries: Mapping[Any, Any]) -> bool:
    """Whether a dict is one row, as against columns."""
    return any(
        isinstance(entry, str | bytes)
        or not hasattr(entry, "__len__")
        or getattr(entry, "ndim", None) == 0
        for entry in entries.values()
    )


def open_table(X: Data, wanted: Collection[str] | None = None) -> Source:
    return X if isinstance(X, Source) else Source(X, wanted)
