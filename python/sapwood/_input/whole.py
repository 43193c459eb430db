"""The table that folds are cut from. Each of its columns is read and judged once."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._types import Data, Indices, Vector
from .column import Column
from .rows import take_rows
from .source import Source

Result = TypeVar("Result")


class WholeTable:
    """Gives a fold's columns the levels of the whole, so that a rare one cannot break a fold."""

    def __init__(self, X: Data) -> None:
        self._X = X
        self._known: dict[tuple[str, str], Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return WholeTable, (self._X,)

    @cached_property
    def _source(self) -> Source | None:
        try:
            return Source(self._X)
        except (TypeError, ValueError):
            # Only a pipeline could take it, as with a list of documents.
            return None

    def once(self, topic: str, name: str, find: Callable[[], Result]) -> Result:
        """What `find` gave the first time that a fold asked this about the column."""
        if (topic, name) not in self._known:
            self._known.setdefault((topic, name), find())
        found: Result = self._known[topic, name]
        return found

    def column(self, name: str) -> Column | None:
        source = self._source
        if source is None or name not in source.positions:
            return None
        return self.once("column", name, lambda: source.column(source.positions[name]))

    def rows(self, rows: Indices) -> Data:
        """Some rows, in a form that only sapwood's own estimators can read, and quickly."""
        if self._source is None or self._source.is_numeric:
            return take_rows(self._X, rows)
        return _Rows(self, self._source, rows)

    def widen(self, column: Column, name: str) -> tuple[Column, Column | None]:
        """A fold's column with the kind and levels of the whole's, and the whole's if it has it."""
        is_blank = not column.levels and bool(np.isnan(column.values).all())
        read = self.column(name) if column.is_categorical or is_blank else None
        if read is None:
            return column, None
        if read.levels is column.levels:
            return column, read
        whole = read
        if column.levels:
            whole = self.once("categories", name, lambda: read.as_categories(name))
        codes = self.once(
            f"codes of {whole.kind}",
            name,
            lambda: {level: code for code, level in enumerate(whole.levels)},
        )
        if not all(level in codes for level in column.levels):
            # A step of a pipeline has made another column of this name.
            return column, None
        values = column.recoded([codes[level] for level in column.levels])
        kind = whole.kind if is_blank else column.kind
        return Column(kind, values, whole.levels, zoned=whole.zoned), whole


class _Rows(Source):
    def __init__(self, table: WholeTable, whole: Source, rows: Indices) -> None:
        self._table = table
        self._whole = whole
        self._rows = rows
        self.names = whole.names
        self.n_rows = len(rows)
        self.n_columns = whole.n_columns

    def raw_column(self, position: int) -> Vector:
        return take_rows(self._whole.raw_column(position), self._rows)

    def column(self, position: int) -> Column:
        whole = self._table.column(self.name(position))
        assert whole is not None
        return whole.take(self._rows)
