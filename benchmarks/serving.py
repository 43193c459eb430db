"""The time to predict one row, as a server would."""

from typing import Any

import numpy as np
import pandas as pd
from forests import forest
from harness import THREADS, Entry, Figures, Race, cached, clock, clock_each, effort, load
from layout import Results, Section, factor, lead_over_fastest, time_cell, times

TITLE = "Serving"
WORKLOADS = ("diamonds", "friedman")
N_CALLS = 2000
N_TREES = 50
#: The levels of the text column in a record.
LEVELS = {"20 levels": 20, "50,000 levels": 50_000}


@cached
def _onnx_forest(workload: str, n_trees: int, max_rows: int | None) -> bytes:
    """scikit-learn's forest, converted. `max_rows` keeps a smoke test's apart in the cache."""
    from skl2onnx import to_onnx

    X, y, *_ = load(workload)
    model = forest("scikit-learn", y, n_trees).fit(X, y)
    return to_onnx(model, X[:1].astype(np.float32)).SerializeToString()


def _onnx_predictor(workload: str, n_trees: int, n_threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = n_threads
    converted = _onnx_forest(workload, n_trees, effort().max_rows)
    session = onnxruntime.InferenceSession(converted, options)
    return lambda X: session.run(None, {"X": X.astype(np.float32)})[0].ravel()


def measure_array(workload: str, onnx_threads: int | None) -> Figures:
    X, y, X_test, y_test = load(workload)
    if onnx_threads is None:
        predict = forest("sapwood", y, N_TREES).fit(X, y).predict
    else:
        predict = _onnx_predictor(workload, N_TREES, onnx_threads)
    seconds = clock_each(predict, [X_test[row : row + 1] for row in range(N_CALLS)])
    batch, predicted = clock(lambda: predict(X_test))
    score = 1 - np.mean((predicted - y_test) ** 2) / y_test.var()
    return {"seconds": seconds, "batch": batch["seconds"], "score": score}


def measure_record(n_levels: int) -> Figures:
    """One of friedman's 20 columns is a factor: as text, and for the array as its codes."""
    X, y, X_test, _ = load("friedman")
    X[:, -1] = np.arange(len(X)) % n_levels
    rows = X_test[:N_CALLS]
    rows[:, -1] = np.random.default_rng(0).choice(X[:, -1], len(rows))

    def with_text(numbers: Any) -> pd.DataFrame:
        frame = pd.DataFrame(numbers).add_prefix("x")
        return frame.assign(x19=[f"level {code:.0f}" for code in numbers[:, -1]])

    on_array = forest("sapwood", y, N_TREES).fit(X, y)
    on_frame = forest("sapwood", y, N_TREES, categorical_features=["x19"]).fit(with_text(X), y)
    frame = with_text(rows)
    return {
        "seconds": clock_each(on_array.predict, [row[None] for row in rows]),
        "dict": clock_each(on_frame.predict, frame.to_dict("records")),
        "frame": clock_each(on_frame.predict, [frame[row : row + 1] for row in range(200)]),
    }


def races() -> dict[str, Race]:
    records = {name: {"sapwood": Entry(measure_record, (n,))} for name, n in LEVELS.items()}
    return records | {
        workload: {
            "sapwood": Entry(measure_array, (workload, None)),
            "ONNX Runtime, 1 thread": Entry(measure_array, (workload, 1)),
            f"ONNX Runtime, {THREADS} threads": Entry(measure_array, (workload, THREADS)),
        }
        for workload in WORKLOADS
    }


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    _report_arrays(section, {name: jobs[name] for name in WORKLOADS if name in jobs})
    rows = []
    for name in (name for name in LEVELS if name in jobs):
        result = jobs[name]["sapwood"]
        row = {"text column": name, "array": time_cell(result, unit=1e-6)}
        for form in ("dict", "frame"):
            row[form] = time_cell(result, form, 1e-6)
            row[f"{form} over array"] = factor(result[form] / result["seconds"])
        rows.append(row)
    section.table(
        f"Microseconds for one record of 20 columns and {N_TREES} trees, as a dict and as a "
        "one-row pandas frame. One column is text. The array goes to a forest fitted on its codes.",
        rows,
    )
    return section


def _report_arrays(section: Section, jobs: dict[str, Results]) -> None:
    rows = []
    for workload, results in jobs.items():
        finished = [result for result in results.values() if result.rounds]
        shared = {"workload": workload, "trees": N_TREES}
        scores = ", ".join(f"{result['score']:.4f}" for result in finished[:2])
        for job, name, unit in (("one row, µs", "seconds", 1e-6), ("test rows, ms", "batch", 1e-3)):
            row = shared | {"job": job} | times(results, name, unit)
            row["against the faster"] = lead_over_fastest(results, name)
            rows.append(row | {"R²: ours, theirs": scores})
        section.headlines[f"one row, {workload}"] = lead_over_fastest(results)
    section.table(
        "Prediction from an array. Each call has a new row. ONNX Runtime runs scikit-learn's "
        "forest of the same settings, in float32.",
        rows,
    )
