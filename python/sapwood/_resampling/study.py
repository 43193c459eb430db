"""Evaluates candidates on the same folds, and sums up their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._fold import NO_FOLD, FoldContext
from .._internals import target_of
from .._sklearn import clone, is_classifier
from .._splitters import row_pairs
from .._types import Data, Floats, Label, Progress, Seed, Vector
from ..metrics._common import align
from .folds import Family, Fold, Outcome, Problem, run_fold
from .scoring import Metric, Prediction, resolve
from .tasks import run_tasks


@dataclass
class Scores:
    """One candidate's results on one metric."""

    metric: Metric
    by_fold: Floats
    #: Over the folds on which the metric is defined.
    mean: float
    std_error: float
    n_undefined: int
    reason: str
    #: Values whose standard error is the mean's, and which pair up between candidates.
    replicates: Floats

    def rank_key(self) -> tuple[int, float]:
        """Smaller is better. Skipping folds never helps a candidate."""
        return self.n_undefined, np.inf if np.isnan(self.mean) else -self.metric.sign * self.mean


def mean_and_error(values: Floats) -> tuple[float, float]:
    """The mean of the values that are not NaN, and its standard error."""
    defined = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        error = defined.std(ddof=1) / np.sqrt(len(defined)) if len(defined) > 1 else np.nan
    return float(defined.mean()) if len(defined) else np.nan, float(error)


class Study:
    """The data, folds and metrics of one call."""

    def __init__(
        self,
        estimator: Any,
        X: Data,
        y: Vector,
        *,
        scoring: Any,
        groups: Vector,
        sample_weight: Vector,
        positive: Label | None,
        random_state: Seed,
        more_classes: Any = None,
        outer: FoldContext = NO_FOLD,
    ) -> None:
        y = target_of(estimator, X, y)
        _input.check_alignment(X, y, sample_weight=sample_weight, groups=groups)
        classes = None
        if is_classifier(estimator):
            classes, codes = _input.read_labels(y)
            target = classes[codes]
        else:
            target = _input.read_values(y)
        self.n_rows = _input.count_rows(X)
        if len(target) != self.n_rows:
            raise ValueError(f"X has {self.n_rows} rows, but y has {len(target)}")
        if more_classes is not None:
            classes = np.array(align(None, y=classes, classes_=more_classes)[0])
        weights = _input.read_weights(sample_weight, self.n_rows)
        metrics = resolve(scoring, target, classes, positive)
        table = outer.table or _input.WholeTable(X)
        self.problem = Problem(X, target, weights, groups, classes, metrics, table)
        self.outer = outer
        self.seed = int(p.checked("random_state", random_state, *p.RANDOM_STATE))
        self.folds: list[Fold] = []

    def divide(self, cv: Any) -> None:
        """Makes the folds from a number, a splitter, or pairs of training and test rows."""
        problem = self.problem
        for train, test in row_pairs(
            cv, problem.X, problem.y, problem.groups, random_state=self.seed
        ):
            fold = Fold(f"fold {len(self.folds) + 1}", test, None)
            fold.train = None if np.array_equal(train, fold.training_rows(self.n_rows)) else train
            self.folds.append(fold)
        problem.keeps_predictions = self.is_pooled

    @property
    def is_pooled(self) -> bool:
        """One row has no RMSE or AUC of its own, so leave-one-out scores all its rows together."""
        return len(self.folds) > 1 and all(len(fold.test) == 1 for fold in self.folds)

    def seeded(self, estimator: Any) -> Any:
        """A copy whose unset seeds follow this study's, so that the result is reproducible."""
        params = estimator.get_params()
        unset = [
            name
            for name, value in params.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return clone(estimator).set_params(**dict.fromkeys(unset, self.seed % 2**31))

    def run(
        self,
        families: list[Family],
        n_jobs: int | None,
        progress: Progress,
        client: Any,
        folds: list[Fold] | None = None,
    ) -> list[Any]:
        """For each candidate in order, its outcomes by fold, or the exception that it raised."""
        folds = folds or self.folds
        tasks = [(family, fold) for family in families for fold in folds]
        alone = any(_has_own_threads(family.estimator) for family in families)
        results = run_tasks(
            run_fold,
            self.problem,
            tasks,
            n_jobs=n_jobs,
            progress=progress,
            client=client,
            one_at_a_time=alone,
            outer=self.outer.share,
        )
        by_candidate: list[Any] = []
        for start in range(0, len(tasks), len(folds)):
            own: list[Any] = results[start : start + len(folds)]
            failure = next((result for result in own if isinstance(result, Exception)), None)
            by_candidate += (
                [failure] if failure else [list(outcomes) for outcomes in zip(*own, strict=True)]
            )
        return by_candidate

    def summarise(self, outcomes: list[Outcome]) -> list[Scores]:
        """One candidate's scores, for each metric."""
        summaries = []
        for index, metric in enumerate(self.problem.metrics):
            values = np.array([outcome.scores[index][0] for outcome in outcomes])
            reason = next((o.scores[index][1] for o in outcomes if o.scores[index][1]), "")
            scores = Scores(
                metric, values, *mean_and_error(values), int(np.isnan(values).sum()), reason, values
            )
            summaries.append(
                self._pooled(scores, outcomes)
                if self.is_pooled and metric.needs != "estimator"
                else scores
            )
        return summaries

    def _pooled(self, scores: Scores, outcomes: list[Outcome]) -> Scores:
        """The metric of all rows together, with its error by a jackknife over 50 blocks."""
        rows, problem = np.concatenate([fold.test for fold in self.folds]), self.problem
        predictions = [outcome.prediction for outcome in outcomes if outcome.prediction]
        values = np.concatenate([one.values for one in predictions])
        columns = [one.scores for one in predictions if one.scores is not None]
        chances = np.concatenate(columns) if columns else None

        def of(kept: Any) -> tuple[float, str]:
            prediction = Prediction(values[kept], _input.take_rows(chances, kept))
            return scores.metric.of(
                problem.y[rows[kept]], prediction, _input.take_rows(problem.weights, rows[kept])
            )

        blocks = np.random.default_rng(0).permutation(len(rows)) % 50
        partial = np.array(
            [of(np.flatnonzero(blocks != block))[0] for block in range(blocks.max() + 1)]
        )
        mean, reason = of(np.arange(len(rows)))
        pseudovalues = len(partial) * mean - (len(partial) - 1) * partial
        error = float(pseudovalues.std(ddof=1) / np.sqrt(len(partial)))
        n_undefined = len(rows) * bool(np.isnan(mean))
        return Scores(scores.metric, scores.by_fold, mean, error, n_undefined, reason, pseudovalues)


def _has_own_threads(estimator: Any) -> bool:
    """Whether another library's estimator has been told to use several cores."""
    params = {"": estimator} | estimator.get_params()
    foreign = (one for one in params.values() if not type(one).__module__.startswith("sapwood"))
    return any(getattr(one, "n_jobs", None) not in (None, 1) for one in foreign)
