"""One view of every kind of table that users bring."""

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._table import Table
from .._types import Array, Data
from .alignment import check_alignment
from .column import Column, read_array, read_series

_NATIVE_TYPES = (np.dtype(np.float64), np.dtype(np.float32), np.dtype(np.uint8))


def as_narwhals(data: Any) -> Any:
    """A narwhals frame or series, or None for anything else. Arrays do not pay for the import."""
    if isinstance(data, np.ndarray | list | tuple | Mapping | Table):
        return None
    import narwhals.stable.v2 as nw

    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise TypeError("a lazy frame must be collected first; for Dask, see sapwood.dask")
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def as_array(data: Any, name: str) -> Array:
    """An array in which text and numbers stay what they were."""
    sparse = sys.modules.get("scipy.sparse")
    if sparse and sparse.issparse(data):
        raise TypeError(
            f"{name} is a sparse matrix, and sparse input is not supported: call toarray()"
        )
    try:
        array = np.asanyarray(data)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    if array.dtype.kind in "USm" and not isinstance(data, np.ndarray):
        return np.array(data, dtype=object)
    return array if isinstance(array, np.ma.MaskedArray) else np.asarray(array)


def is_pandas_array(data: Any) -> bool:
    """Whether it is a Categorical, an Index or the like, which only a Series can wrap."""
    return type(data).__module__.startswith("pandas") and not hasattr(data, "iloc")


def is_table(data: Any) -> bool:
    """False for what only a pipeline could take, such as a list of documents or a sparse matrix."""
    try:
        Source(data)
    except (TypeError, ValueError):
        return False
    return True


def readable(matrix: Array) -> Array:
    """A numeric matrix in a type that the core reads; copied only if it is in another."""
    if isinstance(matrix, np.ma.MaskedArray):
        return np.asarray(np.ma.filled(matrix.astype(np.float64), np.nan))
    if matrix.dtype in _NATIVE_TYPES and matrix.flags.aligned:
        return matrix
    # float32 holds every 16-bit value exactly.
    return matrix.astype(np.float32 if matrix.dtype.itemsize <= 2 else np.float64)


def _by_column(X: Data) -> Data:
    """Records as a dict of columns, and anything else as it is."""
    if isinstance(X, str):
        raise TypeError(f"X is the text {X!r}: pass a table, since there are no formulas")
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        return {name: X[name] for name in X.dtype.names}
    if type(X) is dict and X and all(np.ndim(value) == 0 for value in X.values()):
        X = [X]
    if isinstance(X, list) and X and isinstance(X[0], Mapping):
        if any(not isinstance(record, Mapping) or record.keys() != X[0].keys() for record in X):
            raise ValueError("the records of X must have the same keys; None marks a gap")
        return {name: [record[name] for record in X] for name in X[0]}
    return X


class Source:
    """A table whose columns can be read by position."""

    #: None for a bare matrix.
    names: list[str] | None
    n_rows: int
    n_columns: int

    def __init__(self, X: Data) -> None:
        self._frame = as_narwhals(X)
        self._array: Array | None = None
        self._columns: list[Any] = []
        X = _by_column(X)
        if hasattr(self._frame, "columns"):
            self._keys, self.n_rows = self._frame.columns, len(self._frame)
        elif isinstance(X, Mapping | Table) and not hasattr(X, "toarray"):
            self._keys, self._columns = list(X), [X[name] for name in X]
            if (
                not all(np.ndim(column) == 1 for column in self._columns)
                or len(set(map(len, self._columns))) > 1
            ):
                raise ValueError("the columns of X must be sequences of the same length")
            check_alignment(X=X)
            self.n_rows = len(self._columns[0]) if self._columns else 0
        else:
            self._array = as_array(X, "X")
            if self._array.ndim != 2:
                raise ValueError(
                    f"X must be a table of rows and columns, but has {self._array.ndim} "
                    "dimension(s). "
                    "Reshape your data: reshape(-1, 1) or frame[[name]] makes one column, "
                    "and reshape(1, -1) or frame.iloc[[row]] one row"
                )
            self.names, (self.n_rows, self.n_columns) = None, self._array.shape
            return
        self.names, self.n_columns = [str(key) for key in self._keys], len(self._keys)
        if len(set(self.names)) < self.n_columns:
            raise ValueError(f"two columns are named {Counter(self.names).most_common(1)[0][0]!r}")

    def name(self, position: int) -> str:
        return f"x{position}" if self.names is None else self.names[position]

    def all_names(self) -> list[str]:
        return [self.name(position) for position in range(self.n_columns)]

    def numeric_matrix(self) -> Array | None:
        """The whole table, if it is all numbers and cheap to get as one matrix."""
        if self._array is not None:
            return readable(self._array) if self._array.dtype.kind in "biuf" else None
        if self._frame is not None and self._frame.implementation.is_pandas():
            native = self._frame.to_native()
            types = set(native.dtypes)
            if types and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types):
                return readable(native.to_numpy(dtype=None if len(types) == 1 else np.float64))
        return None

    def raw_column(self, position: int) -> Any:
        """The column as its own library holds it."""
        if self._array is not None:
            return self._array[:, position]
        if self._frame is not None:
            return self._frame.get_column(self._keys[position]).to_native()
        return self._columns[position]

    def column(self, position: int) -> Column:
        name = f"column {self.name(position)!r}"
        if self._array is not None:
            return read_array(self._array[:, position], name)
        if self._frame is not None:
            return read_series(self._frame.get_column(self._keys[position]), name)
        values = self._columns[position]
        series = as_narwhals(
            sys.modules["pandas"].Series(values) if is_pandas_array(values) else values
        )
        if series is not None:
            return read_series(series, name)
        return read_array(as_array(values, name), name)
