"""What reading a table can raise, or warn of."""

import sys
import warnings
from collections import Counter
from typing import Self

from .._reports.report import count, listing
from .._types import Label

_MAX_FAULTS_SHOWN = 20


class CellError(ValueError):
    """One value cannot be used. The core raises this too.

    `template` is the message with `{row}` in place of the row's number. `column` is None for a
    value of the target or the weights.
    """

    def __init__(self, column: str | None, row: int, template: str) -> None:
        super().__init__(column, row, template)
        self.column = column
        self.row = row
        self.template = template

    def with_row(self, row: int) -> Self:
        """The same error for a caller that numbers the rows otherwise."""
        return type(self)(self.column, int(row), self.template)

    def __str__(self) -> str:
        return self.template.replace("in row {row}", f"in row {self.row}")


class NoRowsError(ValueError):
    """No row is left to fit on. Of one partition of a table, that is no fault."""

    def __init__(self, message: str, n_dropped: int = 0) -> None:
        super().__init__(message)
        #: The rows that were left out for missing values.
        self.n_dropped = n_dropped


class CategoryWarning(UserWarning):
    """A column has levels that training did not see, or that differ only in their spelling.

    Examples
    --------
    >>> import warnings
    >>> tree = sw.DecisionTreeRegressor().fit({"colour": ["red", "blue"]}, [1.0, 2.0])
    >>> with warnings.catch_warnings(action="ignore", category=sw.CategoryWarning):
    ...     tree.predict({"colour": "green"})
    array([1.5])
    """

    #: For each column with unseen levels, the rows that hold each of them.
    _unseen: dict[str, Counter[Label]]


def unseen_warning(unseen: dict[str, Counter[Label]]) -> CategoryWarning:
    notes = [
        f"{name!r} in {count(rows.total(), 'row')} ({listing(list(map(shown, rows)), 3)})"
        for name, rows in unseen.items()
    ]
    warning = CategoryWarning(f"there are levels that training did not see: {listing(notes)}")
    warning._unseen = unseen
    return warning


def warn_user(message: str | Warning, category: type[Warning]) -> None:
    """Warns at the line that called sapwood, however deep inside it this is."""
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("sapwood."):
        frame = frame.f_back
        level += 1
    warnings.warn(message, category, stacklevel=level)


def shown(value: object) -> str:
    """A user's value for a message, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def all_faults(faults: list[str]) -> str:
    """One message for the faults of one or more columns."""
    if len(faults) == 1:
        return faults[0]
    lines = faults[:_MAX_FAULTS_SHOWN]
    if len(faults) > len(lines):
        lines.append(f"and {len(faults) - len(lines):,} more")
    return "\n- ".join([f"{len(faults):,} columns cannot be used:", *lines])
