"""The further families and links, and offsets, against R."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import INFERENCE, frame
from scipy import stats
from sklearn.linear_model import TweedieRegressor

pytestmark = pytest.mark.filterwarnings("error", "ignore::sapwood.DispersionWarning")
GLM = sw.GeneralizedLinearRegression


def fitted(case, **params):
    X = frame(case["table"])
    weights = X[case["weights"]] if case["weights"] else None
    return (
        GLM(formula=case["formula"], **case["params"], **params).fit(X, None, weights),
        X,
        weights,
    )


@pytest.mark.parametrize("name", INFERENCE["models"])
def test_matches_r(name, tmp_path):
    case = INFERENCE["models"][name]
    model, X, weights = fitted(case)
    model.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert loaded.summary() == model.summary() and loaded.get_params() == model.get_params()
    table, fit = loaded.coefficients_, loaded.statistics_
    assert table["term"].tolist() == case["terms"]
    for key, rtol in {"estimate": 1e-6, "std_error": 1e-6, "p_value": 1e-4}.items():
        assert_allclose(table[key], case[key], rtol=rtol, err_msg=key)
    for key in ("deviance", "dispersion", "aic", "null_deviance"):
        if isinstance(case[key], float | int) and np.isfinite(fit[key]):
            assert fit[key] == pytest.approx(case[key], rel=1e-7), key
    assert np.isnan(fit["aic"]) == (case["aic"] is None)
    assert_allclose(loaded.predict(X[:4]), case["mean"], rtol=1e-6)
    limits = loaded.predict_interval(X[:4])
    assert ((limits[:, 0] < case["mean"]) & (case["mean"] < limits[:, 1])).all()
    found = loaded.diagnostics(X, None, weights)["studentized_residual"][:12]
    assert_allclose(found, case["studentized"], rtol=1e-5)
    assert_allclose(fitted(case, covariance="HC3")[0].coefficients_["std_error"], case["HC3"], 1e-6)
    if case["theta"]:
        assert loaded.theta_ == pytest.approx(case["theta"], rel=1e-7)
        assert f"its standard error: {case['theta_std_error']:.4g}" in loaded.summary()


def test_counts_that_vary_too_little_have_an_infinite_theta():
    X, y = {"x": np.arange(40) % 2}, 3 + np.arange(40) % 3
    model = GLM(family="negative_binomial").fit(X, y)
    assert model.theta_ == np.inf and "Theta is infinite" in model.summary()
    assert_allclose(model.coef_, GLM(family="poisson").fit(X, y).coef_)
    assert not hasattr(GLM().fit(X, y), "theta_")


@pytest.mark.parametrize("params", [{}, {"l2": 3}, {"l1": 3}])
@pytest.mark.parametrize("theta", [0.05, 2, 300])
def test_theta_maximises_the_likelihood(theta, params):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2000, 2)), rng.integers(0, 3, 2000)
    y = rng.poisson(rng.gamma(theta, np.exp(4 + X[:, 0]) / theta))
    model = GLM(family="negative_binomial", **params).fit(X, y, weights)
    sizes = model.theta_ * np.array([[0.999], [1], [1.001]])
    likelihoods = stats.nbinom.logpmf(y, sizes, sizes / (sizes + model.predict(X))) @ weights
    assert likelihoods.argmax() == 1 and model.theta_ == pytest.approx(theta, rel=0.3)


@pytest.mark.parametrize("power", [1, 1.01, 1.5, 1.99, 2, 2.5])
def test_a_tweedie_ridge_is_scikit_learns(power):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    y = rng.gamma(2, np.exp(X[:, 0] / 2)) * (rng.random(300) < (0.6 if power < 2 else 1))
    theirs = TweedieRegressor(power=power, alpha=5 / 300, tol=1e-12, max_iter=1000).fit(X, y)
    assert_allclose(
        GLM(family="tweedie", power=power, l2=5).fit(X, y).coef_, theirs.coef_, atol=1e-6
    )
    tiny = GLM(family="tweedie", power=power, l1=1e-9).fit(X, y)
    assert_allclose(tiny.coef_, GLM(family="tweedie", power=power).fit(X, y).coef_, atol=1e-6)


@pytest.mark.parametrize("link", ["identity", "inverse", "sqrt"])
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_no_link_depends_on_the_targets_units(link, unit):
    X, y = frame("cars")[["wt", "cyl"]], frame("cars")["mpg"]
    plain, scaled = (GLM(family="gamma", link=link).fit(X, y * factor) for factor in (1, unit))
    assert_allclose(scaled.predict(X) / unit, plain.predict(X), rtol=1e-7)


@pytest.mark.parametrize("link", ["probit", "cloglog", "cauchit", "log"])
def test_separation_is_named_under_every_link(link):
    X = frame("births").assign(low=lambda X: X["low"] * (X["race"] != "q"))
    with pytest.warns(sw.SeparationWarning, match="by race: q: no finite"):
        GLM(family="binomial", link=link, formula="low ~ race + smoke").fit(X)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"link": "probit"}, "link is 'probit', but this family takes 'log', 'identity', 'sqrt'"),
        ({"family": "tweedie", "power": 0.5}, "power must be 0 or at least 1"),
        ({"family": "tweedie", "power": 3}, "y is 0 in row 60, but a Tweedie power of 2 or more"),
        ({"power": 1.2}, "power is for the Tweedie family"),
        ({"exposure": "Holders", "link": "sqrt"}, "an exposure multiplies a rate"),
        ({"exposure": "Policies"}, "'Policies', which is no column"),
        ({"offset": "District"}, "does not hold numbers"),
    ],
)
def test_parameters_that_do_not_suit_are_refused(params, message):
    X = frame("insurance")
    with pytest.raises(ValueError, match=message):
        GLM(**params).fit(X.drop(columns="Claims"), X["Claims"])


def test_proportions_need_their_trials():
    X, shares, trials = (frame("menarche")[name] for name in (["age"], "share", "total"))
    for weights in (None, np.ones(25), np.full(25, 3)):
        with pytest.raises(ValueError, match=r'cbind.*sample_weight.*"quasibinomial"'):
            GLM(family="binomial").fit(X, shares, weights)
    GLM(family="binomial").fit(X, shares.round(2), trials)
    # A sandwich needs no trials.
    robust = GLM(family="binomial", covariance="HC1").fit(X, shares)
    assert robust.coefficients_["std_error"][1] < 0.1


@pytest.mark.parametrize(
    "params",
    [
        {"exposure": "Holders"},
        {"exposure": 2},
        {"exposure": "Holders", "formula": "~ ."},
        {"exposure": "Holders", "formula": "District + Age", "missing": "impute"},
        {"offset": "Holders"},
        {"offset": "Holders", "formula": "District + Age"},
    ],
)
def test_an_offset_is_the_formulas(params, tmp_path):
    case = INFERENCE["models"]["exposure"]
    X, y = frame("insurance").drop(columns="Claims"), frame("insurance")["Claims"]
    if "offset" in params:
        X["Holders"] = np.log(X["Holders"])
    GLM(family="poisson", **params).fit(X, y).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    assert model.coefficients_["term"].tolist() == case["terms"]
    assert_allclose(model.coefficients_["std_error"], case["std_error"], rtol=1e-7)
    assert model.statistics_["null_deviance"] == pytest.approx(case["null_deviance"])
    assert_allclose(model.predict(X[:4]), case["mean"], rtol=1e-7)
    assert_allclose(model.diagnostics(X, y)["fitted"][:4], case["mean"], rtol=1e-7)
    assert_allclose(model.drop1(X, y)["aic_change"], INFERENCE["analyses"]["poisson"]["aic_change"])
    assert np.isfinite(sw.cross_val_predict(model, X, y, cv=3)).all()


def test_an_exposure_of_zero_predicts_zero_but_teaches_nothing():
    X, y = pd.DataFrame({"x": np.arange(6.0), "years": [1, 2, 1, 3, 0, 1]}), [0, 2, 1, 5, 0, 3]
    with pytest.raises(ValueError, match="exposure is 0 in row 4"):
        GLM(exposure="years").fit(X, y)
    model = GLM(exposure="years").fit(X, y, X["years"] > 0)
    assert model.predict(X)[4] == 0 and model.predict(X).sum() == pytest.approx(11)
