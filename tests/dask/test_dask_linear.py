"""Linear models on a cluster of worker processes give the local fit."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import estimator

pytestmark = pytest.mark.xdist_group("linear cluster")
EDGES = [0, 3, 3, 400, 410, 900]


def table():
    """Sorted, so that a partition lacks levels and classes."""
    rng = np.random.default_rng(0)
    n = EDGES[-1]
    X = pd.DataFrame({"x": 2000 + rng.normal(size=n), "a": rng.choice([*"pqr"], n)})
    X = X.assign(b=rng.choice([*"uv"], n), w=rng.integers(0, 4, n) / 2, years=rng.gamma(9, size=n))
    X = X.assign(firm=rng.integers(150, size=n), g=[f"g{one}" for one in rng.integers(12, size=n)])
    score = (X["x"] - 2000) / 2 + (X["a"] == "q")
    X["y"] = score + rng.normal(size=n)
    X["count"] = rng.negative_binomial(3, 3 / (3 + np.exp(score)))
    X["kind"] = np.array(["low", "mid", "high"])[np.digitize(X["y"], [0, 1])]
    X = X.assign(twice=2 * X["x"], gappy=X["years"].mask(rng.random(n) < 0.1))
    X["rare"] = (X["count"] > 1) & (X["a"] != "p")
    X["c"] = X["b"].where(X["a"] != "r", "u")
    return X.sort_values(["a", "y"], ignore_index=True)


def unevenly(X):
    return dd.from_map(lambda at: X.iloc[EDGES[at] : EDGES[at + 1]], range(5), meta=X.iloc[:0])


def assert_same_fit(ours, local, X):
    assert ours.coefficients_.columns == local.coefficients_.columns
    for key in {"estimate", "std_error", "p_value", "df"} & set(local.coefficients_):
        rtol = 1e-6 if key == "p_value" else 1e-8
        is_finite = np.isfinite(local.coefficients_["std_error"]) | (key != "estimate")
        is_finite |= not getattr(local, "separated_", False)
        found, expected = (one.coefficients_[key][is_finite] for one in (ours, local))
        assert_allclose(found, expected, rtol=rtol, err_msg=key)
    assert ours.statistics_ == pytest.approx(local.statistics_, rel=1e-7, nan_ok=True)
    found, expected = (getattr(one, "predict_proba", one.predict)(X) for one in (ours, local))
    assert_allclose(found, expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("family", "formula", "params", "vectors"),
    [
        ("gaussian", "y ~ ns(x, 3) + a * b", {}, {"groups": "g", "sample_weight": "w"}),
        ("gaussian", "y ~ x + twice + gappy + a * c", {"missing": "drop", "covariance": "HC3"}, {}),
        ("gaussian", "y ~ x + factor(firm)", {"l2": 2, "standardize": True}, {}),
        ("logistic", "rare ~ poly(x, 2) + a", {}, {"sample_weight": "w"}),
        ("multinomial", "kind ~ x + b", {}, {"groups": "firm"}),
        ("gamma", "years ~ x + b", {"l2": 1}, {"sample_weight": "w"}),
        ("negative_binomial", "count ~ x + a", {"exposure": "years"}, {}),
    ],
)
def test_the_fit_is_the_local_one(client, family, formula, params, vectors):
    X = table()
    rows, model = unevenly(X), estimator(family, formula=formula, **params)
    with warnings.catch_warnings(record=True, action="always") as caught:
        local = estimator(family, formula=formula, **params)
        local.fit(X, **{name: X[column] for name, column in vectors.items()})
        given = {name: rows[column] for name, column in vectors.items()}
        assert sw.dask.fit(model, rows, client=client, n_shares=3, **given) is model
    assert sum(one.category is sw.SeparationWarning for one in caught) == 2 * ("rare" in formula)
    assert_same_fit(model, local, X.dropna())
    assert model.summary().splitlines()[0] == local.summary().splitlines()[0]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (sw.LinearRegression(formula="y ~ x", l1=1), "the lasso and paths"),
        (sw.LinearRegression(formula="y ~ gappy", missing="impute"), "imputation needs"),
        (sw.LinearRegression(formula="y ~ gappy"), "missing value"),
        (sw.LogisticRegression(formula="rare ~ x", class_weight="balanced"), "each class's weight"),
        (sw.GeneralizedLinearRegression(formula="y ~ x"), "a Poisson model needs"),
    ],
)
def test_what_cannot_be_done_is_refused(client, model, message):
    with pytest.raises(ValueError, match=message):
        sw.dask.fit(model, unevenly(table()), client=client)


def test_a_partition_may_have_no_row_that_is_used(client):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=list("aby"))
    X.loc[:99, "b"] = np.nan
    X["w"] = (X.index < 300) * 1.0
    rows, model = dd.from_pandas(X, npartitions=4), sw.LinearRegression(missing="drop")
    expected = model.fit(X[["a", "b"]], X["y"], X["w"]).coef_
    sw.dask.fit(model, rows[["a", "b"]], rows["y"], rows["w"], client=client)
    assert_allclose(model.coef_, expected)
    assert model.n_dropped_ == 100
    with pytest.raises(ValueError, match="zero in every row"):
        sw.dask.fit(model, rows[["a"]], rows["y"], 0 * rows["w"], client=client)
