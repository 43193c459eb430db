"""The mean of scores on several test sets, and how uncertain it is."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._types import Floats

#: The spread of two or three scores is so rough that their error is widened by Student's t, to keep
#: two errors a 90% interval.
_WIDENING = {2: 6.314 / 2, 3: 2.920 / 2}


@dataclass(frozen=True)
class Replicates:
    #: NaN where the score is undefined.
    values: Floats
    #: The rows or weight of each test set.
    weights: Floats
    #: Test rows over training rows, if each score has its own fit to rows that the others share.
    test_ratio: float = 0.0

    def __sub__(self, other: "Replicates") -> "Replicates":
        with np.errstate(invalid="ignore"):
            return replace(self, values=self.values - other.values)

    def mean_and_error(self) -> tuple[float, float]:
        """Over the defined scores, with the correction of Nadeau and Bengio (2003).

        Fits that share rows are correlated, and more splits of the same rows do not undo that. For
        J equal test sets the variance of the mean is s² (1 / J + test_ratio), and not s² / J.
        """
        is_defined = ~np.isnan(self.values) & (self.weights > 0)
        values = self.values[is_defined]
        if not len(values):
            return np.nan, np.nan
        weights = self.weights[is_defined] / self.weights.max()
        with np.errstate(invalid="ignore"):
            mean = float(np.sum(weights * values) / weights.sum())
            spread = float(np.hypot.reduce(weights / weights.sum() * (values - mean)))
        n = len(values)
        if n == 1:
            return mean, np.nan
        error = spread * math.sqrt(n / (n - 1) * (1 + n * self.test_ratio))
        return mean, error * _WIDENING.get(n, 1)
