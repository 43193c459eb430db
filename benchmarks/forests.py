"""Random forests on the six workloads, beside oneDAL, scikit-learn and R's ranger."""

import importlib
import math
import pickle
import statistics
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, clock_each, load, run_script, scaled
from layout import (
    Results,
    Section,
    cells,
    factor,
    lead,
    lead_over_fastest,
    mean_lead,
    standard_report,
    time_cell,
    times,
)

TITLE = "Forests"
WORKLOADS = ("boston", "diamonds", "flights", "continuous", "friedman", "fashion")
MODULES = {"sapwood": "sapwood", "oneDAL": "sklearnex.ensemble", "scikit-learn": "sklearn.ensemble"}
PEERS = ("oneDAL", "scikit-learn", "ranger")
#: The smallest node that a regression tree splits. oneDAL and ranger count bootstrap draws where
#: the others count distinct rows, and these sizes give them all trees of like size.
MIN_SPLIT = {"sapwood": 6, "scikit-learn": 6, "oneDAL": 9, "ranger": 9}
AT_DEFAULTS = "diamonds, at defaults"
AT_AVX2 = "sapwood, AVX2"
WITH_PASS = "sapwood, out of bag"
SLOWER_LEVEL = "Leads are those of the instruction set that is slower on average."


def _forest_class(library: str, y: Any) -> Any:
    kind = "Regressor" if y.dtype.kind == "f" else "Classifier"
    return getattr(importlib.import_module(MODULES[library]), f"RandomForest{kind}")


def forest(library: str, y: Any, n_trees: int, **changes: Any) -> Any:
    """The same settings in every library: full trees, and no out-of-bag pass."""
    settings = {"max_features": "sqrt", "n_jobs": THREADS, "oob_score": False, "random_state": 0}
    if y.dtype.kind == "f":
        settings |= {"max_features": 1 / 3, "min_samples_split": MIN_SPLIT[library]}
    return _forest_class(library, y)(n_trees, **settings | changes)


def mean_leaves(model: Any, X: Any) -> float:
    """The leaves of a tree, on average. Every leaf holds a row of the training table `X`."""
    if hasattr(model, "estimators_"):
        return statistics.fmean(tree.get_n_leaves() for tree in model.estimators_)
    return statistics.fmean(np.count_nonzero(np.bincount(tree)) for tree in model.apply(X).T)


def _count_trees(workload: str) -> int:
    # With fewer trees, the time would be that of preparing the columns.
    return 500 if workload == "boston" else max(40, scaled(100))


def _fit(library: str, workload: str, **changes: Any) -> tuple[Figures, Any]:
    X, y, *_ = load(workload)
    n_trees = _count_trees(workload)
    forest(library, y, 2).fit(X[:100], y[:100])
    figures, model = clock(lambda: forest(library, y, n_trees, **changes).fit(X, y))
    return figures | {"trees": n_trees}, model


def measure_fit(workload: str, out_of_bag: bool) -> Figures:
    return _fit("sapwood", workload, oob_score=out_of_bag)[0]


def measure(library: str, workload: str) -> Figures:
    figures, model = _fit(library, workload)
    X, _, X_test, y_test = load(workload)
    figures["score"] = model.score(X_test, y_test)
    figures["batch"] = clock(lambda: model.predict(X_test))[0]["seconds"]
    if library == "scikit-learn":
        # Starting its threads takes far longer than predicting one row.
        model.set_params(n_jobs=1)
    figures["row"] = clock_each(model.predict, [X_test[row : row + 1] for row in range(50)])
    figures["leaves"] = mean_leaves(model, X)
    return figures if library == "oneDAL" else figures | _measure_file(model)


def _measure_file(model: Any) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        if hasattr(model, "save"):
            model.save(path)
            loading = clock(lambda: sw.load(path))[0]
        else:
            with path.open("wb") as file:
                pickle.dump(model, file, protocol=5)
            loading = clock(lambda: _unpickle(path))[0]
        return {"file": path.stat().st_size / 1e6, "load": loading["seconds"]}


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)


def measure_ranger(workload: str, at_defaults: bool = False) -> Figures:
    X, y, X_test, y_test = load(workload)
    classifies = y.dtype.kind != "f"
    parameters = {
        "num.trees": _count_trees(workload),
        "mtry": math.isqrt(X.shape[1]) if classifies else X.shape[1] // 3,
        # It splits the nodes that are larger than this.
        "min.node.size": 1 if classifies else MIN_SPLIT["ranger"] - 1,
        "oob.error": False,
        "num.threads": THREADS,
    }
    arrays = {"X": X, "y": y, "X_test": X_test, "y_test": y_test}
    parameters = {} if at_defaults else parameters
    figures = run_script(
        "Rscript", "ranger.R", arrays, classifies=classifies, parameters=parameters
    )
    kept = ("seconds", "busy_threads", "trees", "score") if at_defaults else figures
    return {name: figures[name] for name in kept}


def measure_defaults(library: str) -> Figures:
    X, y, X_test, y_test = load("diamonds")
    figures, model = clock(lambda: _forest_class(library, y)(random_state=0).fit(X, y))
    return figures | {"trees": model.n_estimators, "score": round(model.score(X_test, y_test), 4)}


def at_each_level(workload: str) -> Race:
    """Ours at the best instruction set, with and without the out-of-bag pass, and at AVX2."""
    race = {
        "sapwood": Entry(measure, ("sapwood", workload)),
        WITH_PASS: Entry(measure_fit, (workload, True)),
    }
    if sw.build_info()["simd"] == "avx512":
        race[AT_AVX2] = Entry(measure, ("sapwood", workload), environment={"SAPWOOD_SIMD": "avx2"})
    return race


