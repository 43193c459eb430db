import functools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model, model_selection, pipeline, preprocessing, svm
from sklearn import metrics as their_metrics
from support import column, mixed_problem, numeric_problem

FOLDS = sw.KFold(4, random_state=0)


def scaled(model):
    return pipeline.Pipeline([("scale", preprocessing.StandardScaler()), ("model", model)])


@pytest.mark.parametrize(
    "model", [sw.LinearRegression(), scaled(linear_model.Ridge())], ids=["ours", "pipeline"]
)
def test_scores_equal_scikit_learns_without_the_negation(model):
    X, y = numeric_problem("linear")
    result = sw.cross_validate(
        model, X, y, cv=FOLDS, scoring=["rmse", sw.metrics.r2, their_metrics.get_scorer("r2")]
    )
    expected = -model_selection.cross_val_score(
        model, X, y, cv=FOLDS, scoring="neg_root_mean_squared_error"
    )
    assert_allclose(result["rmse"], expected)
    assert_allclose(result["r2"], result["r2_score"])
    assert (result.mean["rmse"], result.std_error["rmse"]) == pytest.approx(
        (expected.mean(), expected.std(ddof=1) * np.sqrt(1 / 4 + 1 / 3))
    )
    assert_allclose(
        sw.cross_val_predict(model, X, y, cv=FOLDS),
        model_selection.cross_val_predict(model, X, y, cv=FOLDS),
    )


def test_weights_count_in_fitting_and_scoring():
    (X, y), weights = numeric_problem("linear"), np.random.default_rng(0).random(200)
    expected = [
        sw.metrics.rmse(
            y[b],
            sw.LinearRegression().fit(X[a], y[a], weights[a]).predict(X[b]),
            sample_weight=weights[b],
        )
        for a, b in FOLDS.split(X, y)
    ]
    for model in (sw.LinearRegression(), scaled(sw.LinearRegression())):
        assert_allclose(
            sw.cross_validate(model, X, y, cv=FOLDS, sample_weight=weights)["rmse"], expected
        )


def test_one_seed_fixes_folds_and_models_on_any_threads():
    results = [
        sw.cross_validate(
            sw.RandomForestRegressor(5), *numeric_problem("linear"), random_state=1, n_jobs=n
        )["rmse"]
        for n in (1, 3)
    ]
    assert_array_equal(*results)


def test_probabilities_are_aligned_when_a_fold_lacks_a_class():
    chances = sw.cross_val_predict(
        sw.DecisionTreeClassifier(),
        column(range(5)),
        [*"aabcc"],
        cv=sw.LeaveOneOut(),
        method="predict_proba",
    )
    assert chances.tolist() == [[0.25, 0.25, 0.5]] * 2 + [[0.5, 0, 0.5]] + [[0.5, 0.25, 0.25]] * 2


@pytest.mark.filterwarnings("ignore::sapwood.SeparationWarning")
@pytest.mark.parametrize("form", ["text", "codes", "pipeline"])
def test_a_level_that_occurs_once_breaks_no_fold(form):
    (X, y), model = mixed_problem("logistic", n=100), sw.LogisticRegression()
    X.loc[3, "colour"] = "amber"
    if form == "codes":
        X, model.categorical_features = (
            X.assign(colour=pd.factorize(X["colour"])[0]).to_numpy(float),
            [1],
        )
    if form == "pipeline":
        model = pipeline.make_pipeline(preprocessing.FunctionTransformer(), model)
    assert np.isfinite(sw.cross_validate(model, X, y, random_state=0)["accuracy"]).sum() == 10


def test_a_failed_fold_is_an_error():
    with pytest.raises(ValueError, match="n_neighbors") as caught:
        sw.cross_validate(sw.KNeighborsClassifier(190), *numeric_problem("knn"))
    assert "fold" in caught.value.__notes__[0]


def test_leave_one_out_scores_its_rows_together():
    X, y = numeric_problem("linear", n=40)
    design = np.column_stack([np.ones(40), X])
    hat = design @ np.linalg.pinv(design)
    press = np.sqrt(np.mean(((y - hat @ y) / (1 - hat.diagonal())) ** 2))
    assert sw.cross_validate(sw.LinearRegression(), X, y, cv=sw.LeaveOneOut()).mean[
        "rmse"
    ] == pytest.approx(press)


def test_the_632_estimate():
    result = sw.cross_validate(
        sw.KNeighborsClassifier(1), *numeric_problem("knn"), cv=sw.BootstrapSplit(10)
    )
    assert result.estimate_632["accuracy"] == pytest.approx(0.632 * result.mean["accuracy"] + 0.368)


