"""Pairs the partitions of X, y, the weights and the groups, so that their rows stay together."""

from typing import Any, NamedTuple

import numpy as np

from .. import _input
from ._cluster import is_collection


class Partition(NamedTuple):
    X: Any
    y: Any
    weights: Any
    groups: Any


def whole_rows(X: Any) -> Any:
    """The collection with each partition spanning all columns."""
    return X.rechunk({1: -1}) if _is_array(X) and X.ndim == 2 else X


def _is_array(collection: Any) -> bool:
    return hasattr(collection, "chunks")


def _delayed_parts(collection: Any) -> list[Any]:
    # Optimising gives each collection its own copy of the steps that they share. A step whose
    # order is not fixed would then run twice, and X would meet the wrong y.
    parts = collection.to_delayed(optimize_graph=False)
    return list(parts.ravel() if _is_array(collection) else parts)


def persist(X: Any, y: Any, weights: Any, client: Any, groups: Any = None) -> list[Any]:
    """A future `Partition` for each of X's, all from one computation."""
    from dask import delayed

    X = whole_rows(X)
    tables = _delayed_parts(X)
    vectors = [
        [None] * len(tables) if vector is None else _matching_parts(vector, name, X, len(tables))
        for name, vector in (("y", y), ("sample_weight", weights), ("groups", groups))
    ]
    parts = zip(tables, *vectors, strict=True)
    return list(client.compute([delayed(_pair)(*part) for part in parts]))


def _matching_parts(vector: Any, name: str, X: Any, n_parts: int) -> list[Any]:
    if not is_collection(vector):
        raise TypeError(f"X is a Dask collection, so {name} must be one too")
    if _is_array(X) and _is_array(vector) and not np.isnan(X.shape[0] + vector.shape[0]):
        if vector.shape[0] != X.shape[0]:
            raise ValueError(f"X has {X.shape[0]} rows, but {name} has {vector.shape[0]}")
        vector = vector.rechunk({0: X.chunks[0]})
    parts = _delayed_parts(whole_rows(vector))
    if len(parts) != n_parts:
        raise ValueError(
            f"X has {n_parts} partitions, but {name} has {len(parts)}: take both from one frame"
        )
    return parts


def _pair(X: Any, y: Any, weights: Any, groups: Any) -> Partition:
    n_rows = _input.count_rows(X)
    for name, vector in (("y", y), ("sample_weight", weights), ("groups", groups)):
        if vector is not None and len(vector) != n_rows:
            raise ValueError(
                f"a partition of X has {n_rows} rows, but that of {name} has {len(vector)}: take "
                "both from one frame"
            )
    _input.check_alignment(X=X, y=y, sample_weight=weights, groups=groups)
    return Partition(X, y, weights, groups)
