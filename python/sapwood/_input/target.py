"""Reads targets and weights."""

import re
import sys
import warnings

import numpy as np

from .._parameters import plain
from .._types import Array, Floats, Indices, Label, Vector
from .column import is_missing, read_array, read_series
from .source import as_array, as_narwhals, is_pandas_array


def _conversion_warning() -> type[Warning]:
    """scikit-learn's own category, if anything could be filtering by that."""
    return getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)


def _as_vector(values: Vector, name: str) -> Array:
    if values is None:
        raise ValueError(f"this requires {name} to be passed, but the target {name} is None")
    if isinstance(values, str):
        raise ValueError(f"{name} is the text {values!r}: pass the column itself, not its name")
    wrapped = as_narwhals(values)
    if wrapped is not None and wrapped.shape[1:] in ((), (1,)):
        # Converting to NumPy would give a null in a pyarrow dictionary some level.
        series = wrapped[:, 0] if len(wrapped.shape) == 2 else wrapped
        _refuse_gaps(series.is_null().to_numpy(), name)
    array = as_array(values, name) if wrapped is None else np.asarray(wrapped.to_numpy())
    if isinstance(array, np.ma.MaskedArray):
        array = np.array(array.tolist(), dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        message = (
            f"A column-vector {name} was passed when a 1d array was expected; it is read as one"
        )
        warnings.warn(message, _conversion_warning(), stacklevel=5)
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array with one entry for each row, but has shape "
            f"{array.shape}; "
            "several targets are not supported"
        )
    return array


def _refuse_gaps(is_gap: Array, name: str, what: str = "missing (NaN)") -> None:
    if is_gap.any():
        raise ValueError(f"{name} is {what} in row {is_gap.argmax()}: drop that row")


def read_values(y: Vector, name: str = "y") -> Floats:
    """A numeric vector with no gaps or infinities."""
    column = read_array(_as_vector(y, name), name)
    _refuse_gaps(np.isnan(column.values), name)
    if column.kind != "number" and len(column.values):
        found = f"text such as {column.levels[0]!r}" if column.levels else f"{column.kind}s"
        advice = "; to predict classes, use a classifier" if name == "y" and column.levels else ""
        raise ValueError(f"{name} must be numbers, but holds {found}{advice}")
    _refuse_gaps(np.isinf(column.values), name, "infinite")
    return column.values


def read_labels(y: Vector, name: str = "y") -> tuple[Array, Indices]:
    """The sorted distinct labels, in their own type, and each row's position in them."""
    array = _as_vector(y, name)
    if array.dtype.kind in "OT":
        values = array.tolist()
        distinct = dict.fromkeys(values)
        if any(map(is_missing, distinct)):
            _refuse_gaps(np.array([is_missing(value) for value in values]), name)
        is_text = {isinstance(label, str) for label in distinct}
        if is_text == {True}:
            positions = {label: code for code, label in enumerate(sorted(distinct))}
            codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
            return np.array([str(label) for label in positions], dtype=object), codes
        if len(is_text) > 1:
            raise ValueError(f"Unknown label type: {name} mixes text with other values")
        array = np.array([plain(value) for value in values])
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in {name}")
    if array.dtype.kind not in "biufUS" or (
        array.dtype == np.uint64 and array.max(initial=0) >= 2**63
    ):
        raise ValueError(
            f"Unknown label type: {name} must be text, integers or booleans, not {array.dtype}"
        )
    if array.dtype.kind == "f":
        read_values(array, name)
        if (fractional := array != np.floor(array)).any():
            raise ValueError(
                f"Unknown label type: continuous. {name} has values such as "
                f"{array[fractional][0]}, "
                "which are not classes; to predict a quantity, use a regressor"
            )
    if array.dtype.kind == "S":
        array = np.char.decode(array)
    classes = np.unique(array)
    return classes, np.searchsorted(classes, array)


def declared_classes(y: Vector) -> list[Label]:
    """The levels of a categorical target in their declared order, used or not; else no levels."""
    series = as_narwhals(sys.modules["pandas"].Series(y) if is_pandas_array(y) else y)
    if series is None:
        return []
    column = read_series(series[:, 0] if len(series.shape) == 2 else series, "y")
    return column.levels if column.kind in ("category", "ordered") else []


def read_codes(values: Vector, name: str, n_rows: int) -> tuple[Indices, bool]:
    """Each row's rank among the distinct values, of any type, and whether they are text."""
    array = _as_vector(values, name)
    if len(array) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(array)}")
    is_text = False
    if array.dtype.kind not in "biu":
        column = read_array(array, name)
        array, is_text = column.values, column.is_categorical
        _refuse_gaps(np.isnan(array), name)
    return np.unique(array, return_inverse=True)[1], is_text


def type_name(labels: Array) -> str:
    """The name under which a model file records the type of its labels."""
    return "str" if labels.dtype.kind == "U" else labels.dtype.name


def typed_labels(labels: list[Label], name: str | None) -> Array:
    """The labels in the type that `type_name` gave; None lets NumPy choose."""
    if name is not None and not re.fullmatch(r"str|object|bool|(u?int|float)\d+", name):
        raise ValueError(f"labels cannot be of type {name!r}")
    return np.array(labels, dtype=name)


def read_weights(sample_weight: Vector, n_rows: int) -> Floats | None:
    """One weight for each row, or None."""
    if sample_weight is None:
        return None
    if (shape := np.asarray(sample_weight).shape) != (n_rows,):
        raise ValueError(f"sample_weight has shape {shape}, but there are {n_rows} rows")
    weights = read_values(sample_weight, "sample_weight")
    if (negative := weights < 0).any():
        raise ValueError(f"sample_weight is negative in row {negative.argmax()}")
    if n_rows and not weights.any():
        raise ValueError("sample_weight is zero in every row")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("the sum of sample_weight overflows: scale the weights down")
    return weights
