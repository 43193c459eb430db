"""Measures of prediction. Each takes the truth, then the prediction, and optional weights.

The positive class is 1 or True if the labels are {0, 1}, {-1, 1} or booleans. Otherwise name it
with `positive=`, or cover all classes with `average=` ("macro", "weighted" or "micro"). A value
that is undefined is NaN, with an `UndefinedMetricWarning` that gives the reason.
"""

from .._docstrings import describe_shared_parameters
from ._classes import (
    accuracy,
    balanced_accuracy,
    f1,
    f_beta,
    kappa,
    matthews,
    negative_predictive_value,
    precision,
    sensitivity,
    specificity,
)
from ._common import UndefinedMetricWarning
from ._confusion import ConfusionMatrix, confusion_matrix
from ._deviance import gamma_deviance, poisson_deviance, tweedie_deviance
from ._lift import lift_table
from ._probabilities import brier, calibration_table, log_loss
from ._ranking import average_precision, roc_auc, roc_auc_interval
from ._regression import mae, mse, pinball, r2, rmse
from ._thresholds import best_threshold, precision_recall_curve, roc_curve, threshold_table

__all__ = [
    "ConfusionMatrix",
    "UndefinedMetricWarning",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "best_threshold",
    "brier",
    "calibration_table",
    "confusion_matrix",
    "f1",
    "f_beta",
    "gamma_deviance",
    "kappa",
    "lift_table",
    "log_loss",
    "mae",
    "matthews",
    "mse",
    "negative_predictive_value",
    "pinball",
    "poisson_deviance",
    "precision",
    "precision_recall_curve",
    "r2",
    "rmse",
    "roc_auc",
    "roc_auc_interval",
    "roc_curve",
    "sensitivity",
    "specificity",
    "threshold_table",
    "tweedie_deviance",
]

for _name in __all__:
    describe_shared_parameters(globals()[_name])
