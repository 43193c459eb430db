import warnings

import naive_boosting
import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from boosting_cases import EXHAUSTIVE, LOG_LINKS, LOSSES, Classifier, Regressor, problem
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.metrics import make_scorer, mean_pinball_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support import mixed_problem, needs_linux, outputs, run_python


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_it_is_a_naive_newton_booster(loss, weighted):
    X, y, model = problem(loss)
    # With equal weights, gradients that are only signs would tie many splits.
    spread = 2 if weighted else 0.01 * (loss == "absolute_error")
    weights = 1 + spread * np.random.default_rng(1).random(len(y))
    settings = {"learning_rate": 0.3, "max_depth": 3, "min_samples_leaf": 4, "l2": 1.5}
    model.set_params(n_estimators=4, **settings, **EXHAUSTIVE).fit(X, y, weights)
    name = "log_loss" if "classes" in loss else loss
    expected = naive_boosting.boost(
        X, y, weights, name, n_rounds=4, rate=0.3, depth=3, min_leaf=4, l2=1.5, level=0.8
    )
    found = outputs(model, X).reshape(len(y), -1)
    assert_allclose(found[:, -expected.shape[1] :], expected, atol=1e-10)


@pytest.mark.parametrize("n", [700, 40_000])
@pytest.mark.parametrize("loss", LOSSES)
def test_best_first_growth_with_no_binding_limit_is_depth_wise_growth(loss, n):
    X, y, model = problem(loss, n, seed=n)
    many = np.random.default_rng(0).integers(0, [5, n // 10], (n, 2))
    X = np.column_stack([X, np.where(X[:, [2, 2]] > 1, np.nan, many)])
    model.set_params(n_estimators=6, learning_rate=0.5, max_depth=5, random_state=0)
    for max_features in (None, 3):
        model.set_params(max_features=max_features, categorical_features=[5, 6])
        expected = outputs(model.set_params(max_leaf_nodes=32).fit(X, y), X)
        assert_array_equal(outputs(model.set_params(max_leaf_nodes=None).fit(X, y), X), expected)


@pytest.mark.parametrize(
    "y", [1e9 + np.arange(8.0) // 4, 1e-200 * (np.arange(8) // 4), np.r_[[0.0, 1] * 2, [1e11] * 4]]
)
def test_no_offset_scale_or_outlier_hides_a_split(y):
    X = np.tile(np.arange(8.0), 100)[:, None]
    model = Regressor(1, learning_rate=1.0, l2=0.0, **EXHAUSTIVE).fit(X, np.tile(y, 100))
    assert_allclose(model.predict(X[:8]), y, rtol=1e-12, atol=1e-14 * y.max())


@pytest.mark.parametrize("loss", ["squared_error", "two classes", "three classes"])
def test_threads_change_no_bit(loss):
    for n, n_estimators in [(400, "auto"), (60_000, 3)]:
        X, y, model = problem(loss, n)
        model.set_params(n_estimators=n_estimators, learning_rate=0.3, random_state=1)
        one, three = (outputs(model.set_params(n_jobs=k).fit(X, y), X) for k in (1, 3))
        assert_array_equal(one, three)


def test_the_error_curve_is_that_of_plain_fits_to_the_folds():
    X, y, _ = problem("squared_error", 300)
    # Every fold has all of these few values, and so the bins of the whole table.
    X = np.clip(np.round(X[:, :4]), -1, 1)
    folds = list(sw.KFold(3, random_state=0).split(X))
    settings = {"learning_rate": 0.2, "min_samples_leaf": 5, **EXHAUSTIVE}
    model = Regressor(cv=folds, **settings).fit(X, y)
    assert model.n_estimators_ == model.cv_error_curve_.argmin() + 1 < len(model.cv_error_curve_)
    plain = [Regressor(model.n_estimators_, **settings).fit(X[rows], y[rows]) for rows, _ in folds]
    errors = [one.predict(X[rows]) - y[rows] for one, (_, rows) in zip(plain, folds, strict=True)]
    assert_allclose(model.cv_error_curve_.min(), np.mean(np.concatenate(errors) ** 2))
    whole = Regressor(model.n_estimators_, **settings | {"learning_rate": 0.25}).fit(X, y)
    of_folds = np.mean([one.predict(X) for one in plain], axis=0)
    assert_allclose(model.predict(X), 0.4 * whole.predict(X) + 0.6 * of_folds)
    assert not hasattr(plain[0], "cv_error_curve_")


@pytest.mark.parametrize("n", [200, 5000])
def test_held_out_rows_reach_the_leaves_that_prediction_finds(n):
    """They are routed by bins, and the larger table has more values than bins."""
    X, y, _ = problem("squared_error", n)
    codes = np.where(X[:, [2, 2]] > 1, -1, np.random.default_rng(0).integers(0, 6, (n, 2)))
    train, test = np.arange(n // 2), np.arange(n // 2, n)
    codes[test[::7]] = 6
    X = pd.DataFrame(X).add_prefix("x")
    for name, ordered, own in zip(("level", "grade"), (False, True), codes.T, strict=True):
        X[name] = pd.Categorical.from_codes(own, list("abcdefg"), ordered)
        y = y + own % 3
    settings = {"learning_rate": 0.3, "min_samples_leaf": 5, **EXHAUSTIVE}
    X["shop"] = np.random.default_rng(1).integers(0, n // 8, n)
    y = y + X["shop"].to_numpy() % 5
    model = Regressor(categorical_features=["shop"], **settings)
    with warnings.catch_warnings(action="ignore", category=sw.CategoryWarning):
        model.fit(X.iloc[train], y[train], X_val=X.iloc[test], y_val=y[test])
        errors = [np.mean((stage - y[test]) ** 2) for stage in model.staged_predict(X.iloc[test])]
    assert_allclose(model.cv_error_curve_[: len(errors)], errors)
    assert len(errors) == model.n_estimators_ == model.cv_error_curve_.argmin() + 1


@needs_linux
def test_memory_does_not_grow_with_the_rounds():
    code = """
        import numpy as np, sapwood as sw
        X = np.random.default_rng(0).random((30_000, 30))
        for n_rounds in (10, 150):
            model = sw.GradientBoostingRegressor(n_rounds, max_features=None, n_jobs=2)
            model.fit(X, X.sum(axis=1))
            print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    """
    few, many = map(int, run_python(code).split())
    assert many - few < 20_000  # kB


def test_folds_that_follow_time_end_in_a_fit_to_all_rows():
    time = np.arange(300.0)[:, None]
    model = Regressor(cv=sw.TimeSeriesSplit(3), random_state=0).fit(time, time[:, 0])
    assert model.predict([[299]])[0] > 280
    assert "fitted on all rows" in str(model.summary())


def test_a_quantile_is_resampled_by_its_own_loss():
    X, y, model = problem("quantile")
    model.set_params(n_estimators=10, random_state=0)
    theirs = make_scorer(mean_pinball_loss, alpha=0.8)
    expected = cross_val_score(model, X, y, cv=sw.KFold(3, shuffle=False), scoring=theirs)
    for estimator in (model, make_pipeline(model)):
        found = sw.cross_validate(estimator, X, y, cv=sw.KFold(3, shuffle=False))
        assert_allclose(found["pinball"], expected)


def test_one_fit_serves_a_grid_of_rounds():
    X, y, _ = problem("squared_error")
    folds = sw.KFold(3, random_state=0)
    grid = {"n_estimators": [2, 9, 20]}
    search = sw.GridSearch(Regressor(random_state=0), grid, cv=folds).fit(X, y)
    alone = sw.GridSearch(Regressor(random_state=0), {"n_estimators": [9]}, cv=folds).fit(X, y)
    assert search.results_.sort("n_estimators")["rmse"][1] == alone.results_["rmse"][0]


@pytest.mark.parametrize("loss", LOSSES)
def test_shap_values_sum_to_the_scores(loss):
    X, y, model = problem(loss)
    model.set_params(learning_rate=0.3, random_state=0).fit(X, y)
    scores = model.shap_values(X).sum(axis=1) + model.expected_value_
    link = {"two classes": expit, "three classes": lambda scores: softmax(scores, axis=1)}
    link |= dict.fromkeys(LOG_LINKS, np.exp)
    assert_allclose(link.get(loss, np.positive)(scores), outputs(model, X), atol=1e-12)


def test_text_goes_in_as_it_is_and_is_saved(tmp_path):
    X, y = mixed_problem("forest", 1000)
    X["shop"] = pd.Categorical(np.arange(1000) % 200)
    X.loc[::7, ["size", "colour", "shop"]] = np.nan
    model = Classifier(random_state=0).fit(X, y)
    assert list(model.importance()["feature"][:1]) == ["size"]
    model.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.predict_proba(X[:9]), model.predict_proba(X)[:9])
    assert str(loaded.summary()) == str(model.summary())


@pytest.mark.parametrize("n", [1, 2, 3, 7])
def test_tiny_tables_work(n):
    X = np.arange(n)[:, None]
    predicted = Regressor(random_state=0).fit(X, X[:, 0]).predict(X)
    assert np.all((predicted > -0.5) & (predicted < n - 0.5))


def test_a_class_may_have_one_row_or_no_weight():
    X = np.arange(61)[:, None]
    y = np.r_[[0] * 20, [1] * 20, [2] * 20, 3]
    model = Classifier(random_state=0).fit(X, y, sample_weight=1.0 * (y != 1))
    assert list(model.predict([[5], [50]])) == [0, 2]
    assert not model.predict_proba(X)[:, 1].any()
    assert model.predict_proba(X)[:, 3].all()


def test_weights_are_repeats_and_shares_are_weights():
    X, y, _ = problem("squared_error")
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = Regressor(10, min_samples_leaf=1, max_depth=2, **EXHAUSTIVE)
    repeated = model.fit(np.repeat(X, counts, axis=0), np.repeat(y, counts)).predict(X)
    assert_allclose(model.fit(X, y, counts).predict(X), repeated)
    assert_allclose(model.fit(X, y, np.full(150, 1 / 150)).predict(X), model.fit(X, y).predict(X))


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Regressor(loss="poisson"), [1, -2, 3], "holds -2"),
        (Regressor(loss="poisson"), [0, 0, 0], "zero in every row"),
        (Regressor(loss="gamma"), [0, 1, 2], "takes zeros"),
        (Regressor(quantile=0.9), [1, 2, 3], "only the loss"),
        (Regressor(power=1.2), [1, 2, 3], "only the loss"),
        (Regressor(loss="tweedie", power=2), [1, 2, 3], "between 1 and 2"),
        (Regressor(max_bins=256), [1, 2, 3], "max_bins must be from 2 to 255"),
        (Regressor(learning_rate=0), [1, 2, 3], "learning_rate"),
        (Regressor(cv=[([0], [5])]), [1, 2, 3], "row 5"),
        (Classifier(), [1, 1, 1], "only 1 class"),
    ],
)
def test_errors_name_the_cause(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1], [2]], y)


