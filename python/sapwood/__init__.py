"""Classical supervised learning: R's answers, scikit-learn's interface, and speed."""

import copyreg
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._base.runtime import build_info
from ._core import VERSION as __version__
from ._docstrings import describe_shared_parameters
from ._export import to_onnx
from ._input import CategoryWarning
from ._load import load
from ._models.analysis import anova
from ._models.boosting import GradientBoostingClassifier, GradientBoostingRegressor
from ._models.forest import RandomForestClassifier, RandomForestRegressor
from ._models.generative import (
    LinearDiscriminantAnalysis,
    NaiveBayes,
    QuadraticDiscriminantAnalysis,
)
from ._models.glm import GeneralizedLinearRegression
from ._models.linear import LinearRegression
from ._models.linear_warnings import ConvergenceWarning, DispersionWarning, SeparationWarning
from ._models.logistic import LogisticRegression
from ._models.neighbors import KNeighborsClassifier, KNeighborsRegressor
from ._models.tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._reports.table import Table

if TYPE_CHECKING:
    from . import dask as dask
    from . import datasets as datasets
    from . import metrics as metrics
    from . import plot as plot
    from ._resampling import (
        BootstrapSplit,
        CalibratedClassifier,
        GridSearch,
        KFold,
        LeaveOneOut,
        TimeSeriesSplit,
        bootstrap,
        calibrate,
        compare,
        cross_val_predict,
        cross_validate,
        permutation_importance,
        train_test_split,
    )

__all__ = [
    "BootstrapSplit",
    "CalibratedClassifier",
    "CategoryWarning",
    "ConvergenceWarning",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "DispersionWarning",
    "GeneralizedLinearRegression",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "GridSearch",
    "KFold",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "LeaveOneOut",
    "LinearDiscriminantAnalysis",
    "LinearRegression",
    "LogisticRegression",
    "NaiveBayes",
    "QuadraticDiscriminantAnalysis",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "SeparationWarning",
    "Table",
    "TimeSeriesSplit",
    "__version__",
    "anova",
    "bootstrap",
    "build_info",
    "calibrate",
    "compare",
    "cross_val_predict",
    "cross_validate",
    "load",
    "permutation_importance",
    "to_onnx",
    "train_test_split",
]

_MODULES = ("dask", "datasets", "metrics", "plot")


def _new(name: str) -> Any:
    """What pickles call, so that they hold a public name, which outlasts our file layout."""
    return object.__new__(getattr(import_module(__name__), name))


def _claim(public: Any) -> Any:
    if not isinstance(public, type):
        public.__module__ = __name__
    elif not issubclass(public, Warning):
        # A class keeps its own module, by which `inspect` finds its source.
        copyreg.pickle(public, lambda one: (_new, (public.__name__,), one.__getstate__()))
    return describe_shared_parameters(public)


for _name in __all__:
    if callable(globals().get(_name)):
        _claim(globals()[_name])


def _load_on_first_use(name: str) -> Any:
    """All but the estimators load late, so that importing sapwood stays quick."""
    if name in _MODULES:
        return import_module(f".{name}", __name__)
    if name in __all__:
        resampling = import_module("._resampling", __name__)
        # All at once, since one name can hand out the class of another.
        late = set(__all__) & set(resampling.__all__)
        globals().update({one: _claim(getattr(resampling, one)) for one in late})
        return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]


if not TYPE_CHECKING:
    __getattr__ = _load_on_first_use
