"""Ordinary tables on which simpler defaults fail."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from boosting_cases import Classifier, Regressor
from numpy.testing import assert_allclose


@pytest.mark.parametrize(("n", "n_shops", "least"), [(10_000, 200, 0.74), (5000, 50, 0.75)])
def test_levels_may_differ_in_their_slopes(n, n_shops, least):
    rng = np.random.default_rng(0)
    shop, x = rng.integers(0, n_shops, 2 * n), rng.normal(size=2 * n)
    level, slope = rng.normal(size=(2, n_shops))
    y = level[shop] + 2 * slope[shop] * x + rng.normal(size=2 * n)
    X = pd.DataFrame({"shop": pd.Categorical(shop), "x": x, "noise": rng.normal(size=2 * n)})
    assert Regressor(random_state=0).fit(X[:n], y[:n]).score(X[n:], y[n:]) > least


@pytest.mark.parametrize(("loss", "outlier"), [("quantile", 99_999_999), ("squared_error", 9999)])
def test_one_wild_target_does_not_hide_the_progress_of_the_others(loss, outlier):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 4))
    truth = 10 * np.sin(3 * X[:, 0] * X[:, 1]) + 10 * X[:, 2]
    y = truth + rng.normal(size=4000)
    model = Regressor(loss=loss, random_state=0).fit(X[:2000], np.r_[outlier, y[1:2000]])
    assert np.median(np.abs(model.predict(X) - truth)[2000:]) < (0.4 if loss == "quantile" else 1.2)


@pytest.mark.parametrize("rare_only", [False, True])
def test_copies_of_rows_are_weights(rare_only):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 4)), rng.random(500) < (0.1 if rare_only else 0.5)
    counts = np.where(y, 8, 1) if rare_only else np.full(500, 2)
    copied = Classifier(random_state=0).fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = Classifier(random_state=0).fit(X, y, counts)
    assert_allclose(copied.predict_proba(X), weighted.predict_proba(X))
    assert copied.cv_error_curve_.min() > 0.6


@pytest.mark.parametrize("is_noisy", [False, True])
def test_equal_rows_of_a_few_discrete_columns_are_no_copies(is_noisy):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (2000, 3))
    y = (X.sum(axis=1) % 2 == 0) ^ (is_noisy & (rng.random(2000) < 0.1))
    model = Classifier(random_state=0).fit(X, y)
    assert np.all(model.predict(X) == (X.sum(axis=1) % 2 == 0))


@pytest.mark.parametrize("ratio", [20, 1000])
def test_a_quantile_suits_a_segment_of_a_far_smaller_scale(ratio):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 2, 4000), rng.normal(size=(4000, 5))])
    y = rng.gamma(3, 1.28, 4000) * np.where(X[:, 0], ratio, 1)
    model = Regressor(loss="quantile", quantile=0.9, random_state=0).fit(X, y)
    assert model.predict(X[X[:, 0] == 0]).mean() == pytest.approx(6.8, rel=0.2)


def test_a_quantile_of_a_panel_covers_its_level_in_small_and_large_series():
    rng = np.random.default_rng(0)
    month, city = np.repeat(np.arange(150), 20), np.tile(np.arange(20), 150)
    sales = 10 * 1.4**city * (1 + 0.2 * np.sin(month * np.pi / 6)) * rng.lognormal(0, 0.2, 3000)
    X = pd.DataFrame({"month": month % 12, "city": pd.Categorical(city)})
    model = Regressor(loss="quantile", quantile=0.1, cv=sw.TimeSeriesSplit(4), random_state=0)
    is_below = (sales < model.fit(X[:2000], sales[:2000]).predict(X))[2000:]
    for cities in (city[2000:] < 7, city[2000:] >= 13):
        assert is_below[cities].mean() == pytest.approx(0.1, abs=0.06)


def test_a_trend_that_has_ended_is_not_carried_forward():
    rng = np.random.default_rng(0)
    time = np.arange(1500.0)[:, None]
    y = np.minimum(time[:, 0], 700) / 20 + rng.normal(size=1500)
    model = Regressor(loss="quantile", cv=sw.TimeSeriesSplit(4), random_state=0)
    is_below = y < model.fit(time[:1000], y[:1000]).predict(time)
    assert is_below[1000:].mean() == pytest.approx(0.5, abs=0.25)


def test_a_small_level_with_a_large_effect_is_learnt():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 3))).add_prefix("x")
    X["kind"] = np.r_[["rare"] * 12, rng.choice(["a", "b", "c"], 988)]
    y = 100.0 * (X["kind"] == "rare") + rng.normal(size=1000)
    assert Regressor(random_state=0).fit(X, y).predict(X[:12]).mean() > 85


def test_the_default_penalty_follows_the_scale_of_weights_and_counts():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    counts = rng.poisson(np.exp(X[:, 0] - 3))
    plain, heavy = (
        Classifier(30, random_state=0).fit(X, counts > 0, np.full(1000, weight)).predict_proba(X)
        for weight in (1, 1000)
    )
    assert_allclose(heavy, plain, atol=1e-9)
    model = Regressor(30, loss="poisson", random_state=0)
    for unit in (1e-3, 1e4):
        scaled = model.fit(X, unit * counts).predict(X) / unit
        # Rounding breaks some ties among splits of the rows whose count is zero.
        assert_allclose(scaled, model.fit(X, counts).predict(X), rtol=0.03)


def test_the_shape_of_the_trees_suits_the_target():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (4000, 8))
    additive = X @ np.arange(8.0) + 4 * rng.normal(size=4000)
    cells = rng.normal(size=256)[X @ 2 ** np.arange(8)]
    depths = [Regressor(random_state=0).fit(X, y).nodes()["depth"].max() for y in (additive, cells)]
    assert depths[0] < 6 < depths[1]
