"""What could flatter a score, or silently change a model: targets, refits and forgotten folds."""

import warnings

import numpy as np
import polars as pl
import pytest
import sapwood as sw
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics, model_selection
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from support import MODELS, dataset, mixed_problem, numeric_problem

BOSTON = dataset("boston")[["lstat", "medv", "rm"]]


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, lambda X: X.to_dict("list")])
def test_a_left_side_is_the_target_of_all_and_a_column_of_none(convert):
    others = {"tree": sw.DecisionTreeRegressor(), "dot": sw.LinearRegression(formula="~ .")}
    if not isinstance(convert(BOSTON), dict):
        others["foreign"] = LinearRegression()
    options = {"cv": 3, "random_state": 0}
    y = np.log(BOSTON["medv"].to_numpy())
    expected = sw.compare(others, BOSTON.drop(columns="medv"), y, **options)
    models = others | {"formula": sw.LinearRegression(formula="log(medv) ~ rm")}
    for given in (None, y):
        found = sw.compare(models, convert(BOSTON), given, **options)
        assert_allclose(found[found["model"] != "formula"]["rmse"], expected["rmse"])


def test_a_search_hides_the_target_from_a_candidate_with_no_formula():
    search = sw.GridSearch(sw.LinearRegression(), {"formula": ["medv ~ rm", None]}, cv=3)
    assert list(search.fit(BOSTON).feature_names_in_) == ["lstat", "rm"]


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas])
def test_a_named_target_among_the_columns_is_refused(convert):
    X = convert(BOSTON)
    models = {
        "formula": sw.LinearRegression(formula="medv ~ ."),
        "tree": sw.DecisionTreeRegressor(),
    }
    for run in (
        models["tree"].fit,
        lambda X, y: sw.compare(models, X, y),
        lambda X, y: sw.cross_validate(LinearRegression(), X, y),
    ):
        with pytest.raises(ValueError, match="y is also the column 'medv'"):
            run(X, X["medv"])
    for formula in ("medv ~ .", "~ rm"):
        sw.cross_validate(sw.LinearRegression(formula=formula), X, X["medv"], cv=2)
    assert models["tree"].fit(X, X["medv"] * 2).n_features_in_ == 3


def test_prefit_calibrates_a_model_as_it_is(tmp_path):
    X, y = mixed_problem("forest", 600)
    forest = MODELS["forest"]().fit(X[:300], y[:300])
    before = forest.predict_proba(X)
    model = sw.calibrate(forest, X[300:], y[300:], cv="prefit")
    forest.fit(X[:20], y[:20])
    model.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    for one in (model, loaded, sklearn.clone(model)):
        assert_array_equal(one.fit(X[400:], y[400:]).estimator_.predict_proba(X), before)
    assert model.predict_proba(X[400:])[:, 1].mean() == pytest.approx(
        np.mean(y[400:] == "yes"), abs=0.01
    )


def test_prefit_takes_held_out_rows_that_lack_a_class():
    X, y = numeric_problem("lda", 400)
    fitted = sw.LinearDiscriminantAnalysis().fit(X[:200], y[:200])
    rows = 200 + np.flatnonzero(y[200:] > 0)
    chances = sw.calibrate(fitted, X[rows], y[rows], cv="prefit").predict_proba(X[rows])
    assert chances[:, 0].max() < 1e-100 and np.mean(chances.argmax(axis=1) == y[rows]) > 0.6


def test_a_fitted_model_is_never_refitted_in_silence():
    X, y = mixed_problem("bayes", 300)
    fitted = sw.NaiveBayes().fit(X[:150], y[:150])
    with pytest.raises(ValueError, match="cv='prefit'"):
        sw.calibrate(fitted, X[150:], y[150:])
    with pytest.warns(UserWarning, match="cv='prefit'"):
        sw.calibrate(fitted, X, y)
    assert_array_equal(sw.calibrate(fitted, X[:150], y[:150]).estimator_.means_, fitted.means_)
    with pytest.raises(ValueError, match="its training rows"):
        sw.calibrate(fitted, X[:150], y[:150], cv="prefit")
    with pytest.raises(ValueError, match="needs a fitted classifier"):
        sw.calibrate(sw.NaiveBayes(), X, y, cv="prefit")


