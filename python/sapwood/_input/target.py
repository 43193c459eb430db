"""Reads targets and weights."""

import re
import sys
from typing import Any

import numpy as np

from .. import _core
from .._parameters import plain
from .._types import Array, Floats, Indices, Label, Vector
from .cells import is_missing, library_of
from .column import EXACT_INTEGERS, Column
from .containers import as_array, as_narwhals, as_table, is_vector, read_vector
from .errors import CellError, NoRowsError, shown, warn_user

_FEW_LABELS = 1000


def _conversion_warning() -> type[Warning]:
    """scikit-learn's own category, if anything could be filtering by that."""
    return getattr(sys.modules.get("sklearn.exceptions"), "DataConversionWarning", UserWarning)


def _one_column(values: Vector, name: str) -> Vector:
    """A library's own vector, or else an array."""
    if values is None:
        raise ValueError(f"this requires {name} to be passed, but the target {name} is None")
    if isinstance(values, str):
        raise ValueError(f"{name} is the text {values!r}: pass the column itself, not its name")
    values = as_table(values)
    if library_of(values) and is_vector(values):
        return values
    wrapped = as_narwhals(values)
    if wrapped is not None and wrapped.shape[1:] == (1,):
        return wrapped[:, 0].to_native()
    array = as_array(values, name) if wrapped is None else np.asarray(wrapped.to_numpy())
    if array.ndim == 2 and array.shape[1] == 1:
        message = (
            f"A column-vector {name} was passed when a 1d array was expected; it is read as one"
        )
        warn_user(message, _conversion_warning())
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{name} should be a 1d array with one entry for each row, but has shape "
            f"{array.shape}; "
            "several targets are not supported"
        )
    return array


def _refuse_rows(is_unusable: Array, name: str, what: str = "missing (NaN)") -> None:
    if is_unusable.any():
        template = f"{name} is {what} in row {{row}}: drop that row"
        raise CellError(None, int(is_unusable.argmax()), template)


def _read_complete(values: Vector, name: str) -> Column:
    column = read_vector(_one_column(values, name), name)
    _refuse_rows(np.isnan(column.values), name)
    return column


def read_values(y: Vector, name: str = "y") -> Floats:
    """A numeric vector with no missing values or infinities."""
    column = _read_complete(y, name)
    values = column.values
    if column.levels and not isinstance(column.levels[0], str):
        values = column.recoded(column.levels)
    elif column.kind not in ("number", "boolean") and len(values):
        texts = [str(level) for level in column.levels]
        odd = next((text for text in texts if _core.parse_number(text) is None), None)
        found = f"text such as {shown(odd or texts[0])}" if texts else f"{column.kind}s"
        advice = "; to predict classes, use a classifier" if name == "y" and texts else ""
        raise ValueError(f"{name} must be numbers, but holds {found}{advice}")
    _refuse_rows(np.isinf(values), name, "infinite")
    return values


def _as_labels(y: Vector, name: str) -> Array:
    vector = _one_column(y, name)
    if library_of(vector) == "pyarrow" and vector.null_count:
        # Converting to NumPy would give a null in a dictionary some level.
        _refuse_rows(np.asarray(vector.is_null()), name)
    if isinstance(vector, np.ma.MaskedArray):
        return np.array(vector.tolist(), dtype=object)
    return np.asarray(vector.to_numpy() if library_of(vector) == "polars" else vector)


