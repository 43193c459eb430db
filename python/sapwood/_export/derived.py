"""The columns that boosting makes from the user's own."""

from collections.abc import Collection
from typing import Any

import numpy as np

from .calendar import date_parts
from .graph import ML_DOMAIN, Value
from .inputs import Input

#: What stands for a missing value in a pair of codes.
_MISSING_IN_PAIR = 2**32 - 1
_OPERATORS = {"sum": "Add", "difference": "Sub", "ratio": "Div"}


def derived_values(
    inputs: list[Input], recipes: list[dict[str, Any]], used: Collection[int]
) -> dict[int, Value]:
    """Those that some split reads, by their positions, which follow those of the inputs."""
    calendars: dict[int, dict[str, Value]] = {}
    values = {}
    for position, recipe in enumerate(recipes, len(inputs)):
        if position not in used:
            continue
        match recipe:
            case {"calendar": {"column": column, "part": part}}:
                if column not in calendars:
                    date = inputs[column]
                    calendars[column] = date_parts(date.value, date.column.get("zone"))
                values[position] = calendars[column][part]
            case {"count": {"column": column, "counts": counts}}:
                values[position] = inputs[column].value.look_up([*counts, 0, np.nan])
            case {"pair": {"columns": [first, second], "pairs": pairs}}:
                values[position] = _pair(inputs[first], inputs[second], pairs)
            case {"cross": {"columns": [first, second], "operation": operation}}:
                result = inputs[first].value.apply(_OPERATORS[operation], inputs[second].value)
                values[position] = (result.apply("Abs") < np.inf).choose(result, np.nan)
            case _:
                name = inputs[recipe["words"]["column"]].column["name"]
                raise ValueError(
                    f"the model reads the words of column {name!r}, which cannot be exported: fit "
                    "it without that column, or with it in categorical_features"
                )
    return values


def _pair(first: Input, second: Input, pairs: list[list[int]]) -> Value:
    """The slot of the pair's level. One that training did not keep is a missing value."""
    sizes = np.array([len(one.column["levels"]) for one in (first, second)])
    codes = np.array(pairs, np.int64).reshape(-1, 2)
    slots = np.where(codes == _MISSING_IN_PAIR, sizes + 1, codes)
    stride = int(sizes[1]) + 2
    return (first.value * stride + second.value).apply(
        "LabelEncoder",
        domain=ML_DOMAIN,
        keys_tensor=slots[:, 0] * stride + slots[:, 1],
        values_tensor=np.arange(len(slots)),
        default_tensor=np.array([len(slots) + 1]),
    )
