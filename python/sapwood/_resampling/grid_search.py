"""Tunes an estimator over a grid of parameters, sharing work among candidates."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np

from .. import _input
from .. import _parameters as p
from .._estimator import Estimator
from .._fold import FoldContext
from .._forest import Forest
from .._report import Report, count
from .._runtime import Share
from .._sklearn import Compatible, clone, is_classifier, not_fitted
from .._table import Table, format_cell, without_blanks
from .._types import Data, Label, Progress, Seed, Vector
from . import folds
from .folds import Family, Outcome, Problem
from .study import Scores, Study
from .tasks import run_tasks

#: Whether a larger value (1) or a smaller one (-1) gives the simpler model.
_SIMPLER = dict.fromkeys(
    (
        "n_neighbors",
        "cp",
        "l2",
        "shrinkage",
        "laplace",
        "min_samples_split",
        "min_samples_leaf",
        "alpha",
        "ccp_alpha",
    ),
    1,
) | dict.fromkeys(
    ("max_depth", "max_leaf_nodes", "n_estimators", "max_features", "C", "degree", "n_components"),
    -1,
)


@dataclass(repr=False, eq=False)
class GridSearch(Compatible):
    """Picks parameters by cross-validation, then fits all the rows with them. It is an estimator.

    `param_grid` maps names to lists of values, or is a list of such mappings. One search serves all
    `n_neighbors`, one tree all `cp`, and one forest all `n_estimators`. `cv="oob"` scores a forest
    on its out-of-bag rows. `rule="one_se"` takes the simplest candidate within one standard error
    of the best. The other arguments are as in `cross_validate`; the first metric decides.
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

    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Sets `results_`, `best_index_`, `best_params_`, `best_score_` and `best_estimator_`."""
        p.checked("rule", self.rule, p.one_of("best", "one_se"))
        candidates = _expand(self.param_grid)
        study = Study(
            self.estimator,
            X,
            y,
            scoring=self.scoring,
            groups=groups,
            sample_weight=sample_weight,
            positive=self.positive,
            random_state=self.random_state,
            outer=self._fold,
        )
        families, order = _share_work(study, self.estimator, candidates)
        if isinstance(self.cv, str) and self.cv == "oob":
            outcomes = self._out_of_bag(study.problem, families)
        else:
            study.divide(self.cv)
            outcomes = study.run(families, self.n_jobs, self.progress, self.client)
        scores = [study.summarise(outcomes[position]) for position in np.argsort(order)]
        best = self._choose(candidates, [by_metric[0] for by_metric in scores], X)
        winner = _with_params(self.estimator, candidates[best])
        winner = winner if self.random_state is None else study.seeded(winner)
        self.best_estimator_ = folds.fit(
            winner, X, study.problem.y, study.problem.weights, groups, self._fold
        )
        self.results_ = _results(candidates, scores)
        self.best_index_, self.best_params_, self.best_score_ = (
            best,
            candidates[best],
            scores[best][0].mean,
        )
        self.metric_ = scores[best][0].metric.name
        return self

    def _out_of_bag(self, problem: Problem, families: list[Family]) -> list[list[Outcome]]:
        if not isinstance(self.estimator, Forest) or "estimator" in problem.needs:
            raise ValueError("cv='oob' needs one of sapwood's forests, and a metric of predictions")
        if problem.groups is not None or self.rule == "one_se":
            raise ValueError("groups and rule='one_se' need folds, so they cannot go with cv='oob'")
        results = run_tasks(
            _score_out_of_bag,
            problem,
            families,
            n_jobs=self.n_jobs,
            progress=self.progress,
            client=self.client,
            one_at_a_time=True,
            outer=self._fold.share,
        )
        return [[outcome] for family in results for outcome in family]

    def _choose(self, candidates: list[dict[str, Any]], scores: list[Scores], X: Data) -> int:
        best = min(range(len(scores)), key=lambda index: scores[index].rank_key())
        (n_undefined, loss), top = scores[best].rank_key(), scores[best]
        if np.isnan(top.mean):
            raise ValueError(f"{top.metric.name} is undefined for every candidate: {top.reason}")
        if self.rule == "best":
            return best
        limit = (n_undefined, loss + np.nan_to_num(top.std_error))
        close = [index for index in range(len(scores)) if scores[index].rank_key() <= limit]
        names = list(dict.fromkeys(name for candidate in candidates for name in candidate))
        return min(
            close,
            key=lambda index: [
                _complexity(name, candidates[index].get(name, ""), X) for name in names
            ],
        )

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
        """The best estimator's prediction."""
        return self._best().predict(X)

    def score(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> float:
        """The best estimator's own score: accuracy or R²."""
        return float(self._best().score(X, y, sample_weight=sample_weight))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Saves the best estimator."""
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

    def __getstate__(self) -> dict[str, Any]:
        # A connection to a cluster cannot be stored, or sent to that cluster's workers.
        return super().__getstate__() | {"client": None}


def _expand(grid: Any) -> list[dict[str, Any]]:
    candidates = []
    for part in [grid] if isinstance(grid, Mapping) else grid:
        if not isinstance(part, Mapping):
            raise TypeError("param_grid must map parameter names to lists of values")
        for name, values in part.items():
            if (
                isinstance(values, str | Mapping)
                or not hasattr(values, "__len__")
                or not len(values)
            ):
                raise ValueError(f"param_grid[{name!r}] must be a list of one or more values")
        candidates += [
            dict(zip(part, map(p.plain, values), strict=True))
            for values in itertools.product(*part.values())
        ]
    if not candidates:
        raise ValueError("param_grid is empty")
    return candidates


def _with_params(estimator: Any, params: dict[str, Any]) -> Any:
    return clone(estimator).set_params(**{name: clone(value) for name, value in params.items()})


def _share_work(
    study: Study, estimator: Any, candidates: list[dict[str, Any]]
) -> tuple[list[Family], list[int]]:
    """The fits that are needed, and the candidates in the order that they serve them."""
    grouped: dict[Any, tuple[Family, list[int]]] = {}
    for index, params in enumerate(candidates):
        model = study.seeded(_with_params(estimator, params))
        prefix, final = folds.last_step(model)
        if (
            not isinstance(final, Estimator)
            or final._shared_parameter is None
            or "estimator" in study.problem.needs
        ):
            grouped[index] = Family(model), [index]
            continue
        name, pick = final._shared_parameter
        # Values of one grid are the same objects in every candidate, whatever their type.
        others = frozenset(
            (
                key,
                value
                if isinstance(value, str)
                else (repr(value), 0 if np.isscalar(value) else id(value)),
            )
            for key, value in params.items()
            if key != prefix + name
        )
        family, members = grouped.setdefault(others, (Family(model, []), []))
        family.values = [
            *(family.values or ()),
            p.checked(name, getattr(final, name), *final._rules[name]),
        ]
        family.estimator.set_params(**{prefix + name: pick(family.values)})
        members.append(index)
    return [family for family, _ in grouped.values()], [
        index for _, members in grouped.values() for index in members
    ]


def _score_out_of_bag(problem: Problem, family: Family, share: Share) -> list[Outcome]:
    forest = folds.fit(
        clone(family.estimator).set_params(oob_score=False),
        problem.X,
        problem.y,
        problem.weights,
        None,
        FoldContext(problem.table, share),
    )
    outcomes = []
    for outputs in forest._oob_outputs_for_each(
        problem.X, problem.y, problem.weights, family.values
    ):
        rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
        prediction = folds.from_outputs(forest, outputs[rows], problem.classes)
        weights = _input.take_rows(problem.weights, rows)
        outcomes.append(
            Outcome([metric.of(problem.y[rows], prediction, weights) for metric in problem.metrics])
        )
    return outcomes


def _complexity(name: str, value: Any, X: Data) -> float:
    """Smaller is simpler. Where that is not known, all are equal and the earlier candidate wins."""
    direction = _SIMPLER.get(name.rpartition("__")[2], 0)
    if name.endswith("max_features") and isinstance(value, str | float) and value:
        n_columns = _input.Source(X).n_columns
        named = {"sqrt": np.sqrt(n_columns), "log2": np.log2(n_columns)}
        value = int(named.get(value, 0) if isinstance(value, str) else value * n_columns)
    if value is None:
        return np.inf if direction < 0 else 0.0
    return -direction * float(value) if isinstance(value, int | float) else 0.0


def _results(candidates: list[dict[str, Any]], scores: list[list[Scores]]) -> Table:
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    columns: dict[str, Any] = {
        name: [candidate.get(name) for candidate in candidates] for name in names
    }
    for index, first in enumerate(scores[0]):
        columns[first.metric.name] = [by_metric[index].mean for by_metric in scores]
        if index == 0:
            columns["std_error"] = [by_metric[0].std_error for by_metric in scores]
    columns["n_undefined"] = [by_metric[0].n_undefined for by_metric in scores]
    order = sorted(range(len(scores)), key=lambda index: scores[index][0].rank_key())
    return Table(columns | {"rank": np.argsort(order) + 1})
