import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import column, dataset, numeric_problem, reference, split_off

R = reference("forest")


@pytest.mark.parametrize(
    ("case", "size"), [("mnist_27_test_accuracy", 2), ("mnist_27_test_accuracy_nodesize_65", 42)]
)
def test_accuracy_is_no_worse_than_r(case, size):
    # R's nodesize counts draws, of which about 63% are distinct rows.
    (X, y), test = sw.datasets.load_mnist_27(), sw.datasets.load_mnist_27("test")
    scores = [
        sw.RandomForestClassifier(min_samples_split=size, random_state=seed).fit(X, y).score(*test)
        for seed in range(5)
    ]
    assert np.mean(scores) >= R[case]["mean"] - 2 * R[case]["sd"]


@pytest.mark.parametrize(
    ("case", "params"), [("boston_oob_mse", {}), ("boston_bagging_oob_mse", {"max_features": None})]
)
def test_out_of_bag_error_is_no_worse_than_r(case, params):
    X, y = split_off(dataset("boston"), "medv")
    forests = [sw.RandomForestRegressor(random_state=seed, **params).fit(X, y) for seed in range(5)]
    assert np.mean([f.oob_error_curve_[-1] for f in forests]) <= R[case]["mean"] + 2 * R[case]["sd"]
    assert np.mean([f.oob_score_ for f in forests]) > 0.87


def distinct_problem(n=60):
    """Each row has its own target, so a full tree predicts it exactly only if it saw the row."""
    rng = np.random.default_rng(0)
    return rng.random((n, 3)), rng.normal(size=n)


def test_out_of_bag_results_equal_a_naive_average():
    (X, y), weights = distinct_problem(), np.random.default_rng(1).random(60) + 0.5
    forest = sw.RandomForestRegressor(25, min_samples_split=2, random_state=0).fit(X, y, weights)
    by_tree = np.ma.masked_where(forest.predict_trees(X) == y[:, None], forest.predict_trees(X))
    assert_allclose(forest.oob_prediction_, by_tree.mean(axis=1))
    assert forest.oob_score_ == pytest.approx(
        sw.metrics.r2(y, forest.oob_prediction_, sample_weight=weights)
    )
    curve = [
        np.ma.average((by_tree[:, :n].mean(axis=1) - y) ** 2, weights=weights) for n in range(1, 26)
    ]
    assert_allclose(forest.oob_error_curve_, curve)


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_the_error_curve_equals_smaller_forests(n_classes, voting):
    rng = np.random.default_rng(0)
    X, y = rng.random((300, 3)), rng.integers(0, n_classes, 300)
    forest = sw.RandomForestClassifier(20, voting=voting, min_samples_leaf=3, random_state=0)
    curve = forest.fit(X, y).oob_error_curve_
    assert forest.oob_score_ == np.mean(forest.oob_decision_function_.argmax(axis=1) == y)
    for n in (1, 2, 7):
        assert curve[n - 1] == pytest.approx(
            1 - forest.set_params(n_estimators=n).fit(X, y).oob_score_
        )


def test_rows_never_left_out_stay_out_of_the_score():
    X, y = column(range(6)), np.arange(100.0, 106)
    forest = sw.RandomForestRegressor(1, max_samples=4, random_state=1).fit(X, y)
    scored = ~np.isnan(forest.oob_prediction_)
    assert 1 < scored.sum() < 6
    assert forest.oob_score_ == pytest.approx(
        sw.metrics.r2(y[scored], forest.oob_prediction_[scored])
    )


@pytest.mark.parametrize("params", [{"bootstrap": False}, {"oob_score": False}])
def test_out_of_bag_results_can_be_absent(params):
    forest = sw.RandomForestRegressor(3, **params).fit(*distinct_problem())
    assert not any(
        hasattr(forest, name) for name in ("oob_score_", "oob_prediction_", "oob_error_curve_")
    )
    assert "No out-of-bag" in forest.summary()


def test_voting():
    X, y = numeric_problem("forest")
    soft, hard = (
        sw.RandomForestClassifier(9, min_samples_leaf=10, voting=v, random_state=0).fit(X, y)
        for v in ("soft", "hard")
    )
    assert_array_equal(soft.predict_trees(X), hard.predict_trees(X))
    assert_allclose(
        hard.predict_proba(X), (hard.predict_trees(X)[:, :, None] == hard.classes_).mean(axis=1)
    )
    assert not np.allclose(soft.predict_proba(X), hard.predict_proba(X))


def test_a_prediction_is_the_mean_of_the_trees_in_any_batch():
    X, y = numeric_problem("linear", n=700)
    forest = sw.RandomForestRegressor(300, random_state=0).fit(X, y)
    assert_allclose(forest.predict(X), forest.predict_trees(X).mean(axis=1))
    assert_array_equal(forest.predict(X)[:20], [forest.predict(row[None])[0] for row in X[:20]])
    assert forest.predict(X[:0]).shape == (0,)


def test_size_limits():
    X, y = numeric_problem("linear", n=400)

    def leaves(**params):
        return (
            sw.RandomForestRegressor(5, bootstrap=False, random_state=0, **params)
            .fit(X, y)
            .apply(X)
            .T
        )

    assert max(len(set(tree)) for tree in leaves(max_depth=3)) == 8
    assert all(len(set(tree)) == 11 for tree in leaves(max_leaf_nodes=11))
    assert min(np.bincount(tree).min() for tree in leaves(min_samples_leaf=9)) == 9
    assert_array_equal(
        leaves(min_samples_leaf=0.021, min_samples_split=0.1),
        leaves(min_samples_leaf=9, min_samples_split=40),
    )
    assert_array_equal(leaves(max_leaf_nodes=10**6), leaves())


