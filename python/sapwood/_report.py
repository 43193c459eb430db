"""What `summary()` returns."""

from html import escape
from typing import Self

from ._table import Table


class Report(str):
    """Text made of paragraphs and tables. It shows itself at a prompt, and as HTML in notebooks."""

    _parts: tuple["str | Table", ...] = ()

    @classmethod
    def of(cls, *parts: "str | Table") -> Self:
        """Joins the parts that are not empty."""
        kept = tuple(part for part in parts if len(part))
        report = cls("\n\n".join(map(str, kept)))
        report._parts = kept
        return report

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "".join(
            part._repr_html_() if isinstance(part, Table) else f"<pre>{escape(part)}</pre>"
            for part in self._parts
        )


def count(number: int, noun: str, plural: str = "") -> str:
    """For example "1 tree" or "1,000 trees"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(names: list[str], most: int = 10) -> str:
    """Names with commas between them, cut short if they are many."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
