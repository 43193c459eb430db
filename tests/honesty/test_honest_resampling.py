"""Cross-validation, comparison, importance and calibration, on labels of pure noise."""

import numpy as np
import pytest
import sapwood as sw
from levels import assert_rate, assert_unbiased, simulate

N_ROWS = 60
MODELS = {"bayes": sw.NaiveBayes(), "tree": sw.DecisionTreeClassifier(min_samples_split=10)}


def noise(rng, n=N_ROWS):
    return rng.normal(size=(n, 3)), rng.integers(0, 2, n)


def grouped_noise(rng, n_groups=30):
    """The rows of a group are alike and share a label, so a leak looks like skill."""
    groups = np.repeat(np.arange(n_groups), 4)
    X, y = noise(rng, n_groups)
    return X[groups] + rng.normal(0, 0.01, (len(groups), 3)), y[groups], groups


def passes_two_errors(table):
    """The difference from zero, and each model's accuracy from a half."""
    difference = abs(table["difference"][1]) > 2 * table["difference_error"][1]
    by_model = table.sort("model")
    return [difference, *(by_model["accuracy"] - 0.5 > 2 * by_model["std_error"])]


@pytest.mark.parametrize(
    ("cv", "n_runs"),
    [
        (2, 100),
        (10, 60),
        (sw.KFold(4, n_repeats=6), 30),
        (sw.BootstrapSplit(15), 30),
        (sw.TimeSeriesSplit(), 50),
    ],
    ids=repr,
)
def test_compare_crowns_no_winner(cv, n_runs):
    def trial(rng):
        return passes_two_errors(sw.compare(MODELS, *noise(rng), cv=cv, random_state=rng, n_jobs=1))

    assert_rate(simulate(trial, n_runs), at_most=0.1)


def test_compare_crowns_no_winner_with_groups_and_weights():
    def trial(rng):
        X, y, groups = grouped_noise(rng)
        extras = {"groups": groups, "sample_weight": rng.lognormal(size=len(y))}
        return passes_two_errors(sw.compare(MODELS, X, y, cv=5, random_state=rng, **extras))

    assert_rate(simulate(trial, 50), at_most=0.1)


@pytest.mark.parametrize(
    "splitter", [lambda n: sw.KFold(5, n_repeats=n), lambda n: sw.BootstrapSplit(5 * n)]
)
def test_repeats_are_not_new_data(splitter):
    X, y = noise(np.random.default_rng(0))
    few, many = (
        sw.cross_validate(sw.NaiveBayes(), X, y, cv=splitter(n), random_state=0).std_error
        for n in (3, 30)
    )
    assert many["accuracy"] > 0.7 * few["accuracy"]


def test_the_error_of_leaving_one_out():
    def trial(rng):
        X, y = rng.normal(size=(30, 1)), rng.normal(size=30)
        result = sw.cross_validate(sw.LinearRegression(), X, y, cv=sw.LeaveOneOut(), n_jobs=1)
        # A line through noise adds about 2 / n to its unit variance.
        return abs(result.mean["rmse"] - np.sqrt(1 + 2 / 29)) > 2 * result.std_error["rmse"]

    assert_rate(simulate(trial, 25), at_most=0.1)


def test_class_weights_make_no_skill():
    def trial(rng):
        X, y = rng.normal(size=(200, 3)), np.arange(200) < 15
        model = sw.LogisticRegression(class_weight="balanced")
        return sw.cross_validate(model, X, y, cv=5, scoring="roc_auc", random_state=rng).mean

    assert_unbiased([mean["roc_auc"] for mean in simulate(trial, 30)], 0.5)


def test_the_632_plus_estimate_is_not_fooled_by_a_model_that_remembers():
    def trial(rng):
        model = sw.KNeighborsClassifier(1)
        result = sw.cross_validate(model, *noise(rng), cv=sw.BootstrapSplit(5), random_state=rng)
        return result.estimate_632_plus["accuracy"]

    # Efron and Tibshirani's bound on the overfitting leaves it a little hopeful.
    assert_unbiased(simulate(trial, 25), 0.5, slack=0.04)


@pytest.mark.parametrize(("scoring", "n_repeats"), [("accuracy", 1), ("brier", 6)])
def test_noise_has_no_importance(scoring, n_repeats):
    def trial(rng):
        model = sw.NaiveBayes().fit(rng.normal(size=(30, 1)), np.arange(30) % 2)
        X, y = rng.normal(size=(80, 1)), rng.integers(0, 2, 80)
        options = {"scoring": scoring, "n_repeats": n_repeats, "random_state": rng}
        table = sw.permutation_importance(model, X, y, sample_weight=rng.random(80), **options)
        return abs(table["importance"][0]) > 2 * table["std_error"][0]

    assert_rate(simulate(trial, 40), at_most=0.1)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("held_out", ["folds", "groups", "oob"])
def test_calibration_finds_no_skill(method, held_out):
    def trial(rng):
        X, y, groups = grouped_noise(rng, 300)
        rows = slice(None) if held_out == "groups" else slice(None, None, 4)
        model = sw.calibrate(
            sw.RandomForestClassifier(10, class_weight={0: 1, 1: 3}),
            X[rows],
            y[rows],
            method=method,
            cv="oob" if held_out == "oob" else 3,
            groups=groups if held_out == "groups" else None,
            random_state=rng,
        )
        # Even on its own training rows, which the forest knows by heart.
        return abs(model.predict_proba(X)[:, 1] - 0.5).mean()

    assert simulate(trial, 5).mean() < 0.12
