"""One input for each of the user's columns, read as the model reads it."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core, _input
from .._input.column import EXACT_INTEGERS
from .._types import Floats
from .graph import ML_DOMAIN, Graph, Value

_UNITS = {
    "date": "days since 1970-01-01 in UTC",
    "duration": "days",
    "boolean": "0 or 1",
}


@dataclass(frozen=True)
class Input:
    #: With shape (rows,): float64 numbers, or for a category the core's slots, as int64.
    value: Value
    column: dict[str, Any]


def read_inputs(graph: Graph, schema: _input.Schema) -> list[Input]:
    return [Input(_read(graph, column), column) for column in schema.columns]


def _read(graph: Graph, column: dict[str, Any]) -> Value:
    name, levels = column["name"], column["levels"]
    markers = (column.get("notation") or {}).get("missing") or []
    spellings = list(dict.fromkeys(["", *_core.MISSING_SPELLINGS, *markers]))
    if column["kind"] == "text":
        # Apart from its words, a tree can only ask whether free text is missing.
        texts = graph.input(name, object, "any text, or empty text for a missing value")
        blanks = [text for text in spellings if np.isnan(_encoded(column, text)).any()]
        keys = {"keys_strings": blanks, "values_int64s": [1] * len(blanks)}
        return texts.apply("LabelEncoder", domain=ML_DOMAIN, default_int64=0, **keys).look_up(
            [0, np.nan]
        )
    if any(isinstance(level, str) or abs(level) >= EXACT_INTEGERS for level in levels):
        texts = graph.input(name, object, "a level, or empty text for a missing value")
        slots = {str(level): code for code, level in enumerate(levels)}
        for text in spellings:
            slots.setdefault(text, _slot(column, text))
        keys = {"keys_strings": list(slots), "values_int64s": list(slots.values())}
        return texts.apply("LabelEncoder", domain=ML_DOMAIN, default_int64=len(levels), **keys)
    unit = "a level" if levels else _UNITS.get(column["kind"], "a number")
    numbers = graph.input(name, np.float64, f"{unit}, or NaN for a missing value")
    for marker in _numbers_among(markers):
        if np.isnan(_encoded(column, marker)).any():
            numbers = numbers.apply("Equal", marker).choose(np.nan, numbers)
    if not levels:
        return numbers
    # Adding zero makes -0.0 the key 0.0.
    codes = (numbers + 0.0).apply(
        "LabelEncoder",
        domain=ML_DOMAIN,
        keys_tensor=np.array(levels, np.float64),
        values_tensor=np.arange(len(levels)),
        default_tensor=np.array([len(levels)]),
    )
    return numbers.is_nan().choose(len(levels) + 1, codes)


def _numbers_among(texts: list[str]) -> list[float]:
    return [float(text) for text in texts if text.removeprefix("-").replace(".", "", 1).isdecimal()]


def _encoded(column: dict[str, Any], value: Any) -> Floats:
    """What the model's own reader makes of one value. Nothing, if it refuses that."""
    schema = _input.Schema([column], True, [])
    with warnings.catch_warnings(action="ignore"):
        try:
            return _input.matrix_column(_input.encode({column["name"]: [value]}, schema, ""), 0)
        except ValueError:
            return np.empty(0)


def _slot(column: dict[str, Any], text: str) -> int:
    n_levels = len(column["levels"])
    code = next(iter(_encoded(column, text)), -1)
    return n_levels + 1 if np.isnan(code) else int(code) if 0 <= code < n_levels else n_levels
