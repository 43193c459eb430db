import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import R, draw, estimator, fitted
from scipy import linalg, special, stats

pytestmark = pytest.mark.filterwarnings("error", "ignore::sapwood.DispersionWarning")
KINDS = ["classical", "HC1", "HC3", "cluster"]


def assert_same_covariance(ours, expected, tolerance=1e-7):
    """On the scale of correlations, since a covariance near zero has no digits of its own."""
    errors = np.sqrt(np.diag(expected))
    assert_allclose(
        ours / np.outer(errors, errors), expected / np.outer(errors, errors), atol=tolerance
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", R["models"])
def test_the_covariance_is_that_of_sandwich(name, kind):
    case = R["models"][name]
    model, expected = fitted(case, covariance=kind), np.array(case["covariance"][kind])
    assert_same_covariance(model.covariance_, expected)
    assert_allclose(model.coefficients_["std_error"], np.sqrt(np.diag(expected)), rtol=1e-7)


def test_the_f_test_follows_the_covariance():
    case = R["models"]["least_squares"]
    assert fitted(case, covariance="HC3").statistics_["f_statistic"] == pytest.approx(
        case["robust_f"]
    )


def test_the_clustered_f_test_is_that_of_drop1():
    X, wage = sw.datasets.load_wages()
    model = sw.LinearRegression(formula="~ poly(experience, 3)", covariance="cluster")
    (test,) = model.fit(X, wage, groups=np.arange(534) % 6).drop1(X, wage)["p_value"]
    assert model.statistics_["f_p_value"] == pytest.approx(test)
    model.set_params(formula="gender + region + married").fit(X, wage, groups=np.arange(534) % 16)
    assert "on 3 and 13 degrees of freedom" in model.summary()


def test_clustered_tests_count_the_clusters():
    model = fitted(R["models"]["poisson"], covariance="cluster")
    table = model.coefficients_
    # One patient has far more seizures than the rest, and so decides much of the fit.
    is_usual = table["df"] == 58
    assert not is_usual.all() and (table["df"] <= 58).all()
    assert (table["p_value"] >= 2 * stats.t.sf(abs(table["statistic"]), table["df"]) * 0.999).all()
    X = np.random.default_rng(0).normal(size=(590, 2))
    table = sw.LinearRegression().fit(X[:, :1], X[:, 1], groups=np.arange(590) % 59).coefficients_
    assert_allclose(table["p_value"], 2 * stats.t.sf(abs(table["statistic"]), 58))
    assert "clustered by group; tests have 58 degrees" in model.summary()


def naive_multinomial_covariance(model, design, y, kind, groups):
    chances = model.predict_proba(design[:, 1:])[:, 1:]
    residuals = chances - (y[:, None] == [1, 2])
    variances = [np.diag(p) - np.outer(p, p) for p in chances]
    bread = np.linalg.inv(
        sum(np.kron(v, np.outer(x, x)) for v, x in zip(variances, design, strict=True))
    )
    if kind == "classical":
        return bread
    scores = []
    for x, variance, residual in zip(design, variances, residuals, strict=True):
        rows = linalg.block_diag(x, x)
        leverage = variance @ rows @ bread @ rows.T * (kind == "HC3")
        scores.append(rows.T @ np.linalg.solve(np.eye(2) - leverage, residual))
    sums = pd.DataFrame(scores).groupby(groups if kind == "cluster" else np.arange(len(y))).sum()
    factor = {
        "HC1": len(y) / (len(y) - design.shape[1]),
        "HC3": 1,
        "cluster": len(sums) / (len(sums) - 1),
    }
    return factor[kind] * bread @ (sums.T @ sums).to_numpy() @ bread


@pytest.mark.parametrize("kind", KINDS)
def test_multinomial_covariances_and_intervals(kind):
    rng = np.random.default_rng(0)
    X, groups = rng.normal(3, 2, size=(150, 2)), rng.integers(0, 25, 150)
    y, design = draw("multinomial", X[:, 0] / 2 - 1, rng), np.column_stack([np.ones(150), X])
    model = sw.LogisticRegression(covariance=kind).fit(X, y, groups=groups)
    expected = naive_multinomial_covariance(model, design, y, kind, groups)
    assert_same_covariance(model.covariance_, expected)

    def log_odds(estimates):
        return special.logit(special.softmax([0, *estimates.reshape(2, 3) @ design[0]]))

    estimates = model.coefficients_["estimate"]
    slopes = (
        np.array(
            [log_odds(estimates + step) - log_odds(estimates - step) for step in 1e-6 * np.eye(6)]
        )
        / 2e-6
    )
    margins = np.sqrt(np.diag(slopes.T @ expected @ slopes)) * stats.t.ppf(
        0.975, 24 if kind == "cluster" else np.inf
    )
    limits = special.expit(log_odds(estimates)[:, None] + np.outer(margins, [-1, 1]))
    assert_allclose(model.predict_interval(X[:1])[0], limits, rtol=1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", ["gaussian", "poisson", "multinomial"])
def test_codes_give_what_dummies_do(family, kind):
    rng = np.random.default_rng(0)
    n = 3000
    X = pd.DataFrame({"shop": rng.integers(10, 50, n).astype(str), "x": rng.normal(size=n)}).assign(
        shop=lambda X: "s" + X["shop"], day=rng.choice([*"abc"], n)
    )
    y, groups = draw(family, X["x"].to_numpy() / 2, rng), rng.integers(0, 1000, n)
    dummies = pd.concat(
        [pd.get_dummies(X[[name]], drop_first=True, dtype=float) for name in X], axis=1
    )
    coded, expanded = (
        estimator(family, covariance=kind).fit(table, y, groups=groups) for table in (X, dummies)
    )
    assert_allclose(coded.coef_, expanded.coef_, atol=1e-9)
    assert_same_covariance(coded.covariance_, expanded.covariance_)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_robust_errors_survive_aliasing_and_ill_conditioning(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = draw(family, X[:, 0], rng)
    mixed = np.column_stack([X @ (np.ones((3, 3)) + 1e-5 * np.eye(3)), np.ones(200)])
    plain, ill = (estimator(family, covariance="HC3").fit(table, y) for table in (X, mixed))
    assert np.isnan(ill.covariance_[4]).all() and np.isfinite(ill.covariance_[:4, :4]).all()
    assert_allclose(
        ill.predict_interval(mixed, kind="confidence"),
        plain.predict_interval(X, kind="confidence"),
        atol=1e-7,
        rtol=1e-7,
    )


def test_a_level_with_one_row_keeps_a_sound_hc3_error():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame({"site": ["a"] * 200 + ["b"]}), rng.normal(size=201)
    robust, classical = (
        sw.LinearRegression(covariance=kind).fit(X, y) for kind in ("HC3", "classical")
    )
    assert_allclose(
        robust.coefficients_["std_error"], classical.coefficients_["std_error"], rtol=0.01
    )


def test_under_class_weights_a_whole_sample_weight_still_repeats_a_row():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(1000, 2)), rng.integers(1, 4, 1000)
    y, model = draw("logistic", X[:, 0] - 2, rng), sw.LogisticRegression(class_weight="balanced")
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).covariance_
    # They differ only in n / (n - k).
    assert_same_covariance(model.fit(X, y, weights).covariance_, repeated, 0.002)
    assert "sandwich" in model.summary()


def test_what_cannot_be_had_is_refused_with_the_cause():
    X, y = sw.datasets.load_mnist_127()
    with pytest.raises(ValueError, match="give groups"):
        sw.LinearRegression(covariance="cluster").fit(X, y)
    with pytest.raises(ValueError, match="at least 2 groups"):
        sw.LinearRegression(covariance="cluster").fit(X, y, groups=np.zeros(len(y)))
    with pytest.raises(AttributeError, match="a penalised fit has no standard errors"):
        _ = sw.LogisticRegression(l2=1).fit(X, y).covariance_
    apart = sw.LogisticRegression(multi_class="ovr").fit(X, y)
    assert apart.covariance_.shape == (3, 3, 3)
    with pytest.raises(ValueError, match="one versus the rest has no intervals"):
        apart.predict_interval(X)
