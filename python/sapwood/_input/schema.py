"""What a model knows of its columns and classes."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from .. import _core
from .._parameters import is_integer
from .._reports.report import listing
from .._types import Label


class Schema:
    """The core's schema.

    Each of `columns` is the crate's `Column` as a dict: its `name`, `kind`, `levels` and more. A
    number stands for so many unnamed numeric columns, so that a sparse matrix costs nothing for
    its width.
    """

    def __init__(
        self, columns: list[dict[str, Any]] | int, named: bool, classes: list[Label]
    ) -> None:
        self._columns = columns
        self.named = named
        self.classes = classes
        self.width = columns if isinstance(columns, int) else len(columns)
        #: Whether a matrix of numbers needs no translation.
        self.is_numeric = isinstance(columns, int) or all(map(holds_plain_numbers, columns))

    @cached_property
    def columns(self) -> list[dict[str, Any]]:
        if not isinstance(self._columns, int):
            return self._columns
        return [{"name": f"x{at}", "kind": "number", "levels": []} for at in range(self.width)]

    @cached_property
    def names(self) -> list[str]:
        return [column["name"] for column in self.columns]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def reader(self) -> _core.Reader:
        return _core.Reader(self.columns)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._columns, self.named, self.classes)

    def position(self, column: str | int, argument: str) -> int:
        """Where a column is, given its name or position."""
        return find_column(column, self.positions, argument)

    def with_classes(self, classes: list[Label]) -> Self:
        return type(self)(self._columns, self.named, classes)

    def for_core(self) -> dict[str, Any]:
        return {"columns": self._columns, "named": self.named, "classes": self.classes}


def holds_plain_numbers(column: dict[str, Any]) -> bool:
    """Whether a number stands for itself there. A marker such as -999 does not."""
    markers = (column.get("notation") or {}).get("missing") or ()
    return column["kind"] in ("number", "boolean") and not any(map(str.isdigit, "".join(markers)))


def find_column(column: Any, names: Sequence[str] | Mapping[str, int], argument: str) -> int:
    """The position of a column that is given by name or position."""
    if not isinstance(names, Mapping):
        names = {name: position for position, name in enumerate(names)}
    labelled = names.get(str(column)) if isinstance(column, str) or is_integer(column) else None
    if is_integer(column) and -len(names) <= column < len(names):
        position = int(column) % len(names)
        if labelled not in (None, position):
            raise ValueError(
                f"{argument} has {column}, which is the position of column "
                f"{list(names)[position]!r} but the label of another: to mean a label, write it "
                f"as text, such as '{column}'"
            )
        return position
    if labelled is None:
        raise ValueError(
            f"{argument} has {column!r}, which is not one of the columns: {listing(list(names))}"
        )
    return labelled
