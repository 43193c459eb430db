"""Boosting on a cluster of worker processes gives the local fit."""

from itertools import pairwise

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from support import outputs

pytestmark = pytest.mark.xdist_group("boosting cluster")


def table(n, seed=0):
    """Sorted, so that partitions lack levels, classes and missing values."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=n), "few": rng.integers(0, 9, n) * 1.0})
    X["colour"] = rng.choice(["red", "green", "blue"], n)
    X["shop"] = [f"shop {one}" for one in rng.integers(0, 70, n)]
    hours = pd.to_timedelta(rng.integers(0, 9000, n), "h")
    X["when"] = pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + hours
    X["years"] = rng.gamma(9, 0.1, n)
    score = X["x"] / 2 + (X["colour"] == "red") + X["shop"].str[-1].astype(int) / 9
    score += (X["when"].dt.hour < 8) / 2
    X["x"] = X["x"].mask((rng.random(n) < 0.1) & (X["colour"] == "blue"))
    others = {
        "y": score + rng.normal(size=n),
        "count": rng.poisson(np.exp(score - 1)) * 1.0,
        "w": rng.random(n) * (rng.random(n) > 0.1),
    }
    X = X.assign(**others, amount=rng.gamma(2, np.exp(score)), is_high=others["y"] > 1)
    X["kind"] = np.array(["low", "mid", "high"])[np.digitize(X["y"], [0.5, 1.5])]
    return X.sort_values(["colour", "kind"], ignore_index=True)


COLUMNS = ["x", "few", "colour", "shop", "when", "years"]


def unevenly(X):
    edges = [0, 3, 3, len(X) // 3, len(X) // 3 + 10, len(X)]
    return dd.from_map(lambda ends: X.iloc[slice(*ends)], list(pairwise(edges)), meta=X.iloc[:0])


def regressor(n_estimators=6, **params):
    return sw.GradientBoostingRegressor(n_estimators, random_state=1, **params)


def classifier(n_estimators=4, **params):
    return sw.GradientBoostingClassifier(n_estimators, random_state=1, **params)


@pytest.mark.parametrize(
    ("model", "target", "weight", "n_rows", "n_shares"),
    [
        (regressor(), "y", None, 3000, 2),
        (regressor(subsample=1.0, max_leaf_nodes=9), "y", "w", 30_000, 6),
        (regressor(loss="huber", monotonic_cst={"x": 1}), "y", "w", 3000, 3),
        (regressor(loss="poisson", exposure="years"), "count", None, 30_000, 2),
        (regressor(loss="gamma", interaction_cst="pairwise"), "amount", None, 3000, 1),
        (regressor(loss="tweedie", l2=1.0, min_samples_leaf=0.01), "count", "w", 3000, 2),
        (classifier(offset="few"), "is_high", None, 3000, 3),
        (classifier(class_weight="balanced"), "kind", "w", 3000, 2),
    ],
)
def test_a_plain_fit_is_the_local_one_bit_for_bit(client, model, target, weight, n_rows, n_shares):
    X, new = table(n_rows), table(500, seed=1)
    local = model.fit(X[COLUMNS], X[target], weight and X[weight])
    expected = outputs(local, new), local.feature_importances_, repr(local.summary())
    weights = local.nodes()["weight"]
    rows, model = unevenly(X), model.__sklearn_clone__()
    vectors = rows[target], weight and rows[weight]
    sw.dask.fit(model, rows[COLUMNS], *vectors, client=client, n_shares=n_shares)
    assert_array_equal(outputs(model, new), expected[0])
    assert_array_equal(model.feature_importances_, expected[1])
    assert_array_equal(model.nodes()["weight"], weights)
    assert repr(model.summary()) == expected[2]


def test_arrays_that_are_mostly_zero(client, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 40)) * (rng.random((2000, 40)) < 0.06)
    y = X.sum(axis=1)
    parts = da.from_array(X, (700, 9)), da.from_array(y, 300)
    sw.dask.fit(regressor(), *parts, client=client).save(tmp_path / "model")
    assert_array_equal(sw.load(tmp_path / "model").predict(X), regressor().fit(X, y).predict(X))


def test_an_automatic_fit_has_the_local_loss_though_rows_are_copied(client):
    X, new = table(4000), table(20_000, seed=1)
    X = pd.concat([X, X], ignore_index=True)
    rows, model = unevenly(X), regressor("auto", max_depth=3, learning_rate=0.2, derive=False)
    local = np.mean((model.fit(X[COLUMNS], X["y"]).predict(new) - new["y"]) ** 2)
    sw.dask.fit(model, rows[COLUMNS], rows["y"], client=client)
    assert np.mean((model.predict(new) - new["y"]) ** 2) == pytest.approx(local, rel=0.005)


def test_shares_keep_in_step_where_only_one_has_copies(client):
    X, new = table(2000), table(2000, seed=1)
    rows = unevenly(pd.concat([X, X.iloc[[0] * 100]], ignore_index=True))
    model = regressor("auto", max_depth=3, learning_rate=0.5, derive=False)
    local = model.fit(X[COLUMNS], X["y"]).score(new, new["y"])
    sw.dask.fit(model, rows[COLUMNS], rows["y"], client=client, n_shares=2)
    assert model.score(new, new["y"]) == pytest.approx(local, abs=0.03)


def test_groups_are_held_out_whole(client):
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 60, 1200)
    X = pd.DataFrame({"x": groups + rng.random(1200), "y": rng.normal(size=60)[groups]})
    rows = unevenly(X.assign(group=groups))
    model = regressor("auto", max_depth=6, learning_rate=0.5)
    sw.dask.fit(model, rows[["x"]], rows["y"], groups=rows["group"], client=client)
    assert model.cv_error_curve_.min() > 0.8 * X["y"].var()


@pytest.mark.parametrize(
    ("model", "change", "message"),
    [
        (regressor(loss="quantile"), {}, "leaves are quantiles"),
        (regressor(quantiles=True), {}, "quantiles=True needs"),
        (regressor("auto", cv=sw.KFold(3)), {}, "cv that is not a number"),
        (regressor(formula="y ~ x"), {}, "formula needs data in memory"),
        (regressor(loss="poisson"), {}, "Poisson loss needs"),
        (regressor(), {"x": lambda X: X["x"].mask(X.index == 800, np.inf)}, "'x' has an infinite"),
        (regressor(), {"shop": lambda X: "a tale of " + X["y"].astype(str)}, "words"),
        (
            regressor(),
            {"shop": lambda X: X["shop"].mask(X.index < 99, "x" + X["y"].astype(str))},
            "words",
        ),
    ],
)
def test_what_cannot_be_done_is_refused(client, model, change, message):
    rows = unevenly(table(900).assign(**change))
    with pytest.raises(ValueError, match=message):
        sw.dask.fit(model, rows[COLUMNS], rows["y"], client=client)
