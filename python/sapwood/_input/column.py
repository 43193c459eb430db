"""One column as the core has read it: float64, with NaN for missing values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from .. import _core
from .._types import Array, Floats, Indices, Label
from .cells import Cells, object_cells

#: "text" is categories whose levels nobody declared.
Kind = Literal["number", "boolean", "date", "duration", "text", "category", "ordered"]

#: The core's `n_jobs`, and a function to call with the steps done and the steps in all.
JobHandle: TypeAlias = tuple[int, Any]
ONE_THREAD: JobHandle = (1, None)

Stored: TypeAlias = Floats | _core.SpilledColumn

#: From here on, float64 cannot tell neighbouring integers apart.
EXACT_INTEGERS = 2**53


@dataclass
class Column:
    kind: Kind
    #: The `values`, or where they are.
    stored: Stored
    levels: list[Label] = field(default_factory=list)
    #: The time zone of dates, if they have one.
    zone: str | None = None
    #: How its file spelt it.
    notation: dict[str, Any] | None = None
    #: Reads its cells again as categories, since float64 can merge integers and loses spellings.
    reread: Callable[[], "Column"] | None = None
    known_counts: Array | None = None
    #: Its text is dates in more than one order of day and month, which other columns may settle.
    has_doubtful_dates: bool = False

    @property
    def values(self) -> Floats:
        """Numbers, days, or positions in `levels`."""
        return loaded(self.stored)

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("text", "category", "ordered")

    def take(self, rows: Indices) -> "Column":
        reread = self.reread and (lambda: self.as_categories("").take(rows))
        return replace(self, stored=self.values[rows], reread=reread, known_counts=None)

    def counts(self) -> Array:
        """The rows that hold each level."""
        if self.known_counts is None:
            codes = self.values[~np.isnan(self.values)].astype(np.intp)
            self.known_counts = np.bincount(codes, minlength=len(self.levels))
        return self.known_counts

    def recoded(self, numbers: Any) -> Floats:
        """The values, with each level replaced by its entry in `numbers`."""
        codes = np.fmin(self.values, len(self.levels)).astype(np.intp)
        return np.append(np.asarray(numbers, dtype=np.float64), np.nan)[codes]

    def as_categories(self, name: str) -> "Column":
        """The column as if it had been declared categorical."""
        if self.is_categorical:
            return replace(self, kind="category") if self.kind == "text" else self
        return self.reread() if self.reread else _read_categories(self.cells(name))

    def cells(self, name: str) -> Cells:
        """The column as the core takes it, to be read by a fitted model."""
        if self.is_categorical:
            return Cells(name, self.values, dictionary=object_cells(self.levels, name))
        return Cells(name, self.values, self.kind, zone=self.zone)


def loaded(stored: Stored) -> Floats:
    return stored.load() if isinstance(stored, _core.SpilledColumn) else stored


def read_columns(columns: Sequence[Cells], job: JobHandle = ONE_THREAD) -> list[Column]:
    """Each column by its own kind. The core reads them in parallel."""
    return [
        Column(
            described["kind"],
            values,
            described["levels"],
            described.get("zone"),
            described.get("notation"),
            partial(_read_categories, cells),
            counts.astype(np.intp),
            has_doubtful_dates,
        )
        for cells, (described, values, counts, has_doubtful_dates) in zip(
            columns, _core.read_columns(columns, job), strict=True
        )
    ]


def _read_categories(cells: Cells) -> Column:
    return read_columns([cells.as_categorical()])[0]
