"""Boosting at equal work, beside hessboost, LightGBM, XGBoost and scikit-learn."""

from typing import Any, NamedTuple

import numpy as np
import raw_tables
from accuracy import model, warm_up
from harness import Entry, Figures, Race, cached, clock, effort, load
from layout import Results, Section, cells, factor, figure, lead_over_fastest, mean_lead, times
from sklearn import metrics

TITLE = "Boosting at equal work"
LIBRARIES = ("sapwood", "hessboost", "LightGBM", "XGBoost", "scikit-learn")
DEPTH = 6
LEAF_ROWS = 20


class Job(NamedTuple):
    #: A function of `workloads`, and its arguments.
    workload: tuple[Any, ...]
    n_rounds: int = 100
    #: Trees of so many leaves are grown best split first, to any depth.
    n_leaves: int | None = None
    is_poisson: bool = False


_MAIN = ("diamonds", "flights", "continuous", "friedman")
BY_DEPTH = {name: Job((name,)) for name in _MAIN} | {
    "1,000,000 rows": Job(("continuous", 1_000_000), 50)
}
BY_LEAVES = {f"{name}, 31 leaves": Job((name,), n_leaves=31) for name in _MAIN}
JOBS = (BY_DEPTH | BY_LEAVES) | {
    "fremtpl2, Poisson": Job(("fremtpl2",), 50, is_poisson=True),
    "fashion, 10 classes": Job(("fashion",), 5),
    "words, sparse": Job(("words",), 20),
    "10,000 x 1,000": Job(("continuous", 10_000, 1000), 30),
    "100,000 rows": Job(("continuous",), 50),
}


def rows_of(workload: tuple[Any, ...]) -> list[Any]:
    if workload == ("fremtpl2",):
        return [part[: effort().max_rows] for part in cached(raw_tables.fremtpl2)()]
    return load(*workload)


def held_out_loss(fitted: Any, X: Any, y: Any, is_poisson: bool) -> float:
    if y.dtype.kind != "f":
        return metrics.log_loss(y, fitted.predict_proba(X))
    loss = metrics.mean_poisson_deviance if is_poisson else metrics.root_mean_squared_error
    return loss(y, fitted.predict(X))


def booster(library: str, job: Job, y: Any) -> Any:
    """The same trees in every library, as nearly as their parameters allow.

    There is no penalty, since the peers would let it forbid splits, and so do less work.
    """
    classifies, depth = y.dtype.kind != "f", None if job.n_leaves else DEPTH
    shared = {"n_estimators": job.n_rounds, "learning_rate": 0.1}
    like_scikit_learn = {
        "max_depth": depth,
        "max_leaf_nodes": job.n_leaves,
        "min_samples_leaf": LEAF_ROWS,
    } | ({"loss": "poisson"} if job.is_poisson else {})
    if library == "sapwood":
        settings = shared | like_scikit_learn | {"max_features": None, "subsample": 1.0, "l2": 0.0}
    elif library == "scikit-learn":
        settings = like_scikit_learn | {
            "max_iter": job.n_rounds,
            "learning_rate": 0.1,
            "early_stopping": False,
        }
    elif library == "LightGBM":
        settings = shared | {
            "max_depth": depth or -1,
            "num_leaves": job.n_leaves or 2**DEPTH,
            "min_child_samples": LEAF_ROWS,
            "objective": "poisson" if job.is_poisson else None,
        }
    else:
        share = 1 / len(np.unique(y)) if classifies else None
        row_hessian = share * (1 - share) if share else y.mean() if job.is_poisson else 1
        # These have no count of rows, so a leaf's least size is their Hessian in the first round.
        settings = shared | {"min_child_weight": LEAF_ROWS * row_hessian, "reg_lambda": 0.0}
        settings |= {"max_depth": depth or 0}
        if job.n_leaves:
            settings |= {"max_leaves": job.n_leaves, "grow_policy": "lossguide"}
        if job.is_poisson:
            settings |= {"objective": "count:poisson"}
    return model(library, classifies, **settings)


def _converted_batch_seconds(fitted: Any, X: Any) -> Figures:
    """oneDAL predicts from a converted LightGBM model sooner than LightGBM does."""
    if not isinstance(X, np.ndarray):
        return {}
    from daal4py.mb import convert_model

    converted = convert_model(fitted.booster_)
    return {"converted": clock(lambda: converted.predict(X))[0]["seconds"]}


def measure(library: str, name: str) -> Figures:
    job = JOBS[name]
    X, y, X_test, y_test = rows_of(job.workload)
    warm_up(library)
    figures, fitted = clock(lambda: booster(library, job, y).fit(X, y))
    figures["batch"] = clock(lambda: fitted.predict(X_test))[0]["seconds"]
    if library == "LightGBM":
        figures |= _converted_batch_seconds(fitted, X_test)
    return figures | {"loss": held_out_loss(fitted, X_test, y_test, job.is_poisson)}


def races() -> dict[str, Race]:
    def takes_part(library: str, job: Job) -> bool:
        # It takes no sparse table.
        return library != "scikit-learn" or job.workload != ("words",)

    return {
        name: {one: Entry(measure, (one, name)) for one in LIBRARIES if takes_part(one, job)}
        for name, job in JOBS.items()
    }


def _predictors(results: Results) -> Results:
    batches = {library: result.only("batch") for library, result in results.items()}
    return batches | {"oneDAL": results["LightGBM"].only("converted")}


def report(jobs: dict[str, Results]) -> Section:
    section = Section()

    def timed(results: Results, unit: float) -> dict[str, Any]:
        return times(results, unit=unit) | {"against the fastest": lead_over_fastest(results)}

    section.table(
        f"Seconds to fit trees of depth {DEPTH}, or of 31 leaves, on all rows and columns, with a "
        f"learning rate of 0.1, leaves of {LEAF_ROWS} rows and no penalty. `1,000,000 rows` and "
        "`100,000 rows` are `continuous`.",
        [
            {"workload": name, "rounds": JOBS[name].n_rounds} | timed(results, 1)
            for name, results in jobs.items()
        ],
    )
    section.table(
        "Prediction of the test rows by those models, in milliseconds. oneDAL has LightGBM's "
        "model, converted.",
        [{"workload": name} | timed(_predictors(one), 1e-3) for name, one in jobs.items()],
    )
    section.table(
        "Their test loss: the log loss, the RMSE or the mean deviance.",
        [{"workload": name} | cells(one, "loss", ".5g") for name, one in jobs.items()],
    )
    for title, group in (("depth 6", BY_DEPTH), ("31 leaves", BY_LEAVES)):
        leads = [lead_over_fastest(jobs[name]) for name in group if name in jobs]
        section.headlines[f"boosting fit, {title}"] = mean_lead(leads)
    section.headlines["boosting prediction"] = mean_lead(
        [lead_over_fastest(_predictors(results)) for results in jobs.values()]
    )
    if {"100,000 rows", "1,000,000 rows"} <= set(jobs):
        small, large = jobs["100,000 rows"], jobs["1,000,000 rows"]
        rows = [
            {
                "library": library,
                "growth": factor(large[library]["seconds"] / small[library]["seconds"]),
                "MB": figure(large[library]["megabytes"]),
            }
            for library in LIBRARIES
        ]
        section.table(
            "The growth in time from 100,000 rows to a million, and the peak memory that the "
            "larger fit adds.",
            rows,
        )
    return section
