"""A sparse matrix gives what its dense form gives, in every model and explanation."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import CLASSIFIERS, MODELS, USE_MISSING, outputs


def problem(name, n=300, p=6):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.5)
    signal = X[:, 0] - X[:, 1] + 0.5 * rng.normal(size=n)
    return X, np.digitize(signal, [-0.4, 0.4]) if name in CLASSIFIERS else signal


def untidy(X, form, index_type):
    """Each line's entries backwards and in halves, zeros too."""
    lines = X if form is sparse.csr_array else X.T
    n_lines, length = lines.shape
    matrix = form(X)
    matrix.data = np.tile(lines[:, ::-1] / 2, 2).ravel()
    matrix.indices = np.tile(np.arange(length, dtype=index_type)[::-1], 2 * n_lines)
    matrix.indptr = np.arange(n_lines + 1, dtype=index_type) * 2 * length
    return matrix


FORMS = {
    "csr": sparse.csr_array,
    "csc matrix": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "untidy csr": lambda X: untidy(X, sparse.csr_array, np.int64),
    "untidy csc": lambda X: untidy(X, sparse.csc_array, np.int32),
}


def last_column(table):
    return table[table.columns[-1]]


def assert_same(name, found, expected):
    if name.startswith(("tree", "forest", "boosting")):
        assert_array_equal(found, expected)
    else:
        # Sums are taken in another order, and a sparse fit may be iterative.
        assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", MODELS)
def test_every_form_gives_the_dense_answers(name):
    X, y = problem(name)
    if name in USE_MISSING:
        X[::9, 1] = np.nan
    dense = MODELS[name]().fit(X, y)
    expected = outputs(dense, X)
    for form in FORMS.values():
        matrix = form(X)
        stored = matrix.data.copy()
        model = MODELS[name]().fit(matrix, y)
        for found in (outputs(model, matrix), outputs(model, X), outputs(dense, matrix)):
            assert_same(name, found, expected)
        assert_array_equal(matrix.data, stored)


@pytest.mark.parametrize("name", MODELS)
def test_explanations_and_resampling_give_the_dense_answers(name):
    X, y = problem(name, n=120)
    model = MODELS[name]().fit(X, y)
    uses = [
        lambda X: last_column(model.partial_dependence(X, 0, n_points=4)),
        lambda X: sw.permutation_importance(model, X, y, random_state=0)["importance"],
        lambda X: sw.cross_val_predict(model, X, y, cv=sw.KFold(3, random_state=0)),
    ]
    methods = "apply decision_function predict_trees shap_values transform"
    uses += [getattr(model, method) for method in methods.split() if hasattr(model, method)]
    for use in uses:
        assert_same(name, use(sparse.csc_array(X)), use(X))


@pytest.mark.parametrize("name", MODELS)
def test_a_bad_cell_is_named(name):
    X, y = problem(name)
    model = MODELS[name]().fit(X, y)
    X[250, 1] = X[40, 3] = np.inf
    for form in (sparse.csr_array, sparse.csc_array):
        for use in (lambda X: MODELS[name]().fit(X, y), model.predict):
            with pytest.raises(ValueError, match="'x3' has an infinite value in row 40"):
                use(form(X))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize(
    ("part", "at", "value"), [("indices", 5, 10**6), ("indices", 5, -1), ("indptr", 2, 10**6)]
)
def test_a_broken_index_is_refused(form, part, at, value):
    X, y = problem("linear")
    model, matrix = sw.LinearRegression().fit(X, y), form(X)
    getattr(matrix, part)[at] = value
    for use in (
        lambda: model.predict(matrix),
        lambda: sw.LinearRegression().fit(matrix, y),
        lambda: sw.cross_validate(model, matrix, y),
        lambda: sw.train_test_split(matrix, y),
    ):
        with pytest.raises(ValueError, match="sparse matrix"):
            use()


@pytest.mark.parametrize("name", ["boosting", "glm"])
def test_models_of_counts_give_the_dense_answers(name):
    X, y = problem("linear")
    counts = np.round(np.exp(y / 2))
    model = sw.GeneralizedLinearRegression()
    if name == "boosting":
        model = sw.GradientBoostingRegressor(10, loss="poisson", random_state=0)
    expected = model.fit(X, counts).predict(X)
    for form in FORMS.values():
        assert_same(name, model.fit(form(X), counts).predict(form(X)), expected)