@pytest.mark.parametrize("kind", [Regressor, sw.RandomForestRegressor, sw.DecisionTreeRegressor])
def test_a_huge_target_of_no_weight_changes_nothing(kind):
    X, y, _ = problem("squared_error")
    expected = kind(random_state=0).fit(X[1:], y[1:]).feature_importances_
    model = kind(random_state=0).fit(X, np.r_[1e200, y[1:]], np.arange(len(y)) > 0)
    assert_allclose(model.feature_importances_, expected)


@pytest.mark.parametrize("n", [2000, 30_000])
def test_an_outlier_of_a_billion_leaves_the_other_rows_their_splits(n):
    X = np.random.default_rng(0).random((n, 2))
    y = 1.0 * (X[:, 1] > 0.5)
    X[0], y[0] = -1, 1e9
    settings = {"learning_rate": 1.0, "l2": 0.0, "min_samples_leaf": 1, "max_depth": 3}
    model = Regressor(1, random_state=0, **settings, **EXHAUSTIVE).fit(X, y)
    assert np.mean(np.abs(model.predict(X) - y)[1:] < 0.05) > 0.99


@pytest.mark.parametrize("n", [2000, 30_000])
@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_rows_that_are_a_trillion_times_lighter_are_learnt_too(kind, n):
    X = np.random.default_rng(0).integers(0, 2, (n, 2))
    y = np.where(X[:, 0] == 1, 1, X[:, 1])
    model = kind(40, learning_rate=0.3, random_state=0, **EXHAUSTIVE)
    fitted = outputs(model.fit(X, y, np.where(X[:, 0] == 1, 1e12, 1.0)), X).reshape(n, -1)[:, -1]
    assert_allclose(fitted, y, atol=0.02)


