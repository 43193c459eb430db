"""Fits a linear model to rows that stay on the workers.

Every share of the rows runs the core's own fit, a sum at a time. Each run is a plain task, so Dask
repeats any that a worker loses.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import _core, _input
from .._base.fitted import Note
from .._base.formula import used_columns
from .._base.reading import Predictors, in_rows, numbered_as
from .._base.runtime import Job
from .._models.linear_model import LinearModel
from .._types import Array, Floats, Label
from . import _shares
from ._cluster import ONE_THREAD, Remote, is_collection, unpack
from ._partitions import Partition, persist


class _Columns(NamedTuple):
    """Those that the model reads."""

    #: None for a bare matrix, which keeps its width.
    names: list[Any] | None
    categorical: Any
    used: list[int] | None
    #: The core's `offset` and `exposure`, where a formula has moved the columns.
    roles: dict[str, Any]


class _Rows(NamedTuple):
    """Rows of positive weight, with their labels as they were given."""

    matrix: Floats
    target: Array
    weights: Floats | None
    groups: Array | None


class _Target(NamedTuple):
    """What one partition's target holds."""

    labels: Array | None
    #: The order of the classes, if the target declares one.
    order: list[Label]
    n_dropped: int


def fit_linear(model: LinearModel, data: Partition, client: Any, n_shares: int | None) -> None:
    """`data` holds the whole collections."""
    if not is_collection(data.X):
        # To send rows that are here would take longer than to fit them.
        model.fit(*data)
        return
    with model._job("Fitting") as job:
        partitions = persist(data.X, data.y, data.weights, client, data.groups)
        model._keep(*_fit_on_shares(model, partitions, n_shares, client, job))


def _fit_on_shares(
    model: LinearModel, partitions: list[Any], n_shares: int | None, client: Any, job: Job
) -> tuple[_core.Model, Note]:
    params = model._core_params()
    note: Note = {"params": model._host_params()}
    reader = model.__sklearn_clone__().set_params(n_jobs=1, progress=False)
    sizes = client.gather(client.map(_count, partitions, pure=False))
    partitions = [part for part, size in zip(partitions, sizes, strict=True) if size]
    if not partitions:
        raise ValueError("X has no rows")
    columns = client.submit(_columns, partitions[0], reader, pure=False).result()
    tables = client.map(_select, partitions, columns=columns, pure=False)
    survey = _shares.agree(tables, columns.categorical, False, client)
    read = client.map(
        Remote(_read),
        partitions,
        [reader] * len(tables),
        [(columns, survey.schema)] * len(tables),
        pure=False,
    )
    targets = unpack(client.gather(client.map(_target_of, read, pure=False)))

    classes: list[Label] = []
    if model._is_classifier():
        labels = _input.read_labels(np.concatenate([one.labels for one in targets]))[0]
        classes, note["label_type"] = labels.tolist(), _input.type_name(labels)
    if n_dropped := sum(one.n_dropped for one in targets):
        note["n_dropped"] = n_dropped
    params = model._for_classes(params, lambda: [one for one in targets[0].order if one in classes])
    n_shares = n_shares or _shares.enough_shares(survey, client)
    shares = _deal(read, survey.schema.with_classes(classes), n_shares, client)
    return _run(model._kind, params | columns.roles, shares, client, job), note


def _count(partition: Partition) -> int:
    return _input.count_rows(partition.X)


def _columns(partition: Partition, reader: LinearModel) -> _Columns:
    X, categorical = partition.X, reader._host_params()["categorical_features"]
    roles = reader._role_params(X, {})
    formula = reader._parsed(list(roles.values()))
    if formula is None:
        return _Columns(None, categorical, None, roles)
    table, categorical, used = used_columns(formula, _input.open_table(X), categorical, True)
    return _Columns(_input.open_table(table).names, categorical, used, roles)


def _select(partition: Partition, columns: _Columns) -> Partition:
    if columns.names is None:
        return partition
    if columns.names == [_core.NO_COLUMN]:
        return partition._replace(X={_core.NO_COLUMN: np.zeros(_count(partition))})
    return partition._replace(X=partition.X.rename(columns=str)[columns.names])


