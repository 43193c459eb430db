"""Evaluates candidates on the same folds, and sums up their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._base.runtime import Share, thread_count
from .._base.sklearn import clone
from .._splitters import among_rows, ignores_order, row_pairs
from .._types import Floats, Indices, Progress, Seed
from .copies import count_copies, find_copies
from .folds import Family, Fold, Outcome, run_fold
from .predictions import Needs, Prediction
from .problem import Problem
from .replicates import Replicates
from .scoring import Metric, Score
from .tasks import run_tasks

_JACKKNIFE_BLOCKS = 50
#: Mean scores that agree to so many digits are tied, so that rounding does not rank them.
_RANK_DIGITS = 12


@dataclass
class Scores:
    """One candidate's results on one metric."""

    metric: Metric
    by_fold: Floats
    #: Over the folds on which the metric is defined, each counted by its weight.
    mean: float
    std_error: float
    n_undefined: int
    reason: str
    #: Values whose standard error is the mean's, and which pair up between candidates.
    replicates: Replicates

    def rank_key(self) -> tuple[int, float]:
        """Smaller is better. Skipping folds never helps a candidate."""
        loss = np.inf if np.isnan(self.mean) else -self.metric.sign * self.mean
        return self.n_undefined, float(f"{loss:.{_RANK_DIGITS}g}")


def rank_key(scores: list[Scores]) -> tuple[float, ...]:
    """For one candidate: that of its first metric, and then of any that break ties."""
    deciding = [scores[0], *(one for one in scores if one.metric.only_breaks_ties)]
    return tuple(part for one in deciding for part in one.rank_key())


