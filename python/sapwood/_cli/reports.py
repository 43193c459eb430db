"""What `fit`, `show` and `compare` print, for people or as JSON."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._reports.report import Report, count
from .._reports.table import Table, format_cell
from .saved_model import SavedModel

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


def describe_fit(saved: SavedModel) -> Report:
    """The summary, and the scores that took further fits."""
    lines = describe_scores(saved.training.get("held_out"), saved.training.get("latest_rows"))
    return Report.of(*saved.model.summary()._parts, "\n".join(lines))


def describe_model(saved: SavedModel) -> Report:
    """Its training, settings and columns, after its summary."""
    model = saved.model
    facts = {
        "Target": saved.target,
        "Training rows": saved.n_rows and f"{saved.n_rows:,}",
        "Files are read with": saved.kept_settings.as_options(),
    }
    lines = [f"{name}: {fact}" for name, fact in facts.items() if fact]
    lines += describe_scores(saved.held_out, saved.training.get("latest_rows"))
    parts = (model.summary().in_full(), "\n".join(lines), repr(model), model.schema_)
    return Report.of(*parts, max_rows=None)


def describe_scores(held_out: dict[str, Any] | None, latest: dict[str, Any] | None) -> list[str]:
    lines = []
    if held_out:
        score = format_cell(held_out["score"])
        lines.append(f"Held-out {held_out['metric']}: {score} ({held_out['method']})")
    if latest:
        scores = (f"{name} {format_cell(value)}" for name, value in latest["scores"].items())
        lines += [
            f"The latest {count(latest['rows'], 'row')} by {latest['column']!r}, predicted from "
            f"the earlier ones: {', '.join(scores)}",
            "If the model is for later rows, expect that, and fit it with --time.",
        ]
    return lines


def model_as_json(saved: SavedModel) -> str:
    training = {
        "target": saved.target,
        "rows": saved.n_rows,
        "held_out": saved.held_out,
        "latest_rows": saved.training.get("latest_rows"),
        "reading": saved.kept_settings.given(),
    }
    return as_json(_facts(saved.model) | training | {"summary": saved.model.summary().in_full()})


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
            zip(model.frame_columns_, model.feature_importances_, strict=True)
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
