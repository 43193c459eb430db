"""A table from a file, whose text may be numbers or dates in some notation."""

import copy
import dataclasses
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._types import Array, Data, Floats, Indices, Vector
from .cells import Cells
from .column import EXACT_INTEGERS, ONE_THREAD, Column, JobHandle, read_columns
from .learning import review_column
from .levels import TextUse
from .rows import take_rows, with_column_shuffled
from .source import Source

#: In fewer rows, integers that rise by one or all differ may well be measurements.
_MIN_NUMBERED_ROWS = 20


@dataclasses.dataclass(frozen=True)
class Notation:
    """How a file spells its cells: the crate's `Notation`. None is what the user has not said."""

    decimal: str | None = None
    thousands: str | None = None
    missing: Sequence[str] | None = None
    date_format: str | None = None
    first_year: int | None = None


class FileTable(Source):
    """A table to fit on, resample or predict from.

    In training, a column of text becomes numbers or dates if all its cells are, unless `infer` is
    False, and the model keeps the notation. At prediction each cell is read as the model's column,
    and `notation` overrides what the model kept. `numeric` and `categorical` name columns.
    """

    names: list[str]

    def __init__(
        self,
        data: Data,
        notation: Notation | None = None,
        numeric: Collection[str] = (),
        categorical: Collection[str] = (),
        infer: bool = True,
        n_jobs: int = -1,
    ) -> None:
        self._declared: dict[str, Any] = dict.fromkeys(numeric, "numeric")
        self._declared |= dict.fromkeys(categorical, "categorical")
        is_said = infer or notation not in (None, Notation())
        self._notation = dataclasses.asdict(notation or Notation()) if is_said else None
        #: Those of the columns whose date format was found in a larger table.
        self._own_notations: dict[str, Any] = {}
        self._infer = infer
        self._n_jobs = n_jobs
        self._hold(data)
        self.names = self._given.all_names()

    def _hold(self, data: Data) -> None:
        vars(self).pop("_given", None)
        self._data = data
        self._read: dict[str, Column] = {}
        self.n_rows = self._given.n_rows

    @cached_property
    def _given(self) -> Source:
        return Source(self._data)

    @property
    def n_columns(self) -> int:  # type: ignore[override]
        return len(self.names)

    def __len__(self) -> int:
        return self.n_rows

    def __reduce__(self) -> tuple[Any, ...]:
        state = {name: value for name, value in vars(self).items() if name != "_given"}
        return object.__new__, (type(self),), state | {"_read": {}}

    def __copy__(self) -> Self:
        table = object.__new__(type(self))
        vars(table).update(vars(self))
        return table

    def select(self, names: Sequence[str]) -> Self:
        table = copy.copy(self)
        vars(table).pop("positions", None)
        table.names = list(names)
        return table

    def take(self, rows: Indices) -> Self:
        return self._with_data(take_rows(self._data, rows))

    def with_column_shuffled(self, position: int, rows: Indices) -> Self:
        position = self._given.positions[self.names[position]]
        return self._with_data(with_column_shuffled(self._data, position, rows))

    def _with_data(self, data: Data) -> Self:
        table = copy.copy(self)
        table._hold(data)
        table._own_notations = {
            name: column.notation for name, column in self._all().items() if column.kind == "date"
        }
        return table

    def cells(self, position: int, as_categories: bool = False) -> Cells:
        return self._cells(self.names[position], as_categories)

    def _cells(self, name: str, as_categories: bool = False) -> Cells:
        cells = self._given.cells(self._given.positions[name])._replace(
            notation=self._own_notations.get(name, self._notation), is_untyped=self._infer
        )
        if as_categories or self._declared.get(name) == "categorical":
            return cells.as_categorical()
        return cells._replace(declared="numeric") if name in self._declared else cells

    def _all(self) -> dict[str, Column]:
        """All are read together, since one column's dates can settle the order of another's."""
        if not self._read.keys() >= set(self.names):
            unread = [name for name in self.names if name not in self._read]
            self._read.update(zip(unread, self._read_columns(unread), strict=True))
        return self._read

    def _read_columns(self, names: Sequence[str]) -> list[Column]:
        return read_columns([self._cells(name) for name in names], (self._n_jobs, None))

    def columns(
        self, positions: Sequence[int], declared: Collection[int] = (), job: JobHandle = ONE_THREAD
    ) -> list[Column]:
        names = [self.names[position] for position in positions]
        read = self._read if all(name in self._read for name in names) else self._all()
        return [
            read[name].as_categories(name) if position in declared else read[name]
            for position, name in zip(positions, names, strict=True)
        ]

    def raw_column(self, position: int) -> Vector:
        column = self.column(position)
        if column.is_categorical:
            return _levels_by_row(column)
        if column.kind == "number":
            values = column.values
            are_integers = ((values == np.floor(values)) & (abs(values) < EXACT_INTEGERS)).all()
            return values.astype(np.int64) if are_integers else values
        if column.kind == "date":
            return np.round(column.values * 86_400e3).astype("datetime64[ms]")
        return self._given.raw_column(self._given.positions[self.names[position]])

    def numbers(self, name: str) -> Floats:
        """One column as a numeric target or as weights, with NaN for a missing value."""
        if name in self._read and self._read[name].kind in ("number", "boolean"):
            return self._read[name].values
        cells = self._cells(name)._replace(declared="numeric")
        return read_columns([cells], (self._n_jobs, None))[0].values

    def labels(self, name: str) -> Array:
        """One column as classes or groups: integers, booleans, or text as it was spelt.

        It is an array of objects, with None, if any is missing.
        """
        position = self.positions[name]
        column = self.column(position)
        if column.kind in ("date", "duration"):
            return np.asarray(self.raw_column(position))
        categories = read_columns([self._cells(name, as_categories=True)])[0]
        if column.kind == "boolean":
            categories.levels = [bool(level) for level in categories.levels]
        return _levels_by_row(categories)

    def ids(self, model: Any = None) -> dict[str, str]:
        """The columns that look like no predictors, each with what it looks like.

        That is "empty", "row number", "distinct integers" or "text id". The last depends on what
        `model` can make of text.
        """
        text_use: TextUse = "many_levels" if model is None else model._text_use()
        read, found = self._all(), {}
        for name in self.names:
            column = read[name]
            if np.isnan(values := column.values).all():
                found[name] = "empty"
            elif column.kind == "number" and (numbering := _numbering(values)):
                found[name] = numbering
            elif column.kind == "text":
                fault = review_column(name, column, text_use).fault
                if fault and fault.holds == "ids":
                    found[name] = "text id"
        return found


def _levels_by_row(column: Column) -> Array:
    is_missing = np.isnan(column.values)
    levels = np.array([*column.levels, None], dtype=object)
    if not is_missing.any() and not any(isinstance(level, str) for level in column.levels):
        numbers = np.array(column.levels)
        levels = numbers if numbers.tolist() == column.levels else levels
    return np.asarray(levels[np.where(is_missing, -1, column.values).astype(np.intp)])


def _numbering(values: Floats) -> str | None:
    def are_distinct_integers(part: Floats) -> bool:
        return bool((part == np.floor(part)).all()) and len(np.unique(part)) == len(part)

    # The first rows rule out most columns without sorting them.
    if len(values) < _MIN_NUMBERED_ROWS or not all(
        map(are_distinct_integers, (values[:1000], values))
    ):
        return None
    counts_rows = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return "row number" if counts_rows else "distinct integers"
