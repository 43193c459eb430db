"""The table that folds are cut from. Each of its columns is read and judged once."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._types import Data
from .column import Column
from .source import Source, open_table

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
            return open_table(self._X)
        except (TypeError, ValueError):
            # Only a pipeline could take it, as with a list of documents.
            return None

    def once(self, topic: str, name: str, find: Callable[[], Result]) -> Result:
        """What `find` gave the first time that a fold asked this about the column."""
        if (topic, name) not in self._known:
            self._known.setdefault((topic, name), find())
        found: Result = self._known[topic, name]
        return found

    def column(self, name: str, as_categories: bool = False) -> Column | None:
        source = self._source
        if source is None or name not in source.positions:
            return None
        positions = [source.positions[name]]
        declared = positions if as_categories else []
        return self.once(
            f"column if {as_categories=}", name, lambda: source.columns(positions, declared)[0]
        )

    def widen(self, column: Column, name: str) -> tuple[Column, Column | None]:
        """A fold's column with the kind and levels of the whole's, and the whole's if it has it."""
        is_blank = not column.levels and bool(np.isnan(column.values).all())
        whole = self.column(name) if column.is_categorical or is_blank else None
        if whole is None:
            return column, None
        if column.kind == "category" or (column.levels and not whole.is_categorical):
            whole = self.column(name, as_categories=True) or whole
        if column.levels and whole.levels == column.levels:
            return column, whole
        codes = self.once(
            f"codes of {whole.kind}",
            name,
            lambda: {level: code for code, level in enumerate(whole.levels)},
        )
        if not all(level in codes for level in column.levels):
            # A step of a pipeline has made another column of this name.
            return column, None
        values = column.recoded([codes[level] for level in column.levels])
        return replace(whole, stored=values, reread=None, known_counts=None), whole
