"""Picks columns of any table by name, without reading the others."""

from collections.abc import Collection, Sequence
from typing import Any

from .._reports.report import listing
from .._types import Data, Vector
from .cells import Cells
from .column import ONE_THREAD, Column, JobHandle
from .source import Source, open_table


def column_names(X: Data) -> list[str]:
    """The names of the columns; for a bare matrix, x0, x1, ..."""
    return open_table(X).all_names()


def select_columns(X: Data, names: Sequence[str]) -> dict[str, Any]:
    """A table of only these columns, in this order."""
    source = open_table(X, set(names))
    positions = source.positions
    if absent := [repr(name) for name in names if name not in positions]:
        raise ValueError(f"X has no column {listing(absent)}; it has {listing(list(positions))}")
    return {name: source.raw_column(positions[name]) for name in names}


class Selection(Source):
    """Some columns of a table, each read as the whole table would read it."""

    def __init__(self, whole: Source, positions: Sequence[int]) -> None:
        self._whole = whole
        self._positions = positions
        self.names = [whole.name(position) for position in positions]
        self.n_rows = whole.n_rows
        self.n_columns = len(positions)

    def raw_column(self, position: int) -> Vector:
        return self._whole.raw_column(self._positions[position])

    def cells(self, position: int, as_categories: bool = False) -> Cells:
        return self._whole.cells(self._positions[position], as_categories)

    def columns(
        self, positions: Sequence[int], declared: Collection[int] = (), job: JobHandle = ONE_THREAD
    ) -> list[Column]:
        own = self._positions
        return self._whole.columns([own[at] for at in positions], {own[at] for at in declared}, job)
