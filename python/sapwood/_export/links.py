"""The inverses of R's links, from operators that runtimes have in float64."""

import math
from collections.abc import Callable

import numpy as np

from .graph import Value

#: Gauss-Legendre points integrate both curves below to the last digit with this many.
_N_POINTS = 48
#: Beyond this, the normal distribution function is within 1e-17 of 0 or 1.
_NORMAL_RANGE = 8.5


def logistic(log_odds: Value) -> Value:
    return 1.0 / ((-log_odds).exp() + 1.0)


def _integral(density: Callable[[Value], Value], end: Value) -> Value:
    """From zero, for a column of ends. ONNX Runtime has no `Erf` or `Atan` in float64."""
    points, weights = np.polynomial.legendre.leggauss(_N_POINTS)
    return (density(end * ((points + 1) / 2)) * (weights / 2)).row_sums() * end


def _normal(score: Value) -> Value:
    end = score.clipped(-_NORMAL_RANGE, _NORMAL_RANGE)
    area = _integral(lambda x: (x * x * -0.5).exp(), end)
    return (area / math.sqrt(math.tau) + 0.5).clipped(0.0, 1.0)


def _cauchy(score: Value) -> Value:
    is_far = score.apply("Abs") > 1.0
    angle = _integral(lambda x: 1.0 / (x * x + 1.0), is_far.choose(1.0 / score, score)) / math.pi
    return is_far.choose((score > 0.0).cast(np.float64) - angle, angle + 0.5)


#: Each takes and gives a column.
INVERSES: dict[str, Callable[[Value], Value]] = {
    "identity": lambda score: score,
    "log": Value.exp,
    "sqrt": lambda score: score * score,
    "inverse": lambda score: 1.0 / score,
    "1/mu^2": lambda score: 1.0 / score.apply("Sqrt"),
    "logit": logistic,
    "probit": _normal,
    "cauchit": _cauchy,
    "cloglog": lambda score: 1.0 - (-score.exp()).exp(),
}
