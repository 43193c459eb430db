import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from regression_cases import R, draw, estimator, fitted, table_of
from scipy import sparse
from sklearn import linear_model

pytestmark = pytest.mark.filterwarnings("error")
FAMILIES = ["gaussian", "logistic", "multinomial", "poisson", "gamma"]


def as_in_glmnet(case, **params):
    return fitted(case, standardize=case["standardize"], fit_intercept=case["intercept"], **params)


@pytest.mark.parametrize("name", R["paths"])
def test_the_path_and_its_errors_are_glmnets(name):
    case = R["paths"][name]
    folds = np.arange(len(table_of(case))) % 5
    model = as_in_glmnet(case, l1="cv", cv=[(folds != fold, folds == fold) for fold in range(5)])
    path = model.path_[:40]
    assert_allclose(path["l1"], case["l1"], rtol=1e-7)
    assert_array_equal(path["n_nonzero"][1:], case["n_nonzero"][1:])
    # The folds are solved to a ten-billionth of the deviance, and so the fits to about its root.
    for key in ("deviance_ratio", "cv_error", "cv_std_error"):
        assert_allclose(path[key], case[key], rtol=1e-3, atol=1e-7, err_msg=key)
    for step, slopes in zip(case["steps"], case["slopes"], strict=True):
        expected = np.reshape(slopes, model.coef_.shape)
        assert_allclose(model.path_coef_[step], expected, rtol=1e-4, atol=1e-9)
        assert_allclose(
            as_in_glmnet(case, l1=case["l1"][step]).coef_, expected, rtol=1e-5, atol=1e-9
        )
    if case["standardize"]:
        assert model.l1_ == pytest.approx(case["one_se"], rel=1e-7)
    else:
        # glmnet's path ends before the column in the smallest units has entered.
        assert model.l1_ < case["one_se"] and model.path_coef_[-1].all()


def test_the_min_rule():
    case = R["paths"]["logistic"]
    folds = np.arange(len(table_of(case))) % 5
    model = as_in_glmnet(
        case, l1="cv", l1_rule="min", cv=[(folds != fold, folds == fold) for fold in range(5)]
    )
    assert model.l1_ == pytest.approx(case["min"], rel=1e-7)
    assert_array_equal(model.coef_, model.path_coef_[model.path_["cv_error"].argmin()])


def slopes_of_the_loss(model, X, y, weights):
    if hasattr(model, "classes_"):
        residuals = (model.predict_proba(X) - (y[:, None] == model.classes_))[
            :, -len(model.coef_) :
        ]
    else:
        means = model.predict(X)
        residuals = ((means - y) / (means if getattr(model, "family", "") == "gamma" else 1))[
            :, None
        ]
    weighted = weights[:, None] * residuals
    return weighted.sum(axis=0), weighted.T @ X


@pytest.mark.parametrize("l2", [0, 2])
@pytest.mark.parametrize("shape", [(300, 8), (40, 150)])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_conditions_of_optimality_hold(family, store, shape, l2):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(shape[0], 1)) + rng.normal(size=shape) + 1) * (rng.random(shape) < 0.45)
    y, weights = draw(family, (X[:, 0] - X[:, 1]) / 2, rng), rng.integers(0, 3, shape[0]) / 2
    X *= rng.choice([0.1, 1, 50], shape[1])
    model = estimator(family, l1=1.5, l2=l2, standardize=True).fit(store(X), y, weights)
    units = np.sqrt(np.diag(np.cov(X.T, aweights=weights, bias=True)))
    of_intercept, of_slopes = slopes_of_the_loss(model, X, y, weights)
    standard = np.atleast_2d(model.coef_) * units
    pulls = -of_slopes / units - l2 * standard
    assert 0 < np.count_nonzero(standard) < standard.size
    assert_allclose(of_intercept, 0, atol=1e-6)
    assert_allclose(pulls[standard != 0], 1.5 * np.sign(standard[standard != 0]), atol=1e-6)
    assert abs(pulls).max() <= 1.5 + 1e-6


