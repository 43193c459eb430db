import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import column, dataset, full_tree, reference, split_off

CART = reference("cart")
BOSTON_TRAIN = reference("splits")["boston_train"]


def cart_data(case):
    if case.startswith("mnist"):
        name = case.removesuffix("_entropy")
        return *split_off(dataset(f"{name}_train"), "y"), dataset(f"{name}_test")
    frame = dataset(case.removesuffix("_half").removesuffix("_with_factor"))
    if case == "boston_half":
        return *split_off(frame.iloc[BOSTON_TRAIN], "medv"), frame.drop(index=BOSTON_TRAIN)
    if case == "olive_with_factor":
        return frame[["area", "palmitic"]], frame["oleic"], frame
    target = {"olive": "region", "polls_2008": "margin", "boston": "medv"}[case]
    return *split_off(frame.drop(columns="area", errors="ignore"), target), frame


@pytest.mark.parametrize("case", CART)
def test_matches_rpart(case):
    expected, (X, y, test) = CART[case], cart_data(case)
    is_regression = expected["criterion"] == "squared_error"
    tree = (sw.DecisionTreeRegressor if is_regression else sw.DecisionTreeClassifier)(
        criterion=expected["criterion"].replace("information", "entropy"),
        **{name: expected[name] for name in ("cp", "min_samples_split", "min_samples_leaf")},
    ).fit(X, y)
    assert tree.n_leaves_ == expected["n_leaves"]
    for name, values in expected["cp_table"].items():
        assert_allclose(tree.cp_table_[name], values, rtol=1e-8, atol=1e-12)
    predicted = tree.predict(test) if is_regression else tree.predict_proba(test)
    assert_allclose(predicted, expected["prediction"], rtol=1e-8, atol=1e-12)


def test_textbook_figures():
    X, y, test = cart_data("mnist_27")
    assert sw.DecisionTreeClassifier().fit(X, y).score(test, test["y"]) == 0.81

    X, y, _ = cart_data("olive")
    olive = sw.DecisionTreeClassifier().fit(X, y)
    assert olive.nodes_["rule"][1:3].tolist() == ["eicosenoic < 0.065", "linoleic < 10.535"]
    assert olive.score(X, y) == 1

    polls = sw.DecisionTreeRegressor().fit(*cart_data("polls_2008")[:2])
    assert polls.n_leaves_ == 8
    assert {-39.5, -86.5, -49.5, -117.5} <= set(polls.nodes_["threshold"])
    assert polls.nodes_["threshold"][0] == -39.5

    X, y, test = cart_data("boston_half")
    boston = sw.DecisionTreeRegressor(min_samples_split=10, min_samples_leaf=5).fit(X, y)
    assert boston.n_leaves_ == 7
    assert sw.metrics.mse(test["medv"], boston.predict(test)) == pytest.approx(35.28688, abs=1e-5)
    pruned = boston.prune(n_leaves=5)
    assert sw.metrics.mse(test["medv"], pruned.predict(test)) == pytest.approx(35.90102, abs=1e-5)
    assert (pruned.n_leaves_, boston.n_leaves_) == (5, 7)


@pytest.mark.parametrize(
    ("x", "y", "weights", "threshold"),
    [
        (1.7e9 + np.arange(4), [0, 0, 1, 1], None, 1700000001.5),
        ([1 + 2**-52, 1 + 2**-51], [0, 1], None, 1 + 2**-51),
        (range(4), 1e-9 * np.array([0, 0, 1, 1]), None, 1.5),
        (range(4), 1e-300 * np.array([0, 0, 1, 1]), None, 1.5),
        (range(4), 1e290 * np.array([0, 0, 1, 1]), None, 1.5),
        (range(4), 1e15 + np.array([0, 0, 1, 1]) / 8, None, 1.5),
        ([-1.7e308, 1.7e308], [0, 1], None, 0),
        ([0, 1, 10], [0, 5, 1], [1, 0, 1], 5),
        ([4, 4, np.nan, np.nan], [0, 0, 1, 1], None, np.inf),
    ],
)
def test_one_exact_split(x, y, weights, threshold):
    tree = full_tree().fit(column(x), y, weights)
    assert (tree.n_leaves_, tree.nodes_["threshold"][0]) == (2, threshold)
    kept = slice(None) if weights is None else np.array(weights) > 0
    assert_array_equal(tree.predict(column(x))[kept], np.array(y)[kept])


def test_thresholds_print_in_full():
    assert (
        "x0 < 1700000001.5" in full_tree().fit(column(1.7e9 + np.arange(4)), [0, 0, 1, 1]).summary()
    )


