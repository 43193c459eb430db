"""Boosting at equal work, beside LightGBM and XGBoost."""

from typing import Any

from accuracy import model, warm_up
from forests import mean_leaves
from harness import Entry, Figures, Race, clock, effort, load, scaled
from layout import Results, Section, cells, factor, figure, lead_over_fastest, mean_lead, times

TITLE = "Boosting at equal work"
LIBRARIES = ("sapwood", "LightGBM", "XGBoost")
WORKLOADS = ("diamonds", "flights", "continuous", "friedman")
#: What the number of columns is divided by, to give those that each split tries.
DIVISORS = {"a third of the columns": 3, "all columns": 1}
SIZES = {"100,000 rows": 100_000, "1,000,000 rows": 1_000_000}
N_ROUNDS = 100
DEPTH = 6
LEAF_ROWS = 20


def booster(library: str, X: Any, y: Any, n_rounds: int, divisor: int) -> Any:
    """The same trees in every library, as nearly as their parameters allow.

    There is no penalty, since the peers would let it forbid splits, and so do less work.
    """
    classifies = y.dtype.kind != "f"
    n_tried = X.shape[1] // divisor
    # One peer rounds its share of the columns and the other truncates it. This suits both.
    share = min((n_tried + 0.25) / X.shape[1], 1.0)
    settings = {
        "sapwood": {
            "max_features": n_tried,
            "max_leaf_nodes": None,
            "min_samples_leaf": LEAF_ROWS,
            "l2": 0.0,
        },
        "LightGBM": {
            "feature_fraction_bynode": share,
            "num_leaves": 2**DEPTH,
            "min_child_samples": LEAF_ROWS,
            "reg_lambda": 0.0,
        },
        "XGBoost": {
            "colsample_bynode": share,
            # It has no count of rows, so this is their Hessian in the first round.
            "min_child_weight": LEAF_ROWS * (y.var() if classifies else 1),
            "reg_lambda": 0.0,
        },
    }[library]
    shared = {"n_estimators": n_rounds, "learning_rate": 0.1, "max_depth": DEPTH, "subsample": 1.0}
    return model(library, classifies, **shared | settings)


def _mean_leaves(library: str, fitted: Any, X: Any) -> float:
    if library == "sapwood":
        return mean_leaves(fitted, X)
    if library == "LightGBM":
        counts = [tree["num_leaves"] for tree in fitted.booster_.dump_model()["tree_info"]]
    else:
        counts = [tree.count("leaf=") for tree in fitted.get_booster().get_dump()]
    return sum(counts) / len(counts)


def measure(library: str, workload: str, divisor: int) -> Figures:
    X, y, X_test, y_test = load(workload)
    n_rounds = scaled(N_ROUNDS) if effort().max_rows else N_ROUNDS
    warm_up(library)
    figures, fitted = clock(lambda: booster(library, X, y, n_rounds, divisor).fit(X, y))
    return figures | {
        "batch": clock(lambda: fitted.predict(X_test))[0]["seconds"],
        "score": fitted.score(X_test, y_test),
        "leaves": _mean_leaves(library, fitted, X),
    }


def measure_size(library: str, n_rows: int) -> Figures:
    X, y, *_ = load("continuous", n_rows)
    n_rounds = scaled(N_ROUNDS)
    warm_up(library)
    figures = clock(lambda: booster(library, X, y, n_rounds, 3).fit(X, y))[0]
    return figures | {"rounds": n_rounds}


def races() -> dict[str, Race]:
    jobs = {
        f"{workload}, {columns}": {
            library: Entry(measure, (library, workload, divisor)) for library in LIBRARIES
        }
        for columns, divisor in DIVISORS.items()
        for workload in WORKLOADS
    }
    for name, n_rows in SIZES.items():
        jobs[name] = {library: Entry(measure_size, (library, n_rows)) for library in LIBRARIES}
    return jobs


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    equal = {job: results for job, results in jobs.items() if job not in SIZES}
    for name, unit, caption in (
        (
            "seconds",
            1,
            f"Seconds to fit {N_ROUNDS} rounds of depth {DEPTH}, with a learning rate of 0.1 and "
            f"leaves of {LEAF_ROWS} rows. sapwood tries every threshold, and the peers 256 bins.",
        ),
        ("batch", 1e-3, "Prediction of the test rows by those models, in milliseconds."),
    ):
        rows = [
            {"workload": job}
            | times(results, name, unit)
            | {"against the faster": lead_over_fastest(results, name)}
            for job, results in equal.items()
        ]
        section.table(caption, rows)
    section.table(
        "The leaves of a tree, on average, and the test accuracy or R².",
        [
            {"workload": job} | cells(results, "leaves", ".1f") | cells(results, "score")
            for job, results in equal.items()
        ],
    )
    for columns in DIVISORS:
        leads = [lead_over_fastest(one) for job, one in equal.items() if job.endswith(columns)]
        section.headlines[f"boosting fit, {columns}"] = mean_lead(leads)
    section.headlines["boosting prediction"] = mean_lead(
        [lead_over_fastest(results, "batch") for results in equal.values()]
    )
    if set(SIZES) <= set(jobs):
        _report_sizes(section, *(jobs[name] for name in SIZES))
    return section


def _report_sizes(section: Section, small: Results, large: Results) -> None:
    rows = [
        {"library": library}
        | {name: times(one)[library] for name, one in zip(SIZES, (small, large), strict=True)}
        | {
            "growth": factor(large[library]["seconds"] / small[library]["seconds"]),
            "MB added, on the larger": figure(large[library]["megabytes"]),
        }
        for library in LIBRARIES
    ]
    section.table(
        f"Seconds for {small['sapwood']['rounds']:.0f} such rounds on `continuous`, with a third "
        "of the columns, and the peak memory that `fit` adds.",
        rows,
    )
