"""What resampling reports: means, refusals, notes and warnings."""

import warnings

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import dummy
from sklearn import metrics as their_metrics
from support import column, mixed_problem, numeric_problem


def test_folds_count_by_their_weight():
    y = np.arange(41) == 40
    rows = np.arange(41)
    cv = [(rows[:20], test) for test in (rows[:20], rows[20:40], rows[40:])]
    problem = dummy.DummyClassifier(), column(rows), y
    assert sw.cross_validate(*problem, cv=cv).mean["accuracy"] == pytest.approx(40 / 41)
    weighted = sw.cross_validate(*problem, cv=cv, sample_weight=np.where(y, 60, 1))
    assert weighted.mean["accuracy"] == pytest.approx(0.4)


def test_a_zero_weight_equals_dropping_the_row():
    X, y = numeric_problem("linear")
    weights = np.arange(200) % 3
    kept = weights > 0
    results = [
        sw.cross_validate(
            sw.LinearRegression(), X[rows], y[rows], sample_weight=weights[rows], random_state=0
        )
        for rows in (kept, slice(None))
    ]
    assert_allclose(*([one.mean["rmse"], one.std_error["rmse"]] for one in results))


@pytest.mark.parametrize("cv", [sw.LeaveOneOut(), 20])
@pytest.mark.parametrize(
    "scoring",
    ["roc_auc", "roc_auc_macro", sw.metrics.average_precision, their_metrics.get_scorer("roc_auc")],
)
def test_folds_of_one_row_refuse_to_rank(scoring, cv):
    with pytest.raises(ValueError, match="use cv=10"):
        sw.cross_validate(sw.NaiveBayes(), np.ones((20, 1)), [0, 1] * 10, cv=cv, scoring=scoring)


@pytest.mark.parametrize(
    "name", ["hinge_loss", "d2_log_loss_score", "brier_score_loss", "top_k_accuracy_score"]
)
def test_a_function_of_scores_is_not_given_labels(name):
    X, y = numeric_problem("bayes")
    with pytest.raises(ValueError, match="needs probabilities or scores"):
        sw.cross_validate(sw.NaiveBayes(), X, y > 0, scoring=getattr(their_metrics, name))


@pytest.mark.parametrize("name", ["y", "groups", "sample_weight"])
def test_reordered_labels_are_refused(name):
    X, y = mixed_problem("linear")
    arguments = dict.fromkeys(["y", "groups", "sample_weight"], pd.Series(abs(y)))
    arguments[name] = arguments[name][::-1]
    model = sw.LinearRegression()
    for call in (
        lambda: sw.cross_validate(model, X, **arguments),
        lambda: sw.cross_val_predict(model, X, **arguments),
        lambda: sw.compare({"linear": model}, X, **arguments),
        lambda: sw.GridSearch(model, {"l2": [0]}).fit(X, **arguments),
        lambda: sw.bootstrap(
            (X, arguments["y"], arguments["sample_weight"]), len, groups=arguments["groups"]
        ),
    ):
        with pytest.raises(ValueError, match="different orders"):
            call()


def test_rows_that_no_fold_tests_have_no_prediction():
    X, y = mixed_problem("bayes")
    cv = sw.TimeSeriesSplit(2)
    labels = sw.cross_val_predict(sw.NaiveBayes(), X, y, cv=cv)
    chances = sw.cross_val_predict(sw.NaiveBayes(), X, y, cv=cv, method="predict_proba")
    assert set(labels[:100]) == {None} and np.isnan(chances[:100]).all()
    model = sw.NaiveBayes().fit(X[:200], y[:200])
    assert_array_equal(labels[200:], model.predict(X[200:]))
    assert_allclose(chances[200:], model.predict_proba(X[200:]))
    with pytest.raises(ValueError, match="at most once"):
        sw.cross_val_predict(model, X, y, cv=sw.KFold(n_repeats=2))


class Troubled(dummy.DummyClassifier):
    def fit(self, X, y):
        warnings.warn(f"only {X.sum()} of something", FutureWarning, stacklevel=1)
        if self.constant:
            raise self.constant
        return super().fit(X, y)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_compare_keeps_whole_errors_and_gives_each_warning_once(n_jobs):
    models = {
        "first": Troubled(),
        "quiet": sw.NaiveBayes(),
        "long": Troubled(constant=ValueError("\nIt failed.\nTry this.")),
        "key": Troubled(constant=KeyError("age")),
    }
    with pytest.warns(FutureWarning) as caught:
        table = sw.compare(models, *numeric_problem("bayes"), n_jobs=n_jobs)
    assert [str(one.message).split(": only")[0] for one in caught] == ["first", "long", "key"]
    assert {one.filename for one in caught} == {__file__}
    assert table["note"][2:].tolist() == ["It failed.\nTry this.", "KeyError: 'age'"]


def test_a_search_a_calibration_and_a_bootstrap_warn_once():
    X, y = column(range(20)), np.arange(20) > 9
    model = sw.LogisticRegression()
    for call in (
        lambda: sw.GridSearch(model, {"fit_intercept": [True]}, cv=3).fit(X, y),
        lambda: sw.calibrate(model, X, y),
        lambda: sw.bootstrap((X, y), lambda *rows: model.fit(*rows).score(*rows), n_resamples=3),
    ):
        with pytest.warns(sw.SeparationWarning) as caught:
            call()
        assert [one.filename for one in caught] == [__file__]


def test_the_earliest_of_equal_candidates_wins():
    # Each is right on 6 of 30 rows, but the folds' shares add up to other last digits.
    def share(estimator, X, y):
        return [[0.3, 0.2, 0.1], [0.1, 0.2, 0.3]][estimator.constant][int(X[0, 0]) // 10]

    search = sw.GridSearch(
        dummy.DummyRegressor(), {"constant": [0, 1]}, cv=sw.KFold(3, shuffle=False), scoring=share
    )
    assert search.fit(column(range(30)), np.zeros(30)).results_["rank"].tolist() == [1, 2]


def test_records_can_be_shuffled():
    X, y = mixed_problem("linear", n=60)
    model = sw.LinearRegression().fit(X, y)
    tables = [
        sw.permutation_importance(model, t, y, random_state=0) for t in (X, X.to_dict("records"))
    ]
    assert_array_equal(*tables)


def test_a_scorer_gives_the_importance_that_the_metric_does():
    X, y = numeric_problem("linear")
    model = sw.LinearRegression().fit(X, y)
    tables = [
        sw.permutation_importance(model, X, y, scoring=one, n_repeats=1, random_state=0)
        for one in ("mae", their_metrics.get_scorer("neg_mean_absolute_error"))
    ]
    assert_allclose(*(table.drop("feature") for table in tables))
