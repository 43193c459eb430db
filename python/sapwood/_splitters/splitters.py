"""The splitters. They also work as scikit-learn's `cv`."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Array, Data, Indices, Seed, Vector
from .dealing import Dealer, in_blocks
from .units import by_first_row, generator, read_times, read_units

#: Training rows and test rows.
Split: TypeAlias = tuple[Indices, Indices]


def split_by_mask(is_test: Array) -> Split:
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


class Splitter(p.Parameterised):
    def split(self, X: Data, y: Vector = None, groups: Vector = None) -> Iterator[Split]:
        """The training rows and test rows of each split, as positions.

        Parameters
        ----------
        X, y, groups
        """
        _input.check_alignment(X, y, groups=groups)
        return self._split(_input.count_rows(X), y, groups)

    def _split(self, n_rows: int, y: Vector, groups: Vector) -> Iterator[Split]:
        raise NotImplementedError

    def get_n_splits(self, X: Data = None, y: Vector = None, groups: Vector = None) -> int:
        """The number of splits.

        Parameters
        ----------
        X, y, groups
        """
        return self._count(X, groups)

    def _count(self, X: Data, groups: Vector) -> int:
        raise NotImplementedError

    def get_metadata_routing(self) -> Any:
        """Asks scikit-learn for `groups`."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        routing.split.add_request(param="groups", alias=True)
        return routing


@dataclass(repr=False, eq=False)
class KFold(Splitter):
    """K folds, each of which is the test set once.

    Parameters
    ----------
    n_splits : int, default 10
        The number of folds.
    n_repeats : int, default 1
        How many times to draw the folds afresh.
    shuffle : bool, default True
        With False, the folds are blocks of consecutive rows or groups.
    stratify : bool, optional
        Whether each fold gets its share of every class, or of every tenth of a numeric target. By
        default, shuffled folds are stratified and blocks are not.
    random_state

    Examples
    --------
    >>> [test.tolist() for _, test in sw.KFold(3, shuffle=False).split(np.zeros((6, 1)))]
    [[0, 1], [2, 3], [4, 5]]
    """

    n_splits: int = 10
    _: KW_ONLY
    n_repeats: int = 1
    shuffle: bool = True
    stratify: bool | None = None
    random_state: Seed = None

    def _count(self, X: Data, groups: Vector) -> int:
        n_splits: int = p.checked("n_splits", self.n_splits, p.integer(2))
        return n_splits * int(p.checked("n_repeats", self.n_repeats, p.integer(1)))

    def _split(self, n_rows: int, y: Vector, groups: Vector) -> Iterator[Split]:
        k = self.n_splits
        shuffles = p.checked("shuffle", self.shuffle, p.BOOLEAN)
        stratify = p.checked("stratify", self.stratify, p.BOOLEAN, p.NONE)
        if self.get_n_splits() > k and not shuffles:
            raise ValueError("n_repeats needs shuffle=True, or every repeat would be the same")
        if k > n_rows:
            raise ValueError(f"{k} folds need at least {k} rows, but n_samples={n_rows}")
        is_stratified = y is not None and (shuffles if stratify is None else stratify)
        dealer = Dealer(y if is_stratified else None, n_rows, shuffles, self.random_state)
        units = None if groups is None else read_units(groups, n_rows)
        shares = np.full(k, 1 / k)
        for _ in range(self.n_repeats):
            if units is None:
                folds = dealer.folds(k)
            elif shuffles or is_stratified:
                folds = dealer.groups(units, shares)
            else:
                folds = in_blocks(by_first_row(units), shares)
            yield from (split_by_mask(folds == fold) for fold in range(k))


