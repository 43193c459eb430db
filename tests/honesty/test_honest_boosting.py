import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from levels import assert_unbiased, simulate
from scipy import stats

Classifier, Regressor = sw.GradientBoostingClassifier, sw.GradientBoostingRegressor


def noise(rng, n):
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
    return X.assign(shop=pd.Categorical(rng.integers(100, size=n), range(100)))


def test_pure_noise_gives_a_nearly_constant_model_and_an_honest_loss():
    def trial(rng):
        y = rng.normal(size=500)
        model = Regressor(random_state=0).fit(noise(rng, 500), y)
        classifier = Classifier(random_state=0).fit(noise(rng, 500), y > 0)
        fresh = noise(rng, 500)
        spreads = model.predict(fresh).std(), classifier.predict_proba(fresh)[:, 1].std()
        return *spreads, model.cv_error_curve_.min() / y.var()

    results = simulate(trial, 12)
    assert np.all(results[:, :2].mean(axis=0) < [0.08, 0.04])
    assert_unbiased(results[:, 2], 1, slack=0.01)


@pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")
def test_groups_keep_copies_of_a_row_from_passing_for_signal():
    def trial(rng):
        groups = np.repeat(np.arange(100), 5)
        y = rng.normal(size=100)[groups]
        model = Regressor(random_state=0).fit(noise(rng, 100).iloc[groups], y, groups=groups)
        return model.cv_error_curve_.min() / y.var()

    assert simulate(trial, 10).mean() > 0.95


@pytest.mark.parametrize("level", [0.05, 0.5, 0.9])
def test_a_quantile_covers_its_level(level):
    def trial(rng):
        X = rng.random((3000, 3))
        centre, spread = 4 * X[:, 0], 0.5 + X[:, 1]
        y = rng.normal(centre, spread)
        model = Regressor(loss="quantile", quantile=level, random_state=0).fit(X[:1000], y[:1000])
        return stats.norm.cdf(model.predict(X), centre, spread)[1000:].mean()

    assert simulate(trial, 5).mean() == pytest.approx(level, abs=0.015)


def test_a_quantile_covers_its_level_where_the_fit_errs_more_than_the_noise():
    def trial(rng):
        X = rng.random((4000, 4))
        y = np.exp(rng.normal(5 * X[:, 0], 0.05))
        model = Regressor(loss="quantile", quantile=0.9, learning_rate=0.15, random_state=0)
        return np.mean(y[1000:] <= model.fit(X[:1000], y[:1000]).predict(X[1000:]))

    assert simulate(trial, 8).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("noise", "scale"), [("normal", 1.0), ("exponential", 1.0), ("normal", 0.03)]
)
def test_intervals_cover_their_level_overall_and_in_calm_and_wild_rows(noise, scale):
    def trial(rng):
        X = rng.random((8000, 4))
        spread = scale * (0.2 + 2 * X[:, 1])
        y = 5 * np.sin(3 * X[:, 0]) + X[:, 2] + spread * getattr(rng, noise)(size=8000)
        model = Regressor(quantiles=True, learning_rate=0.1, max_depth=4, random_state=0)
        low, high = model.fit(X[:2000], y[:2000]).predict_interval(X[2000:], 0.9).T
        covers, third = (low <= y[2000:]) & (y[2000:] <= high), (X[2000:, 1] * 3).astype(int)
        return covers.mean(), covers[third == 0].mean(), covers[third == 2].mean()

    overall, calm, wild = simulate(trial, 4).mean(axis=0)
    assert overall == pytest.approx(0.9, abs=0.02)
    assert [calm, wild] == pytest.approx([0.9, 0.9], abs=0.05)


@pytest.mark.parametrize("settings", [{"n_estimators": 40}, {"loss": "poisson"}])
def test_quantiles_never_cross_and_are_saved(settings, tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 3))
    model = Regressor(quantiles=True, random_state=0, **settings)
    model.fit(X, rng.poisson(np.exp(X[:, 0]))).save(tmp_path / "model")
    levels = np.linspace(0, 1, 41)
    found = model.predict_quantiles(3 * X, levels)
    assert np.diff(found).min() >= 0 and found.min() >= 0
    assert np.array_equal(sw.load(tmp_path / "model").predict_quantiles(3 * X, levels), found)
    with pytest.raises(ValueError, match="quantiles=True"):
        Regressor(2).fit(X, X[:, 0]).predict_interval(X)
