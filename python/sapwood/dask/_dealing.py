"""Deals the rows of a table that has been read into shares, as futures of training data."""

import operator
from itertools import cycle, pairwise
from typing import Any

import numpy as np

from .. import _core, _input
from .._types import Array
from ._reading import Rows, Table


def in_order(table: Table, n_shares: int, client: Any) -> list[Any]:
    """Even runs of consecutive rows, which end where boosting's blocks do."""
    starts, step = np.cumsum([0, *table.sizes]).tolist(), _core.SHARE_STEP
    edges = {starts[-1] * share // n_shares // step * step for share in range(n_shares)}
    pieces = [
        [
            client.submit(Rows.take, part, slice(max(low - start, 0), high - start), pure=False)
            for part, (start, end) in zip(table.parts, pairwise(starts), strict=True)
            if max(low, start) < min(high, end)
        ]
        for low, high in pairwise([*sorted(edges), starts[-1]])
    ]
    return _joined(pieces, table, client)


def by_group(table: Table, n_shares: int, client: Any, *, joins_copies: bool) -> list[Any]:
    """A group lies in one share. With no groups, so do all copies of a row, or else a partition."""
    cut = [
        client.submit(_cut, part, index, n_shares, joins_copies, pure=False)
        for index, part in enumerate(table.parts)
    ]
    pieces = [client.map(operator.itemgetter(share), cut, pure=False) for share in range(n_shares)]
    shares = _joined(pieces, table, client)
    have_rows = client.gather(client.map(bool, shares, pure=False))
    return [share for share, has_rows in zip(shares, have_rows, strict=True) if has_rows]


def _cut(rows: Rows, index: int, n_shares: int, joins_copies: bool) -> list[Rows]:
    if rows.groups is None and not joins_copies:
        own = index % n_shares
        return [rows.take(slice(None if share == own else 0)) for share in range(n_shares)]
    shares = (_row_hashes(rows) if rows.groups is None else _hashes(rows.groups)) % n_shares
    return [rows.take(np.flatnonzero(shares == share)) for share in range(n_shares)]


def _hashes(values: Array) -> Array:
    from pandas.util import hash_array

    # One partition may hold whole numbers as floats.
    is_number = values.dtype.kind in "biuf"
    return np.asarray(
        hash_array(values.astype(np.float64) + 0.0 if is_number else values.astype(object))
    )


def _row_hashes(rows: Rows) -> Array:
    hashes = np.zeros(len(rows.target), np.uint64)
    for values in rows.matrix.T:
        hashes = 31 * hashes + _hashes(np.nan_to_num(values))
    return hashes >> 8


def _joined(pieces: list[list[Any]], table: Table, client: Any) -> list[Any]:
    """Each on the next worker, as long as that lives."""
    workers = cycle(sorted(client.nthreads()) or [None])
    schema = table.survey.schema
    return [
        client.submit(
            _join, own, schema, workers=worker, allow_other_workers=bool(worker), pure=False
        )
        for own, worker in zip(pieces, workers, strict=False)
    ]


def _join(pieces: list[Rows], schema: _input.Schema) -> _input.Training | None:
    matrix, target, weights, groups = (
        None if parts[0] is None else np.concatenate(parts) for parts in zip(*pieces, strict=True)
    )
    if matrix is None or target is None or not len(target):
        return None
    if schema.classes:
        labels, codes = _input.read_labels(target)
        target = np.array([schema.classes.index(one) for one in labels.tolist()], np.uint32)[codes]
    groups = _input.read_groups(groups, len(target))
    return _input.Training(matrix, schema.for_core(), target, weights, groups)
