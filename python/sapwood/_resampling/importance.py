"""Permutation importance for any fitted model."""

from typing import Any

import numpy as np

from .. import _input
from .. import _parameters as p
from .._fold import FoldContext, in_fold
from .._runtime import Share
from .._table import Table
from .._types import Data, Label, Progress, Seed, Vector
from . import folds
from .study import Study, mean_and_error
from .tasks import run_tasks


def permutation_importance(
    model: Any,
    X: Data,
    y: Vector = None,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    sample_weight: Vector = None,
    positive: Label | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
) -> Table:
    """How much worse the score gets when each column is shuffled, most important first.

    The columns are `feature`, `importance` and its `std_error` over the repeats. Use held-out rows.
    """
    n_repeats = p.checked("n_repeats", n_repeats, p.integer(1))
    study = Study(
        model,
        X,
        y,
        scoring=scoring,
        groups=None,
        sample_weight=sample_weight,
        positive=positive,
        random_state=random_state,
        more_classes=getattr(model, "classes_", None),
    )
    problem, source = study.problem, _input.Source(X)
    if len(problem.metrics) > 1:
        raise ValueError("permutation_importance takes one metric")

    def score(model: Any, table: Data) -> float:
        prediction = folds.predict(model, table, problem.classes, problem.needs)
        return (
            problem.metrics[0].sign
            * folds.score(problem, model, table, problem.y, problem.weights, prediction)[0][0]
        )

    def losses(baseline: float, position: int, share: Share) -> tuple[float, float]:
        own = in_fold(model, FoldContext(share=share))
        rng = np.random.default_rng([study.seed, position])
        shuffled = (
            _input.with_column_shuffled(X, position, rng.permutation(study.n_rows))
            for _ in range(n_repeats)
        )
        return mean_and_error(np.array([baseline - score(own, table) for table in shuffled]))

    positions = range(source.n_columns)
    means, errors = np.array(
        run_tasks(losses, score(model, X), positions, n_jobs=n_jobs, progress=progress, client=None)
    ).T
    table = Table(
        {"feature": [source.name(at) for at in positions], "importance": means, "std_error": errors}
    )
    return table.take(np.argsort(-means, kind="stable"))
