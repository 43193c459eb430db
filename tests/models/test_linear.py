import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from support import column, dataset, mixed_problem, reference, split_off

R = reference("linear")


def assert_coefficients(table, expected):
    assert table["term"].tolist() == expected["terms"]
    for name in ("estimate", "std_error", "statistic", "p_value"):
        assert_allclose(table[name], expected[name], rtol=1e-8 if name != "p_value" else 1e-6)


@pytest.mark.parametrize("case", ["boston", "olive_with_factor"])
def test_matches_lm(case):
    olive = dataset("olive")
    X, y = (
        split_off(dataset("boston"), "medv")
        if case == "boston"
        else (olive[["region", "palmitic", "linoleic"]], olive["oleic"])
    )
    model, expected = sw.LinearRegression().fit(X, y), R[case]
    assert_coefficients(model.coefficients_, expected)
    assert_allclose([model.intercept_, *model.coef_], expected["estimate"], rtol=1e-8)
    for name in ("sigma", "r_squared", "adj_r_squared", "f_statistic"):
        assert model.statistics_[name] == pytest.approx(expected[name], rel=1e-8)
    for kind in ("confidence", "prediction"):
        assert_allclose(
            model.predict_interval(X[:5], kind=kind), expected[f"{kind}_95_first_5_rows"], rtol=1e-8
        )
    assert f"adjusted R²: {expected['adj_r_squared']:.4g}" in model.summary()


def test_matches_weighted_lm():
    boston = dataset("boston")
    model = sw.LinearRegression().fit(boston[["rm", "lstat"]], boston["medv"], 1 / boston["dis"])
    assert_coefficients(model.coefficients_, R["boston_weighted"])


def test_columns_of_very_different_scale():
    u, v = 1e9 * np.arange(1, 6), np.array([0, 1, 0, 1, 1])
    assert_allclose(
        sw.LinearRegression().fit(np.column_stack([u, v]), u / 1e9 + 5 * v).coef_,
        [1e-9, 5],
        rtol=1e-12,
    )


@pytest.mark.parametrize("offset", [1000, 1e11])
@pytest.mark.parametrize("order", [["u", "v"], ["v", "u"]])
def test_a_shifted_copy_is_aliased(offset, order):
    u, y = np.array([0.1, 0.2, 0.3, 0.7, 1.1]), [1, 3, 2, 5, 4]
    X = pd.DataFrame({"u": u, "v": u + offset})[order]
    model = sw.LinearRegression().fit(X, y)
    assert model.aliased_ == order[1:]
    assert np.isnan(model.coefficients_["estimate"][2]) and model.coef_[1] == 0
    assert f"not estimated): {order[1]}" in model.summary()
    assert_allclose(model.predict(X), sw.LinearRegression().fit(X[order[:1]], y).predict(X))


def test_a_polynomial_to_eight_digits():
    X = column(range(21)) ** np.arange(1, 6)
    assert_allclose(
        sw.LinearRegression().fit(X, 1 + X.sum(axis=1)).coefficients_["estimate"], 1, rtol=1e-8
    )


@pytest.mark.parametrize("noise", [1, 1e-3, 1e-6])
def test_nearly_collinear_columns_in_many_blocks(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 1)) + noise * rng.normal(size=(20_000, 4))
    y, design = X @ [1, 2, 3, 4] + rng.normal(size=20_000), np.column_stack([np.ones(20_000), X])
    table = sw.LinearRegression().fit(X, y).coefficients_
    estimates, (residual,), *_ = np.linalg.lstsq(design, y)
    assert_allclose(table["estimate"], estimates, rtol=1e-7)
    assert_allclose(
        table["std_error"],
        np.linalg.norm(np.linalg.pinv(design), axis=1) * np.sqrt(residual / 19_995),
        rtol=1e-7,
    )


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20, 5000)), rng.normal(size=20)
    model = sw.LinearRegression().fit(X, y)
    assert_allclose(model.predict(X), y, atol=1e-9)
    assert model.aliased_ == []
    assert "no standard errors" in model.summary()
    with pytest.raises(ValueError, match="degrees of freedom"):
        model.predict_interval(X)


@pytest.mark.parametrize("shape", [(200, 5), (30, 29), (20, 300)])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_l2_is_ridges_alpha(shape, fit_intercept):
    rng = np.random.default_rng(0)
    X, y, weights = (
        5 + rng.normal(size=shape) * rng.choice([0.1, 30], shape[1]),
        rng.normal(size=shape[0]),
        rng.random(shape[0]),
    )
    ours = sw.LinearRegression(l2=2.5, fit_intercept=fit_intercept).fit(X, y, weights)
    theirs = Ridge(2.5, fit_intercept=fit_intercept, solver="svd").fit(X, y, weights)
    assert_allclose(
        [ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], rtol=1e-7, atol=1e-12
    )
    assert np.isnan(ours.coefficients_["p_value"]).all()
    if fit_intercept:
        assert ours.statistics_["r_squared"] == pytest.approx(ours.score(X, y, weights))


def test_with_no_intercept_the_first_factor_keeps_all_levels():
    X, y = mixed_problem("linear")
    model = sw.LinearRegression(fit_intercept=False).fit(X[["colour"]], y)
    assert model.coefficients_["term"].tolist() == ["colourblue", "colourgreen", "colourred"]
    assert_allclose(model.coef_, pd.Series(y).groupby(X["colour"]).mean())
    assert "Uncentred R²" in model.summary()
    assert model.statistics_["r_squared"] == pytest.approx(
        1 - np.sum((y - model.predict(X)) ** 2) / (y @ y)
    )


@pytest.mark.parametrize("levels", ["abcd", "dcba"])
def test_a_declared_level_with_no_rows_gets_the_average_effect(levels):
    X = pd.DataFrame({"x": pd.Categorical([*"bbccc"], [*levels])})
    model = sw.LinearRegression().fit(X, [1, 2, 5, 6, 7])
    assert_allclose(model.predict(pd.DataFrame({"x": [*"abcd"]})), [4.2, 1.5, 6, 4.2])
