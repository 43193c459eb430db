"""Ways to divide rows into training and test sets. They also work as scikit-learn's `cv`."""

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Array, Data, Indices, Seed, Vector

Split = tuple[Indices, Indices]


def generator(random_state: Seed) -> "np.random.Generator":
    return np.random.default_rng(p.checked("random_state", random_state, *p.RANDOM_STATE))


def _strata(y: Vector, n_rows: int) -> Indices:
    """Each row's class, or for a quantity with few ties, its tenth of the distribution."""
    if y is None:
        return np.zeros(n_rows, np.intp)
    codes, is_text = _input.read_codes(y, "y", n_rows)
    if is_text or codes.max() < n_rows / 2:
        return codes
    n_bins = min(10, max(n_rows // 10, 1))
    return np.argsort(np.argsort(codes, kind="stable")) * n_bins // n_rows


def _units(groups: Vector, n_rows: int) -> Indices:
    """What is kept whole: each row's group, or the row itself."""
    return np.arange(n_rows) if groups is None else _input.read_codes(groups, "groups", n_rows)[0]


def _deal_groups(
    units: Indices, strata: Indices, shares: Array, rng: "np.random.Generator | None"
) -> Indices:
    """Gives each group, largest first, to the part that is furthest short of its share of the
    group's strata.
    """
    n_units, sizes = units.max() + 1, np.bincount(units)
    if n_units < len(shares):
        raise ValueError(f"{n_units} group(s) cannot be divided into {len(shares)} parts")
    order = np.arange(n_units) if rng is None else rng.permutation(n_units)
    # Only groups that are large beside a part go first; the rest stay in random order.
    is_large = sizes[order] > 0.25 * shares.min() * len(units)
    order = order[np.argsort(-sizes[order] * is_large, kind="stable")]
    members = np.split(strata[np.argsort(units, kind="stable")], np.cumsum(sizes)[:-1])
    totals = np.bincount(strata)
    filled, parts = np.zeros((len(shares), len(totals))), np.empty(n_units, np.intp)
    n_held = np.zeros(len(shares), np.intp)
    for position, unit in enumerate(order):
        own = members[unit]
        half = np.bincount(own)[own] / totals[own] / 2
        fullness = (filled[:, own] + half).sum(axis=1) / shares
        if n_units - position <= np.count_nonzero(n_held == 0):
            fullness[n_held > 0] = np.inf
        parts[unit] = np.lexsort((n_held, fullness))[0]
        n_held[parts[unit]] += 1
        np.add.at(filled[parts[unit]], own, 1 / totals[own])
    return parts[units]


class Splitter(p.Parameterised):
    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        """The training rows and test rows of each split. The rows of one group stay together."""
        raise NotImplementedError

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        """The number of splits."""
        raise NotImplementedError

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn for `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        routing.split.add_request(param="groups", alias=True)
        return routing


def _by_mask(is_test: Array) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


@dataclass(repr=False, eq=False)
class KFold(Splitter):
    """K folds, shuffled and stratified by class or by quantile, `n_repeats` times over."""

    n_splits: int = 10
    _: KW_ONLY
    n_repeats: int = 1
    shuffle: bool = True
    stratify: bool = True
    random_state: Seed = None

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        n_splits: int = p.checked("n_splits", self.n_splits, p.integer(2))
        return n_splits * int(p.checked("n_repeats", self.n_repeats, p.integer(1)))

    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        n_rows, k = _input.count_rows(X), self.n_splits
        if self.get_n_splits() > k and not self.shuffle:
            raise ValueError("n_repeats needs shuffle=True, or every repeat would be the same")
        if k > n_rows:
            raise ValueError(f"{k} folds need at least {k} rows, but n_samples={n_rows}")
        rng = generator(self.random_state) if self.shuffle else None
        strata = _strata(y if self.stratify else None, n_rows)
        for _ in range(self.n_repeats):
            if groups is None:
                # Dealing in stratum order evens out the folds; sorting keeps unshuffled ones in
                # blocks.
                order = (
                    np.argsort(strata, kind="stable")
                    if rng is None
                    else np.lexsort((rng.random(n_rows), strata))
                )
                dealt, folds = np.arange(n_rows) % k, np.empty(n_rows, np.intp)
                folds[order] = dealt[np.lexsort((dealt, strata[order]))]
            else:
                folds = _deal_groups(_units(groups, n_rows), strata, np.full(k, 1 / k), rng)
            yield from (_by_mask(folds == fold) for fold in range(k))


@dataclass(repr=False, eq=False)
class LeaveOneOut(Splitter):
    """Each row, or each group, is the test set once."""

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        return int(_units(groups, _input.count_rows(X)).max()) + 1

    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        units = _units(groups, _input.count_rows(X))
        if units.max(initial=0) == 0:
            raise ValueError("leaving one out needs at least two rows or groups")
        yield from (_by_mask(units == unit) for unit in range(units.max() + 1))


@dataclass(repr=False, eq=False)
class BootstrapSplit(Splitter):
    """Trains on rows (or groups) drawn with replacement, and tests on those left out.

    `cross_validate` adds the .632 estimate, which offsets the pessimism of that.
    """

    n_splits: int = 25
    _: KW_ONLY
    random_state: Seed = None

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        return int(p.checked("n_splits", self.n_splits, p.integer(1)))

    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        units, rng = _units(groups, _input.count_rows(X)), generator(self.random_state)
        n_units = units.max(initial=0) + 1
        if n_units < 2:
            raise ValueError("the bootstrap needs at least two rows or groups")
        for _ in range(self.get_n_splits()):
            counts = np.ones(n_units, np.intp)
            while counts.all():
                counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            yield (
                np.repeat(np.arange(len(units)), counts[units]),
                np.flatnonzero(counts[units] == 0),
            )


@dataclass(repr=False, eq=False)
class TimeSeriesSplit(Splitter):
    """A rolling origin: each test block follows its training rows, `gap` rows later.

    Rows must be in time order. With `groups`, sizes count groups, in the order that they first
    occur.
    """

    n_splits: int = 5
    _: KW_ONLY
    test_size: int | None = None
    max_train_size: int | None = None
    gap: int = 0

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        return int(p.checked("n_splits", self.n_splits, p.integer(1)))

    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        units, k = _units(groups, _input.count_rows(X)), self.get_n_splits()
        times = np.argsort(np.argsort(np.unique(units, return_index=True)[1]))[units]
        n_times, gap = int(times.max(initial=-1)) + 1, p.checked("gap", self.gap, p.integer(0))
        size = p.checked("test_size", self.test_size, p.integer(1), p.NONE) or n_times // (k + 1)
        most = p.checked("max_train_size", self.max_train_size, p.integer(1), p.NONE) or n_times
        if size == 0 or n_times - k * size - gap < 1:
            raise ValueError(f"{n_times} rows or groups are too few for {self!r}")
        for start in range(n_times - k * size, n_times, size):
            is_train = (start - gap - most <= times) & (times < start - gap)
            yield (
                np.flatnonzero(is_train),
                np.flatnonzero((start <= times) & (times < start + size)),
            )


def train_test_split(
    X: Data,
    y: Vector,
    *,
    test_size: float | int = 0.25,
    random_state: Seed = None,
    stratify: Any = True,
    groups: Vector = None,
) -> tuple[Data, Data, Vector, Vector]:
    """`X_train, X_test, y_train, y_test`, each of the type that it came in and in its row order.

    The split is stratified by class, or by quantile of a numeric target. `stratify` may also be
    False, or another vector to stratify by. `groups` keeps the rows of each group together.
    """
    n_rows, rng = _input.count_rows(X), generator(random_state)
    if _input.count_rows(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {_input.count_rows(y)}")
    size = p.checked("test_size", test_size, p.integer(1), p.LEVEL)
    n_test = size if size >= 1 else math.ceil(size * n_rows * (1 - 1e-12))
    if not 0 < n_test < n_rows:
        raise ValueError(f"test_size={test_size} of {n_rows} rows leaves one side empty")
    by = (y if stratify else None) if isinstance(stratify, bool | np.bool_) else stratify
    strata = _strata(by, n_rows)
    if groups is None:
        # Evenly spaced picks along the strata give each its share, to within one row.
        picks = (np.arange(n_test) * n_rows + rng.integers(n_rows)) // n_test
        is_test = np.zeros(n_rows, bool)
        is_test[np.lexsort((rng.random(n_rows), strata))[picks]] = True
    else:
        shares = np.array([n_rows - n_test, n_test]) / n_rows
        is_test = _deal_groups(_units(groups, n_rows), strata, shares, rng) == 1
    train, test = _by_mask(is_test)
    take = _input.take_rows
    return take(X, train), take(X, test), take(y, train), take(y, test)
