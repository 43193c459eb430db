"""A sparse table has an index of its own, which must find what the dense search does."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

METRICS = ["euclidean", "manhattan", "cosine"]


def table(kind, n_rows=330, n_columns=83):
    rng = np.random.default_rng(0)
    shape = (n_rows, n_columns)
    values = {
        "counts": rng.integers(1, 4, shape),
        "signed": rng.normal(size=shape),
        "tenths": rng.integers(-9, 9, shape) / 10,
        "huge": rng.normal(size=shape) * 10.0 ** rng.choice([0, 160], (n_rows, 1), p=[0.9, 0.1]),
        "offset": rng.normal(size=shape),
        "repeated": np.ones(shape),
        "words": rng.integers(1, 4, shape),
    }[kind]
    X = values * (
        rng.random(shape) < (1 / np.arange(1, n_columns + 1) if kind == "words" else 0.04)
    )
    if kind == "offset":
        X[:, -1] = 1e9 + rng.integers(0, 3, n_rows)
    return X[rng.integers(0, 40, n_rows)] if kind == "repeated" else X.astype(float)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "kind", ["counts", "signed", "tenths", "huge", "offset", "repeated", "words"]
)
def test_the_same_bits_as_the_dense_table(metric, kind):
    X, queries = np.split(table(kind), [300])
    y = np.arange(300) % 3
    for k in (1, 6, 50):
        model = sw.KNeighborsClassifier(k, metric=metric, weights="distance")
        expected = model.fit(X, y).predict_proba(queries), model.kneighbors(queries)
        expected_own = model.kneighbors()
        assert "inverted index" in model.fit(sparse.csr_array(X), y).summary()
        for given in (queries, sparse.csc_array(queries)):
            assert_array_equal(model.predict_proba(given), expected[0])
            assert_array_equal(model.kneighbors(given), expected[1])
        assert_array_equal(model.kneighbors(), expected_own)


@pytest.mark.parametrize("metric", METRICS)
def test_standardising_and_saving(metric, tmp_path):
    X, y = table("signed") * np.geomspace(1e-6, 1e6, 83), np.arange(330.0)
    model = sw.KNeighborsRegressor(metric=metric, standardize=True)
    expected = model.fit(X, y).predict(X), model.kneighbors()[0]
    model.fit(sparse.coo_array(X), y).save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert_allclose(loaded.predict(sparse.csr_array(X)), expected[0])
    assert_allclose(loaded.kneighbors()[0], expected[1], atol=1e-14)


def test_a_table_too_wide_to_be_dense():
    rows = np.arange(20_000)
    X = sparse.csr_array((np.ones(20_000), (rows, rows // 2 * 100)), shape=(20_000, 1_000_000))
    model = sw.KNeighborsRegressor(2, metric="cosine").fit(X, rows)
    assert model.predict(X[:4]).tolist() == [0.5, 0.5, 2.5, 2.5]


def test_a_missing_entry_is_named():
    X = table("counts")
    model = sw.KNeighborsRegressor().fit(sparse.csr_array(X), X[:, 0])
    X[7, 2] = np.nan
    with pytest.raises(ValueError, match=r"'x2'.*missing.*row 7"):
        model.predict(sparse.csr_array(X))
