import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from scipy import linalg, optimize
from sklearn import linear_model
from support import column, numeric_problem, reference
from test_linear import assert_coefficients

R = reference("linear")
pytestmark = pytest.mark.filterwarnings("error")


def test_matches_glm():
    model, expected = (
        sw.LogisticRegression().fit(*sw.datasets.load_mnist_27()),
        R["logistic_mnist_27"],
    )
    assert_coefficients(model.coefficients_, expected)
    for name in ("deviance", "null_deviance", "aic"):
        assert model.statistics_[name] == pytest.approx(expected[name], rel=1e-10)
    assert_allclose(model.coefficients_["odds_ratio"], np.exp(expected["estimate"]), rtol=1e-7)
    assert model.score(*sw.datasets.load_mnist_27("test")) == 0.775
    assert f"AIC: {expected['aic']:.2f}" in model.summary()


def test_matches_multinom():
    model, expected = (
        sw.LogisticRegression().fit(*sw.datasets.load_mnist_127()),
        R["multinomial_mnist_127"],
    )
    assert model.coefficients_["class"].tolist() == [2] * 3 + [7] * 3
    for name in ("estimate", "std_error"):
        assert_allclose(model.coefficients_[name], np.ravel(expected[name]), rtol=1e-5)
    assert model.statistics_["deviance"] == pytest.approx(expected["deviance"], rel=1e-8)


def test_one_versus_rest():
    (X, y), expected = (
        sw.datasets.load_mnist_127(),
        np.array(R["one_vs_rest_mnist_127"]["estimate"]),
    )
    model = sw.LogisticRegression(multi_class="ovr").fit(X, y)
    assert_allclose(np.column_stack([model.intercept_, model.coef_]), expected, rtol=1e-8)
    raw = 1 / (1 + np.exp(-expected[:, 0] - np.asarray(X) @ expected[:, 1:].T))
    assert_allclose(model.predict_proba(X, normalize=False), raw, rtol=1e-7)
    assert_allclose(model.predict_proba(X), raw / raw.sum(axis=1, keepdims=True), rtol=1e-7)


@pytest.mark.parametrize("l2", [0, 3])
@pytest.mark.parametrize("load", [sw.datasets.load_mnist_27, sw.datasets.load_mnist_127])
def test_the_reference_changes_only_the_report(l2, load):
    X, y = load()
    first, last = (sw.LogisticRegression(l2=l2, reference=label).fit(X, y) for label in (None, 7))
    assert_allclose(first.predict_proba(X), last.predict_proba(X), atol=1e-10)
    assert_allclose(first.coef_, last.coef_, atol=1e-8)
    assert_allclose(
        first.coefficients_["estimate"][-3:], -last.coefficients_["estimate"][:3], atol=1e-8
    )


@pytest.mark.parametrize(
    ("n", "p", "n_classes"),
    [(300, 4, 2), (300, 4, 3), (600, 400, 6), (40, 1500, 3), (60_000, 3, 2)],
)
def test_l2_is_one_over_c(n, p, n_classes):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, p)) + 1, rng.random(n) + 0.5
    y = (X[:, :3] @ rng.normal(size=(3, n_classes)) * 0.5 + rng.gumbel(size=(n, n_classes))).argmax(
        axis=1
    )
    ours = sw.LogisticRegression(l2=4).fit(X, y, weights)
    # A quarter of the weights is C=0.25, by whichever name a version knows that parameter.
    theirs = linear_model.LogisticRegression(tol=1e-11, solver="newton-cg", max_iter=500)
    theirs.fit(X, y, weights / 4)
    assert_allclose(ours.coef_, theirs.coef_, atol=2e-4 if p > 100 else 1e-7)
    assert_allclose(
        ours.decision_function(X), theirs.decision_function(X), atol=5e-3 if p > 100 else 1e-6
    )


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([0, 1, 2, 3], [0, 0, 1, 1], [0, 0, 1, 1]),
        ([0, 0, 1, 1], [0, 1, 1, 1], [0.5, 0.5, 1, 1]),
        ([0, 0, 0, 5, 6], [0, 1, 1, 2, 2], [2 / 3] * 3 + [0, 0]),
    ],
)
def test_separation_is_said_plainly(x, y, expected):
    with pytest.warns(sw.SeparationWarning, match="by x0: no finite estimate"):
        model = sw.LogisticRegression().fit(column(x), y)
    assert_allclose(model.predict_proba(column(x))[:, 1], expected, atol=1e-6)
    assert model.separated_ and np.isnan(model.coefficients_["p_value"]).all()
    assert "no finite estimate" in model.summary() and "p_value" not in model.summary()
    assert not sw.LogisticRegression(l2=1).fit(column(x), y).separated_


