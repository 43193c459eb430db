"""A sparse table gives the dense one's results, and is never made dense."""

import tracemalloc

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import linear_model, metrics

_RNG = np.random.default_rng(0)
DENSE = _RNG.poisson(0.4, (80, 6)).astype(float) * [1, 1, 1, 1, 1, 0]
Y = DENSE[:, 0] + _RNG.normal(size=80) > 0.4


def with_duplicates(dense):
    halves = sparse.coo_array(dense / 2)
    return sparse.coo_array((np.tile(halves.data, 2), np.tile(halves.coords, 2)), dense.shape)


def results(X):
    forest = sw.RandomForestClassifier(5, random_state=0)
    options = {"cv": 3, "random_state": 0}
    models = {"forest": forest, "tree": sw.DecisionTreeClassifier()}
    grid = {"max_features": ["sqrt", 1.0], "n_estimators": [2, 4]}
    X_train, X_test, y_train, y_test = sw.train_test_split(X, Y, random_state=0)
    fitted = sw.RandomForestClassifier(5, random_state=0).fit(X_train, y_train)
    yield sw.cross_validate(forest, X, Y, cv=sw.BootstrapSplit(3), random_state=0)["accuracy"]
    yield sw.cross_val_predict(forest, X, Y, method="predict_proba", **options)
    yield sw.compare(models, X, Y, **options)["accuracy"]
    yield sw.GridSearch(forest, grid, rule="one_se", **options).fit(X, Y).predict_proba(X)
    yield sw.GridSearch(forest, grid, cv="oob").fit(X, Y).results_["accuracy"]
    yield sw.calibrate(forest, X, Y, **options).predict_proba(X)
    for scoring in ("accuracy", "brier", metrics.get_scorer("accuracy")):
        table = sw.permutation_importance(
            fitted, X_test, y_test, scoring=scoring, n_repeats=1, random_state=0
        )
        yield np.asarray(table)
    yield np.asarray(fitted.partial_dependence(X, 0))
    yield sw.bootstrap(X, lambda rows: rows.sum(), n_resamples=9, random_state=0).interval("bca")


@pytest.mark.parametrize(
    "make", [sparse.csr_matrix, sparse.csc_array, sparse.dok_array, with_duplicates]
)
def test_the_results_are_those_of_the_dense_table(make):
    for found, expected in zip(results(make(DENSE)), results(DENSE), strict=True):
        assert_array_equal(found, expected)


def test_the_importance_of_a_foreign_model():
    model = linear_model.LogisticRegression().fit(DENSE, Y)
    tables = [
        sw.permutation_importance(model, X, Y, scoring="log_loss", random_state=0).drop("feature")
        for X in (DENSE, sparse.csr_array(DENSE))
    ]
    assert_allclose(*tables, atol=1e-12)


def test_a_wide_table_is_never_made_dense():
    X = sparse.random_array((1000, 8000), density=3e-4, format="coo", random_state=0)
    y = np.arange(1000) % 2
    tree = sw.DecisionTreeClassifier()
    sw.calibrate(tree, DENSE, Y)
    tracemalloc.start()
    sw.train_test_split(X, y)
    sw.cross_validate(tree, X, y, cv=2)
    sw.calibrate(tree, X, y, cv=2).partial_dependence(X, 0)
    sw.bootstrap(X, lambda rows: rows.sum(), n_resamples=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.2 * 8 * 1000 * 8000
