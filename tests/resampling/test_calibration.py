import pickle

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sapwood import metrics
from scipy import special
from sklearn import base, linear_model
from sklearn.isotonic import IsotonicRegression
from support import CLASSIFIERS, column, mixed_problem, numeric_problem

METHODS = ["sigmoid", "isotonic"]
FOLDS = sw.KFold(5, random_state=0)


def rare_events(n, seed=0):
    """A table, its labels and their true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    chances = special.expit(1.5 * X[:, 0] - 3)
    return X, rng.random(n) < chances, chances


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "model",
    [sw.LogisticRegression(class_weight="balanced"), sw.NaiveBayes(priors=[0.01, 0.99])],
    ids=repr,
)
def test_it_recovers_the_true_probabilities(model, method):
    X, y, _ = rare_events(6000)
    fresh, _, truth = rare_events(2000, seed=1)
    calibrated = sw.calibrate(model, X, y, method=method, random_state=0)
    assert abs(calibrated.predict_proba(fresh)[:, 1] - truth).mean() < 0.02
    assert abs(calibrated.estimator_.predict_proba(fresh)[:, 1] - truth).mean() > 0.2


def test_the_isotonic_curve_is_scikit_learns_on_held_out_predictions():
    X, y, _ = rare_events(3000)
    model = sw.NaiveBayes()
    held_out = sw.cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")[:, 1]
    # With half a hit at the bottom and half a miss at the top.
    curve = IsotonicRegression(out_of_bounds="clip").fit(
        [*held_out, held_out.min(), held_out.max()], [*y, 1, 0], [1] * len(y) + [0.5, 0.5]
    )
    calibrated = sw.calibrate(model, X, y, method="isotonic", cv=FOLDS)
    expected = curve.predict(model.fit(X, y).predict_proba(X)[:, 1])
    assert_allclose(calibrated.predict_proba(X)[:, 1], expected, atol=1e-9)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_any_classifier_is_calibrated_saved_and_pickled(name, method, tmp_path):
    X, y = mixed_problem(name, n=150)
    calibrated = sw.calibrate(CLASSIFIERS[name](), X, y, method=method, cv=3, random_state=0)
    model = calibrated.with_threshold(0.3, positive="no")
    chances = calibrated.predict_proba(X)
    assert chances.min() > 0 and calibrated.threshold_ is None
    model.save(tmp_path / "model")
    for copy in (model, sw.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.predict_proba(X), chances)
        assert_array_equal(copy.predict(X), np.where(chances[:, 0] >= 0.3, "no", "yes"))
        assert f"{method} method" in copy.summary() and "Predicts 'no'" in copy.summary()
        assert_array_equal(copy.estimator_.predict(X), CLASSIFIERS[name]().fit(X, y).predict(X))


@pytest.mark.parametrize("method", METHODS)
def test_many_classes(method):
    X, y = numeric_problem("knn", n=900)
    weights = np.arange(900) > 0
    y[0] = 9
    model = sw.calibrate(sw.NaiveBayes(), X, y, method, sample_weight=weights, random_state=0)
    chances = model.predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(chances.mean(axis=0)[:3], np.bincount(y)[:3] / 900, atol=0.02)
    assert chances[:, 3].max() < 1e-100


@pytest.mark.parametrize("method", METHODS)
def test_weights_restore_the_prevalence_of_a_thinned_class(method):
    X, y, _ = rare_events(20_000)
    kept = y | (np.arange(len(y)) % 10 == 0)
    weights = np.where(y, 1, 10)[kept] / 1e6
    model = sw.calibrate(sw.NaiveBayes(), X[kept], y[kept], method, sample_weight=weights)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.1)


def test_a_search_is_calibrated_and_an_earlier_calibration_is_replaced():
    X, y = mixed_problem("knn", n=150)
    search = sw.GridSearch(sw.KNeighborsClassifier(), {"n_neighbors": [1, 15]}, cv=3)
    model = sw.calibrate(search, X, y, cv=3, random_state=0)
    assert model.estimator_.n_neighbors == 15
    again = sw.calibrate(model.with_threshold(0.1, "yes"), X, y, cv=3, random_state=0)
    assert_array_equal(again.predict(X), model.predict(X))


def test_what_cannot_be_calibrated():
    X, y = mixed_problem("forest", n=60)
    for other in (sw.LinearRegression(), linear_model.LogisticRegression()):
        with pytest.raises(TypeError, match="sapwood's classifiers"):
            sw.calibrate(other, X, y)
    with pytest.raises(ValueError, match="method must be"):
        sw.calibrate(sw.NaiveBayes(), X, y, method="platt")
    with pytest.raises(ValueError, match="groups cannot go with cv='oob'"):
        sw.calibrate(sw.RandomForestClassifier(), X, y, cv="oob", groups=np.arange(60) // 2)


def test_a_threshold_counts_a_probability_that_equals_it():
    tree = sw.DecisionTreeClassifier().fit(column([0] * 4), [0, 0, 0, 1])
    assert tree.with_threshold(0.25).predict([[0]]) == 1 and tree.predict([[0]]) == 0
    assert tree.with_threshold(0.26).predict([[0]]) == 0
    assert tree.with_threshold(0.76, positive=0).predict([[0]]) == 1
    assert tree.with_threshold(metrics.best_threshold([1, 0], [0, 1], 9)).predict([[0]]) == 0


def test_a_threshold_stays_through_resampling_refitting_and_pruning():
    X, y = mixed_problem("tree")
    model = sw.DecisionTreeClassifier().fit(X, y).with_threshold(0.2, "yes")
    chances = sw.cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")[:, 1]
    assert_array_equal(sw.cross_val_predict(model, X, y, cv=FOLDS) == "yes", chances >= 0.2)
    search = sw.GridSearch(model, {"cp": [0.01]}, cv=FOLDS).fit(X, y)
    assert search.best_score_ == pytest.approx(np.mean((chances >= 0.2) == (y == "yes")))
    assert base.clone(model).fit(X, y).threshold_ == model.prune(cp=0.1).threshold_ == 0.2
    with pytest.raises(ValueError, match="threshold for 'yes'"):
        model.fit(X, y == "yes")


def test_a_threshold_needs_two_classes_a_positive_one_and_a_probability():
    with pytest.raises(ValueError, match="two classes"):
        sw.NaiveBayes().fit(*numeric_problem("bayes")).with_threshold(0.5)
    model = sw.NaiveBayes().fit(*mixed_problem("bayes"))
    with pytest.raises(ValueError, match="positive="):
        model.with_threshold(0.5)
    with pytest.raises(ValueError, match="from 0 to 1"):
        model.with_threshold(30, "yes")


def test_probabilities_that_differ_by_rounding_are_tied():
    for scale in (0.1, 0.3, 0.7, 1.1):
        X = column([1, 2, 3, 4, 5, 6]) * scale
        for kind in (sw.LinearDiscriminantAnalysis, sw.NaiveBayes):
            assert kind().fit(X, [*"aaabbb"]).predict([[3.5 * scale]]) == "a"
            assert kind().fit(X, [*"bbbaaa"]).predict([[3.5 * scale]]) == "a"