def test_skipping_folds_cannot_win():
    # The timid tree predicts the rare class only where it is sure, which is in few folds.
    rng = np.random.default_rng(0)
    X, y = column([*rng.random(196), *[9] * 4]), np.append(rng.random(196) < 0.15, [True] * 4)
    cv = [(np.arange(200), test) for test in np.split(np.arange(200), 4)]
    models = {
        "timid": sw.DecisionTreeClassifier(min_samples_split=8, min_samples_leaf=4, max_depth=1),
        "bold": sw.NaiveBayes(priors=[0.001, 0.999]),
    }
    table = sw.compare(models, X, y, cv=cv, scoring="precision")
    assert table["model"].tolist() == ["bold", "timid"] and table["precision"][1] == 1
    assert "undefined on 2 fold(s): no row is predicted as True" in table["note"][1]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (
            sw.KNeighborsClassifier(),
            {"weights": ["uniform", "distance"], "n_neighbors": np.array([9, 1, 30])},
        ),
        (scaled(sw.KNeighborsRegressor()), {"model__n_neighbors": [1, 8]}),
        (
            sw.DecisionTreeClassifier(min_samples_split=4),
            {"cp": [0.1, 0, 0.01], "max_depth": [3, None]},
        ),
        (sw.DecisionTreeRegressor(), [{"cp": [0.001, 0.03]}, {"min_samples_leaf": [30]}]),
        (
            sw.RandomForestClassifier(random_state=0),
            {"n_estimators": [2, 11], "max_features": [1, 1.0]},
        ),
        (
            sw.GradientBoostingClassifier(max_depth=1, learning_rate=0.8, cv=2, random_state=0),
            {"n_estimators": [7, "auto", 2]},
        ),
        (svm.SVC(), {"C": [0.1, 1]}),
    ],
)
def test_shared_work_equals_separate_fits(model, grid):
    classifies = "Regressor" not in repr(model)
    X, y = numeric_problem("knn" if classifies else "linear")
    search = sw.GridSearch(model, grid, cv=FOLDS).fit(X, y)
    for row, params in enumerate(sw._resampling.readers.expand(grid)):
        alone = sw.cross_validate(
            model_selection._search.clone(model).set_params(**params), X, y, cv=FOLDS
        )
        assert search.results_[search.metric_][row] == pytest.approx(
            alone.mean[search.metric_], rel=1e-12
        )
    assert search.best_score_ == (max if classifies else min)(search.results_[search.metric_])
    assert search.best_params_.items() <= search.best_estimator_.get_params().items()


def test_tuning_by_f1_for_a_named_class():
    X, y = sw.datasets.load_heights()
    search = sw.GridSearch(
        sw.KNeighborsClassifier(),
        {"n_neighbors": [1, 41]},
        scoring="f1",
        positive="Female",
        cv=FOLDS,
    ).fit(X, y)
    scorer = their_metrics.make_scorer(their_metrics.f1_score, pos_label="Female")
    by_fold = model_selection.cross_val_score(
        search.best_estimator_, np.asarray(X), y, cv=FOLDS, scoring=scorer
    )
    sizes = [len(test) for _, test in FOLDS.split(X, y)]
    assert search.best_score_ == pytest.approx(np.average(by_fold, weights=sizes))
    assert search.predict_proba(X).shape == (1050, 2) and "Chosen: n_neighbors=" in search.summary()
    with pytest.raises(ValueError, match="positive="):
        search.set_params(positive=None).fit(X, y)


@pytest.mark.parametrize(
    "metric",
    [
        their_metrics.mean_squared_error,
        their_metrics.r2_score,
        functools.partial(sw.metrics.mae),
        lambda a, b: abs(a - b).max(),
    ],
)
def test_a_callable_is_optimised_in_its_own_direction(metric):
    X = column(range(100))
    assert sw.GridSearch(sw.LinearRegression(), {"l2": [1e6, 0, 1e5]}, scoring=metric).fit(
        X, X[:, 0]
    ).best_params_ == {"l2": 0}


def test_the_one_standard_error_rule_takes_the_simplest():
    search = sw.GridSearch(
        sw.KNeighborsClassifier(), {"n_neighbors": range(5, 400, 20)}, rule="one_se", random_state=0
    )
    table = search.fit(*sw.datasets.load_mnist_27()).results_
    best = table["accuracy"].argmax()
    close = table["accuracy"] >= table["accuracy"][best] - table["std_error"][best]
    assert (
        search.best_params_["n_neighbors"]
        == table["n_neighbors"][close].max()
        > table["n_neighbors"][best]
    )


def test_tuning_out_of_bag():
    X, y = mixed_problem("forest")
    table = (
        sw.GridSearch(
            sw.RandomForestClassifier(random_state=0),
            {"n_estimators": [3, 20], "max_features": [1, 3]},
            cv="oob",
        )
        .fit(X, y)
        .results_
    )
    pairs = zip(table["n_estimators"], table["max_features"], strict=True)
    assert_allclose(
        table["accuracy"],
        [
            sw.RandomForestClassifier(n, max_features=m, random_state=0).fit(X, y).oob_score_
            for n, m in pairs
        ],
    )