@pytest.mark.parametrize("kind", [sw.DecisionTreeRegressor, sw.DecisionTreeClassifier])
def test_a_negligible_weight(kind):
    tree = full_tree(kind).fit(column(range(3)), [0, 1, 0], [1, 1, 1e-20])
    assert tree.nodes_["threshold"][0] == 0.5
    assert np.isfinite(
        [*tree.feature_importances_, *tree.cp_table_["rel_error"], *tree.nodes_["risk"]]
    ).all()


def test_a_tree_twenty_thousand_deep(tmp_path):
    X, y = column(range(20_000)), np.arange(20_000) % 2
    tree = full_tree(sw.DecisionTreeClassifier).fit(X, y)
    tree.save(tmp_path / "deep")
    for model in (
        tree,
        sw.load(tmp_path / "deep"),
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
    ):
        assert_array_equal(model.predict(X), y)
    assert tree.nodes_["depth"].max() == 19_999
    assert tree.prune(cp=0.5).n_leaves_ == 1
    assert len(tree.summary().splitlines()) < 40
    assert tree.to_dot().count("->") == 39_998
    assert tree.shap_values(X[:2]).sum(axis=1)[:, 1] == pytest.approx([-0.5, 0.5])


@pytest.mark.parametrize("size", [2**31 - 1, 10**30])
def test_a_huge_node_size_gives_the_root(size):
    tree = full_tree(min_samples_split=size).fit(column(range(5)), range(5))
    assert tree.n_leaves_ == 1
    assert "min_samples_split" in tree.summary()


def test_equal_links_are_pruned_together():
    tree = full_tree().fit(column(range(8)), [0, 0, 1, 1, 10, 10, 11, 11])
    assert (tree.cp_table_["n_splits"] + 1).tolist() == [1, 2, 4]
    assert tree.prune(n_leaves=3).n_leaves_ == 2


def test_a_rare_class_needs_pruning_by_impurity():
    X, y = column([0] * 6 + [1] * 5), [0] * 9 + [1] * 2
    tree = full_tree(sw.DecisionTreeClassifier).fit(X, y)
    assert tree.n_leaves_ == 1
    assert "prune_by='impurity'" in tree.summary()
    assert_allclose(
        tree.set_params(prune_by="impurity").fit(X, y).predict_proba([[0], [1]])[:, 1], [0, 0.4]
    )
    assert full_tree(sw.DecisionTreeClassifier, class_weight="balanced").fit(X, y).n_leaves_ == 2


def naive_pruned_leaves(nodes, cp):
    def best(node):
        as_leaf = nodes["risk"][node] + cp * nodes["risk"][0], 1
        if nodes["is_leaf"][node]:
            return as_leaf
        cost, leaves = np.add(best(nodes["left"][node]), best(nodes["right"][node]))
        return (cost, leaves) if cost < as_leaf[0] * (1 - 1e-12) else as_leaf

    return best(0)[1]


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_pruning_equals_a_naive_search_and_a_new_fit(n_classes, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 12, (250, 3))
    y = X[:, 0] * X[:, 1] / 20 + rng.normal(size=250)
    y = y.astype(int) % n_classes if n_classes else y
    kind = sw.DecisionTreeClassifier if n_classes else sw.DecisionTreeRegressor
    full = full_tree(kind).fit(X, y)
    for cp in [*rng.choice(full.cp_table_["cp"], 4), *rng.random(4) * 0.05]:
        pruned, refitted = full.prune(cp=cp), full_tree(kind, cp=cp).fit(X, y)
        assert pruned.n_leaves_ == refitted.n_leaves_ == naive_pruned_leaves(full.nodes_, cp)
        assert_allclose(pruned.predict(X), refitted.predict(X), rtol=1e-12)
        assert_allclose(pruned.cp_table_["rel_error"], refitted.cp_table_["rel_error"], atol=1e-12)


@pytest.mark.parametrize("kind", [sw.DecisionTreeRegressor, sw.DecisionTreeClassifier])
def test_cross_validated_errors_equal_separate_fits(kind):
    rng = np.random.default_rng(3)
    X = rng.random((40, 2))
    y = np.round(2 * X[:, 0] + 0.4 * rng.normal(size=40)).clip(0, 2).astype(int)
    table = kind(cp=0.01, min_samples_split=6, cv=40).fit(X, y).cp_table_

    def root_risk(y):
        return (
            y.var() * len(y) if kind is sw.DecisionTreeRegressor else len(y) - np.bincount(y).max()
        )

    middles = [10.0, *np.sqrt(table["cp"][1:] * table["cp"][:-1])]
    for cp, error, std_error in zip(middles, table["cv_error"], table["cv_std_error"], strict=True):
        losses = []
        for row in range(40):
            rest = np.arange(40) != row
            price = cp * root_risk(y) * 39 / 40 / root_risk(y[rest])
            guess = kind(cp=price, min_samples_split=6).fit(X[rest], y[rest]).predict(X[[row]])[0]
            losses.append(
                (guess - y[row]) ** 2 if kind is sw.DecisionTreeRegressor else guess != y[row]
            )
        assert error == pytest.approx(np.sum(losses) / root_risk(y))
        assert std_error == pytest.approx(np.std(losses) * 40**0.5 / root_risk(y))


