"""Factors, sparse tables and wide ones give what the plain dense matrix would."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from regression_cases import draw, estimator
from scipy import sparse
from support import outputs

pytestmark = pytest.mark.filterwarnings("error", "ignore::sapwood.DispersionWarning")
FAMILIES = ["gaussian", "logistic", "multinomial", "poisson"]


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_nested_factors_are_aliased_without_being_expanded(family):
    rng = np.random.default_rng(0)
    n, n_towns = 30_000, 300
    towns = rng.integers(0, n_towns, n)
    X = pd.DataFrame({"x": rng.normal(size=n), "region": towns // 100, "town": towns})
    y = draw(family, X["x"].to_numpy() / 3 + np.sin(towns) / 2, rng)
    both = estimator(family, categorical_features=["region", "town"]).fit(X, y)
    alone = estimator(family, categorical_features=["town"]).fit(X[["x", "town"]], y)
    assert both.aliased_ == ["town199", "town299"]
    assert_allclose(
        both.predict_interval(X[:50], kind="confidence"),
        alone.predict_interval(X[:50], kind="confidence"),
        rtol=1e-8,
    )
    assert both.statistics_["aic"] == pytest.approx(alone.statistics_["aic"], rel=1e-12)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_level_with_no_rows_has_the_average_effect_and_no_interval(family):
    rng = np.random.default_rng(0)
    sites = rng.choice([*"bcd"], 200, p=[0.6, 0.3, 0.1])
    y, new = draw(family, 1.0 * (sites == "c"), rng), pd.DataFrame({"site": [*"abcd"]})
    first, last = (
        estimator(family).fit(pd.DataFrame({"site": pd.Categorical(sites, [*order])}), y)
        for order in ("abcd", "dcba")
    )
    with pytest.warns(sw.CategoryWarning, match="no training rows for site: a"):
        assert_allclose(outputs(first, new), outputs(last, new), rtol=1e-8)
        link = getattr(first, "decision_function", None) or (
            first.predict if family == "gaussian" else lambda X: np.log(first.predict(X))
        )
        assert_allclose(link(new)[0], link(pd.DataFrame({"site": sites})).mean(axis=0), atol=1e-12)
        limits = first.predict_interval(new)
    assert np.isnan(limits[0]).all() and np.isfinite(limits[1:]).all()
    assert "Reference levels: site: b" in first.summary() and "site: c  " in first.summary()


def test_a_summary_can_show_every_coefficient():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": np.repeat([f"no. {number}" for number in range(100, 200)], 3)})
    summary = (
        sw.LinearRegression(categorical_features=["shop"]).fit(X, rng.normal(size=300)).summary()
    )
    assert "shop: no. 150" not in summary and "in_full()" in summary
    assert "shop: no. 150" in summary.in_full()


def sparse_problem(family, n, p, density):
    rng = np.random.default_rng(0)
    X = rng.poisson(2, (n, p)) * (rng.random((n, p)) < density) * 1.0
    X[:, 3] = 1.7e9 + rng.normal(size=n)
    return X, draw(family, np.clip((X[:, :3] @ [1, -1, 1]) / 3, -2, 2), rng), rng.integers(0, 3, n)


@pytest.mark.parametrize(
    "params", [{}, {"covariance": "HC3"}, {"l2": 2, "standardize": True}, {"l1": 3}], ids=str
)
@pytest.mark.parametrize("family", FAMILIES)
def test_a_sparse_table_gives_the_dense_answers(family, params):
    X, y, weights = sparse_problem(family, 2000, 30, 0.1)
    dense, stored = (
        estimator(family, **params).fit(table, y, weights) for table in (X, sparse.csc_array(X))
    )
    assert_allclose(stored.coef_, dense.coef_, atol=1e-8)
    assert_allclose(stored.coefficients_["std_error"], dense.coefficients_["std_error"], rtol=1e-7)
    assert_allclose(outputs(dense, sparse.csr_array(X)), outputs(stored, X), atol=1e-7)


@pytest.mark.parametrize(("family", "l2"), [("gaussian", 0), ("gaussian", 1), ("multinomial", 1)])
def test_a_wide_sparse_table_gives_the_dense_answers(family, l2):
    X, y, _ = sparse_problem(family, 260, 5200, 0.01)
    dense, stored = (
        estimator(family, l2=l2).fit(table[:220], y[:220]) for table in (X, sparse.csr_array(X))
    )
    assert_allclose(
        outputs(stored, X), outputs(dense, X), atol=1e-4 if family == "multinomial" else 1e-7
    )


@pytest.mark.parametrize("params", [{}, {"l2": 1}, {"l1": 12}], ids=str)
def test_a_sparse_table_is_never_expanded(params):
    # As a dense matrix it would take 32 GB, and its cross products 320.
    rng = np.random.default_rng(0)
    X = sparse.random_array(
        (20_000, 200_000), density=5e-5, format="csr", random_state=rng, data_sampler=rng.normal
    )
    y = X @ (np.arange(200_000) < 20_000) * 5
    assert sw.LinearRegression(**params).fit(X, y).score(X, y) > 0.2


def test_the_solution_of_least_norm_is_in_standard_units():
    rng = np.random.default_rng(0)
    X, y = 100 + rng.normal(size=(20, 50)) * rng.choice([1e-3, 1e3], 50), rng.normal(size=20)
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    model = sw.LinearRegression().fit(X, y)
    assert_allclose(
        model.coef_ * X.std(axis=0), np.linalg.pinv(standard, rcond=1e-8) @ y, atol=1e-9
    )


def test_repeated_rows_give_a_wide_fit_no_tests():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10, 50)).repeat(2, axis=0)
    model = sw.LinearRegression().fit(X, rng.normal(size=20))
    assert np.isnan(model.coefficients_["p_value"]).all() and "least norm" in model.summary()


def test_a_wide_logistic_fit_predicts_well_in_any_order_and_units():
    X, y = sw.datasets.load_tissue_gene_expression()
    X, rng = np.asarray(X), np.random.default_rng(0)
    other = X[:, rng.permutation(500)] * rng.choice([0.003, 700], 500) + 50
    with pytest.warns(sw.SeparationWarning):
        first, second = (sw.LogisticRegression().fit(table[::2], y[::2]) for table in (X, other))
    assert first.score(X[1::2], y[1::2]) > 0.9
    assert_allclose(first.predict_proba(X), second.predict_proba(other), atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fit_with_factors_is_the_same_on_any_number_of_threads(family):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"x": rng.normal(size=20_000), "shop": pd.Categorical(rng.integers(0, 40, 20_000))}
    )
    y, groups = draw(family, X["x"].to_numpy() / 2, rng), rng.integers(0, 300, 20_000)
    one, two = (
        estimator(family, covariance="cluster", n_jobs=n).fit(X, y, groups=groups) for n in (1, 2)
    )
    assert_array_equal(one.coef_, two.coef_)
    assert_array_equal(one.covariance_, two.covariance_)
