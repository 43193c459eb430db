"""Forests on data that are unlike the six workloads."""

from typing import Any

import numpy as np
from forests import LIBRARIES, forest
from harness import Entry, Figures, Section, clock, fastest_peer, load, race, ratio, times

CASES = {
    "200 rows by 20,000 columns": 100,
    "2 million rows": 2,
    "100 classes": 10,
    "mostly-zero columns": 10,
    "binary columns": 10,
    "heavy-tailed target": 10,
    "fractional weights": 10,
    "fractional weights, no bootstrap": 6,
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
        X = rng.standard_normal(sizes[name])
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
    forest(library, y, 2, **changes).fit(X[:100], y[:100])
    return {
        "seconds": clock(
            lambda: forest(library, y, CASES[name], **changes).fit(X, y, sample_weight=weights)
        )[0]
    }


def run() -> Section:
    section, rows = Section(), []
    for name, n_trees in CASES.items():
        # oneDAL hands these two over to scikit-learn.
        libraries = [
            one for one in LIBRARIES if one != "oneDAL" or name not in ("entropy", "30% missing")
        ]
        results = race(
            {library: Entry(measure, (library, name)) for library in libraries}, rounds=1
        )
        rows.append(
            {"data": name, "trees": n_trees}
            | times(results)
            | {"against the faster": ratio(fastest_peer(results)[1])}
        )
    section.table(
        "Seconds to fit, in one round. All but the first two are `continuous`, changed as named.",
        rows,
    )
    return section
