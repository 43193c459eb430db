"""What `summary()` returns."""

from html import escape
from typing import Self

from .table import MAX_ROWS_SHOWN, Table


class Report(str):
    """Text made of paragraphs and tables. It shows itself at a prompt, and as HTML in notebooks."""

    _parts: tuple["str | Table", ...] = ()
    _max_rows: int | None = MAX_ROWS_SHOWN

    @classmethod
    def of(cls, *parts: "str | Table", max_rows: int | None = MAX_ROWS_SHOWN) -> Self:
        """Joins the parts that are not empty. Tables show at most `max_rows` rows; None is all."""
        kept = tuple(part for part in parts if len(part))
        texts = (part.to_text(max_rows) if isinstance(part, Table) else part for part in kept)
        report = cls("\n\n".join(texts))
        report._parts = kept
        report._max_rows = max_rows
        return report

    def in_full(self) -> Self:
        """The same report with every row and column of its tables."""
        return self.of(*self._parts, max_rows=None)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "".join(
            part._to_html(self._max_rows)
            if isinstance(part, Table)
            else f"<pre>{escape(part)}</pre>"
            for part in self._parts
        )


def count(number: int, noun: str, plural: str = "") -> str:
    """For example "1 tree" or "1,000 trees"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: list[str], max_shown: int = 10) -> str:
    """Names with commas between them, cut short if they are many."""
    rest = f" and {len(names) - max_shown:,} more" if len(names) > max_shown else ""
    return ", ".join(names[:max_shown]) + rest