WITH_FOLDS = {
    "boosting": lambda cv: sw.GradientBoostingClassifier(cv=cv, learning_rate=0.5, random_state=0),
    "tree": lambda cv: sw.DecisionTreeClassifier(cv=cv),
    "lasso": lambda cv: sw.LogisticRegression(l1="cv", cv=cv),
    "calibration": lambda cv: sw.CalibratedClassifier(sw.NaiveBayes(), cv=cv),
}


@pytest.mark.parametrize("name", WITH_FOLDS)
def test_a_file_keeps_our_splitters_and_refuses_to_replace_others(name, tmp_path):
    X, y = mixed_problem("tree", 100)

    def reloaded(model):
        model.save(tmp_path / "model")
        return sw.load(tmp_path / "model")

    for cv in (sw.TimeSeriesSplit(3, gap=2), sw.KFold(3, random_state=np.int64(4))):
        model = WITH_FOLDS[name](cv).fit(X, y)
        loaded = reloaded(model)
        assert (type(loaded.cv), loaded.cv.get_params()) == (type(cv), cv.get_params())
        assert_array_equal(loaded.fit(X, y).predict_proba(X), model.predict_proba(X))
    foreign = model_selection.TimeSeriesSplit(3)
    if name == "tree":
        assert reloaded(WITH_FOLDS[name](foreign).fit(X, y)).cv is None
        return
    for cv in (foreign, list(foreign.split(X))):
        loaded = reloaded(reloaded(WITH_FOLDS[name](cv).fit(X, y)))
        with pytest.raises(ValueError, match="set cv first"):
            loaded.fit(X, y)
        loaded.set_params(cv=3).fit(X, y)


def test_ties_go_to_the_better_log_loss():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 1))
    y = rng.random(1500) < 0.1 * (1 + X[:, 0]) ** 2 / 2
    search = sw.GridSearch(sw.LogisticRegression(), {"l2": [1e6, 1]}, cv=3).fit(X, y)
    assert len(set(search.results_["accuracy"])) == 1 and "log_loss" in search.results_.columns
    assert search.best_params_ == {"l2": 1} and search.results_["rank"].tolist() == [2, 1]
    models = {"flat": sw.LogisticRegression(l2=1e6), "fitted": sw.LogisticRegression()}
    assert sw.compare(models, X, y, cv=3)["model"][0] == "fitted"


@pytest.mark.parametrize("metric", [metrics.mean_poisson_deviance, metrics.r2_score])
def test_a_functions_direction_is_found_though_counts_are_zero(metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1))
    y = rng.poisson(np.exp(X[:, 0]))
    search = sw.GridSearch(sw.GeneralizedLinearRegression(), {"l2": [1e6, 0]}, scoring=metric, cv=3)
    assert search.fit(X, y).best_params_ == {"l2": 0}


@pytest.mark.parametrize("name", ["logistic", "tree", "boosting", "forest"])
def test_groups_can_be_routed_with_no_request(name):
    X, y = numeric_problem(name)
    options = {"cv": model_selection.GroupKFold(3), "error_score": "raise"}
    groups = np.arange(len(y)) // 5
    expected = model_selection.cross_val_score(MODELS[name](), X, y, groups=groups, **options)
    with sklearn.config_context(enable_metadata_routing=True):
        found = model_selection.cross_val_score(
            MODELS[name](), X, y, params={"groups": groups}, **options
        )
    assert_allclose(found, expected)


def test_warnings_are_told_apart_by_where_they_arise():
    class Noisy(DummyRegressor):
        def fit(self, X, y):
            opening = "All these words begin both of the warnings alike"
            warnings.warn(f"{opening}: one", stacklevel=2)
            warnings.warn(f"{opening}: two", stacklevel=2)
            warnings.warn(f"{chr(65 + int(X[0, 0]))} varies from its first word", stacklevel=2)
            return super().fit(X, y)

    X = np.arange(12.0)[:, None]
    with warnings.catch_warnings(record=True, action="always") as caught:
        sw.GridSearch(Noisy(), {"strategy": ["mean"]}, cv=sw.KFold(3, shuffle=False)).fit(
            X, X[:, 0]
        )
    assert [str(one.message).split()[-1] for one in caught] == ["one", "two", "word"]
