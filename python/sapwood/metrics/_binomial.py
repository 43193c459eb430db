"""Exact inference on a share of rows, which may have weights."""

from typing import NamedTuple

import numpy as np

from .._types import Array, Floats
from ._common import rescaled


def are_counts(weights: Floats) -> bool:
    """Whole-number weights stand for repeated rows."""
    return np.array_equal(weights, np.round(weights))


class Trials(NamedTuple):
    hits: float
    misses: float

    @classmethod
    def counted(cls, is_hit: Array, weights: Floats) -> "Trials":
        return cls(float(weights[is_hit].sum()), float(weights[~is_hit].sum()))

    @classmethod
    def effective(cls, is_hit: Array, weights: Floats) -> "Trials":
        """The unweighted trials whose share would be as uncertain as the weighted one is."""
        weights = rescaled(weights)
        shares = weights / weights.sum()
        rate = float(shares[is_hit].sum() / (shares[is_hit].sum() + shares[~is_hit].sum()))
        # Kish's size; or Korn and Graubard's, if the heavy rows are the more uncertain ones.
        size = 1 / np.sum(shares**2)
        if variance := np.sum((shares * (is_hit - rate)) ** 2):
            size = min(size, rate * (1 - rate) / variance)
        return cls(float(size * rate), float(size * (1 - rate)))

    def interval(self, level: float) -> tuple[float, float]:
        """Clopper and Pearson's."""
        from scipy import special

        tail = (1 - level) / 2
        low = special.betaincinv(self.hits, self.misses + 1, tail) if self.hits else 0.0
        high = special.betaincinv(self.hits + 1, self.misses, 1 - tail) if self.misses else 1.0
        return float(low), float(high)

    def p_value_above(self, rate: float) -> float:
        """The chance of so many hits or more, if their true share is `rate`."""
        from scipy import special

        return float(special.betainc(self.hits, self.misses + 1, rate)) if self.hits else 1.0
