"""Splitting, cross-validation, tuning, comparison and the bootstrap, for any estimator."""

from .._splitters import BootstrapSplit, KFold, LeaveOneOut, TimeSeriesSplit, train_test_split
from .calibration import CalibratedClassifier, calibrate
from .comparison import compare
from .distribution import Bootstrap, bootstrap
from .grid_search import GridSearch
from .importance import permutation_importance
from .validation import CrossValidation, cross_val_predict, cross_validate

__all__ = [
    "Bootstrap",
    "BootstrapSplit",
    "CalibratedClassifier",
    "CrossValidation",
    "GridSearch",
    "KFold",
    "LeaveOneOut",
    "TimeSeriesSplit",
    "bootstrap",
    "calibrate",
    "compare",
    "cross_val_predict",
    "cross_validate",
    "permutation_importance",
    "train_test_split",
]