def races() -> dict[str, Race]:
    jobs = {}
    for workload in WORKLOADS:
        race = at_each_level(workload)
        race |= {peer: Entry(measure, (peer, workload)) for peer in MODULES if peer in PEERS}
        jobs[workload] = race | {"ranger": Entry(measure_ranger, (workload,))}
    jobs[AT_DEFAULTS] = {library: Entry(measure_defaults, (library,)) for library in MODULES}
    jobs[AT_DEFAULTS]["ranger"] = Entry(measure_ranger, ("diamonds", True))
    return jobs


def _at_slower_level(jobs: dict[str, Results], name: str) -> dict[str, Results]:
    """With "sapwood" standing for the instruction set whose time of `name` is longer on average."""
    levels = [one for one in ("sapwood", AT_AVX2) if all(one in own for own in jobs.values())]
    slower = max(levels, key=lambda one: math.prod(own[one][name] for own in jobs.values()))
    return {workload: results | {"sapwood": results[slower]} for workload, results in jobs.items()}


def _among(jobs: dict[str, Results], libraries: tuple[str, ...]) -> dict[str, Results]:
    return {
        workload: {library: results[library] for library in libraries if library in results}
        for workload, results in jobs.items()
    }


def report_trees(section: Section, jobs: dict[str, Results], peers: tuple[str, ...]) -> None:
    main = _among(jobs, ("sapwood", *peers))
    for caption, figures in {
        "The leaves of a tree, on average, and the test accuracy or R².": {
            "leaves": ",.0f",
            "score": ".4f",
        },
        "The busy threads during `fit`, and the peak memory that it adds.": {
            "busy_threads": ".2f",
            "megabytes": ",.0f",
        },
    }.items():
        rows = [{"workload": workload} for workload in main]
        for row, results in zip(rows, main.values(), strict=True):
            for name, form in figures.items():
                row |= cells(results, name, form, name.replace("_", " "))
        section.table(caption, rows)


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    whole = {name: jobs[name] for name in WORKLOADS if name in jobs}
    main = _among(whole, ("sapwood", *PEERS))
    report_fit(section, whole, PEERS)
    report_trees(section, whole, PEERS)
    _report_prediction(
        section,
        _among(whole, ("sapwood", AT_AVX2, *PEERS)),
        "batch",
        f"Prediction of the test rows, in milliseconds. {SLOWER_LEVEL}",
    )
    _report_prediction(
        section,
        {name: {one: each[one] for one in MODULES} for name, each in main.items()},
        "row",
        "Prediction of one row from Python, in milliseconds. Each call has a new row, and "
        "scikit-learn has one thread, on which it is quicker.",
    )
    _report_files(section, main)
    if AT_DEFAULTS in jobs:
        caption = (
            "Every library at its own defaults, threads included. The work differs: sapwood and "
            "ranger grow more trees, try fewer columns at each split, and score out of bag."
        )
        defaults = standard_report({AT_DEFAULTS: jobs[AT_DEFAULTS]}, caption)
        section.parts += defaults.parts
    return section


def report_fit(section: Section, jobs: dict[str, Results], peers: tuple[str, ...]) -> None:
    rows = []
    judged = _at_slower_level(jobs, "seconds")
    for workload, results in jobs.items():
        ours, with_pass = results["sapwood"], results[WITH_PASS]
        row = {"workload": workload, "trees": f"{ours['trees']:.0f}" if ours.rounds else None}
        row |= times({name: one for name, one in results.items() if one is not with_pass})
        row |= {f"against {peer}": lead(judged[workload], peer) for peer in peers}
        if ours.rounds and with_pass.rounds:
            row["out-of-bag pass"] = f"{with_pass['seconds'] / ours['seconds'] - 1:+.0%}"
        rows.append(row)
        section.headlines[f"forest fit, {workload}"] = lead_over_fastest(judged[workload])
    means = {
        f"against {peer}": mean_lead([lead(results, peer) for results in judged.values()], peer)
        for peer in peers
    }
    section.table(
        f"Fit, in seconds. {SLOWER_LEVEL} The last column is what the out-of-bag pass adds.",
        [*rows, {"workload": "geometric mean"} | means],
    )


def _report_prediction(section: Section, jobs: dict[str, Results], name: str, caption: str) -> None:
    judged = _at_slower_level(jobs, name)
    leads = {workload: lead_over_fastest(results, name) for workload, results in judged.items()}
    rows = [
        {"workload": workload}
        | times(results, name, 1e-3)
        | {"against the fastest": leads[workload]}
        for workload, results in jobs.items()
    ]
    mean = mean_lead(list(leads.values()))
    section.table(caption, [*rows, {"workload": "geometric mean", "against the fastest": mean}])
    if name == "batch":
        section.headlines["forest prediction, mean of six"] = mean


def _report_files(section: Section, jobs: dict[str, Results]) -> None:
    rows = []
    for workload, results in jobs.items():
        ours = results["sapwood"]
        theirs = results["scikit-learn"]
        row = {"workload": workload} | cells(results, "file", ",.1f", "MB")
        if ours.rounds and theirs.rounds:
            row["smaller by"] = f"**{factor(theirs['file'] / ours['file'])}**"
        row["load: sapwood"] = time_cell(ours, "load", 1e-3)
        row["load: scikit-learn"] = time_cell(theirs, "load", 1e-3)
        rows.append(row)
    section.table("The model file beside scikit-learn's pickle; loading is in milliseconds.", rows)
