"""A factor of many levels gives what its dummies would, at a cost that follows the levels."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import Ridge

pytestmark = pytest.mark.filterwarnings("error")


def panel(n_levels, per_level=5):
    rng = np.random.default_rng(0)
    n = n_levels * per_level
    firm = rng.permutation(n) % n_levels
    effects = rng.normal(size=n_levels)[firm]
    X = pd.DataFrame({"x": 50 + effects + rng.normal(size=n), "firm": pd.Categorical(firm)})
    X = X.assign(z=rng.normal(size=n), year=rng.choice([*"abcd"], n))
    return X, X["x"] + effects + rng.normal(size=n), rng.gamma(9, size=n)


def dummies(X):
    parts = [pd.get_dummies(X[[name]], drop_first=True, dtype=float) for name in X]
    return pd.concat(parts, axis=1).to_numpy()


@pytest.mark.parametrize("covariance", ["classical", "HC1", "HC3", "cluster"])
def test_errors_are_those_of_the_dummies(covariance, tmp_path):
    X, y, weights = panel(300 if covariance == "classical" else 1002)
    groups = np.arange(len(y)) % 70
    sw.LinearRegression(covariance=covariance).fit(X, y, weights, groups).save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 200_000
    model = sw.load(tmp_path / "model")
    plain = sw.LinearRegression(covariance=covariance)
    plain.fit(sparse.csr_array(dummies(X)), y, weights, groups)
    for key in ("estimate", "std_error"):
        assert_allclose(model.coefficients_[key], plain.coefficients_[key], rtol=1e-6, atol=1e-9)
    is_known = ~np.isnan(model.covariance_)
    assert is_known[:2].all() and is_known.all() == (covariance == "classical")
    assert_allclose(model.covariance_[is_known], plain.covariance_[is_known], rtol=1e-6, atol=1e-9)
    assert model.statistics_["r_squared"] == pytest.approx(plain.statistics_["r_squared"])
    if covariance == "classical":
        rows = dummies(X)
        assert_allclose(model.predict_interval(X), plain.predict_interval(rows))
        for key in ("leverage", "cooks_distance"):
            expected = plain.diagnostics(rows, y, weights)[key]
            assert_allclose(model.diagnostics(X, y, weights)[key], expected, rtol=1e-6)
        smaller = sw.LinearRegression().fit(X.drop(columns="firm"), y, weights)
        test = sw.anova(smaller, model)["statistic"][1]
        assert model.drop1(X, y, weights)["statistic"][1] == pytest.approx(test)
        assert model.anova(X, y, weights)["df"].tolist() == [1, 299, 1, 3, 1195]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l2", [1e-4, 3, 1e6])
def test_a_ridge_is_scikit_learns(l2, fit_intercept):
    X, y, weights = panel(200)
    model = sw.LinearRegression(l2=l2, fit_intercept=fit_intercept).fit(X, y, weights)
    rows = dummies(X)
    rows = rows if fit_intercept else np.column_stack([rows, X["firm"] == 0])
    theirs = Ridge(l2, fit_intercept=fit_intercept, solver="svd").fit(rows, y, weights)
    assert_allclose(model.predict(X), theirs.predict(rows), rtol=1e-8)
    assert model.statistics_["deviance"] == pytest.approx(weights @ (y - model.predict(X)) ** 2)


@pytest.mark.parametrize(("n_levels", "aliased"), [(200, "firm199"), (3000, "size")])
def test_a_column_that_the_factor_determines_is_aliased(n_levels, aliased):
    X, y, _ = panel(n_levels)
    wider = X.assign(size=np.sqrt(X["firm"].astype(float)))[["size", *X]]
    model = sw.LinearRegression().fit(wider, y)
    assert model.aliased_ == [aliased]
    assert_allclose(model.predict(wider), sw.LinearRegression().fit(X, y).predict(X))


def test_clustered_errors_beside_30000_levels():
    X, y, _ = panel(30_000, 3)
    X, firm = X[["x", "firm"]], X["firm"]
    model = sw.LinearRegression().fit(X, y, groups=firm)
    x, left = (own - own.groupby(firm, observed=True).transform("mean") for own in (X["x"], y))
    slope = x @ left / (x @ x)
    scores = (x * (left - slope * x)).groupby(firm, observed=True).sum()
    correction = 30_000 / 29_999 * (len(y) - 1) / (len(y) - 30_001)
    table = model.coefficients_
    assert table["estimate"][1] == pytest.approx(slope, rel=1e-10)
    assert table["std_error"][1] == pytest.approx(np.sqrt(correction * scores @ scores) / (x @ x))
    assert np.isnan(table["std_error"][2:]).all()
