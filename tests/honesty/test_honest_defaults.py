"""The linear models hold their level under default settings, and where few rows decide."""

import numpy as np
import pytest
import sapwood as sw
from levels import assert_covers, assert_p_values, assert_rate, simulate
from regression_cases import draw, estimator

N_RUNS = 300
GLM = sw.GeneralizedLinearRegression


def last_p_value(model):
    return model.coefficients_["p_value"][-1]


@pytest.mark.parametrize("family", ["gaussian", "logistic", "multinomial", "quasipoisson"])
def test_groups_are_clusters(family):
    def trial(rng):
        groups = np.arange(50).repeat(10)
        X, y = rng.normal(size=(50, 1))[groups], draw(family, rng.normal(0, 0.7, 50)[groups], rng)
        return last_p_value(estimator(family, n_jobs=1).fit(X, y, groups=groups))

    assert_p_values(simulate(trial, N_RUNS))


@pytest.mark.parametrize("family", ["logistic", "multinomial", "binomial"])
@pytest.mark.parametrize("scale", [1000, 1 / 400])
def test_weights_that_count_nothing(family, scale):
    def trial(rng):
        X, weights = rng.normal(size=(400, 1)), scale * rng.uniform(0.5, 1.5, 400)
        y = draw(family, np.zeros(400), rng)
        return last_p_value(estimator(family, n_jobs=1).fit(X, y, weights))

    assert_p_values(simulate(trial, N_RUNS))


TARGETS = {
    "clumped": lambda rng: rng.negative_binomial(2, 0.2, 300),
    "amounts": lambda rng: rng.gamma(2, 500, 300),
    "claims": lambda rng: rng.gamma(2 * rng.poisson(0.7, 300), 100),
    "shares": lambda rng: rng.beta(2, 5, 300),
    "events": lambda rng: 1.0 * (rng.random(300) < 0.3),
}


@pytest.mark.parametrize(
    ("params", "target", "mean"),
    [
        ({}, "clumped", 8),
        ({}, "amounts", 1000),
        ({"family": "negative_binomial"}, "clumped", 8),
        ({"family": "tweedie"}, "claims", 140),
        ({"family": "quasibinomial"}, "shares", 2 / 7),
        ({"family": "binomial", "link": "probit"}, "events", 0.3),
        ({"family": "gamma", "link": "inverse"}, "amounts", 1000),
    ],
)
def test_families_and_links(params, target, mean):
    def trial(rng):
        X, y = rng.normal(size=(300, 1)), TARGETS[target](rng)
        model = GLM(n_jobs=1, **params).fit(X, y)
        return last_p_value(model), *model.predict_interval([[1]])[0]

    found = simulate(trial, N_RUNS)
    assert_p_values(found[:, 0])
    assert_covers(found[:, 1:], mean)


@pytest.mark.parametrize("family", ["gaussian", "quasipoisson"])
@pytest.mark.parametrize(
    ("n_groups", "n_treated"), [(50, 1), (50, 3), (2, 1), (4, 2), (5, 1), (10, 5)]
)
def test_few_treated_clusters(n_groups, n_treated, family):
    def trial(rng):
        groups = np.arange(n_groups).repeat(10)
        X = {"x": rng.normal(size=len(groups)), "treated": groups < n_treated}
        y = draw(family, 1 + rng.normal(0, 0.4, n_groups)[groups], rng)
        model = estimator(family, n_jobs=1).fit(X, y, groups=groups)
        joint = model.contrast("x", "treated", joint=True)["p_value"][0]
        return *model.coefficients_["p_value"][1:], joint

    found = simulate(trial, N_RUNS)
    assert_rate(found < 0.05, at_most=0.07)
    assert np.isnan(found[:, 1]).mean() == pytest.approx(float(n_treated == 1), abs=0.2)


@pytest.mark.parametrize("formula", ["x + g", "x:g", "x * g"])
def test_terms_for_each_cluster(formula):
    def trial(rng):
        groups = np.arange(12).repeat(10)
        X = {"x": rng.normal(size=120), "g": [f"g{group}" for group in groups]}
        model = sw.LinearRegression(formula=formula, n_jobs=1)
        table = model.fit(X, rng.normal(size=120), groups=groups).coefficients_
        return *table["p_value"], model.statistics_["f_p_value"]

    assert_rate(simulate(trial, 200) < 0.05, at_most=0.07)


@pytest.mark.parametrize("covariance", ["HC1", "HC3"])
@pytest.mark.parametrize(("rare", "n_rare"), [("a", 1), ("z", 1), ("z", 2), ("a", 4)])
def test_a_level_of_few_rows(rare, n_rare, covariance):
    def trial(rng):
        X = {"x": rng.normal(size=200), "g": [rare] * n_rare + [*"mn" * 100][n_rare:]}
        y = rng.normal(size=200)
        model = sw.LinearRegression(covariance=covariance, n_jobs=1).fit(X, y)
        low, high = model.predict_interval({"x": 0, "g": rare}, kind="confidence")[0]
        tests = [model.coefficients_, model.drop1(X, y), model.anova(X, y)]
        return *(np.concatenate([table["p_value"] for table in tests]) < 0.05), low > 0 or high < 0

    assert_rate(simulate(trial, 200), at_most=0.07)


@pytest.mark.filterwarnings("ignore::sapwood.SeparationWarning")
@pytest.mark.parametrize("family", ["logistic", "quasipoisson"])
def test_the_finite_terms_of_a_separated_fit(family):
    def trial(rng):
        X = {"g": [*"ab"] * 150, "x": rng.normal(size=300)}
        y = draw(family, np.zeros(300), rng) * (np.arange(300) % 2)
        model = estimator(family, n_jobs=1).fit(X, y)
        return last_p_value(model), model.drop1(X, y)["p_value"][1]

    assert_p_values(simulate(trial, 200))


@pytest.mark.parametrize("covariance", ["classical", "HC3"])
@pytest.mark.parametrize("family", ["gaussian", "logistic", "negative_binomial"])
def test_contrasts_means_profiles_and_sequential_tests(family, covariance):
    def trial(rng):
        X = {"g": rng.choice([*"abc"], 300), "x": rng.normal(size=300)}
        scores = np.zeros(300)
        y = rng.negative_binomial(2, 2 / 3, 300) if "neg" in family else draw(family, scores, rng)
        model = estimator(family, covariance=covariance, n_jobs=1).fit(X, y)
        means = model.marginal_means(X, "g")
        limits = model.confint(X, y, method="profile" if covariance == "classical" else "wald")
        tests = model.contrast("gb - gc")["p_value"][0], *model.anova(X, y)["p_value"][:2]
        return (
            *tests,
            means["conf_low"][1],
            means["conf_high"][1],
            limits["lower"][1],
            limits["upper"][1],
        )

    found = simulate(trial, 200)
    assert_p_values(found[:, :3])
    assert_covers(found[:, 3:].reshape(-1, 2, 2), 0)