@pytest.mark.parametrize("n", [300, 80_000])
def test_one_pure_level_among_many_rows_is_separation(n):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n), "site": ["rare"] * 2 + ["common"] * (n - 2)})
    y = (X["x"] + rng.logistic(size=n) > 0) | (X["site"] == "rare")
    with pytest.warns(sw.SeparationWarning, match="by site: rare:"):
        model = sw.LogisticRegression().fit(X, y)
    assert model.coef_[0, 0] == pytest.approx(
        sw.LogisticRegression().fit(X[2:][["x"]], y[2:]).coef_[0, 0]
    )


def test_wide_data_are_separated():
    X, y = sw.datasets.load_tissue_gene_expression()
    with pytest.warns(sw.SeparationWarning):
        assert sw.LogisticRegression().fit(X, y).score(X, y) == 1


def test_an_outlier_or_a_narrow_overlap_is_not_separation():
    for x, y in [
        ([0, 1, 2, 3, 1e5], [0, 1, 0, 1, 1]),
        ([0, 1, 2, 2.001, 3, 4], [0, 0, 1, 0, 1, 1]),
    ]:
        assert np.isfinite(sw.LogisticRegression().fit(column(x), y).coefficients_["p_value"]).all()


def test_a_tiny_scale():
    table = (
        sw.LogisticRegression()
        .fit(column([0] * 4 + [1e-6] * 4), [0, 0, 0, 1, 0, 1, 1, 1])
        .coefficients_
    )
    assert_allclose(table["estimate"], [-np.log(3), 1e6 * np.log(9)], rtol=1e-10)
    assert table["std_error"][1] == pytest.approx(1e6 * np.sqrt(8 / 3), rel=1e-8)


def test_aliased_and_ill_conditioned_terms():
    X, y = numeric_problem("logistic")
    plain = sw.LogisticRegression().fit(X, y)
    padded = sw.LogisticRegression().fit(
        np.column_stack([X, X[:, 0] - X[:, 1], np.ones(len(X))]), y
    )
    assert padded.aliased_ == ["x4", "x5"]
    for name in ("estimate", "std_error"):
        assert_allclose(
            padded.coefficients_[name].reshape(2, 7)[:, :5].ravel(),
            plain.coefficients_[name],
            rtol=1e-7,
        )
    assert padded.statistics_ == pytest.approx(plain.statistics_)
    mixed = X @ (np.ones((4, 4)) + 1e-5 * np.eye(4))
    assert_allclose(
        sw.LogisticRegression().fit(mixed, y).predict_proba(mixed),
        plain.predict_proba(X),
        atol=1e-8,
    )


def test_failure_to_converge_is_not_silent():
    with pytest.warns(sw.ConvergenceWarning, match="max_iter"):
        model = sw.LogisticRegression(max_iter=1).fit(*sw.datasets.load_mnist_27())
    assert "did not converge" in model.summary() and np.isnan(model.coefficients_["p_value"]).all()


def test_standard_errors_can_be_declined():
    model = sw.LogisticRegression(standard_errors=False).fit(*sw.datasets.load_mnist_27())
    assert "standard_errors=True" in model.summary()


def is_separated(X, y):
    """By linear programming: some direction raises a row's margin and lowers none."""
    signed = (
        np.column_stack([np.ones(len(y)), X / abs(X).max(axis=0)]) * np.where(y, 1, -1)[:, None]
    )
    return (
        optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(y)), bounds=(-1, 1)).fun < -1e-7
    )


def test_the_verdict_on_separation_is_that_of_linear_programming():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(300):
        n, p = rng.integers(8, 40), rng.integers(1, 5)
        X = rng.integers(0, 4, (n, p)) ** rng.integers(1, 6, p) + 1.0
        y = np.append(
            [False, True], rng.logistic(size=n - 2) < 3 * (X[2:, 0] > 1) + np.log(X[2:, -1]) - 1
        )
        with warnings.catch_warnings(action="ignore", category=sw.SeparationWarning):
            verdicts.append(sw.LogisticRegression().fit(X, y).separated_)
        assert verdicts[-1] == is_separated(X, y)
    assert 0.2 < np.mean(verdicts) < 0.8


@pytest.mark.parametrize("share_of_zeros", [0.1, 0.7])
def test_partial_separation_on_a_skewed_column(share_of_zeros):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        cents = np.ceil(rng.lognormal(7, 2.5, 500)) * (rng.random(500) > share_of_zeros)
        with pytest.warns(sw.SeparationWarning):
            sw.LogisticRegression().fit(column(cents), (cents > 0) | (rng.random(500) < 0.3))


