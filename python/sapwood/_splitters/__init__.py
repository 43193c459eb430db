"""Ways to divide rows into training and test sets. They know nothing of estimators."""

from .holdout import train_test_split
from .pairs import Split, row_pairs
from .splitters import BootstrapSplit, KFold, LeaveOneOut, TimeSeriesSplit
from .units import generator, read_units

__all__ = [
    "BootstrapSplit",
    "KFold",
    "LeaveOneOut",
    "Split",
    "TimeSeriesSplit",
    "generator",
    "read_units",
    "row_pairs",
    "train_test_split",
]
