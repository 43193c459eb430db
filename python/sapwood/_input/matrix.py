"""The numbers of a table, in the forms that the core reads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from .. import _core
from .._types import Array, Floats, Indices
from .column import loaded
from .sparse import Compressed, with_columns


@dataclass(frozen=True)
class Picked:
    """Some rows of a matrix, which the core reads where they lie."""

    table: "Matrix"
    rows: Array

    @classmethod
    def of(cls, table: "Matrix", rows: Indices) -> Self:
        return cls(table, rows.astype(np.uint32))


@dataclass(frozen=True)
class Derived:
    """A formula's frame, in which a column that is one of the `source`'s keeps its text."""

    numbers: Floats
    source: "Matrix"
    origins: list[int | None]


#: A dense matrix, separate columns, a sparse matrix, or what is made of one of those. The columns
#: of a `SpillingTable` are `_core.SpilledColumn`s.
Matrix: TypeAlias = Array | list[Floats] | Compressed | Picked | Derived

#: Separate columns spare a copy, but the core borrows each at a cost that grows with their number.
_MAX_SEPARATE_COLUMNS = 256


class WithText(list[Floats]):
    """Separate columns, and beside each any text that the model reads of it."""

    def __init__(self, columns: list[Floats], texts: list[_core.Texts | None]) -> None:
        super().__init__(columns)
        self.texts = texts


def from_columns(columns: list[Floats], texts: Sequence[_core.Texts | None] = ()) -> Matrix:
    if any(texts):
        return WithText(columns, list(texts))
    is_wide = len(columns) > _MAX_SEPARATE_COLUMNS
    is_joined = is_wide and all(isinstance(column, np.ndarray) for column in columns)
    return np.array(columns).T if is_joined else columns


def matrix_column(matrix: Matrix, position: int) -> Floats:
    """One column, whichever form the matrix has."""
    if isinstance(matrix, Picked):
        return matrix_column(matrix.table, position)[matrix.rows]
    if isinstance(matrix, Derived):
        return matrix.numbers[:, position]
    if isinstance(matrix, list):
        return loaded(matrix[position])
    if isinstance(matrix, Compressed):
        return np.asarray(matrix.to_scipy()[:, [position]].toarray()[:, 0])
    return np.asarray(matrix[:, position], np.float64)


def with_constant_column(matrix: Matrix, position: int, value: float) -> Matrix:
    """The matrix with one column set to `value`. The one given is not changed."""
    if isinstance(matrix, Picked):
        return Picked(with_constant_column(matrix.table, position, value), matrix.rows)
    assert not isinstance(matrix, Derived), "only raw columns are varied"
    values = np.full(len(matrix_column(matrix, position)), value)
    if isinstance(matrix, list):
        texts = [
            None if at == position else own for at, own in enumerate(getattr(matrix, "texts", ()))
        ]
        return from_columns([*matrix[:position], values, *matrix[position + 1 :]], texts)
    if isinstance(matrix, Compressed):
        return Compressed.of(with_columns(matrix.to_scipy(), {position: values}))
    changed = matrix.astype(np.float64)
    changed[:, position] = values
    return changed
