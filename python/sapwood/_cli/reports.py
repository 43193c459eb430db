"""What `fit`, `show` and `compare` print, for people or as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._reports.report import Report
from .._reports.table import Table

#: The fitted attributes that a JSON report has, where the model has them.
_FACTS = (
    "classes_",
    "threshold_",
    "oob_score_",
    "n_estimators_",
    "n_leaves_",
    "statistics_",
    "coefficients_",
    "priors_",
)


def describe_model(model: Any) -> Report:
    """Its settings and columns, after its summary."""
    return Report.of(model.summary().in_full(), repr(model), model.schema_, max_rows=None)


def model_as_json(model: Any) -> str:
    return as_json(_facts(model) | {"summary": model.summary().in_full()})


def _facts(model: Any) -> dict[str, Any]:
    report = {
        "model": type(model).__name__,
        "task": "classification" if hasattr(model, "classes_") else "regression",
        "parameters": model.get_params(deep=False),
        "columns": model.schema_,
    }
    report |= {name[:-1]: getattr(model, name) for name in _FACTS if hasattr(model, name)}
    if hasattr(model, "feature_importances_"):
        report["importances"] = dict(
            zip(model.schema_["name"], model.feature_importances_, strict=True)
        )
    if hasattr(model, "estimator_"):
        report["before_calibration"] = _facts(model.estimator_)
    return report


def as_json(value: Any) -> str:
    """A table is a list of records, and a number that JSON cannot hold is null."""
    return json.dumps(_plain(value), indent=2, ensure_ascii=False, allow_nan=False, default=repr)


def _plain(value: Any) -> Any:
    if isinstance(value, Table):
        rows = zip(*(value[name] for name in value), strict=True)
        return [_plain(dict(zip(value, row, strict=True))) for row in rows]
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
