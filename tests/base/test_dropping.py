"""`missing="drop"`: the fit, and all that follows it, are those of the complete rows."""

import numpy as np
import polars as pl
import pytest
import sapwood as sw
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import PredefinedSplit
from support import MODELS, USE_MISSING, dataset, mixed_problem, outputs, reference

R = reference("formula_functions")["dropping"]
WAGES = dataset("wages")
GAPPY = WAGES.assign(
    **{
        name: WAGES[name].mask(WAGES.index % step == first)
        for name, step, first in [
            ("wage", 17, 3),
            ("age", 11, 5),
            ("sector", 13, 0),
            ("region", 2, 0),
        ]
    }
)
FORMULA = "log(wage) ~ age * gender + sector"
COMPLETE = GAPPY.dropna(subset=["wage", "age", "sector"])


def linear(formula=FORMULA, missing="drop", **params):
    return sw.LinearRegression(formula=formula, missing=missing, **params)


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas])
def test_the_fit_and_its_analyses_are_rs(convert, tmp_path):
    X, weights = convert(GAPPY), WAGES["education"].to_numpy()
    linear().fit(X, sample_weight=weights).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    assert (model.missing, model.n_dropped_) == ("drop", R["n_dropped"])
    assert f"Left out for missing values: {R['n_dropped']} rows" in model.summary()
    for column in ("estimate", "std_error"):
        assert_allclose(model.coefficients_[column], R[column], rtol=1e-8)
    assert model.statistics_["aic"] == pytest.approx(R["aic"])
    diagnostics = model.diagnostics(X, sample_weight=weights)
    assert_allclose(diagnostics["cooks_distance"][:10], R["cooks_distance"], rtol=1e-8)
    assert_allclose(model.drop1(X, sample_weight=weights)["statistic"], R["f"], rtol=1e-8)
    assert model.score(X, sample_weight=weights) == pytest.approx(model.statistics_["r_squared"])


@pytest.mark.parametrize("name", [name for name in MODELS if name not in USE_MISSING])
def test_every_model_that_needs_values_can_drop(name):
    X, y = mixed_problem(name, 120)
    X.loc[::5, "size"] = np.nan
    X.loc[::7, "colour"] = None
    y = y.astype(object)
    y[1::9] = None
    kept = X.notna().all(axis=1).to_numpy() & (np.arange(120) % 9 != 1)
    model = MODELS[name](missing="drop").fit(X, y)
    assert model.n_dropped_ == 120 - kept.sum()
    assert_allclose(outputs(model, X[kept]), outputs(MODELS[name]().fit(X[kept], y[kept]), X[kept]))
    with pytest.raises(ValueError, match=r"missing value.* row 0"):
        model.predict(X)
    if "knn" in name:
        assert_array_equal(model.kneighbors(X[kept], 1)[1][:, 0], np.flatnonzero(kept))


def test_a_matrix_drops_by_the_columns_that_are_used():
    X = GAPPY[["wage", "age", "education"]].to_numpy()
    expected = linear("wage ~ education").fit(GAPPY)
    for table in (X, sparse.csr_array(X)):
        model = linear("x0 ~ x2").fit(table)
        assert_allclose(model.coef_, expected.coef_)
        assert_allclose(model.drop1(table)["statistic"], expected.drop1(GAPPY)["statistic"])


def test_groups_weights_and_functions_see_only_the_complete_rows():
    formula = "scale(wage) ~ poly(age, 2) + sector"
    groups = (GAPPY.index.to_series() // 9).mask(GAPPY["age"].isna())
    weights = GAPPY["education"].mask(GAPPY.index == 1)
    kept = COMPLETE.index.drop(1)
    found = linear(formula, covariance="cluster").fit(GAPPY, None, weights, groups)
    expected = linear(formula, "error", covariance="cluster")
    expected.fit(GAPPY.loc[kept], None, weights[kept], groups[kept])
    assert_allclose(found.coefficients_["std_error"], expected.coefficients_["std_error"])


def test_anova_needs_the_same_rows():
    small, large = linear("log(wage) ~ age + sector"), linear()
    expected = sw.anova(*(linear(one.formula, "error").fit(COMPLETE) for one in (small, large)))
    assert_allclose(sw.anova(small.fit(GAPPY), large.fit(GAPPY))["p_value"], expected["p_value"])
    with pytest.raises(ValueError, match="rows"):
        sw.anova(linear("log(wage) ~ age").fit(GAPPY), large)


def test_an_error_names_the_users_row():
    X = GAPPY.assign(age=GAPPY["age"].mask(GAPPY.index == 200, 0))
    model = linear("wage ~ log(age) + sector")
    for run in (model.fit, lambda X: sw.cross_validate(model, X)):
        with pytest.raises(ValueError, match="infinite in row 200"):
            run(X)
    with pytest.raises(ValueError, match="every row has a missing value"):
        model.fit(X.assign(age=np.nan))


def test_resampling_uses_the_complete_rows():
    options = {"cv": 4, "random_state": 0}
    result = sw.cross_validate(linear(), GAPPY, **options)
    assert result.mean == pytest.approx(sw.cross_validate(linear(), COMPLETE, **options).mean)
    assert result.n_dropped == R["n_dropped"] and "Left out" in result.summary()
    predicted = sw.cross_val_predict(linear(), GAPPY, **options)
    assert_array_equal(np.flatnonzero(~np.isnan(predicted)), COMPLETE.index)
    search = sw.GridSearch(linear(), {"l2": [0, 1e9]}, **options).fit(GAPPY)
    assert search.n_dropped_ == R["n_dropped"]
    assert search.best_score_ == pytest.approx(result.mean["rmse"])
    assert sw.permutation_importance(search, GAPPY, n_repeats=1)["importance"][0] > 0
    classifier = sw.LogisticRegression(formula="union ~ age + sector", missing="drop")
    assert 0.7 < sw.calibrate(classifier, GAPPY).score(GAPPY) < 0.9


def test_models_are_compared_on_the_same_rows():
    models = {"large": linear(), "small": linear("log(wage) ~ gender")}
    found = sw.compare(models, GAPPY, cv=3, random_state=0)
    assert_allclose(found["rmse"], sw.compare(models, COMPLETE, cv=3, random_state=0)["rmse"])
    assert all(str(R["n_dropped"]) in note for note in found["note"])


def test_fixed_folds_keep_their_rows():
    def halves(X):
        return PredefinedSplit((X.index >= 200).astype(int))

    expected = sw.cross_validate(linear(), COMPLETE, cv=halves(COMPLETE))["rmse"]
    path = linear(l1="cv", cv=halves(COMPLETE)).fit(COMPLETE).path_["cv_error"]
    for cv in (halves(GAPPY), list(halves(GAPPY).split())):
        assert_allclose(sw.cross_validate(linear(), GAPPY, cv=cv)["rmse"], expected)
        assert_allclose(linear(l1="cv", cv=cv).fit(GAPPY).path_["cv_error"], path)


def test_effects_are_those_of_the_complete_rows():
    model = linear().fit(GAPPY)
    found, expected = (model.partial_dependence(X, "age") for X in (GAPPY, COMPLETE))
    assert_allclose(found["prediction"], expected["prediction"])
    ax = sw.plot.fitted_curve(model, GAPPY, column="age")
    assert len(ax.collections[0].get_offsets()) == len(COMPLETE)
    pyplot.close("all")
