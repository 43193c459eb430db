"""Ranks several models on the same folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._sklearn import is_classifier
from .._table import Table
from .._types import Data, Label, Progress, Seed, Vector
from .folds import Family
from .study import Study, mean_and_error


def compare(
    estimators: Mapping[str, Any],
    X: Data,
    y: Vector = None,
    *,
    cv: Any = 10,
    scoring: Any = None,
    groups: Vector = None,
    sample_weight: Vector = None,
    positive: Label | None = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
    client: Any = None,
) -> Table:
    """Cross-validates each named model on the same folds, and lists them best first.

    The columns are `model`, the first metric's mean and `std_error`, the paired `difference` from
    the best with its `difference_error`, any other metrics, the seconds for each fold, and a
    `note`. A model that cannot take the data comes last, with the reason. Arguments are as in
    `cross_validate`.
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError("compare takes a mapping from names to estimators")
    if len({is_classifier(one) for one in estimators.values()}) > 1:
        raise ValueError("compare cannot rank classifiers against regressors")
    first = next(iter(estimators.values()))
    study = Study(
        first,
        X,
        y,
        scoring=scoring,
        groups=groups,
        sample_weight=sample_weight,
        positive=positive,
        random_state=random_state,
    )
    study.divide(cv)
    families = [Family(study.seeded(one), may_fail=True) for one in estimators.values()]
    results = dict(zip(estimators, study.run(families, n_jobs, progress, client), strict=True))
    failures = {name: result for name, result in results.items() if isinstance(result, Exception)}
    if len(failures) == len(results):
        raise next(iter(failures.values()))
    scores = {
        name: study.summarise(outcomes)
        for name, outcomes in results.items()
        if name not in failures
    }
    ranked = sorted(scores, key=lambda name: scores[name][0].rank_key())
    best, rows = scores[ranked[0]][0], []
    for name in ranked:
        main, *others = scores[name]
        paired_error = mean_and_error(main.replicates - best.replicates)[1]
        row = {"model": name, main.metric.name: main.mean, "std_error": main.std_error}
        row |= {"difference": main.mean - best.mean, "difference_error": paired_error}
        row |= {other.metric.name: other.mean for other in others}
        row |= {
            time: np.mean([getattr(one, time) for one in results[name]])
            for time in ("fit_time", "predict_time")
        }
        notes = [
            f"{one.metric.name} is undefined on {one.n_undefined} fold(s): {one.reason}"
            for one in scores[name]
            if one.n_undefined
        ]
        rows.append(row | {"note": "; ".join(notes)})
    rows += [
        {"model": name, "note": str(error).partition("\n")[0] or type(error).__name__}
        for name, error in failures.items()
    ]
    return Table({column: [row.get(column, np.nan) for row in rows] for column in rows[0]})
