"""Jobs whose cost could grow faster than their size, each at two sizes a factor of ten apart."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, effort
from layout import Results, Section, factor, figure, time_cell

TITLE = "Cost in proportion"
Work = Callable[[], Any]
rng = np.random.default_rng(0)


def _rows(n_rows: int) -> int:
    return min(n_rows, effort().max_rows or n_rows)


def _text(n_rows: int, n_levels: int) -> Any:
    return np.array([f"level {code}" for code in range(n_levels)], object)[
        rng.integers(0, n_levels, n_rows)
    ]


def many_classes(n_classes: int) -> Work:
    X = rng.random((_rows(100_000), 5))
    y = (X[:, 0] * n_classes).astype(np.int64)
    return lambda: sw.RandomForestClassifier(2, n_jobs=THREADS).fit(X, y)


def many_classes_predicted(n_classes: int) -> Work:
    model = many_classes(n_classes)()
    X = rng.random((_rows(100_000), 5))
    return lambda: model.predict(X)


def neighbours(n_levels: int) -> Work:
    n_rows = _rows(20_000)
    X = pd.DataFrame({"x": rng.random(n_rows), "factor": pd.Categorical(_text(n_rows, n_levels))})
    return lambda: sw.KNeighborsRegressor(n_jobs=THREADS).fit(X, X["x"]).predict(X[:5000])


def one_long_text(n_characters: int) -> Work:
    labels = [*_text(_rows(100_000), 3), "x" * n_characters]
    X = rng.random((len(labels), 1))
    return lambda: sw.DecisionTreeClassifier(max_depth=1, n_jobs=THREADS).fit(X, labels)


def top_of_a_tree(n_leaves: int) -> Work:
    X = rng.random((n_leaves, 2))
    tree = sw.DecisionTreeRegressor(cp=0, min_samples_split=2).fit(X, X.sum(axis=1))
    return lambda: str(tree.summary(max_depth=2))


def declared_columns(n_columns: int) -> Work:
    X = pd.DataFrame(rng.integers(0, 3, (30, n_columns))).add_prefix("x")
    y = np.arange(30) % 2
    return lambda: sw.NaiveBayes(categorical_features=list(X), n_jobs=THREADS).fit(X, y)


def split_by_groups(n_groups: int) -> Work:
    groups = np.arange(3 * n_groups) // 3
    X = rng.random((len(groups), 1))
    y = rng.integers(0, 2, len(groups))
    return lambda: sw.train_test_split(X, y, groups=groups, random_state=0)


def confusion(n_classes: int) -> Work:
    truth, predicted = rng.integers(0, n_classes, (2, _rows(100_000)))
    return lambda: sw.metrics.confusion_matrix(truth, predicted)


def grid_of_k(n_values: int) -> Work:
    X = rng.random((2000, 2))
    y = rng.integers(0, 2, len(X))
    grid = {"n_neighbors": range(1, n_values + 1)}
    return lambda: sw.GridSearch(sw.KNeighborsClassifier(), grid, n_jobs=THREADS).fit(X, y)


def wide_text(n_columns: int) -> Work:
    X = pd.DataFrame({f"x{column}": _text(100, 3) for column in range(n_columns)})
    y = np.arange(len(X)) % 2
    return lambda: sw.cross_validate(sw.NaiveBayes(), X, y, n_jobs=THREADS)


#: Each job, and its larger size.
JOBS = {
    "fit two trees on 100,000 rows of n classes": (many_classes, 1000),
    "predict 100,000 rows with them": (many_classes_predicted, 1000),
    "neighbours on 20,000 rows with a factor of n levels": (neighbours, 3000),
    "100,000 labels in a list, one of n characters": (one_long_text, 5000),
    "`summary(max_depth=2)` of a tree with n leaves": (top_of_a_tree, 200_000),
    "n names in `categorical_features`": (declared_columns, 20_000),
    "`train_test_split` with n groups": (split_by_groups, 333_000),
    "a confusion matrix of n classes, which has n² cells": (confusion, 10_000),
    "a grid of n values of k, on 2,000 rows": (grid_of_k, 990),
    "cross-validation on n text columns": (wide_text, 4000),
}


def measure(prepare: Callable[[int], Work], size: int) -> Figures:
    size = size // 20 if effort().max_rows else size
    # The first call imports what the job needs.
    prepare(10)()
    figures, result = clock(prepare(size))
    if prepare is many_classes:
        with tempfile.TemporaryDirectory() as folder:
            result.save(path := Path(folder) / "model")
            figures["file"] = path.stat().st_size / 1e6
    return figures | {"size": size}


def races() -> dict[str, Race]:
    return {
        job: {
            "small": Entry(measure, (prepare, size // 10), runs_once=True),
            "large": Entry(measure, (prepare, size), runs_once=True),
        }
        for job, (prepare, size) in JOBS.items()
    }


def report(jobs: dict[str, Results]) -> Section:
    rows = []
    for job, results in jobs.items():
        small = results["small"]
        large = results["large"]
        row = {
            "job": job,
            "n": f"{large['size']:,.0f}",
            "seconds at n / 10": time_cell(small),
            "seconds at n": time_cell(large),
            "growth": factor(large["seconds"] / small["seconds"]),
            "MB at n / 10": figure(small["megabytes"]),
            "MB at n": figure(large["megabytes"]),
        }
        if "file" in large:
            row["file, MB"] = f"{figure(small['file'])}, {figure(large['file'])}"
        rows.append(row)
    section = Section()
    section.table("The time of one run, and the peak memory that it adds.", rows)
    return section
