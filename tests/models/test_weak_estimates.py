"""Estimates that the rows decide barely or not at all: few clusters, separation and empty cells."""

import itertools

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import INFERENCE, draw, estimator, frame

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("case", INFERENCE["few_clusters"], ids=lambda case: case["formula"])
def test_degrees_of_freedom_are_clubsandwichs(case, tmp_path):
    X = frame("cars")
    groups = X[case["groups"]] if case["groups"] else None
    model = sw.LinearRegression(formula=case["formula"], covariance=case["covariance"])
    model.fit(X, groups=groups).save(tmp_path / "model")
    table = sw.load(tmp_path / "model").coefficients_
    assert_allclose(table["std_error"], case["std_error"], rtol=1e-8)
    is_adjusted = table["df"] != np.round(table["df"])
    assert is_adjusted.any() and "decide" in model.summary()
    assert_allclose(table["df"][is_adjusted], np.array(case["df"])[is_adjusted], rtol=0.03)


def test_an_error_that_one_cluster_decides_is_withheld_with_the_reason():
    rng = np.random.default_rng(0)
    groups = np.arange(50).repeat(8)
    X = pd.DataFrame({"x": rng.normal(size=400), "treated": groups == 0})
    model = sw.LinearRegression().fit(X, rng.normal(size=400), groups=groups)
    assert np.isnan(model.coefficients_["std_error"]).tolist() == [False, False, True]
    assert np.isnan(model.covariance_[2]).all() and np.isfinite(model.covariance_[:2, :2]).all()
    assert "no standard error for treated: too few groups decide" in model.summary()
    limits = model.predict_interval(X, kind="confidence")
    assert np.isnan(limits[:, 0]).tolist() == X["treated"].tolist()


def test_the_summary_says_which_errors_it_shows():
    X, y = frame("births")[["lwt"]], frame("births")["low"]
    groups, model = np.arange(189) // 3, sw.LogisticRegression()
    assert "are classical" in model.fit(X, y, np.full(189, 2)).summary()
    assert "(HC1)" in model.fit(X, y, np.full(189, 2.5)).summary()
    assert "clustered by group" in model.fit(X, y, groups=groups).summary()
    assert "need at least 2 groups" in model.fit(X, y, groups=0 * groups).summary()
    model.set_params(covariance="classical")
    assert "take no account of the groups" in model.fit(X, y, groups=groups).summary()
    assert "are classical" in model.fit(X, y, np.full(189, 2.5)).summary()


@pytest.mark.parametrize("family", ["gaussian", "logistic", "quasipoisson"])
def test_filled_values_leave_no_tests(family, tmp_path):
    X, y = frame("births")[["age", "lwt"]], frame("births")["low"]
    model = estimator(family, missing="impute")
    assert np.isfinite(model.fit(X, y).coefficients_["p_value"]).all()
    X = X.assign(age=X["age"].mask(X.index % 5 == 0))
    model.fit(X, y).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    for name in ("std_error", "p_value", "conf_low"):
        assert np.isnan(model.coefficients_[name]).all()
    assert not hasattr(model, "covariance_") and 'missing="drop"' in model.summary()
    assert "p-value" not in model.summary()
    for refused in (model.drop1, model.anova, model.confint, lambda *_: model.contrast("lwt")):
        with pytest.raises(ValueError, match='missing="drop"'):
            refused(X, y)
    assert np.isfinite(model.predict_interval(X)).all() and len(model.diagnostics(X, y)) == 189


@pytest.mark.parametrize("reference", [0, 3])
def test_the_finite_terms_of_a_separated_fit_keep_rs_errors(reference):
    formula = f"low ~ age + lwt + smoke + factor(ptl, ref = {reference})"
    with pytest.warns(sw.SeparationWarning, match=r"by factor\(ptl[^:]*: 3: no finite"):
        table = sw.LogisticRegression(formula=formula).fit(frame("births")).coefficients_
    finite = slice(0, 6) if reference == 0 else slice(1, 4)
    for key, expected in INFERENCE["separated"].items():
        assert_allclose(table[key][finite], expected[finite], rtol=1e-6)
    assert np.isfinite(table["p_value"]).sum() == len(table[finite])