def test_a_nested_search_keeps_groups_whole_at_both_levels():
    # Rows of a group are copies with a label of noise, so any leak makes one neighbour perfect.
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 4)
    X, y = rng.random((60, 2))[groups], rng.integers(0, 2, 60)[groups]
    search = sw.GridSearch(sw.KNeighborsClassifier(), {"n_neighbors": [1, 9]}, cv=3)
    inner = sw.cross_validate(
        search,
        X,
        y,
        groups=groups,
        cv=3,
        scoring=lambda estimator, X, y: estimator.best_score_,
        random_state=0,
    )
    assert inner.mean["lambda"] < 0.8 < search.fit(X, y).best_score_


def test_compare():
    X, y = mixed_problem("forest")
    X.loc[5, "size"] = np.nan
    models = {
        "stump": sw.DecisionTreeClassifier(cp=1),
        "lda": sw.LinearDiscriminantAnalysis(),
        "bayes": sw.NaiveBayes(),
    }
    table = sw.compare(models, X, y, cv=FOLDS, scoring=["log_loss", "accuracy"])
    assert (
        table["model"].tolist() == ["bayes", "stump", "lda"]
        and "'size' has a missing value" in table["note"][2]
    )
    stump, bayes = (
        sw.cross_validate(models[name], X, y, cv=FOLDS, scoring="log_loss")["log_loss"]
        for name in ("stump", "bayes")
    )
    assert (table["difference"][1], table["difference_error"][1]) == pytest.approx(
        (np.mean(stump - bayes), np.std(stump - bayes, ddof=1) * np.sqrt(1 / 4 + 1 / 3))
    )
    assert (table["fit_time"][:2] > 0).all()


@pytest.mark.parametrize(
    "make",
    [
        np.column_stack,
        lambda c: pd.DataFrame(dict(zip(["x0", "x1"], c, strict=True))),
        lambda c: pl.DataFrame(list(c), ["x0", "x1"]),
    ],
)
def test_permutation_importance(make):
    columns = np.random.default_rng(0).normal(size=(2, 3000))
    X, y = make(columns), columns[0] + 3 * columns[1]
    table = sw.permutation_importance(
        sw.LinearRegression().fit(X, y), X, y, scoring="mse", random_state=0
    )
    assert table["feature"].tolist() == ["x1", "x0"]
    assert_allclose(table["importance"], [18, 2], rtol=0.06)
    assert_array_equal(np.asarray(X), columns.T)


def test_an_error_names_the_row_of_the_users_table():
    X, y = mixed_problem("linear")
    X.loc[217, "size"] = np.nan
    for seed in range(4):
        with pytest.raises(ValueError, match="in row 217"):
            sw.cross_validate(sw.LinearRegression(), X, y, cv=2, random_state=seed)


def test_macro_averages_survive_folds_that_lack_a_class():
    X, y = numeric_problem("bayes")
    y[:2] = 9
    result = sw.cross_validate(sw.NaiveBayes(), X, y, scoring=["f1_macro", "roc_auc_macro"])
    assert result.n_undefined == {"f1_macro": 0, "roc_auc_macro": 0}
    with pytest.raises(ValueError, match="scoring='f1_macro'"):
        sw.cross_validate(sw.NaiveBayes(), X, y, scoring="f1")


@pytest.mark.parametrize(
    "values",
    [["a"] + [None] * 59, ["1", "2", "3+", "none"] * 15, [f"u{i % 186}" for i in range(200)]],
)
def test_columns_are_judged_on_the_whole_table(values):
    for seed in range(3):
        result = sw.cross_validate(
            sw.RandomForestRegressor(3),
            pl.DataFrame({"x": values}),
            np.arange(len(values)),
            cv=2,
            random_state=seed,
        )
        assert np.isfinite(result["rmse"]).all()
    with pytest.raises(ValueError, match="like an id"):
        sw.cross_validate(
            sw.DecisionTreeRegressor(), {"x": [f"u{i}" for i in range(105)]}, range(105)
        )


@pytest.mark.parametrize("metric", [their_metrics.log_loss, their_metrics.roc_auc_score])
def test_a_function_of_probabilities_is_not_given_labels(metric):
    with pytest.raises(ValueError, match="needs probabilities"):
        sw.cross_validate(sw.NaiveBayes(), *mixed_problem("bayes"), scoring=metric)


def test_a_number_among_text_is_a_level_in_every_fold():
    y, cv = np.arange(12.0), sw.LeaveOneOut()
    mixed, text = (pd.DataFrame({"size": ["S", "M", "L", last] * 3}) for last in (42, "42"))
    assert_array_equal(
        *(sw.cross_val_predict(sw.LinearRegression(), X, y, cv=cv) for X in (mixed, text))
    )
