"""One split into training and test rows."""

import math
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Data, Seed, Vector
from .dealing import Dealer, in_blocks
from .splitters import split_by_mask
from .units import read_times, read_units

#: So that a product such as 0.07 * 100, which is a hair over 7, is not rounded up to 8.
_ROUNDING_ERROR = 1e-12


def train_test_split(
    X: Data,
    y: Vector = None,
    *,
    test_size: float | int = 0.25,
    random_state: Seed = None,
    shuffle: bool = True,
    stratify: Any = None,
    groups: Vector = None,
) -> tuple[Any, ...]:
    """Holds out some rows for testing.

    Parameters
    ----------
    X, y
    test_size : float or int, default 0.25
        The share of the rows to hold out, or their number.
    random_state
    shuffle : bool, default True
        With False, the last rows are held out; or the latest `groups`, in the order that
        `TimeSeriesSplit` gives them.
    stratify : bool or vector, optional
        Whether each side gets its share of every class, or of every tenth of a numeric target; or
        another vector to stratify by. By default, only a shuffled split is stratified.
    groups

    Returns
    -------
    X_train, X_test, y_train, y_test
        Each of the type that it came in, and in its row order. With no `y`, as for a model
        whose formula names its target, only the first two.

    Examples
    --------
    >>> X, y = sw.datasets.load_olive()
    >>> X_train, X_test, y_train, y_test = sw.train_test_split(X, y, random_state=1)
    >>> len(X_train), len(X_test)
    (429, 143)
    >>> sw.train_test_split([[0], [1], [2], [3]], [5, 6, 7, 8], shuffle=False)
    ([[0], [1], [2]], [[3]], [5, 6, 7], [8])
    """
    X = _input.as_table(X)
    y = _input.as_table(y)
    _input.check_alignment(X, y, stratify=stratify, groups=groups)
    n_rows = _input.count_rows(X)
    if y is not None and _input.count_rows(y) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {_input.count_rows(y)}")
    size = p.checked("test_size", test_size, p.integer(1), p.LEVEL)
    n_test = size if size >= 1 else math.ceil(size * n_rows * (1 - _ROUNDING_ERROR))
    if not 0 < n_test < n_rows:
        raise ValueError(f"test_size={test_size} of {n_rows} rows leaves one side empty")
    shuffle = p.checked("shuffle", shuffle, p.BOOLEAN)
    stratify = shuffle if stratify is None else stratify
    if isinstance(stratify, bool | np.bool_):
        dealer = Dealer(y if stratify else None, n_rows, shuffle, random_state)
    else:
        dealer = Dealer(stratify, n_rows, shuffle, random_state, "stratify")

    shares = np.array([n_rows - n_test, n_test]) / n_rows
    if groups is None:
        is_test = dealer.is_test(n_test)
    elif shuffle:
        is_test = dealer.groups(read_units(groups, n_rows), shares) == 1
    elif dealer.has_strata:
        raise ValueError("the latest groups cannot be stratified: drop stratify or shuffle=False")
    else:
        is_test = in_blocks(read_times(groups, n_rows), shares) == 1
    train, test = split_by_mask(is_test)
    given = (X,) if y is None else (X, y)
    return tuple(_input.take_rows(data, rows) for data in given for rows in (train, test))
