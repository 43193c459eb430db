"""Spreads a target evenly over the parts of a split, whether it holds classes or numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .. import _input
from .._types import Indices, Vector

_MAX_BINS = 10
_MIN_BIN_ROWS = 10
#: Numbers are taken for class labels if the median one has so many rows.
_MIN_CLASS_ROWS = 3


@dataclass(frozen=True)
class Strata:
    #: Each row's rank among the distinct values.
    codes: Indices
    #: Each row's quantile bin. Equal values share one.
    bins: Indices
    is_text: bool

    @classmethod
    def of(cls, y: Vector, n_rows: int, name: str = "y") -> Self:
        """With no `y`, all rows are in one stratum."""
        if y is None:
            return cls(np.zeros(n_rows, np.intp), np.zeros(n_rows, np.intp), is_text=False)
        codes, is_text = _input.read_codes(y, name, n_rows)
        counts = np.bincount(codes)
        middle_ranks = np.cumsum(counts) - counts + (counts - 1) // 2
        n_bins = min(_MAX_BINS, max(n_rows // _MIN_BIN_ROWS, 1))
        return cls(codes, (middle_ranks * n_bins // n_rows)[codes], is_text)

    def shuffled_rows(self, rng: "np.random.Generator") -> Indices:
        """The rows in a random order that keeps each bin together, and each value within it.

        Evenly spaced picks from it give every bin and every value its share, to within one row.
        Values are shuffled too, or one that is rare would land in the same part for every seed.
        """
        draws = rng.random(len(self.codes))
        value_draws = draws[np.unique(self.codes, return_index=True)[1]]
        return np.lexsort((draws, value_draws[self.codes], self.bins))

    def coarse(self) -> Indices:
        """One stratum for each row: its class, or its bin if the values look like measurements."""
        counts = np.bincount(self.codes)
        if self.is_text or len(counts) <= _MAX_BINS or np.median(counts) >= _MIN_CLASS_ROWS:
            return self.codes
        return self.bins
