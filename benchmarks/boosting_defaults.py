"""The default booster: its fit on large tables, and what it costs to use."""

from typing import Any

import numpy as np
from accuracy import model, warm_up
from boosting import held_out_loss, rows_of
from harness import Entry, Figures, Race, clock, clock_each
from layout import Results, Section, cells, lead, times

TITLE = "The default booster"
LARGE = {name: (name,) for name in ("flights", "continuous", "friedman", "fremtpl2")} | {
    "1,000,000 rows": ("continuous", 1_000_000)
}
IN_USE = "in use"
N_EXPLAINED = 500
USES = {
    "batch": "Predict 10,000 rows",
    "record": "Predict one row",
    "shap": f"SHAP values of {N_EXPLAINED} rows",
    "shap_record": "SHAP values of one row",
    "dependence": "Partial dependence of one column, over 10,000 rows",
}


def _fit(library: str, X: Any, y: Any, is_poisson: bool) -> Any:
    classifies = y.dtype.kind != "f"
    if library == "sapwood":
        return model(library, classifies, **{"loss": "poisson"} if is_poisson else {}).fit(X, y)
    if library == "CatBoost":
        changes = (
            {"loss_function": "Poisson", "cat_features": list(X.select_dtypes("category"))}
            if is_poisson
            else {}
        )
        return model(library, classifies, **changes).fit(X, y)
    from lightgbm import early_stopping

    objective, tenth = "poisson" if is_poisson else None, len(y) // 10
    return model(library, classifies, n_estimators=10_000, objective=objective).fit(
        X[tenth:],
        y[tenth:],
        eval_set=[(X[:tenth], y[:tenth])],
        callbacks=[early_stopping(50, verbose=False)],
    )


def measure_fit(library: str, name: str) -> Figures:
    X, y, X_test, y_test = rows_of(LARGE[name])
    is_poisson = name == "fremtpl2"
    warm_up(library)
    figures, fitted = clock(lambda: _fit(library, X, y, is_poisson))
    return figures | {"loss": held_out_loss(fitted, X_test, y_test, is_poisson)}


def measure_use(library: str) -> Figures:
    X, y, X_test, _ = rows_of(("diamonds",))
    figures, fitted = clock(lambda: _fit(library, X, y, False))
    if library == "sapwood":
        explain = fitted.shap_values
        figures["dependence"] = clock(lambda: fitted.partial_dependence(X_test, 0))[0]["seconds"]
    else:
        from catboost import Pool

        def explain(rows: Any) -> Any:
            return fitted.get_feature_importance(Pool(rows), type="ShapValues")

    records = list(np.expand_dims(X_test[:200], 1))
    return figures | {
        "batch": clock(lambda: fitted.predict(X_test))[0]["seconds"],
        "record": clock_each(fitted.predict, records),
        "shap": clock(lambda: explain(X_test[:N_EXPLAINED]))[0]["seconds"],
        "shap_record": clock_each(explain, records[:5]),
    }


def races() -> dict[str, Race]:
    libraries = ("sapwood", "LightGBM", "CatBoost")
    jobs = {name: {one: Entry(measure_fit, (one, name)) for one in libraries} for name in LARGE}
    return jobs | {IN_USE: {one: Entry(measure_use, (one,)) for one in ("sapwood", "CatBoost")}}


def report(jobs: dict[str, Results]) -> Section:
    section = Section()
    section.table(
        "Seconds to fit at the defaults, and the test loss. LightGBM stops after 50 rounds with no "
        "gain on a tenth of the rows. `fremtpl2` has the Poisson loss.",
        [
            {"workload": name} | times(results) | cells(results, "loss", ".5g")
            for name, results in jobs.items()
            if name in LARGE
        ],
    )
    if IN_USE in jobs:
        results = jobs[IN_USE]
        section.table(
            "Milliseconds with each library's default model of `diamonds`.",
            [
                {"job": title}
                | times(results, name, 1e-3)
                | {"sapwood's lead": lead(results, "CatBoost", name)}
                for name, title in USES.items()
            ],
        )
    return section
