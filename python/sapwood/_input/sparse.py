"""SciPy's sparse matrices and arrays. An absent entry is 0, not a missing value."""

import sys
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from .._types import Array, Floats


@dataclass(frozen=True)
class Compressed:
    """A sparse matrix as the core takes it. The core sorts the entries and sums duplicates."""

    format: Literal["csr", "csc"]
    shape: tuple[int, int]
    indptr: Array
    indices: Array
    data: Floats

    @classmethod
    def of(cls, matrix: Any) -> Self:
        """From what `checked_sparse` gave."""
        if matrix.dtype != np.float64 and not matrix.has_canonical_format:
            # Duplicates add up in their own type, as in `toarray`: two Trues are True.
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls(
            matrix.format,
            (int(matrix.shape[0]), int(matrix.shape[1])),
            np.require(matrix.indptr, requirements=["C", "A"]),
            np.require(matrix.indices, requirements=["C", "A"]),
            np.require(matrix.data, np.float64, ["C", "A"]),
        )

    def __sizeof__(self) -> int:
        # Dask places and spills data by this.
        return self.indptr.nbytes + self.indices.nbytes + self.data.nbytes

    def to_scipy(self) -> Any:
        from scipy import sparse

        kind = sparse.csr_array if self.format == "csr" else sparse.csc_array
        return kind((self.data, self.indices, self.indptr), shape=self.shape)


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def checked_sparse(matrix: Any) -> Any:
    """The matrix as CSR or CSC with a sound index, on which alone SciPy's kernels are safe.

    It is a new object, since SciPy's checks may replace the arrays of the one that they check.
    """
    from scipy import sparse

    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported, in X")
    try:
        if matrix.format == "coo":
            # The constructor checks the coordinates.
            return sparse.coo_array((matrix.data, matrix.coords), shape=matrix.shape).tocsr()
        if matrix.format not in ("csr", "csc", "bsr"):
            matrix = matrix.tocsr()
        if matrix.indices.dtype.kind not in "iu" or matrix.indptr.dtype.kind not in "iu":
            raise ValueError("it must hold integers")
        kind = getattr(sparse, f"{matrix.format}_array")
        own = kind((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
        own.check_format(full_check=True)
        # SciPy leaves this out where the last offset says that there are no entries.
        if (own.indptr[1:] < own.indptr[:-1]).any():
            raise ValueError("indptr must be a non-decreasing sequence")
    except ValueError as error:
        raise ValueError(f"X is a sparse matrix with a broken index: {error}") from None
    return own.tocsr() if own.format == "bsr" else own


def dense_column(by_column: Any, position: int) -> Array:
    """One column of a CSC matrix."""
    start, end = by_column.indptr[position : position + 2]
    values = np.zeros(by_column.shape[0], by_column.dtype)
    np.add.at(values, by_column.indices[start:end], by_column.data[start:end])
    return values


def with_columns(matrix: Any, columns: dict[int, Array]) -> Any:
    """A CSC copy of a matrix, with the columns at these positions replaced."""
    from scipy import sparse

    width = matrix.shape[1]
    order = np.arange(width)
    order[list(columns)] = width + np.arange(len(columns))
    added = [sparse.csc_array(values[:, np.newaxis]) for values in columns.values()]
    by_column = matrix.tocsc(copy=True)
    by_column.sum_duplicates()
    return sparse.hstack([by_column, *added], format="csc")[:, order]