def read_labels(y: Vector, name: str = "y") -> tuple[Array, Indices]:
    """The sorted distinct labels, in their own type, and each row's position in them."""
    array = _as_labels(y, name)
    if array.dtype.kind in "OT":
        values = array.tolist()
        distinct = dict.fromkeys(values)
        if any(map(is_missing, distinct)):
            _refuse_rows(np.array([is_missing(value) for value in values]), name)
        is_text = {isinstance(label, str) for label in distinct}
        if is_text == {True}:
            positions = {label: code for code, label in enumerate(sorted(distinct))}
            codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
            return np.array([str(label) for label in positions], dtype=object), codes
        if len(is_text) > 1:
            odd = shown(next(label for label in distinct if not isinstance(label, str)))
            raise ValueError(f"Unknown label type: {name} mixes text with other values ({odd})")
        array = as_array([plain(value) for value in values], name)
        if array.dtype == object and all(map(_is_short_number, distinct)):
            array = np.array(array.tolist())
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, in {name}")
    if len(array) and isinstance(array[0], bytes):
        raise ValueError(
            f"Unknown label type: {name} holds bytes ({shown(plain(array[0]))}): decode them"
        )
    if array.dtype.kind not in "biufU":
        raise ValueError(
            f"Unknown label type: {name} must be text, integers of 64 bits or booleans, not "
            f"{shown(array[0]) if len(array) else array.dtype}: convert it, as with astype(str)"
        )
    if array.dtype.kind == "f":
        read_values(array, name)
        if (fractional := array != np.floor(array)).any():
            raise ValueError(
                f"Unknown label type: continuous. {name} has values such as "
                f"{array[fractional][0]}, "
                "which are not classes; to predict a quantity, use a regressor"
            )
    return _coded(array)


def _coded(labels: Array) -> tuple[Array, Indices]:
    is_whole = labels.dtype.kind in "biu" and len(labels) > _FEW_LABELS
    if is_whole and (least := labels.min()) >= 0 and (most := labels.max()) < _FEW_LABELS:
        # To count them takes a fifth of the time of a search.
        places = labels.astype(np.intp, copy=False)
        occurs = np.ones(2, bool) if (least, most) == (0, 1) else np.bincount(places) > 0
        codes: Array = places if occurs.all() else (np.cumsum(occurs) - 1)[places]
        return np.flatnonzero(occurs).astype(labels.dtype), codes
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels)


def _is_short_number(value: Any) -> bool:
    """Whether it stays exact in an array that mixes it with floats."""
    return isinstance(value := plain(value), int | float) and abs(value) < EXACT_INTEGERS


def declared_classes(y: Vector) -> list[Label]:
    """The levels of a categorical target in their declared order, used or not; else no levels."""
    if not library_of(y):
        return []
    column = read_vector(_one_column(y, "y"), "y")
    return column.levels if column.kind in ("category", "ordered") else []


def read_codes(values: Vector, name: str, n_rows: int) -> tuple[Indices, bool]:
    """Each row's rank among the distinct values, of any type, and whether they are text."""
    array = _as_labels(values, name)
    if len(array) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(array)}")
    column = _read_complete(array, name)
    # Numbers as they were given, since float64 can merge integers.
    keys: Array = array if column.kind == "number" else column.values
    if keys.dtype.kind == "i" and len(keys) and 0 <= keys.min() <= keys.max() < 2 * len(keys):
        # Counting is several times as quick as sorting.
        return (np.cumsum(np.bincount(keys) > 0) - 1)[keys], column.is_categorical
    return np.unique(keys, return_inverse=True)[1], column.is_categorical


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
    if isinstance(sample_weight, str):
        raise ValueError(
            f"sample_weight is the text {sample_weight!r}: pass the column itself, not its name"
        )
    if (shape := np.asarray(sample_weight).shape) != (n_rows,):
        raise ValueError(f"sample_weight has shape {shape}, but there are {n_rows} rows")
    weights = read_values(sample_weight, "sample_weight")
    if (negative := weights < 0).any():
        row = int(negative.argmax())
        raise CellError(None, row, f"sample_weight is negative ({weights[row]:g}) in row {{row}}")
    if n_rows and not weights.any():
        raise NoRowsError("sample_weight is zero in every row")
    with np.errstate(over="ignore"):
        if np.isinf(weights.sum()):
            raise ValueError("the sum of sample_weight overflows: scale the weights down")
    return weights
