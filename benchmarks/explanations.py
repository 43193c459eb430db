"""Quantile forests and SHAP values."""

from typing import Any

import numpy as np
from forests import forest
from harness import THREADS, Entry, Figures, Section, clock, fastest_peer, load, race, ratio, times

SHAP_ROWS, SHAP_TREES = 64, 10


def measure_quantiles(library: str, workload: str) -> Figures:
    X, y, X_test, y_test = load(workload)
    if library == "sapwood":
        model = forest(library, y, 100, quantiles=True)
        seconds, limits = clock(lambda: model.fit(X, y).predict_interval(X_test, 0.9))
    else:
        from quantile_forest import RandomForestQuantileRegressor

        model = RandomForestQuantileRegressor(
            100, max_features=1 / 3, min_samples_split=6, n_jobs=THREADS, random_state=0
        )
        seconds, limits = clock(lambda: model.fit(X, y).predict(X_test, quantiles=[0.05, 0.95]))
    covered = (limits[:, 0] <= y_test) & (y_test <= limits[:, 1])
    return {
        "seconds": seconds,
        "coverage": float(covered.mean()),
        "width": float(np.ptp(limits, axis=1).mean()),
    }


def measure_shap(library: str, workload: str) -> Figures:
    X, y, X_test, _ = load(workload)
    explainer: Any = forest(
        "sapwood" if library == "sapwood" else "scikit-learn", y, SHAP_TREES
    ).fit(X, y)
    if library == "shap":
        import shap

        explainer = shap.TreeExplainer(explainer)
    return {"seconds": clock(lambda: explainer.shap_values(X_test[:SHAP_ROWS]))[0]}


def run() -> Section:
    section, rows = Section(), []
    for workload in ("diamonds", "friedman"):
        results = race(
            {
                library: Entry(measure_quantiles, (library, workload))
                for library in ("sapwood", "quantile-forest")
            }
        )
        peer, lead = fastest_peer(results)
        row = {"workload": workload} | times(results) | {"faster by": ratio(lead)}
        rows.append(
            row
            | {
                f"covered, width: {name}": f"{one['coverage']:.1%}, {one['width']:.4g}"
                for name, one in results.items()
            }
        )
        section.headlines.append((f"quantile forest, {workload}", peer, lead))
    section.table("Seconds to fit 100 trees and predict 90% intervals for the test rows.", rows)
    rows = []
    for workload in ("diamonds", "continuous"):
        results = race(
            {library: Entry(measure_shap, (library, workload)) for library in ("sapwood", "shap")},
            rounds=1,
        )
        peer, lead = fastest_peer(results)
        rows.append({"workload": workload} | times(results) | {"faster by": ratio(lead)})
        section.headlines.append((f"SHAP values, {workload}", peer, lead))
    caption = (
        f"Seconds for the SHAP values of {SHAP_ROWS} rows in {SHAP_TREES} full trees. shap's "
        "TreeExplainer has one thread."
    )
    section.table(caption, rows)
    return section