class Study:
    """The folds of one call, and where they are run."""

    def __init__(
        self,
        problem: Problem,
        *,
        random_state: Seed,
        n_jobs: int | None,
        progress: Progress,
        client: Any,
        outer: Share | None = None,
    ) -> None:
        self.problem = problem
        self.seed = int(p.checked("random_state", random_state, *p.RANDOM_STATE))
        self.folds: list[Fold] = []
        #: The rows that repeat another, and that the folds keep with it.
        self.n_copies = 0
        self._n_threads = thread_count(p.checked("n_jobs", n_jobs, *p.N_JOBS), outer)
        #: The arguments of `run_tasks` that say where.
        self.place = {"n_jobs": n_jobs, "progress": progress, "client": client, "outer": outer}
        # Until there are folds, there is one score: that of the out-of-bag rows.
        self._fold_weights = np.ones(1)
        self._test_ratio = 0.0

    def find_copies(self) -> Indices | None:
        return find_copies(self.problem, self._n_threads)

    def divide(self, cv: Any, tests_all_rows: bool = False) -> None:
        """Makes the folds. Unless `tests_all_rows`, a number of them skips rows of no weight."""
        problem = self.problem
        n_rows = len(problem.y)
        weights = np.ones(n_rows) if problem.weights is None else problem.weights
        is_used = np.zeros(n_rows, bool)
        copies = self.find_copies() if ignores_order(cv) else None
        self.n_copies = 0 if copies is None else count_copies(copies)
        is_dealt = p.is_integer(cv) and (tests_all_rows or bool(weights.all()))
        for train, test in row_pairs(
            among_rows(cv, problem.kept, n_rows + problem.n_dropped),
            problem.X,
            problem.y,
            problem.groups,
            random_state=self.seed,
            weights=None if tests_all_rows else problem.weights,
            copies=copies,
        ):
            fold = Fold(f"fold {len(self.folds) + 1}", test, None)
            is_rest = is_dealt or np.array_equal(train, fold.training_rows(n_rows))
            fold.train = None if is_rest else train
            self.folds.append(fold)
            is_used[slice(None) if fold.train is None else train] = True
            is_used[test] = True
        self._fold_weights = np.array([weights[fold.test].sum() for fold in self.folds])
        n_tested = float(np.mean([len(fold.test) for fold in self.folds]))
        self._test_ratio = n_tested / max(np.count_nonzero(is_used) - n_tested, 1)
        if self.is_pooled:
            _refuse_ranking(problem.metrics)
            problem.keeps_predictions = True

    @property
    def is_pooled(self) -> bool:
        """One row has no RMSE or F1 of its own, so leave-one-out scores all its rows together."""
        return len(self.folds) > 1 and all(len(fold.test) == 1 for fold in self.folds)

    def seeded(self, estimator: Any) -> Any:
        """A copy whose unset seeds follow this study's, so that the result is reproducible."""
        copy = clone(estimator)
        unset = [
            name
            for name, value in copy.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        if unset:
            copy.set_params(**dict.fromkeys(unset, self.seed % 2**31))
        return copy

    def run(self, families: list[Family], folds: list[Fold] | None = None) -> list[Any]:
        """For each candidate in order, its outcomes by fold, or the exception that it raised."""
        folds = folds or self.folds
        tasks = [(family, fold) for family in families for fold in folds]
        results = run_tasks(
            run_fold,
            self.problem,
            tasks,
            owners=[family.name for family, _ in tasks],
            one_at_a_time=any(_has_own_threads(family.estimator) for family in families),
            **self.place,
        )
        by_candidate: list[Any] = []
        for start in range(0, len(tasks), len(folds)):
            own: list[Any] = results[start : start + len(folds)]
            failures = [result for result in own if isinstance(result, Exception)]
            by_candidate += failures[:1] or map(list, zip(*own, strict=True))
        return by_candidate

    def held_out(self, outcomes: list[Outcome]) -> tuple[Indices, Prediction]:
        """The test rows of all the folds, and the predictions that were kept for them."""
        parts = [outcome.prediction for outcome in outcomes if outcome.prediction]
        return np.concatenate([fold.test for fold in self.folds]), Prediction.joined(parts)

    def summarise(self, outcomes: list[Outcome]) -> list[Scores]:
        """One candidate's scores, for each metric."""
        summaries = []
        for index, metric in enumerate(self.problem.metrics):
            scores = [outcome.scores[index] for outcome in outcomes]
            values = np.array([score.value for score in scores])
            if self.is_pooled and metric.needs is not Needs.ESTIMATOR:
                (mean, reason), replicates = self._pooled(metric, outcomes)
                error = replicates.mean_and_error()[1]
                n_undefined = len(values) if np.isnan(mean) else 0
            else:
                reason = next((score.reason for score in scores if score.reason), "")
                replicates = Replicates(values, self._fold_weights, self._test_ratio)
                mean, error = replicates.mean_and_error()
                n_undefined = int(np.isnan(values).sum())
            summaries.append(Scores(metric, values, mean, error, n_undefined, reason, replicates))
        return summaries

    def _pooled(self, metric: Metric, outcomes: list[Outcome]) -> tuple[Score, Replicates]:
        """The metric of all rows together, and its pseudovalues from a jackknife over blocks."""
        rows, prediction = self.held_out(outcomes)

        def score(kept: Indices) -> Score:
            weights = _input.take_rows(self.problem.weights, rows[kept])
            return metric.of(self.problem.y[rows[kept]], prediction.take(kept), weights)

        n_blocks = min(_JACKKNIFE_BLOCKS, len(rows))
        blocks = np.random.default_rng(0).permutation(len(rows)) % n_blocks
        partial = [score(np.flatnonzero(blocks != block)).value for block in range(n_blocks)]
        whole = score(np.arange(len(rows)))
        pseudovalues = n_blocks * whole.value - (n_blocks - 1) * np.array(partial)
        # Each block stands for a fold.
        return whole, Replicates(pseudovalues, np.ones(n_blocks), 1 / (n_blocks - 1))


def _refuse_ranking(metrics: list[Metric]) -> None:
    for metric in metrics:
        if metric.ranks_rows:
            raise ValueError(
                f"{metric.name} cannot be estimated from folds of one row, because leaving a row "
                "out moves its score against its own class: use cv=10 or KFold(n_repeats=...), or "
                "score by log_loss or brier"
            )


def _has_own_threads(estimator: Any) -> bool:
    """Whether another library's estimator has been told to use several cores."""
    params = {"": estimator} | estimator.get_params()
    foreign = (one for one in params.values() if not type(one).__module__.startswith("sapwood"))
    return any(getattr(one, "n_jobs", None) not in (None, 1) for one in foreign)