@dataclass(repr=False, eq=False)
class LeaveOneOut(Splitter):
    """Each row, or each group, is the test set once.

    Resampling scores the single rows together. It refuses metrics that rank them, such as
    `roc_auc`, because leaving a row out moves its own score against its class.

    Examples
    --------
    >>> splits = sw.LeaveOneOut().split(np.zeros((3, 1)), groups=["a", "b", "a"])
    >>> [test.tolist() for _, test in splits]
    [[0, 2], [1]]
    """

    def _count(self, X: Data, groups: Vector) -> int:
        n_rows = _input.count_rows(groups if X is None else X)
        return int(read_units(groups, n_rows).max()) + 1

    def _split(self, n_rows: int, y: Vector, groups: Vector) -> Iterator[Split]:
        units = read_units(groups, n_rows)
        if units.max(initial=0) == 0:
            raise ValueError("leaving one out needs at least two rows or groups")
        yield from (split_by_mask(units == unit) for unit in range(units.max() + 1))


@dataclass(repr=False, eq=False)
class BootstrapSplit(Splitter):
    """Trains on rows (or groups) drawn with replacement, and tests on those left out.

    `cross_validate` adds the .632 and .632+ estimates, which offset the pessimism of that. The
    copies of a row stay together in any resampling that the estimator does in its turn.

    Parameters
    ----------
    n_splits : int, default 25
        The number of resamples.
    random_state

    Examples
    --------
    >>> train, test = next(sw.BootstrapSplit(random_state=1).split(np.zeros((6, 1))))
    >>> len(train), set(train) & set(test)
    (6, set())
    """

    n_splits: int = 25
    _: KW_ONLY
    random_state: Seed = None

    def _count(self, X: Data, groups: Vector) -> int:
        return int(p.checked("n_splits", self.n_splits, p.integer(1)))

    def _split(self, n_rows: int, y: Vector, groups: Vector) -> Iterator[Split]:
        units = read_units(groups, n_rows)
        n_units = units.max(initial=0) + 1
        if n_units < 2:
            raise ValueError("the bootstrap needs at least two rows or groups")
        rng = generator(self.random_state)
        for _ in range(self.get_n_splits()):
            counts = np.ones(n_units, np.intp)
            # A resample that draws every unit leaves nothing to test on.
            while counts.all():
                counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            yield np.repeat(np.arange(n_rows), counts[units]), np.flatnonzero(counts[units] == 0)


@dataclass(repr=False, eq=False)
class TimeSeriesSplit(Splitter):
    """A rolling origin: each test block follows its training rows.

    Rows must be in time order, unless `groups` gives each row's time. Sizes then count distinct
    times, which are ordered by value: dates, numbers, the levels of an ordered categorical, or text
    such as "2020-03" and "week 9". Text with no digits is taken in the order of the rows.

    Parameters
    ----------
    n_splits : int, default 5
        The number of test blocks.
    test_size : int, optional
        The size of each block. By default, one of `n_splits + 1` equal parts.
    max_train_size : int, optional
        Trains on only so many of the latest rows or times.
    gap : int, default 0
        How many rows or times to skip between training and testing.

    Examples
    --------
    >>> years = [2022, 2021, 2020, 2022, 2021, 2020]
    >>> for train, test in sw.TimeSeriesSplit(2).split(np.zeros((6, 1)), groups=years):
    ...     print(train, test)
    [2 5] [1 4]
    [1 2 4 5] [0 3]
    """

    n_splits: int = 5
    _: KW_ONLY
    test_size: int | None = None
    max_train_size: int | None = None
    gap: int = 0

    def _count(self, X: Data, groups: Vector) -> int:
        return int(p.checked("n_splits", self.n_splits, p.integer(1)))

    def _split(self, n_rows: int, y: Vector, groups: Vector) -> Iterator[Split]:
        k = self.get_n_splits()
        times = read_times(groups, n_rows)
        n_times = int(times.max(initial=-1)) + 1
        gap = p.checked("gap", self.gap, p.integer(0))
        size = p.checked("test_size", self.test_size, p.integer(1), p.NONE) or n_times // (k + 1)
        window = p.checked("max_train_size", self.max_train_size, p.integer(1), p.NONE) or n_times
        if size == 0 or n_times - k * size - gap < 1:
            raise ValueError(f"{n_times} rows or groups are too few for {self!r}")
        for start in range(n_times - k * size, n_times, size):
            is_train = (start - gap - window <= times) & (times < start - gap)
            is_test = (start <= times) & (times < start + size)
            yield np.flatnonzero(is_train), np.flatnonzero(is_test)
