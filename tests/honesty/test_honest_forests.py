import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from levels import assert_unbiased, simulate

WEIGHTINGS = {
    "none": ({}, lambda rng, y: None),
    "balanced": ({"class_weight": "balanced"}, lambda rng, y: None),
    "balanced bootstrap": ({"balanced_bootstrap": True, "max_samples": 1.0}, lambda rng, y: None),
    "by class": ({}, lambda rng, y: 1 + 30.0 * y),
    "uneven": ({}, lambda rng, y: np.exp(2 * rng.normal(size=len(y)))),
    "one giant": ({}, lambda rng, y: np.r_[1e7, np.ones(len(y) - 1)]),
}


def rare_events(rng, n, effect):
    X = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
    X["shop"] = pd.Categorical(rng.integers(100, size=n), range(100))
    score = effect * X["a"].to_numpy() + rng.normal(size=n)
    return X, score > np.quantile(score, 0.95)


@pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")
@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_out_of_bag_results_cover_all_rows_and_agree_with_fresh_ones(weighting, effect):
    params, weigh = WEIGHTINGS[weighting]

    def trial(rng):
        X, y = rare_events(rng, 600, effect)
        forest = sw.RandomForestClassifier(60, random_state=0, **params).fit(X, y, weigh(rng, y))
        out_of_bag = forest.oob_decision_function_[:, 1]
        assert not np.isnan(out_of_bag).any()
        X_new, y_new = rare_events(rng, 2000, effect)
        fresh = sw.metrics.roc_auc(y_new, forest.predict_proba(X_new)[:, 1])
        return sw.metrics.roc_auc(y, out_of_bag) - fresh

    # Each out-of-bag prediction has only a third of the trees.
    assert_unbiased(simulate(trial, 10), 0, slack=0.03)


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_hold_their_level_and_r2_finds_no_signal(weighted):
    def trial(rng):
        X, y = rng.normal(size=(800, 3)), rng.normal(size=800)
        weights = np.exp(rng.normal(size=400)) if weighted else None
        forest = sw.RandomForestRegressor(100, quantiles=True, random_state=0)
        forest.fit(X[:400], y[:400], weights)
        low, high = forest.predict_interval(X[400:], 0.9).T
        return np.mean((low <= y[400:]) & (y[400:] <= high)), forest.oob_score_

    coverage, r2 = simulate(trial, 10).T
    assert_unbiased(coverage, 0.9, slack=0.03)
    assert r2.mean() < 0


def test_shuffling_a_column_of_noise_costs_nothing_on_average():
    def trial(rng):
        X, y = rare_events(rng, 400, 0)
        forest = sw.RandomForestClassifier(30, class_weight="balanced", random_state=0).fit(X, y)
        return forest.importance("permutation", X, y).sort("feature")["importance"]

    assert_unbiased(simulate(trial, 15), 0)
