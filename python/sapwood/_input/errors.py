"""What reading a table can raise."""

from typing import Self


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
