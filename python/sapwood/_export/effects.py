"""The sum of a linear model's effects."""

from typing import Any

import numpy as np

from .graph import Graph, Value
from .inputs import Input


def terms_of_effects(
    graph: Graph, inputs: list[Input], effects: list[dict[str, Any]]
) -> list[Value]:
    """Each has shape (rows, scores). A value that the model would refuse makes its row NaN."""
    factors = [effect for effect in effects if "table" in effect]
    terms = [inputs[effect["column"]].value.look_up(effect["table"]) for effect in factors]
    if not (lines := [effect for effect in effects if "table" not in effect]):
        return terms
    centres, slopes, missing = (
        np.array([line[key] for line in lines]) for key in ("centre", "slopes", "missing")
    )
    numbers = graph.side_by_side([inputs[line["column"]].value.as_column() for line in lines])
    if np.isnan(missing).all():
        return [*terms, (numbers - centres).apply("MatMul", slopes)]
    is_missing = numbers.is_nan()
    return [
        *terms,
        is_missing.choose(0.0, numbers - centres).apply("MatMul", slopes),
        is_missing.cast(np.float64).apply("MatMul", missing),
    ]
