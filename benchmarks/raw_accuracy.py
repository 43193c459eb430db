"""Boosting at its defaults on raw tables, beside a CatBoost that had a careful user's help.

CatBoost 1.2 needs half an hour of processor time for these, so its figures are stored in
`raw_catboost.csv`. It was given each date's parts, and told which columns are free text.
"""

from pathlib import Path

import pandas as pd
import raw_tables
import tables
from accuracy import model, summaries, warm_up
from harness import Entry, Figures, Race, cached, clock, effort
from layout import Results, Section, figure

TITLE = "Accuracy on raw tables"


def measure(name: str) -> Figures:
    X, y, X_test, y_test = cached(raw_tables.load)(name)
    X, y = X[: effort().max_rows], y[: effort().max_rows]
    classifies = raw_tables.TABLES[name].classes
    warm_up("sapwood")
    figures, fitted = clock(lambda: model("sapwood", classifies).fit(X, y))
    output = fitted.predict_proba(X_test) if classifies else fitted.predict(X_test)
    loss = tables.loss(y_test, output, fitted.classes_ if classifies else None)
    return figures | {"rows": len(X), "loss": loss, "derived": len(fitted.derived_columns_)}


def races() -> dict[str, Race]:
    return {
        name: {"sapwood": Entry(measure, (name,), runs_once=True)} for name in raw_tables.TABLES
    }


def report(jobs: dict[str, Results]) -> Section:
    catboost = pd.read_csv(Path(__file__).with_name("raw_catboost.csv"), index_col="name")
    rows, ratios = [], {"loss": [], "processor time": []}
    for name, results in jobs.items():
        own, theirs = results["sapwood"], catboost.loc[name]
        if "loss" not in own:
            continue
        ratios["loss"].append(own["loss"] / theirs["loss"])
        seconds = own["seconds"] * own["busy_threads"]
        ratios["processor time"].append(seconds / theirs["processor_seconds"])
        row = {"table": name, "rows": f"{own['rows']:,.0f}", "seconds": figure(own["seconds"])}
        row["derived columns"] = f"{own['derived']:.0f}"
        rows.append(row | {heading: f"{values[-1]:.3f}" for heading, values in ratios.items()})
    section = Section()
    section.table(
        "sapwood's loss on a held-out quarter, and its processor time, as multiples of CatBoost's. "
        "sapwood gets the table as it comes. CatBoost got each date's parts and was told which "
        "columns are free text. Its figures are stored ones, from another day on a like machine.",
        rows + (summaries(ratios) if rows else []),
    )
    return section
