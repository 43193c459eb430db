"""Turns any `cv` argument into pairs of training and test rows."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._types import Array, Data, Floats, Indices, Seed, Vector
from .splitters import BootstrapSplit, KFold, LeaveOneOut, Splitter
from .splitters import Split as Split
from .units import by_first_row, first_rows, read_units

#: scikit-learn's splitters that ignore `groups`, although they treat all rows alike.
_IGNORING_GROUPS = frozenset(
    (
        "KFold",
        "LeaveOneOut",
        "LeavePOut",
        "RepeatedKFold",
        "RepeatedStratifiedKFold",
        "ShuffleSplit",
        "StratifiedKFold",
        "StratifiedShuffleSplit",
    )
)


def lists_folds(cv: Any) -> bool:
    """Whether it is a splitter or row pairs."""
    return not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))


#: For a model's own `cv`. The core is given the rows of a splitter's folds once there is a table.
FOLDS: p.Rule = (
    p.integer(2, tag="count"),
    p.Form(
        "a splitter or pairs of training and test rows", lists_folds, lambda cv: [], tag="given"
    ),
)


def ignores_order(cv: Any) -> bool:
    """Whether it is a number or one of our splitters, and takes the rows to be independent."""
    is_shuffled = isinstance(cv, KFold) and bool(cv.shuffle)
    return p.is_integer(cv) or is_shuffled or isinstance(cv, BootstrapSplit | LeaveOneOut)


def among_rows(cv: Any, rows: Indices | None, n_rows: int) -> Any:
    """`cv` for a table of only these `rows`. Folds that are fixed beforehand lose the others."""
    # scikit-learn's `PredefinedSplit` has `test_fold`.
    if (
        rows is None
        or not lists_folds(cv)
        or (hasattr(cv, "split") and not hasattr(cv, "test_fold"))
    ):
        return cv
    places = np.full(n_rows, -1)
    places[rows] = np.arange(len(rows))
    pairs = _checked_pairs(cv.split() if hasattr(cv, "split") else cv, n_rows)
    moved = ([places[side][places[side] >= 0] for side in pair] for pair in pairs)
    return [(train, test) for train, test in moved if len(test)]


def row_pairs(
    cv: Any,
    X: Data,
    y: Vector = None,
    groups: Vector = None,
    *,
    random_state: Seed = None,
    weights: Floats | None = None,
    may_use_fewer: bool = False,
    copies: Array | None = None,
) -> Iterator[Split]:
    """The checked row numbers of each split, where `cv` is a number, a splitter or row pairs.

    A number stands for shuffled, stratified folds of the rows whose weight is positive, which
    `may_use_fewer` lets be as few as the rows or groups are. `random_state` seeds them, and any
    splitter of ours that has no seed. `copies` gives each row's original, if `cv` `ignores_order`
    and there are no groups; no row is then tested while a copy of it is among the training rows.
    """
    if copies is not None and not isinstance(cv, LeaveOneOut):
        groups = copies
    n_rows = _input.count_rows(X)
    pairs: Iterable[Any]
    if p.is_integer(cv):
        rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
        units = None if groups is None else read_units(groups, n_rows)[rows]
        n_folds = p.checked("cv", cv, p.integer(2))
        if may_use_fewer:
            n_folds = max(min(n_folds, len(rows if units is None else np.unique(units))), 2)
        target = y if len(rows) == n_rows else _input.take_rows(y, rows)
        splits = KFold(n_folds, random_state=random_state).split(rows, target, units)
        if len(rows) == n_rows:
            return splits
        pairs = ((rows[train], rows[test]) for train, test in splits)
    elif not lists_folds(cv):
        raise ValueError(
            "cv must be a number of folds, a splitter, or pairs of training and test rows, "
            f"not {cv!r}"
        )
    elif groups is not None and _ignores_groups(cv):
        pairs = _split_groups(cv, y, by_first_row(read_units(groups, n_rows)))
    elif hasattr(cv, "split"):
        pairs = _seeded(cv, random_state).split(X, y, groups)
    else:
        pairs = cv
    if copies is not None and groups is None:
        # The rows stay single, so that they can still be scored together.
        pairs = ((train[copies[train] != copies[test[0]]], test) for train, test in pairs)
    return _checked_pairs(pairs, n_rows)


def _seeded(splitter: Any, random_state: Seed) -> Any:
    if isinstance(splitter, Splitter) and getattr(splitter, "random_state", 0) is None:
        return copy.copy(splitter).set_params(random_state=random_state)
    return splitter


def _ignores_groups(cv: Any) -> bool:
    return type(cv).__module__.startswith("sklearn.") and type(cv).__name__ in _IGNORING_GROUPS


def _split_groups(splitter: Any, y: Vector, units: Indices) -> Iterator[Split]:
    """Has the splitter divide the first row of each group, which the group's others follow."""
    first = first_rows(units)
    for train, test in splitter.split(first, _input.take_rows(y, first)):
        yield np.flatnonzero(np.isin(units, train)), np.flatnonzero(np.isin(units, test))


def _checked_pairs(pairs: Iterable[Any], n_rows: int) -> Iterator[Split]:
    number = 0
    for number, pair in enumerate(pairs, 1):
        try:
            train, test = pair
        except (TypeError, ValueError):
            raise ValueError(
                f"fold {number} of cv is not a pair of training rows and test rows"
            ) from None
        yield (
            _checked_rows(train, n_rows, f"the training rows of fold {number} of cv"),
            _checked_rows(test, n_rows, f"the test rows of fold {number} of cv"),
        )
    if number == 0:
        raise ValueError("cv gives no folds")


def _checked_rows(given: Any, n_rows: int, name: str) -> Indices:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError(f"{name} are empty")
    if rows.ndim != 1 or rows.dtype.kind not in "iu":
        raise ValueError(f"{name} must be row numbers, or a mask with an entry for each row")
    least = int(rows.min())
    for row in (least, int(rows.max())):
        if not -n_rows <= row < n_rows:
            raise ValueError(f"{name} include row {row}, but X has {n_rows} rows")
    return rows.astype(np.intp) % n_rows if least < 0 else rows.astype(np.intp)
