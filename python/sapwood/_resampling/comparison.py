"""Ranks several models on the same folds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base.reading import dropped_note
from .._base.sklearn import is_classifier
from .._reports.table import Table
from .._types import Data, Label, Progress, Seed, Vector
from .folds import Family, Outcome
from .problem import read_problem
from .study import Scores, Study, rank_key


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

    A difference of under two `difference_error` could be chance. Each warning is given once, with
    the name of its model. Classifiers that tie are ranked by their log loss.

    A formula's left side is the target of every model, and a column of none. Rows that one model
    drops for missing values are left out for all.

    Parameters
    ----------
    estimators : mapping
        An estimator of sapwood's or scikit-learn's for each name.
    X, y, cv, scoring, groups, sample_weight, positive, random_state, n_jobs, progress, client

    Returns
    -------
    Table
        `model`; the first metric's mean and `std_error`; the paired `difference` from the best,
        with its `difference_error`; any other metrics; the seconds for each fold; and a `note`. A
        model that cannot take the data comes last, with its error as the note. Folds that share
        threads wait for each other, so compare seconds with `n_jobs=1`.

    Examples
    --------
    >>> X, y = sw.datasets.load_mnist_27()
    >>> models = {"linear": sw.LogisticRegression(), "qda": sw.QuadraticDiscriminantAnalysis()}
    >>> sw.compare(models, X, y, random_state=1)["model"].tolist()
    ['qda', 'linear']
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError("compare takes a mapping from names to estimators")
    if len({is_classifier(one) for one in estimators.values()}) > 1:
        raise ValueError("compare cannot rank classifiers against regressors")
    problem = read_problem(
        list(estimators.values()),
        X,
        y,
        scoring=scoring,
        groups=groups,
        sample_weight=sample_weight,
        positive=positive,
        ranks_models=True,
    )
    study = Study(
        problem, random_state=random_state, n_jobs=n_jobs, progress=progress, client=client
    )
    study.divide(cv)
    families = [Family(study.seeded(one), name=str(name)) for name, one in estimators.items()]
    results = dict(zip(estimators, study.run(families), strict=True))
    failures = {name: result for name, result in results.items() if isinstance(result, Exception)}
    if len(failures) == len(results):
        raise next(iter(failures.values()))
    scores = {name: study.summarise(results[name]) for name in results if name not in failures}
    ranked = sorted(scores, key=lambda name: rank_key(scores[name]))
    best = scores[ranked[0]][0]
    rows = [
        {"model": name} | _row(scores[name], best, results[name], dropped_note(problem.n_dropped))
        for name in ranked
    ]
    rows += [{"model": name, "note": _describe(error)} for name, error in failures.items()]
    return Table({column: [row.get(column, np.nan) for row in rows] for column in rows[0]})


def _row(scores: list[Scores], best: Scores, outcomes: list[Outcome], note: str) -> dict[str, Any]:
    main, *others = scores = [one for one in scores if not one.metric.only_breaks_ties]
    notes = [
        f"{one.metric.name} is undefined on {one.n_undefined} fold(s): {one.reason}"
        for one in scores
        if one.n_undefined
    ]
    return {
        main.metric.name: main.mean,
        "std_error": main.std_error,
        "difference": main.mean - best.mean,
        "difference_error": (main.replicates - best.replicates).mean_and_error()[1],
        **{other.metric.name: other.mean for other in others},
        "fit_time": np.mean([outcome.fit_time for outcome in outcomes]),
        "predict_time": np.mean([outcome.predict_time for outcome in outcomes]),
        "note": "; ".join(filter(None, [*notes, note])),
    }


def _describe(error: Exception) -> str:
    """The whole message. That of a KeyError, say, means little without its type."""
    message = str(error).strip()
    if message and isinstance(error, ValueError | TypeError):
        return message
    return f"{type(error).__name__}: {message}".removesuffix(": ")
