"""Ridge and elastic-net paths against glmnet, and paths that have to go further than glmnet's."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import INFERENCE, draw, estimator, frame

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("name", INFERENCE["paths"])
def test_the_path_and_its_errors_are_glmnets(name, tmp_path):
    case = INFERENCE["paths"][name]
    X, y = (frame(case["table"])[case[key]] for key in ("columns", "target"))
    folds, ratio = np.arange(len(y)) % 5, case["l1_ratio"]
    params = {"l1": "cv", "l1_ratio": ratio} if ratio else {"l2": "cv"}
    model = estimator(case["family"], penalty_factor=case["penalty_factor"], **params)
    model.set_params(cv=[(folds != fold, folds == fold) for fold in range(5)]).fit(X, y)
    model.save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    path, strengths = model.path_[:40], len(y) * np.array(case["lambda"])
    spread = np.std(y) if case["family"] == "gaussian" else 1
    for key, share in (("l1", ratio), ("l2", (1 - ratio) / spread)):
        assert (key in path) == (share > 0)
        if share:
            assert_allclose(path[key], share * strengths, rtol=1e-6)
    assert_allclose(path["cv_error"][1:], case["cv_error"][1:], rtol=1e-3)
    for step, slopes in zip(case["steps"], case["slopes"], strict=True):
        assert_allclose(model.path_coef_[step].ravel(), slopes, rtol=1e-4, atol=1e-8)
    assert_allclose(model.coef_, model.path_coef_[case["one_se"]])
    fixed = model.get_params() | {"l1": model.l1_, "l2": model.l2_, "l1_ratio": None, "cv": 5}
    again = type(model)(**fixed | {"standardize": True}).fit(X, y)
    assert_allclose(again.coef_, model.coef_, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "logistic", "quasipoisson"])
@pytest.mark.parametrize("standardize", ["auto", False])
@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_path_reaches_columns_in_small_units(penalty, standardize, family):
    rng = np.random.default_rng(0)
    standard = rng.normal(size=(1000, 3))
    X, y = standard * [1e5, 1, 1e-3], draw(family, standard @ [0.5, 0.5, 0.5], rng)
    params = {penalty: "cv", "standardize": standardize, "l1_rule": "min", "random_state": 0}
    model = estimator(family, cv=4, **params).fit(X, y)
    assert_allclose(model.coef_, estimator(family).fit(X, y).coef_, rtol=0.15)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("largest", [100, 1e5])
def test_a_path_goes_on_while_the_held_out_error_falls(largest, penalty):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    y = X[:, :3] @ [largest, 2, 1] + rng.normal(0, 0.1, 600)
    model = sw.LinearRegression(random_state=0, **{penalty: "cv"}).fit(X[:300], y[:300])
    assert sw.metrics.rmse(y[300:], model.predict(X[300:])) < 0.15


@pytest.mark.parametrize("params", [{"l1": 1e4}, {"l2": 1e12}])
@pytest.mark.parametrize("n_noise", [2, 80])
def test_a_factor_of_zero_leaves_a_whole_term_free(params, n_noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, n_noise))).add_prefix("x").assign(arm=[*"abc"] * 20)
    y = rng.normal(size=60)
    expected = sw.LinearRegression().fit(X[["arm"]], y).predict(X)
    for factors in (
        {"arm": 0},
        {"armb": 0, "armc": 0},
        [1] * n_noise + [0],
        [1] * n_noise + [0, 0],
    ):
        model = sw.LinearRegression(penalty_factor=factors, **params).fit(X, y)
        assert_allclose(model.predict(X), expected, atol=1e-7)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"l1": 1, "l1_ratio": 0.5}, "l1_ratio divides the penalty along a path"),
        ({"l1": "cv", "l2": "cv"}, "give l1_ratio"),
        ({"penalty_factor": {"wt": 0}}, "needs a penalty"),
        ({"l1": 1, "penalty_factor": {"weight": 0}}, "'weight', which is no term"),
        ({"l1": 1, "penalty_factor": [1]}, "has 1 numbers, but the model has 2 terms and 3"),
        ({"l1": 1, "penalty_factor": [0, 0]}, "one must be above 0"),
    ],
)
def test_penalties_that_make_no_sense_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        sw.LinearRegression(formula="mpg ~ wt + cyl", **params).fit(frame("cars"))
