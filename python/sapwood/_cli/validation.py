"""Scores models on rows that they were not fitted on."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import sapwood as sw

from .._base.sklearn import clone
from .._reports.report import count
from .._reports.table import Table
from .._resampling.own_loss import shared_loss
from .._types import Indices, Progress
from .messages import describe, say
from .problem import Problem
from .saved_model import own_score
from .target import find_positive

_N_FOLDS = 5
#: Up to this size, five more fits take about as long as starting the program.
_MAX_QUICK_CELLS = 200_000
_LATEST_SHARE = 0.2
_MIN_LATEST_ROWS = 10


def default_metrics(n_classes: int, models: Sequence[Any]) -> list[str]:
    """The first decides. Accuracy is blind to a rare class, and one tree's log loss infinite."""
    if n_classes:
        return ["brier", *["roc_auc"] * (n_classes == 2), "accuracy"]
    loss = shared_loss(models)
    return [*([loss.metric] if loss else []), "rmse", "r2"]


@dataclass(frozen=True)
class Latest:
    """The latest rows by some date, and those before them."""

    column: str
    earlier: Indices
    later: Indices


@dataclass
class Trial:
    problem: Problem
    seed: int
    progress: Progress
    positive: str | None

    def _arguments(self, scoring: Sequence[str]) -> dict[str, Any]:
        problem = self.problem
        has_positive = len(problem.classes) == 2 or self.positive
        return {
            "X": problem.X,
            "y": problem.y,
            "scoring": list(scoring),
            "groups": problem.groups if problem.times is None else problem.times,
            "sample_weight": problem.weights,
            "positive": find_positive(problem.classes, self.positive) if has_positive else None,
            "random_state": self.seed,
            "progress": self.progress,
        }

    def _method(self, n_folds: int) -> str:
        if self.problem.times is None:
            return f"{n_folds}-fold cross-validation"
        return f"{count(self.problem.folds(n_folds).n_splits, 'fold')} in time order"

    def rank(self, models: dict[str, Any], metrics: Sequence[str], n_folds: int) -> Table:
        """With a date, it also has each model's first metric on the latest rows."""
        metrics = metrics or default_metrics(len(self.problem.classes), list(models.values()))
        ranking = sw.compare(models, cv=self.problem.folds(n_folds), **self._arguments(metrics))
        if not (latest := self._latest()):
            return ranking
        first = ranking.columns[1]
        say(
            f"latest_{first} is that of the latest {count(len(latest.later), 'row')} by "
            f"{latest.column!r}, predicted from the earlier ones; --time ranks in that way"
        )
        scores = [
            np.nan
            if np.isnan(score)
            else self._score(models[name], [(latest.earlier, latest.later)], metrics[:1]).get(
                first, np.nan
            )
            for name, score in zip(ranking["model"], ranking[first], strict=True)
        ]
        columns = [(name, ranking[name]) for name in ranking]
        columns.insert(ranking.columns.index("fit_time"), (f"latest_{first}", np.array(scores)))
        return Table(dict(columns))

    def best_of(self, ranking: Table, n_folds: int) -> dict[str, Any]:
        metric = ranking.columns[1]
        method = f"{self._method(n_folds)}, as the best of {len(ranking)}"
        return {"metric": metric, "score": float(ranking[metric][0]), "method": method}

    def scores_of(self, model: Any, validate: bool | None) -> dict[str, Any]:
        """What a model's file keeps beside any score of its own. `validate` is the option."""
        problem = self.problem
        own = own_score(model)
        metrics = default_metrics(len(problem.classes), [model])
        scores: dict[str, Any] = {}
        if own and problem.groups is not None and own["method"].startswith("out of bag"):
            # A row that is out of bag has the rest of its group in the bag.
            own = scores["held_out"] = None
        is_quick = len(problem.X) * len(problem.X.names) <= _MAX_QUICK_CELLS
        is_needed = not own and (is_quick or problem.times is not None)
        if is_needed if validate is None else validate:
            is_asked = bool(validate) or problem.times is not None
            found = self._score(model, problem.folds(_N_FOLDS), metrics[:1], is_asked)
            for metric, score in found.items():
                method = self._method(_N_FOLDS)
                scores["held_out"] = {"metric": metric, "score": score, "method": method}
        if validate is not False and (latest := self._latest()):
            if own and own["metric"] != getattr(model, "loss", None):
                metrics = list(dict.fromkeys([own["metric"], *metrics]))
            if found := self._score(model, [(latest.earlier, latest.later)], metrics):
                facts = {"column": latest.column, "rows": len(latest.later), "scores": found}
                scores["latest_rows"] = facts
        return scores

    def _score(
        self, model: Any, cv: Any, metrics: Sequence[str], explains: bool = True
    ) -> dict[str, float]:
        """The metrics that have a value. A failure here must not cost the user a good fit."""
        try:
            # Any warning about the table was given by the fit on all of it.
            with warnings.catch_warnings(action="ignore"), self.problem.numbered_as_in_files():
                result = sw.cross_validate(clone(model), cv=cv, **self._arguments(metrics))
        except ValueError as error:
            if explains:
                say(f"warning: held-out rows could not be scored: {describe(error)}")
            return {}
        return {name: float(mean) for name, mean in result.mean.items() if np.isfinite(mean)}

    def _latest(self) -> Latest | None:
        """By the date column that reaches furthest, as that of an event does and a birth not."""
        X = self.problem.X
        if self.problem.times is not None:
            return None
        columns = {name: X.column(position) for position, name in enumerate(X.names)}
        dates = {name: one.values for name, one in columns.items() if one.kind == "date"}
        # One that is often blank, such as the day of leaving, is not the row's own time.
        dates = {name: days for name, days in dates.items() if np.isnan(days).mean() < 0.1}
        if not dates:
            return None
        name = max(dates, key=lambda name: np.nanmedian(dates[name]))
        days = dates[name]
        edge = np.nanquantile(days, 1 - _LATEST_SHARE)
        is_later = days > edge if (days > edge).any() else days >= edge
        later, earlier = np.flatnonzero(is_later), np.flatnonzero(~is_later & ~np.isnan(days))
        is_enough = min(len(earlier), len(later)) >= _MIN_LATEST_ROWS
        return Latest(name, earlier, later) if is_enough else None
