"""A model with what its file's note says of its training, and of how its files are read."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from .._base.internals import internals
from .._core import NO_COLUMN
from .._load import load
from .messages import say
from .problem import Problem
from .reading import ReadSettings, Wanted


@dataclass
class SavedModel:
    model: Any

    @classmethod
    def load(cls, path: str) -> Self:
        try:
            return cls(load(path))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def of(
        cls, model: Any, problem: Problem, settings: ReadSettings, scores: dict[str, Any]
    ) -> Self:
        inside: Any = internals(model)
        note = inside._fitted.note
        training = {
            "target": problem.target_name,
            "weights": problem.weights_name,
            "class_rows": list(problem.classes.values()),
        }
        file = {
            "settings": settings.to_keep(),
            "columns": problem.file_columns,
            "target_columns": problem.target_columns,
        }
        training = note.get("training", {}) | training | scores
        return cls(inside._adopt(inside._model, note | {"training": training, "file": file}))

    def _entry(self, key: str) -> dict[str, Any]:
        """Empty for a model from Rust or an older version."""
        entry = internals(self.model)._fitted.note.get(key)
        return entry if isinstance(entry, dict) else {}

    @property
    def training(self) -> dict[str, Any]:
        return self._entry("training")

    @property
    def target(self) -> str | None:
        return self.training.get("target")

    @property
    def n_rows(self) -> int | None:
        return self.training.get("rows")

    @property
    def held_out(self) -> dict[str, Any] | None:
        """Its `metric`, `score` and `method`, or None if no rows were held out."""
        return self.training["held_out"] if "held_out" in self.training else own_score(self.model)

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in internals(self.model)._schema.names if name != NO_COLUMN]

    @property
    def kept_settings(self) -> ReadSettings:
        return ReadSettings().inherited_from(self._entry("file").get("settings", {}))

    def settings(self, given: ReadSettings) -> ReadSettings:
        inherited = given.inherited_from(self.kept_settings.given())
        if options := inherited.as_options():
            say(f"reading as in training, with {options}")
        return given.with_defaults(inherited)

    def wanted(self, *targets: str) -> Wanted:
        """A file with no header is laid out as in training, or has just the model's columns."""
        file = self._entry("file")
        whole = file.get("columns", [*self.columns, *targets])
        unlabelled = [name for name in whole if name not in file.get("target_columns", ())]
        layouts = [whole] if targets else [whole, unlabelled, self.columns]
        return Wanted(list(dict.fromkeys([*self.columns, *targets])), layouts)


def own_score(model: Any) -> dict[str, Any] | None:
    """The held-out score that fitting gave for nothing, if it gave one."""
    from .._resampling.own_loss import shared_loss

    if hasattr(model, "estimator_"):
        inner = own_score(model.estimator_)
        return inner and inner | {"method": f"{inner['method']}, before calibration"}
    classifies = hasattr(model, "classes_")
    if hasattr(model, "oob_score_"):
        metric = "accuracy" if classifies else "r2"
        return {"metric": metric, "score": model.oob_score_, "method": "out of bag"}
    if not hasattr(model, "cv_error_curve_"):
        return None
    score = float(model.cv_error_curve_[model.n_estimators_ - 1])
    if classifies:
        metric = "log_loss"
    elif loss := shared_loss([model]):
        metric = loss.metric
    elif model.loss == "squared_error":
        metric, score = "rmse", math.sqrt(score)
    else:
        metric = model.loss
    return {"metric": metric, "score": score, "method": "the folds that chose the rounds"}
