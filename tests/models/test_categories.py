"""Categorical splits and missing values, in trees and forests."""

import itertools

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import column, full_tree


def impurity(y, weights, n_classes):
    if not n_classes:
        return np.sum(weights * (y - np.average(y, weights=weights)) ** 2)
    totals = np.bincount(y, weights)
    return totals.sum() - totals @ totals / totals.sum()


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(6))
def test_the_best_subset_is_found(n_classes, seed):
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 7, 120)
    y = rng.integers(0, n_classes, 120) if n_classes else rng.normal(size=120)
    weights = rng.random(120) + 0.1 if seed % 2 else np.ones(120)
    X = {"level": np.array([*"abcdef", None], dtype=object)[codes]}
    if n_classes:
        tree = full_tree(sw.DecisionTreeClassifier, max_depth=1, prune_by="impurity")
    else:
        tree = full_tree(max_depth=1)

    def cost(left):
        return sum(impurity(y[side], weights[side], n_classes) for side in (left, ~left))

    subsets = itertools.chain.from_iterable(
        itertools.combinations(range(7), size) for size in (1, 2, 3)
    )
    best = min(cost(np.isin(codes, subset)) for subset in subsets)
    assert cost(tree.fit(X, y, weights).apply(X) == 1) == pytest.approx(best, rel=1e-10)


@pytest.mark.parametrize("n_levels", [100, 10_000])
def test_many_levels_fit_perfectly(n_levels):
    levels = np.repeat(np.arange(n_levels), 3)
    X, y = {"level": np.char.add("L", levels.astype(str))}, levels % 3
    tree = full_tree(sw.DecisionTreeClassifier).fit(X, y)
    assert (tree.score(X, y), tree.n_leaves_) == (1, 3)
    assert sw.RandomForestClassifier(30, random_state=0).fit(X, y).score(X, y) == 1


def test_levels_are_matched_by_value():
    tree = full_tree().fit(pd.DataFrame({"x": ["a", "b", "c"]}), [0, 10, 20])
    assert tree.predict(pd.DataFrame({"x": ["c"]})) == [20]
    assert tree.predict(pd.DataFrame({"x": pd.Categorical(["c"], ["c", "z", "a"])})) == [20]


def test_ordered_levels_split_by_their_order():
    sizes = ["small", "medium", "large"]
    X, y = pd.DataFrame({"x": pd.Categorical(sizes * 4, sizes, ordered=True)}), [0, 9, 1] * 4
    assert full_tree(max_depth=1).fit(X, y).nodes_["rule"][1] == "x < medium"
    assert "x in {medium}" in full_tree(max_depth=1).fit(X.astype(str), y).nodes_["rule"]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("heavy", ["a", "b"])
def test_unseen_and_missing_follow_the_heavier_child(heavy, ordered):
    x = ["a", "b", heavy]
    X = pd.DataFrame({"x": pd.Categorical(x, ordered=ordered)})
    for model in (full_tree(), sw.RandomForestRegressor(2, bootstrap=False, min_samples_split=2)):
        model.fit(X, [level == heavy for level in x])
        with pytest.warns(sw.CategoryWarning, match="'x' in 20 rows"):
            assert model.predict(pd.DataFrame({"x": ["z", None] * 20})).tolist() == [1] * 40


@pytest.mark.parametrize("side", [0, 1])
def test_each_split_learns_where_gaps_go(side):
    X = column([1, 2, 3, 4, 5, 6, np.nan])
    tree = full_tree(max_depth=1).fit(X, [0, 0, 1, 1, 1, 1, side])
    assert tree.predict(column([np.nan, 2, 3])).tolist() == [side, 0, 1]
    assert ("or missing" in tree.summary()) == (side == 0)


def test_a_split_on_missingness_holds_for_any_number():
    tree = full_tree().fit(column([4, 4, np.nan, np.nan]), [0, 0, 1, 1])
    assert tree.predict(column([-1e308, 1e308, np.nan])).tolist() == [0, 0, 1]
    assert tree.nodes_["rule"][1:].tolist() == ["x0 is not missing", "x0 is missing"]


def test_full_trees_reproduce_messy_training_data():
    """Growth and prediction must route every kind of value alike, in nodes of every size."""
    rng = np.random.default_rng(0)
    n = 6000
    X = pd.DataFrame(
        {
            "few": rng.choice(["a", "b", "c", None], n),
            "many": rng.choice([f"L{i}" for i in range(300)] + [None] * 20, n),
            "rank": pd.Categorical.from_codes(rng.integers(-1, 5, n), [*"edcba"], ordered=True),
            "gappy": np.where(rng.random(n) < 0.3, np.nan, rng.normal(size=n)),
            "offset": 1.7e9 + rng.permutation(n),
        }
    )
    y = rng.normal(size=n)
    forest = sw.RandomForestRegressor(3, bootstrap=False, min_samples_split=2, random_state=0)
    # A forest orders many levels out of fold, so it does not retrace its own rows there.
    fewer = X.assign(many=X["many"].str[:2])
    assert_allclose(forest.fit(fewer, y).predict(fewer), y)
    assert_allclose(forest.predict(fewer[:5]), y[:5])
    assert_array_equal(full_tree().fit(X, y).predict(X), y)
    labels = rng.integers(0, 5, n)
    assert (
        sw.RandomForestClassifier(3, bootstrap=False).fit(fewer, labels).score(fewer, labels) == 1
    )


def test_a_column_of_noise_levels_does_not_flatter_the_out_of_bag_score():
    rng = np.random.default_rng(0)
    X = {"noise": rng.choice([f"L{i}" for i in range(400)], 1200)}
    assert (
        sw.RandomForestClassifier(60, random_state=0).fit(X, rng.integers(0, 2, 1200)).oob_score_
        < 0.55
    )
