"""Hands the columns of NumPy, pandas, polars and pyarrow to the core, which reads their cells."""

import datetime
import decimal
import functools
import math
import numbers
import sys
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import _core
from .._parameters import plain
from .._types import Array
from .errors import shown

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_SECONDS_PER_DAY = 86_400
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
#: polars' types that Arrow lacks, or that it exports in a form of its own.
_NOT_ARROW = ("Null", "Object", "Int128", "UInt128")


class Cells(NamedTuple):
    """One column as the core takes it."""

    name: str
    #: Numbers, objects, or a column of Arrow's.
    data: Array | _core.ArrowColumn
    #: What numbers stand for. Dates and durations are in days, unless they have `ticks_per_day`.
    meaning: str = "number"
    ticks_per_day: int | None = None
    #: A bit for each row, which is clear for a missing value.
    validity: Array | None = None
    #: The values that `data` has the positions of.
    dictionary: "Cells | None" = None
    #: The last two take their levels from the dictionary, in its order.
    declared: Literal["numeric", "categorical", "dictionary", "ordered"] | None = None
    #: The time zone of dates.
    zone: str | None = None
    notation: dict[str, Any] | None = None
    #: Whether its text is from a file with no types, and so may be numbers or dates.
    is_untyped: bool = False

    def as_categorical(self) -> "Cells":
        has_levels = self.declared in ("dictionary", "ordered")
        return self if has_levels else self._replace(declared="categorical")


def library_of(data: Any) -> str:
    """The package that defines the type, or one of its bases, if it is one that we know."""
    kind: type = type(data)
    return _library_of_type(kind)


@functools.lru_cache(maxsize=256)
def _library_of_type(kind: type) -> str:
    for base in kind.__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("pandas", "polars", "pyarrow"):
            return package
    return ""


def pandas_arrays(frame: Any) -> list[Any]:
    """The values of each column of a pandas frame."""
    # Every public way builds a Series for each column, at ten times the cost.
    if hasattr(frame, "_iter_column_arrays"):
        return list(frame._iter_column_arrays())
    return [series.array for _, series in frame.items()]


def series_cells(series: Any, name: str) -> Cells:
    """For a vector for which `library_of` has an answer."""
    match library_of(series):
        case "pandas":
            return _pandas_cells(getattr(series, "array", series), name)
        case "polars" if series.dtype.base_type().__name__ in _NOT_ARROW:
            return object_cells(series.to_list(), name)
        case "polars":
            # A Series of polars 1.32 or earlier exports dates and categories as bare integers.
            return Cells(name, _core.arrow_table(series.to_frame())[0][0])
        case "pyarrow" if not hasattr(series, "chunks"):
            series = sys.modules["pyarrow"].chunked_array([series])
    return Cells(name, _core.arrow_column(series))


def _pandas_cells(array: Any, name: str) -> Cells:
    dtype = array.dtype
    if str(getattr(dtype, "storage", "")).startswith("pyarrow"):
        return series_cells(array.__arrow_array__(), name)
    if dtype.name == "category":
        levels = array_cells(_levels_of(dtype.categories), name)
        declared: Any = "ordered" if dtype.ordered else "dictionary"
        return Cells(name, _native(array.codes), dictionary=levels, declared=declared)
    if dtype.name.startswith("period"):
        return array_cells(np.asarray(array.to_timestamp()), name)
    if (zone := getattr(dtype, "tz", None)) is not None:
        return array_cells(np.asarray(array.tz_convert(None)), name)._replace(zone=_zone_name(zone))
    if dtype.kind in "biuf" and getattr(dtype, "na_value", None) is sys.modules["pandas"].NA:
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0))
        return array_cells(np.ma.array(filled, mask=array.isna()), name)
    return array_cells(np.asarray(array), name)


