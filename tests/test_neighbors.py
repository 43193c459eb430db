"""The search itself is tested against a naive one in the crate, on every instruction set."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import column, mixed_problem, numeric_problem

pytestmark = pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree"])


def test_textbook_accuracy(algorithm):
    model = sw.KNeighborsClassifier(65, algorithm=algorithm).fit(*sw.datasets.load_mnist_27())
    assert model.score(*sw.datasets.load_mnist_27("test")) == 0.825


def test_a_large_offset(algorithm):
    model = sw.KNeighborsRegressor(3, algorithm=algorithm).fit(1e9 + column([0, 1, 3]), [0, 0, 0])
    distances, rows = model.kneighbors([[1e9 + 2.75]])
    assert (distances.tolist(), rows.tolist()) == ([[0.25, 1.75, 2.75]], [[2, 1, 0]])


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_ties_all_vote(algorithm, order):
    model = sw.KNeighborsClassifier(1, algorithm=algorithm)
    assert model.fit(column([-1, 1])[order], np.array(["a", "b"])[order]).predict_proba(
        [[0]]
    ).tolist() == [[0.5, 0.5]]
    # These two distances differ only by rounding.
    assert model.fit(column([0.1, 0.3])[order], order).predict_proba([[0.2]]).tolist() == [
        [0.5, 0.5]
    ]


def test_a_hundred_thousand_equal_points(algorithm):
    X, y = np.ones((100_000, 3)), np.arange(100_000) % 4 == 0
    model = sw.KNeighborsClassifier(algorithm=algorithm).fit(X, y)
    assert_array_equal(model.predict_proba(X), np.tile([0.75, 0.25], (100_000, 1)))
    assert model.kneighbors()[1][[0, 3, 99]].tolist() == [
        [1, 2, 3, 4, 5],
        [0, 1, 2, 4, 5],
        [0, 1, 2, 3, 4],
    ]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_agrees_with_scikit_learn_where_there_are_no_ties(algorithm, metric, weights):
    from sklearn.neighbors import KNeighborsRegressor

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 5)), rng.normal(size=400)
    queries, params = (
        np.vstack([X[:5], rng.normal(size=(50, 5))]),
        {"metric": metric, "weights": weights},
    )
    ours = sw.KNeighborsRegressor(7, algorithm=algorithm, **params).fit(X, y)
    theirs = KNeighborsRegressor(7, algorithm="kd_tree", **params).fit(X, y)
    assert_allclose(ours.predict(queries), theirs.predict(queries))
    assert_allclose(ours.kneighbors(), theirs.kneighbors())


def test_standardising_and_one_hot_coding(algorithm):
    X, y = mixed_problem("linear")
    numbers = X[["size", "new"]].astype(float)
    coded = np.column_stack(
        [(numbers - numbers.mean()) / numbers.std(), pd.get_dummies(X["colour"])]
    )
    ours = sw.KNeighborsRegressor(standardize=True, algorithm=algorithm).fit(
        X.assign(size=X["size"] * 1e9, flat=0.1), y
    )
    assert_allclose(ours.kneighbors()[0], sw.KNeighborsRegressor().fit(coded, y).kneighbors()[0])


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_extreme_units(algorithm, unit):
    X, y = numeric_problem("linear")
    plain, scaled = (
        sw.KNeighborsRegressor(algorithm=algorithm).fit(X * factor, y).kneighbors()
        for factor in (1, unit)
    )
    assert_array_equal(plain[1], scaled[1])
    assert_array_equal(plain[0] * unit, scaled[0])


def test_too_many_neighbours(algorithm):
    with pytest.raises(ValueError, match="n_neighbors is 5, but there are only 3"):
        sw.KNeighborsRegressor(algorithm=algorithm).fit(column(range(3)), range(3))
    with pytest.raises(ValueError, match="n_neighbors is 3, but there are only 2"):
        sw.KNeighborsRegressor(3, algorithm=algorithm).fit(column(range(3)), range(3)).kneighbors()