def test_the_elastic_net_is_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.normal(5, 2, size=(100, 30))
    y = X[:, :3].sum(axis=1) + rng.normal(size=100)
    ours = sw.LinearRegression(l1=30, l2=10).fit(X, y)
    theirs = linear_model.ElasticNet(alpha=0.4, l1_ratio=0.75, tol=1e-14).fit(X, y)
    assert_allclose([ours.intercept_, *ours.coef_], [theirs.intercept_, *theirs.coef_], atol=1e-8)
    assert ours.statistics_["r_squared"] == pytest.approx(ours.score(X, y))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("shape", [(100, 4), (20, 60)])
def test_standardize_frees_ridge_from_units(family, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=shape) * rng.choice([1e-4, 1e4], shape[1])
    standard = X / X.std(axis=0)
    y = draw(family, standard[:, 0], rng)
    ours = estimator(family, l2=5, standardize=True).fit(X, y)
    assert_allclose(
        ours.predict(X), estimator(family, l2=5).fit(standard, y).predict(standard), rtol=1e-7
    )


def test_one_versus_the_rest_shares_its_penalty():
    X, y = sw.datasets.load_mnist_127()
    model = sw.LogisticRegression(l1="cv", multi_class="ovr", cv=3, random_state=0).fit(X, y)
    for label, slopes in zip(model.classes_, model.coef_, strict=True):
        assert_allclose(
            slopes,
            sw.LogisticRegression(l1=model.l1_, standardize=True).fit(X, y == label).coef_[0],
            atol=1e-6,
        )


def test_a_penalised_fit_prints_no_tests():
    model = fitted(R["paths"]["least_squares"], l1="cv", standardize=True, random_state=0)
    assert np.isnan(model.coefficients_["p_value"]).all() and np.isnan(model.statistics_["aic"])
    summary = model.summary()
    assert "p_value" not in summary and "p-value" not in summary
    assert f"set them to zero: {np.sum(model.coef_ == 0)} terms" in summary
    assert f"l1={model.l1_:g}" in summary and "within one standard error" in summary


def test_the_path_is_the_same_on_any_number_of_threads():
    X, y = sw.datasets.load_tissue_gene_expression()
    is_liver = y == "liver"
    one, two = (
        sw.LogisticRegression(l1="cv", cv=3, random_state=0, n_jobs=n).fit(X, is_liver)
        for n in (1, 2)
    )
    assert_array_equal(one.path_coef_, two.path_coef_)
    assert_array_equal(one.path_["cv_error"], two.path_["cv_error"])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_with_nothing_to_explain_the_fit_is_the_mean(family):
    X = pd.DataFrame({"constant": 2.0, "x": np.arange(12.0)})
    assert_allclose(estimator(family, l1="cv").fit(X, np.full(12, 3.0)).predict(X), 3)
    assert_allclose(
        estimator(family, l1="cv", standardize=True).fit(X[["constant"]], X["x"] + 1).predict(X),
        6.5,
    )


def test_a_class_of_one_row_does_not_break_the_folds():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = np.append(X[:-1, 0] + rng.normal(size=59) > 0, 2)
    model = sw.LogisticRegression(l1="cv", cv=sw.KFold(4), random_state=0).fit(X, y)
    assert np.isfinite(model.path_["cv_error"]).all() and model.score(X, y) > 0.6


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_columns_that_nearly_add_up_reach_the_optimum(family):
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(300, 40)).cumsum(axis=1).cumsum(axis=1)
    X = np.column_stack([parts, parts[:, :20] + parts[:, 20:]])
    X /= X.std(axis=0)
    y = draw(family, X[:, 5] / 2, rng)
    model = estimator(family, l1=0.002).fit(X, y)
    pulls = -slopes_of_the_loss(model, X, y, np.ones(300))[1][0]
    assert_allclose(
        pulls[model.coef_ != 0], 0.002 * np.sign(model.coef_[model.coef_ != 0]), atol=1e-5
    )
    assert abs(pulls).max() <= 0.002 + 1e-5
