"""The hooks that scikit-learn looks for. It is imported only when it is the caller."""

import copy
import inspect
import sys
from typing import Any, Literal, Self

from .._parameters import NONE, Parameterised, checked, one_of
from .._reports.table import Table
from .._types import Array, Data, Floats
from .fold import NO_FOLD, FoldContext

#: What a clone keeps beside the parameters.
_SETTINGS = {"_requests", "_fold", "_threshold", "_sklearn_output_config"}


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


def not_fitted(estimator: object) -> Exception:
    """The error for an unfitted model: scikit-learn's own, if anything could be catching that."""
    kind = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
    return kind(f"this {type(estimator).__name__} is not fitted yet: call fit first")


def _is_connection(value: Any) -> bool:
    """Whether it is a Dask client, which copies of an estimator share."""
    return hasattr(value, "scheduler_info")


def clone(estimator: Any) -> Any:
    """An unfitted estimator with the same parameters."""
    if hasattr(estimator, "__sklearn_clone__"):
        return estimator.__sklearn_clone__()
    if _is_connection(estimator):
        return estimator
    if isinstance(estimator, type) or not hasattr(estimator, "get_params"):
        return copy.deepcopy(estimator)
    params = estimator.get_params(deep=False)
    return type(estimator)(**{name: clone(value) for name, value in params.items()})


def is_classifier(estimator: Any) -> bool:
    if isinstance(estimator, Compatible):
        return estimator._is_classifier()
    return bool(estimator.__sklearn_tags__().estimator_type == "classifier")


class _Unstored:
    """A Dask client or a fold's context: copies of an estimator share it, and a pickle has None."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __deepcopy__(self, memo: dict[Any, Any]) -> Any:
        is_replaced = isinstance(self.value, FoldContext) and FoldContext in memo
        return memo[FoldContext] if is_replaced else self.value

    def __reduce__(self) -> tuple[Any, ...]:
        # A built-in call that gives None. joblib cannot hash the plainer `type(None)`.
        return getattr, (None, "", None)


class Compatible(Parameterised):
    """Tags, cloning and metadata routing."""

    _fold = NO_FOLD

    def _is_classifier(self) -> bool:
        raise NotImplementedError

    def _uses_missing(self) -> bool:
        return getattr(self, "missing", None) == "impute"

    def __sklearn_clone__(self) -> Self:
        params = self.get_params(deep=False)
        fresh = type(self)(**{name: clone(value) for name, value in params.items()})
        for name in vars(self).keys() & _SETTINGS:
            vars(fresh)[name] = vars(self)[name]
        return fresh

    # There is no `__deepcopy__`, since a wrapper that lends our attributes, as `FrozenEstimator`
    # does, would lend that too, and its copy would come back unwrapped.
    def __getstate__(self) -> dict[str, Any]:
        return {
            name: _Unstored(value) if _is_connection(value) else value
            for name, value in vars(self).items()
        } | {"_fold": _Unstored(self._fold)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = value.value if isinstance(value, _Unstored) else value
        self._fold = self._fold or NO_FOLD

    def __sizeof__(self) -> int:
        # Dask places and spills data by this, so it counts any fitted model inside.
        return object.__sizeof__(self) + sum(map(sys.getsizeof, vars(self).values()))

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        classifies = self._is_classifier()
        return utils.Tags(
            estimator_type="classifier" if classifies else "regressor",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags() if classifies else None,
            regressor_tags=None if classifies else utils.RegressorTags(),
            transformer_tags=utils.TransformerTags() if hasattr(self, "transform") else None,
            input_tags=utils.InputTags(allow_nan=self._uses_missing(), sparse=True),
        )

    def get_metadata_routing(self) -> Any:
        """Which metadata `fit` and `score` ask scikit-learn for."""
        from sklearn.utils.metadata_routing import MetadataRequest

        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            for name in self._metadata(method):
                # As with scikit-learn's own splitters, groups are wanted unless the user says not.
                default = True if name == "groups" else None
                alias = vars(self).get("_requests", {}).get((method, name), default)
                getattr(routing, method).add_request(param=name, alias=alias)
        return routing

    def set_fit_request(self, **requests: bool | str | None) -> Self:
        """Asks scikit-learn to route metadata to `fit`.

        Parameters
        ----------
        **requests : bool, str or None
            For an argument such as `sample_weight`: whether to pass it on, or under which name.
        """
        return self._request("fit", requests)

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Asks scikit-learn to route metadata to `score`.

        Parameters
        ----------
        **requests : bool, str or None
            As in `set_fit_request`.
        """
        return self._request("score", requests)

    def _metadata(self, method: str) -> list[str]:
        return list(inspect.signature(getattr(self, method)).parameters)[2:]

    def _request(self, method: str, requests: dict[str, Any]) -> Self:
        if unknown := requests.keys() - set(self._metadata(method)):
            raise TypeError(f"{type(self).__name__}.{method} takes no {', '.join(sorted(unknown))}")
        added = {(method, name): alias for name, alias in requests.items()}
        vars(self)["_requests"] = vars(self).get("_requests", {}) | added
        return self


class Transformer(Compatible):
    """scikit-learn's choice of the container that `transform` returns."""

    def set_output(
        self, *, transform: Literal["default", "pandas", "polars"] | None = None
    ) -> Self:
        """Chooses what `transform` and `fit_transform` return.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or that library's frame. None changes nothing.
        """
        if checked("transform", transform, one_of("default", "pandas", "polars"), NONE):
            self._sklearn_output_config = {"transform": transform}
        return self

    def _as_output(self, values: Floats, names: Array, X: Data) -> Any:
        sklearn = sys.modules.get("sklearn")
        default = sklearn.get_config()["transform_output"] if sklearn else "default"
        container = vars(self).get("_sklearn_output_config", {}).get("transform", default)
        if container == "default":
            return values
        table = Table(dict(zip(names, values.T, strict=True)))
        if container == "polars":
            return table.to_polars()
        return table.to_pandas().set_axis(X.index) if hasattr(X, "iloc") else table.to_pandas()
