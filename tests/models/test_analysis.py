"""anova, drop1, variance inflation and diagnostics, against R on real data."""

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from support import dataset, reference

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.DispersionWarning")
R = reference("formulas")
WAGES = dataset("wages")
INSURANCE = pd.DataFrame(R["insurance"]).astype(
    {"District": "category", "Group": "category", "Age": "category"}
)


def fit(formula, X=WAGES, weights=None, kind="linear", groups=None, **params):
    kinds = {"linear": sw.LinearRegression, "logistic": sw.LogisticRegression}
    if kind not in kinds:
        params["family"] = kind
    model = kinds.get(kind, sw.GeneralizedLinearRegression)(formula=formula, **params)
    return model.fit(X, sample_weight=weights, groups=groups)


@pytest.mark.parametrize("case", R["analyses"], ids=lambda case: case["kind"])
def test_matches_r(case, tmp_path):
    X = INSURANCE if "Claims" in case["small"] else WAGES
    weights = X[case["weights"]] if case["weights"] else None
    fit(case["large"], X, weights, case["kind"]).save(tmp_path / "model")
    large = sw.load(tmp_path / "model")
    found = {
        "anova": sw.anova(fit(case["small"], X, weights, case["kind"]), large)[1:],
        "drop1": large.drop1(X, sample_weight=weights),
        "diagnostics": large.diagnostics(X, sample_weight=weights)[:12],
    }
    assert list(found["drop1"]["term"]) == case["drop1"]["term"]
    for name, table in found.items():
        for column in case[name].keys() - {"term"}:
            assert_allclose(table[column], case[name][column], rtol=1e-6, err_msg=column)
    assert_allclose(large.variance_inflation(X, sample_weight=weights)["vif"], case["vif"], 1e-6)


def test_many_classes():
    small, large = (fit(f"sector ~ education{rest}", kind="logistic") for rest in ("", " + gender"))
    for test in (sw.anova(small, large), large.drop1(WAGES)):
        assert test["statistic"][-1] == pytest.approx(R["multinomial_gender_statistic"], rel=1e-5)
        assert test["df"][-1] == 2
    with pytest.raises(ValueError, match="2 classes"):
        large.diagnostics(WAGES)


def test_with_no_formula_each_column_is_a_term():
    X, y = WAGES[["education", "sector"]], WAGES["wage"]
    small, large = (sw.LinearRegression().fit(table, y) for table in (X[["education"]], X))
    dropped = large.drop1(X, y)
    assert list(dropped["term"]) == ["education", "sector"]
    assert dropped["p_value"][1] == pytest.approx(sw.anova(small, large)["p_value"][1])


@pytest.mark.parametrize(
    ("kind", "left", "params"),
    [
        ("linear", "wage", {"covariance": "HC3"}),
        ("linear", "wage", {"covariance": "cluster", "groups": WAGES["age"]}),
        ("gamma", "wage", {"covariance": "HC1"}),
        ("logistic", "union", {"class_weight": "balanced"}),
    ],
)
def test_robust_fits_get_walds_test(kind, left, params):
    small, large = (
        fit(f"{left} ~ education{rest}", kind=kind, **params) for rest in ("", " + sector")
    )
    dropped = large.drop1(WAGES)
    assert dropped["p_value"][0] == pytest.approx(large.coefficients_["p_value"][1], rel=1e-8)
    assert dropped["p_value"][1] == pytest.approx(sw.anova(small, large)["p_value"][1])
    if "df" not in large.coefficients_ and "groups" not in params:
        estimates = large.coefficients_["estimate"][2:]
        wald = estimates @ np.linalg.solve(np.asarray(large.covariance_)[2:, 2:], estimates)
        assert dropped["statistic"][1] == pytest.approx(
            wald / (2 if dropped["test"][1] == "F" else 1)
        )


def test_a_term_that_others_determine_has_nothing_to_test():
    X = WAGES.assign(months=WAGES["age"] * 12)
    for covariance in ("classical", "HC1"):
        model = fit("wage ~ age + months + gender", X, covariance=covariance)
        dropped = model.drop1(X)
        assert list(dropped["df"]) == [0, 0, 1]
        assert np.isnan(dropped["p_value"]).tolist() == [True, True, False]
    with pytest.raises(ValueError, match="determine 'months'"):
        model.variance_inflation(X)


@pytest.mark.parametrize(
    ("small", "message"),
    [
        (lambda: fit("wage ~ age", WAGES[2:]), r"different rows \(532 and 533\)"),
        (lambda: fit("wage ~ age", WAGES[::-1][1:]), "different rows"),
        (lambda: fit("log(wage) ~ age", WAGES[:-1]), "targets or weights"),
        (lambda: fit("wage ~ age", WAGES[:-1], WAGES["age"][:-1]), "targets or weights"),
        (lambda: fit("wage ~ age", WAGES[:-1], kind="gamma"), "same kind"),
        (lambda: fit("wage ~ age", WAGES[:-1], l2=1), "no penalty"),
        (lambda: fit("wage ~ region", WAGES[:-1]), "not nested"),
        (lambda: fit("wage ~ age * education", WAGES[:-1]), "smaller model and then"),
    ],
)
def test_anova_refuses_what_cannot_be_compared(small, message):
    with pytest.raises(ValueError, match=message):
        sw.anova(small(), fit("wage ~ age + education", WAGES[:-1]))


@pytest.mark.parametrize("method", ["drop1", "diagnostics", "variance_inflation"])
def test_other_rows_are_refused(method):
    examine = getattr(fit("wage ~ age + education", weights=WAGES["age"]), method)
    with pytest.raises(ValueError, match="the target or the weights differ"):
        examine(WAGES)
    with pytest.raises(ValueError, match="the predictors differ"):
        examine(WAGES.assign(education=WAGES["education"] + 1), None, WAGES["age"])


def test_rows_of_no_weight_or_full_leverage():
    X = WAGES.assign(first=WAGES.index == 0)
    weights = np.where(X.index == 1, 0.0, 1.0)
    found = fit("wage ~ age + first", X, weights).diagnostics(X, None, weights)
    assert found["leverage"][0] == 1 and np.isnan(found["leverage"][1])
    assert np.isnan(found["cooks_distance"][:2]).all() and np.isfinite(found["residual"]).all()
    expected = fit("wage ~ age + first", X.drop(index=1)).diagnostics(X.drop(index=1))
    assert_allclose(found["cooks_distance"][2:], expected["cooks_distance"][1:])


def test_diagnostics_follow_the_class_that_is_modelled():
    first, second = (
        fit("union ~ wage", kind="logistic", reference=label).diagnostics(WAGES)
        for label in ("no", "yes")
    )
    assert_allclose(first["fitted"], 1 - second["fitted"])
    assert_allclose(first["residual"], -second["residual"])
