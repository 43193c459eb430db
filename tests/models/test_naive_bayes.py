"""Naive Bayes on ordinary tables: constant columns, booleans, counts and sparse rows."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse


@pytest.mark.parametrize("constant", [0.0, 0.1, 1e9 + 0.1])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_column_that_is_constant_in_one_class_cannot_veto(constant, weighted):
    rng = np.random.default_rng(0)
    y = np.arange(1000) < 50
    # A rare flag, which the rare class happens to lack.
    X = np.column_stack([rng.normal(size=1000) + 3 * y, constant + (np.arange(1000) >= 990)])
    model = sw.NaiveBayes().fit(X, y, rng.random(1000) + 0.5 if weighted else None)
    assert model.variances_[1, 1] == pytest.approx(X[:, 1].var(ddof=1), rel=0.2)
    assert model.means_[1, 1] == constant
    assert model.score(X, y) > 0.95
    assert model.predict([[6, constant + 1], [0, constant]]).tolist() == [True, False]


def test_a_small_variance_that_is_real_is_kept():
    X = np.array([[0], [1], [2], [5000], [5001], [5002]])
    assert_allclose(sw.NaiveBayes().fit(X, [0, 0, 0, 1, 1, 1]).variances_, 1)


@pytest.mark.parametrize("convert", [dict, pd.DataFrame, lambda X: X["flag"][:, None]])
def test_a_boolean_has_two_levels(convert):
    flag, y = np.array([True, True, True, False, False]), [0, 0, 1, 1, 1]
    X = convert({"flag": flag})
    model = sw.NaiveBayes().fit(X, y)
    as_text = {"flag": np.where(flag, "yes", "no")}
    assert_allclose(model.predict_proba(X), sw.NaiveBayes().fit(as_text, y).predict_proba(as_text))
    (table,) = model.level_probabilities_.values()
    assert_allclose(table["0"], [1 / 4, 3 / 4])
    assert "probability of True" in model.summary() and "mean of" not in model.summary()


def counts():
    rng = np.random.default_rng(1)
    y = rng.integers(0, 3, 300)
    X = rng.poisson(rng.gamma(0.2, 1, (3, 40))[y]).astype(float)
    X[:, 5] = 0
    return X, y, rng.integers(0, 5, 300)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("laplace", [1, 0.01])
def test_multinomial_agrees_with_scikit_learn(convert, laplace, tmp_path):
    from sklearn.naive_bayes import MultinomialNB

    X, y, weights = counts()
    theirs = MultinomialNB(alpha=laplace).fit(X, y, weights)
    ours = sw.NaiveBayes(distribution="multinomial", laplace=laplace).fit(convert(X), y, weights)
    ours.save(tmp_path / "model")
    ours = sw.load(tmp_path / "model")
    assert_allclose(ours.predict_proba(convert(X + 1)), theirs.predict_proba(X + 1), rtol=1e-9)
    assert_allclose(np.log(ours.column_probabilities_), theirs.feature_log_prob_)
    assert "probability of" in ours.summary() and not hasattr(ours, "means_")


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_multinomial_skips_what_is_missing_and_refuses_what_is_no_count(convert):
    X, y, _ = counts()
    model = sw.NaiveBayes(distribution="multinomial", laplace=0).fit(convert(X), y)
    odd = np.where(X == 0, np.nan, X)
    odd[:, 5] = 2
    assert_allclose(model.predict_proba(convert(odd)), model.predict_proba(X))
    X[7, 2] = -1
    for call in (lambda: model.predict(convert(X)), lambda: model.fit(convert(X), y)):
        with pytest.raises(ValueError, match="'x2' has -1 in row 7"):
            call()


def test_multinomial_beside_a_categorical_column():
    X, y, _ = counts()
    words, source = pd.DataFrame(X).add_prefix("w"), {"source": np.where(X[:, 0], "a", "b")}
    both, first, second = (
        sw.NaiveBayes(distribution="multinomial").fit(table, y).log_density(table)
        for table in (words.assign(**source), words, source)
    )
    assert_allclose(both, first + second)


@pytest.mark.parametrize("kind", [float, bool])
@pytest.mark.parametrize("laplace", [0, 1])
def test_sparse_rows_give_the_dense_answers(kind, laplace):
    X, y, weights = counts()
    X[:, 0] += 1e9
    X[::7, 1] = np.nan
    X = X.astype(kind)
    model = sw.NaiveBayes(laplace=laplace)
    queries = np.vstack([X, np.zeros((1, 40), kind)])
    expected = model.fit(X, y, weights / 3).log_density(queries)
    model.fit(sparse.csr_array(X), y, weights / 3)
    assert_allclose(model.log_density(sparse.csr_array(queries)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "kind", [sw.NaiveBayes, sw.LinearDiscriminantAnalysis, sw.QuadraticDiscriminantAnalysis]
)
@pytest.mark.parametrize("priors", [None, [0.4, 0.3, 0.3]])
def test_a_class_with_no_weight_has_no_chance(kind, priors):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(90, 2)), np.arange(90) % 3
    probabilities = kind(priors=priors).fit(X, y, y > 0).predict_proba(X)
    assert_array_equal(probabilities[:, 0], 0)
    assert_allclose(probabilities[:, 1:], kind().fit(X[y > 0], y[y > 0]).predict_proba(X))
