"""`missing="impute"` equals filling the table by hand, in every model that needs all its values."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import MODELS, USE_MISSING, WEIGHTED, mixed_problem, numeric_problem, outputs

NAMES = [name for name in MODELS if name not in USE_MISSING]
every_model = pytest.mark.parametrize("name", NAMES)


def incomplete_problem(name, seed=0):
    """`size` and `colour` have missing values, and `age` and `shape` have none."""
    X, y = mixed_problem(name, seed=seed)
    rng = np.random.default_rng(seed + 9)
    X["age"] = rng.normal(size=len(X))
    X["shape"] = rng.choice(["flat", "round"], len(X))
    for column in ("size", "colour"):
        X.loc[rng.random(len(X)) < 0.2, column] = None
    return X, y


def by_hand(X, training):
    filled = X.fillna(training[["size", "age"]].median()).fillna({"colour": "unknown"})
    return filled.assign(indicator=X["size"].isna() * 1.0)


@every_model
def test_it_equals_filling_by_hand(name):
    X, y = incomplete_problem(name)
    new = incomplete_problem(name, seed=1)[0]
    new.loc[::4, "age"] = np.nan
    model = MODELS[name](missing="impute").fit(X, y)
    expected = outputs(MODELS[name]().fit(by_hand(X, X), y), by_hand(new, X))
    assert_allclose(outputs(model, new), expected, atol=1e-9)
    assert list(model.feature_names_in_) == list(X) and model.summary()
    assert sorted(model.schema_["levels"][1]) == ["blue", "green", "red"]
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(outputs(loaded, new), outputs(model, new))


@every_model
def test_it_changes_nothing_on_a_complete_table(name):
    X, y = mixed_problem(name)
    plain, imputing = (MODELS[name](missing=missing).fit(X, y) for missing in ("error", "impute"))
    assert_allclose(outputs(imputing, X), outputs(plain, X), atol=1e-12)


@every_model
def test_a_level_that_training_did_not_see_is_one_with_no_rows(name):
    X, y = mixed_problem(name)
    declared = X.astype({"colour": pd.CategoricalDtype(["pink", "blue", "green", "red"])})
    expected = outputs(MODELS[name]().fit(declared, y), X.assign(colour="pink"))
    model = MODELS[name](missing="impute").fit(X, y)
    with pytest.warns(sw.CategoryWarning, match="pink"):
        assert_allclose(outputs(model, X.assign(colour="pink")), expected, atol=1e-9)
    assert_allclose(outputs(model, X.assign(colour=None)), expected, atol=1e-9)


@every_model
def test_the_errors_name_the_cure_and_infinity_has_none(name):
    X, y = mixed_problem(name)
    model = MODELS[name]().fit(X, y)
    for changed in (X.assign(size=np.nan), X.assign(colour="pink")):
        with pytest.raises(ValueError, match=r"missing=.impute"):
            model.predict(changed)
    X, y = incomplete_problem(name)
    with pytest.raises(ValueError, match=r"missing=.impute"):
        MODELS[name]().fit(X, y)
    X.loc[7, "age"] = np.inf
    with pytest.raises(ValueError, match="'age' has an infinite value in row 7"):
        MODELS[name](missing="impute").fit(X, y)


@pytest.mark.parametrize("name", [name for name in NAMES if name in WEIGHTED])
def test_whole_weights_equal_repeats(name):
    X, y = incomplete_problem(name)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    X.loc[counts == 0, "age"] = np.nan
    model = MODELS[name](missing="impute")
    repeated = outputs(model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)), X)
    assert_allclose(outputs(model.fit(X, y, counts), X), repeated, atol=1e-8)


@pytest.mark.parametrize("weights", [None, [0.1] * 4, [0.1, 0.2, 0.25, 0.05]])
def test_the_median_is_midway_where_the_weight_divides_evenly(weights):
    x = np.array([1.0, 2.0, 4.0, 9.0])
    model = sw.LinearRegression(missing="impute").fit(x[:, None], x, weights)
    assert model.predict([[np.nan]]) == pytest.approx(3)


@every_model
def test_a_sparse_table_gives_the_dense_answers(name):
    X, y = numeric_problem(name)
    rng = np.random.default_rng(1)
    X[:, 1:] *= rng.random((len(X), 3)) < [0.3, 0.6, 0.9]
    X[rng.random(X.shape) < 0.15] = np.nan
    model = MODELS[name](missing="impute")
    expected = outputs(model.fit(X, y), X)
    assert_allclose(outputs(model.fit(sparse.csc_array(X), y), sparse.csr_array(X)), expected, 1e-6)


@every_model
def test_each_fold_learns_its_own_fills(name):
    X, y = incomplete_problem(name)
    X["age"] = X["age"].where(X.index % 7 > 0) + X.index / 50
    train, test = np.arange(150), np.arange(150, 300)
    model = MODELS[name](missing="impute")
    found = sw.cross_val_predict(model, X, y, cv=[(train, test), (test, train)])
    expected = model.fit(X.iloc[train], y[train]).predict(X.iloc[test])
    assert_array_equal(found[test], expected)


def test_qda_goes_without_an_indicator_that_is_constant_in_a_class():
    X, y = numeric_problem("qda")
    X[np.flatnonzero(y == 0)[:5], 2] = np.nan
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    model = sw.QuadraticDiscriminantAnalysis(missing="impute").fit(X, y)
    expected = sw.QuadraticDiscriminantAnalysis().fit(filled, y).predict_proba(filled)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)
    assert model.set_params(shrinkage=0.1).fit(X, y).terms_[-1] == "x2 (missing)"


def test_a_generalised_linear_model_equals_filling_by_hand():
    X, y = incomplete_problem("linear")
    counts, filled = np.round(np.exp(y / 2)), by_hand(X, X)
    model = sw.GeneralizedLinearRegression(missing="impute").fit(X, counts)
    expected = sw.GeneralizedLinearRegression().fit(filled, counts).predict(filled)
    # Each fit is iterative.
    assert_allclose(model.predict(X), expected, rtol=1e-6)
