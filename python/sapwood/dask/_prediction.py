"""Predicts a Dask collection, partition by partition."""

from typing import Any, Literal

import numpy as np

from .. import _parameters as p
from .._fold import FoldContext, in_fold
from .._runtime import Share
from ._cluster import is_collection
from ._shares import whole_rows


def predict(model: Any, X: Any, *, method: Literal["predict", "predict_proba"] = "predict") -> Any:
    """Lazy predictions: an array for an array, or for a frame a series or frame with its index."""
    from dask import delayed

    p.checked("method", method, p.one_of("predict", "predict_proba"))
    if not is_collection(X):
        raise TypeError("X is not a Dask array or frame: call the model's own predict")
    classes: Any = model.classes_ if method == "predict_proba" else getattr(model, "classes_", None)
    # One task holds the model, so it goes to each worker once.
    sent = delayed(model, traverse=False)
    dtype = np.dtype(np.float64) if classes is None or method == "predict_proba" else classes.dtype
    if hasattr(X, "chunks"):
        X = whole_rows(X)
        shape = (
            {"drop_axis": 1} if method == "predict" else {"chunks": (X.chunks[0], (len(classes),))}
        )
        empty = np.empty((0,) * (1 if method == "predict" else 2), dtype)
        return X.map_blocks(_predict, sent, method, dtype=dtype, meta=empty, **shape)
    if method == "predict":
        meta: Any = ("prediction", object if dtype.kind == "U" else dtype)
    else:
        meta = dict.fromkeys(classes.tolist(), dtype)
    return X.map_partitions(_predict_frame, sent, method, meta=meta)


def _predict(X: Any, model: Any, method: str) -> Any:
    # A task takes one of a worker's slots.
    return getattr(in_fold(model, FoldContext(share=Share(1))), method)(X)


def _predict_frame(X: Any, model: Any, method: str) -> Any:
    import pandas

    if method == "predict":
        return pandas.Series(_predict(X, model, method), X.index, name="prediction")
    return pandas.DataFrame(_predict(X, model, method), X.index, model.classes_.tolist())