@pytest.mark.parametrize("covariance", ["classical", "HC3"])
@pytest.mark.parametrize("family", ["logistic", "quasipoisson", "negative_binomial", "multinomial"])
def test_separated_rows_count_as_if_they_were_left_out(family, covariance):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(5, 1, 600), "site": rng.choice([*"abc"], 600)})
    is_kept = (X["site"] != "a").to_numpy()
    y = draw(family, X["x"].to_numpy() / 2 - 2, rng) * is_kept
    with pytest.warns(sw.SeparationWarning, match="by site: a: no finite"):
        model = estimator(family, covariance=covariance).fit(X, y)
    kept = estimator(family, covariance=covariance).fit(X[is_kept], y[is_kept])
    found, expected = (one.coefficients_ for one in (model, kept))
    assert np.isfinite(found["std_error"]).tolist() == (found["term"] == "x").tolist()
    for key in ("estimate", "std_error"):
        assert_allclose(
            found[key][found["term"] == "x"], expected[key][expected["term"] == "x"], 1e-6
        )


@pytest.mark.parametrize("covariance", ["classical", "HC1"])
@pytest.mark.parametrize("seed", range(12))
def test_a_separated_fit_with_aliased_terms_loads_again(seed, covariance, tmp_path):
    rng = np.random.default_rng(seed)
    first = rng.integers(1, 130_000, 60).astype(float)
    second = first + rng.integers(-300, 300, 60)
    level = rng.integers(0, 6, 60)
    X = {"first": first, "second": second, "change": second - first, "level": level.astype(str)}
    y = level % (2 + seed % 2)
    if seed >= 6:
        y[level == 0] = rng.integers(0, 2, np.count_nonzero(level == 0))
    model = sw.LogisticRegression(covariance=covariance, categorical_features=["level"])
    with pytest.warns(sw.SeparationWarning):
        model.fit(X, y).save(tmp_path / "model")
    assert str(sw.load(tmp_path / "model").summary()) == str(model.summary())


def test_a_separated_cell_is_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice([*"pq"], 200), "b": rng.choice([*"uv"], 200)})
    y = (rng.random(200) < 0.5) & ((X["a"] != "p") | (X["b"] != "u"))
    with pytest.warns(sw.SeparationWarning, match="by a: p × b: u: no finite"):
        sw.LogisticRegression(formula="a * b").fit(X, y)


@pytest.mark.parametrize("family", ["gaussian", "quasipoisson", "multinomial"])
@pytest.mark.parametrize("formula", ["a * b + x", "a:b", "0 + a:b", "a / b", "x * a * b"])
def test_an_empty_cell_does_not_depend_on_the_reference_levels(formula, family, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.choice([*"pq"], 900), "b": rng.choice([*"uvw"], 900)})
    X = X.assign(x=rng.normal(size=900))[(X["a"] != "q") | (X["b"] != "w")]
    y = draw(family, ((X["a"] == "q") * (X["b"] == "u") + X["x"] / 3).to_numpy(), rng)
    new = pd.DataFrame({"a": [*"qp"], "b": [*"ww"], "x": 1.0})
    found = []
    for first, second in itertools.product(["pq", "qp"], ["uvw", "wvu"]):
        ordered = X.assign(a=pd.Categorical(X["a"], [*first]), b=pd.Categorical(X["b"], [*second]))
        estimator(family, formula=formula).fit(ordered, y).save(tmp_path / "model")
        model = sw.load(tmp_path / "model")
        with pytest.warns(sw.CategoryWarning, match="no training rows for a: q × b: w. Such"):
            found.append(getattr(model, "predict_proba", model.predict)(new))
            limits = model.predict_interval(new)
        assert np.isnan(limits[0]).all() and np.isfinite(limits[1]).all()
        model.predict(X)
    assert_allclose(found, [found[0]] * 4, rtol=1e-6)
    if family == "gaussian":
        simpler = {"a * b + x": "a + b + x", "a / b": "a", "x * a * b": "x * (a + b)"}
        expected = sw.LinearRegression(formula=simpler.get(formula, "1")).fit(X, y).predict(new)
        assert found[0][0] == pytest.approx(expected[0])
        assert np.isnan(model.marginal_means(X, "a")["estimate"]).tolist() == [True, False]


def test_a_declared_level_with_no_rows_gives_a_warning():
    X = pd.DataFrame({"site": pd.Categorical([*"abab"], [*"abc"])})
    model = sw.LinearRegression().fit(X, [1, 3, 1.5, 2.5])
    model.predict(X)
    with pytest.warns(sw.CategoryWarning, match="no training rows for site: c"):
        assert model.predict({"site": "c"}) == pytest.approx(2)
