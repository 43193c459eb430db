"""Reports the core's review of a text column: are its levels really categories, and distinct?"""

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._reports.report import listing
from .._types import Array, Label
from .errors import CategoryWarning, all_faults, shown, warn_user

#: What a model can make of text with many levels: the crate's `TextUse`.
TextUse: TypeAlias = Literal["levels", "many_levels", "prose", "words"]


class FalseCategory(NamedTuple):
    """A text column that is really something else: the crate's `FalseCategory`."""

    column: str
    holds: Literal[
        "dates",
        "ambiguous dates",
        "two-digit years",
        "numbers",
        "numbers and missing values",
        "amounts",
        "codes",
        "ids",
    ]
    evidence: str
    cure: str


class FalseCategoryError(ValueError):
    def __init__(self, found: list[FalseCategory]) -> None:
        super().__init__(found)
        self.found = found

    def __str__(self) -> str:
        return all_faults(
            [
                f"column {one.column!r} is text that {one.evidence}: {one.cure}, or list it in "
                "categorical_features"
                for one in self.found
            ]
        )


class Review(NamedTuple):
    """What a model makes of a column that has levels."""

    kind: str
    keeps_text: bool
    fault: FalseCategory | None
    #: Two levels that differ only in case, spacing or Unicode form.
    lookalikes: tuple[str, str] | None


def review(entry: dict[str, Any], counts: Array, n_rows: int, text_use: TextUse) -> Review:
    """`entry` describes the column as a schema would, and `counts` are the rows of each level."""
    found, cure = _core.review_column(entry, counts.tolist(), n_rows, text_use)
    fault = FalseCategory(**found["fault"], cure=cure) if cure else None
    return Review(found["kind"], found["keeps_text"], fault, found["lookalikes"])


def find_false_category(texts: list[Label], counts: Array, name: str) -> FalseCategory | None:
    """Whether text is really numbers, dates or ids, given the rows that hold each text."""
    entry = {"name": name, "kind": "text", "levels": texts}
    return review(entry, counts, int(counts.sum()), "many_levels").fault


def lookalikes(levels: list[Label]) -> tuple[str, str] | None:
    """Two levels that differ only in case, spacing or Unicode form, if there are any."""
    entry = {"name": "", "kind": "category", "levels": levels}
    return review(entry, np.ones(len(levels), np.intp), len(levels), "levels").lookalikes


def warn_of_lookalikes(found: dict[str, tuple[str, str]]) -> None:
    """One warning for the columns in which `lookalikes` found a pair."""
    if found:
        pairs = [f"{shown(a)} and {shown(b)} in {name!r}" for name, (a, b) in found.items()]
        warn_user(
            "levels that differ only in case, spacing or Unicode form are kept apart: "
            f"{listing(pairs, 5)}. Clean them up if they mean the same.",
            CategoryWarning,
        )
