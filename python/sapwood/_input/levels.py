"""Judges the levels of a text column: are they really categories, and are they distinct?"""

import re
from collections import Counter
from itertools import compress

import numpy as np

from .._report import listing
from .._types import Array, Label
from .errors import CategoryWarning, shown, warn_user
from .text import folded, parse_number, spells_missing

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽¢]|USD|EUR|GBP|CHF|JPY)"
_DIGITS = r"[.,]?\d[\d.,'’]*(?:\s\d{3}[\d.,]*)*(?:[eE][+-]?\d+)?"
_NUMBER = re.compile(
    rf"[(+−-]?(?:{_CURRENCY}\s?)?[(+−-]?{_DIGITS}(?:\s?(?:{_CURRENCY}|[%‰]))?[)-]?"
)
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


def false_category_fault(texts: list[Label], counts: Array, name: str) -> str | None:
    """Why text is really numbers, dates or ids, given the rows that hold each text."""
    stripped = [str(text).strip() for text in texts]
    is_present = [not spells_missing(text) for text in stripped]
    cause = _cause(list(compress(stripped, is_present)), counts[is_present])
    if cause is None:
        return None
    if len(counts[is_present]) < len(texts) and all(
        parse_number(text) is not None for text in compress(stripped, is_present)
    ):
        spelling = next(text for text in stripped if spells_missing(text))
        cause = (
            f"is text that is mostly numbers (it holds {spelling!r}): "
            "read that as a missing value, convert the column to numbers"
        )
    return f"column {name!r} {cause}, or list it in categorical_features"


def refuse_false_categories(texts: list[Label], counts: Array, name: str) -> None:
    if fault := false_category_fault(texts, counts, name):
        raise ValueError(fault)


def _cause(levels: list[str], counts: Array) -> str | None:
    n_rows = counts.sum()

    def is_mostly(matches: list[bool]) -> bool:
        return any(matches) and (
            sum(matches) > len(levels) / 2 or counts[np.array(matches)].sum() > n_rows / 2
        )

    if is_mostly(is_date := [bool(_DATE.fullmatch(level)) for level in levels]):
        example = shown(levels[is_date.index(True)])
        return f"is text that holds dates (such as {example}): convert it to dates"
    if is_mostly([bool(_NUMBER.fullmatch(level)) for level in levels]):
        odd = next((level for level in levels if parse_number(level) is None), levels[0])
        return f"is text that is mostly numbers (it holds {shown(odd)}): convert it to numbers"
    if len(levels) >= _MIN_MEASURES:
        units = [match[1] if (match := _MEASURE.fullmatch(level)) else "" for level in levels]
        unit, n_measures = Counter(units).most_common(1)[0]
        if unit and n_measures >= max(_MIN_MEASURES, len(levels) / 2):
            example = shown(levels[units.index(unit)])
            return f"is text that holds numbers with a unit ({example}): convert it to numbers"
    if n_rows >= 100 and len(levels) >= 0.95 * n_rows:
        example = shown(levels[0])
        return f"is text that differs in nearly every row, like an id ({example}): drop it"
    return None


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
