"""From a classifier's probabilities to calibrated ones, and from those to a label.

ONNX Runtime drops a `Mul` by what float32 rounds to 1 and an `Add` of what it rounds to 0, so such
steps are written in other ways.
"""

from typing import Any

import numpy as np

from .._base.estimator import TIED
from .graph import Value, last_at_or_below
from .links import logistic


def both_classes(second: Value) -> Value:
    """From a column with the probability of the second."""
    return second.graph.side_by_side([1.0 - second, second])


def calibrated(chances: Value, curves: list[dict[str, Any]]) -> Value:
    """As the core's `calibrate`: one curve is for the second of two classes."""
    if len(curves) == 1:
        return both_classes(_curve(curves[0], chances.column(1), chances.column(0)).as_column())
    columns = []
    for position, curve in enumerate(curves):
        # Summed, since 1 less a probability near 1 has no digits left.
        rest = (chances * (np.arange(len(curves)) != position).astype(float)).row_sums().column(0)
        columns.append(_curve(curve, chances.column(position), rest).as_column())
    mapped = chances.graph.side_by_side(columns)
    total = mapped.row_sums()
    return total.apply("Equal", 0.0).choose(1 / len(curves), mapped / total)


def _curve(curve: dict[str, Any], chance: Value, rest: Value) -> Value:
    if line := curve.get("sigmoid"):
        log_odds = chance.apply("Sum", line["floor"]).log() - rest.apply("Sum", line["floor"]).log()
        return logistic(line["intercept"] - log_odds * -line["slope"])
    x, y = np.array(curve["isotonic"]["x"]), np.array(curve["isotonic"]["y"])
    clipped = chance.clipped(x[0], x[-1])
    knot = last_at_or_below(x, clipped)
    widths, rises = np.append(np.diff(x), 1), np.append(np.diff(y), 0)
    share = (clipped - knot.look_up(x)) / knot.look_up(widths)
    return knot.look_up(y) + share * knot.look_up(rises)


def predicted_codes(chances: Value, threshold: tuple[float, int] | None) -> Value:
    """Each row's class: by the threshold, or else the first of the most probable."""
    if threshold:
        value, positive = threshold
        return (chances.column(positive) >= value).choose(positive, 1 - positive)
    top = chances.apply("ReduceMax", [1])
    is_top = chances >= top - top * (1 - TIED)
    return is_top.cast(np.int32).apply("ArgMax", axis=1, keepdims=0)
