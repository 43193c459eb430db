"""Tests and intervals of the linear models hold their level."""

import numpy as np
import pytest
import sapwood as sw
from levels import assert_covers, assert_p_values, assert_rate, assert_unbiased, simulate
from regression_cases import draw, estimator
from scipy import special

# A Poisson fit warns by chance, once in a few hundred runs.
pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DispersionWarning")
N_RUNS = 300


def noise_p_value(model):
    """Of the last term, which is noise in every trial."""
    return model.coefficients_["p_value"][-1]


@pytest.mark.parametrize("covariance", ["classical", "HC1", "HC3"])
@pytest.mark.parametrize("family", ["gaussian", "logistic", "multinomial", "poisson", "gamma"])
def test_p_values_and_intervals(family, covariance):
    def trial(rng):
        X = rng.normal(size=(300, 2))
        model = estimator(family, covariance=covariance, n_jobs=1).fit(
            X, draw(family, X[:, 0] / 2, rng)
        )
        limits = model.predict_interval([[1, 1]], kind="confidence")[0]
        return noise_p_value(model), *(limits[1] if family == "multinomial" else limits)

    truths = {
        "gaussian": 0.5,
        "logistic": special.expit(0.5),
        "multinomial": special.softmax([0, 0.5, -0.5])[1],
    }
    found = simulate(trial, N_RUNS)
    assert_p_values(found[:, 0])
    assert_covers(found[:, 1:], truths.get(family, np.exp(0.5)))


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma", "binomial"])
def test_weights_that_are_precisions(family):
    def trial(rng):
        X, weights = rng.normal(size=(100, 1)), rng.integers(1, 30, 100)
        y = {
            "gaussian": rng.normal(0, weights**-0.5),
            "poisson": rng.poisson(weights) / weights,
            "gamma": rng.gamma(weights, 1 / weights),
            "binomial": rng.binomial(weights, 0.3) / weights,
        }[family]
        return noise_p_value(estimator(family, n_jobs=1).fit(X, y, weights))

    assert_p_values(simulate(trial, N_RUNS))


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])
def test_survey_weights_with_robust_errors(family):
    def trial(rng):
        X, weights = rng.normal(size=(400, 1)), rng.uniform(10, 500, 400)
        model = estimator(family, covariance="HC3", n_jobs=1)
        return noise_p_value(model.fit(X, draw(family, np.zeros(400), rng), weights))

    assert_p_values(simulate(trial, N_RUNS))


def test_unequal_variances():
    def trial(rng):
        X = rng.normal(size=(300, 2))
        model = sw.LinearRegression(covariance="HC3", n_jobs=1).fit(
            X, rng.normal(size=300) * X[:, 1]
        )
        return noise_p_value(model), model.statistics_["f_p_value"]

    assert_p_values(simulate(trial, N_RUNS))


def test_overdispersed_counts():
    def trial(rng):
        X, y = rng.normal(size=(200, 1)), rng.negative_binomial(2, 0.2, 200)
        return noise_p_value(estimator("quasipoisson", n_jobs=1).fit(X, y))

    assert_p_values(simulate(trial, N_RUNS))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_balanced_class_weights_with_a_rare_class(n_classes):
    def trial(rng):
        y = (rng.random(2000) < 0.03) * rng.integers(1, n_classes, 2000)
        model = sw.LogisticRegression(class_weight="balanced", n_jobs=1)
        return noise_p_value(model.fit(rng.normal(size=(2000, 1)), y))

    assert_p_values(simulate(trial, N_RUNS))


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])
def test_clusters(family):
    def trial(rng):
        groups = np.arange(40).repeat(10)
        treated = (groups % 2)[:, None]
        y = draw(family, rng.normal(0, 0.7, 40)[groups], rng)
        return noise_p_value(
            estimator(family, covariance="cluster", n_jobs=1).fit(treated, y, groups=groups)
        )

    assert_p_values(simulate(trial, N_RUNS))


def test_the_f_test_of_several_terms_with_few_clusters():
    def trial(rng):
        groups = np.arange(8).repeat(25)
        model = sw.LinearRegression(covariance="cluster", n_jobs=1)
        model.fit(rng.normal(size=(200, 4)), rng.normal(size=200), groups=groups)
        return model.statistics_["f_p_value"]

    assert_p_values(simulate(trial, N_RUNS))


def test_the_lasso_finds_nothing_in_noise_that_groups_share():
    def trial(rng):
        groups = np.arange(30).repeat(4)
        X, y = rng.normal(size=(30, 20))[groups], rng.normal(size=30)[groups]
        model = sw.LinearRegression(l1="cv", cv=5, random_state=0, n_jobs=1).fit(
            X, y, groups=groups
        )
        return np.count_nonzero(model.coef_), model.path_["cv_error"][0]

    found = simulate(trial, 60)
    assert_rate(found[:, 0] > 0, at_most=0.1)
    # The mean of 24 groups adds its own variance.
    assert_unbiased(found[:, 1], 1 + 1 / 24, slack=0.03)