def test_a_class_of_one_row_in_a_large_table_is_learnt():
    X = np.random.default_rng(0).integers(0, 50, (40_000, 3))
    y = X[:, 0] // 25
    X[0], y[0] = 99, 2
    model = Classifier(30, learning_rate=0.5, min_samples_leaf=1, l2=0.0, **EXHAUSTIVE).fit(X, y)
    assert_array_equal(model.predict(X), y)


def test_leaves_are_exact_where_splits_come_from_compact_sums():
    X, y, _ = problem("squared_error", 30_000)
    model = Regressor(1, learning_rate=1.0, l2=0.0, random_state=0, **EXHAUSTIVE).fit(X, y)
    leaves = model.apply(X)[:, 0]
    assert_allclose(model.predict(X), pd.Series(y).groupby(leaves).transform("mean"), atol=1e-12)
    assert np.bincount(leaves).min() >= 10


def test_max_bins_limits_the_thresholds_and_few_values_are_split_exactly():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    X[:, 1] = np.round(X[:, 1]) ** 3
    model = Regressor(50, max_bins=16, random_state=0).fit(X, X.sum(axis=1))
    nodes, distinct = model.nodes().to_pandas(), np.unique(X[:, 1])
    thresholds = nodes.groupby("feature")["threshold"].unique()
    assert 12 <= len(thresholds["x0"]) <= 15
    assert set(thresholds["x1"]) <= set((distinct[1:] + distinct[:-1]) / 2)
