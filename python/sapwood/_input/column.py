"""Reads one column of any library and type as float64, with NaN for gaps."""

import datetime
import decimal
import numbers
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from .._parameters import plain
from .._types import Array, Floats, Label
from .errors import CellError

#: "text" is categories whose levels nobody declared.
Kind = Literal["number", "date", "duration", "text", "category", "ordered"]

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass
class Column:
    kind: Kind
    #: Numbers, days, or positions in `levels`.
    values: Floats
    levels: list[Label] = field(default_factory=list)
    #: The integers as given, since float64 would merge large ones that serve as levels.
    exact: Any = None

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("text", "category", "ordered")

    def counts(self) -> Array:
        """The rows that hold each level."""
        return np.bincount(
            self.values[~np.isnan(self.values)].astype(np.intp), minlength=len(self.levels)
        )

    def recoded(self, numbers: Any) -> Floats:
        """The values, with each level replaced by its entry in `numbers`."""
        codes = np.nan_to_num(self.values, nan=len(self.levels)).astype(np.intp)
        return np.append(np.asarray(numbers, dtype=np.float64), np.nan)[codes]

    def as_categories(self, name: str) -> "Column":
        """A numeric column with each distinct number as a level."""
        if self.is_categorical:
            return self
        if (infinite := np.isinf(self.values)).any():
            template = f"column {name!r} has an infinite value in row {{row}}"
            raise CellError(name, int(infinite.argmax()), template)
        missing = np.isnan(self.values)
        present = (self.values if self.exact is None else np.asarray(self.exact))[~missing]
        distinct, codes = np.unique(present), np.full(len(missing), np.nan)
        codes[~missing] = np.searchsorted(distinct, present)
        return Column("text", codes, [_as_level(number) for number in distinct.tolist()])


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _as_level(value: Any) -> Label:
    value = plain(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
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
        case "b" | "i" | "u" | "f":
            exact = array if array.dtype.kind in "iu" else None
            return Column("number", np.require(array, np.float64, "A"), exact=exact)
        case "M" | "m":
            # Whole days and the rest apart, so that the unit cannot change the rounding.
            days = array.astype(f"{array.dtype.kind}8[D]")
            rest = (array - days) / np.timedelta64(1, "D")
            return Column(
                "date" if array.dtype.kind == "M" else "duration", days.astype(np.int64) + rest
            )
        case "c":
            raise ValueError(f"Complex data not supported, in {name}")
    return _read_objects(array.tolist(), name)


def read_series(series: Any, name: str) -> Column:
    """Reads a narwhals series."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    native = series.to_native()
    if dtype == nw.Categorical and hasattr(getattr(native, "dtype", None), "pyarrow_dtype"):
        return read_series(nw.from_native(native.array.__arrow_array__(), series_only=True), name)
    if (
        dtype in (nw.Int64, nw.UInt64, nw.Int128)
        and not series.is_null().all()
        and max(series.max(), -int(series.min())) > 2**53
    ):
        return (
            _read_objects(series.to_list(), name)
            if series.null_count()
            else read_array(series.to_numpy(), name)
        )
    if dtype.is_numeric() or dtype == nw.Boolean:
        return read_array(series.cast(nw.Float64).to_numpy(), name)
    if dtype.is_temporal():
        return read_array(series.to_numpy(), name)
    values = series.to_list()
    if dtype not in (nw.Categorical, nw.Enum):
        return _read_objects(values, name)
    if dtype == nw.Enum:
        declared = list(dtype.categories)
    elif series.implementation.is_pyarrow():
        declared = (
            native.unify_dictionaries().chunk(0).dictionary.drop_null().to_pylist()
            if native.num_chunks
            else []
        )
    elif hasattr(native.dtype, "ordered"):
        declared = native.dtype.categories.tolist()
    else:
        # A polars Categorical has no order of its own.
        declared = sorted({value for value in values if not is_missing(value)})
    codes = {level: code for code, level in enumerate(declared)}
    kind: Kind = "ordered" if nw.is_ordered_categorical(series) else "category"
    found = np.fromiter((codes.get(value, np.nan) for value in values), np.float64, len(values))
    levels = [_as_level(level) for level in declared]
    is_mixed = len({isinstance(level, str) for level in levels}) > 1
    return Column(kind, found, [str(level) for level in levels] if is_mixed else levels)


def _read_objects(values: list[Any], name: str) -> Column:
    try:
        distinct = [value for value in dict.fromkeys(values) if not is_missing(value)]
        kinds = {_kind_of(value) for value in distinct}
    except TypeError as error:
        raise TypeError(
            f"in {name}, each argument must be a string, a number or a date ({error})"
        ) from None
    if kinds in ({"number"}, {"date"}, {"duration"}):
        column = Column(kinds.pop(), np.empty(0))
        if (
            all(isinstance(value, numbers.Integral) for value in distinct)
            and column.kind == "number"
        ):
            column.exact = np.array(values, dtype=object)
        codes = {value: _as_number(value) for value in distinct}
    elif "text" in kinds or not kinds:
        texts = {value: str(_as_level(value)) for value in distinct}
        column = Column("text", np.empty(0), [*sorted(set(texts.values()))])
        positions = {level: float(code) for code, level in enumerate(column.levels)}
        codes = {value: positions[text] for value, text in texts.items()}
    else:
        raise ValueError(f"{name} mixes {' and '.join(f'{kind}s' for kind in sorted(kinds))}")
    column.values = np.fromiter((codes.get(v, np.nan) for v in values), np.float64, len(values))
    return column


def _kind_of(value: Any) -> Kind:
    if isinstance(value, str | bytes):
        return "text"
    if isinstance(value, datetime.date | np.datetime64):
        return "date"
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return "duration"
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        return "number"
    raise TypeError(f"found a {type(value).__name__}")


def _as_number(value: Any) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(read_array(np.array([value]), "").values[0])
    if isinstance(value, datetime.datetime):
        value = (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        return value.days + (value.seconds * 10**6 + value.microseconds) / 86_400e6
    return float(value)
