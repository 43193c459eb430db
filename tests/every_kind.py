"""A small, seeded fit of every kind of model, with between them every part that a file can hold."""

import numpy as np
import pandas as pd
import sapwood as sw
from sapwood._input import FileTable, Notation
from scipy import sparse
from support import MODELS, USE_MISSING, mixed_problem

N_ROWS = 60


def _plain(name):
    X, y = mixed_problem(name, N_ROWS)
    model = MODELS[name]()
    if name in ("forest", "tree", "logistic"):
        y = np.where(np.arange(N_ROWS) % 3, y, "maybe")
    if name in USE_MISSING:
        X.loc[::5, "size"] = np.nan
    if "forest" in name:
        model.set_params(n_estimators=3, **({"quantiles": True} if "regressor" in name else {}))
    if "tree" in name:
        model.set_params(cv=3, random_state=0)
    return model.fit(X, y), X


def _incomplete(X):
    return X.assign(
        size=X["size"].where(X.index % 5 > 0), colour=X["colour"].where(X.index % 7 > 0)
    )


def _with_derived_columns(boosted):
    rng, n_rows = np.random.default_rng(2), 200
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n_rows), unit="D")
    tones = rng.integers(0, 2, n_rows)
    notes = [f"{('poor', 'fine')[tone]} item {row}" for row, tone in enumerate(tones)]
    X, y = pd.DataFrame({"day": days, "note": notes}), tones + 1.0 * (days.day_of_week > 4)
    # A record's date may be text, which is how the outputs' inputs are kept.
    kept = X.assign(day=days.strftime("%Y-%m-%d"))
    booster = sw.GradientBoostingRegressor(**boosted | {"max_features": None})
    forest = sw.RandomForestRegressor(2, random_state=0, max_depth=3)
    return {
        "boosting_derived": (booster.fit(X, y), kept),
        "forest_dates": (forest.fit(X[["day"]], y), kept[["day"]]),
    }


def fit_every_kind():
    """Each fitted model by name, with its training table."""
    X, values = mixed_problem("linear", N_ROWS)
    labels = np.where(values > 0.3, "yes", "no")
    three = np.digitize(values, [-0.3, 0.8])
    counts = np.round(np.exp(values / 2 + 1))
    rng = np.random.default_rng(1)
    words = rng.integers(1, 4, (N_ROWS, 25)) * (rng.random((N_ROWS, 25)) < 0.07) * 1.0
    shops = X.assign(shop=[f"shop {code}" for code in rng.integers(0, 20, N_ROWS)])
    gappy = _incomplete(X)
    # Every setting is given, so that tuning a default moves no pinned fit.
    boosted = {
        "n_estimators": 2,
        "learning_rate": 0.3,
        "max_depth": 2,
        "max_leaf_nodes": None,
        "min_samples_leaf": 5,
        "max_features": 2,
        "subsample": 0.8,
        "l2": 1.0,
        "random_state": 0,
    }
    cases = {
        "forest_many_levels": (sw.RandomForestRegressor(2, random_state=0), shops, values),
        "boosting": (sw.GradientBoostingClassifier(**boosted), gappy, three),
        "boosting_regressor": (sw.GradientBoostingRegressor(**boosted), shops, values),
        "boosting_constrained": (
            sw.GradientBoostingRegressor(
                loss="tweedie",
                exposure="years",
                monotonic_cst={"size": 1},
                interaction_cst="pairwise",
                quantiles=True,
                **boosted,
            ),
            X.assign(years=1.0 + np.arange(N_ROWS) % 3),
            counts,
        ),
        "glm": (sw.GeneralizedLinearRegression(covariance="HC3"), X, counts),
        "formula": (
            sw.LinearRegression(formula="poly(size, 2) * new + colour", missing="impute"),
            gappy,
            values,
        ),
        "spline": (sw.LogisticRegression(formula="ns(size, df=3)"), X, labels),
        "tree_behind_formula": (
            sw.DecisionTreeRegressor(formula="~ scale(size) + cut(size, 3) + colour", cp=0.001),
            gappy,
            values,
        ),
        "negative_binomial": (
            sw.GeneralizedLinearRegression(family="negative_binomial", exposure="years"),
            X.assign(years=1.0 + np.arange(N_ROWS) % 3),
            counts**2,
        ),
        "empty_cell": (
            sw.GeneralizedLinearRegression(formula="colour * new", family="tweedie", link="sqrt"),
            X.assign(new=X["new"] & (X["colour"] != "red")),
            counts,
        ),
        "ridge_path": (
            sw.LinearRegression(l2="path", penalty_factor={"size": 0}),
            X,
            values,
        ),
        "lasso": (sw.LinearRegression(l1=3.0, standardize=True), X, values),
        "knn_imputing": (sw.KNeighborsRegressor(missing="impute", standardize=True), gappy, values),
        "knn_sparse": (sw.KNeighborsClassifier(metric="cosine"), sparse.csr_array(words), three),
        "bayes_counts": (sw.NaiveBayes(distribution="multinomial"), words, three),
        "lda_imputing": (sw.LinearDiscriminantAnalysis(missing="impute"), gappy, three),
    }
    fits = {name: _plain(name) for name in MODELS}
    for name, (model, table, y) in cases.items():
        fits[name] = model.fit(table, y), words if sparse.issparse(table) else table
    firms = {"size": rng.normal(size=330), "firm": [f"firm {row % 110}" for row in range(330)]}
    fits["absorbed"] = sw.LinearRegression().fit(firms, rng.normal(size=330)), pd.DataFrame(firms)
    fits |= _with_derived_columns(boosted)
    days = [f"{day % 28 + 1:02}.03.24 10:00 +0100" for day in range(N_ROWS)]
    spelt = pd.DataFrame(
        {"size": [f"{size * 1e3:.1f}".replace(".", ",") for size in X["size"]], "day": days}
    )
    notation = Notation(",", ".", ["-999"], first_year=1930)
    fits["notation"] = sw.LinearRegression().fit(FileTable(spelt, notation), values), spelt
    folds = sw.KFold(3, random_state=0)
    sigmoid = sw.calibrate(sw.NaiveBayes(), X, labels, cv=folds)
    fits["sigmoid_threshold"] = sigmoid.with_threshold(0.3, "yes"), X
    fits["isotonic"] = sw.calibrate(sw.NaiveBayes(), X, three, method="isotonic", cv=folds), X
    return fits