def _read(
    partition: Partition, reader: LinearModel, table: tuple[_Columns, _input.Schema]
) -> tuple[_Rows, _Target]:
    columns, schema = table
    matrix = _input.encode(_select(partition, columns).X, schema, type(reader).__name__)
    if not isinstance(matrix, list | np.ndarray):
        raise TypeError("a sparse table must be fitted in one place")
    predictors = Predictors(schema, matrix, columns.used)
    observed = reader._observed(partition.X, partition.y, partition.weights, predictors)
    if observed.target.scale:
        raise ValueError("a left side that learns from its column needs the rows in one place")
    rows, target, labels = observed.rows, observed.target.values, None
    with numbered_as(rows):
        if reader._is_classifier():
            labels, codes = _input.read_labels(target)
        values = _input.read_values(target) if labels is None else labels[codes]
        groups = in_rows(partition.groups, rows)
        _input.read_groups(groups, len(values))
    found = _Rows(
        in_rows(np.transpose(matrix) if isinstance(matrix, list) else matrix, rows),
        values,
        observed.weights,
        None if groups is None else np.asarray(groups),
    )
    if found.weights is not None:
        found = _take(found, np.flatnonzero(found.weights))
    order = observed.target.levels or _input.declared_classes(target)
    return found, _Target(labels, list(order), observed.n_dropped)


def _target_of(read: Any) -> tuple[_Target, Any]:
    (_, target), caught = read
    return target, caught


def _take(rows: _Rows, chosen: Array) -> _Rows:
    return _Rows(*(in_rows(values, chosen) for values in rows))


def _deal(read: list[Any], schema: _input.Schema, n_shares: int, client: Any) -> list[Any]:
    """Future training data for each share, or None for one with no rows."""
    from dask import delayed

    pieces = [
        delayed(_cut, nout=n_shares)(part, index, n_shares) for index, part in enumerate(read)
    ]
    shared = delayed(schema, traverse=False)
    shares = [delayed(_join)([own[share] for own in pieces], shared) for share in range(n_shares)]
    return list(client.compute(shares))


def _cut(read: Any, index: int, n_shares: int) -> list[_Rows]:
    """A group lies in one share. With no groups, so does a partition."""
    from pandas.util import hash_array

    (rows, _), _ = read
    if rows.groups is None:
        shares = np.full(len(rows.target), index % n_shares)
    else:
        # One partition may hold whole numbers as floats.
        keys = rows.groups + 0.0 if rows.groups.dtype.kind in "biuf" else rows.groups.astype(object)
        shares = hash_array(keys.astype(np.float64) if keys.dtype.kind == "f" else keys) % n_shares
    return [_take(rows, np.flatnonzero(shares == share)) for share in range(n_shares)]


def _join(pieces: list[_Rows], schema: _input.Schema) -> _input.Training | None:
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


def _run(
    kind: str, params: dict[str, Any], shares: list[Any], client: Any, job: Job
) -> _core.Model:
    from distributed import wait

    sizes = client.gather(client.map(_size, shares, pure=False))
    shares = [share for share, size in zip(shares, sizes, strict=True) if size]
    if not shares:
        raise ValueError("the weight is zero in every row")
    fit = _Fit(kind, params, sum(sizes))
    sums: list[Any] = []
    while True:
        # A copy of the list, since Dask may need these very arguments again.
        parts = [
            client.submit(fit.step, share, index, [*sums], [], pure=False)
            for index, share in enumerate(shares)
        ]
        sums.append(client.submit(fit.step, shares[0], 0, [*sums], parts, pure=False))
        wait(sums[-1])
        if sums[-1].type is not bytes:
            model: _core.Model = sums[-1].result()
            return model
        # How many there will be is not known.
        job.show(len(sums), len(sums) + 10)


def _size(share: _input.Training | None) -> int:
    return 0 if share is None else len(share.target)


class _Fit(NamedTuple):
    kind: str
    params: dict[str, Any]
    n_rows: int

    def step(
        self, share: _input.Training, index: int, sums: list[bytes], parts: list[Any]
    ) -> bytes | _core.Model:
        """The share's part of the next sum; or given the `parts`, that sum; or else the model."""
        if parts and isinstance(parts[0], _core.Model):
            return parts[0]
        at = (index, self.n_rows, sums, parts)
        return _core.linear_fit_share(self.kind, self.params, share, at, ONE_THREAD)
