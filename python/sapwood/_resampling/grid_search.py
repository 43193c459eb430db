"""Tunes an estimator over a grid of parameters, sharing work among candidates."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from .. import _parameters as p
from .._base.sklearn import Compatible, is_classifier, not_fitted
from .._reports.report import Report, count
from .._reports.table import Table, format_cell, without_blanks
from .._types import Data, Label, Progress, Seed, Vector
from . import grid, out_of_bag, readers
from .folds import Family, Outcome, fit_all_rows
from .once import warning_once
from .problem import read_problem
from .readers import Candidate
from .study import Scores, Study, rank_key
from .tasks import run_tasks


@dataclass(repr=False, eq=False)
class GridSearch(Compatible):
    """Picks parameters by cross-validation, then fits all the rows with them. It is an estimator.

    One search serves all `n_neighbors`, one tree all `cp`, and one forest or boosting fit all
    `n_estimators`. Public names that a search lacks are those of its best estimator.

    Parameters
    ----------
    estimator : estimator
        One of sapwood's or scikit-learn's, or a pipeline.
    param_grid : mapping or list of mappings
        A list of values for each parameter's name.
    cv : int, splitter, row pairs or "oob", default 10
        As in `cross_validate`. "oob" scores a forest on its out-of-bag rows, which assumes that
        rows are independent.
    scoring
    rule : {"best", "one_se"}, default "best"
        Classifiers that tie for "best" are ranked by their log loss.
        "one_se" takes the simplest candidate within one standard error of the best. Among equals,
        and for a parameter whose simpler end is not known, the earliest wins.
    positive, random_state, n_jobs, progress, client

    Attributes
    ----------
    best_estimator_ : estimator
        The chosen candidate, fitted to all the rows.
    best_params_, best_index_, best_score_
        Its parameters, its row in `results_`, and its mean score. Having been chosen for it, that
        score is optimistic: `cross_validate` the search itself for an honest one.
    results_ : Table
        Each candidate's parameters, scores, `std_error`, `n_undefined` and `rank`.
    metric_ : str
        The name of the metric that decided.

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> search = sw.GridSearch(sw.KNeighborsClassifier(), {"n_neighbors": [1, 41]}, random_state=1)
    >>> search.fit(X, y).best_params_
    {'n_neighbors': 41}
    """

    estimator: Any
    param_grid: Mapping[str, Any] | Sequence[Mapping[str, Any]]
    _: KW_ONLY
    cv: Any = 10
    scoring: Any = None
    rule: Literal["best", "one_se"] = "best"
    positive: Label | None = None
    random_state: Seed = None
    n_jobs: int | None = -1
    progress: Progress = "auto"
    client: Any = None

    @warning_once
    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Scores every candidate, and fits the chosen one to all the rows.

        Parameters
        ----------
        X, y, sample_weight, groups
        """
        p.checked("rule", self.rule, p.one_of("best", "one_se"))
        candidates = readers.expand(self.param_grid)
        problem = read_problem(
            readers.one_for_each_problem(self.estimator, candidates),
            X,
            y,
            scoring=self.scoring,
            groups=groups,
            sample_weight=sample_weight,
            positive=self.positive,
            context=self._fold,
            ranks_models=True,
        )
        study = Study(
            problem,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            progress=self.progress,
            client=self.client,
            outer=self._fold.share,
        )
        families, order = grid.share_work(study, self.estimator, candidates)
        if out_of_bag.is_requested(self.cv):
            outcomes = self._out_of_bag(study, families)
        else:
            study.divide(self.cv)
            outcomes = study.run(families)
        scores = [study.summarise(outcomes[position]) for position in np.argsort(order)]
        best = self._choose(candidates, scores, problem.X)
        winner = readers.with_params(self.estimator, candidates[best])
        winner = winner if self.random_state is None else study.seeded(winner)
        self.best_estimator_ = fit_all_rows(winner, problem, self._fold)
        self.results_ = _results(candidates, scores)
        self.best_index_ = best
        self.best_params_ = candidates[best]
        self.best_score_ = scores[best][0].mean
        self.metric_ = scores[best][0].metric.name
        return self

    def _out_of_bag(self, study: Study, families: list[Family]) -> list[list[Outcome]]:
        problem = out_of_bag.independent_rows(self.estimator, study, self._fold)
        if self.rule == "one_se":
            raise ValueError("rule='one_se' needs folds, so it cannot go with cv='oob'")
        results = run_tasks(
            out_of_bag.score_out_of_bag, problem, families, one_at_a_time=True, **study.place
        )
        return [[outcome] for family in results for outcome in family]

    def _choose(self, candidates: list[Candidate], scores: list[list[Scores]], X: Data) -> int:
        best = min(range(len(scores)), key=lambda index: rank_key(scores[index]))
        keys = [by_metric[0].rank_key() for by_metric in scores]
        top = scores[best][0]
        if np.isnan(top.mean):
            raise ValueError(f"{top.metric.name} is undefined for every candidate: {top.reason}")
        if self.rule == "best":
            return best
        n_undefined, loss = keys[best]
        limit = (n_undefined, loss + np.nan_to_num(top.std_error))
        names = dict.fromkeys(name for candidate in candidates for name in candidate)

        def complexity(index: int) -> list[float]:
            return [grid.complexity(name, candidates[index].get(name, ""), X) for name in names]

        return min((index for index, key in enumerate(keys) if key <= limit), key=complexity)

    def _best(self) -> Any:
        if "best_estimator_" not in vars(self):
            raise not_fitted(self)
        return self.best_estimator_

    def __getattr__(self, name: str) -> Any:
        """Public names that a search lacks are those of its best estimator."""
        if name.startswith(("_", "fit")) or "estimator" not in vars(self):
            raise AttributeError(f"GridSearch has no attribute {name!r}")
        if "best_estimator_" in vars(self) or name.endswith("_"):
            return getattr(self._best(), name)
        # Before fitting, a method exists if the estimator has it, and says that it is not fitted.
        if not callable(getattr(self.estimator, name)):
            raise not_fitted(self)

        def method(*arguments: Any, **options: Any) -> Any:
            return getattr(self._best(), name)(*arguments, **options)

        method.__name__ = name
        return method

    def predict(self, X: Data) -> Any:
        """The best estimator's prediction.

        Parameters
        ----------
        X
        """
        return self._best().predict(X)

    def score(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> float:
        """The best estimator's own score: accuracy or R².

        Parameters
        ----------
        X, y, sample_weight
        """
        return float(self._best().score(X, y, sample_weight=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the best estimator.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        self._best().save(path)

    def summary(self) -> Report:
        """The choice, and every candidate's score."""
        heading = (
            f"Grid search of {type(self._best()).__name__}: "
            f"{count(len(self.results_), 'candidate')}"
        )
        chosen = ", ".join(f"{name}={value!r}" for name, value in self.best_params_.items())
        return Report.of(
            f"{heading}\nChosen: {chosen}, with {self.metric_} {format_cell(self.best_score_)}",
            without_blanks(self.results_),
        )

    def _is_classifier(self) -> bool:
        return is_classifier(self.estimator)

    def _uses_missing(self) -> bool:
        return bool(self.estimator.__sklearn_tags__().input_tags.allow_nan)


def _results(candidates: list[Candidate], scores: list[list[Scores]]) -> Table:
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    columns: dict[str, Any] = {
        name: [candidate.get(name) for candidate in candidates] for name in names
    }
    has_ties = len({by_metric[0].rank_key() for by_metric in scores}) < len(scores)
    for index, first in enumerate(scores[0]):
        if first.metric.only_breaks_ties and not has_ties:
            continue
        columns[first.metric.name] = [by_metric[index].mean for by_metric in scores]
        if index == 0:
            columns["std_error"] = [by_metric[0].std_error for by_metric in scores]
    columns["n_undefined"] = [by_metric[0].n_undefined for by_metric in scores]
    order = sorted(range(len(scores)), key=lambda index: rank_key(scores[index]))
    return Table(columns | {"rank": np.argsort(order) + 1})
