"""Reads one value as the kind that its column had in training, where that is unambiguous."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from .._types import Label
from .column import EXACT_INTEGERS, as_level, as_number, is_missing, is_zoned, kind_of
from .errors import shown
from .text import folded, parse_date, parse_number, spells_missing

#: A spreadsheet saves "01234" as 1234, and keeps up to 15 digits.
_BARE_CODE = re.compile(r"[1-9][0-9]{0,14}")


class Unreadable(Exception):
    """The message goes on from "column 'x' ", and `advice` follows the row."""

    def __init__(self, fault: str, advice: str = "") -> None:
        super().__init__(fault)
        self.advice = advice


class UnseenLevel(Unreadable):
    pass


def changed_kind(was: str, value: Any, advice: str = "") -> Unreadable:
    kind = kind_of(value)
    now = "text" if kind == "text" else f"{kind}s"
    return Unreadable(f"held {was} in training, but now holds {now} ({shown(value)})", advice)


class NumberReader:
    """For numbers and booleans."""

    def __init__(self, kind: str) -> None:
        self.holds = f"{kind}s"

    def read(self, value: Any) -> float:
        if type(value) is float:
            return value
        if type(value) in (int, bool) or isinstance(value, float):
            return float(value)
        if isinstance(value, str):
            if (number := parse_number(value)) is not None:
                return float(number)
            if spells_missing(value):
                return math.nan
        elif is_missing(value):
            return math.nan
        elif kind_of(value) in ("number", "boolean"):
            return as_number(value)
        raise changed_kind(self.holds, value)


class TimeReader:
    """For dates and durations. `zoned` is None for a model whose file does not say."""

    def __init__(self, kind: str, zoned: bool | None) -> None:
        self.kind = kind
        self.holds = f"{kind}s"
        self._zoned = zoned

    def read(self, value: Any) -> float:
        if spells_missing(value) if isinstance(value, str) else is_missing(value):
            return math.nan
        if isinstance(value, str) and self.kind == "date":
            if (parsed := parse_date(value)) is None:
                raise changed_kind(self.holds, value, ": write a date as 2020-01-31")
            value = parsed
        if kind_of(value) != self.kind:
            raise changed_kind(self.holds, value)
        self.check_zone(is_zoned(value), str(value))
        return as_number(value)

    def check_zone(self, zoned: bool, example: str) -> None:
        if self.kind == "date" and self._zoned not in (None, zoned):
            was, now = ("without", "one") if zoned else ("with", "none")
            raise Unreadable(
                f"held times {was} a time zone in training, but now holds one with {now} "
                f"({example})",
                ": remove the zone, as training had it" if zoned else ": give the times their zone",
            )


class LevelReader:
    """For categories. It gives a level's position."""

    def __init__(self, levels: list[Label], is_complete: bool) -> None:
        self.levels = levels
        self._is_complete = is_complete
        self._is_text = bool(levels) and isinstance(levels[0], str)
        self.holds = "text" if self._is_text else "numbers"
        self._codes: dict[Any, float] = {level: float(code) for code, level in enumerate(levels)}
        self._has_long_integers = not self._is_text and any(
            isinstance(level, int) and abs(level) >= EXACT_INTEGERS for level in levels
        )

    @cached_property
    def missing(self) -> float:
        """What a missing value stands for: its spelling, if that is all that training saw of it."""
        if not (self._is_complete and self._is_text):
            return math.nan
        spelt = [code for level, code in self._codes.items() if spells_missing(level)]
        return spelt[0] if len(spelt) == 1 else math.nan

    @cached_property
    def _by_folded_text(self) -> dict[Any, float | None]:
        return _unique_codes(self._codes, folded)

    @cached_property
    def _by_number(self) -> dict[Any, float | None]:
        return _unique_codes(self._codes, parse_number)

    def read(self, value: Any) -> float:
        code = self._codes.get(value)
        if code is not None and not self._has_long_integers:
            return code
        if is_missing(value):
            return self.missing
        if kind_of(value) in ("date", "duration") and self.levels:
            raise changed_kind(self.holds, value)
        level = as_level(value)
        code = self._match_text(level) if self._is_text else self._match_number(level)
        if code is not None:
            return code
        if isinstance(level, str) and spells_missing(level):
            return self.missing
        raise UnseenLevel(
            f"has the unseen level {shown(level)}",
            ": declare it as a category in training, or fit with missing='impute'",
        )

    def _match_text(self, level: Label) -> float | None:
        text = str(level)
        code = self._codes.get(text)
        if code is None:
            code = self._by_folded_text.get(folded(text))
        if code is not None:
            return code
        if isinstance(level, str):
            return self._by_number.get(int(level)) if _BARE_CODE.fullmatch(level) else None
        # Another reader of the same file may have taken "01" or "true" for a number.
        if not self._by_number:
            raise changed_kind(self.holds, level)
        return self._by_number.get(level)

    def _match_number(self, level: Label) -> float | None:
        number = parse_number(level) if isinstance(level, str) else level
        if number is None:
            if self.levels and not spells_missing(str(level)):
                raise changed_kind(self.holds, level)
            return None
        if isinstance(number, float) and math.isinf(number):
            raise Unreadable("has an infinite value")
        if self._has_long_integers and isinstance(number, float) and abs(number) >= EXACT_INTEGERS:
            raise Unreadable(
                f"held long integers in training, but now holds a float that has lost digits "
                f"({number!r})",
                ": keep the column as integers",
            )
        return self._codes.get(number)


def _unique_codes(codes: dict[Any, float], key_of: Callable[[str], Any]) -> dict[Any, float | None]:
    """The code for each key, or None where several levels share it."""
    found: dict[Any, float | None] = {}
    for level, code in codes.items():
        if (key := key_of(level)) is not None:
            found[key] = None if key in found else code
    return found


Reader = NumberReader | TimeReader | LevelReader


def readers_for(columns: Iterable[dict[str, Any]]) -> list[Reader]:
    """A reader for each of a schema's columns."""
    return [_reader(column) for column in columns]


def _reader(column: dict[str, Any]) -> Reader:
    if column["kind"] in ("category", "ordered"):
        return LevelReader(column["levels"], column.get("complete", False))
    if column["kind"] in ("date", "duration"):
        return TimeReader(column["kind"], column.get("zoned"))
    return NumberReader(column["kind"])