def _levels_of(categories: Any) -> Array:
    """Numbers and text as they are. Others, such as intervals and dates, are their text."""
    if categories.dtype.kind in "biuf" or categories.dtype.name in ("str", "string"):
        return np.asarray(categories)
    kept = bytes | numbers.Real | decimal.Decimal
    return np.array([one if isinstance(one, kept) else str(one) for one in categories], object)


def object_cells(values: list[Any], name: str) -> Cells:
    return Cells(name, np.fromiter(values, object, len(values)))


def array_cells(array: Array, name: str) -> Cells:
    """For a vector of NumPy's."""
    if isinstance(array, np.ma.MaskedArray):
        validity = np.packbits(~np.ma.getmaskarray(array), bitorder="little")
        return array_cells(array.data, name)._replace(validity=validity)
    match array.dtype.kind:
        case "b":
            return Cells(name, _native(array).view(np.uint8), "boolean")
        case "f" if array.dtype != np.float32:
            return Cells(name, np.require(array, np.float64, "A"))
        case "f" | "i" | "u":
            return Cells(name, _native(array))
        case "M" | "m":
            ticks, per_day = _ticks(array)
            return Cells(name, ticks, "date" if array.dtype.kind == "M" else "duration", per_day)
        case "c":
            raise ValueError(f"Complex data not supported, in column {name!r}")
    return Cells(name, np.require(array, object, "A"))


def _native(array: Array) -> Array:
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def _ticks(times: Array) -> tuple[Array, int]:
    """Times or durations as integers, and how many of those make a day."""
    unit = np.datetime_data(times.dtype)[0]
    unit = unit if unit in _TICKS_PER_SECOND else "ns" if unit in ("ps", "fs", "as") else "s"
    ticks = _native(times.astype(f"{times.dtype.kind}8[{unit}]", copy=False)).view(np.int64)
    return ticks, _SECONDS_PER_DAY * _TICKS_PER_SECOND[unit]


def _zone_name(zone: Any) -> str:
    """As Arrow has it: a name from the time zone database, or else an offset."""
    if name := getattr(zone, "key", None) or getattr(zone, "zone", None):
        return str(name)
    offset = zone.utcoffset(None)
    return str(datetime.timezone(offset)).removeprefix("UTC")[:6] if offset else "UTC"


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def plain_cell(value: Any) -> Any:
    """Any object in a form that the core knows. It calls this for all but the built-in types.

    A time becomes: whether it is a duration, its whole days, the nanoseconds left, and its zone.
    """
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64):
        return None if is_missing(value) else _time_parts(value)
    value = plain(value)
    if isinstance(value, str | bool):
        return str(value) if isinstance(value, str) else value
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError(f"some bytes are not UTF-8 ({shown(value)}): decode them") from None
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _number(value)
    if value is None or type(value).__name__ == "NAType":
        return None
    raise TypeError(
        f"each argument must be a string, a number or a date (found a {type(value).__name__})"
    )


def _number(value: Any) -> int | float:
    """An integer stays exact if it has up to 64 bits."""
    try:
        number = float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    is_integer = number.is_integer() and value == int(value)
    return int(value) if is_integer and -(2**63) <= int(value) < 2**64 else number


def _time_parts(time: Any) -> tuple[bool, int, int, str | None]:
    is_duration = isinstance(time, datetime.timedelta | np.timedelta64)
    if isinstance(time, np.generic):
        ticks, per_day = _ticks(np.array([time]))
        days, rest = divmod(int(ticks[0]), per_day)
        return is_duration, days, rest * (_SECONDS_PER_DAY * 10**9 // per_day), None
    # Only pandas' times have nanoseconds.
    nanoseconds = getattr(time, "nanosecond", 0) + getattr(time, "nanoseconds", 0)
    zone = getattr(time, "tzinfo", None)
    if isinstance(time, datetime.datetime):
        time = (time if zone else time.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(time, datetime.date):
        time = time - _EPOCH.date()
    nanoseconds += (time.seconds * 10**6 + time.microseconds) * 1000
    return is_duration, time.days, nanoseconds, _zone_name(zone) if zone else None
