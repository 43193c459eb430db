"""Random forests on the six workloads, beside scikit-learn and oneDAL."""

import importlib
import pickle
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import sapwood as sw
from harness import (
    THREADS,
    Entry,
    Figures,
    PeakMemory,
    Section,
    clock,
    fastest_peer,
    figure,
    geometric_mean,
    load,
    race,
    ratio,
    times,
)

WORKLOADS = ("boston", "diamonds", "flights", "continuous", "friedman", "fashion")
LIBRARIES = {
    "sapwood": "sapwood",
    "oneDAL": "sklearnex.ensemble",
    "scikit-learn": "sklearn.ensemble",
}


def forest(library: str, y: Any, n_trees: int, **changes: Any) -> Any:
    """The same settings in every library: full trees, and no out-of-bag pass."""
    module = importlib.import_module(LIBRARIES[library])
    shared = {"n_jobs": THREADS, "oob_score": False, "random_state": 0}
    if y.dtype.kind == "f":
        return module.RandomForestRegressor(
            n_trees, **{"max_features": 1 / 3, "min_samples_split": 6} | shared | changes
        )
    return module.RandomForestClassifier(n_trees, **{"max_features": "sqrt"} | shared | changes)


def measure(library: str, workload: str, is_fit_only: bool = False, changes: Any = None) -> Figures:
    X, y, X_test, y_test = load(workload)
    n_trees = 500 if workload == "boston" else 100
    forest(library, y, 2).fit(X[:100], y[:100])
    with PeakMemory() as memory:
        seconds, model = clock(lambda: forest(library, y, n_trees, **changes or {}).fit(X, y))
    figures = {"seconds": seconds, "megabytes": memory.megabytes}
    if is_fit_only:
        return figures
    figures["score"] = model.score(X_test, y_test)
    figures["batch"] = clock(lambda: model.predict(X_test))[0]
    durations = []
    for row in range(100):
        started = time.perf_counter()
        model.predict(X_test[row : row + 1])
        durations.append(time.perf_counter() - started)
    figures["row"] = statistics.median(durations)
    return figures if library == "oneDAL" else figures | _measure_file(model)


def _measure_file(model: Any) -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        is_ours = hasattr(model, "save")
        with path.open("wb") as file:
            model.save(path) if is_ours else pickle.dump(model, file, protocol=5)

        def read() -> Any:
            with path.open("rb") as file:
                return sw.load(path) if is_ours else pickle.load(file)

        return {"file": path.stat().st_size / 1e6, "load": clock(read)[0]}


def run() -> Section:
    section = Section()
    rows: dict[str, list[dict[str, Any]]] = {
        name: [] for name in ("fit", "quality", "batch", "row", "file")
    }
    leads: dict[str, list[float]] = {}
    for workload in WORKLOADS:
        entries = {library: Entry(measure, (library, workload)) for library in LIBRARIES}
        entries["sapwood, out of bag"] = Entry(
            measure, ("sapwood", workload, True, {"oob_score": True})
        )
        if sw.build_info()["simd"] == "avx512":
            entries["sapwood, AVX2"] = Entry(
                measure, ("sapwood", workload, True), {"SAPWOOD_SIMD": "avx2"}
            )
        results = race(entries)
        main, name = (
            {one: results[one] for one in LIBRARIES if one in results},
            {"workload": workload},
        )
        ours, theirs = main["sapwood"], main["scikit-learn"]
        own = {
            f"against {peer}": main[peer]["seconds"] / ours["seconds"] for peer in list(main)[1:]
        }
        if "sapwood, AVX2" in results:
            own["AVX2, against the faster"] = (
                min(main[peer]["seconds"] for peer in list(main)[1:])
                / results["sapwood, AVX2"]["seconds"]
            )
        extra = results["sapwood, out of bag"]["seconds"] / ours["seconds"] - 1
        rows["fit"].append(
            name
            | times(main)
            | {key: ratio(lead) for key, lead in own.items()}
            | {"out-of-bag pass": f"{extra:+.0%}"}
        )
        scores = {f"score: {library}": f"{result['score']:.4f}" for library, result in main.items()}
        memory = {f"MB: {library}": figure(result["megabytes"]) for library, result in main.items()}
        rows["quality"].append(name | scores | memory)
        for kind in ("batch", "row"):
            own[kind] = fastest_peer(main, kind)[1]
            rows[kind].append(
                name | times(main, kind, 1e-3) | {"against the faster": ratio(own[kind])}
            )
        sizes = {
            "MB: sapwood": figure(ours["file"]),
            "MB: pickle": figure(theirs["file"]),
            "smaller by": ratio(theirs["file"] / ours["file"]),
        }
        rows["file"].append(
            name
            | sizes
            | {"load: sapwood": ours.time("load", 1e-3), "load: pickle": theirs.time("load", 1e-3)}
        )
        for key, lead in own.items():
            leads.setdefault(key, []).append(lead)
        section.headlines.append((f"forest fit, {workload}", *fastest_peer(main)))
    means, name = (
        {key: geometric_mean(values) for key, values in leads.items()},
        {"workload": "geometric mean"},
    )
    section.headlines.append(("forest prediction, mean of six", "the faster", means["batch"]))
    for kind in ("batch", "row"):
        rows[kind].append(name | {"against the faster": ratio(means.pop(kind))})
    rows["fit"].append(name | {key: ratio(lead) for key, lead in means.items()})
    section.table(
        "Fit, in seconds. The last column is what the default out-of-bag pass adds.", rows["fit"]
    )
    section.table("Test accuracy or R², and the peak memory that `fit` adds.", rows["quality"])
    section.table("Prediction of the test rows, in milliseconds.", rows["batch"])
    section.table(
        "Prediction of one row from Python, in milliseconds; each call has a new row.", rows["row"]
    )
    section.table(
        "The model file beside scikit-learn's pickle; loading is in milliseconds.", rows["file"]
    )
    return section
