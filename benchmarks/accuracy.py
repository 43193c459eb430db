"""Every booster at its defaults, on the 24 real tables."""

import importlib
from typing import Any

import numpy as np
import pandas as pd
import tables
from harness import THREADS, Entry, Figures, Race, Result, cached, clock, effort
from layout import Results, Section, figure, geometric_mean, lead, mean_lead
from scipy import stats

TITLE = "Accuracy at the defaults"
TABLES = tables.CLASSIFICATION | tables.REGRESSION
N_SPLITS = 3
#: CatBoost takes minutes on these, so they have one split.
SLOW_TABLES = ("leaves",)
#: The start of each library's class names, and the settings that change no model.
MODELS = {
    "sapwood": ("sapwood.GradientBoosting", {"n_jobs": THREADS}),
    "CatBoost": (
        "catboost.CatBoost",
        {"thread_count": THREADS, "verbose": False, "allow_writing_files": False},
    ),
    "LightGBM": ("lightgbm.LGBM", {"n_jobs": THREADS, "verbose": -1}),
    "XGBoost": ("xgboost.XGB", {"n_jobs": THREADS, "enable_categorical": True}),
    "sapwood forest": ("sapwood.RandomForest", {"n_jobs": THREADS}),
}
#: Those that race only at equal work.
OTHER_MODELS = {
    "hessboost": ("hessboost.sklearn.Hessboost", {"n_jobs": THREADS}),
    "scikit-learn": ("sklearn.ensemble.HistGradientBoosting", {}),
}


def model(library: str, classifies: bool, **changes: Any) -> Any:
    path, settings = (MODELS | OTHER_MODELS)[library]
    module, _, prefix = path.rpartition(".")
    name = prefix + ("Classifier" if classifies else "Regressor")
    return getattr(importlib.import_module(module), name)(random_state=0, **settings | changes)


def warm_up(library: str) -> None:
    X = np.random.default_rng(0).random((200, 3))
    rounds = "max_iter" if library == "scikit-learn" else "n_estimators"
    model(library, False, **{rounds: 2}).fit(X, X[:, 0])


def _as_needed(library: str, X: pd.DataFrame, text: list[str]) -> pd.DataFrame:
    """The peers need their text columns marked or filled. That is not timed."""
    if library == "CatBoost":
        return X.fillna(dict.fromkeys(text, "missing")).astype(dict.fromkeys(text, str))
    return X if library.startswith("sapwood") else X.astype(dict.fromkeys(text, "category"))


def measure(library: str, name: str, split: int) -> Figures:
    classifies = name in tables.CLASSIFICATION
    X, y, X_test, y_test = cached(tables.load)(*TABLES[name], classes=classifies, seed=split)
    text = list(X.select_dtypes(exclude=["number", "bool"]))
    whole = _as_needed(library, pd.concat([X, X_test]), text)
    X_test = whole[len(X) :]
    X = whole[: len(X)][: effort().max_rows]
    y = y[: len(X)].to_numpy()
    labels = None
    if classifies:
        labels, y = np.unique(y, return_inverse=True)
    changes = {"cat_features": text} if library == "CatBoost" else {}
    if effort().max_rows:
        changes["n_estimators"] = 5
    warm_up(library)
    figures, fitted = clock(lambda: model(library, classifies, **changes).fit(X, y))
    output = fitted.predict_proba(X_test) if classifies else fitted.predict(X_test)
    return figures | {"rows": len(X), "loss": tables.loss(y_test, output, labels)}


def races() -> dict[str, Race]:
    return {
        f"{name}, split {split}": {
            library: Entry(measure, (library, name, split), runs_once=True) for library in MODELS
        }
        for name in TABLES
        for split in range(1 if name in SLOW_TABLES else N_SPLITS)
    }


def _by_table(jobs: dict[str, Results]) -> dict[str, Results]:
    """Each table's figures, as geometric means over its splits."""
    splits: dict[str, list[Results]] = {}
    for job, results in jobs.items():
        splits.setdefault(job.partition(",")[0], []).append(results)

    def mean(own: list[Results], library: str) -> Result:
        names = ("rows", "loss", "seconds")
        return Result(
            rounds=[{name: geometric_mean([one[library][name] for one in own]) for name in names}]
        )

    return {
        name: {library: mean(own, library) for library in own[0]} for name, own in splits.items()
    }


def _relative(jobs: dict[str, Results], figure_name: str, form: str) -> list[dict[str, str]]:
    """A row for each table: CatBoost's figure, and the others' as multiples of it."""
    others = [library for library in next(iter(jobs.values())) if library != "CatBoost"]
    ratios: dict[str, list[float]] = {library: [] for library in others}
    rows = []
    for name, results in jobs.items():
        base = results["CatBoost"][figure_name]
        for library in others:
            ratios[library].append(results[library][figure_name] / base)
        row = {"table": name, "rows": f"{results['CatBoost']['rows']:,.0f}"}
        row["CatBoost"] = figure(base)
        rows.append(row | {library: format(ratios[library][-1], form) for library in others})
    return rows + summaries(ratios)


def _interval(values: list[float]) -> str:
    """Student's, for the geometric mean over tables like these."""
    logs = np.log(values)
    low, high = np.exp(stats.ttest_1samp(logs, 0).confidence_interval(0.95))
    return f"{low:.3f} to {high:.3f}"


def summaries(ratios: dict[str, list[float]]) -> list[dict[str, str]]:
    """Rows that sum up each column of ratios."""
    kinds = {
        "geometric mean": lambda values: f"**{geometric_mean(values):.3f}**",
        "its 95% interval": _interval,
        "median": lambda values: f"{np.median(values):.3f}",
        "worst": lambda values: f"{max(values):.3f}",
    }
    return [
        {"table": name} | {column: summary(values) for column, values in ratios.items()}
        for name, summary in kinds.items()
    ]


def report(jobs: dict[str, Results]) -> Section:
    section, jobs = Section(), _by_table(jobs)
    section.table(
        "CatBoost's loss on a held-out quarter of each table, and the others' as multiples of it, "
        f"in geometric mean over {N_SPLITS} splits (one for {', '.join(SLOW_TABLES)}). "
        "The loss is the RMSE, or the root of the Brier score. `sapwood` is gradient boosting.",
        _relative(jobs, "loss", ".3f"),
    )
    section.table(
        "CatBoost's seconds for such a fit, and the others' as multiples of them. The peers' "
        "times leave out the marking of text columns.",
        _relative(jobs, "seconds", ".3f"),
    )
    section.headlines[f"boosting at defaults, mean of {len(jobs)} tables"] = mean_lead(
        [lead(results, "CatBoost") for results in jobs.values()], "CatBoost"
    )
    return section
