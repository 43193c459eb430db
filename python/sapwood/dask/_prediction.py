"""Predicts a Dask collection, partition by partition."""

import copy
from typing import Any, Literal

import numpy as np

from .. import _parameters as p
from .._base.fold import FoldContext, in_fold
from .._base.runtime import Share
from .._base.sklearn import not_fitted
from .._types import Array
from ._cluster import Remote, is_collection
from ._partitions import whole_rows


def predict(model: Any, X: Any, *, method: Literal["predict", "predict_proba"] = "predict") -> Any:
    """Predicts each partition of a Dask array or frame, lazily.

    Parameters
    ----------
    model : estimator
        Any fitted model, of sapwood's or not. It is taken as it is now: fitting it again does not
        change the result.
    X : Dask array or frame
        The rows to predict.
    method : {"predict", "predict_proba"}, default "predict"
        The model's method to call.

    Returns
    -------
    Dask array, series or frame
        An array for an array. For a frame, a series named `prediction`, or a frame with a column
        for each class; both have its index.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> X, y = sw.datasets.load_olive(frame="pandas")
    >>> tree = sw.DecisionTreeClassifier().fit(X, y)
    >>> predicted = sw.dask.predict(tree, dd.from_pandas(X, npartitions=2))
    >>> predicted.compute(scheduler="threads").iloc[0]
    'Southern Italy'
    """
    from dask import delayed

    p.checked("method", method, p.one_of("predict", "predict_proba"))
    if not is_collection(X):
        raise TypeError("X is not a Dask array or frame: call the model's own predict")
    predictor = _Predictor(model, method)
    empty = predictor.empty
    # One task holds the model, so it goes to each worker once.
    sent = delayed(predictor, traverse=False)
    if hasattr(X, "chunks"):
        X = whole_rows(X)
        shape = {"drop_axis": 1} if empty.ndim == 1 else {"chunks": (X.chunks[0], empty.shape[1:])}
        return X.map_blocks(_predict_array, sent, dtype=empty.dtype, meta=empty, **shape)
    return X.map_partitions(_predict_frame, sent, meta=predictor.labelled(empty, X._meta.index))


class _Predictor:
    """A model as it was at one time, and the form of its predictions."""

    def __init__(self, model: Any, method: str) -> None:
        if hasattr(model, "__sklearn_is_fitted__") and not model.__sklearn_is_fitted__():
            raise not_fitted(model)
        # Our estimators' copies share the fitted state, which never changes.
        self._model = copy.deepcopy(model)
        self._method = method
        self._call = Remote(_call)
        if method == "predict_proba":
            self.empty = np.empty((0, len(model.classes_)))
        else:
            self.empty = np.empty(0, getattr(model, "classes_", np.empty(0)).dtype)

    def __call__(self, X: Any) -> Array:
        import distributed

        if not X.shape[0]:
            return self.empty
        predicted, caught = self._call(self._model, self._method, X)
        for message, category in dict.fromkeys(one[:2] for one in caught):
            # On a worker, this also gives the warning in every client.
            distributed.warn(message, category)
        return np.asarray(predicted)

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return int(sizeof(self._model))

    def labelled(self, predicted: Array, index: Any) -> Any:
        import pandas

        if predicted.ndim == 2:
            # Parquet takes only text as the name of a column.
            return pandas.DataFrame(predicted, index, list(map(str, self._model.classes_.tolist())))
        # Arrow cannot tell what a column of objects will hold.
        is_text = self.empty.dtype.kind in "OU" and isinstance(self._model.classes_[0], str)
        dtype = "string[pyarrow]" if is_text else self.empty.dtype
        return pandas.Series(predicted, index, dtype, name="prediction")


def _call(model: Any, method: str, X: Any) -> Any:
    # A task takes one of a worker's slots.
    return getattr(in_fold(model, FoldContext(share=Share(1))), method)(X)


def _predict_array(X: Any, predictor: _Predictor) -> Array:
    return predictor(X)


def _predict_frame(X: Any, predictor: _Predictor) -> Any:
    return predictor.labelled(predictor(X), X.index)
