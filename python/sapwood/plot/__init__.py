"""Pictures of models and results. It needs the extra: `pip install "sapwood[plot]"`.

Each function draws on `ax`, or on a new figure, and returns the Axes. Colours are colour-blind
safe.
"""

from .._docstrings import describe_shared_parameters
from ._coefficients import coefficients, lasso_error, lasso_path
from ._dependence import partial_dependence
from ._diagnostics import diagnostics
from ._effects import fitted_curve
from ._evaluation import (
    calibration,
    confusion_matrix,
    lift,
    precision_recall_curve,
    predicted_vs_observed,
    roc_curve,
)
from ._explanations import importance, importance_image, shap_row, shap_summary
from ._resampling import bootstrap_histogram, comparison, tuning_curve
from ._surfaces import class_ellipses, decision_regions, probability_surface
from ._trees import boosting_error, oob_error, pruning_curve, tree

__all__ = [
    "boosting_error",
    "bootstrap_histogram",
    "calibration",
    "class_ellipses",
    "coefficients",
    "comparison",
    "confusion_matrix",
    "decision_regions",
    "diagnostics",
    "fitted_curve",
    "importance",
    "importance_image",
    "lasso_error",
    "lasso_path",
    "lift",
    "oob_error",
    "partial_dependence",
    "precision_recall_curve",
    "predicted_vs_observed",
    "probability_surface",
    "pruning_curve",
    "roc_curve",
    "shap_row",
    "shap_summary",
    "tree",
    "tuning_curve",
]

for _name in __all__:
    describe_shared_parameters(globals()[_name])
