"""Forests on data that are unlike the six workloads."""

from typing import Any

import numpy as np
from forests import MODULES, forest, mean_leaves
from harness import Entry, Figures, Race, clock, effort, load, scaled
from layout import Results, Section, factor, lead_over_fastest, times

TITLE = "Other kinds of data"
#: The trees of each case.
CASES = {
    "200 rows by 20,000 columns": 100,
    "2 million rows": 2,
    "100 classes": 10,
    "mostly-zero columns": 10,
    "binary columns": 10,
    "heavy-tailed target": 10,
    "fractional weights": 10,
    "fractional weights, no bootstrap": 6,
    "Gini": 10,
    "entropy": 10,
    "sorted input": 10,
    "30% missing": 10,
    "float32": 10,
    "uint8": 10,
}


def _case(name: str) -> tuple[Any, Any, Any, dict[str, Any]]:
    """The features, target, weights and changed settings."""
    rng = np.random.default_rng(0)
    sizes = {"200 rows by 20,000 columns": (200, 20_000), "2 million rows": (2_000_000, 10)}
    if name in sizes:
        n_rows, n_columns = sizes[name]
        X = rng.standard_normal((min(n_rows, effort().max_rows or n_rows), n_columns))
        return (
            X,
            (X[:, :5].sum(axis=1) + rng.standard_normal(len(X)) > 0).astype(np.int64),
            None,
            {},
        )
    X, y, *_ = load("continuous")
    match name:
        case "100 classes":
            y = np.argsort(np.argsort(X[:, :3].sum(axis=1) + 0.1 * X[:, 27])) * 100 // len(y)
        case "mostly-zero columns":
            X = np.where(X > 1.6, X, 0.0)
        case "binary columns":
            X = (X > 0).astype(np.float64)
        case "heavy-tailed target":
            y = X[:, 0] + rng.standard_cauchy(len(y))
        case "sorted input":
            X, y = X[np.argsort(X[:, 4])], y[np.argsort(X[:, 4])]
        case "30% missing":
            X = np.where(rng.random(X.shape) < 0.3, np.nan, X)
        case "float32":
            X = X.astype(np.float32)
        case "uint8":
            X = (40 * X + 128).clip(0, 255).astype(np.uint8)
    changes = {
        "entropy": {"criterion": "entropy"},
        "fractional weights, no bootstrap": {"bootstrap": False},
    }
    return X, y, rng.random(len(y)) if "weights" in name else None, changes.get(name, {})


def measure(library: str, name: str) -> Figures:
    X, y, weights, changes = _case(name)
    # An even number, so that two threads have equal work.
    n_trees = min(CASES[name], 2 * scaled(CASES[name] // 2))
    forest(library, y, 2, **changes).fit(X[:100], y[:100])
    figures, model = clock(
        lambda: forest(library, y, n_trees, **changes).fit(X, y, sample_weight=weights)
    )
    return figures | {"trees": n_trees, "leaves": mean_leaves(model, X)}


def races() -> dict[str, Race]:
    return {name: {one: Entry(measure, (one, name)) for one in MODULES} for name in CASES}


def report(jobs: dict[str, Results]) -> Section:
    rows = []
    for name, results in jobs.items():
        row = {"data": name, "trees": f"{results['sapwood']['trees']:.0f}"} | times(results)
        row["against the faster"] = lead_over_fastest(results)
        leaves = [f"{one['leaves']:,.0f}" if one.rounds else "-" for one in results.values()]
        rows.append(row | {"leaves, in that order": " / ".join(leaves)})
    caption = "Seconds to fit. All but the first two are `continuous`, changed as named."
    if {"Gini", "entropy"} <= set(jobs):
        cost = jobs["entropy"]["sapwood"]["seconds"] / jobs["Gini"]["sapwood"]["seconds"]
        caption += f" In sapwood, entropy takes {factor(cost)} the time of Gini."
    section = Section()
    section.table(caption, rows)
    return section
