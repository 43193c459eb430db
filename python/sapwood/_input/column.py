"""One column as float64, with NaN for missing values, and how arrays and objects become one."""

import datetime
import decimal
import numbers
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from .._parameters import plain
from .._types import Array, Floats, Indices, Label
from .errors import CellError, shown

#: "text" is categories whose levels nobody declared.
Kind = Literal["number", "boolean", "date", "duration", "text", "category", "ordered"]

#: From here on, float64 cannot tell neighbouring integers apart.
EXACT_INTEGERS = 2**53

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass
class Column:
    kind: Kind
    #: Numbers, days, or positions in `levels`.
    values: Floats
    levels: list[Label] = field(default_factory=list)
    #: The numbers as given, where float64 could merge some that serve as levels.
    exact: Array | None = None
    #: Whether dates came with a time zone.
    zoned: bool = False

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("text", "category", "ordered")

    def take(self, rows: Indices) -> "Column":
        exact = None if self.exact is None else self.exact[rows]
        return replace(self, values=self.values[rows], exact=exact)

    def counts(self) -> Array:
        """The rows that hold each level."""
        return np.bincount(
            self.values[~np.isnan(self.values)].astype(np.intp), minlength=len(self.levels)
        )

    def recoded(self, numbers: Any) -> Floats:
        """The values, with each level replaced by its entry in `numbers`."""
        codes = np.fmin(self.values, len(self.levels)).astype(np.intp)
        return np.append(np.asarray(numbers, dtype=np.float64), np.nan)[codes]

    def as_categories(self, name: str) -> "Column":
        """A numeric column with each distinct number as a level."""
        if self.is_categorical:
            return self
        if (infinite := np.isinf(self.values)).any():
            template = f"column {name!r} has an infinite value in row {{row}}"
            raise CellError(name, int(infinite.argmax()), template)
        missing = np.isnan(self.values)
        present = (self.values if self.exact is None else self.exact)[~missing]
        distinct = np.unique(present)
        codes = np.full(len(missing), np.nan)
        codes[~missing] = np.searchsorted(distinct, present)
        return Column("text", codes, [as_level(number) for number in distinct.tolist()])


def from_codes(kind: Kind, codes: Array, levels: list[Any], name: str) -> Column:
    """A column from positions in `levels`, among which a negative one or NaN is missing."""
    values = np.where(codes < 0, np.nan, codes.astype(np.float64))
    if not set(map(type, levels)) <= {str}:
        try:
            levels = [as_level(level) for level in levels]
        except UnicodeDecodeError as error:
            raise _undecodable(name, error) from None
        if len({isinstance(level, str) for level in levels}) > 1:
            levels = [str(level) for level in levels]
    column = Column(kind, values, levels)
    distinct = sorted(set(levels)) if kind == "text" else list(dict.fromkeys(levels))
    if distinct == levels:
        return column
    positions = {level: code for code, level in enumerate(distinct)}
    return Column(kind, column.recoded([positions[level] for level in levels]), distinct)


def _undecodable(name: str, error: UnicodeDecodeError) -> ValueError:
    return ValueError(f"{name} holds bytes that are not UTF-8 ({shown(error.object)}): decode them")


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_level(value: Any) -> Label:
    value = plain(value)
    if isinstance(value, decimal.Decimal):
        value = int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT_INTEGERS:
        return int(value)
    if isinstance(value, bytes):
        return value.decode()
    return value if type(value) in (bool, int, float) else str(value)


def read_array(array: Array, name: str) -> Column:
    if isinstance(array, np.ma.MaskedArray) and array.dtype.kind in "biufMm":
        column = read_array(array.data, name)
        column.values = np.where(np.ma.getmaskarray(array), np.nan, column.values)
        return column
    match array.dtype.kind:
        case "b":
            return Column("boolean", array.astype(np.float64))
        case "i" | "u":
            return Column("number", array.astype(np.float64), exact=array)
        case "f":
            return Column("number", np.require(array, np.float64, "A"))
        case "M" | "m":
            # Whole days and the rest apart, so that the unit cannot change the rounding.
            days = array.astype(f"{array.dtype.kind}8[D]")
            rest = (array - days) / np.timedelta64(1, "D")
            return Column(
                "date" if array.dtype.kind == "M" else "duration", days.astype(np.int64) + rest
            )
        case "c":
            raise ValueError(f"Complex data not supported, in {name}")
    return read_objects(array.tolist(), name)


def read_objects(values: list[Any], name: str) -> Column:
    try:
        distinct = [value for value in dict.fromkeys(values) if not is_missing(value)]
        kinds = {kind_of(value) for value in {type(one): one for one in distinct}.values()}
    except TypeError as error:
        raise TypeError(
            f"in {name}, each argument must be a string, a number or a date ({error})"
        ) from None
    if "text" in kinds or not kinds:
        return from_codes(
            "text", _looked_up(values, distinct, range(len(distinct))), distinct, name
        )
    if kinds == {"number", "boolean"}:
        kinds = {"number"}
    if len(kinds) > 1:
        examples = {kind_of(value): value for value in distinct}
        mixture = " and ".join(f"{kind}s ({shown(examples[kind])})" for kind in sorted(kinds))
        raise ValueError(f"{name} mixes {mixture}")
    column = Column(kinds.pop(), _looked_up(values, distinct, map(as_number, distinct)))
    if column.kind == "number" and not all(isinstance(value, float) for value in distinct):
        column.exact = np.fromiter(map(plain, values), object, len(values))
    if column.kind == "date":
        zoned = {is_zoned(value) for value in distinct}
        if len(zoned) > 1:
            raise ValueError(f"{name} mixes times with and without a time zone")
        column.zoned = zoned.pop()
    return column


def _looked_up(values: list[Any], distinct: list[Any], numbers: Any) -> Floats:
    found = dict(zip(distinct, numbers, strict=True))
    return np.fromiter((found.get(value, np.nan) for value in values), np.float64, len(values))


def kind_of(value: Any) -> Kind:
    if isinstance(value, str | bytes):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, datetime.date | np.datetime64):
        return "date"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "duration"
    if isinstance(value, numbers.Real | decimal.Decimal):
        return "number"
    raise TypeError(f"found a {type(value).__name__}")


def is_zoned(value: Any) -> bool:
    return getattr(value, "tzinfo", None) is not None


def as_number(value: Any) -> float:
    """A number, or the days of a date or duration, with the rounding of `read_array`."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(read_array(np.array([value]), "").values[0])
    # Only pandas' times have nanoseconds.
    nanoseconds = getattr(value, "nanosecond", 0) + getattr(value, "nanoseconds", 0)
    if isinstance(value, datetime.datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        nanoseconds += (value.seconds * 10**6 + value.microseconds) * 1000
        return float(value.days + nanoseconds / 86_400e9)
    try:
        return float(value)
    except OverflowError:
        return np.inf if value > 0 else -np.inf
