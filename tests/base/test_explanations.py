import itertools
import math

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from support import full_tree, outputs


def messy(n, n_classes, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.choice([*"uvwxy"], n),
            "c": rng.integers(0, 4, n),
            "d": rng.random(n),
        }
    )
    y = X["a"] * X["c"] + (X["b"] < "w") + X["d"] + 0.3 * rng.normal(size=n)
    X.loc[::7, "a"] = np.nan
    return X, np.floor(y).astype(int) % n_classes if n_classes else y


def goes_left(split, value, levels):
    if pd.isna(value):
        return split["missing_left"]
    if split["threshold"] is not None:
        return value < split["threshold"]
    return (value in [levels[code] for code in split["levels"]]) != split["heavier_left"]


def brute_force_shapley(tree, row):
    view = tree._view()

    def worth(known, index=0):
        node = view.nodes[index]
        if node["split"] is None:
            return np.array(node["outputs"])
        at = node["split"]["column"]
        if at in known:
            side = not goes_left(node["split"], row[at], view.schema.columns[at]["levels"])
            return worth(known, node["children"][side])
        return (
            sum(view.nodes[child]["weight"] * worth(known, child) for child in node["children"])
            / node["weight"]
        )

    def value(at):
        others = [other for other in range(len(row)) if other != at]
        subsets = (set(s) for size in range(len(row)) for s in itertools.combinations(others, size))
        return sum(
            (worth(s | {at}) - worth(s)) / math.comb(len(row) - 1, len(s)) for s in subsets
        ) / len(row)

    return [value(at) for at in range(len(row))]


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_shap_values_equal_brute_force(n_classes):
    X, y = messy(150, n_classes)
    tree = full_tree(
        sw.DecisionTreeClassifier if n_classes else sw.DecisionTreeRegressor, max_depth=7
    )
    tree.fit(X, y, np.random.default_rng(0).random(150) + 0.2)
    queries = messy(8, n_classes, seed=1)[0]
    queries.loc[1, "b"], queries.loc[2, "b"] = "unseen", None
    expected = np.array([brute_force_shapley(tree, row) for row in queries.to_numpy()])
    assert_allclose(
        tree.shap_values(queries), expected if n_classes else expected[:, :, 0], atol=1e-12
    )


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_forests_values_sum_to_its_prediction(n_classes):
    X, y = messy(1500, n_classes)
    X[[f"noise{i}" for i in range(20)]] = np.random.default_rng(0).random((1500, 20))
    forest = (sw.RandomForestClassifier if n_classes else sw.RandomForestRegressor)(
        10, random_state=0
    ).fit(X, y)
    values = forest.shap_values(X[:70])
    assert values.shape == ((70, 24, n_classes) if n_classes else (70, 24))
    assert_allclose(
        values.sum(axis=1) + forest.expected_value_, outputs(forest, X[:70]), atol=1e-10
    )


def test_partial_dependence_is_the_mean_with_a_column_set():
    X, y = messy(200, 0)
    forest = sw.RandomForestRegressor(10, random_state=0).fit(X, y)
    for name, size in [("b", 5), ("c", 4), ("d", 50)]:
        table = forest.partial_dependence(X, name)
        assert len(table) == size
        assert_allclose(
            table["prediction"],
            [forest.predict(X.assign(**{name: value})).mean() for value in table["value"]],
        )
    X, y = messy(200, 2)
    assert sw.DecisionTreeClassifier().fit(X, y).partial_dependence(X, 0).columns == [
        "value",
        "probability_0",
        "probability_1",
    ]
