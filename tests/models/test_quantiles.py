import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal

LEVELS = [0, 0.05, 0.31, 0.5, 0.95, 1]


def friedman(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 8))
    y = (
        10 * np.sin(np.pi * X[:, 0] * X[:, 1])
        + 20 * (X[:, 2] - 0.5) ** 2
        + 10 * X[:, 3]
        + 5 * X[:, 4]
    )
    return X, y + rng.standard_normal(n)


def naive_quantiles(forest, X, y, counts, queries):
    """`counts` is the weight of each row in each tree."""
    leaves, order, rows = forest.apply(X), np.argsort(y), []
    for reached in forest.apply(queries):
        inside = counts * (leaves == reached)
        mass = (inside / inside.sum(axis=0)).mean(axis=1)[order]
        rows.append(
            [y[order][(np.cumsum(mass) >= level - 1e-12) & (mass > 0)][0] for level in LEVELS]
        )
    return rows


@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_equal_the_weighted_leaf_distribution(weighted):
    (X, y), queries = friedman(300, 0), friedman(40, 1)[0]
    weights = np.random.default_rng(2).choice([0, 0.3, 1.7], 300) if weighted else np.ones(300)
    forest = sw.RandomForestRegressor(
        15, bootstrap=False, min_samples_leaf=4, quantiles=True, random_state=0
    ).fit(X, y, weights)
    assert_array_equal(
        forest.predict_quantiles(queries, LEVELS),
        naive_quantiles(forest, X, y, weights[:, None], queries),
    )


def test_a_row_counts_as_often_as_it_was_drawn():
    (X, y), queries = friedman(40, 0), friedman(20, 1)[0]
    # With the same seed the draws are the same, and a root-only tree predicts a row's share of
    # them.
    stumps = sw.RandomForestRegressor(8, random_state=5)
    counts = np.array(
        [stumps.fit(X * 0, np.arange(40) == row).predict_trees(X[:1] * 0)[0] for row in range(40)]
    )
    forest = sw.RandomForestRegressor(8, min_samples_leaf=3, quantiles=True, random_state=5).fit(
        X, y
    )
    assert_array_equal(
        forest.predict_quantiles(queries, LEVELS),
        naive_quantiles(forest, X, y, np.round(counts * 40), queries),
    )


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_what_they_claim(level):
    forest = sw.RandomForestRegressor(200, quantiles=True, random_state=0).fit(*friedman(5000, 0))
    X, y = friedman(5000, 1)
    low, high = forest.predict_interval(X, level).T
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=0.03)


def test_quantiles_must_be_asked_for():
    X, y = friedman(50, 0)
    with pytest.raises(ValueError, match="quantiles=True"):
        sw.RandomForestRegressor(3).fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="quantiles"):
        sw.RandomForestRegressor(3, quantiles=True).fit(X, y).predict_quantiles(X, [50])
