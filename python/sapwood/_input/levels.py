"""Judges the levels of a text column: are they really categories, and are they distinct?"""

import re
from collections import Counter
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from .._reports.report import listing
from .._types import Array, Label
from .errors import CategoryWarning, all_faults, shown, warn_user
from .text import folded, parse_number, spells_missing

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|USD|EUR|GBP|CHF|JPY)"
_DIGITS = r"[.,]?\d[\d.,'’]*(?:\s\d{3}[\d.,]*)*(?:[eE][+-]?\d+)?"
_NUMBER = re.compile(
    rf"[(+−-]?(?:{_CURRENCY}\s?)?[(+−-]?{_DIGITS}(?:\s?(?:{_CURRENCY}|[%‰]))?[)-]?"
)
_SYMBOL = re.compile(rf"{_CURRENCY}|[%‰]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR = r"\d\d(?:\d\d)?"
_DATE = re.compile(
    rf"(?:[a-z]{{3,9}},?\s)?(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}"
    rf"|\d\d?\.\d\d?\.\d{{4}}|{_DAY}[-/.\s]*{_MONTH}[-/,\s]*{_YEAR}"
    rf"|{_MONTH}[-/\s]{_DAY}[-/,\s]+{_YEAR})(?:[T\s,].*)?",
    re.IGNORECASE,
)
_MEASURE = re.compile(r"[+-]?\d[\d.,]*\s?([^\d\s]\D{0,11})")
#: "36 months" and "60 months" are categories. So many amounts in one unit are measurements.
_MIN_MEASURES = 50
_CURES = {
    "dates": "convert it to dates",
    "numbers": "convert it to numbers",
    "numbers and missing values": "read that as a missing value and convert it to numbers",
    "amounts": "convert it to numbers",
    "ids": "drop it",
}


class FalseCategory(NamedTuple):
    """A text column that is really something else. An amount is a number with a symbol or unit."""

    column: str
    holds: Literal["dates", "numbers", "numbers and missing values", "amounts", "ids"]
    evidence: str


class FalseCategoryError(ValueError):
    def __init__(self, found: list[FalseCategory]) -> None:
        super().__init__(found)
        self.found = found

    def __str__(self) -> str:
        return all_faults(
            [
                f"column {one.column!r} is text that {one.evidence}: {_CURES[one.holds]}, or list "
                "it in categorical_features"
                for one in self.found
            ]
        )


def find_false_category(texts: list[Label], counts: Array, name: str) -> FalseCategory | None:
    """Whether text is really numbers, dates or ids, given the rows that hold each text."""
    is_present = [not spells_missing(str(text)) for text in texts]
    levels = [str(text).strip() for text in compress(texts, is_present)]
    counts = counts[is_present]
    n_rows = counts.sum()

    def is_mostly(matches: list[bool]) -> bool:
        return any(matches) and (
            sum(matches) > len(levels) / 2 or counts[np.array(matches)].sum() > n_rows / 2
        )

    if is_mostly(is_date := [bool(_DATE.fullmatch(level)) for level in levels]):
        example = shown(levels[is_date.index(True)])
        return FalseCategory(name, "dates", f"holds dates (such as {example})")
    if is_mostly(is_number := [bool(_NUMBER.fullmatch(level)) for level in levels]):
        unplain = (level for level in levels if parse_number(level) is None)
        odd = next(unplain, None) if all(is_number) else levels[is_number.index(False)]
        if odd is None and not all(is_present):
            evidence = f"is mostly numbers (it holds {texts[is_present.index(False)]!r})"
            return FalseCategory(name, "numbers and missing values", evidence)
        evidence = f"is mostly numbers (it holds {shown(odd or levels[0])})"
        has_symbol = all(is_number) and _SYMBOL.search(odd or "")
        return FalseCategory(name, "amounts" if has_symbol else "numbers", evidence)
    if measure := _find_measure(levels):
        return FalseCategory(name, "amounts", f"holds numbers with a unit ({shown(measure)})")
    if n_rows >= 100 and len(levels) >= 0.95 * n_rows:
        evidence = f"differs in nearly every row, like an id ({shown(levels[0])})"
        return FalseCategory(name, "ids", evidence)
    return None


def refuse_false_categories(texts: list[Label], counts: Array, name: str) -> None:
    if found := find_false_category(texts, counts, name):
        raise FalseCategoryError([found])


def _find_measure(levels: list[str]) -> str | None:
    """One of the levels, if most are amounts in one unit."""
    if len(levels) < _MIN_MEASURES:
        return None
    units = [match[1] if (match := _MEASURE.fullmatch(level)) else "" for level in levels]
    unit, n_measures = Counter(units).most_common(1)[0]
    is_common = n_measures >= max(_MIN_MEASURES, len(levels) / 2)
    return levels[units.index(unit)] if unit and is_common else None


def lookalikes(levels: list[Label]) -> tuple[str, str] | None:
    """Two levels that differ only in case, spacing or Unicode form, if there are any."""
    seen: dict[str, str] = {}
    for level in levels:
        if isinstance(level, str) and (twin := seen.setdefault(folded(level), level)) != level:
            return twin, level
    return None


def warn_of_lookalikes(found: dict[str, tuple[str, str]]) -> None:
    """One warning for the columns in which `lookalikes` found a pair."""
    if found:
        pairs = [f"{shown(a)} and {shown(b)} in {name!r}" for name, (a, b) in found.items()]
        warn_user(
            "levels that differ only in case, spacing or Unicode form are kept apart: "
            f"{listing(pairs, 5)}. Clean them up if they mean the same.",
            CategoryWarning,
        )