def test_pruning_by_a_rule():
    X, y = split_off(dataset("boston"), "medv")
    tree = sw.DecisionTreeRegressor(cp=0, cv=10, random_state=1).fit(X, y)
    table, best = tree.cp_table_, tree.cp_table_["cv_error"].argmin()
    assert tree.prune(rule="min").n_leaves_ == table["n_splits"][best] + 1
    within = table["cv_error"] <= table["cv_error"][best] + table["cv_std_error"][best]
    assert tree.prune(rule="one_se").n_leaves_ == table["n_splits"][within][0] + 1 < tree.n_leaves_
    plain = sw.DecisionTreeRegressor().fit(X, y)
    for arguments, message in [
        ({"rule": "min"}, "fit with cv"),
        ({"cp": 0.001}, "fit again"),
        ({}, "exactly one"),
    ]:
        with pytest.raises(ValueError, match=message):
            plain.prune(**arguments)


def test_a_leaf_limit_grows_best_first_as_scikit_learn_does():
    from sklearn.tree import DecisionTreeRegressor

    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 1000, (500, 4)), rng.normal(size=500)
    ours = full_tree(max_leaf_nodes=9, min_samples_leaf=8).fit(X, y)
    theirs = DecisionTreeRegressor(max_leaf_nodes=9, min_samples_leaf=8).fit(X, y)
    assert_allclose(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_apply_gives_rows_of_the_node_table():
    X, y, _ = cart_data("olive_with_factor")
    tree = sw.DecisionTreeRegressor().fit(X, y)
    nodes, leaves = tree.nodes_, tree.apply(X)
    assert_array_equal(np.bincount(leaves, minlength=len(nodes)), nodes["rows"] * nodes["is_leaf"])
    assert_array_equal(nodes["prediction"][leaves], tree.predict(X))


@pytest.mark.parametrize("batch", [1, 25, 3000])
@pytest.mark.parametrize("kind", ["tree", "forest"])
def test_rows_that_differ_in_their_last_digits_find_their_own_leaves(kind, batch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "close": 1 + rng.permutation(3000) * 2.0**-40,
            "gappy": np.where(rng.random(3000) < 0.3, np.nan, rng.integers(9, size=3000)),
            "few": rng.choice(["a", "b", "c", None], 3000),
            # A forest orders many levels out of fold, so it does not retrace its own rows there.
            "many": pd.Categorical(rng.integers(200 if kind == "tree" else 10, size=3000)),
        }
    )
    y = rng.normal(size=3000)
    forest = sw.RandomForestRegressor(3, bootstrap=False, min_samples_split=2, random_state=0)
    model = (full_tree() if kind == "tree" else forest).fit(X, y)
    for start in range(0, 3000, max(batch, 100)):
        assert_allclose(model.predict(X[start : start + batch]), y[start : start + batch])


def test_names_stay_text_in_dot_and_html():
    X = pd.DataFrame({'<b>"a"\\': ["<i>", "&lt;"] * 5})
    tree = full_tree(sw.DecisionTreeClassifier).fit(X, ["<script>", "x"] * 5)
    assert '<b>\\"a\\"\\\\ ' in tree.to_dot()
    assert "&amp;lt;" in tree.to_dot() or "{<i>}" in tree.to_dot()
    for html in (tree.summary()._repr_html_(), tree.nodes_._repr_html_()):
        assert "<script>" not in html and "<b>" not in html


@pytest.mark.parametrize("seed", range(5))
def test_a_limit_on_leaves_prunes_to_the_same_tree_at_once_or_afterwards(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(400, 3))
    y = (X[:, 0] * X[:, 1] > 0) + 0.2 * rng.normal(size=400)
    afterwards = full_tree(max_leaf_nodes=16).fit(X, y).prune(cp=0.05)
    at_once = full_tree(max_leaf_nodes=16, cp=0.05).fit(X, y)
    assert list(afterwards.nodes_["rule"]) == list(at_once.nodes_["rule"])


def test_the_folds_of_a_tree_keep_groups_whole_and_may_be_a_splitter():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 5)
    X, y = rng.normal(size=(80, 2))[groups], rng.normal(size=80)[groups]
    assert full_tree(cv=5, random_state=0).fit(X, y).cp_table_["cv_error"].min() < 0.2
    for cv in (5, sw.KFold(5)):
        tree = full_tree(cv=cv, random_state=0).fit(X, y, groups=groups)
        assert tree.cp_table_["cv_error"].min() > 0.9
        assert tree.cv is cv
