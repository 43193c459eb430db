"""Reads a Dask collection's partitions as a local fit would read the whole table."""

from typing import Any, NamedTuple

import numpy as np

from .. import _core, _input
from .._base.estimator import Estimator
from .._base.fitted import Note
from .._base.formula import used_columns
from .._base.reading import Predictors, in_rows, numbered_as
from .._types import Array, Floats, Label
from . import _shares
from ._cluster import Remote, unpack
from ._partitions import Partition, persist


class Rows(NamedTuple):
    """Rows of positive weight, with their labels as they were given."""

    matrix: Floats
    target: Array
    weights: Floats | None
    groups: Array | None

    def take(self, chosen: Any) -> "Rows":
        """`chosen` are positions, or a slice."""
        return Rows._make(None if values is None else values[chosen] for values in self)


class Table(NamedTuple):
    """A collection that has been read. Its rows stay on the workers."""

    #: Futures of `Rows`, and the number of rows in each.
    parts: list[Any]
    sizes: list[int]
    #: With the classes.
    survey: _shares.Survey
    note: Note
    #: The classes in the order that the target declares, if it does.
    order: list[Label]
    #: The core's `offset` and `exposure`, where a formula has moved the columns.
    roles: dict[str, Any]


class _Columns(NamedTuple):
    """Those that the model reads."""

    #: None for a bare matrix, which keeps its width.
    names: list[Any] | None
    categorical: Any
    used: list[int] | None
    roles: dict[str, Any]


class _Target(NamedTuple):
    """What one partition's target holds."""

    labels: Array | None
    #: The order of the classes, if the target declares one.
    order: list[Label]
    n_dropped: int
    n_rows: int
    why_empty: str = ""


def read(model: Estimator, data: Partition, client: Any) -> Table:
    """`data` holds the whole collections."""
    note: Note = {"params": model._host_params()}
    reader = model.__sklearn_clone__().set_params(n_jobs=1, progress=False)
    partitions = persist(data.X, data.y, data.weights, client, data.groups)
    sizes = client.gather(client.map(_count, partitions, pure=False))
    partitions = [part for part, size in zip(partitions, sizes, strict=True) if size]
    if not partitions:
        raise ValueError("X has no rows")
    columns = client.submit(_columns, partitions[0], reader, pure=False).result()
    tables = client.map(_select, partitions, columns=columns, pure=False)
    survey = _shares.agree(tables, columns.categorical, False, client, model._text_use())
    found = client.map(
        Remote(_read),
        partitions,
        [reader] * len(tables),
        [(columns, survey.schema)] * len(tables),
        pure=False,
    )
    every = unpack(client.gather(client.map(_target_of, found, pure=False)))
    targets = [one for one in every if one.n_rows]
    if not targets:
        raise ValueError(every[0].why_empty)
    found = [part for part, one in zip(found, every, strict=True) if one.n_rows]
    parts = client.map(_rows_of, found, pure=False)

    classes: list[Label] = []
    if model._is_classifier():
        labels = _input.read_labels(np.concatenate([one.labels for one in targets]))[0]
        classes, note["label_type"] = labels.tolist(), _input.type_name(labels)
    if n_dropped := sum(one.n_dropped for one in every):
        note["n_dropped"] = n_dropped
    survey.schema = survey.schema.with_classes(classes)
    order = [one for one in targets[0].order if one in classes]
    return Table(parts, [one.n_rows for one in targets], survey, note, order, columns.roles)


def _count(partition: Partition) -> int:
    return _input.count_rows(partition.X)


def _columns(partition: Partition, reader: Estimator) -> _Columns:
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
    partition: Partition, reader: Estimator, table: tuple[_Columns, _input.Schema]
) -> tuple[Rows | None, _Target]:
    columns, schema = table
    matrix = _input.encode(_select(partition, columns).X, schema, type(reader).__name__)
    if not isinstance(matrix, list | np.ndarray):
        raise TypeError("a sparse table must be fitted in one place")
    predictors = Predictors(schema, matrix, columns.used)
    try:
        observed = reader._observed(partition.X, partition.y, partition.weights, predictors)
    except _input.NoRowsError as error:
        return None, _Target(None, [], error.n_dropped, 0, str(error))
    if observed.target.scale:
        raise ValueError("a left side that learns from its column needs the rows in one place")
    rows, target, labels = observed.rows, observed.target.values, None
    with numbered_as(rows):
        if reader._is_classifier():
            labels, codes = _input.read_labels(target)
        values = _input.read_values(target) if labels is None else labels[codes]
        groups = in_rows(partition.groups, rows)
        _input.read_groups(groups, len(values))
    found = Rows(
        in_rows(np.transpose(matrix) if isinstance(matrix, list) else matrix, rows),
        values,
        observed.weights,
        None if groups is None else np.asarray(groups),
    )
    if found.weights is not None and not found.weights.all():
        found = found.take(np.flatnonzero(found.weights))
    order = observed.target.levels or _input.declared_classes(target)
    return found, _Target(labels, list(order), observed.n_dropped, len(found.target))


def _target_of(read: Any) -> tuple[_Target, Any]:
    (_, target), caught = read
    return target, caught


def _rows_of(read: Any) -> Rows:
    (rows, _), _ = read
    return Rows(*rows)
