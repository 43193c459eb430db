"""Reads one column of pandas, polars or pyarrow."""

import functools
import sys
from typing import Any

import numpy as np

from .column import EXACT_INTEGERS, Column, Kind, from_codes, read_array, read_objects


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


def read_series(series: Any, name: str) -> Column:
    """Reads a vector for which `library_of` has an answer."""
    match library_of(series):
        case "pandas":
            return _read_pandas(getattr(series, "array", series), name)
        case "polars":
            return _read_polars(series, name)
    return _read_arrow(series, name)


def _read_pandas(array: Any, name: str) -> Column:
    dtype = array.dtype
    if hasattr(dtype, "pyarrow_dtype"):
        return _read_arrow(array.__arrow_array__(), name)
    if dtype.name == "category":
        kind: Kind = "ordered" if dtype.ordered else "category"
        return from_codes(kind, array.codes, dtype.categories.tolist(), name)
    if dtype.name in ("str", "string"):
        codes, texts = array.factorize()
        return from_codes("text", codes, np.asarray(texts).tolist(), name)
    if dtype.name.startswith("period"):
        return read_array(np.asarray(array.to_timestamp()), name)
    if getattr(dtype, "tz", None) is not None:
        return _zoned(read_array(np.asarray(array.tz_convert(None)), name))
    if dtype.kind in "biuf" and dtype.na_value is sys.modules["pandas"].NA:
        filled = array.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0))
        return read_array(np.ma.array(filled, mask=array.isna()), name)
    return read_array(np.asarray(array), name)


def _read_polars(series: Any, name: str) -> Column:
    polars = sys.modules["polars"]
    dtype = series.dtype
    if dtype in (polars.String, polars.Categorical, polars.Enum):
        kind: Kind = "ordered"
        if dtype != polars.Enum:
            # A Categorical has no order of its own, and may list other columns' levels.
            kind = "text" if dtype == polars.String else "category"
            series = series.cast(polars.String)
            series = series.cast(polars.Enum(series.drop_nulls().unique().sort()))
        codes = series.to_physical().to_numpy()
        return from_codes(kind, codes, series.dtype.categories.to_list(), name)
    if dtype == polars.Boolean:
        return Column("boolean", series.cast(polars.Float64).to_numpy())
    if dtype.is_float() or dtype.is_integer():
        column = read_array(series.cast(polars.Float64).to_numpy(), name)
        if dtype.is_float() or not _is_rounded(column):
            return column
    elif dtype in (polars.Date, polars.Datetime, polars.Duration):
        column = read_array(series.to_numpy(), name)
        return _zoned(column) if getattr(dtype, "time_zone", None) else column
    return read_objects(series.to_list(), name)


def _read_arrow(array: Any, name: str) -> Column:
    pyarrow = sys.modules["pyarrow"]
    types = pyarrow.types
    if not isinstance(array, pyarrow.ChunkedArray):
        array = pyarrow.chunked_array([array])
    dtype = array.type
    if types.is_dictionary(dtype):
        return _read_dictionaries(array, "ordered" if dtype.ordered else "category", name)
    if types.is_string(dtype) or types.is_large_string(dtype):
        return _read_dictionaries(array.dictionary_encode(), "text", name)
    if types.is_boolean(dtype):
        return Column("boolean", array.cast("float64").to_numpy())
    if types.is_floating(dtype) or types.is_integer(dtype):
        column = read_array(array.cast("float64", safe=False).to_numpy(), name)
        if types.is_floating(dtype) or not _is_rounded(column):
            return column
    elif types.is_date(dtype) or types.is_timestamp(dtype) or types.is_duration(dtype):
        column = read_array(array.to_numpy(), name)
        return _zoned(column) if getattr(dtype, "tz", None) else column
    # Among these are decimals, which Arrow's own cast does not round to the nearest float.
    return read_objects(array.to_pylist(), name)


def _read_dictionaries(array: Any, kind: Kind, name: str) -> Column:
    """Joins the chunks here, since Arrow cannot where together they overflow their index type."""
    positions: dict[Any, int] = {}
    parts = [np.empty(0)]
    dictionary = None
    for chunk in array.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary = chunk.dictionary
            codes = [
                -1 if level is None else positions.setdefault(level, len(positions))
                for level in dictionary.to_pylist()
            ]
            lookup = np.array([*codes, -1])
        parts.append(lookup[chunk.indices.cast("int64").fill_null(-1).to_numpy()])
    return from_codes(kind, np.concatenate(parts), list(positions), name)


def _is_rounded(column: Column) -> bool:
    """Whether integers may have lost digits as floats."""
    return bool((abs(column.values) >= EXACT_INTEGERS).any())


def _zoned(column: Column) -> Column:
    column.zoned = True
    return column
