import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import R, draw, estimator, fitted, table_of
from scipy import special, stats
from sklearn import linear_model
from support import column

pytestmark = pytest.mark.filterwarnings("error", "ignore::sapwood.DispersionWarning")
FAMILIES = ["poisson", "quasipoisson", "gamma", "binomial"]


@pytest.mark.parametrize("name", R["models"])
def test_estimates_and_measures_of_fit_are_rs(name):
    case = R["models"][name]
    model = fitted(case)
    assert model.coefficients_["term"].tolist() == case["terms"]
    # Far tails magnify the rounding of a statistic by its square.
    for key, rtol in {"estimate": 1e-8, "std_error": 1e-8, "p_value": 1e-5}.items():
        assert_allclose(model.coefficients_[key], case[key], rtol=rtol)
    for key in {"deviance", "null_deviance", "dispersion", "aic", "bic"} & set(model.statistics_):
        # R has no likelihood for a quasi-family, and an infinite one for counts that are not whole.
        expected = case[key] if isinstance(case[key], float | int) else np.nan
        assert model.statistics_[key] == pytest.approx(expected, rel=1e-8, nan_ok=True), key


@pytest.mark.parametrize("name", R["models"])
def test_confidence_limits_are_those_of_the_link(name):
    case = R["models"][name]
    model, X = fitted(case), table_of(case)[:4]
    inverse = {"gaussian": np.array, "logistic": special.expit, "binomial": special.expit}.get(
        case["family"], np.exp
    )
    has_t = case["family"] in ("gaussian", "quasipoisson", "gamma")
    quantile = stats.t.ppf(0.95, model.statistics_["residual_df"] if has_t else np.inf)
    expected = column(case["link"]) + np.outer(case["link_error"], [-quantile, quantile])
    assert_allclose(model.predict_interval(X, 0.9, "confidence"), inverse(expected), rtol=1e-7)
    means = model.predict_proba(X)[:, 1] if case["family"] == "logistic" else model.predict(X)
    assert_allclose(means, inverse(case["link"]), rtol=1e-8)


@pytest.mark.parametrize(
    ("family", "y", "message"),
    [
        ("poisson", [1, -2, 3], "y is -2 in row 1, but a Poisson model needs counts"),
        ("quasipoisson", [0, 0, 0], "y is 0 in every row, so no finite estimate"),
        ("gamma", [1, 2, 0], "y is 0 in row 2, but a gamma model needs amounts above 0"),
        ("binomial", [0, 7, 1], "y is 7 in row 1, but a binomial model needs proportions"),
        ("binomial", [1, 1, 1], "y is 1 in every row"),
    ],
)
def test_a_target_that_the_family_cannot_hold_is_refused(family, y, message):
    with pytest.raises(ValueError, match=message):
        estimator(family).fit(column([1, 2, 3]), y)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
@pytest.mark.parametrize("n", [60, 60_000])
def test_a_level_of_zeros_has_no_finite_estimate(family, n):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n), "site": ["quiet"] * 3 + ["busy"] * (n - 3)})
    y = draw(family, X["x"] / 2, rng) * (X["site"] == "busy")
    with pytest.warns(sw.SeparationWarning, match="by site: quiet: no finite estimate"):
        model = estimator(family).fit(X, y)
    assert model.separated_
    assert np.isnan(model.coefficients_["p_value"]).tolist() == [False, False, True]
    others = estimator(family).fit(X[3:][["x"]], y[3:])
    assert_allclose(model.predict(X), np.append([0] * 3, others.predict(X[3:])), atol=1e-4)
    assert not estimator(family, l2=1).fit(X, y).separated_


@pytest.mark.parametrize("family", FAMILIES)
def test_a_whole_weight_repeats_a_row_and_a_zero_drops_it(family):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(80, 3)), rng.integers(0, 4, 80)
    y = draw(family, X[:, 0] / 2, rng)
    repeated = estimator(family).fit(X.repeat(weights, axis=0), y.repeat(weights))
    X[weights == 0], y[weights == 0] = 1e200, -5
    weighted = estimator(family).fit(X, y, weights)
    assert_allclose(weighted.coef_, repeated.coef_, rtol=1e-9)
    assert weighted.statistics_["deviance"] == pytest.approx(repeated.statistics_["deviance"])


@pytest.mark.parametrize("family", ["quasipoisson", "gamma"])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_units_of_the_target_change_only_the_intercept(family, unit):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = draw(family, 2 * X[:, 0], rng)
    plain, scaled = (estimator(family).fit(X, y * factor).coefficients_ for factor in (1, unit))
    assert_allclose(scaled["estimate"], plain["estimate"] + [np.log(unit), 0, 0], rtol=1e-8)
    assert_allclose(scaled["std_error"], plain["std_error"], rtol=1e-7)


@pytest.mark.parametrize("shape", [(300, 4), (40, 200)])
@pytest.mark.parametrize(
    ("family", "peer"),
    [("poisson", linear_model.PoissonRegressor), ("gamma", linear_model.GammaRegressor)],
)
def test_l2_is_alpha_times_the_rows(family, peer, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape)
    y = draw(family, X[:, 0] / 2, rng)
    theirs = peer(alpha=20 / len(y), tol=1e-12, max_iter=1000).fit(X, y)
    assert_allclose(estimator(family, l2=20).fit(X, y).coef_, theirs.coef_, atol=1e-5)


def test_the_summary_tells_of_overdispersion():
    seizures = R["models"]["poisson"]
    with pytest.warns(sw.DispersionWarning, match="vary 5.1 times as much"):
        assert 'too small: use family="quasipoisson"' in fitted(seizures).summary()
    assert "too small" not in fitted(seizures, covariance="cluster").summary()
    assert "too small" not in fitted(R["models"]["binomial"]).summary()


@pytest.mark.parametrize("params", [{"covariance": "cluster"}, {"l1": "cv", "random_state": 1}])
def test_a_saved_model_reports_the_same(params, tmp_path):
    model = fitted(R["models"]["quasipoisson"], **params)
    model.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.summary() == model.summary()
    for name in ("covariance_", "path_coef_"):
        assert_allclose(getattr(loaded, name, 0), getattr(model, name, 0), rtol=0)
