"""LDA and QDA on factors and sparse rows, against the same columns as a dense matrix."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from scipy import sparse

LDA, QDA = sw.LinearDiscriminantAnalysis, sw.QuadraticDiscriminantAnalysis
MODELS = [LDA(), LDA(shrinkage=0.2), QDA(), QDA(shrinkage=0.2)]


def shops(n_levels):
    """Every shop has every class. From 100 levels on, the covariance is not stored in full."""
    rng = np.random.default_rng(0)
    n_rows = 12 * n_levels
    shop, y = np.divmod(np.arange(n_rows), 12)
    y = np.where(y < 3, y, rng.integers(0, 3, n_rows))
    X = pd.DataFrame(
        {
            "size": 1e6 + rng.normal(size=n_rows) + y + shop % 2,
            "shop": [f"s{code:03}" for code in shop],
            "flat": 0.1,
            "region": rng.choice(["north", "south", "west"], n_rows),
        }
    )
    return X, y, rng.random(n_rows) + 0.1


def coded(X):
    parts = [pd.get_dummies(X[[name]], drop_first=True, dtype=float) for name in X]
    return pd.concat(parts, axis=1).to_numpy()


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_levels", [40, 120])
@pytest.mark.parametrize("given", ["frame", "sparse"])
def test_the_answers_are_those_of_dense_dummies(model, n_levels, given, tmp_path):
    X, y, weights = shops(n_levels)
    dense = coded(X)
    X = X if given == "frame" else sparse.csr_array(dense)
    model.fit(X, y, weights).save(tmp_path / "model")
    ours, theirs = sw.load(tmp_path / "model"), model.fit(dense, y, weights)
    is_lda = isinstance(model, LDA)
    for name in ["predict_proba", "log_density", "mahalanobis"] + ["transform"] * is_lda:
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(dense), atol=1e-8)
    for name in ("means_", "covariance_" if is_lda else "covariances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-12)


def test_a_factor_within_another_adds_nothing():
    X, y, _ = shops(120)
    expected = LDA().fit(X, y).predict_proba(X)
    X["chain"] = X["shop"].str[:3]
    assert_allclose(LDA().fit(X, y).predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("model", [LDA(), QDA(shrinkage=0.1)], ids=repr)
def test_thirty_thousand_levels_make_a_small_model(model, tmp_path):
    rng = np.random.default_rng(1)
    shop = np.arange(90_000) % 30_000
    X = {"size": rng.normal(size=90_000), "shop": pd.Categorical(shop)}
    y = (shop % 2 == 0) ^ (rng.random(90_000) < 0.05)
    assert model.fit(X, y).score(X, y) > 0.9
    model.save(tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 5e6


@pytest.mark.parametrize("n_levels", [5, 120])
def test_a_level_that_a_class_lacks_is_named(n_levels):
    X, y, _ = shops(n_levels)
    kept = (X["shop"] != "s002") | (y != 1)
    with pytest.raises(ValueError, match=r"class 1 is singular: column 'shop: s002' is constant"):
        QDA().fit(X[kept], y[kept])


@pytest.mark.parametrize("model", [LDA(), QDA(), sw.NaiveBayes()], ids=repr)
@pytest.mark.parametrize("n_levels", [5, 120])
def test_a_level_with_no_rows_does_not_depend_on_which_is_first(model, n_levels):
    X, y, _ = shops(n_levels)
    levels = ["new", *X["shop"].unique()]
    found = []
    for order in (levels, levels[::-1]):
        declared = X.assign(shop=pd.Categorical(X["shop"], order))
        found.append(model.fit(declared, y).predict_proba(X[:9].assign(shop="new")))
    assert_allclose(*found, atol=1e-9)


def test_reports_separate_a_column_from_its_level():
    X, y, _ = shops(3)
    model = LDA().fit(X, y)
    assert "region: south" in model.summary() and "region: north" in model.summary()
    assert "regionsouth" in model.terms_


def test_a_covariance_that_cannot_fit_is_refused():
    X = sparse.eye_array(40, 500_000, format="csr")
    with pytest.raises(MemoryError, match="covariance of 500000 columns"):
        LDA(shrinkage=0.1).fit(X, np.arange(40) % 2)
