"""Quantile forests and SHAP values."""

from typing import Any

import numpy as np
from forests import forest
from harness import THREADS, Entry, Figures, Race, clock, load, scaled
from layout import Results, Section, cells, factor, lead_over_fastest, time_cell, times

TITLE = "Intervals and SHAP values"
SHAP_ROWS = 64


def measure_quantiles(library: str, workload: str) -> Figures:
    X, y, X_test, y_test = load(workload)
    n_trees = scaled(100)
    if library == "sapwood":
        model = forest(library, y, n_trees, quantiles=True)
        figures, limits = clock(lambda: model.fit(X, y).predict_interval(X_test, 0.9))
    else:
        from quantile_forest import RandomForestQuantileRegressor

        model = RandomForestQuantileRegressor(
            n_trees, max_features=1 / 3, min_samples_split=6, n_jobs=THREADS, random_state=0
        )
        figures, limits = clock(lambda: model.fit(X, y).predict(X_test, quantiles=[0.05, 0.95]))
    covered = (limits[:, 0] <= y_test) & (y_test <= limits[:, 1])
    width = np.ptp(limits, axis=1).mean()
    return figures | {"trees": n_trees, "coverage": covered.mean(), "width": width}


def measure_large_leaves() -> Figures:
    X, y, X_test, _ = load("discrete")
    n_trees = scaled(100)
    model = forest("sapwood", y, n_trees, quantiles=True).fit(X, y)
    figures = clock(lambda: model.predict_interval(X_test, 0.9))[0]
    plain = clock(lambda: model.predict(X_test))[0]
    return figures | {"trees": n_trees, "predict": plain["seconds"]}


def measure_shap(library: str, workload: str) -> Figures:
    X, y, X_test, _ = load(workload)
    n_trees = scaled(10)
    model = forest("sapwood" if library == "sapwood" else "scikit-learn", y, n_trees).fit(X, y)
    explainer: Any = model
    if library == "shap":
        import shap

        explainer = shap.TreeExplainer(model)
    return clock(lambda: explainer.shap_values(X_test[:SHAP_ROWS]))[0] | {"trees": n_trees}


def races() -> dict[str, Race]:
    jobs = {}
    for workload in ("diamonds", "friedman"):
        jobs[f"quantile forest, {workload}"] = {
            one: Entry(measure_quantiles, (one, workload)) for one in ("sapwood", "quantile-forest")
        }
    jobs["large leaves"] = {"sapwood": Entry(measure_large_leaves, ())}
    for workload in ("diamonds", "continuous"):
        jobs[f"SHAP values, {workload}"] = {
            one: Entry(measure_shap, (one, workload)) for one in ("sapwood", "shap")
        }
    return jobs


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    for kind, caption in {
        "quantile forest": "Seconds to fit, and to predict 90% intervals for the test rows.",
        "SHAP values": f"Seconds for the SHAP values of {SHAP_ROWS} rows in full trees. shap's "
        "TreeExplainer has one thread.",
    }.items():
        rows = []
        for job, results in jobs.items():
            if job.startswith(kind):
                section.headlines[job] = lead_over_fastest(results)
                row = {"job": job, "trees": f"{results['sapwood']['trees']:.0f}"} | times(results)
                row["faster by"] = section.headlines[job]
                rows.append(
                    row | cells(results, "coverage", ".1%") | cells(results, "width", ".4g")
                )
        section.table(caption, rows)
    if "large leaves" in jobs:
        result = jobs["large leaves"]["sapwood"]
        row = {"`predict_interval`": time_cell(result, unit=1e-3)}
        if result.rounds:
            row["`predict`"] = time_cell(result, "predict", 1e-3)
            row["intervals take"] = factor(result["seconds"] / result["predict"])
            row["trees"] = f"{result['trees']:.0f}"
        section.table(
            "Milliseconds for the 2,000 test rows of `discrete`, with leaves of about 800 rows.",
            [row],
        )
    return section
