"""The numbers of a table, in the forms that the core reads."""

from typing import TypeAlias

import numpy as np

from .._types import Array, Floats
from .sparse import Compressed, with_columns

#: A dense matrix, separate columns, or a sparse matrix.
Matrix: TypeAlias = Array | list[Floats] | Compressed

#: Separate columns spare a copy, but the core borrows each at a cost that grows with their number.
_MAX_SEPARATE_COLUMNS = 256


def from_columns(columns: list[Floats]) -> Matrix:
    return columns if len(columns) <= _MAX_SEPARATE_COLUMNS else np.array(columns).T


def matrix_column(matrix: Matrix, position: int) -> Floats:
    """One column, whichever form the matrix has."""
    if isinstance(matrix, list):
        return matrix[position]
    if isinstance(matrix, Compressed):
        return np.asarray(matrix.to_scipy()[:, [position]].toarray()[:, 0])
    return np.asarray(matrix[:, position], np.float64)


def with_constant_column(matrix: Matrix, position: int, value: float) -> Matrix:
    """The matrix with one column set to `value`. The one given is not changed."""
    values = np.full(len(matrix_column(matrix, position)), value)
    if isinstance(matrix, list):
        return [*matrix[:position], values, *matrix[position + 1 :]]
    if isinstance(matrix, Compressed):
        return Compressed.of(with_columns(matrix.to_scipy(), {position: values}))
    changed = matrix.astype(np.float64)
    changed[:, position] = values
    return changed
