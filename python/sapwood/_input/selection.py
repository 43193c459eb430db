"""Picks columns of any table by name, without reading the others."""

from collections.abc import Sequence
from typing import Any

from .._report import listing
from .._types import Data, Vector
from .source import open_table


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


def get_column(X: Data, name: str) -> Vector:
    """One column, such as a target."""
    return select_columns(X, [name])[name]
