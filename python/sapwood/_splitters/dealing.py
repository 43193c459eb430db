"""Deals rows and groups into parts. The core does it, so a model's own folds are `KFold`'s."""

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._types import Array, Floats, Indices, Seed, Vector
from .units import by_first_row


class Dealer:
    """Gives each part its share of every class of `y`, or of every tenth of its numbers."""

    def __init__(
        self, y: Vector, n_rows: int, shuffle: bool, random_state: Seed, name: str = "y"
    ) -> None:
        seed = p.checked("random_state", random_state, *p.RANDOM_STATE) if shuffle else None
        ranks, is_text = (
            (np.zeros(n_rows), False) if y is None else _input.read_codes(y, name, n_rows)
        )
        self.has_strata = bool(ranks.any())
        self._shuffles = shuffle
        self._core = _core.Dealer(ranks.astype(np.uint32), is_text, seed)

    def folds(self, n_folds: int) -> Array:
        """Each row's fold."""
        return self._core.folds(n_folds)

    def is_test(self, n_test: int) -> Array:
        return self._core.test_rows(n_test).astype(bool)

    def groups(self, units: Indices, shares: Floats) -> Array:
        """Each row's part, where a unit's rows stay together."""
        units = units if self._shuffles else by_first_row(units)
        return self._core.groups(units.astype(np.uint32), shares.tolist())


def in_blocks(units: Indices, shares: Floats) -> Indices:
    """Each row's part, where a part is a run of consecutive units and none is empty."""
    sizes = np.bincount(units)
    if len(sizes) < len(shares):
        raise ValueError(f"{len(sizes)} group(s) cannot be divided into {len(shares)} parts")
    middles = np.cumsum(sizes) - sizes / 2
    ends = np.searchsorted(middles, np.cumsum(shares)[:-1] * len(units))
    min_ends = np.arange(1, len(shares))
    slack = np.clip(ends - min_ends, 0, len(sizes) - len(shares))
    return np.searchsorted(min_ends + np.maximum.accumulate(slack), units, side="right")
