"""Groups rows by their prediction."""

from typing import Literal

import numpy as np

from .._types import Floats, Indices


def rising_bins(
    values: Floats, weights: Floats, n_bins: int, strategy: Literal["quantile", "uniform"]
) -> list[Indices]:
    """The rows of each bin that has any, in rising order. Equal values share a bin.

    The bins have equal weight, or divide 0 to 1 evenly.
    """
    order = np.argsort(values, kind="stable")
    rising = values[order]
    places = rising if strategy == "uniform" else _quantile_levels(rising, weights[order])
    # A bin includes its upper edge, to within the rounding of the product.
    numbers = np.clip(np.ceil(np.round(places * n_bins, 9)), 1, n_bins)
    return np.split(order, np.flatnonzero(np.diff(numbers)) + 1)


def _quantile_levels(rising: Floats, weights: Floats) -> Floats:
    """The share of the weight that lies below each value, with half of that which equals it."""
    ranks = np.append(0, np.cumsum(rising[1:] != rising[:-1]))
    totals = np.bincount(ranks, weights)
    return np.asarray(((np.cumsum(totals) - totals / 2) / totals.sum())[ranks])
