"""Ways to divide rows into training and test sets. They know nothing of estimators."""

from .holdout import train_test_split
from .pairs import FOLDS, Split, among_rows, ignores_order, lists_folds, row_pairs
from .saving import from_saved_form, saved_form
from .splitters import BootstrapSplit, KFold, LeaveOneOut, TimeSeriesSplit
from .units import generator, read_units

__all__ = [
    "FOLDS",
    "BootstrapSplit",
    "KFold",
    "LeaveOneOut",
    "Split",
    "TimeSeriesSplit",
    "among_rows",
    "from_saved_form",
    "generator",
    "ignores_order",
    "lists_folds",
    "read_units",
    "row_pairs",
    "saved_form",
    "train_test_split",
]
