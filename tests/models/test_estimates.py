"""ANOVA tables, limits, contrasts and marginal means, against R."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from regression_cases import INFERENCE, draw, estimator, frame
from scipy import special

pytestmark = pytest.mark.filterwarnings("error", "ignore::sapwood.DispersionWarning")
CARS = frame("cars")


def numbers(values):
    return np.array(values, np.float64)


def fit(formula, X=CARS, family="gaussian", groups=None, **params):
    return estimator(family, formula=formula, **params).fit(X, groups=groups)


@pytest.fixture(params=INFERENCE["analyses"])
def case(request):
    case = INFERENCE["analyses"][request.param]
    X = frame(case["table"])
    models = [fit(formula, X, **case["params"]) for formula in case["formulas"]]
    return case | {"X": X, "models": models, "model": models[-1]}


def test_anova_of_several_models(case):
    table = sw.anova(*case["models"])
    assert table["model"].tolist() == case["formulas"]
    for key, expected in case["several"].items():
        # MASS rounds a small p-value to a multiple of 1e-16.
        assert_allclose(table[key], numbers(expected), rtol=1e-6, atol=1e-15, err_msg=key)


def test_sequential_anova(case):
    table, expected = case["model"].anova(case["X"]), case["sequential"]
    gain = "sum_of_squares" if "sum_of_squares" in table else "deviance"
    assert table["term"][-1] == "Residuals"
    assert table["df"][-1] == case["model"].statistics_["residual_df"]
    for ours, theirs in (("df", "df"), (gain, "gain"), ("p_value", "p_value")):
        values = numbers(expected[theirs])
        assert_allclose(table[ours][: len(values)], values, rtol=1e-6, err_msg=ours)


def test_aic_in_drop1(case):
    table = case["model"].drop1(case["X"])
    assert_allclose(table["aic_change"], case["aic_change"] or np.nan, rtol=1e-6)
    assert_allclose(table["aic"] - table["aic_change"], case["model"].statistics_["aic"])


def test_profile_limits(case):
    table = case["model"].confint(case["X"], level=0.9, method="profile")
    widths = table["upper"] - table["lower"]
    gaps = np.column_stack([table["lower"], table["upper"]]) - case["profile"]
    assert (abs(gaps) < 1e-5 * widths[:, None]).all()


def test_contrasts(case):
    table = case["model"].contrast(*case["hypotheses"])
    assert_allclose(table["estimate"], case["contrast"], rtol=1e-6)
    assert_allclose(table["std_error"], case["contrast_error"], rtol=1e-6)
    joint = case["model"].contrast(case["hypotheses"], joint=True)
    assert joint["p_value"][0] == pytest.approx(case["joint"], rel=1e-5)


def test_marginal_means(case):
    table = case["model"].marginal_means(case["X"], case["by"])
    assert table["level"].tolist() == case["means"]["level"]
    for key in ("estimate", "std_error", "conf_low", "conf_high"):
        assert_allclose(table[key], case["means"][key], rtol=1e-6, err_msg=key)


def test_studentized_residuals(case):
    found = case["model"].diagnostics(case["X"])["studentized_residual"]
    assert_allclose(found[:12], case["studentized"], rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "gamma", "logistic", "negative_binomial"])
@pytest.mark.parametrize("covariance", ["classical", "HC1"])
def test_drop1_equals_refits_where_terms_are_strong(family, covariance):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(400, 4)) + rng.normal(size=(400, 1)), rng.integers(0, 3, 400)
    y = draw(family, X @ [2, -1.5, 0.1, 0], rng)
    model = estimator(family, covariance=covariance)
    table = model.fit(X, y, weights).drop1(X, y, weights)
    refits = [model.fit(np.delete(X, at, 1), y, weights).statistics_["aic"] for at in range(4)]
    # Without a strong term theta would fall, but drop1 holds it.
    kept = slice(3, None) if family == "negative_binomial" else slice(None)
    assert_allclose(table["aic"][kept], refits[kept], rtol=1e-4 if kept.start else 1e-9)


def test_limits_of_ratios():
    model = fit("low ~ lwt + smoke", frame("births"), "logistic")
    limits, table = model.confint(ratios=True), model.coefficients_
    assert limits.columns == ["term", "estimate", "lower", "upper"]
    assert_allclose(np.log(limits["lower"]), table["conf_low"])
    row = next(line for line in model.summary().splitlines() if line.startswith("smoke"))
    assert row.split()[-3:] == [f"{limits[key][2]:.4g}" for key in ("estimate", "lower", "upper")]
    assert fit("log(mpg) ~ wt").confint(ratios=True)["upper"][1] < 1
    with pytest.raises(ValueError, match="no coefficient stands for a ratio"):
        fit("mpg ~ wt").confint(ratios=True)
    with pytest.raises(ValueError, match="give X and y"):
        model.confint(method="profile")
    with pytest.raises(ValueError, match="a profile trusts the likelihood"):
        fit("mpg ~ wt", covariance="HC3").confint(CARS, method="profile")
    with pytest.raises(ValueError, match="a penalised fit"):
        fit("mpg ~ wt", l2=1).confint()


def test_the_reference_class_only_changes_signs():
    X = frame("births")
    first, second = (fit("low ~ lwt + race", X, "logistic", reference=label) for label in (0, 1))
    assert_allclose(first.contrast("raceq")["estimate"], -second.contrast("raceq")["estimate"])
    assert_allclose(
        first.confint(X, method="profile")["lower"], -second.confint(X, method="profile")["upper"]
    )
    means = first.marginal_means(X, "race")
    assert_allclose(means["mean"], 1 - second.marginal_means(X, "race")["mean"])
    assert_allclose(means["mean_low"], special.expit(means["conf_low"]))


def test_contrasts_take_any_name_and_several_classes():
    model = fit("mpg ~ poly(wt, 2) + cyl * am + I(hp - 1)")
    table = model.coefficients_
    assert_allclose(model.contrast(*table["term"])["p_value"], table["p_value"])
    half = model.contrast("(`cylc6:am` + cylc6) / 2 == -1e-1")["estimate"][0]
    assert half == pytest.approx(
        table["estimate"][np.isin(table["term"], ["cylc6:am", "cylc6"])].mean() + 0.1
    )
    for text in ("cylc6 * am", "cylc7", "am - am", "am +", "am / 0", "__import__('os')", "1 = 2"):
        with pytest.raises(ValueError, match="the contrast"):
            model.contrast(text)
    with pytest.raises(ValueError, match="follows from the others"):
        model.contrast("am", "2 * am", joint=True)
    classes = fit("race ~ lwt", frame("births"), "multinomial")
    table = classes.coefficients_
    assert_allclose(classes.contrast("q:lwt", "r:(Intercept)")["p_value"], table["p_value"][1:3])
    assert classes.confint().columns[:2] == ["class", "term"]


def test_a_saturated_model_can_be_compared():
    X = pd.DataFrame({"a": [*"ppqq"], "b": [*"uvuv"], "n": [30, 10, 15, 25]})
    small, large = (fit(formula, X, "poisson") for formula in ("n ~ a + b", "n ~ a * b"))
    for table in (sw.anova(small, large), large.drop1(X), large.anova(X)[:-1]):
        assert table["statistic"][-1] == pytest.approx(11.738, abs=1e-3)
        assert table["p_value"][-1] == pytest.approx(0.00061, abs=1e-5)
    with pytest.raises(ValueError, match="a family with a fixed dispersion"):
        fit("n ~ a * b", X, "quasipoisson").drop1(X)


@pytest.mark.parametrize("covariance", ["classical", "HC3"])
@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("log(hp)", "hp + wt"),
        ("ns(hp, 2)", "poly(hp, 3) + wt"),
        ("I(hp * wt)", "hp + wt + qsec"),
        ("wt + offset(hp / 1000)", "wt + log(hp) + qsec"),
        ("wt", "0 + wt + hp + qsec"),
    ],
)
def test_models_that_are_not_nested_are_refused(small, large, covariance):
    X = pd.concat([CARS] * 4)
    with pytest.raises(ValueError, match="not nested"):
        sw.anova(*(fit(f"mpg ~ {terms}", X, covariance=covariance) for terms in (small, large)))


def test_nesting_is_seen_in_bare_arrays_and_beside_many_levels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = X[:, 1] + rng.normal(size=2000)
    large = sw.LinearRegression().fit(X[:, 1:], y)
    assert sw.anova(sw.LinearRegression().fit(X[:, 2:], y), large)["df"][1] == 1
    with pytest.raises(ValueError, match="not nested"):
        sw.anova(sw.LinearRegression().fit(X[:, :1], y), large)
    table = {"y": y, "x": X[:, 1], "z": X[:, 2], "g": rng.integers(300, size=2000)}
    large = fit("y ~ poly(x, 2) + z + factor(g)", table)
    assert sw.anova(fit("y ~ x + factor(g)", table), large)["df"][1] == 2
    with pytest.raises(ValueError, match="not nested"):
        sw.anova(fit("y ~ exp(x) + factor(g)", table), large)


@pytest.mark.parametrize(
    ("small", "large", "plain"),
    [
        ("poly(x, 2)", "poly(x, 3)", ["I(x^3)"]),
        ("x", "poly(x, 3)", ["I(x^2)", "I(x^3)"]),
        ("I(x + x^2) + offset(x^3 / 9)", "poly(x, 3)", ["x = I(x^2)", "I(x^3) = 1 / 9"]),
    ],
)
def test_robust_tests_do_not_depend_on_the_basis(small, large, plain):
    rng = np.random.default_rng(0)
    X = {"x": rng.random(5000), "y": rng.normal(size=5000)}
    found = sw.anova(*(fit(f"y ~ {terms}", X, covariance="HC1") for terms in (small, large)))
    expected = fit("y ~ x + I(x^2) + I(x^3)", X, covariance="HC1").contrast(plain, joint=True)
    assert found["p_value"][1] == pytest.approx(expected["p_value"][0], rel=1e-6)


def test_diagnostics_name_their_rows():
    X = CARS.set_index(CARS["maker"] + CARS.index.astype(str)).assign(
        wt=lambda X: X["wt"].mask(X["carb"] == 3)
    )
    table = fit("mpg ~ wt", X, missing="drop").diagnostics(X)
    assert table["row"].tolist() == X.dropna().index.tolist()
    assert table.sort("cooks_distance")["row"][-1] == "Chrysler16"
    plain = X.to_dict("list")
    assert fit("mpg ~ wt", plain, missing="drop").diagnostics(plain)["row"][10:12].tolist() == [
        10,
        14,
    ]


def test_summaries_give_weights_and_degrees_of_freedom_and_no_p_value_of_zero():
    X = frame("births")
    summary = estimator("logistic", formula="low ~ lwt").fit(X, None, np.full(189, 2000)).summary()
    assert "189 rows of total weight 378000" in summary and "<1e-300" in summary
    assert "on 188 degrees of freedom" in summary and "on 187 degrees of freedom" in summary
    assert "p-value: <1e-300" in fit("lwt ~ I(lwt + age / 1000)", X).summary()


@pytest.mark.parametrize("n_species", [2, 3])
def test_ldas_scalings_and_coefficients(n_species):
    X, y = frame("iris").iloc[-50 * n_species :, :4], frame("iris")["Species"][-50 * n_species :]
    model = sw.LinearDiscriminantAnalysis().fit(X, y)
    assert_allclose((X - X.mean()) @ model.scalings_, model.transform(X), atol=1e-10)
    scores = X.to_numpy() @ model.coef_.T + model.intercept_
    scores = np.column_stack([np.zeros(len(X))] * (n_species == 2) + [scores])
    assert_allclose(special.softmax(scores, axis=1), model.predict_proba(X), atol=1e-10)
    if n_species == 3:
        assert_allclose(abs(model.scalings_), np.abs(INFERENCE["lda_scaling"]), rtol=1e-8)


def test_marginal_means_cross_only_the_factors_that_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 2, (500, 40))).add_prefix("b")
    X = X.assign(g=rng.choice(list("abc"), 500), y=rng.normal(size=500))
    model = sw.LinearRegression(formula="y ~ . + g:b0:b1 + I(b2 * b3)").fit(X)
    # The model is linear in each of these columns, so its mean over 0 and 1 is its value at a half.
    halves = pd.DataFrame(0.5, range(3), X.columns).assign(g=list("abc"))
    assert_allclose(model.marginal_means(X, "g")["estimate"], model.predict(halves))