@pytest.mark.parametrize("sentinel", [1e5, 99999999, 9999999999, 1e12])
def test_a_sentinel_on_its_own_side_changes_nothing(sentinel):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 2 * x + rng.logistic(size=200) > 0
    plain = sw.LogisticRegression().fit(column(x), y).coefficients_
    table = sw.LogisticRegression().fit(column([sentinel, *x]), [True, *y]).coefficients_
    assert_allclose(
        [table["estimate"], table["std_error"]], [plain["estimate"], plain["std_error"]], rtol=1e-7
    )
    assert not sw.LogisticRegression().fit(column([sentinel, *x]), [False, *y]).separated_


def test_the_reference_is_the_first_declared_level(tmp_path):
    X = column([0] * 4 + [1] * 4)
    labels = np.array(["control", "case"])[[0, 0, 0, 1, 0, 1, 1, 1]]
    y = pd.Series(pd.Categorical(labels, ["unused", "control", "case"]))
    sw.LogisticRegression().fit(X, y).save(tmp_path / "model")
    model = sw.load(tmp_path / "model")
    assert model.coefficients_["odds_ratio"][1] == pytest.approx(9)
    assert model.coefficients_["class"].tolist() == ["case", "case"]
    assert "Log odds of 'case' against 'control'" in model.summary() and model.reference is None
    assert_allclose(model.coef_, sw.LogisticRegression().fit(X, labels).coef_)


@pytest.mark.parametrize("params", [{}, {"l2": 1}, {"l1": 1}, {"multi_class": "ovr"}], ids=str)
@pytest.mark.parametrize("n_classes", [3, 4])
def test_a_class_with_no_weight_has_probability_zero(n_classes, params):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 2)), rng.integers(0, n_classes, 200)
    model = sw.LogisticRegression(**params).fit(X, y, y > 0)
    dropped = sw.LogisticRegression(**params).fit(X[y > 0], y[y > 0])
    assert_allclose(model.predict_proba(X), np.insert(dropped.predict_proba(X), 0, 0, axis=1))
    assert_allclose(model.coefficients_["std_error"], dropped.coefficients_["std_error"])
    assert_allclose(model.decision_function(X), X @ model.coef_.T + model.intercept_)


def many_classes(n=4000, n_classes=25):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 40))
    scores = X @ rng.normal(0, 0.2, (40, n_classes)) + rng.gumbel(size=(n, n_classes))
    return X, scores.argmax(axis=1)


def test_many_classes_reach_the_optimum_and_its_errors():
    X, y = many_classes()
    model, design = sw.LogisticRegression().fit(X, y), np.column_stack([np.ones(len(X)), X])
    chances = model.predict_proba(X)
    assert abs(design.T @ (chances - (y[:, None] == model.classes_))).max() < 1e-3
    own = (chances[:, 1:, None] * design[:, None, :]).reshape(len(X), -1)
    hessian = linalg.block_diag(*(design.T * p @ design for p in chances.T[1:])) - own.T @ own
    errors = np.sqrt(np.diag(np.linalg.inv(hessian)))
    assert_allclose(model.coefficients_["std_error"], errors, rtol=1e-5)


def test_partial_separation_among_many_classes():
    X, y = many_classes()
    X[:, 0] = (y != 3) & (X[:, 0] > 0)
    with pytest.warns(sw.SeparationWarning, match="by x0"):
        sw.LogisticRegression().fit(X, y)


def test_errors_that_waited_are_saved_and_change_no_estimate():
    X, y = many_classes()
    expected = sw.LogisticRegression(standard_errors=True).fit(X, y).coefficients_["std_error"]
    model = sw.LogisticRegression().fit(X, y)
    before = model.coef_
    X[:] = 0
    for copy in (pickle.loads(pickle.dumps(model)), model):
        assert_allclose(copy.coefficients_["std_error"], expected, rtol=1e-12)
        assert (copy.coef_ == before).all() and copy.standard_errors is None


def test_separation_by_many_levels_ends_soon():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, 160)
    sizes = rng.lognormal(np.array([0, 0, 8, 9])[y], 2)[:, None] * rng.lognormal(0, 0.05, (160, 8))
    X = pd.DataFrame(sizes).add_prefix("year").assign(land=pd.Categorical(rng.integers(0, 70, 160)))
    with pytest.warns(sw.SeparationWarning):
        assert sw.LogisticRegression().fit(X, y).n_iter_ <= 50
