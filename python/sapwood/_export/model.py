"""Assembles the graph of a whole model."""

import json
from typing import Any

import numpy as np

from .. import _core
from .._base.internals import Internals
from .._types import Array
from . import decision
from .derived import derived_values
from .effects import terms_of_effects
from .graph import Graph, Value
from .inputs import read_inputs
from .links import INVERSES
from .trees import sum_of_trees


def build(model: Internals, params: dict[str, Any]) -> Any:
    """`params` are those that the core fitted it with."""
    schema = model._schema
    recipe = _core.recipe(model._model)
    graph = Graph(set(schema.names))
    inputs = read_inputs(graph, schema)
    terms = terms_of_effects(graph, inputs, recipe["effects"])
    if recipe["trees"]:
        columns = {position: one.value for position, one in enumerate(inputs)}
        used = {feature["column"] for group in recipe["trees"] for feature in group["features"]}
        if max(used) >= len(inputs):
            columns |= derived_values(inputs, _core.derived_columns(model._model)["recipes"], used)
        terms.append(sum_of_trees(graph, columns, recipe["trees"], len(recipe["starts"])))
    for role in ("offset", "exposure"):
        if params.get(role) is not None:
            values = inputs[schema.position(params[role], role)].value.as_column()
            terms.append(values.log() if role == "exposure" else values)
    scores = sum(terms, start=graph.constant(recipe["starts"]))
    outputs = _transformed(scores, recipe["transform"])
    if not schema.classes:
        graph.output("prediction", outputs.column(0), np.float64)
        return graph.model(type(model).__name__, _core.VERSION, {})
    chances = decision.both_classes(outputs) if len(schema.classes) == 2 else outputs
    if recipe["curves"]:
        chances = decision.calibrated(chances, recipe["curves"])
    labels = _labels(model._fitted.classes)
    codes = decision.predicted_codes(chances, model._model.threshold())
    graph.output("prediction", codes.look_up(labels), labels.dtype)
    graph.output("probabilities", chances, np.float64, len(labels))
    return graph.model(
        type(model).__name__, _core.VERSION, {"classes": json.dumps(labels.tolist())}
    )


def _transformed(scores: Value, transform: Any) -> Value:
    match transform:
        case {"mean": n_trees}:
            return scores / float(n_trees)
        case {"link": name}:
            return INVERSES[name](scores)
        case "one_versus_rest":
            # The logarithm of each class's own probability, which cannot all round to zero.
            scores = (scores > 0.0).choose(0.0, scores) - ((-scores.apply("Abs")).exp() + 1.0).log()
    powers = (scores - scores.apply("ReduceMax", [1])).exp()
    return powers / powers.row_sums()


def _labels(classes: Array) -> Array:
    """In a type that every runtime has."""
    kinds = {"i": np.int64, "u": np.uint64 if classes.itemsize == 8 else np.int64, "f": np.float64}
    return classes.astype((kinds | {"b": np.bool_}).get(classes.dtype.kind, object))
