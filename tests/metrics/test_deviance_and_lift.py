"""Deviances against scikit-learn's, and the lift table against pandas."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from sapwood import metrics
from sklearn.metrics import mean_tweedie_deviance, r2_score

RNG = np.random.default_rng(0)
#: More rows than one block holds.
MEANS = RNG.lognormal(size=20_000)
COUNTS = RNG.poisson(MEANS)
WEIGHTS = RNG.integers(0, 4, len(MEANS))


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("power", [0, 1, 1.2, 1.5, 2, 3])
def test_deviances_are_scikit_learns(power, weights):
    truth = COUNTS + 0.5 * (power >= 2)
    expected = mean_tweedie_deviance(truth, MEANS, power=power, sample_weight=weights)
    found = metrics.tweedie_deviance(truth, MEANS, power=power, sample_weight=weights)
    assert_allclose(found, expected, rtol=1e-12)
    if named := {1: metrics.poisson_deviance, 2: metrics.gamma_deviance}.get(power):
        assert named(truth, MEANS, sample_weight=weights) == found


def test_only_a_zero_may_be_predicted_as_zero():
    assert metrics.poisson_deviance([0, 2], [0, 2]) == 0
    assert metrics.tweedie_deviance([0, 0], [0, 4]) == pytest.approx(4)
    for guess in ([1, 0], [-1, 2]):
        with pytest.raises(ValueError, match="positive predictions"):
            metrics.poisson_deviance([0, 2], guess)
    with pytest.raises(ValueError, match="y_true must be positive"):
        metrics.gamma_deviance([0, 2], [1, 1])
    with pytest.raises(ValueError, match="power must be"):
        metrics.tweedie_deviance([1], [1], power=0.5)
    assert metrics.gamma_deviance([0, 2], [-1, 2], sample_weight=[0, 1]) == 0


def test_r2_does_not_depend_on_the_origin():
    assert_allclose(
        metrics.r2(COUNTS + 1e12, MEANS.round() + 1e12), r2_score(COUNTS, MEANS.round())
    )
    with pytest.warns(metrics.UndefinedMetricWarning):
        assert np.isnan(metrics.r2(np.full(20_000, 0.1), MEANS))


def test_the_lift_table_is_that_of_deciles():
    frame = pd.DataFrame({"observed": COUNTS, "predicted": MEANS})
    expected = frame.groupby(pd.qcut(MEANS, 10), observed=True).mean()
    table = metrics.lift_table(COUNTS, MEANS)
    assert table["weight"].tolist() == [2000] * 10
    assert_allclose(table["predicted"], expected["predicted"])
    assert_allclose(table["ratio"], expected["observed"] / expected["predicted"])
    assert_allclose(table["lift"], expected["observed"] / COUNTS.mean())
    weighted = metrics.lift_table(COUNTS, MEANS, sample_weight=WEIGHTS)
    assert_allclose(weighted, metrics.lift_table(COUNTS.repeat(WEIGHTS), MEANS.repeat(WEIGHTS)))


def test_exposure_ranks_by_the_rate_and_keeps_a_tariff_together():
    years = np.random.default_rng(1).uniform(0.1, 1, len(MEANS))
    rates = np.where(MEANS > 1, 0.3, 0.07)
    table = metrics.lift_table(COUNTS, rates * years, exposure=years)
    assert_allclose(table["predicted"], [0.07, 0.3])
    assert_allclose(table, metrics.lift_table(COUNTS / years, rates, sample_weight=years))
    with pytest.raises(ValueError, match="exposure must be positive"):
        metrics.lift_table([1, 2], [1, 2], exposure=[1, 0])


def test_lift_of_a_class():
    X, y = sw.datasets.load_heights()
    chances = sw.LogisticRegression().fit(X, y).predict_proba(X)
    expected = metrics.lift_table(y == "Female", chances[:, 0])
    assert_allclose(metrics.lift_table(y, chances, positive="Female"), expected)
    with pytest.raises(ValueError, match="positive="):
        metrics.lift_table(y, chances[:, 0])


def test_resampling_scores_a_model_by_its_own_deviance():
    X, y = np.log(MEANS[:300, None]), COUNTS[:300]
    glm = sw.GeneralizedLinearRegression(family="poisson")
    boosting = sw.GradientBoostingRegressor(5, loss="poisson")
    folds = [(np.arange(200), np.arange(200, 300))]
    expected = mean_tweedie_deviance(y[200:], glm.fit(X[:200], y[:200]).predict(X[200:]), power=1)
    assert sw.cross_validate(glm, X, y, cv=folds).mean == {
        "poisson_deviance": pytest.approx(expected)
    }
    ranking = sw.compare({"boosting": boosting, "glm": glm}, X, y, cv=3, random_state=0)
    assert ranking["model"][0] == "glm" and "poisson_deviance" in ranking
    # A line predicts counts below zero.
    assert "rmse" in sw.compare({"line": sw.LinearRegression(), "glm": glm}, X, y, cv=3)
