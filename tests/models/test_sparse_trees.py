"""Trees, forests and boosting give the same bits on a sparse table as on its dense twin."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from scipy import sparse
from support import outputs

MODELS = {
    "tree": (
        sw.DecisionTreeRegressor,
        sw.DecisionTreeClassifier,
        {"cp": 0, "min_samples_split": 2},
    ),
    "forest": (sw.RandomForestRegressor, sw.RandomForestClassifier, {"n_estimators": 4}),
    "boosting": (sw.GradientBoostingRegressor, sw.GradientBoostingClassifier, {"n_estimators": 4}),
}


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("family", MODELS)
def test_the_same_bits(family, seed):
    rng = np.random.default_rng(seed)
    n, p = [(40, 300), (600, 60), (2000, 12)][seed % 3]
    values = rng.normal(size=(n, p)) if seed % 2 else rng.integers(-1, 4, (n, p)).astype(float)
    X = values * (
        rng.random((n, p)) < rng.choice([0.01, 0.05, 0.3, 1.1], p, p=[0.6, 0.2, 0.1, 0.1])
    )
    y = X[:, :6].sum(axis=1) + rng.normal(size=n)
    X[rng.random(n) < 0.1, 1] = np.nan
    X[:, 2] = rng.integers(0, 4, n)
    regressor, classifier, params = MODELS[family]
    n_classes = [0, 0, 2, 5][seed // 6]
    model = (classifier if n_classes else regressor)(random_state=seed, **params)
    if n_classes:
        y = np.argsort(np.argsort(y)) * n_classes // n
        if family != "boosting":
            model.set_params(criterion=rng.choice(["gini", "entropy"]))
    model.set_params(
        min_samples_leaf=rng.choice([1, 3]), categorical_features=[2] if seed % 5 == 0 else None
    )
    weights = [None, rng.integers(0, 3, n), np.exp(3 * rng.normal(size=n))][rng.integers(3)]
    stored = (sparse.csr_array if seed % 4 else sparse.csc_array)(X)

    model.fit(X, y, weights)
    expected = outputs(model, X), model.feature_importances_, model.shap_values(X[:5])
    model.fit(stored, y, weights)
    assert_array_equal(outputs(model, stored), expected[0])
    assert_array_equal(outputs(model, stored[:3]), expected[0][:3])
    assert_array_equal(model.feature_importances_, expected[1])
    assert_array_equal(model.shap_values(stored[:5]), expected[2])


def test_a_table_that_could_never_be_dense():
    rng = np.random.default_rng(0)
    n, p = 20_000, 500_000
    y = rng.integers(0, 2, n)
    columns = np.where(y == 1, 7, rng.integers(8, p, n))
    X = sparse.csr_array((np.ones(n), (np.arange(n), columns)), shape=(n, p))
    for model in (
        sw.DecisionTreeClassifier(),
        sw.RandomForestClassifier(2, max_features=None),
        sw.GradientBoostingClassifier(2, max_features=None, learning_rate=0.5),
    ):
        assert model.fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("seed", range(24))
def test_peeling_a_mostly_zero_table_finds_the_splits_of_the_usual_search(seed):
    """Moving the origin leaves the ranks as they are, and no zeros."""
    rng = np.random.default_rng(seed)
    n, p = 1500, [3, 20, 60][seed % 3]
    X = rng.integers(-5, [6, 400][seed % 2], (n, p)) * (rng.random((n, p)) < 0.1) * 1.0
    y = np.sign(X[:, :3]).sum(axis=1) + rng.normal(size=n)
    forest = sw.RandomForestRegressor(3)
    if seed >= 8:
        y = np.digitize(y, [[0], [-1, 0, 1]][seed % 4 // 2])
        forest = sw.RandomForestClassifier(3, criterion=["gini", "entropy"][seed // 16])
    forest.set_params(random_state=seed, min_samples_leaf=rng.choice([1, 4]))
    expected = forest.fit(X + 1000, y).apply(X + 1000), forest.feature_importances_
    assert_array_equal(forest.fit(X, y).apply(X), expected[0])
    dense = forest.feature_importances_
    assert dense == pytest.approx(expected[1], rel=1e-9)
    assert_array_equal(forest.fit(sparse.csr_array(X), y).feature_importances_, dense)
