"""Cross-validation of one estimator."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from .. import _parameters as p
from .._report import Report, count
from .._splitters import BootstrapSplit
from .._table import Table
from .._types import Array, Data, Floats, Label, Progress, Seed, Vector
from .folds import Family, Fold
from .study import Study


@dataclass(repr=False, eq=False)
class CrossValidation:
    """What `cross_validate` returns. `result["accuracy"]` is that metric's score on each fold."""

    #: A row for each fold, with a column for each metric, `fit_time` and `predict_time`.
    folds: Table
    #: By metric: the mean over the folds on which it is defined, and the standard error of that.
    mean: dict[str, float]
    std_error: dict[str, float]
    #: By metric: the folds on which it is undefined, and why.
    n_undefined: dict[str, int]
    reasons: dict[str, str]
    #: By metric, for `BootstrapSplit`: .632 of the held-out score plus .368 of the training score.
    estimate_632: dict[str, float] | None = None

    def __getitem__(self, metric: str) -> Floats:
        return self.folds[metric]

    def summary(self) -> Report:
        """Each metric's mean and standard error."""
        columns = {
            "mean": self.mean,
            "std_error": self.std_error,
            "estimate_632": self.estimate_632,
        }
        table = Table(
            {"metric": list(self.mean)}
            | {name: list(by.values()) for name, by in columns.items() if by}
        )
        notes = [
            f"{name} is undefined on {count(n, 'fold')}: {self.reasons[name]}"
            for name, n in self.n_undefined.items()
            if n
        ]
        return Report.of(
            f"Cross-validation on {count(len(self.folds), 'fold')}", table, "\n".join(notes)
        )

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def cross_validate(
    estimator: Any,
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
) -> CrossValidation:
    """Scores an estimator on held-out rows. A fold that fails is an error.

    `cv` is a number of shuffled, stratified folds, a splitter, or pairs of row numbers. `scoring`
    is a metric's name, a callable or a list; by default accuracy or RMSE. Weights count in both
    fitting and scoring. `random_state` seeds the folds, and any model that has no seed of its own.
    """
    study = Study(
        estimator,
        X,
        y,
        scoring=scoring,
        groups=groups,
        sample_weight=sample_weight,
        positive=positive,
        random_state=random_state,
    )
    study.divide(cv)
    families = [Family(study.seeded(estimator))]
    (outcomes,) = study.run(families, n_jobs, progress, client)
    scores = {one.metric.name: one for one in study.summarise(outcomes)}
    columns: dict[str, Any] = {"fold": np.arange(1, len(outcomes) + 1)}
    columns |= {name: one.by_fold for name, one in scores.items()}
    columns |= {
        name: [getattr(outcome, name) for outcome in outcomes]
        for name in ("fit_time", "predict_time")
    }
    facts = (
        {name: getattr(one, fact) for name, one in scores.items()}
        for fact in ("mean", "std_error", "n_undefined", "reason")
    )
    result = CrossValidation(Table(columns), *facts)
    if isinstance(cv, BootstrapSplit):
        rows = np.arange(study.n_rows)
        ((apparent,),) = study.run(
            families, n_jobs, progress, client, [Fold("the fit to all rows", rows, rows)]
        )
        pairs = zip(result.mean.items(), apparent.scores, strict=True)
        result.estimate_632 = {name: 0.632 * mean + 0.368 * own for (name, mean), (own, _) in pairs}
    return result


def cross_val_predict(
    estimator: Any,
    X: Data,
    y: Vector = None,
    *,
    cv: Any = 10,
    method: Literal["predict", "predict_proba"] = "predict",
    groups: Vector = None,
    sample_weight: Vector = None,
    random_state: Seed = None,
    n_jobs: int | None = -1,
    progress: Progress = "auto",
    client: Any = None,
) -> Array:
    """Each row's prediction from the model that did not see it.

    Probabilities have a column for each class of `y`, sorted; one that a fold lacked gets zero.
    """
    wants_chances = (
        p.checked("method", method, p.one_of("predict", "predict_proba")) == "predict_proba"
    )
    scoring = "brier" if wants_chances else None
    study = Study(
        estimator,
        X,
        y,
        scoring=scoring,
        groups=groups,
        sample_weight=sample_weight,
        positive=None,
        random_state=random_state,
    )
    study.divide(cv)
    rows = np.concatenate([fold.test for fold in study.folds])
    if not np.array_equal(np.sort(rows), np.arange(study.n_rows)):
        raise ValueError("cross_val_predict needs folds that test each row exactly once")
    study.problem.keeps_predictions = True
    (outcomes,) = study.run([Family(study.seeded(estimator))], n_jobs, progress, client)
    parts = [one.prediction.scores if wants_chances else one.prediction.values for one in outcomes]
    predictions: Array = np.concatenate(parts)[np.argsort(rows)]
    return predictions
