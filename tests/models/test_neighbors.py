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


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("far", [[999_999_999], 1e12 + np.arange(100)], ids=["outlier", "cluster"])
def test_standardising_one_column_changes_no_vote(algorithm, metric, far):
    X = column([*range(100), *far])
    y = np.random.default_rng(0).normal(size=len(X))
    plain, scaled = (
        sw.KNeighborsRegressor(2, metric=metric, standardize=flag, algorithm=algorithm).fit(X, y)
        for flag in (False, True)
    )
    assert_array_equal(scaled.predict(X), plain.predict(X))
    assert_array_equal(scaled.kneighbors()[1], plain.kneighbors()[1])
    assert_allclose(scaled.kneighbors()[0], plain.kneighbors()[0] / X.std(ddof=1), rtol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("standardize", [False, True])
def test_many_levels_are_measured_as_if_one_hot(algorithm, metric, standardize):
    from scipy.spatial.distance import cdist

    rng = np.random.default_rng(1)
    X = pd.DataFrame({"shop": rng.integers(0, 150, 700), "size": rng.normal(size=700) * 3})
    X = X.assign(town=rng.integers(0, 40, 700)).astype({"shop": "category", "town": "category"})
    coded = pd.get_dummies(X, dtype=float)
    if standardize:
        coded["size"] /= coded["size"][:600].std()
    expected = cdist(coded[600:], coded[:600], metric.replace("manhattan", "cityblock"))
    model = sw.KNeighborsRegressor(9, metric=metric, standardize=standardize, algorithm=algorithm)
    distances, rows = model.fit(X[:600], np.zeros(600)).kneighbors(X[600:])
    assert_allclose(distances, np.sort(expected)[:, :9], atol=1e-14)
    assert_array_equal(rows, np.argsort(expected)[:, :9])


def test_cosine_distance_agrees_with_scikit_learn(algorithm):
    from sklearn.neighbors import KNeighborsRegressor

    rng = np.random.default_rng(2)
    X, y, queries = rng.normal(size=(400, 6)), rng.normal(size=400), rng.normal(size=(50, 6))
    params = {"metric": "cosine", "weights": "distance"}
    ours = sw.KNeighborsRegressor(algorithm=algorithm, **params)
    ours.fit(X * 10.0 ** rng.integers(-200, 200, (400, 1)), y)
    theirs = KNeighborsRegressor(**params).fit(X, y)
    assert_allclose(ours.predict(queries), theirs.predict(queries))
    assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))


def test_parallel_rows_tie_and_zero_rows_are_at_right_angles(algorithm):
    X = np.array([[0, 0, 0], *np.outer([0.1, 0.7, 3, 1.3], [1, 2, 3]), [-1, -2, -3], [2, -1, 0]])
    model = sw.KNeighborsRegressor(1, metric="cosine", algorithm=algorithm).fit(X, range(7))
    assert model.predict([[1, 2, 3], [0, 0, 0]]).tolist() == [2.5, 3]
    distances, rows = model.kneighbors([[1, 2, 3], [0, 0, 0]], 7)
    assert_allclose(distances, [[0, 0, 0, 0, 1, 1, 2], [1] * 7])
    assert rows.tolist() == [[1, 2, 3, 4, 0, 6, 5], [*range(7)]]


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_one_search_serves_many_values_of_k(algorithm, weights):
    rng = np.random.default_rng(3)
    X, y, ks = rng.integers(0, 6, (200, 2)), rng.integers(0, 3, 200), [40, 1, 7, 7, 200]
    model = sw.KNeighborsClassifier(weights=weights, algorithm=algorithm).fit(X, y)
    for k, outputs in zip(ks, model._outputs_for_each(X / 2, ks), strict=True):
        assert_array_equal(outputs, model.set_params(n_neighbors=k).fit(X, y).predict_proba(X / 2))
