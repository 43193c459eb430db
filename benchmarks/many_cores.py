"""What limits the gain from many cores: the share of the work that must run in order."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest import mock

import pandas as pd
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load
from layout import Results, Section, factor, figure
from sapwood._resampling import study

TITLE = "Many cores"
MANY_THREADS = 64
N_ROWS = 1_000_000
#: Each makes a model for so many threads. Neighbours have six columns, as a k-d tree would.
MODELS: dict[str, Callable[..., Any]] = {
    "forest of 64 trees": lambda **k: sw.RandomForestClassifier(64, max_depth=8, **k),
    "boosting, 50 rounds": lambda **k: sw.GradientBoostingClassifier(50, **k),
    "boosting, automatic": sw.GradientBoostingClassifier,
    "neighbours": sw.KNeighborsClassifier,
    "logistic regression": sw.LogisticRegression,
    "Poisson regression": sw.GeneralizedLinearRegression,
    "LDA": sw.LinearDiscriminantAnalysis,
    "QDA": sw.QuadraticDiscriminantAnalysis,
    "one tree": sw.DecisionTreeClassifier,
    "the lasso, cross-validated": lambda **k: sw.LinearRegression(l1="cv", **k),
}
PREDICTING = ("forest of 64 trees", "boosting, 50 rounds", "neighbours", "logistic regression")
RESAMPLING = "ten folds of logistic regression"


def _job(name: str, n_jobs: int) -> Callable[[], Any]:
    X, y, *_ = load("continuous", N_ROWS)
    X = pd.DataFrame(X[:, :6] if "neighbours" in name else X).add_prefix("x")
    if name == RESAMPLING:
        model = sw.LogisticRegression(n_jobs=n_jobs)
        return lambda: sw.cross_validate(model, X, y, cv=10, n_jobs=n_jobs)
    model = MODELS[name.removesuffix(": prediction")](n_jobs=n_jobs)
    if name.endswith(": prediction"):
        model.set_params(n_jobs=THREADS).fit(X, y).set_params(n_jobs=n_jobs)
        return lambda: model.predict(X)
    return lambda: model.fit(X, y)


def _work_and_span(job: Callable[[], Any]) -> tuple[float, float]:
    """What Python's threads do counts as running in order. Idle threads' spinning is no work."""
    in_python: list[float] = []

    def timed(work: Callable[..., Any], *arguments: Any) -> Any:
        started = time.thread_time()
        result = work(*arguments)
        in_python.append(time.thread_time() - started)
        return result

    sw._core.meter(True)
    with mock.patch.object(study, "run_fold", partial(timed, study.run_fold)):
        timed(job)
    costs = sw._core.meter(False)
    spans: Counter[str] = Counter()
    for caller, _, span in costs:
        spans[caller] += span
    # The first call is the main thread's. The other threads that call are those of folds.
    in_order = spans.pop(costs[0][0]) + max(spans.values(), default=0)
    return sum(in_python) + sum(work for _, work, _ in costs), sum(in_python) + in_order


def measure(name: str) -> Figures:
    job = _job(name, MANY_THREADS)
    work, span = _work_and_span(job)
    if work < 5:
        # As with times, quick work is repeated. Only the first call starts the threads.
        work, span = sorted((_work_and_span(job) for _ in range(3)), key=lambda cost: cost[1])[1]
    figures = {"work": work, "span": span}
    if work < 10:
        figures |= {"one thread": clock(_job(name, 1))[0]["seconds"]}
        figures |= clock(_job(name, THREADS))[0]
    return figures


def measure_memory(name: str, n_jobs: int) -> Figures:
    return clock(_job(name, n_jobs))[0]


def races() -> dict[str, Race]:
    names = [*MODELS, *(f"{name}: prediction" for name in PREDICTING), RESAMPLING]
    jobs = {name: {"sapwood": Entry(measure, (name,), runs_once=True)} for name in names}
    for name in [*MODELS, RESAMPLING]:
        for n_jobs in (THREADS, MANY_THREADS):
            jobs[name][f"{n_jobs} threads"] = Entry(measure_memory, (name, n_jobs), runs_once=True)
    return jobs


def report(jobs: dict[str, Results]) -> Section:
    rows = []
    for name, results in jobs.items():
        own = results["sapwood"]
        work, span = own["work"], own["span"]
        row = {"job": name, "work": figure(work), "span": figure(span)}
        row["work over span"] = f"**{work / span:.1f}**"
        row["two threads, estimated"] = factor(work / (span + (work - span) / THREADS))
        if "one thread" in own:
            row["two threads, measured"] = factor(own["one thread"] / own["seconds"])
        for label, result in results.items():
            if label != "sapwood":
                row[f"MB on {label}"] = f"{result['megabytes']:,.0f}"
        rows.append(row)
    section = Section()
    section.table(
        f"Estimates for a frame of {N_ROWS:,} rows of `continuous`, with tasks cut for "
        f"{MANY_THREADS} threads. The work is all the processor seconds, and the span those of the "
        "longest chain that must run in order. Their ratio is the most that any number of cores "
        "could gain: it leaves out waking threads and sharing memory. The gain from a second "
        "thread checks the method. The memory is the peak that a real run adds to the "
        "table's 224 MB.",
        rows,
    )
    return section