def test_a_subspace_holds_for_the_whole_tree():
    X, y = numeric_problem("linear", p=10)
    for seed in range(3):
        forest = sw.RandomForestRegressor(1, max_features_per_tree=3, random_state=seed).fit(X, y)
        assert np.count_nonzero(forest.feature_importances_) == 3


def test_constant_columns_do_not_end_a_branch():
    X = np.column_stack([np.ones((40, 30)), np.arange(40)])
    assert (
        sw.RandomForestClassifier(3, max_features=1, bootstrap=False)
        .fit(X, np.arange(40) % 2)
        .score(X, np.arange(40) % 2)
        == 1
    )


def test_rows_are_drawn_in_proportion_to_their_weights():
    X, y = np.zeros((4, 1)), [0, 1, 2, 2]
    forest = sw.RandomForestClassifier(300, max_samples=200, random_state=0)
    assert_allclose(
        forest.fit(X, y, [0.5, 0.2, 0.2, 0.1]).predict_proba(X)[0], [0.5, 0.2, 0.3], atol=0.01
    )
    assert_allclose(
        forest.set_params(class_weight="balanced").fit(X, y).predict_proba(X)[0], 1 / 3, atol=0.01
    )
    assert_allclose(
        forest.set_params(class_weight={0: 7}).fit(X, y).predict_proba(X)[0],
        [0.7, 0.1, 0.2],
        atol=0.01,
    )


def test_a_balanced_bootstrap_finds_a_rare_class():
    rng = np.random.default_rng(0)
    y = rng.random(3000) < 0.02
    X = rng.normal(size=(3000, 3)) + y[:, None]
    assert_array_equal(
        sw.RandomForestClassifier(1, balanced_bootstrap=True).fit(X * 0, y).predict_proba(X[:1]),
        [[0.5, 0.5]],
    )
    found = [
        sw.RandomForestClassifier(60, balanced_bootstrap=flag, random_state=0)
        .fit(X, y)
        .oob_decision_function_[y]
        .argmax(axis=1)
        .mean()
        for flag in (False, True)
    ]
    assert found[0] < 0.3 < 0.6 < found[1]


def test_importances():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = 2 * X[:, 2] + X[:, 0]
    forest = sw.RandomForestRegressor(40, max_features=None, random_state=0).fit(X, y)
    assert_allclose(forest.feature_importances_, [0.2, 0, 0.8], atol=0.03)
    assert forest.importance()["feature"].tolist() == ["x2", "x0", "x1"]
    assert forest.importance(kind="splits")["importance"].sum() == forest.apply(X).max(axis=0).sum()
    # Shuffling a column with slope b adds 2 b^2 to the squared error.
    table = forest.importance(kind="permutation", X=X, y=y)
    assert_allclose(table["importance"], [8, 2, 0], atol=0.4)
    assert (table["std_error"] > 0).all() and (table["std_error"] < 0.1).all()
    with pytest.raises(ValueError, match="fitted on"):
        forest.importance(kind="permutation", X=X[::-1], y=y[::-1])


def test_summaries():
    X, y = sw.datasets.load_olive()
    forest = sw.RandomForestClassifier(50, random_state=0).fit(X, y)
    assert "Sardinia" in forest.summary() and f"{1 - forest.oob_score_:.2%}" in forest.summary()
    forest = sw.RandomForestRegressor(50, random_state=0).fit(X.drop("oleic"), X["oleic"])
    assert f"Variance explained: {forest.oob_score_:.2%}" in forest.summary()


@pytest.mark.parametrize(
    "params",
    [
        {"n_estimators": 0},
        {"n_estimators": 10**9},
        {"max_features": 9},
        {"max_features": 1.5},
        {"max_features": "auto"},
        {"voting": 1},
        {"max_samples": 5, "bootstrap": False},
        {"class_weight": {"a": 1}},
        {"random_state": -1},
        {"n_jobs": 0},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        sw.RandomForestClassifier(**params).fit(*numeric_problem("forest"))


def test_permutation_importance_sees_a_rare_class_that_wins_no_leaf():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = rng.random(3000) < 0.1 * (X[:, 2] > 0)
    forest = sw.RandomForestClassifier(40, min_samples_leaf=80, random_state=0).fit(X, y)
    table = forest.importance("permutation", X, y)
    assert table["feature"][0] == "x2"
    assert table["importance"][0] > 5 * abs(table["importance"][1:]).max()
    other = y.copy()
    other[-1] = not other[-1]
    with pytest.raises(ValueError, match="X, y and weights that the forest was fitted on"):
        forest.importance("permutation", X, other)


def test_many_classes_cost_no_room_for_each_row_and_class(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((4000, 2))
    y = (X[:, 0] * 500).astype(int)
    forest = sw.RandomForestClassifier(2, random_state=0).fit(X, y)
    forest.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 50 * len(y)
    outputs = sw.load(tmp_path / "model").oob_decision_function_
    seen = ~np.isnan(outputs[:, 0])
    assert 0.5 < seen.mean() < 0.7
    assert np.allclose(outputs[seen].sum(axis=1), 1)
    right = forest.classes_[outputs[seen].argmax(axis=1)] == y[seen]
    assert forest.oob_score_ == pytest.approx(right.mean())
